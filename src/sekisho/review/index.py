"""A collection as vectors: TF-IDF of words, of word pairs, and of the four-letter pieces of words.

The pieces let "migraine" stand for "migraines" in any language. They would triple the matrix, so it is kept
factored: a document's pieces are its words times one words-by-pieces matrix.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import xxhash
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

Array = NDArray[Any]

PIECE_WEIGHT = 0.7  # beside 1 for words and pairs
_MATRICES = ("words", "pairs", "pieces")
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True, slots=True)
class Weights:
    """A linear model, with the pieces' weights folded back into the words that have them."""

    words: Array
    pairs: Array
    words_by_piece: Array
    intercept: float


@dataclass(frozen=True, slots=True)
class Index:
    words: csr_array  # documents by words: 1 + ln(count)
    pairs: csr_array  # documents by pairs, likewise
    pieces: csr_array  # words by pieces, times the piece's rarity
    word_rarity: Array  # 0 for a word too rare to learn from
    pair_rarity: Array
    term_scale: Array  # for each document, what brings its words and pairs to their share of length 1
    piece_scale: Array
    word_documents: Array  # how many documents have each word
    keys: Array  # `word_key` of every word, sorted
    key_columns: Array

    def __len__(self) -> int:
        return int(self.words.shape[0])

    def arrays(self) -> dict[str, Array]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in _MATRICES:
            matrix = arrays.pop(name)
            arrays |= {f"{name}.{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}
            arrays[f"{name}.shape"] = np.array(matrix.shape)
        return arrays

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        parts: dict[str, Any] = {name: array for name, array in arrays.items() if "." not in name}
        for name in _MATRICES:
            stored = tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
            parts[name] = csr_array(stored, shape=tuple(arrays[f"{name}.shape"]))
        return cls(**parts)

    @property
    def blank(self) -> Array:
        """Which documents have no words."""
        blank: Array = np.diff(self.words.indptr) == 0
        return blank

    def columns(self, words: Sequence[str]) -> Array:
        """Each word's column, or -1."""
        if not len(self.keys):
            return np.full(len(words), -1)
        keys = np.array([word_key(word) for word in words], np.uint64)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.key_columns[places], -1)

    def counts(self, rows: Array) -> csr_array:
        """How often each word occurs in these documents."""
        counts = self.words[rows]
        counts.data = np.rint(np.exp(counts.data - 1))
        return counts

    def vectors(self, rows: Array) -> csr_array:
        return self._expand(self.words[rows], self.pairs[rows], self.term_scale[rows], self.piece_scale[rows])

    def phrase_vector(self, columns: Array) -> csr_array:
        """Some words, as if they were a document."""
        ones = np.ones(len(columns), np.float32)
        words = csr_array((ones, columns, [0, len(columns)]), shape=(1, self.words.shape[1]))
        pairs = csr_array((1, self.pairs.shape[1]), dtype=np.float32)
        return self._expand(
            words, pairs, *scales(words, pairs, self.pieces, self.word_rarity, self.pair_rarity)
        )

    def fold(self, weights: Array, intercept: float) -> Weights:
        """`weights` has one entry for each column of `vectors`."""
        words, pairs, pieces = np.split(weights, np.cumsum([self.words.shape[1], self.pairs.shape[1]]))
        return Weights(words * self.word_rarity, pairs * self.pair_rarity, self.pieces @ pieces, intercept)

    def scores(self, weights: Weights) -> Array:
        terms = self.words @ weights.words + self.pairs @ weights.pairs
        pieces = self.words @ weights.words_by_piece
        scores: Array = terms * self.term_scale + pieces * self.piece_scale + weights.intercept
        return scores

    def _expand(self, words: csr_array, pairs: csr_array, term_scale: Array, piece_scale: Array) -> csr_array:
        blocks = [
            _scaled(words, term_scale, self.word_rarity),
            _scaled(pairs, term_scale, self.pair_rarity),
            _scaled(words, piece_scale) @ self.pieces,
        ]
        return hstack(blocks, format="csr")


def word_key(word: str) -> int:
    return xxhash.xxh3_64_intdigest(word.encode(errors="surrogatepass"))


def shape_of(word: str) -> str:
    """Amounts, dates and doses say more by their form than by their value."""
    return _DIGIT.sub("0", word)


def scales(
    words: csr_array, pairs: csr_array, pieces: csr_array, word_rarity: Array, pair_rarity: Array
) -> tuple[Array, Array]:
    """The `term_scale` and `piece_scale` of some documents."""
    whole = np.hypot(1, PIECE_WEIGHT)
    term_squares = _squared(words) @ word_rarity**2 + _squared(pairs) @ pair_rarity**2
    piece_squares = _squared(words @ pieces) @ np.ones(pieces.shape[1], np.float32)
    term_scale, piece_scale = (
        (share / whole / np.sqrt(np.where(squares > 0, squares, np.inf))).astype(np.float32)
        for share, squares in ((1, term_squares), (PIECE_WEIGHT, piece_squares))
    )
    return term_scale, piece_scale


def _squared(matrix: csr_array) -> csr_array:
    # `power` would sort each row first, which costs more than the rest of the indexing.
    return csr_array((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)


def _scaled(matrix: csr_array, by_row: Array, by_column: Array | None = None) -> csr_array:
    values = matrix.data * np.repeat(by_row, np.diff(matrix.indptr))
    if by_column is not None:
        values *= by_column[matrix.indices]
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
