"""Naive Bayes over orthogonal sparse bigrams (OSB).

Siefkes, Assis, Chhabra and Yerazunis, "Combining Winnow and Orthogonal Sparse Bigrams for
Incremental Spam Filtering" (2004). Counts are kept in a `Table`, under each class's label.
"""

import math
from dataclasses import dataclass

import numpy as np

from sekisho.jit import jit
from sekisho.learn.table import GOLDEN, Floats, Hashes, Table, tally

_WEIGHTS = np.array([24, 14, 7, 4], np.float32)  # by distance


@dataclass(frozen=True, slots=True)
class Bigrams:
    """Each word paired with each of the four before it. A pair counts once in a message."""

    features: Hashes
    weights: Floats

    @classmethod
    def of(cls, words: Hashes) -> "Bigrams":
        return cls(*_pair(words))

    def learn(self, table: Table, label: int) -> None:
        table.add(self.features, label)
        table.add_total(label, 1)

    def odds(self, ours: Floats, our_size: float, theirs: Floats, their_size: float) -> float:
        """The mean log10 odds of a pair, given two classes' counts of it. Above 0, ours wins."""
        return _odds(self.weights, ours, our_size, theirs, their_size)


@jit
def _pair(words: Hashes) -> tuple[Hashes, Floats]:
    features = np.empty(len(_WEIGHTS) * len(words), np.uint64)
    weights = np.empty(len(features), np.float32)
    count = 0
    for i in range(len(words)):
        for gap in range(min(i, len(_WEIGHTS))):
            features[count] = (words[i - 1 - gap] + np.uint64(gap)) * GOLDEN + words[i]
            weights[count] = _WEIGHTS[gap]
            count += 1
    firsts = tally(features[:count])[0]
    for i in range(len(firsts)):
        features[i], weights[i] = features[firsts[i]], weights[firsts[i]]
    return features[: len(firsts)], weights[: len(firsts)]


@jit
def _odds(weights: Floats, ours: Floats, our_size: float, theirs: Floats, their_size: float) -> float:
    # The larger class is thinned to the size of the smaller: a pair that it has seen once would
    # mostly be missing from a balanced sample, and so has only that share of a vote.
    smaller = min(our_size, their_size)
    our_scale, their_scale = smaller / our_size, smaller / their_size
    total, product = 0.0, 1.0
    for i in range(len(weights)):
        a, b = ours[i] * our_scale, max(theirs[i], 0) * their_scale
        lean = min(1.0, a + b) * weights[i] * (a - b) / (16 * (weights[i] * (a + b) + 1))
        product *= (0.5 + lean) / (0.5 - lean)
        if i % 512 == 511:
            total, product = total + math.log10(product), 1.0
    return (total + math.log10(product)) / max(len(weights), 1)
