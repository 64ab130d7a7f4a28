"""The paper's rule: f_0 first, then the organization's own classifier, and any one refusal wins.

A message and an organization have six scores: OSB and bit entropy, for each `Stage` in its order.
NaN marks a test that does not apply or has no classifier yet; it refuses nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.classifiers.content import Ruling, Stage

TESTS = 2 * len(Stage)
_LEAST_SCORES = 50  # fewer say too little about where correct mail ends
_TAIL = 0.05
_UNITS = (0.01, 0.3) * len(Stage)  # a typical size of each score, for the risk under the paper's thresholds


@dataclass(frozen=True, slots=True)
class Rule:
    """A score's doubt is (centre - score) / unit. A test refuses when its doubt is above `cut`."""

    centres: Sequence[float]
    units: Sequence[float]
    cut: float
    doubts: NDArray[np.float64] | None = None  # of recent real messages, sorted

    @classmethod
    def even_odds(cls) -> Self:
        return cls((0.0,) * TESTS, _UNITS, 0.0)

    @classmethod
    def of_mail(cls, recent: NDArray[np.float32], share: float) -> Self:
        """Thresholds that together refuse `share` of the messages whose lowest scores are `recent`."""
        centres, units = np.full(TESTS, np.nan), np.ones(TESTS)
        for test, column in enumerate(recent.T):
            if len(scores := column[~np.isnan(column)]) >= _LEAST_SCORES:
                low, centres[test] = np.quantile(scores, (_TAIL, 0.5))
                units[test] = max(centres[test] - low, _UNITS[test] / 10)
        doubts = np.fmax.reduce((centres - recent) / units, axis=1)
        doubts = np.sort(doubts[~np.isnan(doubts)])
        # A new message outranks all of n earlier ones once in n + 1 times, so a small share needs many.
        allowed = int(share * (len(doubts) + 1))
        return cls(centres.tolist(), units.tolist(), doubts[-allowed] if allowed else math.inf, doubts)

    def apply(self, scores: Sequence[float]) -> Ruling:
        doubts = [(c - score) / unit for score, c, unit in zip(scores, self.centres, self.units, strict=True)]
        worst = max((doubt for doubt in doubts if not math.isnan(doubt)), default=None)
        if worst is None:
            return Ruling(0.0)
        refusals = (list(Stage)[test // 2] for test, doubt in enumerate(doubts) if doubt > self.cut)
        return Ruling(self._risk(worst), next(refusals, None))

    def _risk(self, doubt: float) -> float:
        if self.doubts is None:
            return 0.5 + math.atan(doubt) / math.pi
        # The share of recent real mail that was less doubtful, smoothed so as to rank beyond it too.
        below = int(self.doubts.searchsorted(doubt))
        part = 1 - 1 / (1 + doubt - float(self.doubts[below - 1])) if below else 0.0
        return (below + part) / (len(self.doubts) + 1)
