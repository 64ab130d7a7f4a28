"""Text to words: MeCab for Japanese, letters and digits for the rest."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

JAPANESE = "々〆〇ぁ-ゖゝゞァ-ヺーヽヾ\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
INVISIBLE = re.compile(
    "[\u00ad\u034f\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"
)

# Vowel signs and accents belong to their word, but `\w` leaves them out.
_MARKS = "".join(chr(code) for code in range(0x300, 0x1100) if unicodedata.category(chr(code))[0] == "M")
_WORD = re.compile(rf"[\w{_MARKS}]+")
# MeCab is quadratic on a long run, and gives up on a very long one.
_RUN = re.compile(f"([{JAPANESE}][{JAPANESE}]{{0,255}})")
_WRAP = re.compile(f"\n(?<=[{JAPANESE}]\n)(?=[{JAPANESE}])")
_ASCII = bytes(ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 32 for code in range(256))
# Stretches that NFKC may change. It is slow on kanji and kana, which it leaves as they are, and quadratic
# on a long run of accents.
_UNSTABLE = re.compile("(?s).?[^\x00-\x7f、。「」ぁ-ゖァ-ー\u4e00-\u9fff]{1,256}")


def normalize(text: str) -> str:
    """NFKC and case folding, so that width and case never matter."""
    if text.isascii():
        return text.lower()
    return _UNSTABLE.sub(lambda stretch: unicodedata.normalize("NFKC", stretch[0]), text).casefold()


def words(text: str) -> list[str]:
    """The normalized words of the text, in order, without punctuation."""
    return spaced(text).split()


def spaced(text: str) -> str:
    """The `words` with spaces between them, for callers that need no list."""
    if text.isascii():
        return text.encode().translate(_ASCII).decode()
    text = INVISIBLE.sub("", normalize(text)).replace("_", " ").replace("\r", "")
    # Japanese mail is wrapped by width, in the middle of words.
    pieces = _RUN.split(_WRAP.sub("", text))
    pieces[::2] = map(" ".join, map(_WORD.findall, pieces[::2]))
    pieces[1::2] = map(_tagger(), pieces[1::2])
    return " ".join(pieces).replace("\n", " ")  # MeCab ends each run with a line feed


@cache
def _tagger() -> Callable[[str], str]:
    """One for all threads: MeCab holds the GIL."""
    import MeCab
    import unidic_lite

    folder = unidic_lite.DICDIR
    parse: Callable[[str], str] = MeCab.Tagger(f'-Owakati -r "{folder}/mecabrc" -d "{folder}"').parse
    return parse
