"""Gradient-boosted trees (Friedman 2001), fitted by scikit-learn and kept as plain arrays.

Scoring from the arrays needs no scikit-learn and no pickle, and takes microseconds for one row.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import jit

BINS = 32
NODE = np.dtype(
    [
        ("value", "f4"),
        ("feature", "i2"),
        ("missing_left", "?"),
        ("leaf", "?"),
        ("left", "i4"),
        ("right", "i4"),
    ]
)  # `value` is a leaf's score or a split's threshold


class Trees(NamedTuple):
    nodes: NDArray[np.void]
    roots: NDArray[np.int32]

    def scores(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """The log odds of the positive class, less a constant."""
        views: list[Any] = [array.view() for array in (*self, np.ascontiguousarray(rows))]
        for view in views:
            view.flags.writeable = False  # as mapped files are, so that one compiled loop serves all
        return _scores(*views)


@jit
def _scores(
    nodes: NDArray[np.void], roots: NDArray[np.int32], rows: NDArray[np.float32]
) -> NDArray[np.float64]:
    scores = np.zeros(len(rows))
    for number in range(len(rows)):
        for root in roots:
            node = nodes[root]
            while not node["leaf"]:
                value = rows[number, node["feature"]]
                left = value <= node["value"] or (node["missing_left"] and np.isnan(value))
                node = nodes[node["left"] if left else node["right"]]
            scores[number] += node["value"]
    return scores


def fit(
    rows: NDArray[np.float32],
    labels: NDArray[np.bool_],
    weights: NDArray[np.float64],
    columns: Sequence[int],
    rounds: int,
) -> Trees:
    """Splits only on `columns`. NaN is a value of its own. The same input gives the same trees."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    # scikit-learn's own binning of weighted rows takes longer than the boosting.
    edges = {at: found for at in columns if len(found := _edges(rows[:, at]))}
    binned = np.empty((len(rows), len(edges)), order="F")
    for column, (at, found) in zip(binned.T, edges.items(), strict=True):
        values = np.ascontiguousarray(rows[:, at])
        column[:] = np.where(np.isnan(values), np.nan, np.searchsorted(found, values))
    model = HistGradientBoostingClassifier(
        max_iter=rounds,
        learning_rate=16 / rounds,
        min_samples_leaf=min(max(len(rows) // 200, 5), 30),
        l2_regularization=min(len(rows) / 500, 10),
        max_features=0.2,
        max_bins=BINS + 1,
        early_stopping=False,
        random_state=0,
    )
    # OpenMP threads spin while they wait, which starves the gateway beside them.
    with threadpool_limits(1):
        model.fit(binned, labels, sample_weight=weights)
        expected = model.decision_function(binned[:50])
    trees = _export([found.nodes for (found,) in model._predictors], edges)
    if np.ptp(trees.scores(rows[:50]) - expected) > 1e-3:
        raise RuntimeError("this version of scikit-learn lays out its trees in an unknown way")
    return trees


def _edges(column: NDArray[np.float32]) -> NDArray[np.float32]:
    """Cuts at quantiles, and at the ends of the range, where rare values often say the most."""
    values = np.sort(column[~np.isnan(column)])
    if not len(values) or (values[0] == values[-1] and len(values) == len(column)):
        return values[:0]
    distinct = np.unique(values)
    if len(distinct) <= BINS:
        return distinct
    shares = np.concatenate([[0, 0.005], np.linspace(0, 1, BINS - 2)[1:-1], [0.99, 0.997]])
    return np.unique(values[(shares * (len(values) - 1)).astype(int)])


def _export(trees: list[NDArray[np.void]], edges: dict[int, NDArray[np.float32]]) -> Trees:
    found = np.concatenate(trees)
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]]).astype(np.int32)
    cuts = np.full((len(edges), BINS + 1), np.inf, np.float32)
    for row, values in zip(cuts, edges.values(), strict=True):
        row[: len(values)] = values
    nodes = np.empty(len(found), NODE)
    nodes["leaf"], nodes["missing_left"] = found["is_leaf"], found["missing_go_to_left"]
    nodes["feature"] = np.array(list(edges))[found["feature_idx"]]
    thresholds = cuts[found["feature_idx"], np.minimum(found["num_threshold"], BINS).astype(int)]
    nodes["value"] = np.where(nodes["leaf"], found["value"], thresholds)
    nodes["left"], nodes["right"] = (found[side] + roots.repeat(sizes) for side in ("left", "right"))
    return Trees(nodes, roots)
