"""How training and judging grow with ten times the mail, the staff and the organizations.

The mail is generated, so `--data` is not read. The large site needs about 5 GB of temporary disk.
"""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks import firm, harness, training
from sekisho.detect.judge import Judge
from sekisho.mail.envelope import Envelope
from sekisho.mail.reader import read_message
from sekisho.store.site import Site

MESSAGES_FOR_EACH_SENDER, MESSAGES_FOR_EACH_CLIENT = 200, 35
PAPERS_SIZE = 6_000_000
JUDGED, ROUNDS = 1000, 3


class Measured(NamedTuple):
    first: training.Training
    night: training.Training
    database_mb: float
    judge: Judge
    later: list[tuple[Envelope, bytes]]


def measure(folder: Path, count: int) -> Measured:
    company = firm.Firm(max(count // MESSAGES_FOR_EACH_SENDER, 25), count // MESSAGES_FOR_EACH_CLIENT)
    day = count // firm.DAYS
    mail = company.sent_mail(count + day + 4 * JUDGED)
    home, path = harness.init_site(folder / str(count), [firm.DOMAIN]), folder / "sent.mbox"
    first = training.train(home, harness.write_mbox(path, (each.raw() for each in islice(mail, count))))
    harness.table(f"{first.organizations:,} organizations", training.HEADER, [first.row("First training")])
    night = training.train(home, harness.write_mbox(path, (each.raw() for each in islice(mail, day))))
    outward = ((each.sender.address, each.raw()) for each in mail if each.client)
    later = [(Envelope(sender, read_message(raw).recipients), raw) for sender, raw in islice(outward, JUDGED)]
    return Measured(first, night, (home / "sekisho.db").stat().st_size / 1e6, Judge(Site.open(home)), later)


def judging_ms(site: Measured, start: int) -> float:
    """Each round judges other messages, so that no cache knows them."""
    some = site.later[start::ROUNDS]
    return 1000 * harness.call(lambda: [site.judge.judge(*each) for each in some]).cpu / len(some)


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    counts = (500, 5000) if options.quick else (100_000, 1_000_000)
    with harness.workspace() as folder:
        training.warm_up(folder, (firm.DOMAIN,), [each.raw() for each in firm.Firm(25, 25).sent_mail(400)])
        small, large = sites = [measure(folder, count) for count in counts]
        for site in sites:
            site.judge.judge(*site.later.pop())  # loads the model
        # In turns, so that both meet the same load on the machine.
        rounds = [[judging_ms(site, start) for site in sites] for start in range(ROUNDS)]
    judging = [sum(times) / ROUNDS for times in zip(*rounds, strict=True)]
    harness.table("A night's update", training.HEADER, [site.night.row("One more day") for site in sites])
    rows = [
        ("Organizations", small.first.organizations, large.first.organizations, ",.0f"),
        ("Training, CPU s", small.first.cpu, large.first.cpu, ",.0f"),
        ("Peak memory, MB", small.first.peak_mb, large.first.peak_mb, ",.0f"),
        ("Model, MB", small.first.model_mb, large.first.model_mb, ",.0f"),
        ("Database, MB", small.database_mb, large.database_mb, ",.0f"),
        ("Reading and judging an external message, CPU ms", *judging, ".2f"),
    ]
    harness.table(
        "Growth",
        ("Messages", *(f"{count:,}" for count in counts), "Ratio"),
        [(name, format(a, form), format(b, form), f"{b / a:.2f}") for name, a, b, form in rows],
    )
    steps = (PAPERS_SIZE - counts[1]) / (counts[1] - counts[0])
    cpu = large.first.cpu + steps * (large.first.cpu - small.first.cpu)
    serial = large.first.main_cpu + steps * (large.first.main_cpu - small.first.main_cpu)
    harness.table(
        f"Extrapolated in a straight line to {PAPERS_SIZE:,} messages, in minutes",
        (
            "CPU",
            "of it in the main process",
            "Two idle cores, were the main process never to overlap the workers",
        ),
        [[f"{seconds / 60:.0f}" for seconds in (cpu, serial, serial + (cpu - serial) / 2)]],
    )


if __name__ == "__main__":
    main()
