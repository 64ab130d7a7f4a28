"""What detectors did with real mail and with simulated mistakes, and the shares that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.record import Record
from sekisho.detect.verdict import Assessment

REAL = ""
_LEAST_CASES = 20  # a rarer kind would add only noise to the mean


@dataclass(frozen=True, slots=True)
class Outcomes:
    """One detector on each case: a real external message (its riskiest recipient) or a wrong recipient."""

    kinds: NDArray[np.str_]  # of mistake, or REAL
    risks: NDArray[np.float64]
    held: NDArray[np.bool_]

    def count(self, kind: str) -> int:
        return int(np.count_nonzero(self.kinds == kind))

    def mistakes(self) -> list[str]:
        return sorted(set(self.kinds.tolist()) - {REAL})

    def share(self, kind: str | None, false_holds: float | None = None) -> float:
        """The share of a kind that is held, or with None the mean over the kinds of mistake.

        With `false_holds`, the cut is where that share of real messages is held, and ties pass.
        """
        held = self.held
        if false_holds is not None:
            real = np.sort(self.risks[self.kinds == REAL])
            held = self.risks > real[-1 - int(false_holds * len(real))]
        kinds = [kind] if kind is not None else self._common() or self.mistakes()
        return float(np.mean([held[self.kinds == each].mean() for each in kinds]))

    def _common(self) -> list[str]:
        return [kind for kind in self.mistakes() if self.count(kind) >= _LEAST_CASES]


@dataclass(frozen=True, slots=True)
class Suspect:
    """Real mail that looks like a mistake."""

    record: Record
    address: str
    assessment: Assessment


@dataclass(frozen=True, slots=True)
class Trial:
    detectors: Mapping[str, Outcomes]  # "combined" and "cascade", on the same cases
    suspects: tuple[Suspect, ...]  # the riskiest first
