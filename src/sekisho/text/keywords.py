"""Finding keywords such as 社外秘 however they were typed, spaced or wrapped."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from sekisho.text.words import INVISIBLE, JAPANESE, words

_JAPANESE = re.compile(f"[{JAPANESE}]")
_LETTER = rf"[^\W_{JAPANESE}]"
_LINE_BREAK = r"[ \t]{0,80}+\r?\n[ \t>|]{0,80}+"  # with the quotation marks of a reply
# Groups repeat inside (?>...), never possessively: that mismatches before Python 3.11.5, as in Debian 12.
_GAP = r"(?:\s|(?<=\n)[>|][ >|]{0,80}+)"
_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum())
_PLAIN = dict.fromkeys("\x85\u1680\u2028\u2029", "\n") | dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-")
_ODD = re.compile(f"[{''.join(_PLAIN)}{INVISIBLE.pattern[1:]}")
_WRAPPED_LINE = 20  # a line of at least this many characters may have been broken by wrapping
_CONTEXT = 12
_BLOCK = 1 << 14
_MOST_DOUBTS = 1000  # near misses looked into, for one keyword in one text; the next counts as found


@dataclass(frozen=True, slots=True)
class _Keyword:
    spelling: str
    letters: bytes
    pattern: re.Pattern[str]


class Keywords:
    """A list of keywords. It holds no state, so threads may share it."""

    def __init__(self, keywords: Iterable[str]) -> None:
        folded = {keyword: _fold(keyword).strip() for keyword in keywords}
        self._keywords = [
            _Keyword(spelling, _letters(text), _pattern(text)) for spelling, text in folded.items() if text
        ]

    def find(self, text: str) -> list[str]:
        """The keywords that the text holds, as they are spelled in the list and in its order."""
        if not self._keywords:
            return []
        text = _fold(text)
        letters = _letters(text)
        return [each.spelling for each in self._keywords if each.letters in letters and _occurs(each, text)]


def _fold(text: str) -> str:
    """Decomposed rather than composed: as good for comparing, and many times faster on Japanese."""
    if text.isascii():
        return text.lower()
    if len(text) > _BLOCK:  # a few kanji must not slow down a huge table of numbers
        return "".join(_fold(text[at : at + _BLOCK]) for at in range(0, len(text), _BLOCK))
    # In pieces, because ordering a long run of accents takes quadratic time.
    pieces = (unicodedata.normalize("NFKD", text[at : at + 256]) for at in range(0, len(text), 256))
    return _ODD.sub(lambda found: _PLAIN.get(found[0], ""), "".join(pieces).casefold())


def _letters(text: str) -> bytes:
    """The text without anything that may stand in a gap. A search of this rules most keywords out."""
    return text.encode(errors="replace").translate(None, _PUNCTUATION)


def _pattern(keyword: str) -> re.Pattern[str]:
    parts = re.split(r"[\s_-]+", keyword.strip("_-") or keyword)
    pattern = rf"(?>(?:{_GAP}|[_-]){{0,80}})".join(map(_word_pattern, parts))
    # The first letter stays in front, so that the search can skip to it.
    first = re.escape(parts[0][:1])
    if re.match(_LETTER, keyword):
        pattern = f"{first}(?<!{_LETTER}.){pattern[len(first) :]}"
    if re.match(_LETTER, keyword[-1]):
        pattern += f"(?!{_LETTER})"
    return re.compile(pattern + "(?![\u0300-\u036f\u3099\u309a])")


def _word_pattern(word: str) -> str:
    letters = [re.escape(letter) for letter in word]
    if len(letters) < 2 or _JAPANESE.search(word):
        return f"(?>{_GAP}{{0,80}})".join(letters)
    # Elsewhere a space ends a word, so either all letters are spaced out or none is.
    whole = "".join(f"(?>-?{_LINE_BREAK}|){letter}" for letter in letters[1:])
    spaced = "".join(f"(?>{_GAP}{{1,8}}){letter}" for letter in letters[1:])
    return f"{letters[0]}(?:{whole}|{spaced})"


def _occurs(keyword: _Keyword, text: str) -> bool:
    return any(
        doubts >= _MOST_DOUBTS or not _is_accident(match, text)
        for doubts, match in enumerate(keyword.pattern.finditer(text))
    )


def _is_accident(match: re.Match[str], text: str) -> bool:
    """Whether a gap merely lies between other Japanese words, as 極秘 does in "北極 秘境"."""
    if not _JAPANESE.search(match[0]):
        return False
    pieces = re.split(f"{_GAP}+", match[0])
    if len(pieces) == 1:
        return False
    start = match.start()
    line = text[max(0, start - _WRAPPED_LINE) : start]
    if (
        len(line) == _WRAPPED_LINE
        and "\n" not in line
        and len(re.split(_LINE_BREAK, match[0])) == len(pieces)
    ):
        return False
    before = line[-_CONTEXT:].rpartition("\n")[2]
    after = text[match.end() : match.end() + _CONTEXT].partition("\n")[0]
    found = "".join(pieces)
    edges = {0, *accumulate(map(len, words(before + found + after)))}
    return not {len("".join(words(before))), len("".join(words(before + found)))} <= edges
