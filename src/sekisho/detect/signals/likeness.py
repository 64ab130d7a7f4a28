"""Compare a message with remembered ones. Every search is capped, so cost does not grow with the memory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.memory import INWARD, OUTWARD, Tables, pair
from sekisho.detect.signals.terms import Channel
from sekisho.jit import jit
from sekisho.learn.postings import DOCUMENT_MASK, rarity, span

CHANNELS = len(Channel)
TEXT, FRESH, NAMED = int(Channel.TEXT), int(Channel.FRESH), int(Channel.NAMED)
SLOTS = 4096  # of the hash table of a query's terms; several times the most terms
RARE = 60  # a word in more messages than this does not nominate neighbours
NEAREST = 40
SENDERS_EXTERNAL, SENDERS_INTERNAL = 150, 40
PROFILED = 40
PROFILE = (
    "count", "idle", "age", "lately", "mean_text", "recent_text", "fresh_words", "all_words", "covered",
    "greeted_share", "usual_manner", *(channel.name.lower() for channel in Channel),
)  # fmt: skip
PROFILE_WIDTH, GREETING, MANNER = len(PROFILE), int(Channel.GREETING), int(Channel.MANNER)


class Probe(NamedTuple):
    """A query's terms, weighed against the memory as it stood at `cutoff`."""

    cutoff: int
    terms: NDArray[np.int64]
    channels: NDArray[np.int8]
    slots: NDArray[np.int16]
    weights: NDArray[np.float64]
    totals: NDArray[np.float64]  # of the weights, for each channel
    usual: NDArray[np.float64]  # the share of this sender's external mail that has each term


@jit
def compare(
    t: Tables, probe: Probe, message: int, seen: NDArray[np.float64], alike: NDArray[np.float64]
) -> None:
    """Fill `alike` with the likeness on each channel, from 0 to about 1, and count shared terms in `seen`."""
    slots, terms, totals = probe.slots, probe.terms, probe.totals
    for channel in range(CHANNELS):
        alike[channel] = 0.0
    for at in range(t.term_starts[message], t.term_starts[message + 1]):
        term = np.int64(t.terms[at])
        slot = term & (SLOTS - 1)
        while slots[slot] >= 0:
            found = slots[slot]
            if terms[found] == term:
                alike[probe.channels[found]] += probe.weights[found]
                seen[found] += 1
                break
            slot = (slot + 1) & (SLOTS - 1)
    # The constant keeps two messages of a few common words from looking the same.
    norm = t.norms[message] + 30.0
    alike[TEXT] = (alike[TEXT] + alike[FRESH]) / np.sqrt((totals[TEXT] + totals[FRESH] + 30.0) * norm)
    alike[FRESH] /= np.sqrt((totals[FRESH] + 30.0) * norm)
    for channel in range(FRESH + 1, CHANNELS):
        alike[channel] /= totals[channel] + 10.0


@jit
def survey(
    t: Tables, cutoff: int, sender: int, terms: NDArray[np.int64], channels: NDArray[np.int8]
) -> tuple[Probe, NDArray[np.int64], NDArray[np.float64]]:
    """The probe and its neighbours' likeness: the sender's last messages, and the nearest by anyone."""
    slots, weights = np.full(SLOTS, -1, np.int16), np.zeros(len(terms))
    probe = Probe(cutoff, terms, channels, slots, weights, np.zeros(CHANNELS), np.zeros(len(terms)))
    size = 256
    while size < 2 * min(cutoff, RARE * len(terms)):
        size *= 2
    nominees, votes = np.full(size, -1, np.int64), np.zeros(size)
    for at in range(len(terms)):
        start, end = span(t.postings, terms[at], cutoff)
        slot = terms[at] & (SLOTS - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (SLOTS - 1)
        slots[slot] = at
        if end > start or channels[at] != NAMED:
            weights[at] = rarity(end - start, cutoff)
        probe.totals[channels[at]] += weights[at]
        probe.usual[at] = (end - start + 0.5) / (cutoff + 1)
        if end - start <= RARE or FRESH < channels[at] < MANNER:
            for entry in range(max(start, end - RARE), end):
                message = t.postings[entry] & DOCUMENT_MASK
                slot = message & (size - 1)
                while nominees[slot] >= 0 and nominees[slot] != message:
                    slot = (slot + 1) & (size - 1)
                nominees[slot] = message
                votes[slot] += weights[at] * (
                    0.05 if channels[at] > NAMED else 1 / np.sqrt(t.norms[message] + 30.0)
                )

    neighbours = np.empty(SENDERS_EXTERNAL + SENDERS_INTERNAL + NEAREST, np.int64)
    alike, seen = np.empty((len(neighbours), CHANNELS)), np.zeros(len(terms))
    count = 0
    for way, most in ((OUTWARD, SENDERS_EXTERNAL), (INWARD, SENDERS_INTERNAL)):
        start, end = span(t.postings, pair(sender, way), cutoff)
        for entry in range(max(start, end - most), end):
            neighbours[count] = t.postings[entry] & DOCUMENT_MASK
            compare(t, probe, neighbours[count], seen, alike[count])
            slot = neighbours[count] & (size - 1)
            while nominees[slot] >= 0 and nominees[slot] != neighbours[count]:
                slot = (slot + 1) & (size - 1)
            votes[slot] = 0.0
            count += 1
        if way == OUTWARD:
            for at in range(len(terms)):
                probe.usual[at] = (seen[at] + 30 * probe.usual[at]) / (count + 30)

    leaders, taken = np.empty(NEAREST + 1, np.int64), 0
    for slot in range(size):
        if votes[slot] > 0 and (taken < NEAREST or votes[slot] > votes[leaders[taken - 1]]):
            at = taken
            while at and votes[leaders[at - 1]] < votes[slot]:
                leaders[at] = leaders[at - 1]
                at -= 1
            leaders[at] = slot
            taken = min(taken + 1, NEAREST)
    for at in range(taken):
        neighbours[count] = nominees[leaders[at]]
        compare(t, probe, neighbours[count], seen, alike[count])
        count += 1
    return probe, neighbours[:count], alike[:count]


@jit
def profiles(t: Tables, probe: Probe, keys: NDArray[np.int64]) -> NDArray[np.float32]:
    """For each key (an address, say), how much mail it has had and how like this one: see PROFILE."""
    rows = np.full((len(keys), PROFILE_WIDTH), np.nan, np.float32)
    seen, alike = np.zeros(len(probe.terms)), np.empty(CHANNELS)
    now = t.days[probe.cutoff - 1] if probe.cutoff else 0.0
    previous = -1
    for number in range(len(keys)):
        row = rows[number]
        start, end = span(t.postings, keys[number], probe.cutoff)
        ends = (
            (t.postings[start] & DOCUMENT_MASK) + (t.postings[end - 1] & DOCUMENT_MASK) if end > start else -1
        )
        for column in range(PROFILE_WIDTH if end > start else 1):
            row[column] = 0.0
        # An address that one sender alone writes to, and its organization, have the very same messages.
        same = number > 0 and ends == previous and rows[number - 1, 0] == end - start
        previous = ends
        if same:
            for column in range(PROFILE_WIDTH):
                row[column] = rows[number - 1, column]
        if same or end == start:
            continue
        count = min(end - start, PROFILED)
        row[0] = end - start
        row[1] = max(now - t.days[t.postings[end - 1] & DOCUMENT_MASK], 0.0)
        row[2] = max(now - t.days[t.postings[start] & DOCUMENT_MASK], 0.0)
        for entry in range(end - count, end):
            message = t.postings[entry] & DOCUMENT_MASK
            compare(t, probe, message, seen, alike)
            freshness = 1 / (1 + max(now - t.days[message], 0.0) / 10)
            row[3] += freshness
            row[4] += alike[TEXT] / count
            row[5] = max(row[5], alike[TEXT] * freshness)
            row[9] += (alike[GREETING] > 0) / count
            for channel in range(CHANNELS):
                row[11 + channel] = max(row[11 + channel], alike[channel])
        fresh, text = 3, 3
        for at in range(len(seen)):
            if probe.channels[at] <= FRESH:
                # How much likelier the word is in mail for this key than in the sender's mail at large.
                evidence = np.log(0.5 + 0.5 * (seen[at] / probe.usual[at] + 1) / (count + 1))
                text += 1
                row[7] += evidence
                row[8] += probe.weights[at] * (seen[at] > 0)
                if probe.channels[at] == FRESH:
                    fresh += 1
                    row[6] += evidence
            elif probe.channels[at] == MANNER:
                row[10] += np.log((seen[at] / probe.usual[at] + 2) / (count + 2))
            seen[at] = 0.0
        row[6] /= np.sqrt(fresh)
        row[7] /= np.sqrt(text)
        row[8] /= probe.totals[TEXT] + probe.totals[FRESH] + 30.0
    return rows
