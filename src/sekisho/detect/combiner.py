"""From signals to one calibrated risk, and from a budget of holds to a threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.lessons import BYSTANDER, REAL, Lessons
from sekisho.detect.progress import FIRST_LESSONS
from sekisho.detect.signals import COLUMN, Rows
from sekisho.detect.slips import KINDS, SHARES
from sekisho.learn import boosting
from sekisho.learn.boosting import Trees

ROUNDS = 200
RECENT_SHARE, MOST_RECENT = 0.3, 2000  # of people's messages, kept from the trees to set the thresholds
REAL_WEIGHT, BYSTANDER_WEIGHT, MISTAKES_WEIGHT = 4.0, 0.2, 2.0
CHECKED_AT = 0.05  # the share of real mail held at which models are compared; 1% rests on too few messages
TOLERANCE = 0.05


@dataclass(frozen=True, slots=True)
class Combiner:
    """Log odds are those of a mistake, were right and wrong messages equally common."""

    trees: Trees
    slope: float
    offset: float
    people: NDArray[
        np.float64
    ]  # the log odds of recent real messages that the trees never saw, highest first
    robots: NDArray[np.float64]
    caught: float  # of the recent simulated mistakes, at CHECKED_AT
    first_contacts: int  # real ones that the trees saw

    def log_odds(self, rows: Rows) -> NDArray[np.float64]:
        return self.trees.scores(rows) * self.slope + self.offset

    def arrays(self) -> dict[str, NDArray[Any]]:
        numbers = np.array([self.slope, self.offset, self.caught, self.first_contacts])
        return {**self.trees._asdict(), "people": self.people, "robots": self.robots, "calibration": numbers}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Combiner | None":
        if "calibration" not in arrays:
            return None
        slope, offset, caught, first_contacts = arrays["calibration"].tolist()
        trees = Trees(arrays["nodes"], arrays["roots"])
        return cls(trees, slope, offset, arrays["people"], arrays["robots"], caught, int(first_contacts))


def threshold(recent: NDArray[np.float64], share: float) -> float:
    """The log odds that this share of real mail exceeds. `recent` is sorted, highest first."""
    if share <= 0:
        return np.inf
    # One order statistic this far out is noisy; the tail is near exponential, so average in log rank.
    ranks = share * (len(recent) + 1) * np.geomspace(1 / 2, 2, 15) - 0.5
    return float(np.interp(ranks, np.arange(len(recent)), recent).mean()) if len(recent) else -np.inf


def fit(lessons: Lessons, live: Combiner | None = None) -> Combiner | None:
    """None if there is too little to learn from. The live trees stay if new ones do worse on recent mail."""
    real = lessons.real_messages()
    if len(real) < FIRST_LESSONS:
        return None
    is_recent = lessons.messages >= real[-min(int(len(real) * RECENT_SHARE), MOST_RECENT)]
    older, recent = lessons.where(~is_recent), lessons.where(is_recent)
    if not ((older.kinds >= 0).any() and (recent.kinds >= 0).any()):
        return None
    first_contacts = np.count_nonzero(older.rows[older.kinds == REAL, COLUMN["known_count"]] == 0)
    trees = boosting.fit(older.rows, older.kinds >= 0, _weights(older), ROUNDS)
    fresh = _calibrate(trees, recent, int(first_contacts))
    kept = _calibrate(live.trees, recent, live.first_contacts) if live else fresh
    return kept if kept.caught > fresh.caught + TOLERANCE else fresh


def _weights(lessons: Lessons) -> NDArray[np.float64]:
    """Each kind of mistake weighs its share, however often it could be simulated."""
    kinds, messages = lessons.kinds, max(len(lessons.real_messages()), 1)
    counts = np.bincount(kinds[kinds >= 0], minlength=len(KINDS))
    shares = np.array([SHARES[kind] for kind in KINDS]) * (counts > 0)
    each = MISTAKES_WEIGHT * messages * shares / shares.sum() / np.maximum(counts, messages / 10)
    weights = np.select([kinds == REAL, kinds == BYSTANDER], [REAL_WEIGHT, BYSTANDER_WEIGHT], each[kinds])
    return np.where(lessons.robots, weights / 4, weights)


def _calibrate(trees: Trees, recent: Lessons, first_contacts: int) -> Combiner:
    from sklearn.linear_model import LogisticRegression

    scores, wrong = trees.scores(recent.rows), recent.kinds >= 0
    people, robots = (
        _highest_by_message(scores, recent.messages, (recent.kinds == REAL) & chosen)
        for chosen in (~recent.robots, recent.robots)
    )
    weights = _weights(recent)[wrong]
    # Platt scaling. The penalty keeps the slope finite where the two classes do not overlap.
    platt = LogisticRegression(C=1).fit(
        np.concatenate([people, scores[wrong]])[:, None],
        np.arange(len(people) + len(weights)) >= len(people),
        np.concatenate([np.ones(len(people)), weights * len(people) / weights.sum()]),
    )
    slope, offset = max(float(platt.coef_[0, 0]), 0.01), float(platt.intercept_[0])
    caught = float(np.average(scores[wrong] > threshold(people, CHECKED_AT), weights=weights))
    return Combiner(
        trees, slope, offset, people * slope + offset, robots * slope + offset, caught, first_contacts
    )


def _highest_by_message(
    scores: NDArray[np.float64], messages: NDArray[np.int64], chosen: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """A message is held if any recipient is, so the budget counts its highest."""
    starts = np.unique(messages[chosen], return_index=True)[1]
    return -np.sort(-np.maximum.reduceat(scores[chosen], starts))
