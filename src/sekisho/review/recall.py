"""Recall, estimated from one random sample of what was unread, with an exact binomial interval."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True, slots=True)
class Recall:
    estimate: float
    low: float
    high: float
    missed: float  # relevant documents estimated to be still unread
    most_missed: int


def estimate_recall(
    size: int, labels: Mapping[int, bool], read_before: Sequence[int], sample: Sequence[int]
) -> Recall | None:
    """`sample` was drawn from the rows not in `read_before`. None until it is read, and something found.

    The sample bounds how many relevant documents the collection has. That number does not change, so the
    interval stays valid, and rises, as reading goes on.
    """
    found = sum(labels.values())
    if not found or not sample or any(row not in labels for row in sample):
        return None
    rest = size - len(read_before)
    found_since = found - sum(labels.get(row, False) for row in read_before)
    taken_back = sum(row not in labels for row in read_before)  # the sample says nothing of these
    unread = size - len(labels) - taken_back
    hits = sum(labels[row] for row in sample)
    low, high = clopper_pearson(hits, len(sample))
    fewest, likely, most = (
        min(max(in_rest - found_since, 0), unread)
        for in_rest in (math.floor(low * rest), hits / len(sample) * rest, math.ceil(high * rest))
    )
    most += taken_back
    return Recall(
        found / (found + likely), found / (found + most), found / (found + fewest), likely, int(most)
    )


def clopper_pearson(hits: int, trials: int) -> tuple[float, float]:
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0
    return float(low), float(high)


def sample_size(found: int, unread: int, recall: float) -> int:
    """The smallest sample that shows `recall` if it turns up nothing relevant."""
    tolerated = math.floor(found * (1 - recall) / recall)
    if not 0 < tolerated < unread:
        return unread if tolerated == 0 else min(unread, 1)
    return min(unread, math.ceil(math.log((1 - CONFIDENCE) / 2) / math.log1p(-tolerated / unread)))
