"""A linear support vector machine with the squared hinge loss, which AROW minimizes online, solved in full.

The active-set form of Keerthi and DeCoste, "A Modified Finite Newton Method for Fast Solution of Large
Scale Linear SVMs" (2005), without its line search. It needs neither numba nor scikit-learn, each of which
takes longer to import than this takes to run.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

Array = NDArray[Any]

_MOST_ROUNDS = 12
_TOLERANCE = 1e-3


def fit_svm(rows: csr_array, positive: Array, costs: Array) -> tuple[Array, float]:
    """The w and b that minimize (|w|² + b²)/2 + Σ cost · max(0, 1 − y(w·x + b))²."""
    used = np.zeros(rows.shape[1], bool)
    used[rows.indices] = True
    renumbered = np.cumsum(used, dtype=rows.indices.dtype)[rows.indices] - 1
    narrow = csr_array((rows.data, renumbered, rows.indptr), shape=(rows.shape[0], int(used.sum())))
    signs = np.where(positive, 1.0, -1.0)
    duals = np.zeros(len(signs))
    active = np.ones(len(signs), bool)
    for _ in range(_MOST_ROUNDS):
        duals[~active] = 0.0
        duals[active] = _least_squares(narrow[active], signs[active], 0.5 / costs[active], duals[active])
        violating = signs * _kernel_product(narrow, duals) < 1.0
        if np.array_equal(violating, active) or not violating.any():
            break
        active = violating
    return rows.T @ duals.astype(rows.dtype), float(duals.sum())


def _kernel_product(rows: csr_array, duals: Array) -> Array:
    product: Array = rows @ (rows.T @ duals.astype(rows.dtype)) + duals.sum()
    return product


def _least_squares(rows: csr_array, signs: Array, ridge: Array, start: Array) -> Array:
    shape = (len(signs), len(signs))
    system = LinearOperator(shape, lambda duals: _kernel_product(rows, duals) + ridge * duals, dtype=float)
    preconditioner = LinearOperator(shape, lambda residual: residual / (ridge + 1.0), dtype=float)
    solution: Array = cg(system, signs, start, rtol=_TOLERANCE, M=preconditioner)[0]
    return solution
