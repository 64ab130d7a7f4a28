"""Memory that workers share with their parent: what each is judging, and what each has counted.

The parent reads it without the worker's help, so it still tells the truth about one that hangs or dies.
"""

import contextlib
import mmap
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator

SMALL_LANES = 4  # messages judged at once in a worker, beside one large one
OUTCOMES = ("delivered", "flagged", "held", "rejected", "deferred", "passed", "bypassed", "monitored")
BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0, float("inf"))

_SEATS = 512
_BEAT, _STARTS, _FAULT, _SECONDS, _FIRST_LANE = range(5)
_FIRST_OUTCOME = _FIRST_LANE + 2 * (SMALL_LANES + 1)
_LANES = range(_FIRST_LANE, _FIRST_OUTCOME, 2)  # each is a start time and a fingerprint
_FIRST_BUCKET = _FIRST_OUTCOME + len(OUTCOMES)
_CELLS = _FIRST_BUCKET + len(BUCKETS)


class Seat:
    """One worker's cells. Counts stay when the next worker takes the seat, so totals never fall."""

    def __init__(self, cells: "memoryview[float]") -> None:
        self.cells = cells
        self._counting = threading.Lock()
        self._free = list(_LANES)

    def beat(self, faulty: bool = False) -> None:
        self.cells[_BEAT], self.cells[_FAULT] = time.monotonic(), faulty

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self.cells[_BEAT]

    @contextlib.contextmanager
    def judging(self, fingerprint: int) -> Iterator[None]:
        lane = self._free.pop()
        self.cells[lane + 1], self.cells[lane] = fingerprint, time.monotonic()
        try:
            yield
        finally:
            self.cells[lane] = 0
            self._free.append(lane)

    def in_hand(self, longer_than: float = 0) -> list[int]:
        """The fingerprints of the messages being judged."""
        before = time.monotonic() - longer_than
        return [int(self.cells[lane + 1]) for lane in _LANES if 0 < self.cells[lane] <= before]

    def count(self, outcome: str, seconds: float | None = None) -> None:
        with self._counting:
            self.cells[_FIRST_OUTCOME + OUTCOMES.index(outcome)] += 1
            if seconds is not None:
                self.cells[_FIRST_BUCKET + bisect_left(BUCKETS, seconds)] += 1
                self.cells[_SECONDS] += seconds

    def vacate(self) -> None:
        for cell in (_BEAT, _FAULT, *range(_FIRST_LANE, _FIRST_OUTCOME)):
            self.cells[cell] = 0


class Board:
    """The seats of one kind of worker. Make it before forking."""

    def __init__(self) -> None:
        cells = memoryview(mmap.mmap(-1, 8 * _CELLS * _SEATS)).cast("d")
        self._rows = [cells[start : start + _CELLS] for start in range(0, len(cells), _CELLS)]

    def take(self) -> Seat:
        seat = Seat(next(row for row in self._rows if not row[_BEAT]))
        seat.cells[_STARTS] += 1
        seat.beat()
        return seat

    def alive(self) -> int:
        return sum(row[_BEAT] > 0 for row in self._rows)

    def faulty(self) -> int:
        return int(self._total(_FAULT))

    def starts(self) -> float:
        return self._total(_STARTS)

    def seconds(self) -> float:
        return self._total(_SECONDS)

    def outcomes(self) -> dict[str, float]:
        return {name: self._total(_FIRST_OUTCOME + n) for n, name in enumerate(OUTCOMES)}

    def buckets(self) -> list[float]:
        return [self._total(_FIRST_BUCKET + n) for n in range(len(BUCKETS))]

    def _total(self, cell: int) -> float:
        return sum(row[cell] for row in self._rows)
