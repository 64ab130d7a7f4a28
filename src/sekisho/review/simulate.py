"""Replays a labelled collection: gain curves for each strategy, and the paper's table of accuracies."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sekisho.errors import SekishoError
from sekisho.review.index import Array, Index
from sekisho.review.indexing import build_index
from sekisho.review.plan import Plan
from sekisho.review.ranking import Labels, rank
from sekisho.review.rows import Columns
from sekisho.review.sources import read_collection
from sekisho.text.words import normalize

_RELEVANT = (
    "1",
    "1.0",
    "1,0",
    "true",
    "yes",
    "y",
    "relevant",
    "include",
    "included",
    "はい",
    "関連",
    "○",
    "〇",
)
_IRRELEVANT = (
    "0",
    "0.0",
    "0,0",
    "false",
    "no",
    "n",
    "irrelevant",
    "exclude",
    "excluded",
    "いいえ",
    "無関係",
    "×",
)
FEWEST_FOR_ACCURACY = 20  # documents of each class
_TRAINED, _TESTED, _ASKED = 200, 400, 100  # the first two are for each class, as in the paper


@dataclass(frozen=True, slots=True)
class Labelled:
    index: Index
    truth: Array  # by row; a document is relevant if any copy of it is
    rows: Mapping[str, int]  # by id, the first copy first


def read_labelled(path: Path, columns: Columns) -> Labelled:
    truth: dict[int, bool] = {}
    rows: dict[str, int] = {}

    def texts() -> Iterator[tuple[str, str]]:
        for placed in read_collection([str(path)], columns):
            document = placed.document
            label = normalize(document.label)
            if label not in _RELEVANT and label not in _IRRELEVANT:
                raise SekishoError(
                    f"{document.source}: {columns.label} is {document.label[:40]!r}; "
                    "a simulation needs a table with 1 or 0 (or yes or no) in every row"
                )
            rows[document.id] = placed.row
            truth[placed.row] = truth.get(placed.row, False) or label in _RELEVANT
            if placed.is_first:
                yield document.indexed

    index = build_index(texts())
    if len(set(truth.values())) < 2:
        raise SekishoError(f"{path}: {columns.label} must mark both relevant and irrelevant documents")
    return Labelled(index, np.array(list(truth.values())), rows)


def starting_labels(truth: Array, seed: int) -> dict[int, bool]:
    """One relevant and one irrelevant document, drawn at random."""
    random = np.random.default_rng(seed)
    return {int(random.choice(np.flatnonzero(truth == side))): side for side in (True, False)}


def given_labels(collection: Labelled, relevant: Sequence[str], irrelevant: Sequence[str]) -> dict[int, bool]:
    labels = {}
    for side, ids in ((True, relevant), (False, irrelevant)):
        for id in ids:
            if id not in collection.rows:
                raise SekishoError(f"the table has no document with the id {id!r}")
            if collection.truth[collection.rows[id]] != side:
                raise SekishoError(f"the table gives {id!r} the other label")
            labels[collection.rows[id]] = side
    return labels


def replay(index: Index, truth: Array, plan: Plan, start: Labels, batch: int, recall: float = 1.0) -> Array:
    """The rows in the order read, the starting ones included, until `recall` is reached."""
    labels = dict(start)
    wanted = _needed(truth, recall)
    while sum(labels.values()) < wanted and len(labels) < len(index):
        order = rank(index, labels, plan, with_scores=False).order
        labels |= {int(row): bool(truth[row]) for row in order[:batch]}
    return np.array(list(labels))


def reading_for(order: Array, truth: Array, recall: float) -> int:
    """How many documents were read to reach `recall`."""
    return int(np.flatnonzero(truth[order])[_needed(truth, recall) - 1]) + 1


def found_after(order: Array, truth: Array, share: float) -> float:
    """The recall after reading this share of the collection."""
    return float(truth[order[: math.ceil(share * len(truth))]].sum() / truth.sum())


def accuracies(index: Index, truth: Array, seed: int) -> dict[str, float]:
    """Table 4 of the paper. In a small collection, a quarter of the smaller class trains and half tests."""
    from sklearn.naive_bayes import MultinomialNB

    from sekisho.review.paper import POOL_SIZE, Classifier

    random = np.random.default_rng(seed)
    # The pool is balanced like the test: a skewed one would teach a prior that the test then punishes.
    smaller = int(min(truth.sum(), (~truth).sum()))
    classes = [random.permutation(np.flatnonzero(truth == side))[:smaller] for side in (True, False)]
    cuts = np.cumsum([min(_TRAINED, smaller // 4), min(_TESTED, smaller // 2)])
    train, test, rest = map(np.concatenate, zip(*(np.split(rows, cuts) for rows in classes), strict=True))
    pool = random.permutation(rest)[:POOL_SIZE]
    asked = min(_ASKED, len(pool))

    def accuracy(rows: Array, learned: int, answers: Array | None) -> float:
        classifier = Classifier.train(index, train, truth[train])
        classifier.learn_pool(rows, learned, answers)
        return float(((classifier.probabilities(test) > 0.5) == truth[test]).mean())

    seen = np.unique(index.counts(train).indices)
    bayes = MultinomialNB().fit(index.counts(train)[:, seen], truth[train])
    return {
        "Naive Bayes": float(bayes.score(index.counts(test)[:, seen], truth[test])),
        "AROW": accuracy(pool, 0, None),
        "AROW + MM-MS, pool labelled by the model": accuracy(pool, len(pool), None),
        f"AROW + MM-MS, {asked} true labels": accuracy(pool, asked, truth),
        f"AROW + {asked} random true labels": accuracy(pool[:asked], asked, truth),
    }


def _needed(truth: Array, recall: float) -> int:
    return max(math.ceil(round(recall * int(truth.sum()), 9)), 1)
