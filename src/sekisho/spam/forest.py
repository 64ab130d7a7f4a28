"""Trees over the symbols of a text's words, and the real phrases behind their patterns."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sekisho.learn import bonsai
from sekisho.learn.bonsai import Tree
from sekisho.learn.bonsai_bias import SYMBOLS, deal, rewrite, word_symbols
from sekisho.learn.bonsai_patterns import Array, Strings, first_match
from sekisho.settings.spam import SpamSettings
from sekisho.spam.text import Text
from sekisho.spam.tokens import AT_SPACES, Tokens, Vocabulary

VOTERS = 7
RESTARTS = 5  # of which the single tree is the best
FOLDS = 3
# Fewer examples than this are rewritten several times, so that patterns that held by luck fail.
MIN_STRINGS = {"vote": 1000, "tree": 3000}
MAX_REWRITINGS = 10
SAMPLE_SHARE = 0.7  # of the smaller class
MAX_SAMPLE = {"vote": 100, "tree": 700}  # strings of each class
PHRASES = 4  # shown for each pattern
PHRASE_EXAMPLES = 300  # searched for them
PHRASE_CHARACTERS = 100


@dataclass(frozen=True, slots=True)
class Step:
    node: int
    phrase: str | None  # the words that matched the node's pattern, if any did


@dataclass(frozen=True, slots=True)
class Forest:
    vocabulary: Vocabulary
    symbols: Array  # of each word
    trees: tuple[Tree, ...]

    def votes(self, texts: Sequence[Text]) -> Array:
        """The trees' mean vote, from -1 for wanted mail to 1 for spam."""
        return np.asarray(_votes(self.trees, self._strings(Tokens.of(texts, AT_SPACES))).mean(axis=0))

    def paths(self, text: Text) -> list[list[Step]]:
        """For each tree, the nodes from its root to the leaf at which the text ends."""
        tokens = Tokens.of([text], AT_SPACES)
        symbols = self.symbols[self.vocabulary.numbers(tokens)]
        ends = bonsai.leaves(self.trees, self._strings(tokens))[:, 0]
        return [
            [Step(node, _phrase(tree, node, tokens, symbols, 0)) for node in bonsai.path(int(end))]
            for tree, end in zip(self.trees, ends, strict=True)
        ]

    def _strings(self, tokens: Tokens) -> Strings:
        symbols = self.symbols.take(self.vocabulary.numbers(tokens))
        return Strings.pack(symbols, tokens.bounds, len(SYMBOLS), self.trees[0].patterns.shape[1])


def learn_forest(
    texts: Sequence[Text], is_spam: Array, settings: SpamSettings, rng: np.random.Generator
) -> tuple[Forest, Array, list[dict[str, list[str]]]]:
    """The trees; each example's vote, by trees not grown on it if there are any; and each node's phrases."""
    tokens = Tokens.of(texts, AT_SPACES)
    vocabulary = Vocabulary.of(tokens)
    words, bounds = vocabulary.numbers(tokens), tokens.bounds
    copies = min(MAX_REWRITINGS, math.ceil(MIN_STRINGS[settings.method] / len(texts)))
    rewritings = [rewrite(words, bounds, is_spam, deal(is_spam, FOLDS, rng)) for _ in range(copies)]
    all_bounds = np.append(0, np.cumsum(np.tile(np.diff(bounds), copies)))
    strings = Strings.pack(np.concatenate(rewritings), all_bounds, len(SYMBOLS), settings.pattern_length)
    labels = np.tile(is_spam, copies)

    trees, samples = [], []
    for _ in range(VOTERS if settings.method == "vote" else RESTARTS):
        samples.append(_sample(is_spam, copies, MAX_SAMPLE[settings.method], rng))
        trees.append(bonsai.search(strings, labels, samples[-1], settings.index_size, rng))
    if settings.method == "tree":
        best = int(np.argmax([tree.accuracy for tree in trees]))
        trees, samples = [trees[best]], [samples[best]]

    once = Strings.pack(rewritings[0], bounds, len(SYMBOLS), settings.pattern_length)
    trees = [replace(tree, counts=tree.counts / copies) for tree in trees]
    fresh = np.array([~np.isin(np.arange(len(texts)), sample % len(texts)) for sample in samples])
    unseen = np.average(_votes(trees, once), axis=0, weights=fresh | ~fresh.any(axis=0))
    phrases = [
        _phrases(tree, ends, tokens, rewritings[0], rng)
        for tree, ends in zip(trees, bonsai.leaves(trees, once), strict=True)
    ]
    symbols = word_symbols(words, bounds, is_spam, len(vocabulary))
    return Forest(vocabulary, symbols, tuple(trees)), unseen, phrases


def _sample(is_spam: Array, copies: int, most: int, rng: np.random.Generator) -> Array:
    """As many strings of one class as of the other, which leave some examples out altogether."""
    examples = math.ceil(SAMPLE_SHARE * np.bincount(is_spam).min())
    rows = []
    for label in (False, True):
        chosen = rng.permutation(np.flatnonzero(is_spam == label))[:examples]
        strings = (chosen[:, None] + len(is_spam) * np.arange(copies)).ravel()
        rows.append(rng.permutation(strings)[:most])
    return np.sort(np.concatenate(rows))


def _votes(trees: Sequence[Tree], strings: Strings) -> Array:
    return np.array(
        [tree.votes[ends] for tree, ends in zip(trees, bonsai.leaves(trees, strings), strict=True)]
    )


def _phrases(
    tree: Tree, ends: Array, tokens: Tokens, symbols: Array, rng: np.random.Generator
) -> dict[str, list[str]]:
    """The commonest phrases that sent examples down the "yes" branch of each node."""
    found: dict[int, Counter[str]] = {node: Counter() for node in tree.nodes() if not tree.is_leaf(node)}
    bounds = tokens.bounds
    for row in rng.permutation(len(ends))[:PHRASE_EXAMPLES]:
        own = symbols[bounds[row] : bounds[row + 1]]
        for node in bonsai.path(int(ends[row])):
            if node and node % 2 == 0:
                parent = node // 2 - 1
                found[parent][_phrase(tree, parent, tokens, own, int(bounds[row])) or ""] += 1
    return {str(node): [text for text, _ in counts.most_common(PHRASES)] for node, counts in found.items()}


def _phrase(tree: Tree, node: int, tokens: Tokens, symbols: Array, first: int) -> str | None:
    match = None if tree.is_leaf(node) else first_match(tree.index[symbols], tree.patterns[node])
    if match is None:
        return None
    text = tokens.phrase(first + match.start, first + match.stop)
    return text if len(text) <= PHRASE_CHARACTERS else text[: PHRASE_CHARACTERS - 1] + "…"
