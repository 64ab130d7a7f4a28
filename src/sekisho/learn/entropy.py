"""Bit entropy: each class predicts a text's next bit, and the one that codes it in fewer bits wins.

A bit's context is the three bytes before it and the earlier bits of its own byte. With n(·) the times
that a class has seen a string of bits and q a background model, the class's probability for bit b after
context c is (n(cb) + k·q(cb)) / (n(c) + k·q(c)). Over the eight bits of a byte these fractions cancel, all
but the last numerator and the first denominator, so counts are kept only where a byte ends.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import jit
from sekisho.learn.table import Floats, Hashes, Table

_CONTEXT_BYTES = 3
_PRIOR = 32.0  # k
_BACKGROUND = 1 / 64  # q of any byte


@dataclass(frozen=True, slots=True)
class Contexts:
    """For each byte of a text, the context before it, and then that context with the byte."""

    features: Hashes

    @classmethod
    def of(cls, text: bytes) -> "Contexts":
        return cls(_contexts(np.frombuffer(text, np.uint8)))

    def learn(self, table: Table, label: int) -> None:
        table.add(self.features, label)
        table.add_total(label, len(self.features) / 2)

    def odds(self, ours: Floats, our_size: float, theirs: Floats, their_size: float) -> float:
        """The bits that our class saves on each byte, given two classes' counts. Above 0, ours wins."""
        return _saving(ours, our_size, theirs, their_size)


@jit
def _contexts(text: NDArray[np.uint8]) -> Hashes:
    features = np.empty(2 * len(text), np.uint64)
    context, whole = 0, 1 << 8 * (_CONTEXT_BYTES + 1)
    for i in range(len(text)):
        features[2 * i] = context
        context = context << 8 | text[i]
        features[2 * i + 1] = context | whole
        context &= (1 << 8 * _CONTEXT_BYTES) - 1
    return features


@jit
def _saving(ours: Floats, our_size: float, theirs: Floats, their_size: float) -> float:
    smaller = min(our_size, their_size)
    our_scale, their_scale = smaller / our_size, smaller / their_size
    total, product = 0.0, 1.0
    for i in range(0, len(ours), 2):
        a, b = ours[i] * our_scale, max(theirs[i], 0) * their_scale
        a_next, b_next = ours[i + 1] * our_scale, max(theirs[i + 1], 0) * their_scale
        prior = _PRIOR * _BACKGROUND
        product *= (a_next + prior) * (b + _PRIOR) / ((b_next + prior) * (a + _PRIOR))
        if i % 32 == 30:
            total, product = total + math.log2(product), 1.0
    return (total + math.log2(product)) / max(len(ours) // 2, 1)
