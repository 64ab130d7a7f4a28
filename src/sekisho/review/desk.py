"""Hands out a review's documents in the order of reading, each to one reviewer."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import chain

import numpy as np

from sekisho.errors import SekishoError
from sekisho.review.decisions import Progress, progress
from sekisho.review.index import Index
from sekisho.review.marks import telling_words
from sekisho.review.plan import Plan
from sekisho.review.ranking import Labels, Ranking, labelled, rank
from sekisho.store import models, review_labels, reviews
from sekisho.store.reviews import Review, StoredDocument
from sekisho.store.site import Site

PATIENCE_SECONDS = 0.15


@dataclass(frozen=True, slots=True)
class Handout:
    document: StoredDocument
    is_sample: bool  # of the validation sample: shown with no score and no marks, which would sway the reader
    score: float | None
    words: list[str]


class Desk:
    """May be shared by threads. Keep it between decisions: it holds the index and the last ranking."""

    def __init__(self, site: Site, review: Review) -> None:
        self.site = site
        self.index = load_index(site, review)
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, "review-ranking")
        self._asked: tuple[Labels, Plan] | None = None
        self._pending: Future[Ranking] = Future()
        self._latest: tuple[tuple[Labels, Plan], Ranking] | None = None
        self._seconds = 0.0  # of CPU, for that ranking

    def ranking(self, labels: Labels, plan: Plan, patience: float | None = None) -> Ranking:
        """The ranking for these decisions; or, once `patience` runs out, the last one finished."""
        with self._lock:
            if self._asked != (labels, plan):
                self._asked = (labels, plan)
                self._pending = self._worker.submit(self._catch_up)
            pending = self._pending
        if patience is not None and self._seconds > patience:
            patience = 0  # it would not be ready in time
        if self._latest is not None and not wait([pending], patience).done:
            return self._latest[1]
        return pending.result()

    def hand_out(self, review: Review, reviewer: str, count: int) -> Iterator[Handout]:
        """For commands: the best documents after every decision so far, however long the ranking takes."""
        state = progress(self.site, review)
        return self._claim(review, reviewer, state, count, None)

    def current(self, review: Review, reviewer: str, state: Progress) -> Handout | None:
        """For someone who is waiting: the document that they already have, or else the next, quickly."""
        return next(self._claim(review, reviewer, state, 1, PATIENCE_SECONDS), None)

    def _claim(
        self, review: Review, reviewer: str, state: Progress, count: int, patience: float | None
    ) -> Iterator[Handout]:
        plan = Plan.of_json(review.plan)
        ranking = self.ranking(state.labels, plan, patience)
        sample = dict.fromkeys(state.sample_unread)
        ranked = (row for row in map(int, ranking.order) if row not in sample and row not in state.labels)
        rows = review_labels.claim(
            self.site, review.key, reviewer, chain(sample, ranked), count, keep=patience is not None
        )
        for document in reviews.read(self.site, review, rows):
            if document.row in sample or ranking.scores is None or ranking.weights is None:
                yield Handout(document, document.row in sample, None, [])
            else:
                words = telling_words(self.index, ranking.weights, document, plan.search)
                yield Handout(document, False, float(ranking.scores[document.row]), words)

    def _catch_up(self) -> Ranking:
        """Ranks for the newest request only, so that requests never pile up."""
        asked = self._asked
        assert asked is not None
        if self._latest is None or self._latest[0] is not asked:
            began = time.thread_time()
            self._latest = (asked, rank(self.index, *asked))
            self._seconds = time.thread_time() - began
        return self._latest[1]


def load_index(site: Site, review: Review) -> Index:
    stored = models.load(site, review.index_name)
    if stored is None:
        raise SekishoError(f"the index of the review {review.name} is missing; restore a backup")
    return Index.of_arrays(stored.arrays)


def predict(site: Site, review: Review, self_train: bool) -> dict[int, float]:
    """Lets the paper's classifier label what is unread. Nothing ever learns from the stored labels."""
    from sekisho.review.paper import label_pool

    rows, relevant = labelled(review_labels.labels(site, review.key))
    if relevant.all() or not relevant.any():
        raise SekishoError("the model needs at least one relevant and one irrelevant decision to learn from")
    index = load_index(site, review)
    random = np.random.default_rng(Plan.of_json(review.plan).seed)
    unread = random.permutation(np.setdiff1d(np.flatnonzero(~index.blank), rows))
    probabilities = dict(
        zip(unread.tolist(), label_pool(index, rows, relevant, unread, self_train).tolist(), strict=True)
    )
    review_labels.set_predictions(site, review.key, probabilities)
    return probabilities
