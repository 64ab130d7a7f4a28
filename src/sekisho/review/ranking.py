"""From decisions to the order of reading. Commands, pages and simulations all call `rank`.

The order depends on the collection, the plan and the set of decisions, and on nothing else.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import vstack

from sekisho.errors import SekishoError
from sekisho.learn.svm import fit_svm
from sekisho.review.index import Array, Index, Weights
from sekisho.review.plan import Plan, Strategy
from sekisho.text.words import words

Labels = Mapping[int, bool]  # what people decided, by row

_COST = 0.25  # for each decision, on average
# A miss costs more than a wasted reading, and most documents that were read and rejected are near misses.
_RELEVANT_SHARE = 10 / 11
_PRESUMED_IRRELEVANT = 100


@dataclass(frozen=True, slots=True)
class Ranking:
    order: Array  # every row that has no decision
    scores: Array | None = None  # of every row; None until something relevant is known
    weights: Weights | None = None


def rank(index: Index, labels: Labels, plan: Plan, with_scores: bool = True) -> Ranking:
    """Without `with_scores`, scores are left out where the order does not need them."""
    rows, relevant = labelled(labels)
    unread = np.ones(len(index), bool)
    unread[rows] = False
    order = np.random.default_rng(plan.seed).permutation(len(index))
    order = order[unread[order]]
    is_random = plan.strategy is Strategy.RANDOM or len(rows) < plan.random_start
    asks = not is_random and plan.strategy is Strategy.MM_MS and relevant.any() and not relevant.all()
    phrase = phrase_columns(index, plan.search)
    weights = _fit(index, rows, relevant, phrase, order) if with_scores or not (is_random or asks) else None
    scores = None if weights is None else index.scores(weights)
    if asks:
        from sekisho.review.paper import questions_first  # starts numba

        order = questions_first(index, rows, relevant, order)
    elif scores is not None and not is_random:
        order = order[np.argsort(-scores[order], kind="stable")]
        if not relevant.any():
            order = order[np.argsort(-_matches(index, phrase)[order], kind="stable")]
    blank = index.blank[order]
    return Ranking(np.concatenate([order[~blank], order[blank]]), scores, weights)


def labelled(labels: Labels) -> tuple[Array, Array]:
    """The rows in rising order, and whether each is relevant."""
    rows = sorted(labels)
    return np.array(rows, np.int64), np.array([labels[row] for row in rows], bool)


def phrase_columns(index: Index, phrase: str) -> Array:
    columns = index.columns(words(phrase))
    return np.unique(columns[columns >= 0])


def check_phrase(index: Index, phrase: str) -> None:
    if phrase and not len(phrase_columns(index, phrase)):
        raise SekishoError(f"no document has any word of the search phrase {phrase!r}")


def _fit(index: Index, rows: Array, relevant: Array, phrase: Array, shuffled: Array) -> Weights | None:
    if not relevant.any() and not len(phrase):
        return None
    if relevant.all():
        # Most of a collection is irrelevant, so a random few stand in until somebody rejects a document.
        presumed = shuffled[:_PRESUMED_IRRELEVANT]
        rows, relevant = np.append(rows, presumed), np.append(relevant, np.zeros(len(presumed), bool))
    vectors = index.vectors(rows)
    if len(phrase):
        vectors, relevant = vstack([vectors, index.phrase_vector(phrase)], "csr"), np.append(relevant, True)
    shares = np.where(
        relevant, _RELEVANT_SHARE / relevant.sum(), (1 - _RELEVANT_SHARE) / max((~relevant).sum(), 1)
    )
    return index.fold(*fit_svm(vectors, relevant, _COST * len(relevant) * shares))


def _matches(index: Index, phrase: Array) -> Array:
    """How much of the phrase each document has, with rare words counting for more."""
    matches: Array = (index.words[:, phrase] > 0) @ np.log1p(len(index) / index.word_documents[phrase])
    return matches
