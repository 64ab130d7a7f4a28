"""Read archives of sent mail into records."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sekisho.detect.record import Record, condense, date_of
from sekisho.detect.train.examples import Letter
from sekisho.detect.train.forgetting import Forgotten
from sekisho.detect.train.pool import Pool, chunks
from sekisho.errors import SekishoError
from sekisho.mail.archives import read_archives
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.limits import Limits
from sekisho.mail.organizations import Organizations
from sekisho.mail.sent import Sent, SentMail, Skipped, Summary, mark_archive_addresses
from sekisho.progress import track
from sekisho.settings import Settings
from sekisho.store import corpus
from sekisho.store.corpus import Sighting
from sekisho.store.site import Site

JOB_BYTES = 1_500_000
ENTRY_BYTES = 1000  # what an entry costs beside its size


def import_archives(site: Site, paths: Sequence[str], batch: int, pool: Pool, summary: Summary) -> None:
    """Into the corpus. What an earlier import has read is passed over, so an interrupted one resumes."""
    # Which mail counts as sent depends on the domains, so with other domains all is read again.
    prefix = f"{','.join(sorted(site.settings.domains))} "
    after = {
        name.removeprefix(prefix): at
        for name, at in corpus.positions(site).items()
        if name.startswith(prefix)
    }
    for sightings, positions in _read(
        paths, after, site.settings, pool, summary, Forgotten(corpus.forgotten(site))
    ):
        positions = {prefix + origin: position for origin, position in positions.items()}
        _count(summary, len(sightings), corpus.add_imported(site, sightings, batch, positions))


def require_sent_mail(paths: Sequence[str], summary: Summary, settings: Settings) -> None:
    """After an import. An archive that was read before yields nothing new, so it is looked into again."""
    if summary.sent or summary.skipped[Skip.DUPLICATE] or summary.skipped[Skip.FORGOTTEN]:
        return
    # A pipe can be read only once.
    if again := [path for path in paths if path != "-" and not Path(path).is_fifo()]:
        sorter, summary = SentMail.of_site(settings), Summary() if again == list(paths) else summary
        for result in map(sorter.read, read_archives(again, limits=sorter.limits)):
            if isinstance(result, Sent):
                return
            summary.skip(result)
    raise _nothing_sent(paths, summary, settings)


def read_records(
    paths: Sequence[str], settings: Settings, pool: Pool | None = None
) -> tuple[list[Record], Summary]:
    """Into memory, oldest first, without touching the site."""
    summary, began = Summary(), time.time()
    found: dict[str, dict[str, bytes]] = {}
    for sightings, _ in _read(paths, None, settings, pool or Pool(), summary, Forgotten({})):
        before = len(found)
        for sighting in sightings:
            found.setdefault(sighting.key, {})[sighting.audience] = sighting.data
        _count(summary, len(sightings), len(found) - before)
    if not found:
        raise _nothing_sent(paths, summary, settings)
    records = [Letter(list(copies.values())).record() for copies in found.values()]
    if all(record.date >= began for record in records):
        raise SekishoError(f"no message in {', '.join(paths)} has a usable Date, so their order is unknown")
    return sorted(records, key=lambda record: (record.date, record.key)), summary


def _nothing_sent(paths: Sequence[str], summary: Summary, settings: Settings) -> SekishoError:
    where = ", ".join(paths)
    if not summary.skipped:
        return SekishoError(f"there are no messages in {where}")
    hint = (
        f" Sent mail is from {', '.join(settings.domains)}: check `domains`."
        if summary.skipped[Skip.RECEIVED]
        else ""
    )
    return SekishoError(
        f"there is no sent mail in {where}. {' '.join(map(str.strip, summary.lines()[:2]))}{hint}"
    )


def _count(summary: Summary, read: int, new: int) -> None:
    summary.sent += new
    if read > new:
        summary.skipped[Skip.DUPLICATE] += read - new


def _read(
    paths: Sequence[str],
    after: Mapping[str, int] | None,
    settings: Settings,
    pool: Pool,
    summary: Summary,
    forgotten: Forgotten,
) -> Iterator[tuple[list[Sighting], dict[str, int]]]:
    entries = track(mark_archive_addresses(read_archives(paths, after, Limits.of_site(settings))), "Reading")
    jobs = (
        (some, settings, forgotten)
        for some in chunks(entries, JOB_BYTES, lambda entry: len(entry.raw) + ENTRY_BYTES)
    )
    for sightings, skipped, positions in pool.map(_condense_all, jobs):
        for each in skipped:
            summary.skip(each)
        yield sightings, positions


def _condense_all(
    entries: list[Entry], settings: Settings, forgotten: Forgotten
) -> tuple[list[Sighting], list[Skipped], dict[str, int]]:
    sorter, organizations = SentMail.of_site(settings), Organizations.of_site(settings)
    sent, sightings, skipped = [], [], []
    for entry in entries:
        result = sorter.read(entry)
        if isinstance(result, Skipped):
            skipped.append(result)
        else:
            sent.append((entry.source, date_of(result.message), condense(result.envelope, result.message)))
    # A message with no usable date was probably sent when its neighbour in the archive was.
    nearest = next((date for _, date, _ in sent if date), None)
    for source, date, record in sent:
        nearest = date or nearest
        dated = replace(record, date=nearest) if nearest and not date else record
        if kept := forgotten.strip(dated, organizations):
            sightings.append(Sighting.of(kept, organizations))
        else:
            skipped.append(Skipped(source, Skip.FORGOTTEN))
    return sightings, skipped, {entry.origin: entry.position for entry in entries if entry.origin}
