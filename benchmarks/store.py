"""The store's own costs on SQLite, with 100,000 holds on record. It needs no data set."""

from collections.abc import Callable
from pathlib import Path

from benchmarks import harness, pages
from sekisho.demo.company import DOMAIN, Company
from sekisho.detect.verdict import Action, RecipientVerdict, Verdict
from sekisho.gateway import holds
from sekisho.mail.reader import read_message
from sekisho.store import holds as stored
from sekisho.store.site import Site


def median(name: str, repeats: int, measure: Callable[[], harness.Timing]) -> tuple[str, str, str]:
    return name, *(f"{value:,.{2 if value < 10 else 0}f}" for value in pages.median_ms(measure, repeats))


def main() -> None:
    count, repeats = pages.sizes(__doc__)
    with harness.workspace() as folder:
        site = Site.create(folder / "home", [DOMAIN])
        pages.make_originals(site, waiting_share=0.02)
        pages.multiply(site, count)
        letters = iter(Company(seed=1).sent_mail(200))
        made = []

        def hold_one() -> harness.Timing:
            letter = next(letters)
            envelope, message = letter.envelope, read_message(letter.raw)
            verdict = RecipientVerdict(envelope.recipients[0], "client", Action.HOLD, 0.99, (pages.REASON,))
            timing = harness.call(holds.hold, site, envelope, letter.raw, message, Verdict((verdict,)))
            made.append(timing.result.id)
            return timing

        def command(home: Path, *words: str | Path) -> Callable[[], harness.Timing]:
            return lambda: harness.sekisho(home, *words)

        actor, backup = holds.Actor("admin", is_administrator=True), folder / "backup.zip"
        rows = [
            median("`sekisho --help`", repeats, command(site.home, "--help")),
            median("`sekisho held list`", repeats, command(site.home, "held", "list")),
            median("`sekisho status`", repeats, command(site.home, "status")),
            median("Looking up a retry key", 1000, lambda: harness.call(stored.known, site, "0" * 32)),
            median("Holding a message, synced", 100, hold_one),
            median("Cancelling a hold", 100, lambda: harness.call(holds.cancel, site, made.pop(), actor)),
            median("`sekisho backup`", 1, command(site.home, "backup", backup)),
            median("`sekisho restore` into an empty home", 1, command(folder / "spare", "restore", backup)),
        ]
        size = (site.home / "sekisho.db").stat().st_size >> 20
    harness.table(f"{count:,} holds on record ({size} MB)", ("Work", "CPU, ms", "Wall time, ms"), rows)


if __name__ == "__main__":
    main()
