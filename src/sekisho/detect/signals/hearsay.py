"""How a sender could have come by an address without having written to it."""

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.likeness import CHANNELS, TEXT, Probe, compare
from sekisho.detect.signals.memory import Tables, pair
from sekisho.detect.signals.standing import LOOKED_AT
from sekisho.jit import jit
from sekisho.learn.postings import DOCUMENT_MASK, rarity, span

CLUES = ("address", "person", "company")  # what earlier mail may have mentioned
HEARSAY = (
    *(f"{key}_{name}" for key in ("known", "firm") for name in ("writers", "copied_in", "teammates")),
    *(f"heard_{clue}_{name}" for clue in CLUES for name in ("own", "alike")),
)
HEARSAY_WIDTH, CLUE_COUNT = len(HEARSAY), len(CLUES)
MOST_MENTIONS, COMMON = 12, 150  # a word in more messages than COMMON singles out nobody


@jit
def hearsay(
    t: Tables,
    probe: Probe,
    sender: int,
    keys: NDArray[np.int64],
    clues: NDArray[np.int64],
    starts: NDArray[np.int64],
) -> NDArray[np.float32]:
    """A row of HEARSAY for each address and organization in `keys`. `starts` cuts `clues` by row and kind."""
    rows = np.zeros((len(keys), HEARSAY_WIDTH), np.float32)
    writers, seen, alike = np.empty(LOOKED_AT, np.int64), np.zeros(len(probe.terms)), np.empty(CHANNELS)
    for number in range(len(keys)):
        for side in range(2):
            row = rows[number, 3 * side :]
            start, end = span(t.postings, keys[number, side], probe.cutoff)
            count = 0
            for posting in range(max(start, end - LOOKED_AT), end):
                message = t.postings[posting] & DOCUMENT_MASK
                writer, first = t.senders[message], t.recipient_starts[message]
                is_new = writer != sender
                for entry in range(
                    first, min(t.recipient_starts[message + 1], first + LOOKED_AT) if is_new else 0
                ):
                    row[1] += t.addresses[entry] == sender
                for at in range(count):
                    is_new &= writers[at] != writer
                if is_new:
                    writers[count] = writer
                    count += 1
                    to, fro = (
                        span(t.postings, pair(sender, writer), probe.cutoff),
                        span(t.postings, pair(writer, sender), probe.cutoff),
                    )
                    row[2] = max(row[2], to[1] - to[0] + fro[1] - fro[0])
            row[0] = count
        for kind in range(CLUE_COUNT):
            row = rows[number, 6 + 2 * kind :]
            for at in range(starts[number * CLUE_COUNT + kind], starts[number * CLUE_COUNT + kind + 1]):
                start, end = span(t.postings, clues[at], probe.cutoff)
                weight = np.sqrt(rarity(end - start, probe.cutoff))
                for posting in range(max(start, end - MOST_MENTIONS), end if end - start <= COMMON else 0):
                    message = t.postings[posting] & DOCUMENT_MASK
                    compare(t, probe, message, seen, alike)
                    row[0] = max(row[0], weight * (t.senders[message] == sender))
                    row[1] = max(row[1], weight * alike[TEXT])
    return rows
