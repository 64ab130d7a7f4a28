"""Substring search that ignores case and character width, alike on both databases."""

import unicodedata

from sqlalchemy import Column, ColumnElement

from sekisho.text.safe import storable

_MAX_WORDS = 10
_MAX_WORD_LENGTH = 300


def searchable(*texts: str) -> str:
    return unicodedata.normalize("NFKC", storable(" ".join(texts))).casefold()


def matches(column: Column[str], search: str) -> list[ColumnElement[bool]]:
    """Conditions that `column`, filled by `searchable`, has each of the first ten words."""
    words = searchable(search).split()[:_MAX_WORDS]
    return [column.contains(word[:_MAX_WORD_LENGTH], autoescape=True) for word in words]
