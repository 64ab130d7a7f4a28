"""Server time of each web page and of `held list`, with 100,000 holds on record. It needs no data set."""

import argparse
import contextlib
import io
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from starlette.testclient import TestClient

from benchmarks import harness
from sekisho.cli.main import main as command_line
from sekisho.demo.company import DOMAIN, Company
from sekisho.detect.verdict import Action, Reason, RecipientVerdict, Verdict
from sekisho.gateway import holds as decisions
from sekisho.gateway import links
from sekisho.mail.reader import read_message
from sekisho.store import accounts, audit, holds, traffic
from sekisho.store.database import DAY
from sekisho.store.site import Site
from sekisho.web.app import create_app
from sekisho.web.pages import SESSION_COOKIE

ORIGINALS = 200
DAYS = 90
REASON = Reason("content-mismatch", "This reads like mail for another client.", "別の取引先宛ての内容です。")


def sizes(description: str | None) -> tuple[int, int]:
    """The holds to put on record and the times to run each request, by the command line."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, help="not used")
    options.add_argument("--quick", action="store_true", help="2,000 holds, and one run of each request")
    return (2000, 1) if options.parse_args().quick else (100_000, 7)


def median_ms(run: Callable[[], harness.Timing], repeats: int) -> tuple[float, float]:
    """Of CPU and of wall time."""
    timings = [run() for _ in range(repeats)]
    return 1000 * statistics.median(t.cpu for t in timings), 1000 * statistics.median(t.wall for t in timings)


def make_originals(site: Site, waiting_share: float) -> None:
    """Holds made, viewed and cancelled by the product's own code, and as many monitored messages."""
    tally, actor = traffic.Tally(), decisions.Actor("admin", is_administrator=True)
    for number, letter in enumerate(Company().sent_mail(ORIGINALS)):
        envelope = letter.envelope
        held = tuple(RecipientVerdict(a, "client", Action.HOLD, 0.99, (REASON,)) for a in envelope.recipients)
        hold = decisions.hold(site, envelope, letter.raw, read_message(letter.raw), Verdict(held))
        decisions.view(site, hold.id, actor)
        if number >= waiting_share * ORIGINALS:
            decisions.cancel(site, hold.id, actor)
        verdicts = [verdict.to_json() for verdict in held]
        tally.flag(traffic.Flagged(envelope.sender, letter.message_id, letter.subject, verdicts, True))
    tally.flush(site)


def multiply(site: Site, count: int) -> None:
    """Copies those rows back through time: a synced commit for each of 100,000 would take many minutes."""
    copies = count // ORIGINALS
    with site.engine.begin() as connection:
        for table in (holds.holds, holds.recipients, holds.bodies, audit.audit, traffic.flags):
            originals = [row._asdict() for row in connection.execute(table.select())]
            for copy in reversed(range(1, copies)):
                age = copy * DAYS * DAY / copies
                connection.execute(table.insert(), [_aged(row, copy, age) for row in originals])
        names = ["messages", "flagged", "monitored", "held", "approved", "cancelled", "waited_seconds"]
        names += [f"wait{index}" for index in range(len(traffic.WAIT_CLASSES) + 1)]
        for age in range(0, DAYS * DAY, traffic.SLOT_SECONDS):
            traffic.add(connection, dict.fromkeys(names, 5), time.time() - age)


def _aged(row: dict, copy: int, age: float) -> dict:
    row = row | {name: f"{row[name]}-{copy}" for name in ("id", "hold_id", "retry_key") if row.get(name)}
    row |= {name: row[name] - age for name in ("created", "closed", "at") if row.get(name)}
    return row | {"id": audit.ordered_id(row["at"])} if "at" in row else row


def requests(site: Site, count: int) -> dict[str, Callable[[], None]]:
    accounts.add(site, "admin", accounts.Role.ADMINISTRATOR, "benchmark password")
    token = accounts.sign_in(site, "admin", "benchmark password", 1)
    client = TestClient(create_app(site), cookies={SESSION_COOKIE: token}, follow_redirects=False)
    hold = holds.page(site)[0]
    link = links.sign(site, links.Link(hold.id, hold.sender, links.Role.SENDER, hold.expires))
    paths = {
        "Confirmation page": f"/h/{link}",
        "One hold in the console": f"/queue/{hold.id}",
        "Queue": "/queue",
        "Queue, last page of all holds": f"/queue?state=all&page={count // 50}",
        "Queue, search that finds nothing": "/queue?state=all&q=nobody",
        "Queue, state that no hold has": "/queue?state=expired",
        "Overview, 30 days": "/overview",
        "Overview, 90 days": "/overview?days=90",
        "Monitor": "/monitor",
        "Monitor, search that finds nothing": "/monitor?q=nobody",
        "Audit log": "/audit",
        "Audit log of one hold": f"/audit?hold={hold.id}",
        "Audit log, search that finds nothing": "/audit?q=nobody",
    }

    def get(path: str) -> None:
        client.get(path).raise_for_status()

    def held_list(*options: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            try:
                command_line(["--home", str(site.home), "held", "list", *options])
            except SystemExit as ending:
                if ending.code:
                    raise

    return {name: partial(get, path) for name, path in paths.items()} | {
        "`held list`, after its imports": held_list,
        "`held list --all --search nobody`, after its imports": partial(
            held_list, "--all", "--search", "nobody"
        ),
    }


def measure(home: Path, count: int, waiting_share: float, repeats: int) -> dict[str, str]:
    site = Site.create(home, [DOMAIN])
    make_originals(site, waiting_share)
    multiply(site, count)
    runs = {name: partial(harness.call, request) for name, request in requests(site, count).items()}
    runs["`held list`, the whole process"] = partial(harness.sekisho, home, "held", "list")
    return {name: "{:.0f} ({:.0f})".format(*median_ms(run, repeats)) for name, run in runs.items()}


def main() -> None:
    count, repeats = sizes(__doc__)
    with harness.workspace() as folder:
        few, every = (measure(folder / str(share), count, share, repeats) for share in (0.02, 1))
    harness.table(
        f"Median milliseconds of CPU (and of wall time) with {count:,} holds on record",
        ("Request", "2% waiting", "All waiting"),
        ((name, few[name], every[name]) for name in few),
    )


if __name__ == "__main__":
    main()
