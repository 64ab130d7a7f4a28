"""The cycles of a replay: each is judged, and only then learned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from sekisho.detect.record import DAY
from sekisho.errors import SekishoError


def moment(epoch: float) -> datetime:
    return datetime.fromtimestamp(epoch, UTC)


@dataclass(frozen=True, slots=True)
class Schedule:
    start: float  # of the first cycle that is judged, in epoch seconds
    days: float
    cycles: int

    @classmethod
    def fitting(cls, dates: Sequence[float], start: float | None, days: float | None, cycles: int) -> Self:
        """Fill in what was not given: weeks, ending with the archive, after at least a third of its mail.

        `dates` are sorted. The last one in a thousand is ignored, since a wrong clock may have made it.
        """
        end = dates[len(dates) - 1 - len(dates) // 1000] + 1
        if start is not None:
            days = days or 7
            return cls(start, days, max(1, min(cycles, math.ceil((dates[-1] + 1 - start) / DAY / days))))
        earliest = dates[len(dates) // 3]
        if earliest == dates[0]:
            earliest = next((date for date in dates if date > dates[0]), end)
        if earliest >= end:
            raise SekishoError("the messages all have the same date, so they cannot be replayed in order")
        days = days or min(7, (end - earliest) / DAY / cycles)
        cycles = min(cycles, math.ceil(round((end - earliest) / DAY / days, 6)))
        return cls(max(earliest, end - cycles * days * DAY), days, cycles)

    def cycle(self, date: float) -> int:
        """Negative before the start."""
        return math.floor((date - self.start) / (self.days * DAY))

    def beginning(self, cycle: int) -> float:
        return self.start + cycle * self.days * DAY
