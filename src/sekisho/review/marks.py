"""The words that raised a document's score, and where they stand in its text."""

import re
from collections.abc import Sequence

import numpy as np

from sekisho.review.index import Index, Weights, shape_of
from sekisho.store.reviews import StoredDocument
from sekisho.text.words import JAPANESE, normalize, words

SHOWN_CHARACTERS = 200_000
_MOST_WORDS = 12
_COMMON_SHARE = 0.5
_CLUSTER = re.compile("(?s).[\u0300-\u036f\u3099\u309a\uff9e\uff9f]*")  # with its accents and voicing marks
_PARTICLE = re.compile("[ぁ-ゖ]{1,2}")
_JAPANESE = re.compile(f"[{JAPANESE}]")
_LETTER = f"[^\\W_{JAPANESE}]"


def telling_words(index: Index, weights: Weights, document: StoredDocument, search: str) -> list[str]:
    """The words of the search phrase that it has, then those that add most to its score."""
    present = dict.fromkeys(words(f"{document.title}\n{document.text[:SHOWN_CHARACTERS]}"))
    candidates = [word for word in present if shape_of(word) == word and not _PARTICLE.fullmatch(word)]
    columns = index.columns(candidates)
    known = np.flatnonzero(columns >= 0)
    columns = columns[known]
    gains = (
        weights.words[columns] * index.term_scale[document.row]
        + weights.words_by_piece[columns] * index.piece_scale[document.row]
    )
    gains[index.word_documents[columns] > _COMMON_SHARE * len(index)] = 0
    best = [at for at in np.argsort(-gains, kind="stable")[:_MOST_WORDS] if gains[at] > gains.max() / 5 > 0]
    searched = [word for word in words(search) if word in present and not _PARTICLE.fullmatch(word)]
    return list(dict.fromkeys([*searched, *(candidates[known[at]] for at in best)]))


def marked(text: str, telling: Sequence[str]) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is one of the words, however that is capitalized or spaced."""
    if not telling:
        return [(text, False)]
    pattern = "|".join(
        re.escape(word) if _JAPANESE.match(word) else f"(?<!{_LETTER}){re.escape(word)}(?!{_LETTER})"
        for word in sorted(telling, key=len, reverse=True)
    )
    folded, places = _folded(text)
    pieces, done = [], 0
    for match in re.finditer(pattern, folded):
        start, end = max(places[match.start()], done), places[match.end()]
        pieces += [(text[done:start], False), (text[start:end], True)]
        done = end
    return [piece for piece in (*pieces, (text[done:], False)) if piece[0]]


def _folded(text: str) -> tuple[str, Sequence[int]]:
    """The normalized text, and where each of its characters, and its end, came from."""
    if text.isascii():
        return text.lower(), range(len(text) + 1)
    clusters = _CLUSTER.findall(text)
    forms = {cluster: normalize(cluster) for cluster in set(clusters)}
    places: list[int] = []
    at = 0
    for cluster in clusters:
        places += [at] * len(forms[cluster])
        at += len(cluster)
    return "".join(map(forms.__getitem__, clusters)), [*places, at]
