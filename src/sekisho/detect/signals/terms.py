"""Turn a record into the hashed terms by which the memory finds similar mail."""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from sekisho.detect.record import File
from sekisho.detect.signals.names import company_of
from sekisho.detect.signals.reading import Reading
from sekisho.jit import jit
from sekisho.learn.table import Hashes
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.text.hashes import hash_words
from sekisho.text.words import words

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

_LAST_WORD_ROLE = int(Channel.FRESH)
_MOST_TERMS = _ANY = 2048

Terms = NDArray[np.int64]
Group = tuple[int, Hashes, int]  # a role, its words, and how many distinct ones to take


class Query(NamedTuple):
    terms: Terms
    channels: NDArray[np.int8]


def fact(name: str) -> int:
    """The key of an address or an organization."""
    return xxhash.xxh3_64_intdigest(name.encode(errors="replace")) % FACT + FACT


@lru_cache(maxsize=20_000)
def term(role: int, name: str) -> int:
    return term_of(int(role), hash_words([name])[0])


@jit
def term_of(role: int, word: np.uint64) -> int:
    if role <= _LAST_WORD_ROLE:
        return int(np.int64(word >> np.uint64(33)))
    return int(np.int64((word ^ _SALTS[role]) >> np.uint64(33)) | TAG)


def message_query(reading: Reading) -> Query:
    groups = _groups(reading)
    return _query([*groups, (Channel.NAMED, groups[0][1], 80 - len(reading.greeting))])


def file_query(file: File, found: Hashes) -> Query:
    roles = (Channel.FRESH, Channel.NAMED)
    return _query([*((role, found, MOST_FILE_WORDS) for role in roles), _sketch(file, found)])


def remembered_terms(reading: Reading, organizations: Organizations) -> NDArray[np.uint32]:
    record, groups = reading.record, _groups(reading)
    if record.files:
        attached = np.concatenate([found[:800] for found in reading.files])
        groups += [(Channel.TEXT, attached, MOST_WORDS + 2 * MOST_FILE_WORDS)]
        groups += map(_sketch, record.files, reading.files)
    outside = [entry for entry in record.recipients if organizations.of(entry.address) != INTERNAL]
    called = []
    if len({organizations.of(entry.address) for entry in outside}) == 1:
        called = words(outside[0].name) if len(outside) == 1 and "@" not in outside[0].name else []
        if not organizations.is_consumer(outside[0].address):
            called += words(company_of(outside[0].address.rpartition("@")[2])[0])
    mentioned = [address for address in reading.mentioned if organizations.of(address) != INTERNAL]
    groups += _hashed(
        (Channel.GREETING, called, _ANY),
        (Channel.THREAD, [record.message_id] if record.message_id else [], 1),
        (MENTIONED, mentioned[:30], _ANY),
        (HEARD_FROM, [reading.author.rpartition("@")[2]] if reading.author else [], 1),
    )
    return _query(groups).terms.astype(np.uint32)


def _groups(reading: Reading) -> list[Group]:
    record, subject, fresh = reading.record, reading.subject.hashes, reading.fresh.hashes
    return [
        (Channel.FRESH, np.concatenate((subject, fresh)), MOST_WORDS * 3 // 4),
        (Channel.TEXT, reading.quoted.hashes, MOST_WORDS),
        (Channel.SUBJECT, subject, 15),
        (Channel.OPENING, fresh[:2], 2),
        (Channel.OPENING, fresh[-2:], 2),
        *_hashed(
            (Channel.GREETING, reading.greeting, _ANY),
            (Channel.AUTHOR, reading.author_words, 10),
            (Channel.THREAD, [record.topic, *record.references] if record.topic else record.references, _ANY),
            (Channel.MANNER, _manner(reading), _ANY),
        ),
    ]


def _hashed(*groups: tuple[int, Sequence[str], int]) -> list[Group]:
    return [(role, hash_words(names), most) for role, names, most in groups if names]


def _manner(reading: Reading) -> list[str]:
    record, written = reading.record, reading.record.body.lstrip()[: len(reading.parts.fresh.strip())]
    quoted = "address" if reading.author else "name" if reading.author_words else ""
    return [
        f"{reading.reply} {reading.forward} {quoted}",
        f"forward {bool(reading.forward)}",
        f"prefix {record.subject[:12].rpartition(':')[0]}",  # "RE:" or "Re:" tells the other side's client
        f"quoted {quoted}",
        f"length {len(reading.fresh.hashes).bit_length() // 2}",
        f"greeted {bool(reading.greeting)}",
        f"subject {bool(record.topic)}",
        f"casual {written[:1].islower()} {'!' in written}",
        f"encloses {bool(record.files)} {'://' in written}",
    ]


def _sketch(file: File, found: Hashes) -> Group:
    """The lowest hashes of the file's word triples: a near copy keeps most of them (Broder 1997)."""
    triples = np.sort(found[:-2] * np.uint64(9) + found[1:-1] * np.uint64(3) + found[2:])
    # The lowest have their high bits in common, and it is those that make a term.
    mixed = triples.byteswap()[: len(triples) if file.text else 0]
    return Channel.FILE, np.concatenate((hash_words([file.digest]), mixed)), 1 + SKETCH_SIZE


def _query(groups: Sequence[Group]) -> Query:
    sizes = np.array(
        [number for role, found, most in groups for number in (role, len(found), most)], np.int64
    )
    terms, channels = np.empty(_MOST_TERMS, np.int64), np.empty(_MOST_TERMS, np.int8)
    count = _take(np.concatenate([found for _, found, _ in groups]), sizes, terms, channels)
    return Query(terms[:count], channels[:count])


@jit
def _take(found: Hashes, sizes: Terms, terms: Terms, channels: NDArray[np.int8]) -> int:
    """Each term is taken once, in its first role. The plain words of all groups count together."""
    slots, count, plain, first = np.zeros(2 * _MOST_TERMS, np.uint16), 0, 0, 0
    for group in range(0, len(sizes), 3):
        role, size, most = sizes[group], sizes[group + 1], sizes[group + 2]
        before, is_plain = count, role <= _LAST_WORD_ROLE
        limit = min(count + most - is_plain * plain, _MOST_TERMS)
        for at in range(first, first + size):
            if count >= limit:
                break
            each = term_of(role, found[at])
            slot = each & (len(slots) - 1)
            while slots[slot] and terms[slots[slot] - 1] != each:
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                terms[count], channels[count], slots[slot] = each, role, count + 1
                count += 1
        first, plain = first + size, plain + is_plain * (count - before)
    return count
