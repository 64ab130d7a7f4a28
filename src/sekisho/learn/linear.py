"""Any number of online linear classifiers over TF-IDF, in one shared table.

Each is a diagonal AROW (see `arow`). A class learns against the rest only on texts for which it is a
rival: each word remembers two classes that use it, and a text's words vote for a shortlist. So the work
for a text does not grow with the number of classes.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import jit
from sekisho.learn.table import GOLDEN, Floats, Hashes, Rows, Table, find, tally

Slots = NDArray[np.int64]

_RIVALS = 6
_OPENING = 16  # the first words, where the subject and the greeting are, also count as words of their own
_HALFWAY = 60  # a word first used this far in has half the weight
_SLACK = 0.1  # a smaller error is not worth the rows that it would add
_DAMPED = 1 + np.log(np.arange(1, 513))  # by how often a word occurs
_WORDS = 0  # the vocabulary's one class
_FREQUENCY, _LATEST, _USUAL, _LEAD = 1, 2, 3, 4  # its columns
_WEIGHT, _CERTAINTY = 1, 2  # the weights' columns; certainty is 1 minus AROW's variance


class Terms(NamedTuple):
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

    def fits(self, terms: Terms, labels: Sequence[int]) -> list[list[float]]:
        """For each class the margin, and the share of the text that speaks for it."""
        found = _fits(self.weights.rows, terms.words, terms.values, np.array(labels, np.int64))
        return cast("list[list[float]]", found.tolist())

    def note(self, terms: Terms, labels: list[int]) -> None:
        """Count a text's words, and let them point to its classes."""
        slots = self.vocabulary.claim(terms.words, _WORDS)
        _note(self.vocabulary.rows, slots, np.array(labels, np.uint32))
        self.vocabulary.add_total(_WORDS, 1)

    def learn(self, terms: Terms, goals: Mapping[int, tuple[float, float]]) -> None:
        """Move each class's margin towards its target, unless it is beyond it already.

        A goal is that target and a caution, which is AROW's r.
        """
        fits = self.fits(terms, list(goals))
        for (label, (target, caution)), (margin, _) in zip(goals.items(), fits, strict=True):
            error = target - margin
            if error * math.copysign(1, target) > _SLACK:
                slots = self.weights.claim(terms.words, label)
                _update(self.weights.rows, slots, terms.values, error, caution)


@jit
def _terms(vocabulary: Rows, texts: float, words: Hashes) -> tuple[Hashes, Floats, Rows]:
    opening = min(_OPENING, len(words))
    both = np.empty(opening + len(words), np.uint64)
    for i in range(len(both)):
        both[i] = words[i] * GOLDEN if i < opening else words[i - opening]
    firsts, counts = tally(both)
    distinct, values = np.empty(len(firsts), np.uint64), np.empty(len(firsts), np.float32)
    for i in range(len(firsts)):
        distinct[i] = both[firsts[i]]
    slots, numbers, square = find(vocabulary, distinct, _WORDS), vocabulary.view(np.float32), 0.0
    for i in range(len(slots)):
        rarity = math.log((texts + 2) / (min(numbers[slots[i], _FREQUENCY], texts) + 1))
        place = firsts[i] if firsts[i] < opening else firsts[i] - opening
        values[i] = rarity * _DAMPED[min(counts[i], len(_DAMPED)) - 1] / math.sqrt(1 + 3 * place / _HALFWAY)
        square += values[i] ** 2
    for i in range(len(slots)):
        values[i] /= math.sqrt(square)
    return distinct, values, _shortlist(vocabulary, slots, values)


@jit
def _shortlist(vocabulary: Rows, slots: Slots, values: Floats) -> Rows:
    size = 4 * len(slots) + 1
    labels, votes = np.zeros(size, np.uint32), np.zeros(size, np.float32)
    used, count = np.empty(size, np.uint32), 0
    for i in range(len(slots)):
        for column in range(_LATEST, _USUAL + 1):
            label = vocabulary[slots[i], column]
            if label != 0:
                place = (np.int64(label) * size) >> 32
                while labels[place] != 0 and labels[place] != label:
                    place = (place + 1) % size
                used[count], count = place, count + (labels[place] == 0)
                labels[place] = label
                votes[place] += values[i] ** 2
    best = np.zeros(_RIVALS, np.uint32)
    for rank in range(_RIVALS):
        top = 0
        for i in used[:count]:
            if votes[i] > votes[top]:
                top = i
        if votes[top] == 0:
            return best[:rank]
        best[rank], votes[top] = labels[top], 0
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
def _fits(weights: Rows, words: Hashes, values: Floats, labels: Slots) -> NDArray[np.float64]:
    found, numbers = np.empty((len(labels), 2)), weights.view(np.float32)
    for number in range(len(labels)):
        slots, margin, share = find(weights, words, labels[number]), 0.0, 0.0
        for i in range(len(slots)):
            part = numbers[slots[i], _WEIGHT] * values[i]
            margin += part
            share += (part > 0) * values[i] ** 2
        found[number, 0], found[number, 1] = margin, share
    return found


@jit
def _update(weights: Rows, slots: Slots, values: Floats, error: float, caution: float) -> None:
    numbers, spread = weights.view(np.float32), caution
    for i in range(len(slots)):
        spread += (1 - numbers[slots[i], _CERTAINTY]) * values[i] ** 2
    for i in range(len(slots)):
        step = (1 - numbers[slots[i], _CERTAINTY]) * values[i]
        numbers[slots[i], _WEIGHT] += error * step / spread
        numbers[slots[i], _CERTAINTY] += step * step / spread
