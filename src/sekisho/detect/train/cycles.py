"""Cut mail into cycles: each is studied as the model then stood, and only then learned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.record import DAY

MOST_STUDIED = 6000  # external messages, over all cycles; this is what bounds the nightly refit
MOST_STUDIED_IN_CYCLE = 600
ENOUGH_EXTERNAL, LONGEST_DAYS = 200, 7
SMALLEST, LARGEST = 20, 25_000


class Cycle(NamedTuple):
    start: int
    end: int
    quota: int  # of external messages to study


def plan(dates: NDArray[np.float64], external: NDArray[np.bool_], learned: int) -> list[Cycle]:
    """A cycle is a day at a busy site and up to a week at a quiet one. `dates` are sorted."""
    before = np.append(0, np.cumsum(external))
    bounds = [0]
    while (start := bounds[-1]) < len(dates):
        day, week = dates.searchsorted(dates[start] + np.array([DAY, LONGEST_DAYS * DAY]))
        enough = before.searchsorted(before[start] + ENOUGH_EXTERNAL)
        # An archive with no useful dates still has to be taken in steps.
        largest = min(max((learned + start) // 4, SMALLEST), LARGEST)
        end = min(max(min(max(day, enough), week), start + SMALLEST // 4), start + largest, len(dates))
        bounds.append(int(end))
    cycles, left = [], MOST_STUDIED
    for end, start in zip(bounds[:0:-1], bounds[-2::-1], strict=True):
        quota = min(int(before[end] - before[start]), MOST_STUDIED_IN_CYCLE, left) if learned + start else 0
        cycles.append(Cycle(start, end, quota))
        left -= quota
    return cycles[::-1]
