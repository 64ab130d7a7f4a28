"""Turn a record into the hashed terms by which the memory finds similar mail."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
import xxhash
from numpy.typing import NDArray

from sekisho.detect.record import File, Record
from sekisho.detect.signals.greeting import greeted
from sekisho.detect.signals.names import names_of
from sekisho.detect.signals.quoting import Parts, addresses_in, split
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.text.hashes import hash_words
from sekisho.text.words import normalize, words

MOST_WORDS = 200
MOST_FILE_WORDS = 300
SKETCH_SIZE = 24
TAG = 1 << 31  # words lie below it; a tag is a word in a role, such as a greeted name
FACT = 1 << 38  # senders, addresses and organizations lie above it


class Channel(IntEnum):
    """The ways in which two messages can be alike."""

    TEXT = 0
    FRESH = 1  # what the sender wrote, without the quotes
    GREETING = 2
    NAMED = 3  # the text uses a name that earlier mail greeted
    AUTHOR = 4  # the same person is quoted
    SUBJECT = 5
    THREAD = 6  # the same topic, or a Message-ID in common
    FILE = 7
    OPENING = 8
    MANNER = 9  # reply or forward, short or long, greeted or not


MENTIONED, HEARD_FROM = len(Channel), len(Channel) + 1  # roles that are counted but never compared
_SALTS = hash_words([f"role {role}" for role in range(HEARD_FROM + 1)])
_SALTS[Channel.NAMED] = _SALTS[Channel.GREETING]

Terms = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Query:
    terms: Terms
    channels: NDArray[np.int8]


@dataclass(frozen=True, slots=True)
class Reading:
    """A record's text, taken apart once for everything that needs it."""

    record: Record
    parts: Parts
    subject_words: list[str]
    fresh_words: list[str]
    quoted_words: list[str]
    author_words: list[str]
    file_words: tuple[list[str], ...]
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
        subject_words=words(record.topic),
        fresh_words=words(parts.fresh),
        quoted_words=words(parts.quoted),
        author_words=[word for word in words(parts.author) if word.isalpha() and word not in _STAMP_WORDS],
        file_words=tuple(words(f"{file.name}\n{file.text}") for file in record.files),
        greeting=greeted(parts.fresh, record.body),
        author=authors[0] if authors else None,
        mentioned=addresses_in(text),
        reply=subject.startswith(_REPLY_PREFIXES),
        forward=2 * parts.forwarded + subject.startswith(_FORWARD_PREFIXES),
    )


_FORWARD_PREFIXES = ("fw", "転送", "wg:", "tr:")
_REPLY_PREFIXES = ("re:", "re ", "re[", "返信", "aw:", "sv:")
_STAMP_WORDS = frozenset(
    ("on", "at", "am", "pm", "from", "to", "wrote", "please", "respond", "sent", "by", "com")
)


def fact(name: str) -> int:
    """The key of an address or an organization."""
    return xxhash.xxh3_64_intdigest(name.encode(errors="replace")) % FACT + FACT


@lru_cache(maxsize=20_000)
def term(role: int, name: str) -> int:
    return int(terms_in([(role, [name])]).terms[0])


def message_query(reading: Reading) -> Query:
    own = _own_words(reading)
    named = [word for word in own[:80] if word not in reading.greeting]
    seen = set(own)
    quoted = [word for word in _distinct(reading.quoted_words, MOST_WORDS) if word not in seen]
    return terms_in(
        [
            (Channel.FRESH, own),
            (Channel.TEXT, quoted[: MOST_WORDS - len(own)]),
            (Channel.NAMED, named),
            *_roles(reading),
        ]
    )


def file_query(file: File, file_words: list[str]) -> Query:
    distinct = _distinct(file_words, MOST_FILE_WORDS)
    return terms_in(
        [(Channel.FRESH, distinct), (Channel.NAMED, distinct), (Channel.FILE, _sketch(file, file_words))]
    )


def remembered_terms(reading: Reading, organizations: Organizations) -> NDArray[np.uint32]:
    record = reading.record
    text = _distinct(_own_words(reading) + reading.quoted_words, MOST_WORDS)
    text += _distinct((word for found in reading.file_words for word in found[:800]), 2 * MOST_FILE_WORDS)
    outside = [entry for entry in record.recipients if organizations.of(entry.address) != INTERNAL]
    called = []
    if len({organizations.of(entry.address) for entry in outside}) == 1:
        called = words(outside[0].name) if len(outside) == 1 and "@" not in outside[0].name else []
        if not organizations.is_consumer(outside[0].address):
            called += words(names_of(outside[0].address).company)
    mentioned = [address for address in reading.mentioned if organizations.of(address) != INTERNAL]
    groups = [
        (Channel.TEXT, text),
        (Channel.GREETING, called),
        (Channel.THREAD, [record.message_id] if record.message_id else []),
        (MENTIONED, mentioned[:30]),
        (HEARD_FROM, [reading.author.rpartition("@")[2]] if reading.author else []),
        *((Channel.FILE, _sketch(*pair)) for pair in zip(record.files, reading.file_words, strict=True)),
        *_roles(reading),
    ]
    return np.unique(terms_in(groups).terms).astype(np.uint32)


def _distinct(found: Iterable[str], most: int) -> list[str]:
    return list(dict.fromkeys(found))[:most]


def _own_words(reading: Reading) -> list[str]:
    return _distinct(reading.subject_words + reading.fresh_words, MOST_WORDS * 3 // 4)


def _roles(reading: Reading) -> list[tuple[int, Sequence[str]]]:
    record = reading.record
    return [
        (Channel.GREETING, reading.greeting),
        (Channel.AUTHOR, _distinct(reading.author_words, 10)),
        (Channel.SUBJECT, _distinct(reading.subject_words, 15)),
        (Channel.THREAD, [record.topic, *record.references] if record.topic else record.references),
        (Channel.OPENING, _distinct(reading.fresh_words[:2] + reading.fresh_words[-2:], 4)),
        (Channel.MANNER, _manner(reading)),
    ]


def _manner(reading: Reading) -> list[str]:
    record, written = reading.record, reading.record.body.lstrip()[: len(reading.parts.fresh.strip())]
    quoted = "address" if reading.author else "name" if reading.author_words else ""
    return [
        f"{reading.reply} {reading.forward} {quoted}",
        f"forward {bool(reading.forward)}",
        f"prefix {record.subject[:12].rpartition(':')[0]}",  # "RE:" or "Re:" tells the other side's client
        f"quoted {quoted}",
        f"length {len(reading.fresh_words).bit_length() // 2}",
        f"greeted {bool(reading.greeting)}",
        f"subject {bool(record.topic)}",
        f"casual {written[:1].islower()} {'!' in written}",
        f"encloses {bool(record.files)} {'://' in written}",
    ]


def _sketch(file: File, file_words: list[str]) -> list[str]:
    """The lowest hashes of the file's word triples: a near copy keeps most of them (Broder 1997)."""
    hashes = hash_words(file_words)
    triples = np.unique(hashes[:-2] * np.uint64(9) + hashes[1:-1] * np.uint64(3) + hashes[2:])
    return [file.digest, *map(str, triples[:SKETCH_SIZE].tolist())] if file.text else [file.digest]


def terms_in(groups: Sequence[tuple[int, Sequence[str]]]) -> Query:
    hashes = hash_words([name for _, names in groups for name in names])
    roles = np.array([role for role, _ in groups], np.int8).repeat([len(names) for _, names in groups])
    tagged = ((hashes ^ _SALTS[roles]) >> np.uint64(33)) | np.uint64(TAG)
    return Query(np.where(roles > Channel.FRESH, tagged, hashes >> np.uint64(33)).view(np.int64), roles)
