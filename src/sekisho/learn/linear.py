"""Any number of online linear classifiers over TF-IDF, in one shared table.

Each is a diagonal AROW (see `arow`). A class learns against the rest only on texts for which it is a
rival: each word remembers two classes that use it, and a text's words vote for a shortlist. So the work
for a text does not grow with the number of classes.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import jit
from sekisho.learn.table import Floats, Hashes, Rows, Table, find, first_positions

Slots = NDArray[np.int64]

_RIVALS = 6
_CAUTION = 0.3  # AROW's r
_WORDS = 0  # the vocabulary's one class
_FREQUENCY, _LATEST, _USUAL, _LEAD = 1, 2, 3, 4  # its columns
_WEIGHT, _CERTAINTY = 1, 2  # the weights' columns; certainty is 1 minus AROW's variance


@dataclass(frozen=True, slots=True)
class Terms:
    """A text as a vector of length 1, and the labels that its words point to."""

    words: Hashes
    values: Floats
    rivals: list[int]


@dataclass(frozen=True, slots=True)
class Linear:
    vocabulary: Table
    weights: Table

    def terms(self, words: Hashes) -> Terms:
        distinct, values, rivals = _terms(self.vocabulary.rows, self.vocabulary.total(_WORDS), words)
        return Terms(distinct, values, rivals.tolist())

    def margin(self, terms: Terms, label: int) -> float:
        return _margin(self.weights.rows, terms.words, terms.values, label)

    def note(self, terms: Terms, labels: list[int]) -> None:
        """Count a text's words, and let them point to its classes."""
        slots = self.vocabulary.claim(terms.words, _WORDS)
        _note(self.vocabulary.rows, slots, np.array(labels, np.uint32))
        self.vocabulary.add_total(_WORDS, 1)

    def learn(self, terms: Terms, label: int, target: float) -> None:
        """Move a class's margin for this text towards `target`, unless it is already beyond it."""
        error = target - self.margin(terms, label)
        if error > 0 if target > 0 else error < 0:
            slots = self.weights.claim(terms.words, label)
            _update(self.weights.rows, slots, terms.values, error)


@jit
def _terms(vocabulary: Rows, texts: float, words: Hashes) -> tuple[Hashes, Floats, Rows]:
    firsts = first_positions(words)
    distinct, values = np.empty(len(firsts), np.uint64), np.empty(len(firsts), np.float32)
    for i in range(len(firsts)):
        distinct[i] = words[firsts[i]]
    slots, numbers, square = find(vocabulary, distinct, _WORDS), vocabulary.view(np.float32), 0.0
    for i in range(len(slots)):
        values[i] = math.log((texts + 2) / (numbers[slots[i], _FREQUENCY] + 1))
        square += values[i] ** 2
    for i in range(len(slots)):
        values[i] /= math.sqrt(square)
    return distinct, values, _shortlist(vocabulary, slots, values)


@jit
def _shortlist(vocabulary: Rows, slots: Slots, values: Floats) -> Rows:
    size = 4 * len(slots) + 1
    labels, votes = np.zeros(size, np.uint32), np.zeros(size, np.float32)
    for i in range(len(slots)):
        for column in range(_LATEST, _USUAL + 1):
            label = vocabulary[slots[i], column]
            if label != 0:
                place = (np.int64(label) * size) >> 32
                while labels[place] != 0 and labels[place] != label:
                    place = (place + 1) % size
                labels[place] = label
                votes[place] += values[i] ** 2
    best = np.zeros(_RIVALS, np.uint32)
    for rank in range(_RIVALS):
        place = 0
        for i in range(size):
            if votes[i] > votes[place]:
                place = i
        if votes[place] == 0:
            return best[:rank]
        best[rank], votes[place] = labels[place], 0
    return best


@jit
def _note(vocabulary: Rows, slots: Slots, labels: Rows) -> None:
    numbers = vocabulary.view(np.float32)
    for i in range(len(slots)):
        slot = slots[i]
        numbers[slot, _FREQUENCY] += 1
        if len(labels):
            label = vocabulary[slot, _LATEST] = labels[i % len(labels)]
            # Boyer and Moore's majority vote finds the usual class with one counter.
            if vocabulary[slot, _LEAD] == 0:
                vocabulary[slot, _USUAL] = label
            if vocabulary[slot, _USUAL] == label:
                vocabulary[slot, _LEAD] += 1
            else:
                vocabulary[slot, _LEAD] -= 1


@jit
def _margin(weights: Rows, words: Hashes, values: Floats, label: int) -> float:
    slots, numbers, margin = find(weights, words, label), weights.view(np.float32), 0.0
    for i in range(len(slots)):
        margin += numbers[slots[i], _WEIGHT] * values[i]
    return margin


@jit
def _update(weights: Rows, slots: Slots, values: Floats, error: float) -> None:
    numbers, spread = weights.view(np.float32), _CAUTION
    for i in range(len(slots)):
        spread += (1 - numbers[slots[i], _CERTAINTY]) * values[i] ** 2
    for i in range(len(slots)):
        step = (1 - numbers[slots[i], _CERTAINTY]) * values[i]
        numbers[slots[i], _WEIGHT] += error * step / spread
        numbers[slots[i], _CERTAINTY] += step * step / spread
