"""Compare a message with remembered ones. Every search is capped, so cost does not grow with the memory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.memory import INWARD, OUTWARD, Tables, pair
from sekisho.detect.signals.terms import Channel
from sekisho.jit import inner_jit, jit
from sekisho.learn.instructions import prefetch, trailing_zeros
from sekisho.learn.postings import DOCUMENT_MASK, rarity, span, spans

CHANNELS = len(Channel)
TEXT, FRESH, NAMED, MANNER = (int(Channel[name]) for name in ("TEXT", "FRESH", "NAMED", "MANNER"))
SLOTS = 8192  # of the hash table of a query's terms; many times the most terms
PLACES = 2048
RARE = 60  # a word in more messages than this does not nominate neighbours
NEAREST = 40
SENDERS_EXTERNAL, SENDERS_INTERNAL = 150, 40
Numbers = NDArray[np.int64]


class Probe(NamedTuple):
    """A query's terms, weighed against the memory as it stood at `cutoff`, and its neighbours there."""

    cutoff: int
    sender: int
    terms: Numbers
    channels: NDArray[np.int8]
    slots: NDArray[np.uint16]  # by a term's low bits, 1 more than its position
    weights: NDArray[np.float64]
    totals: NDArray[np.float64]  # of the weights, for each channel
    usual: NDArray[np.float64]  # the share of this sender's external mail that has each term
    neighbours: Numbers  # the sender's last messages, and the nearest by anyone
    alike: NDArray[np.float64]  # see `compare`, which fills a row of this and of `shared`
    shared: NDArray[np.uint8]
    places: NDArray[np.uint8]  # by a message's low bits, the row that it may have


@jit
def survey(t: Tables, cutoff: int, sender: int, terms: Numbers, channels: NDArray[np.int8]) -> Probe:
    slots, weights = np.zeros(SLOTS, np.uint16), np.zeros(len(terms))
    totals, usual = np.zeros(CHANNELS), np.empty(len(terms))
    starts, ends = spans(t.postings, terms, cutoff)
    for at in range(len(terms)):
        slot, count = terms[at] & (SLOTS - 1), ends[at] - starts[at]
        while slots[slot]:
            slot = (slot + 1) & (SLOTS - 1)
        slots[slot] = at + 1
        if count or channels[at] != NAMED:
            weights[at] = rarity(count, cutoff)
        totals[channels[at]] += weights[at]
        usual[at] = (count + 0.5) / (cutoff + 1)
        nominates = count <= RARE or FRESH < channels[at] < MANNER
        starts[at] = max(starts[at], ends[at] - RARE) if nominates else ends[at]

    neighbours, count, outward = np.empty(SENDERS_EXTERNAL + SENDERS_INTERNAL + NEAREST, np.int64), 0, 0
    for way, most in ((OUTWARD, SENDERS_EXTERNAL), (INWARD, SENDERS_INTERNAL)):
        start, end = span(t.postings, pair(sender, way), cutoff)
        for entry in range(max(start, end - most), end):
            neighbours[count] = t.postings[entry] & DOCUMENT_MASK
            prefetch(t.term_starts, neighbours[count])
            count += 1
        outward = count if way == OUTWARD else outward
    count = _add_nearest(t, channels, weights, starts, ends, neighbours, count)

    alike, shared = np.empty((count + 1, CHANNELS)), np.empty((count + 1, len(terms)), np.uint8)
    places, seen = np.zeros(PLACES, np.uint8), np.zeros(len(terms), np.uint8)
    neighbours = neighbours[:count]
    probe = Probe(
        cutoff, sender, terms, channels, slots, weights, totals, usual, neighbours, alike, shared, places
    )
    for row in range(count):
        call_up(t, neighbours[min(row + 3, count - 1)])
        _fill(t, probe, neighbours[row], row)
        places[neighbours[row] & (PLACES - 1)] = row
        for at in range(len(terms) if row < outward else 0):
            seen[at] += shared[row, at]
    for at in range(len(terms)):
        usual[at] = (seen[at] + 30 * usual[at]) / (outward + 30)
    return probe


@inner_jit
def compare(t: Tables, probe: Probe, message: int) -> int:
    """The row of `alike` with the likeness on each channel, from 0 to about 1, and of `shared` with a 1
    for each term in common. All but the neighbours take turns in the last row."""
    row, last = np.int64(probe.places[message & (PLACES - 1)]), len(probe.neighbours)
    if row < last and probe.neighbours[row] == message:
        return int(row)
    _fill(t, probe, message, last)
    return last


@inner_jit
def call_up(t: Tables, message: int) -> None:
    """Starts to fetch a message that is soon to be compared."""
    for at in range(t.term_starts[message], t.term_starts[message + 1], 16):
        prefetch(t.terms, at)


@inner_jit
def _fill(t: Tables, probe: Probe, message: int, row: int) -> None:
    slots, totals, alike, shared = probe.slots, probe.totals, probe.alike, probe.shared
    for channel in range(CHANNELS):
        alike[row, channel] = 0.0
    for at in range(len(probe.terms)):
        shared[row, at] = 0
    end = t.term_starts[message + 1]
    for first in range(t.term_starts[message], end, 64):
        # Whether a term is shared cannot be predicted, so the likely ones are marked without branching.
        marks = np.uint64(0)
        for at in range(min(end - first, 64)):
            marks |= np.uint64(slots[t.terms[np.uint64(first + at)] & (SLOTS - 1)] != 0) << np.uint64(at)
        while marks:
            term = np.int64(t.terms[np.uint64(first + trailing_zeros(marks))])
            marks &= marks - np.uint64(1)
            slot = term & (SLOTS - 1)
            while slots[slot]:
                found = np.uint64(slots[slot] - 1)
                if probe.terms[found] == term:
                    alike[row, np.uint8(probe.channels[found])] += probe.weights[found]
                    shared[row, found] = 1
                    break
                slot = (slot + 1) & (SLOTS - 1)
    # The constant keeps two messages of a few common words from looking the same.
    norm, text = t.norms[message] + 30.0, alike[row, TEXT] + alike[row, FRESH]
    alike[row, TEXT] = text / np.sqrt((totals[TEXT] + totals[FRESH] + 30.0) * norm)
    alike[row, FRESH] /= np.sqrt((totals[FRESH] + 30.0) * norm)
    for channel in range(FRESH + 1, CHANNELS):
        alike[row, channel] /= totals[channel] + 10.0


@jit
def _add_nearest(
    t: Tables,
    channels: NDArray[np.int8],
    weights: NDArray[np.float64],
    starts: Numbers,
    ends: Numbers,
    neighbours: Numbers,
    count: int,
) -> int:
    """Each term votes for its postings. The winners follow the `count` neighbours that there are."""
    most, size = count + 1, 256
    for at in range(len(starts)):
        most += ends[at] - starts[at]
    while size < 2 * most:
        size *= 2
    slots, taken = np.zeros(size, np.uint32), 1
    nominees, votes = np.empty(most, np.int64), np.zeros((most, 2))
    for at in range(len(starts) + 1):
        is_own = at == len(starts)
        for entry in range(count) if is_own else range(starts[at], ends[at]):
            message = neighbours[entry] if is_own else t.postings[entry] & DOCUMENT_MASK
            slot = (message * 40503) & (size - 1)
            while slots[slot] and nominees[slots[slot]] != message:
                slot = (slot + 1) & (size - 1)
            if not slots[slot]:
                slots[slot], nominees[taken] = taken, message
                taken += 1
            if is_own:
                votes[slots[slot], 0] = -np.inf
            else:
                votes[slots[slot], int(channels[at] > NAMED)] += weights[at]
    best, first = np.empty(NEAREST + 1), count
    for number in range(1, taken):
        message = nominees[number]
        vote = votes[number, 0] / np.sqrt(t.norms[message] + 30.0) + 0.05 * votes[number, 1]
        at = count - first
        # Of equals, the newer wins.
        while at and (vote, message) > (best[at - 1], neighbours[first + at - 1]):
            if at < NEAREST:
                best[at], neighbours[first + at] = best[at - 1], neighbours[first + at - 1]
            at -= 1
        if at < NEAREST and vote > 0:
            best[at], neighbours[first + at] = vote, message
            count = min(count + 1, first + NEAREST)
    return count
