"""From signals to one calibrated risk, and from a budget of holds to a threshold."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.progress import FIRST_LESSONS
from sekisho.detect.signals.columns import COLUMN, FITTED, Rows
from sekisho.detect.train.lessons import BYSTANDER, REAL, Lessons
from sekisho.detect.train.pool import Pool
from sekisho.detect.train.slips import KINDS, SHARES
from sekisho.learn import boosting
from sekisho.learn.boosting import Trees

ROUNDS = 260
REFIT_SHARE = 0.15  # of the lessons are new before the trees are fitted again
RECENT_SHARE, MOST_RECENT = 0.3, 2000  # of people's messages, kept back to set the thresholds
REAL_WEIGHT, BYSTANDER_WEIGHT, MISTAKES_WEIGHT = 4.0, 0.1, 2.0
CHECKED_AT = 0.05  # the share of real mail held at which models are compared; 1% rests on too few messages
INTERNAL_WEIGHT = 2.0  # internal mail is the greater part of all mail, but less of it is studied
ROBOT_WEIGHT, DRIFT = 0.25, 1.5
_ARRAYS = ("unseen", "people", "robots")


class Combiner(NamedTuple):
    """Log odds are those of a mistake, were right and wrong messages equally common."""

    trees: Trees
    unseen: NDArray[np.float64]  # the scores of the last lessons, each by trees that were not fitted on it
    people: NDArray[np.float64]  # the log odds of the real messages among those, highest first
    robots: NDArray[np.float64]
    slope: float
    offset: float
    caught: float  # of the simulated mistakes among those, at CHECKED_AT
    first_contacts: float  # real ones among all lessons
    fitted_until: float  # the number of the last message that the trees saw
    scored_until: float

    def log_odds(self, rows: Rows) -> NDArray[np.float64]:
        return self.trees.scores(rows) * self.slope + self.offset

    def arrays(self) -> dict[str, NDArray[Any]]:
        numbers = np.array(self[1 + len(_ARRAYS) :], np.float64)
        return {
            **self.trees._asdict(),
            **{name: getattr(self, name) for name in _ARRAYS},
            "calibration": numbers,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Combiner | None":
        if "calibration" not in arrays:
            return None
        unseen, people, robots = (arrays[name] for name in _ARRAYS)
        return cls(
            Trees(arrays["nodes"], arrays["roots"]), unseen, people, robots, *arrays["calibration"].tolist()
        )


def threshold(recent: NDArray[np.float64], share: float) -> float:
    """The log odds that this share of real mail exceeds. `recent` is sorted, highest first."""
    if share <= 0:
        return np.inf
    # One order statistic this far out is noisy; the tail is near exponential, so average in log rank.
    ranks = share * (len(recent) + 1) * np.geomspace(1 / 2, 2, 15) - 0.5
    return float(np.interp(ranks, np.arange(len(recent)), recent).mean()) if len(recent) else -np.inf


def fit(lessons: Lessons, live: Combiner | None, pool: Pool) -> Combiner | None:
    """None if there is too little to learn from. The scale and the thresholds are renewed every time.

    For those, trees fitted without the recent mail are tried on it; the trees that go live are fitted
    the same way on all of it. Until the next fit, new mail is scored by the live trees, which never saw it.
    """
    real = lessons.real_messages()
    if len(real) < FIRST_LESSONS:
        return None
    if live and np.count_nonzero(real > live.fitted_until) < REFIT_SHARE * len(real):
        unseen = np.append(live.unseen, live.trees.scores(lessons.rows[lessons.messages > live.scored_until]))
        return _calibrated(live.trees, live.fitted_until, lessons, unseen[-len(lessons.rows) :])
    is_recent = lessons.messages >= real[-min(int(len(real) * RECENT_SHARE), MOST_RECENT)]
    is_wrong = lessons.kinds >= 0
    if not (is_wrong[is_recent].any() and is_wrong[~is_recent].any()):
        return None
    jobs = (
        (each.rows, each.kinds >= 0, row_weights(each), FITTED, ROUNDS)
        for each in (lessons, lessons.where(~is_recent))
    )
    trees, tried = pool.in_threads(boosting.fit, jobs)
    return _calibrated(trees, lessons.messages[-1], lessons, tried.scores(lessons.rows[is_recent]))


def row_weights(lessons: Lessons) -> NDArray[np.float64]:
    """Each kind of mistake weighs its share, however often it could be simulated."""
    kinds, wrong = lessons.kinds, lessons.kinds >= 0
    real = np.unique(lessons.messages[kinds == REAL])
    origin = np.where(np.isin(lessons.messages, real), 1, INTERNAL_WEIGHT)
    totals = np.bincount(kinds[wrong], origin[wrong], len(KINDS))
    shares = np.array([SHARES[kind] for kind in KINDS]) * (totals > 0)
    each = MISTAKES_WEIGHT * len(real) * shares / shares.sum() / np.maximum(totals, len(real) / 10)
    weights = np.select(
        [kinds == REAL, kinds == BYSTANDER], [REAL_WEIGHT, BYSTANDER_WEIGHT], each[kinds] * origin
    )
    # Habits drift, and the memory grows, so newer mail is more like tomorrow's.
    newness = np.exp(DRIFT * real.searchsorted(lessons.messages) / len(real))
    weights *= np.where(lessons.robots, ROBOT_WEIGHT, 1) * newness / newness.mean()
    return weights


def _calibrated(trees: Trees, fitted_until: float, lessons: Lessons, scores: NDArray[np.float64]) -> Combiner:
    """`scores` are those of the last lessons."""
    from sklearn.linear_model import LogisticRegression

    recent = lessons.where(slice(-len(scores), None))
    wrong = recent.kinds >= 0
    people, robots = (
        highest_by_message(scores, recent.messages, (recent.kinds == REAL) & chosen)
        for chosen in (~recent.robots, recent.robots)
    )
    weights = row_weights(recent)[wrong]
    # Platt scaling. The penalty keeps the slope finite where the two classes do not overlap.
    platt = LogisticRegression().fit(
        np.concatenate([people, scores[wrong]])[:, None],
        np.arange(len(people) + len(weights)) >= len(people),
        np.concatenate([np.ones(len(people)), weights * len(people) / weights.sum()]),
    )
    slope, offset = max(float(platt.coef_[0, 0]), 0.01), float(platt.intercept_[0])
    caught = float(np.average(scores[wrong] > threshold(people, CHECKED_AT), weights=weights))
    people, robots = people * slope + offset, robots * slope + offset
    new = int(np.count_nonzero(lessons.rows[lessons.kinds == REAL, COLUMN["known_count"]] == 0))
    return Combiner(
        trees, scores, people, robots, slope, offset, caught, new, fitted_until, lessons.messages[-1]
    )


def highest_by_message(
    scores: NDArray[np.float64], messages: NDArray[np.int64], chosen: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """A message is held if any recipient is, so the budget counts its highest."""
    starts = np.unique(messages[chosen], return_index=True)[1]
    return -np.sort(-np.maximum.reduceat(scores[chosen], starts))
