import numpy as np
import pytest

from sekisho.spam.caution import DEFAULT_LOSS, Trial


def trial(rng, count):
    return Trial(-np.sort(-rng.normal(-1, 0.6, count)), -np.sort(-rng.normal(1, 0.6, count)))


@pytest.mark.parametrize(
    ("count", "loss"), [(500, 0.001), (500, 0.008), (500, 0.03), (50, 0.008), (10, 0.03)]
)
def test_new_wanted_mail_is_lost_about_as_often_as_allowed(count, loss):
    rng = np.random.default_rng(0)
    new = rng.normal(-1, 0.6, 50_000)
    lost = np.mean([(new > trial(rng, count).cut(loss)).mean() for _ in range(200)])
    assert loss / 5 < lost < loss * 1.5


def test_a_smaller_allowance_never_lowers_the_cut():
    scores = trial(np.random.default_rng(1), 300)
    cuts = [scores.cut(loss) for loss in np.geomspace(0.5, 1e-6, 200)]
    assert cuts == sorted(cuts)


def test_the_default_grows_cautious_with_the_examples():
    rng = np.random.default_rng(2)
    few, many = trial(rng, 10), trial(rng, 500)
    assert 0 <= few.default_cut() < 0.01
    assert many.default_cut() == many.cut(DEFAULT_LOSS) > 0.2


def test_classes_far_apart_are_cut_in_the_middle():
    assert Trial(np.full(50, -1.0), np.full(50, 1.0)).cut(0.3) == 0
