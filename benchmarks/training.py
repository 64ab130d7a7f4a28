"""Training on the Enron sent archive, a night's update, and the CPU time that `check` takes for a message."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import psutil

from benchmarks import harness
from sekisho.mail.archives import read_archives
from sekisho.mail.reader import read_message

HEADER = (
    *("Work", "Messages", "Wall, s", "CPU, s", "of it in the main process"),
    *("Peak of all processes, MB", "Largest worker's own, MB", "Model, MB"),
)


@dataclass
class Training:
    messages: int = 0
    wall: float = 0
    cpu: float = 0
    main_cpu: float = 0  # what more cores cannot share
    peak_mb: float = 0  # the sum of proportional set sizes, so a shared page counts once
    worker_mb: float = 0  # without the mapped files that it shares
    model_mb: float = 0
    organizations: int = 0

    def row(self, name: str) -> tuple[object, ...]:
        figures = (self.wall, self.cpu, self.main_cpu, self.peak_mb, self.worker_mb, self.model_mb)
        return name, f"{self.messages:,}", *(f"{figure:,.0f}" for figure in figures)


def train(home: Path, *paths: Path) -> Training:
    """Runs `sekisho train`, and looks at its processes twice a second."""
    found, ended = Training(), threading.Event()

    def watch() -> None:
        while not ended.wait(0.5):
            with suppress(psutil.Error, ValueError):
                (main,) = psutil.Process().children()
                sizes = [each.memory_full_info() for each in (main, *main.children(recursive=True))]
                found.main_cpu = sum(main.cpu_times()[:2])
                found.peak_mb = max(found.peak_mb, sum(size.pss for size in sizes) / 1e6)
                found.worker_mb = max(
                    [found.worker_mb, *((size.rss - size.shared) / 1e6 for size in sizes[1:])]
                )

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        timing = harness.sekisho(home, "train", "--json", *paths)
    finally:
        ended.set()
        watcher.join()
    report = json.loads(timing.result)
    found.messages, found.wall, found.cpu = report["learned"], timing.wall, timing.cpu
    found.peak_mb = max(found.peak_mb, timing.peak_mb * 2**20 / 1e6)  # a short peak may fall between looks
    found.model_mb, found.organizations = report["model"]["bytes"] / 1e6, report["model"]["organizations"]
    return found


def warm_up(folder: Path, domains: tuple[str, ...], mail: list[bytes]) -> None:
    """The first run after an installation compiles the hot loops, which is not what is measured."""
    home, path = harness.init_site(folder / "warm", domains), harness.write_mbox(folder / "warm.mbox", mail)
    harness.sekisho(home, "train", path)
    harness.sekisho(home, "check", path)


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    with harness.workspace() as folder:
        archive = harness.unpack(options.data, harness.ENRON, folder)
        dated = sorted((read_message(entry.raw).date, entry.raw) for entry in read_archives([archive]))
        mail = [raw for _, raw in dated][-2000 if options.quick else 0 :]
        warm_up(folder, harness.ENRON_DOMAINS, mail[-400:])
        home = harness.init_site(folder / "home", harness.ENRON_DOMAINS)
        whole = train(
            home,
            harness.write_mbox(folder / "all.mbox", mail) if options.quick else options.data / harness.ENRON,
        )

        # A busy day and the mail to be checked, sent once more after the archive's end.
        middle = len(mail) // 2
        day, later = (
            harness.write_mbox(folder / name, (_sent_again(raw, dated[-1][0] + timedelta(1)) for raw in some))
            for name, some in (("day.mbox", mail[middle : middle + 200]), ("later.mbox", mail[-5000:]))
        )
        night = train(home, day)
        harness.table("Training", HEADER, [whole.row("The whole archive"), night.row("A night's update")])

        lines = harness.sekisho(home, "check", "--json", later)
        verdicts = [json.loads(line)["recipients"] for line in lines.result.splitlines()]
        outward = [any(each["organization"] != "internal" for each in found) for found in verdicts]
        one = harness.write_mbox(folder / "one.mbox", [mail[-5000:][outward.index(True)]])
        start = harness.sekisho(home, "check", "--json", one).cpu
        costs = (f"{1000 * cpu / len(verdicts):.2f}" for cpu in (lines.cpu, lines.cpu - start))
        harness.table(
            "`check`",
            ("Messages", "With an outside recipient", "Start, CPU s", "CPU ms each", "without the start"),
            [(f"{len(verdicts):,}", f"{sum(outward):,}", f"{start:.1f}", *costs)],
        )


def _sent_again(raw: bytes, date: datetime) -> bytes:
    head, _, body = raw.partition(b"\n\n")
    head = re.sub(rb"(?im)^date:.*", f"Date: {format_datetime(date)}".encode(), head)
    return re.sub(rb"(?im)^message-id: *<", b"Message-ID: <again.", head) + b"\n\n" + body


if __name__ == "__main__":
    main()
