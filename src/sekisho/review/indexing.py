"""Builds the `Index` of a collection in one pass over its text, a few thousand documents at a time."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
from scipy.sparse import coo_array, csr_array

from sekisho.errors import SekishoError
from sekisho.review.index import Array, Index, scales, shape_of, word_key
from sekisho.text.words import words

MOST_CHARACTERS = 2_000_000  # of one document
MOST_WORDS = 3_000_000  # distinct ones, in a collection
_LONGEST_WORD = 40
_TITLE_REPEATS = 2
_RARITY_POWER = 0.7  # full IDF gives rare words more weight than a few labels can justify
_PAIR_BITS = 25
_CHUNK_WORDS = 1_000_000
_CHUNK_ROWS = 2000
_IGNORED = -1


class _Vocabulary(dict[str, int]):
    """Gives each new word the next column."""

    def __init__(self) -> None:
        super().__init__()
        self.spellings: list[str] = []
        self.shapes = array("i")  # for each column, the column of its shape

    def __missing__(self, word: str) -> int:
        if len(word) == 1 and word.isascii():
            self[word] = _IGNORED
            return _IGNORED
        if len(word) > _LONGEST_WORD or len(self.spellings) >= MOST_WORDS:
            return _IGNORED
        shape = shape_of(word)
        shape_column = len(self.spellings) if shape == word else self[shape]
        self[word] = len(self.spellings)
        self.spellings.append(word)
        self.shapes.append(shape_column)
        return self[word]


def build_index(texts: Iterable[tuple[str, str]]) -> Index:
    """`texts` has a title and a body for each document."""
    vocabulary = _Vocabulary()
    word_chunks: list[csr_array] = []
    pair_chunks: list[csr_array] = []
    columns, lengths = array("i"), []
    for title, body in texts:
        found = words(title[:MOST_CHARACTERS]) * _TITLE_REPEATS + words(body[:MOST_CHARACTERS])
        columns.extend(map(vocabulary.__getitem__, found))
        lengths.append(len(found))
        if len(columns) >= _CHUNK_WORDS:
            _count(columns, lengths, vocabulary, word_chunks, pair_chunks)
            columns, lengths = array("i"), []
    _count(columns, lengths, vocabulary, word_chunks, pair_chunks)

    size = sum(chunk.shape[0] for chunk in word_chunks)
    word_documents = _documents_with(word_chunks, len(vocabulary.spellings))
    word_matrix = _join(word_chunks, word_documents, word_documents >= 0)
    pair_documents = _documents_with(pair_chunks, 1 << _PAIR_BITS)
    kept = pair_documents >= _fewest_documents(size)
    pair_matrix = _join(pair_chunks, pair_documents, kept)
    word_rarity, pair_rarity = _rarity(word_documents, size), _rarity(pair_documents[kept], size)

    parts = [slice(start, start + _CHUNK_ROWS) for start in range(0, max(size, 1), _CHUNK_ROWS)]
    pieces = _pieces(vocabulary)
    piece_documents = _documents_with((word_matrix[part] @ pieces for part in parts), pieces.shape[1])
    pieces.data *= _rarity(piece_documents, size)[pieces.indices]
    pieces.eliminate_zeros()
    scaled = [
        scales(word_matrix[part], pair_matrix[part], pieces, word_rarity, pair_rarity) for part in parts
    ]
    term_scale, piece_scale = map(np.concatenate, zip(*scaled, strict=True))
    keys = np.fromiter(map(word_key, vocabulary.spellings), np.uint64)
    order = np.argsort(keys).astype(np.int32)
    return Index(
        words=word_matrix,
        pairs=pair_matrix,
        pieces=pieces,
        word_rarity=word_rarity,
        pair_rarity=pair_rarity,
        term_scale=term_scale,
        piece_scale=piece_scale,
        word_documents=word_documents,
        keys=keys[order],
        key_columns=order,
    )


def _count(
    found: "array[int]",
    lengths: list[int],
    vocabulary: _Vocabulary,
    word_chunks: list[csr_array],
    pair_chunks: list[csr_array],
) -> None:
    columns = np.frombuffer(found, np.int32)
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[columns != _IGNORED]
    columns = columns[columns != _IGNORED]
    shapes = np.frombuffer(vocabulary.shapes, np.int32)[columns]
    numbers = shapes != columns  # these count as their shape, and as themselves: an invoice number may matter
    places = (np.concatenate([rows, rows[numbers]]), np.concatenate([shapes, columns[numbers]]))
    word_chunks.append(_tally(places, (len(lengths), MOST_WORDS + 1)))
    within = rows[1:] == rows[:-1]
    joined = shapes[:-1][within].astype(np.uint64) << np.uint64(32) | shapes[1:][within].astype(np.uint64)
    joined *= np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: the top bits depend on both words
    buckets = (joined >> np.uint64(64 - _PAIR_BITS)).astype(np.int32)
    pair_chunks.append(_tally((rows[1:][within], buckets), (len(lengths), 1 << _PAIR_BITS)))


def _tally(places: tuple[Array, Array], shape: tuple[int, int]) -> csr_array:
    counts = coo_array((np.ones(len(places[0]), np.int32), places), shape=shape).tocsr()
    capped = np.minimum(counts.data, 255).astype(np.uint8)
    return csr_array((capped, counts.indices.copy(), counts.indptr), shape=shape)


def _documents_with(chunks: Iterable[csr_array], width: int) -> Array:
    documents = np.zeros(width, np.int32)
    for chunk in chunks:
        np.add.at(documents, chunk.indices, np.int32(1))
    return documents


def _join(chunks: list[csr_array], documents: Array, kept: Array) -> csr_array:
    """One matrix of the kept columns. Empties `chunks` as it goes, so that memory is not needed twice."""
    total = int(documents[kept].sum())
    if total >= 2**31:
        raise SekishoError("the collection has too much text for one review; split it into several")
    renumbered = np.cumsum(kept, dtype=np.int32)
    values, columns, ends = np.empty(total, np.float32), np.empty(total, np.int32), [np.zeros(1, np.int32)]
    filled = 0
    while chunks:
        chunk = chunks.pop(0)
        wanted = kept[chunk.indices]
        part = slice(filled, filled + int(wanted.sum()))
        values[part] = 1 + np.log(chunk.data[wanted].astype(np.float32))
        columns[part] = renumbered[chunk.indices[wanted]] - 1
        ends.append((filled + np.append(0, np.cumsum(wanted))[chunk.indptr[1:]]).astype(np.int32))
        filled = part.stop
    indptr = np.concatenate(ends)
    return csr_array((values, columns, indptr), shape=(len(indptr) - 1, int(kept.sum())))


def _pieces(vocabulary: _Vocabulary) -> csr_array:
    numbering: defaultdict[str, int] = defaultdict(count().__next__)
    columns, ends = array("i"), array("i", [0])
    for column, word in enumerate(vocabulary.spellings):
        if vocabulary.shapes[column] == column:
            marked = f"<{word}>"
            columns.extend(numbering[marked[at : at + 4]] for at in range(max(len(marked) - 3, 1)))
        ends.append(len(columns))
    parts = (np.ones(len(columns), np.float32), np.array(columns, np.int32), np.array(ends, np.int32))
    return csr_array(parts, shape=(len(ends) - 1, len(numbering)))


def _fewest_documents(size: int) -> int:
    """A term in one document says nothing about another. In a large collection, two are mostly chance."""
    return 3 if size >= 500 else 2


def _rarity(documents: Array, size: int) -> Array:
    rarity = (1 + np.log((size + 1) / (documents + 1))) ** _RARITY_POWER
    return np.where(documents >= _fewest_documents(size), rarity, 0).astype(np.float32)
