import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from support.collection import records

from sekisho.review import desk, indexing
from sekisho.review.index import Index
from sekisho.review.marks import marked
from sekisho.review.plan import Plan
from sekisho.review.ranking import rank
from sekisho.review.recall import clopper_pearson, estimate_recall, sample_size
from sekisho.store import reviews

TEXTS = [(record["title"], record["text"]) for record in records()]


def test_factored_scores_are_those_of_the_whole_vectors():
    index = Index.of_arrays(indexing.build_index(TEXTS).arrays())
    vectors = index.vectors(np.arange(len(index)))
    weights = np.random.default_rng(0).normal(size=vectors.shape[1]).astype(np.float32)
    assert vectors.power(2).sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert index.scores(index.fold(weights, 0.5)) == pytest.approx(vectors @ weights + 0.5, abs=1e-4)


def test_the_index_does_not_depend_on_the_size_of_chunks(monkeypatch):
    whole = indexing.build_index(TEXTS).arrays()
    monkeypatch.setattr(indexing, "_CHUNK_WORDS", 700)
    monkeypatch.setattr(indexing, "_CHUNK_ROWS", 7)
    for name, array in indexing.build_index(TEXTS).arrays().items():
        assert np.array_equal(array, whole[name]), name


def test_another_form_of_a_word_counts_and_the_order_of_decisions_does_not():
    index = indexing.build_index([*TEXTS, ("", "kickback"), ("", "kickbacks"), ("", "holidays")])
    order = rank(index, {120: True, 1: False, 2: False}, Plan()).order
    assert order[0] == 121
    assert np.array_equal(order, rank(index, {2: False, 1: False, 120: True}, Plan()).order)


def test_a_slow_ranking_does_not_keep_the_reader_waiting(site, case, monkeypatch):
    opened = desk.Desk(site, reviews.get(site, "case"))
    first = opened.ranking({0: True}, Plan())
    go = threading.Event()
    monkeypatch.setattr(desk, "rank", lambda *asked: go.wait(60) and rank(*asked))
    assert opened.ranking({0: True, 8: True}, Plan(), patience=0.01) is first
    go.set()
    assert 8 not in opened.ranking({0: True, 8: True}, Plan()).order


@pytest.mark.parametrize(("hits", "trials"), [(0, 30), (3, 200), (7, 7)])
def test_the_interval_is_the_exact_binomial_one(hits, trials):
    assert clopper_pearson(hits, trials) == pytest.approx(tuple(binomtest(hits, trials).proportion_ci()))


@pytest.mark.parametrize(("missed", "size"), [(0, 50), (4, 100), (30, 100), (200, 20)])
def test_the_interval_holds_the_true_recall_also_after_more_reading(missed, size):
    random = np.random.default_rng(0)
    truth = np.arange(1000) < 50 + missed
    held = []
    for _ in range(300):
        sample = (50 + random.choice(950, size, replace=False)).tolist()
        labels = {row: bool(truth[row]) for row in [*range(50 + missed // 2), *sample]}
        recall = estimate_recall(1000, labels, range(50), sample)
        held.append(recall.low <= sum(labels.values()) / truth.sum() <= recall.high)
    assert np.mean(held) >= 0.93


def test_a_clean_sample_of_the_suggested_size_shows_the_target():
    size = sample_size(100, 9900, 0.8)
    labels = {row: row < 100 for row in range(100 + size)}
    assert 0.8 <= estimate_recall(10_000, labels, range(100), range(100, 100 + size)).low < 0.81


def test_marks_find_words_in_any_width_and_case_but_not_inside_others():
    pieces = marked("Bid forbids ＢＩＤ、ｶﾞｽの入札bid", ["bid", "ガス", "入札"])
    assert [piece for piece, mark in pieces if mark] == ["Bid", "ＢＩＤ", "ｶﾞｽ", "入札", "bid"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("aAßｶﾞ㍿株式 \n\u0301"), st.lists(st.sampled_from(["a", "ss", "株式", "会社", "ガ"])))
def test_marking_keeps_the_text(text, words):
    assert "".join(piece for piece, _ in marked(text, words)) == text
