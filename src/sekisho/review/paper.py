"""The pipeline of Mito and Sasaki: mutual information, additive smoothing, AROW and MM-MS."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from sekisho.learn.arow import Arow
from sekisho.learn.queries import mm_ms
from sekisho.learn.selection import select_words, smooth
from sekisho.review.index import Array, Index

POOL_SIZE = 3000  # the paper's
_SELECTED_WORDS = 2000
_SMOOTHING = 0.1
_CAUTION = 0.1
_INTERCEPT = 0.1
_PASSES = 3
_MOST_QUERIES = 200  # a larger pool is labelled several documents to a query
_CHUNK_ROWS = 20_000


@dataclass(frozen=True, slots=True)
class Classifier:
    index: Index
    selected: Array
    model: Arow

    @classmethod
    def train(cls, index: Index, rows: Array, relevant: Array) -> Self:
        """Needs both classes, and gives them the same total weight."""
        selected = select_words(index.counts(rows), relevant, _SELECTED_WORDS)
        classifier = cls(index, selected, Arow.blank(len(selected) + 1, _CAUTION))
        random = np.random.default_rng(0)
        order = np.concatenate([random.permutation(len(rows)) for _ in range(_PASSES)])
        weights = 0.5 / np.where(relevant, relevant.mean(), 1 - relevant.mean())
        classifier.model.learn(classifier.features(rows), relevant, order, weights)
        return classifier

    def features(self, rows: Array) -> csr_array:
        smoothed = smooth(self.index.counts(rows)[:, self.selected], _SMOOTHING)
        return hstack([smoothed, csr_array(np.full((len(rows), 1), _INTERCEPT))], format="csr")

    def probabilities(self, rows: Array) -> Array:
        parts = np.array_split(rows, len(rows) // _CHUNK_ROWS + 1)
        return np.concatenate([self.model.probabilities(self.features(part)) for part in parts])

    def learn_pool(self, pool: Array, most: int, answers: Array | None = None) -> None:
        """Learn up to `most` documents of the pool, in the order in which MM-MS asks for them.

        Without `answers`, the truth for every row, the classifier labels them itself, as in the paper.
        """
        features = self.features(pool)
        waiting = np.arange(len(pool))
        left = min(most, len(pool))
        step = math.ceil(left / _MOST_QUERIES)
        while left > 0:
            order = mm_ms(self.model, features[waiting])
            asked, waiting = np.split(waiting[order], [min(step, left)])
            vectors = features[asked]
            self.model.learn(
                vectors, self.model.margins(vectors) > 0 if answers is None else answers[pool[asked]]
            )
            left -= len(asked)


def questions_first(index: Index, rows: Array, relevant: Array, shuffled: Array) -> Array:
    """The unread rows, led by a pool of them in the order of MM-MS."""
    classifier = Classifier.train(index, rows, relevant)
    # The pool changes with each decision, so that every document gets its chance.
    readable = shuffled[~index.blank[shuffled]]
    pool = np.random.default_rng(len(rows)).choice(readable, min(POOL_SIZE, len(readable)), replace=False)
    questions = pool[mm_ms(classifier.model, classifier.features(pool))]
    return np.concatenate([questions, shuffled[~np.isin(shuffled, pool)]])


def label_pool(index: Index, rows: Array, relevant: Array, shuffled: Array, self_train: bool) -> Array:
    """The chance that each of the `shuffled` rows is relevant. `self_train` is the paper's method."""
    classifier = Classifier.train(index, rows, relevant)
    if self_train:
        classifier.learn_pool(shuffled[:POOL_SIZE], POOL_SIZE)
    return classifier.probabilities(shuffled)
