"""A record as the memory and the content classifiers take it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sekisho.detect.classifiers.content import HEAD_BYTES, MAX_WORDS, Content, Example
from sekisho.detect.record import Record
from sekisho.detect.signals.memory import Trace
from sekisho.detect.signals.reading import Reading, read
from sekisho.detect.signals.terms import remembered_terms
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.settings import Settings
from sekisho.text.keywords import Keywords


class Letter(NamedTuple):
    """A message of the corpus, with what people decided about it."""

    sightings: Sequence[bytes]
    withheld: frozenset[str] = frozenset()  # recipients that are not to be learned
    approved: bool = False

    def record(self) -> Record:
        records = [Record.decode(data) for data in self.sightings]
        if len(records) == 1 and not self.withheld:
            return records[0]
        merged = {entry.address: entry for record in records for entry in record.recipients}
        return replace(
            records[0], recipients=tuple(e for e in merged.values() if e.address not in self.withheld)
        )


class Prepared(NamedTuple):
    trace: Trace
    example: Example
    bulk: bool
    has_files: bool
    pattern: str  # the start of the subject without numbers, the same for mail made from one template


def content_of(reading: Reading) -> Content:
    text = np.concatenate((reading.subject.hashes, reading.fresh.hashes, reading.quoted.hashes))
    if reading.files:
        attached = np.concatenate(reading.files)
        # A long message leaves half of the room to its attachments.
        text = np.concatenate((text[: max(MAX_WORDS // 2, MAX_WORDS - len(attached))], attached))
    head = f"{reading.record.topic}\n{reading.parts.fresh[:HEAD_BYTES]}{reading.parts.quoted[:HEAD_BYTES]}"
    return Content(text[:MAX_WORDS].copy(), " ".join(head.split()).encode(errors="replace")[:HEAD_BYTES])


def prepare(
    record: Record, organizations: Organizations, keywords: Keywords, approved: bool = False
) -> Prepared:
    reading = read(record)
    outside = tuple(
        name for name in dict.fromkeys(map(organizations.of, record.addresses)) if name != INTERNAL
    )
    marked = any(map(keywords.find, (record.subject, record.body, *(file.text for file in record.files))))
    return Prepared(
        Trace(record.date, record.sender, record.recipients, remembered_terms(reading, organizations)),
        Example(content_of(reading), outside, marked, approved),
        record.bulk,
        any(file.text for file in record.files),
        "".join(filter(str.isalpha, record.topic))[:12],
    )


def prepare_all(letters: Sequence[Letter], settings: Settings) -> list[Prepared | None]:
    """None for a message that must not be learned at all."""
    organizations, keywords = Organizations.of_site(settings), Keywords(settings.policy.keywords)
    found: list[Prepared | None] = []
    for letter in letters:
        record = letter.record()
        # With its outsiders withheld, a message is no evidence of what stays inside.
        is_void = letter.withheld and all(map(organizations.is_internal, record.addresses))
        found.append(None if is_void else prepare(record, organizations, keywords, letter.approved))
    return found
