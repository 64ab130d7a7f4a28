"""AROW with a diagonal covariance: an online linear classifier that knows how sure it is of each weight.

Crammer, Kulesza and Dredze, "Adaptive Regularization of Weight Vectors" (2009).
"""

import math
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sekisho.jit import jit

Array = NDArray[Any]


class SparseRows(Protocol):
    """A matrix in compressed sparse rows, such as scipy's `csr_array`. No row repeats a column."""

    @property
    def indptr(self) -> Array: ...
    @property
    def indices(self) -> Array: ...
    @property
    def data(self) -> Array: ...


@dataclass(frozen=True, slots=True)
class Arow:
    """There is no intercept: give the rows a constant column for one."""

    mean: Array
    variance: Array
    r: float = 1.0  # larger is more cautious, and more tolerant of wrong labels

    @classmethod
    def blank(cls, features: int, r: float = 1.0) -> Self:
        return cls(np.zeros(features), np.ones(features), r)

    def learn(
        self,
        rows: SparseRows,
        positive: ArrayLike,
        order: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        """Update in place. `positive` and `weights` have one entry for each row.

        `order` lists the rows to visit, and may repeat them for several passes. Mix the classes in it.
        """
        count = len(rows.indptr) - 1
        signs = np.where(np.asarray(positive, dtype=bool), 1.0, -1.0)
        visits = np.arange(count) if order is None else np.asarray(order, dtype=np.int64)
        caution = self.r / (np.ones(count) if weights is None else np.asarray(weights, dtype=np.float64))
        if not len(signs) == len(caution) == count:
            raise ValueError("labels and weights need one entry for each row")
        _learn(rows.indptr, rows.indices, rows.data, signs, caution, visits, self.mean, self.variance)

    def margins(self, rows: SparseRows) -> Array:
        """μ·x for each row; above zero is the positive class."""
        return _moments(rows.indptr, rows.indices, rows.data, self.mean, self.variance)[0]

    def probabilities(self, rows: SparseRows) -> Array:
        """Φ(m/√v): the chance that a weight vector drawn from the model calls the row positive."""
        return _normal_cdf(*_moments(rows.indptr, rows.indices, rows.data, self.mean, self.variance))


@jit
def _learn(
    indptr: Array,
    indices: Array,
    data: Array,
    signs: Array,
    caution: Array,
    visits: Array,
    mean: Array,
    variance: Array,
) -> None:
    for row in visits:
        margin = spread = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            margin += mean[indices[k]] * data[k]
            spread += variance[indices[k]] * data[k] * data[k]
        loss = 1.0 - signs[row] * margin
        if loss > 0.0:
            beta = 1.0 / (spread + caution[row])
            for k in range(indptr[row], indptr[row + 1]):
                step = variance[indices[k]] * data[k]
                mean[indices[k]] += loss * beta * signs[row] * step
                variance[indices[k]] -= beta * step * step


@jit
def _moments(indptr: Array, indices: Array, data: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
    margins = np.zeros(len(indptr) - 1)
    spreads = np.zeros(len(indptr) - 1)
    for row in range(len(margins)):
        for k in range(indptr[row], indptr[row + 1]):
            margins[row] += mean[indices[k]] * data[k]
            spreads[row] += variance[indices[k]] * data[k] * data[k]
    return margins, spreads


@jit
def _normal_cdf(margins: Array, spreads: Array) -> Array:
    result = np.full(len(margins), 0.5)
    for row in range(len(margins)):
        if spreads[row] > 0.0:
            result[row] = 0.5 * math.erfc(-margins[row] / math.sqrt(2.0 * spreads[row]))
    return result
