"""A record's text, taken apart once for everything that needs it."""

from typing import NamedTuple, Self

from sekisho.detect.record import Record
from sekisho.detect.signals.greeting import greeted
from sekisho.detect.signals.quoting import Parts, addresses_in, split
from sekisho.learn.table import Hashes
from sekisho.text.hashes import hash_spaced
from sekisho.text.words import normalize, spaced, words

_FORWARD_PREFIXES = ("fw", "転送", "wg:", "tr:")
_REPLY_PREFIXES = ("re:", "re ", "re[", "返信", "aw:", "sv:")
_STAMP_WORDS = frozenset(
    ("on", "at", "am", "pm", "from", "to", "wrote", "please", "respond", "sent", "by", "com")
)


class Words(NamedTuple):
    text: str  # with spaces between them
    hashes: Hashes

    @classmethod
    def of(cls, text: str) -> Self:
        found = spaced(text)
        return cls(found, hash_spaced(found))


class Reading(NamedTuple):
    record: Record
    parts: Parts
    subject: Words
    fresh: Words
    quoted: Words
    files: list[Hashes]
    author_words: list[str]
    greeting: list[str]
    author: str | None  # the quoted author's address
    mentioned: list[str]
    reply: bool
    forward: int  # 1 by its subject, 2 by a rule in its text, 3 by both


def read(record: Record) -> Reading:
    text = normalize(record.body).replace("\r", "")
    parts = split(text)
    authors = addresses_in(parts.author)
    subject = normalize(record.subject).lstrip()
    return Reading(
        record=record,
        parts=parts,
        subject=Words.of(record.topic),
        fresh=Words.of(parts.fresh),
        quoted=Words.of(parts.quoted),
        files=[Words.of(f"{file.name}\n{file.text}").hashes for file in record.files],
        author_words=[word for word in words(parts.author) if word.isalpha() and word not in _STAMP_WORDS],
        greeting=greeted(parts.fresh, record.body),
        author=authors[0] if authors else None,
        mentioned=addresses_in(text),
        reply=subject.startswith(_REPLY_PREFIXES),
        forward=2 * parts.forwarded + subject.startswith(_FORWARD_PREFIXES),
    )
