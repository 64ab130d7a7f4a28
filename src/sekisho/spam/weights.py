"""A weight for each word, learned by AROW. The trees see order; this sees which words there are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sekisho.jit import jit, read_only
from sekisho.learn.arow import Arow
from sekisho.learn.bonsai_bias import deal
from sekisho.learn.bonsai_patterns import Array
from sekisho.spam.text import Text
from sekisho.spam.tokens import AT_SIGNS, BODY, ZONES, Tokens, Vocabulary

ZONE_LENGTHS = (1.0, 0.8, 1.0)  # each zone is scaled on its own, so that a long route cannot drown the text
FEW_EXAMPLES = 40  # with more, a word that only one example has is ignored
HEADER_SHARE = 0.5
HALF_LEAN = 400  # the number of examples at which a word's lean to one class counts half
CAUTION = 0.3
PASSES = 3
FOLDS = 10
CONSTANT = 0.1
TELLING_WORDS = 12  # of each class


@dataclass(frozen=True, slots=True)
class Share:
    word: str
    zone: str
    margin: float  # what it adds


@dataclass(frozen=True, slots=True)
class Bags:
    """The distinct words of each zone of each text."""

    words: Array
    zone_bounds: Array
    vocabulary_size: int

    @classmethod
    def of(cls, tokens: Tokens, vocabulary: Vocabulary) -> Self:
        words = vocabulary.numbers(tokens)
        distinct, bounds = np.empty_like(words), np.zeros_like(tokens.zone_bounds)
        _distinct(words, tokens.zone_bounds, np.zeros(len(vocabulary), np.int32), distinct, bounds)
        return cls(distinct[: bounds[-1]], bounds, len(vocabulary))


@dataclass(frozen=True, slots=True)
class Rows:
    indptr: Array
    indices: Array
    data: Array

    @classmethod
    def of(cls, bags: Bags, interest: Array) -> Self:
        """Each row starts with a constant, in the column of the unknown word, which has no other use."""
        indptr = bags.zone_bounds[::ZONES] + np.arange(len(bags.zone_bounds) // ZONES + 1)
        rows = cls(indptr, np.empty(indptr[-1], np.uint32), np.empty(indptr[-1], np.float32))
        _scale(bags.words, bags.zone_bounds, interest, rows.indices, rows.data)
        return rows

    def margins(self, weight: Array) -> Array:
        return np.add.reduceat(self.data * weight.take(self.indices), self.indptr[:-1])


@dataclass(frozen=True, slots=True)
class Weights:
    vocabulary: Vocabulary
    interest: Array  # how much of its zone a word makes up; 0 for one that too few examples have
    weight: Array

    def margins(self, texts: Sequence[Text]) -> Array:
        """About 1 for spam and -1 for wanted mail."""
        rows = Rows.of(Bags.of(Tokens.of(texts, AT_SIGNS, header_pairs=True), self.vocabulary), self.interest)
        return rows.margins(self.weight)

    def strongest(self, text: Text, count: int) -> list[Share]:
        """The words that moved this text's margin most."""
        tokens = Tokens.of([text], AT_SIGNS, header_pairs=True)
        numbers = self.vocabulary.numbers(tokens)
        rows = Rows.of(Bags.of(tokens, self.vocabulary), self.interest)
        words = rows.indices[1:]
        shares = rows.data[1:] * self.weight[words]
        found = []
        for k in np.argsort(-np.abs(shares), kind="stable")[: min(count, np.count_nonzero(shares))]:
            at = int(np.argmax(numbers == words[k]))
            found.append(Share(tokens.phrase(at, at + 1), tokens.zone(at), float(shares[k])))
        return found


def learn_weights(
    texts: Sequence[Text], is_spam: Array, rng: np.random.Generator
) -> tuple[Weights, Array, list[Share]]:
    """The weights, each example's margin under weights learned without it, and the most telling words."""
    tokens = Tokens.of(texts, AT_SIGNS, header_pairs=True)
    vocabulary = Vocabulary.of(tokens)
    bags = Bags.of(tokens, vocabulary)
    folds = deal(is_spam, FOLDS, rng)
    unseen = np.zeros(len(is_spam))
    for fold in range(FOLDS):
        _, rows, weight = _fit(bags, is_spam, folds != fold, rng)
        unseen[folds == fold] = rows.margins(weight)[folds == fold]
    interest, rows, weight = _fit(bags, is_spam, np.ones_like(is_spam), rng)
    messages = np.bincount(rows.indices)
    means = np.bincount(rows.indices, rows.data) * weight / np.maximum(messages, 1)
    means[messages < len(texts) / 100] = means[-1] = 0  # rare words and the constant tell a reader nothing
    ranked = np.argsort(means, kind="stable")
    numbers = vocabulary.numbers(tokens)
    telling = []
    for word in dict.fromkeys([*ranked[::-1][:TELLING_WORDS], *ranked[:TELLING_WORDS]]):
        if means[word]:
            at = int(np.argmax(numbers == word))
            telling.append(Share(tokens.phrase(at, at + 1), tokens.zone(at), float(means[word])))
    return Weights(vocabulary, interest, weight), unseen, telling


def _fit(bags: Bags, is_spam: Array, chosen: Array, rng: np.random.Generator) -> tuple[Array, Rows, Array]:
    interest = _interest(bags, is_spam, chosen)
    order = np.concatenate([rng.permutation(np.flatnonzero(chosen)) for _ in range(PASSES)])
    evening = len(is_spam) / 2 / np.bincount(is_spam)[is_spam.astype(int)]
    in_body = np.zeros(bags.vocabulary_size, np.bool_)
    zones = np.arange(len(bags.zone_bounds) - 1) % ZONES
    in_body[bags.words] = np.repeat(zones == BODY, np.diff(bags.zone_bounds))
    header_share = HEADER_SHARE if interest[~in_body].any() else 0.0
    # Learned together, the header alone would explain most examples and the text would teach little.
    weight = np.zeros(bags.vocabulary_size, np.float32)
    for words, share in ((~in_body, header_share), (in_body, 1 - header_share)):
        if share:
            model = Arow.blank(bags.vocabulary_size, CAUTION)
            model.learn(Rows.of(bags, read_only(interest * words)), is_spam, order, evening)
            weight += share * model.mean
    return interest, Rows.of(bags, interest), weight


def _interest(bags: Bags, is_spam: Array, chosen: Array) -> Array:
    """Inverse document frequency, raised for words that lean to one class."""
    lengths, examples = np.diff(bags.zone_bounds[::ZONES]), int(chosen.sum())
    ham, spam = (
        np.bincount(bags.words[np.repeat(chosen & rows, lengths)], minlength=bags.vocabulary_size)
        for rows in (~is_spam, is_spam)
    )
    share = is_spam.mean()
    lean = np.abs(np.log((spam / share + 2) / (ham / (1 - share) + 2))) + 0.3
    interest = (np.log((1 + examples) / (1 + ham + spam)) + 1) * lean ** (examples / (examples + HALF_LEAN))
    least = 2 if examples > FEW_EXAMPLES else 1
    return read_only(np.where(ham + spam >= least, interest, 0).astype(np.float32))


@jit
def _distinct(words: Array, zone_bounds: Array, last_zone: Array, distinct: Array, bounds: Array) -> None:
    count = 0
    for zone in range(1, len(zone_bounds)):
        for word in words[zone_bounds[zone - 1] : zone_bounds[zone]]:
            distinct[count] = word
            count += last_zone[word] != zone
            last_zone[word] = zone
        bounds[zone] = count


@jit
def _scale(words: Array, zone_bounds: Array, interest: Array, indices: Array, data: Array) -> None:
    count = 0
    for zone in range(len(zone_bounds) - 1):
        if zone % ZONES == 0:
            indices[count], data[count] = len(interest) - 1, CONSTANT
            count += 1
        squares = 1e-12
        own = words[zone_bounds[zone] : zone_bounds[zone + 1]]
        for word in own:
            squares += interest[word] ** 2
        factor = ZONE_LENGTHS[zone % ZONES] / np.sqrt(squares)
        for word in own:
            indices[count], data[count] = word, interest[word] * factor
            count += 1
