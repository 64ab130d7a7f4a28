"""Where to cut the score, so that no more wanted mail is lost than the administrator allows."""

import math
from dataclasses import dataclass

import numpy as np

from sekisho.learn.bonsai_patterns import Array

DEFAULT_LOSS = 0.008  # under one in a hundred, with room for chance
ENOUGH_WANTED = 250
TAIL = 10  # the highest scores of wanted mail, to which the tail is fitted


@dataclass(frozen=True, slots=True)
class Trial:
    """The examples' scores, each from rules that had not learned it, from the highest down."""

    wanted: Array
    spam: Array

    def cut(self, loss: float) -> float:
        """The score above which that share of new wanted mail is expected to lie.

        New wanted mail tops the k-th highest of n examples k times in n + 1. The highest few scores vary
        much between sets of examples, so among them and above them an exponential tail stands in.
        """
        rank = loss * (len(self.wanted) + 1)
        top = self.wanted[: min(TAIL, len(self.wanted) // 2) + 1]
        if rank < len(top):
            cut = float(top[-1] + (top[:-1] - top[-1]).mean() * math.log(len(top) / rank))
        else:
            cut = float(np.interp(rank, np.arange(1, len(self.wanted) + 1), self.wanted))
        # An allowance is not spent where there is no more spam to gain.
        return max(cut, min(0.0, float(self.spam[-1]) - 0.01))

    def default_cut(self) -> float:
        """A few examples cannot vouch for so small a loss, and a cut that tried would pass most spam.

        So the cut rises from zero as the examples grow.
        """
        return max(0.0, self.cut(DEFAULT_LOSS)) * min(1.0, len(self.wanted) / ENOUGH_WANTED) ** 2

    def rates(self, cut: float) -> tuple[float, float]:
        """The shares of the spam caught and of the wanted mail lost."""
        return float((self.spam > cut).mean()), float((self.wanted > cut).mean())
