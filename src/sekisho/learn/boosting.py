"""Gradient-boosted trees (Friedman 2001), fitted by XGBoost and kept as plain arrays.

Scoring from the arrays needs no XGBoost and no pickle, and takes microseconds for one row.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import jit, read_only

BINS = 32  # and one more for NaN
_LOWEST, _HIGHEST = np.finfo(np.float32).min, np.finfo(np.float32).max
# `value` is a leaf's score or a split's threshold. The right child follows the left one; a leaf has 0.
NODE = np.dtype([("value", "f4"), ("feature", "u4"), ("left", "u4")])


class Trees(NamedTuple):
    nodes: NDArray[np.void]
    roots: NDArray[np.int32]

    def scores(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """The log odds of the positive class, less a constant."""
        return _scores(self.nodes, self.roots, np.ascontiguousarray(rows))


@jit
def _scores(
    nodes: NDArray[np.void], roots: NDArray[np.int32], rows: NDArray[np.float32]
) -> NDArray[np.float64]:
    scores, reached = np.zeros(len(rows)), np.empty(len(roots), np.uint32)
    for number in range(len(rows)):
        for tree in range(len(roots)):
            reached[tree] = roots[tree]
        waiting, score = len(roots), 0.0
        # All trees go down a level together and without branching, so that none waits for the memory alone.
        while waiting:
            count, waiting = waiting, 0
            for tree in range(count):
                node = nodes[reached[tree]]
                reached[np.uint64(waiting)] = node["left"] + (rows[number, node["feature"]] > node["value"])
                waiting += node["left"] != 0
                score += node["value"] * (node["left"] == 0)
        scores[number] = score
    return scores


def fit(
    rows: NDArray[np.float32],
    labels: NDArray[np.bool_],
    weights: NDArray[np.float64],
    columns: Sequence[int],
    rounds: int,
) -> Trees:
    """Splits only on `columns`. NaN is below every value. The same input gives the same trees."""
    import xgboost

    # Columns that never vary, as those of attachments at some sites, would only cost time.
    varies = (np.fmin.reduce(rows) != rows.max(0)) & ~np.isnan(np.fmax.reduce(rows))
    features = np.array([at for at in columns if varies[at]], np.int64)
    some = np.array_split(features, len(features) // 16 + 1)  # a few at a time are quick to pick out
    cuts = np.array([_cuts(column) for each in some for column in rows.take(each, 1).T], np.float32)
    # XGBoost is much faster on bins with nothing missing, and then need not look for quantiles either.
    binned = np.empty((len(rows), len(features)), np.uint8)
    _bin(rows, features, cuts, binned)
    every_bin = np.arange(BINS + 1)[:, None].repeat(len(features), 1)
    options: dict[str, Any] = {"max_bin": BINS + 1, "nthread": 1}  # OpenMP's threads spin while they wait
    data = xgboost.QuantileDMatrix(
        binned, labels, weight=weights, ref=xgboost.QuantileDMatrix(every_bin, **options), **options
    )
    options |= {
        "objective": "binary:logistic",
        "learning_rate": 16 / rounds,
        "grow_policy": "lossguide",
        "max_leaves": 31,
        "max_depth": 0,
        "reg_lambda": min(len(rows) / 500, 10),
        "colsample_bynode": 0.2,
    }
    model = json.loads(xgboost.train(options, data, rounds).save_raw("json"))
    return _export(model["learner"]["gradient_booster"]["model"]["trees"], features, cuts)


@jit
def _bin(
    rows: NDArray[np.float32],
    features: NDArray[np.int64],
    cuts: NDArray[np.float32],
    binned: NDArray[np.uint8],
) -> None:
    for number in range(len(rows)):
        for at in range(len(features)):
            value, below = rows[number, features[at]], 0
            for cut in range(BINS):
                below += value > cuts[at, cut]
            binned[number, at] = below


def _cuts(column: NDArray[np.float32]) -> NDArray[np.float32]:
    """Above NaN, at quantiles, and at the ends of the range, where rare values often say the most."""
    values = np.sort(column)
    values = values[: values.searchsorted(np.float32(np.nan))]
    found = np.append(values[:-1][values[1:] != values[:-1]], values[-1:])
    if len(found) >= BINS:
        shares = np.concatenate([[0, 0.005], np.linspace(0, 1, BINS - 3)[1:-1], [0.99, 0.997]])
        found = np.unique(values[(shares * (len(values) - 1)).astype(int)])
    return np.concatenate([[_LOWEST], found, np.full(BINS - 1 - len(found), _HIGHEST)])


def _export(trees: list[dict[str, Any]], features: NDArray[np.int64], cuts: NDArray[np.float32]) -> Trees:
    """From XGBoost's JSON schema, in which a value goes left if it is below the condition."""
    left, right, split, condition = (
        np.concatenate([tree[name] for tree in trees])
        for name in ("left_children", "right_children", "split_indices", "split_conditions")
    )
    is_split = left >= 0
    if (right != left + 1)[is_split].any():
        raise RuntimeError("this version of XGBoost lays out its trees in an unknown way")
    sizes = [len(tree["left_children"]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]]).astype(np.int32)
    last = np.ceil(condition).clip(1, BINS).astype(int) - 1  # of the bins that go left
    nodes = np.zeros(len(left), NODE)
    nodes["value"] = np.where(is_split, cuts[split, last], condition)
    nodes["feature"], nodes["left"] = features[split], (left + roots.repeat(sizes)) * is_split
    return Trees(read_only(nodes), read_only(roots))
