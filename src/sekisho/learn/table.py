"""A hash table of bounded size that all classes of a classifier share.

A row is a 32-bit key, made from a feature and a class, and then a few float32 values. The table
doubles as it fills. At its limit it forgets instead, keeping the rows with the largest first value.
"""

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import inner_jit, jit
from sekisho.learn.instructions import prefetch

Hashes = NDArray[np.uint64]
Floats = NDArray[np.float32]
Rows = NDArray[np.uint32]

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_TOTAL = np.array([GOLDEN])
_FIRST_SIZE = 1 << 15
_FULL = 0.7  # linear probing slows down sharply beyond this
_KEPT = 0.4
_STRETCH = 4096  # rows that are sifted at a time, without branching


class Table:
    def __init__(self, rows: Rows, max_bytes: int, fading: bool) -> None:
        """With `fading`, first values are halved whenever the table forgets, so that old rows give way."""
        self.rows = rows
        self._limit = max(_FIRST_SIZE, max_bytes // (4 * rows.shape[1]))
        self._fading = fading
        self._used: int | None = None  # known once `rows` is our own copy

    @staticmethod
    def blank(values: int) -> Rows:
        return np.zeros((_FIRST_SIZE, 1 + values), np.uint32)

    def get(self, features: Hashes, label: int) -> Floats:
        """The first value of each feature in a class; 0 where there is none."""
        return _get(self.rows, features, label)

    def add(self, features: Hashes, label: int) -> None:
        """Add 1 to the first value of each feature in a class."""
        self._claim(features, label, 1.0)

    def total(self, label: int) -> float:
        """The size of a class. It is kept like a feature, and so fades with the class's counts."""
        return _total(self.rows, label)

    def add_total(self, label: int, amount: float) -> None:
        self._claim(_TOTAL, label, amount)

    def claim(self, features: Hashes, label: int) -> NDArray[np.int64]:
        """The features' row numbers, with new rows where needed. They hold until the next claim."""
        return self._claim(features, label, 0.0)

    def _claim(self, features: Hashes, label: int, amount: float) -> NDArray[np.int64]:
        if self._used is None:
            self.rows = np.array(self.rows)
            self._used = int(np.count_nonzero(self.rows[:, 0]))
        while self._used + len(features) > _FULL * len(self.rows):
            self._used = self._make_room()
        slots, added = _claim(self.rows, features, label, float(amount))
        self._used += added
        return slots

    def _make_room(self) -> int:
        size, floor, ties = min(2 * len(self.rows), self._limit), np.float32(-1), 0.0
        scale = np.float32(0.5 if self._fading and size <= len(self.rows) else 1)
        if size <= len(self.rows):
            sample = self.rows[:: max(1, len(self.rows) >> 16)]
            weights = np.abs(sample.view(np.float32)[sample[:, 0] > 0, 1]) * scale
            share = min(1.0, _KEPT * size / (len(self.rows) * len(weights) / len(sample)))
            floor = np.quantile(weights, 1 - share, method="lower")
            ties = float((share - np.mean(weights > floor)) / np.mean(weights == floor))
        old, self.rows = self.rows, np.zeros((size, self.rows.shape[1]), np.uint32)
        return _move(old, self.rows, scale, floor, ties)


@jit
def _key(feature: np.uint64, label: int) -> np.uint32:
    mixed = (feature ^ (np.uint64(label) * GOLDEN)) * np.uint64(0xD6E8FEB86659FD93)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * GOLDEN
    return np.uint32(max(mixed >> np.uint64(32), np.uint64(1)))  # 0 marks an empty row


@jit
def _home(key: np.uint32, size: int) -> np.uint64:
    return (np.uint64(key) * np.uint64(size)) >> np.uint64(32)


@inner_jit
def _probe(rows: Rows, key: np.uint32) -> np.uint64:
    """The row that has this key, or else the empty one where it belongs."""
    slot = _home(key, len(rows))
    while rows[slot, 0] != key and rows[slot, 0] != 0:
        slot += np.uint64(1)
        if slot == np.uint64(len(rows)):
            slot = np.uint64(0)
    return slot


@jit
def find(rows: Rows, features: Hashes, label: int) -> NDArray[np.int64]:
    """Row numbers. A feature that is absent gets an empty row, whose values are 0."""
    keys, slots = np.empty(len(features), np.uint32), np.empty(len(features), np.int64)
    searching, count = np.empty(len(features), np.uint32), len(features)
    for i in range(count):
        keys[i] = _key(features[i], label)
        slots[i], searching[i] = _home(keys[i], len(rows)), i
    for slot in slots:
        prefetch(rows, slot * rows.shape[1])
    # All searches take a step together and without branching, so that they wait for the memory together.
    while count:
        stepping, count = count, 0
        for i in searching[:stepping]:
            key = rows[np.uint64(slots[i]), 0]
            is_other = (key != keys[i]) & (key != 0)
            slots[i] = slots[i] + is_other if slots[i] + is_other < len(rows) else 0
            searching[np.uint64(count)] = i
            count += is_other
    return slots


@jit
def _get(rows: Rows, features: Hashes, label: int) -> Floats:
    slots = find(rows, features, label)
    found = np.empty(len(features), np.uint32)
    for i in range(len(features)):
        found[i] = rows[np.uint64(slots[i]), 1]
    return found.view(np.float32)


@jit
def _total(rows: Rows, label: int) -> float:
    return float(rows.view(np.float32)[_probe(rows, _key(GOLDEN, label)), 1])


@jit
def _claim(rows: Rows, features: Hashes, label: int, amount: float) -> tuple[NDArray[np.int64], int]:
    slots, values, added = find(rows, features, label), rows.view(np.float32), 0
    for i in range(len(features)):
        key, slot = _key(features[i], label), np.uint64(slots[i])
        if (rows[slot, 0] != key) & (rows[slot, 0] != 0):  # an earlier feature has taken the empty row
            slots[i] = slot = _probe(rows, key)
        added += rows[slot, 0] == 0
        rows[slot, 0] = key
        values[slot, 1] += amount
    return slots, added


@jit
def _move(old: Rows, new: Rows, scale: np.float32, floor: np.float32, ties: float) -> int:
    """Copy the rows that, once scaled, outweigh `floor`, and the share `ties` of those that equal it."""
    values, new_values = old.view(np.float32), new.view(np.float32)
    kept, moved = np.empty(_STRETCH, np.uint32), 0
    for first in range(0, len(old), _STRETCH):
        count = 0
        for i in range(first, min(first + _STRETCH, len(old))):
            key, weight = old[np.uint64(i), 0], abs(values[np.uint64(i), 1]) * scale
            kept[np.uint64(count)] = i
            count += (key != 0) & ((weight > floor) | ((weight == floor) & (key % 1024 < ties * 1024)))
        for i in kept[:count]:
            slot = _probe(new, old[i, 0])
            for column in range(old.shape[1]):
                new[slot, column] = old[i, column]
            new_values[slot, 1] *= scale
        moved += count
    return moved


@jit
def tally(features: Hashes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each distinct feature first occurs, in order, and how often it does."""
    seen = np.zeros((4 * len(features) + 1, 2), np.uint32)
    firsts, counts, distinct = np.empty(len(features), np.int64), np.zeros(len(features), np.int64), 0
    for i in range(len(features)):
        key = _key(features[i], 0)
        slot = _probe(seen, key)
        if seen[slot, 0] == 0:
            seen[slot, 0], seen[slot, 1], firsts[distinct] = key, distinct, i
            distinct += 1
        counts[seen[slot, 1]] += 1
    return firsts[:distinct], counts[:distinct]
