"""An inverted index in one sorted array, which can be read as it stood at any earlier document.

Each entry is a 40-bit key above a 24-bit document number. Documents are numbered in the order learned,
so a key's entries below a `cutoff` number are exactly what was known before that document.
"""

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import inner_jit, jit

Postings = NDArray[np.int64]
DOCUMENT_BITS = 24
DOCUMENT_MASK = (1 << DOCUMENT_BITS) - 1
KEY_MASK = (1 << 39) - 1  # the fortieth bit is the sign


def invert(keys: NDArray[np.integer], documents: NDArray[np.integer]) -> Postings:
    entries = keys.astype(np.int64)
    entries <<= DOCUMENT_BITS
    entries |= documents
    entries.sort()
    distinct = np.ones(len(entries), bool)
    distinct[1:] = entries[1:] != entries[:-1]
    return entries[distinct]


@inner_jit
def lower_bound(ordered: NDArray[np.int64], value: int) -> int:
    """The first position whose entry is not below the value."""
    low, size = 0, len(ordered)
    while size:
        half = max(size >> 1, 1)
        low += half * (ordered[np.uint64(low + half - 1)] < value)
        size -= half
    return low


@inner_jit
def span(postings: Postings, key: int, cutoff: int) -> tuple[int, int]:
    """Where the key's entries for documents below `cutoff` lie, oldest first."""
    first = key << DOCUMENT_BITS
    low = lower_bound(postings, first)
    start, step = low, 1
    # Most keys have few entries, so gallop to the end instead of searching the whole array again.
    while low + step <= len(postings) and postings[low + step - 1] < first + cutoff:
        low += step
        step *= 2
    while step > 1:
        step >>= 1
        if low + step <= len(postings) and postings[low + step - 1] < first + cutoff:
            low += step
    return start, low


@jit
def spans(
    postings: Postings, keys: NDArray[np.int64], cutoff: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The `span` of each key. The searches go in step, so that they wait for the memory together."""
    bounds, lows = np.empty(2 * len(keys), np.int64), np.zeros(2 * len(keys), np.int64)
    for at in range(len(keys)):
        bounds[at] = keys[at] << DOCUMENT_BITS
        bounds[len(keys) + at] = bounds[at] + cutoff
    size = len(postings)
    while size:
        half = max(size >> 1, 1)
        for at in range(len(lows)):
            lows[at] += half * (postings[np.uint64(lows[at] + half - 1)] < bounds[at])
        size -= half
    return lows[: len(keys)], lows[len(keys) :]


@jit
def rarity(count: int, cutoff: int) -> float:
    """The squared inverse document frequency: what a shared word adds to a TF-IDF dot product."""
    return float(np.log((cutoff + 2) / (count + 1)) ** 2)


@jit
def causal_norms(postings: Postings, documents: int, key_limit: int) -> NDArray[np.float32]:
    """Each document's squared length over keys below the limit, by the frequencies known before it."""
    norms = np.zeros(documents, np.float32)
    previous, earlier = -1, 0
    for entry in postings:
        key = entry >> DOCUMENT_BITS
        if key >= key_limit:
            break
        earlier = earlier + 1 if key == previous else 0
        previous = key
        norms[entry & DOCUMENT_MASK] += rarity(earlier, entry & DOCUMENT_MASK)
    return norms
