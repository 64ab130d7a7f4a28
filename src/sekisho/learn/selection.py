"""Choosing words by mutual information, and weighting them with additive smoothing (Mito and Sasaki, 2.4)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array = NDArray[Any]


def mutual_information(counts: csr_array, positive: Array) -> Array:
    """I(U; C) in bits for each column, where U is whether the word occurs and C is the class."""
    total, width = counts.shape
    present = [np.bincount(counts[side].indices, minlength=width) for side in (positive, ~positive)]
    anywhere = present[0] + present[1]
    information = np.zeros(width)
    for found, size in zip(present, (positive.sum(), (~positive).sum()), strict=True):
        for joint, marginal in ((found, anywhere), (size - found, total - anywhere)):
            seen = joint > 0
            information[seen] += joint[seen] / total * np.log2(joint[seen] * total / (marginal[seen] * size))
    return information


def select_words(counts: csr_array, positive: Array, most: int) -> Array:
    """The columns that say most about the class, in rising order of column."""
    seen = np.unique(counts.indices)
    information = mutual_information(counts[:, seen], positive)
    return np.sort(seen[np.argsort(-information, kind="stable")[:most]])


def smooth(counts: csr_array, k: float) -> csr_array:
    """√P(w) − √P(absent word), with P(w) = (n(w) + k) / (C + kV).

    Taking away what every absent word gets keeps the rows sparse. The roots of probabilities form a vector
    of length 1, so that a frequent word does not drown the others.
    """
    denominators = np.repeat(counts.sum(axis=1) + k * counts.shape[1], np.diff(counts.indptr))
    values = (np.sqrt(counts.data + k) - np.sqrt(k)) / np.sqrt(denominators)
    return csr_array((values.astype(float), counts.indices, counts.indptr), shape=counts.shape)
