"""A set of spam rules: learned from examples, applied to texts, and kept as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np

from sekisho.learn.bonsai import Tree
from sekisho.learn.bonsai_patterns import Array
from sekisho.settings.spam import SpamSettings
from sekisho.spam.caution import Trial
from sekisho.spam.forest import Forest, learn_forest
from sekisho.spam.text import Text
from sekisho.spam.tokens import Vocabulary
from sekisho.spam.weights import Share, Weights, learn_weights

# The trees' share of a vote's score. More measures worse, above all with few examples.
MAX_TREE_SHARE = 0.1
HALF_SHARE_EXAMPLES = 400


@dataclass(frozen=True, slots=True)
class Rules:
    headers: bool  # whether they read the header, beside the subject
    forest: Forest
    weights: Weights | None  # a single tree has none
    trial: Trial
    phrases: list[dict[str, list[str]]]  # for each tree, by node
    telling: list[Share]

    @classmethod
    def learn(cls, spam: Sequence[Text], ham: Sequence[Text], settings: SpamSettings, headers: bool) -> Self:
        texts = [text if headers else text.without_headers() for text in (*spam, *ham)]
        is_spam = np.arange(len(texts)) < len(spam)
        rng = np.random.default_rng(settings.seed)
        forest, scores, phrases = learn_forest(texts, is_spam, settings, rng)
        weights, telling = None, list[Share]()
        if settings.method == "vote":
            weights, margins, telling = learn_weights(texts, is_spam, rng)
            scores = _mixed(scores, margins, _tree_share(len(texts)))
        trial = Trial(-np.sort(-scores[~is_spam]), -np.sort(-scores[is_spam]))
        return cls(headers, forest, weights, trial, phrases, telling)

    @property
    def tree_share(self) -> float:
        return _tree_share(len(self.trial.spam) + len(self.trial.wanted)) if self.weights else 1.0

    def seen(self, text: Text) -> Text:
        return text if self.headers else text.without_headers()

    def scores(self, texts: Sequence[Text]) -> Array:
        """Near -1 for typical wanted mail and 1 for typical spam. Above the cut is spam."""
        texts = [self.seen(text) for text in texts]
        votes = self.forest.votes(texts)
        return _mixed(votes, self.weights.margins(texts), self.tree_share) if self.weights else votes

    def cut(self, loss: float | None) -> float:
        """Unless a loss is asked for, a single tree follows its leaves, as in the paper."""
        if loss is not None:
            return self.trial.cut(loss)
        return self.trial.default_cut() if self.weights else 0.0

    def to_arrays(self) -> tuple[dict[str, Array], dict[str, Any]]:
        trees = self.forest.trees
        arrays = {
            "tree_words": self.forest.vocabulary.hashes,
            "tree_directory": self.forest.vocabulary.directory,
            "symbols": self.forest.symbols,
            "indexes": np.array([tree.index for tree in trees]),
            "patterns": np.array([tree.patterns for tree in trees]),
            "counts": np.array([tree.counts for tree in trees]),
            "wanted": self.trial.wanted,
            "spam": self.trial.spam,
        }
        if self.weights:
            arrays |= {
                "words": self.weights.vocabulary.hashes,
                "directory": self.weights.vocabulary.directory,
                "interest": self.weights.interest,
                "weight": self.weights.weight,
            }
        telling = [astuple(share) for share in self.telling]
        return arrays, {"headers": self.headers, "phrases": self.phrases, "telling": telling}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], meta: Mapping[str, Any]) -> Self:
        # Copies of the small ones, which the compiled search has only seen writable.
        trees = tuple(map(Tree, arrays["indexes"].copy(), arrays["patterns"].copy(), arrays["counts"]))
        forest = Forest(Vocabulary(arrays["tree_words"], arrays["tree_directory"]), arrays["symbols"], trees)
        weights = None
        if "weight" in arrays:
            weights = Weights(
                Vocabulary(arrays["words"], arrays["directory"]), arrays["interest"], arrays["weight"]
            )
        trial = Trial(arrays["wanted"], arrays["spam"])
        telling = [Share(*share) for share in meta["telling"]]
        return cls(meta["headers"], forest, weights, trial, meta["phrases"], telling)


def _tree_share(examples: int) -> float:
    return MAX_TREE_SHARE * examples / (examples + HALF_SHARE_EXAMPLES)


def _mixed(votes: Array, margins: Array, tree_share: float) -> Array:
    return tree_share * votes + (1 - tree_share) * margins
