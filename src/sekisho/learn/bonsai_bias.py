"""Words rewritten as the six symbols of Sugii and Matsuno, by how much they lean to the positive class."""

import numpy as np

from sekisho.learn.bonsai_patterns import Array

SYMBOLS = "xyzbao"
UNSEEN = SYMBOLS.index("o")
LOWER_BOUNDS = (0.8, 0.6, 0.4, 0.2)  # of the bias, for x, y, z and b


def word_symbols(words: Array, bounds: Array, positive: Array, size: int) -> Array:
    """The symbol of each of `size` words, by the share of its occurrences that fall in the positive class.

    `words` are numbers from 0, and example i is `words[bounds[i]:bounds[i + 1]]`.
    """
    in_positive = np.repeat(positive, np.diff(bounds))
    return _symbols(_occurrences(words, in_positive, size), positive)


def rewrite(words: Array, bounds: Array, positive: Array, folds: Array) -> Array:
    """The examples as symbols, each by the counts of the folds that it is not in.

    With its own words counted, each rare word would give an example's class away, which the words of new mail
    never do. Leaving out the example alone is not enough: a common word near a bound would then fall on one
    side for all positive examples and on the other for all negative ones. A fold holds both.
    """
    size = int(words.max(initial=0)) + 1
    in_positive, in_fold = np.repeat(positive, np.diff(bounds)), np.repeat(folds, np.diff(bounds))
    counts = _occurrences(words, in_positive, size)
    symbols = np.empty(len(words), np.int8)
    for fold in range(int(folds.max()) + 1):
        own = in_fold == fold
        others = counts - _occurrences(words[own], in_positive[own], size)
        symbols[own] = _symbols(others, positive[folds != fold])[words[own]]
    return symbols


def deal(positive: Array, folds: int, rng: np.random.Generator) -> Array:
    """A fold for each example, at random, with each class spread evenly."""
    dealt = np.empty(len(positive), np.int8)
    for label in (False, True):
        dealt[positive == label] = rng.permutation(np.count_nonzero(positive == label)) % folds
    return dealt


def _occurrences(words: Array, in_positive: Array, size: int) -> Array:
    return np.bincount(2 * words + in_positive, minlength=2 * size).reshape(size, 2)


def _symbols(occurrences: Array, positive: Array) -> Array:
    # The paper's classes are of one size. Scaling keeps the bounds' meaning when they are not.
    total = occurrences[:, 1] + occurrences[:, 0] * (positive.sum() / (~positive).sum())
    bias = occurrences[:, 1] / np.where(total > 0, total, 1)
    return np.where(total > 0, np.digitize(bias, LOWER_BOUNDS), UNSEEN).astype(np.int8)
