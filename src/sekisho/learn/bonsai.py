"""BONSAI: an indexing of the alphabet and a decision tree over patterns, searched for together.

Shimozono et al., "Knowledge Acquisition from Amino Acid Sequences by Machine Learning System BONSAI" (1994),
as used by Sugii and Matsuno, "Decision Tree Representation of Spam Mail Features by Machine Learning".
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sekisho.jit import jit
from sekisho.learn.bonsai_patterns import WILDCARD, Array, Strings, best_pattern, occurs

MAX_DEPTH = 4
NODES = 2 ** (MAX_DEPTH + 1) - 1
RANDOM_SEEDS = 2  # starting patterns for each node, beside one run of each letter
NODE_COST = 0.002  # the accuracy that a pattern must add to be kept


@dataclass(frozen=True, slots=True)
class Tree:
    """Node 0 is the root. From node n, a string goes to 2n + 2 if it has the pattern and to 2n + 1 if not."""

    index: Array  # the letter of each symbol
    patterns: Array  # [node, position], in letters; a leaf has only wildcards
    counts: Array  # [node, class]: the negative and the positive examples that came to the node

    def is_leaf(self, node: int) -> bool:
        return bool(self.patterns[node, 0] == WILDCARD)

    def nodes(self, node: int = 0) -> Iterator[int]:
        yield node
        if not self.is_leaf(node):
            yield from self.nodes(2 * node + 2)
            yield from self.nodes(2 * node + 1)

    @property
    def votes(self) -> Array:
        """For each node, from -1 (negative) to 1 (positive), as if the classes were of one size."""
        even = self.counts * (self.counts[0].min() / self.counts[0])
        return np.asarray((even[:, 1] - even[:, 0]) / (even.sum(axis=1) + 1))

    @property
    def accuracy(self) -> float:
        """The geometric mean of the two classes' accuracies on the examples."""
        ends = [node for node in self.nodes() if self.is_leaf(node)]
        shares = self.counts[ends] / self.counts[0]
        says_positive = shares[:, 1] > shares[:, 0]
        return math.sqrt(shares[says_positive, 1].sum() * shares[~says_positive, 0].sum())


def search(
    strings: Strings, positive: Array, sample: Array, index_size: int, rng: np.random.Generator
) -> Tree:
    """One start of the local search: change one symbol's letter at a time while the tree gets better.

    Each tree is grown on the rows in `sample`, and scored on all rows.
    """
    alphabet = strings.planes.shape[1]
    index = _renumbered(rng.integers(index_size, size=(alphabet,)))
    best = _grow(strings, positive, index, sample, rng)
    tried = {index.tobytes()}
    while True:
        for index in _neighbours(best.index, index_size, rng):
            if index.tobytes() not in tried:
                tried.add(index.tobytes())
                tree = _grow(strings, positive, index, sample, rng)
                if tree.accuracy > best.accuracy:
                    best = tree
                    break
        else:
            return best


def leaves(trees: Sequence[Tree], strings: Strings) -> Array:
    """[tree, string]: the node at which each string ends."""
    ends = np.zeros((len(trees), len(strings)), np.int64)
    for tree, row in zip(trees, ends, strict=True):
        _descend(strings.indexed(tree.index).planes, strings.starts, tree.patterns, row)
    return ends


def path(leaf: int) -> list[int]:
    """The nodes from the root to a leaf."""
    return [*path((leaf - 1) // 2), leaf] if leaf else [0]


def _renumbered(index: Array) -> Array:
    """Letters in order of first use, so that indexings which group the symbols alike are equal."""
    order = list(dict.fromkeys(index.tolist()))
    return np.array([order.index(letter) for letter in index], np.int8)


def _neighbours(index: Array, index_size: int, rng: np.random.Generator) -> Iterator[Array]:
    for move in rng.permutation(len(index) * index_size):
        changed = index.copy()
        changed[move // index_size] = move % index_size
        yield _renumbered(changed)


def _grow(strings: Strings, positive: Array, index: Array, sample: Array, rng: np.random.Generator) -> Tree:
    """ID3 on the sample. Then all the examples are counted, and decide which nodes stay."""
    indexed = strings.indexed(index)
    letters = int(index.max()) + 1
    patterns = np.full((NODES, strings.length), WILDCARD, np.int8)
    counts = np.zeros((NODES, 2), np.int64)
    totals = np.bincount(positive, minlength=2)
    cost = 2 * NODE_COST
    runs = np.repeat(np.arange(letters), strings.length).reshape(letters, -1)

    def split(node: int, rows: Array, everyone: Array) -> float:
        """Returns the sum of the classes' error rates below the node, and what its patterns cost."""
        counts[node] = np.bincount(positive[everyone], minlength=2)
        as_leaf = float((counts[node] / totals).min())
        if 2 * node + 2 >= NODES or as_leaf <= cost or not 0 < positive[rows].sum() < len(rows):
            return as_leaf
        seeds = np.vstack([runs, rng.integers(WILDCARD, letters, (RANDOM_SEEDS, strings.length))])
        pattern = best_pattern(indexed, rows, positive, letters, seeds.astype(np.int8))
        if pattern is None:
            return as_leaf
        has, all_have = indexed.contain(pattern, rows), indexed.contain(pattern, everyone)
        as_branch = (
            cost
            + split(2 * node + 1, rows[~has], everyone[~all_have])
            + split(2 * node + 2, rows[has], everyone[all_have])
        )
        if as_branch < as_leaf:
            patterns[node] = pattern
        return min(as_leaf, as_branch)

    split(0, sample, np.arange(len(strings)))
    return Tree(index, patterns, counts)


@jit
def _descend(planes: Array, starts: Array, patterns: Array, ends: Array) -> None:
    for row in range(len(ends)):
        node = 0
        while patterns[node, 0] != WILDCARD:
            node = 2 * node + 1 + occurs(planes, starts[row], starts[row + 1], patterns[node])
        ends[row] = node
