"""Patterns with wildcards over strings of a few symbols, matched at 64 positions at a time."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import jit

Array = NDArray[Any]

WILDCARD = -1
EVERYWHERE = np.uint64(2**64 - 1)


@dataclass(frozen=True, slots=True)
class Strings:
    """Each string is cut into blocks of 64 positions, which overlap so that no match needs two blocks."""

    planes: Array  # [block, symbol]: a bit for each position that holds the symbol
    starts: Array  # the first block of each string, then the end of the last
    length: int  # of the longest pattern that can be matched

    @classmethod
    def pack(cls, symbols: Array, bounds: Array, alphabet: int, length: int) -> Self:
        """String i is `symbols[bounds[i]:bounds[i + 1]]`."""
        stride = 65 - length
        starts = np.zeros(len(bounds), np.int64)
        np.cumsum((np.diff(bounds) + length - 1) // stride + 1, out=starts[1:])
        planes = np.zeros((starts[-1], alphabet), np.uint64)
        _pack(symbols, bounds, length, starts, planes)
        return cls(planes, starts, length)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def indexed(self, index: Array) -> "Strings":
        """The same strings with each symbol s replaced by `index[s]`."""
        planes = np.zeros_like(self.planes)
        _merge(self.planes, index, planes)
        return Strings(planes, self.starts, self.length)

    def contain(self, pattern: Array, rows: Array) -> Array:
        found = np.zeros(len(rows), np.bool_)
        _contain(self.planes, self.starts, pattern, rows, found)
        return found


def best_pattern(strings: Strings, rows: Array, positive: Array, letters: int, seeds: Array) -> Array | None:
    """The pattern with the highest information gain that is reached by climbing from the `seeds`.

    A step gives one position its best letter or a wildcard. The result starts with a letter and is padded
    with wildcards. It is None if no pattern tells anything about the classes of these rows.
    """
    planes, owners = _side_by_side(strings.planes, strings.starts, rows, letters)
    labels = positive[rows]
    best, most = None, 1e-9
    for pattern in seeds.copy():
        gain = _climb(planes, owners, labels, pattern)
        if gain > most:
            best, most = pattern, gain
    return None if best is None else np.roll(best, -int(np.argmax(best != WILDCARD)))


def first_match(letters: Array, pattern: Array) -> slice | None:
    """Where a pattern first occurs in one indexed string that is not packed."""
    (fixed,) = np.nonzero(pattern != WILDCARD)
    span = int(fixed[-1]) + 1
    if len(letters) < span:
        return None
    windows = np.lib.stride_tricks.sliding_window_view(letters, span)
    (found,) = np.nonzero((windows[:, fixed] == pattern[fixed]).all(axis=1))
    return slice(int(found[0]), int(found[0]) + span) if len(found) else None


@jit
def occurs(planes: Array, first: int, end: int, pattern: Array) -> bool:
    for block in range(first, end):
        matches = EVERYWHERE
        for j in range(len(pattern)):
            if pattern[j] != WILDCARD:
                matches &= planes[block, pattern[j]] >> np.uint64(j)
        if matches:
            return True
    return False


@jit
def _contain(planes: Array, starts: Array, pattern: Array, rows: Array, found: Array) -> None:
    for k in range(len(rows)):
        found[k] = occurs(planes, starts[rows[k]], starts[rows[k] + 1], pattern)


@jit
def _pack(symbols: Array, bounds: Array, length: int, starts: Array, planes: Array) -> None:
    # The first `length - 1` positions stay empty, so that leading wildcards cannot hide a match at the start.
    for row in range(len(bounds) - 1):
        origin = bounds[row] - (length - 1)
        for block in range(starts[row], starts[row + 1]):
            for at in range(max(origin, bounds[row]), min(origin + 64, bounds[row + 1])):
                planes[block, symbols[at]] |= np.uint64(1) << np.uint64(at - origin)
            origin += 65 - length


@jit
def _merge(planes: Array, index: Array, merged: Array) -> None:
    for block in range(len(planes)):
        for symbol in range(len(index)):
            merged[block, index[symbol]] |= planes[block, symbol]


@jit
def _disorder(negatives: int, positives: int) -> float:
    """The entropy of a set times its size."""
    if negatives == 0 or positives == 0:
        return 0.0
    size = negatives + positives
    return negatives * math.log(size / negatives) + positives * math.log(size / positives)


@jit
def _side_by_side(planes: Array, starts: Array, rows: Array, letters: int) -> tuple[Array, Array]:
    """The rows' blocks as [letter, block], which vector instructions can sweep, and each block's row."""
    size = 0
    for row in rows:
        size += starts[row + 1] - starts[row]
    gathered, owners = np.empty((letters, size), np.uint64), np.empty(size, np.uint32)
    at = 0
    for k in range(len(rows)):
        for block in range(starts[rows[k]], starts[rows[k] + 1]):
            for letter in range(letters):
                gathered[letter, at] = planes[block, letter]
            owners[at] = k
            at += 1
    return gathered, owners


@jit
def _tally(planes: Array, owners: Array, positive: Array, pattern: Array, position: int) -> Array:
    """[letter, class]: the rows that match with each letter at `position`, and last with a wildcard."""
    letters, blocks = planes.shape
    rest = np.full(blocks, EVERYWHERE)
    for j in range(len(pattern)):
        if j != position and pattern[j] != WILDCARD:
            plane = planes[pattern[j]]
            for block in range(blocks):
                rest[block] &= plane[block] >> np.uint64(j)
    in_block = np.empty(blocks, np.uint64)  # a bit for each letter that matches
    for block in range(blocks):
        in_block[block] = (rest[block] != 0) << letters
    for letter in range(letters):
        plane = planes[letter]
        for block in range(blocks):
            in_block[block] |= np.uint64((plane[block] >> np.uint64(position) & rest[block] != 0) << letter)
    in_row = np.zeros(len(positive), np.uint64)
    for block in range(blocks):
        in_row[owners[block]] |= in_block[block]
    hits = np.empty((letters + 1, 2), np.int64)
    for letter in range(letters + 1):
        everyone = positives = np.int64(0)
        for row in range(len(positive)):
            hit = np.int64(in_row[row]) >> letter & 1
            everyone += hit
            positives += hit * positive[row]
        hits[letter, 0], hits[letter, 1] = everyone - positives, positives
    return hits


@jit
def _climb(planes: Array, owners: Array, positive: Array, pattern: Array) -> float:
    letters, positives = len(planes), 0
    for label in positive:  # numba's `sum` would import scipy
        positives += label
    negatives = len(positive) - positives
    best, position, settled = 0.0, 0, 0
    while settled < len(pattern):
        hits = _tally(planes, owners, positive, pattern, position)
        settled += 1
        for letter in range(letters, -1, -1):
            n, p = hits[letter, 0], hits[letter, 1]
            gain = _disorder(negatives, positives) - _disorder(n, p) - _disorder(negatives - n, positives - p)
            # Of equally good patterns, the one with more wildcards is the simpler.
            simpler = letter == letters and pattern[position] != WILDCARD and gain >= best > 0.0
            if gain > best + 1e-9 or simpler:
                best, settled = gain, 1
                pattern[position] = WILDCARD if letter == letters else letter
        position = (position + 1) % len(pattern)
    return best
