"""The gateway behind real Postfix: CPU as a milter, throughput and delay as a content filter, and memory.

It needs root, Debian's postfix, rspamd and redis-server, and the extras `milter` and `test`.
"""

import contextlib
import itertools
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import harness, rspamd
from sekisho.mail.archives import read_archives
from sekisho.mail.envelope import Envelope
from sekisho.mail.organizations import Organizations
from sekisho.mail.reader import read_message
from sekisho.mail.sent import envelope_of
from sekisho.settings.template import commented_settings
from sekisho.store import bypass
from sekisho.store.site import Site

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.gateway import Serve, memory_mb, send
from support.postfix import Postfix, is_listening
from support.sink import free_port, wait_until

CLIENTS = 10
ROUNDS = 3
WARM_UP = 50
_DELAYS = re.compile(r"/sekisho/smtp\S* (\w+): .* delays=[\d.]+/[\d.]+/([\d.]+)/([\d.]+), .* status=sent")
_numbers = itertools.count()

Mail = tuple[Envelope, bytes]


def outbound(messages: Iterable[bytes], archive: Path) -> list[Mail]:
    """Those under 100 KB with an outside recipient, as they go on the wire."""
    organizations = Organizations(harness.ENRON_DOMAINS)
    found = []
    for entry in read_archives([harness.write_mbox(archive, messages)]):
        envelope = envelope_of(entry, read_message(entry.raw))
        is_plain = all(re.fullmatch(r"\w[\w.+-]*@([a-z0-9]+[.-])+[a-z]+", a) for a in envelope.recipients)
        if (
            is_plain
            and len(entry.raw) < 100_000
            and not all(map(organizations.is_internal, envelope.recipients))
        ):
            found.append((envelope, re.sub(rb"\r?\n", b"\r\n", entry.raw)))
    return found


def offer(
    postfix: Postfix, mail: Sequence[Mail], rate: float = 0, until: Callable[[], object] = bool
) -> float:
    """Sends each message on a new connection, and gives the seconds until Postfix has passed on the last."""
    began = time.perf_counter()

    def one(number: int) -> None:
        envelope, raw = mail[number]
        if not until():
            time.sleep(max(0, began + number / rate - time.perf_counter()) if rate else 0)
            # A header of its own, or the gateway would take a message sent again for a retry.
            reply = send(
                postfix.port, envelope.recipients, b"X-Run: %d\r\n" % next(_numbers) + raw, envelope.sender
            )
            assert reply[0] == 250, reply

    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(one, range(len(mail))))
    wait_until(lambda: not postfix.queued(), seconds=600)
    assert "status=deferred" not in postfix.log() and "status=bounced" not in postfix.log(), postfix.log()[
        -2000:
    ]
    return time.perf_counter() - began


def cpu_seconds(pid: int) -> float:
    """Of a process and all its descendants."""
    times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, times)) / os.sysconf("SC_CLK_TCK") + sum(
        cpu_seconds(int(child)) for child in children
    )


def cpu_for_each(postfix: Postfix, mail: Sequence[Mail], pids: Sequence[int]) -> float:
    offer(postfix, mail[:WARM_UP])
    time.sleep(1.5)
    before = sum(map(cpu_seconds, pids))
    offer(postfix, mail)
    time.sleep(1.5)  # work that is put off, such as saving what passed, counts too
    return 1000 * (sum(map(cpu_seconds, pids)) - before) / len(mail)


def delays(
    postfix: Postfix, mail: Sequence[Mail], rate: float, until: Callable[[], object] = bool
) -> list[str]:
    """Postfix's own timing of the hop through the filter, from connecting to the last reply."""
    start = len(postfix.log())
    offer(postfix, mail, rate, until)
    found = {name: 1000 * (float(c) + float(d)) for name, c, d in _DELAYS.findall(postfix.log()[start:])}
    cuts = statistics.quantiles(found.values(), n=100)
    return [str(len(found)), f"{cuts[49]:.1f}", f"{cuts[98]:.1f}"]


@contextlib.contextmanager
def started(port: int, *commands: Sequence[object]) -> Iterator[list[int]]:
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(list(map(str, command)))) for command in commands]
        for process in processes:
            stack.callback(process.terminate)
        wait_until(lambda: is_listening(port))
        yield [process.pid for process in processes]


def configured(home: Path, postfix: Postfix, archive: Path) -> Site:
    values = {
        "domains": harness.ENRON_DOMAINS,
        "gateway": postfix.gateway,
        "training": {"archives": [str(archive)]},
    }
    (home / "sekisho.yaml").write_text(commented_settings(values))
    return Site.open(home)


def as_milter(work: Path, sink: int, mail: list[Mail], lessons: list[bytes]) -> None:
    with Postfix(sink, "milter") as postfix:
        with Serve(configured(work / "home", postfix, work / "new.mbox")) as serve:
            ours = cpu_for_each(postfix, mail, [serve.process.pid])
            memory = [memory_mb(pid, "Private_Clean", "Private_Dirty") for pid in serve.children("milter")]
            held = len(serve.events("held")) / (len(mail) + WARM_UP)
        socket = postfix.gateway["milter"].removeprefix("unix:")
        with rspamd.running(work / "rspamd", socket, free_port(), lessons[::2], lessons[1::2]) as pids:
            theirs = cpu_for_each(postfix, mail, pids)
        classified = rspamd.classified(work / "rspamd") / (len(mail) + WARM_UP)
    harness.table(
        f"As a milter, {len(mail)} messages",
        ["Milter", "CPU for each message, ms", "Ratio", "Note"],
        [
            [
                "Sekisho",
                f"{ours:.2f}",
                f"{ours / theirs:.2f}",
                f"{held:.1%} held; a worker owns {max(memory):.0f} MB",
            ],
            ["rspamd and Redis", f"{theirs:.2f}", "1", f"{classified:.0%} got a Bayes symbol"],
        ],
    )


def as_filter(work: Path, sink: int, mail: list[Mail], rounds: int) -> None:
    rates: dict[str, list[float]] = {}
    costs: dict[str, list[float]] = {}
    with Postfix(sink, "filter", "delay_logging_resolution_limit = 4\n") as postfix:
        site = configured(work / "home", postfix, work / "new.mbox")
        idle = [
            sys.executable,
            "-m",
            "benchmarks.idle_filter",
            postfix.gateway["proxy"],
            postfix.gateway["relay"],
        ]
        port = int(postfix.gateway["proxy"].rpartition(":")[2])

        def measure(name: str, pids: Sequence[int]) -> None:
            offer(postfix, mail[:WARM_UP])
            before = sum(map(cpu_seconds, pids))
            rates.setdefault(name, []).append(len(mail) / offer(postfix, mail))
            costs.setdefault(name, []).append(1000 * (sum(map(cpu_seconds, pids)) - before) / len(mail))

        for _ in range(rounds):
            with started(port, idle, idle) as pids:
                measure("Stock aiosmtpd that does nothing", pids)
            with Serve(site) as serve:
                measure("Sekisho", [serve.process.pid])
                bypass.start(site, "benchmark", "to time the proxy alone", 60)
                time.sleep(1.5)
                measure("Sekisho's proxy with checking bypassed", [serve.process.pid])
                bypass.stop(site, "benchmark")
        medians = {name: statistics.median(values) for name, values in rates.items()}
        half = medians["Sekisho"] / 2
        with started(port, idle, idle):
            rows = [["Stock aiosmtpd that does nothing", *delays(postfix, mail, half)]]
        with Serve(site) as serve:
            offer(postfix, mail[:WARM_UP])
            rows.append(["Sekisho", *delays(postfix, mail, half)])
            serve.process.send_signal(signal.SIGUSR1)
            (trainer,) = wait_until(lambda: serve.children("training"))
            timed = delays(postfix, mail, half, until=lambda: not Path(f"/proc/{trainer}").exists())
            rows.append(["Sekisho, while it trains", *timed])
            assert not serve.events("training failed")
            memory = [memory_mb(pid, "Private_Clean", "Private_Dirty") for pid in serve.children("proxy")]
            together = sum(
                memory_mb(pid, "Pss") for pid in (serve.process.pid, *serve.children("proxy", "upkeep"))
            )
    harness.table(
        f"As a content filter, {len(mail)} messages, median of {rounds}",
        ["Filter", "Messages a second", "Sekisho's share of it", "The filter's CPU for each, ms"],
        [
            [name, f"{rate:.0f}", f"{medians['Sekisho'] / rate:.0%}", f"{statistics.median(costs[name]):.2f}"]
            for name, rate in medians.items()
        ],
    )
    harness.table(
        f"Delay at {half:.0f} messages a second", ["Filter", "Messages", "Median, ms", "p99, ms"], rows
    )
    harness.table(
        "Memory",
        ["One proxy worker's own, MB", "All of serve, MB"],
        [[f"{max(memory):.0f}", f"{together:.0f}"]],
    )


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    with harness.workspace() as work:
        entries = read_archives([harness.unpack(options.data, harness.ENRON, work)])
        messages = [entry.raw for entry in itertools.islice(entries, 6000 if options.quick else None)]
        split = len(messages) * 2 // 3
        harness.init_site(work / "home", harness.ENRON_DOMAINS)
        harness.sekisho(work / "home", "train", harness.write_mbox(work / "old.mbox", messages[:split]))
        mail = outbound(messages[split:], work / "new.mbox")[: 500 if options.quick else 2000]
        sink = free_port()
        with started(sink, ["/usr/sbin/smtp-sink", "-u", "nobody", f"127.0.0.1:{sink}", 256]):
            as_milter(work, sink, mail, messages[split - 400 : split])
            as_filter(work, sink, mail, 1 if options.quick else ROUNDS)


if __name__ == "__main__":
    main()
