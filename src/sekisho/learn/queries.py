"""MM-MS: which document's label would teach an AROW classifier most (Mito and Sasaki, 2.4)."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr, ndtr

from sekisho.learn.arow import Arow, Array

CANDIDATES = 30


def mm_ms(model: Arow, pool: csr_array, candidates: int = CANDIDATES) -> Array:
    """The rows of the pool, the best question first.

    The `candidates` with the smallest margins are ordered by the entropy that the pool's predictions would
    have after learning them, under the label that leaves less. The rest follow by margin.
    """
    order = np.argsort(np.abs(model.margins(pool)), kind="stable")
    closest = order[:candidates]
    entropies = trial_entropies(model, pool, pool[closest].toarray())
    return np.concatenate([closest[np.argsort(entropies.min(axis=0), kind="stable")], order[candidates:]])


def trial_entropies(model: Arow, pool: csr_array, trials: Array) -> Array:
    """The pool's summed entropy after learning each trial as positive (row 0) or as negative (row 1)."""
    squares = pool.power(2)
    margins, spreads = (pool @ model.mean)[:, None], (squares @ model.variance)[:, None]
    steps = trials * model.variance
    betas = 1.0 / ((steps * trials).sum(axis=1) + model.r)
    # The label changes only the size and sign of an update, so two products serve every trial.
    shifts = pool @ steps.T * betas
    shrinkage = squares @ (steps**2).T * betas
    sums = []
    for sign in (1.0, -1.0):
        losses = np.maximum(1.0 - sign * (trials @ model.mean), 0.0)
        deviations = np.sqrt(np.maximum(spreads - shrinkage * (losses > 0), 1e-12))
        chances = ndtr((margins + shifts * losses * sign) / deviations)
        sums.append((entr(chances) + entr(1.0 - chances)).sum(axis=0))
    return np.array(sums)
