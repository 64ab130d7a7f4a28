"""A record as the memory and the content classifiers take it."""

from dataclasses import dataclass

from sekisho.detect.content import HEAD_BYTES, MAX_WORDS, Content, Example
from sekisho.detect.memory import Trace
from sekisho.detect.record import Record
from sekisho.detect.terms import Reading, read, remembered_terms
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.text.hashes import hash_words
from sekisho.text.keywords import Keywords


@dataclass(frozen=True, slots=True)
class Prepared:
    trace: Trace
    example: Example
    bulk: bool


def content_of(reading: Reading) -> Content:
    text = reading.subject_words + reading.fresh_words + reading.quoted_words
    attached = [word for found in reading.file_words for word in found[:MAX_WORDS]]
    # A long message leaves half of the room to its attachments.
    text = (text[: max(MAX_WORDS // 2, MAX_WORDS - len(attached))] + attached)[:MAX_WORDS]
    head = f"{reading.record.topic}\n{reading.parts.fresh[:HEAD_BYTES]}{reading.parts.quoted[:HEAD_BYTES]}"
    return Content(hash_words(text), head.encode(errors="replace")[:HEAD_BYTES])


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
    )
