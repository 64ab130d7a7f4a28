"""How a sender could have come by an address without having written to it."""

from functools import lru_cache

import numpy as np

from sekisho.detect.signals.likeness import TEXT, Probe, call_up, compare
from sekisho.detect.signals.memory import Tables, pair
from sekisho.detect.signals.names import names_of, telling
from sekisho.detect.signals.standing import LOOKED_AT, Row, Target
from sekisho.detect.signals.terms import MENTIONED, term_of
from sekisho.jit import jit
from sekisho.learn.postings import DOCUMENT_MASK, rarity, span, spans
from sekisho.learn.table import Hashes
from sekisho.text.hashes import hash_words

CLUES = ("address", "person", "company")  # what earlier mail may have mentioned
HEARSAY = (
    *(f"{key}_{name}" for key in ("known", "firm") for name in ("writers", "copied_in", "teammates")),
    *(f"heard_{clue}_{name}" for clue in CLUES for name in ("own", "alike")),
)
HEARSAY_WIDTH = len(HEARSAY)
MOST_MENTIONS, COMMON = 12, 150  # a word in more messages than COMMON singles out nobody
Clues = tuple[Hashes, int]  # of each kind in turn, and where the company's begin


@lru_cache(maxsize=5000)
def clues_of(address: str, display_name: str, is_private: bool) -> Clues:
    names = names_of(address, display_name)
    person, company = telling(names.pieces), [] if is_private else telling(names.company_pieces)
    return hash_words([address, *person, *company]), 1 + len(person)


@jit
def hearsay(t: Tables, probe: Probe, target: Target, clues: Clues, row: Row) -> None:
    for column in range(HEARSAY_WIDTH):
        row[column] = 0
    _writers(t, probe, target.address, row)
    _writers(t, probe, target.organization, row[3:])
    words, company = clues
    terms = np.empty(len(words), np.int64)
    for at in range(len(words)):
        terms[at] = term_of(TEXT if at else MENTIONED, words[at])
    starts, ends = spans(t.postings, terms, probe.cutoff)
    for at in range(len(words)):
        start, end, column = starts[at], ends[at], 6 + 2 * (int(at > 0) + int(at >= company))
        if not 0 < end - start <= COMMON:
            continue
        weight = np.sqrt(rarity(end - start, probe.cutoff))
        for posting in range(max(start, end - MOST_MENTIONS), end):
            call_up(t, t.postings[posting] & DOCUMENT_MASK)
        for posting in range(max(start, end - MOST_MENTIONS), end):
            message = t.postings[posting] & DOCUMENT_MASK
            row[column] = max(row[column], weight * (t.senders[message] == probe.sender))
            row[column + 1] = max(row[column + 1], weight * probe.alike[compare(t, probe, message), TEXT])


@jit
def _writers(t: Tables, probe: Probe, key: int, row: Row) -> None:
    """How many colleagues write to the key, how many copied the sender in, and how close the closest is."""
    sender, writers, count = probe.sender, np.empty(LOOKED_AT, np.int64), 0
    start, end = span(t.postings, key, probe.cutoff)
    for posting in range(max(start, end - LOOKED_AT), end):
        message = t.postings[posting] & DOCUMENT_MASK
        writer, first = t.senders[message], t.recipient_starts[message]
        is_new = writer != sender
        for entry in range(first, min(t.recipient_starts[message + 1], first + LOOKED_AT) if is_new else 0):
            row[1] += t.addresses[entry] == sender
        for at in range(count):
            is_new &= writers[at] != writer
        if is_new:
            writers[count] = writer
            count += 1
            to = span(t.postings, pair(sender, writer), probe.cutoff)
            fro = span(t.postings, pair(writer, sender), probe.cutoff)
            row[2] = max(row[2], to[1] - to[0] + fro[1] - fro[0])
    row[0] = count
