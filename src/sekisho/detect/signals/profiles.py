"""How much mail an address, an organization or a sort of recipient has had, and how like this message."""

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.likeness import CHANNELS, FRESH, MANNER, TEXT, Probe, call_up, compare
from sekisho.detect.signals.memory import Tables
from sekisho.detect.signals.terms import Channel
from sekisho.jit import inner_jit, jit
from sekisho.learn.postings import DOCUMENT_MASK, spans

PROFILED = 40
PROFILE = (
    "count", "idle", "age", "lately", "mean_text", "recent_text", "fresh_words", "all_words", "covered",
    "greeted_share", "usual_manner", *(channel.name.lower() for channel in Channel),
)  # fmt: skip
PROFILE_WIDTH, GREETING = len(PROFILE), int(Channel.GREETING)


@jit
def profiles(t: Tables, probe: Probe, keys: NDArray[np.int64]) -> NDArray[np.float32]:
    """A row of PROFILE for each key."""
    rows = np.full((len(keys), PROFILE_WIDTH), np.nan, np.float32)
    seen, best = np.zeros(len(probe.terms), np.uint8), np.empty(CHANNELS)
    now = t.days[probe.cutoff - 1] if probe.cutoff else 0.0
    starts, ends = spans(t.postings, keys, probe.cutoff)
    for number in range(len(keys)):
        start, end = starts[number], ends[number]
        rows[number, 0] = end - start
        if end == start:
            continue
        oldest, newest = t.postings[start] & DOCUMENT_MASK, t.postings[end - 1] & DOCUMENT_MASK
        # An address that one sender alone writes to, and its organization, have the very same messages.
        if number and _are_same(t, start, end, starts[number - 1], ends[number - 1]):
            for column in range(PROFILE_WIDTH):
                rows[number, column] = rows[number - 1, column]
            continue
        count = min(end - start, PROFILED)
        lately = mean = recent = greeted = 0.0
        best.fill(0)
        for entry in range(end - count, end):
            message = t.postings[entry] & DOCUMENT_MASK
            call_up(t, t.postings[min(entry + 2, end - 1)] & DOCUMENT_MASK)
            row = compare(t, probe, message)
            freshness, text = 1 / (1 + max(now - t.days[message], 0.0) / 10), probe.alike[row, TEXT]
            lately, mean, recent = lately + freshness, mean + text, max(recent, text * freshness)
            greeted += probe.alike[row, GREETING] > 0
            for channel in range(CHANNELS):
                best[channel] = max(best[channel], probe.alike[row, channel])
            for at in range(len(seen)):
                seen[at] += probe.shared[row, at]
        fresh, words, covered, manner = _evidence(probe, seen, count)
        idle, age = max(now - t.days[newest], 0.0), max(now - t.days[oldest], 0.0)
        found = (idle, age, lately, mean / count, recent, fresh, words, covered, greeted / count, manner)
        for column in range(len(found)):
            rows[number, 1 + column] = found[column]
        for channel in range(CHANNELS):
            rows[number, 1 + len(found) + channel] = best[channel]
        seen.fill(0)
    return rows


@inner_jit
def _are_same(t: Tables, start: int, end: int, other_start: int, other_end: int) -> bool:
    """Whether two spans agree in all that a profile looks at."""
    if end - start != other_end - other_start:
        return False
    differences = t.postings[start] ^ t.postings[other_start]
    for back in range(1, min(end - start, PROFILED) + 1):
        differences |= t.postings[end - back] ^ t.postings[other_end - back]
    return not differences & DOCUMENT_MASK


@inner_jit
def _evidence(probe: Probe, seen: NDArray[np.uint8], count: int) -> tuple[float, float, float, float]:
    """How much likelier the terms are in `count` messages, of which `seen` had each, than in the sender's
    mail at large: the fresh words, all words, the weight of those seen at all, and the manner."""
    fresh = quoted = covered = manner = 0.0
    fresh_words, words, product = 3, 3, 1.0
    for at in range(len(seen)):
        channel, lift = probe.channels[at], seen[at] / probe.usual[at]
        if channel <= FRESH:
            product *= 0.5 + 0.5 * (lift + 1) / (count + 1)
            covered += probe.weights[at] * (seen[at] > 0)
            fresh_words, words = fresh_words + (channel == FRESH), words + 1
            # One logarithm serves a run of words.
            if at % 16 == 15 or at + 1 == len(seen) or probe.channels[at + 1] != channel:
                evidence, product = np.log(product), 1.0
                fresh, quoted = (fresh + evidence, quoted) if channel == FRESH else (fresh, quoted + evidence)
        elif channel == MANNER:
            manner += np.log((lift + 2) / (count + 2))
    covered /= probe.totals[TEXT] + probe.totals[FRESH] + 30.0
    return fresh / np.sqrt(fresh_words), (fresh + quoted) / np.sqrt(words), covered, manner
