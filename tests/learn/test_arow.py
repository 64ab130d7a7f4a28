"""AROW, and the algorithms of document review around it."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from scipy.special import entr
from sklearn.metrics import mutual_info_score
from sklearn.svm import LinearSVC

from sekisho.learn.arow import Arow
from sekisho.learn.queries import mm_ms, trial_entropies
from sekisho.learn.selection import mutual_information, select_words, smooth
from sekisho.learn.svm import fit_svm


def problem(seed):
    random = np.random.default_rng(seed)
    rows = random_array((80, 30), density=0.3, format="csr", random_state=random)
    return rows, rows @ random.normal(size=30) > 0


def test_one_update_follows_the_formulas_and_a_wide_margin_changes_nothing():
    model = Arow.blank(3, r=1.0)
    model.learn(csr_array([[1.0, 2.0, 0.0]]), [False])
    model.learn(csr_array([[0.0, 4.0, 0.0]]), [False])
    assert model.mean == pytest.approx([-1 / 6, -2 / 6, 0])
    assert model.variance == pytest.approx([1 - 1 / 6, 1 - 4 / 6, 1])


def test_trial_entropies_are_those_of_real_updates_and_mm_ms_asks_for_the_lowest():
    rows, positive = problem(0)
    model = Arow.blank(30, 0.1)
    model.learn(rows[:30], positive[:30])
    pool = rows[30:]
    expected = np.zeros((2, 50))
    for side, row in np.ndindex(2, 50):
        trial = Arow(model.mean.copy(), model.variance.copy(), model.r)
        trial.learn(pool[[row]], [side == 0])
        chances = trial.probabilities(pool)
        expected[side, row] = (entr(chances) + entr(1 - chances)).sum()
    assert trial_entropies(model, pool, pool.toarray()) == pytest.approx(expected)
    closest = np.argsort(np.abs(model.margins(pool)))[:10]
    order = mm_ms(model, pool, 10)
    assert order[0] == closest[expected.min(axis=0)[closest].argmin()]
    assert sorted(order) == list(range(50))


def test_mutual_information_agrees_with_scikit_learn():
    rows, positive = problem(1)
    expected = [mutual_info_score(column > 0, positive) / np.log(2) for column in rows.toarray().T]
    assert mutual_information(rows, positive) == pytest.approx(expected)
    assert set(select_words(rows, positive, 3)) == set(np.argsort(expected)[-3:])


def test_smoothing_gives_the_papers_probabilities():
    absent = 0.5 / (4 + 0.5 * 3)
    roots = smooth(csr_array([[3.0, 1.0, 0.0]]), 0.5).toarray()[0] + np.sqrt(absent)
    assert roots**2 == pytest.approx([3.5 / 5.5, 1.5 / 5.5, 0.5 / 5.5])


@pytest.mark.parametrize("seed", range(5))
def test_the_svm_agrees_with_liblinear(seed):
    rows, positive = problem(seed)
    costs = np.where(positive, 3.0, 0.2)
    weights, intercept = fit_svm(rows, positive, costs)
    reference = LinearSVC(tol=1e-8).fit(rows.toarray(), positive, sample_weight=costs)
    assert [*weights, intercept] == pytest.approx([*reference.coef_[0], *reference.intercept_], abs=0.02)
