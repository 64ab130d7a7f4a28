"""HTML to its words and the hosts that it links to, in one pass and without building a tree."""

import numpy as np

from sekisho.jit import jit
from sekisho.learn.bonsai_patterns import Array

_SPACE, _OPEN, _CLOSE = b" <>"
_NOT_NAMES = tuple(b"/!?")  # what else may follow the "<" of a tag


def without_markup(text: str, limit: int) -> str:
    """About the first `limit` bytes. White space is collapsed, so padding pushes nothing past the limit."""
    visible = np.empty(limit, np.uint8)
    size = _strip(text.encode(errors="replace"), visible)
    return visible[:size].tobytes().decode(errors="ignore")


@jit
def _has(data: bytes, at: int, word: bytes) -> bool:
    """Whether `word`, which is in lower case, stands at `at` in any case."""
    matched = 0
    while matched < len(word) and at + matched < len(data):
        byte = data[at + matched]
        if (byte | 32 if 65 <= byte <= 90 else byte) != word[matched]:
            break
        matched += 1
    return matched == len(word)


@jit
def _past(data: bytes, at: int, word: bytes) -> int:
    while at < len(data) and not (data[at] == word[0] and _has(data, at, word)):
        at += 1
    return at + len(word)


@jit
def _strip(data: bytes, visible: Array) -> int:
    at = size = 0
    in_tag = in_host = False
    while at < len(data) and size < len(visible):
        byte = data[at]
        at += 1
        if in_tag:
            if byte == 58 and _has(data, at, b"//"):
                at, byte, in_host = at + 2, _SPACE, True
            elif byte == _CLOSE:
                byte, in_tag, in_host = _SPACE, False, False
            elif not in_host:
                continue
            elif byte <= 39 or byte == 47 or byte == 63:  # a space, a quote, "/" or "?"
                byte, in_host = _SPACE, False
        elif byte == _OPEN and at < len(data) and (97 <= data[at] | 32 <= 122 or data[at] in _NOT_NAMES):
            if data[at] == 33 and _has(data, at, b"!--"):
                at = _past(data, at + 1, b"-->")  # leaves no space: spam splits words with comments
                continue
            if data[at] | 32 == 115:
                if _has(data, at, b"style"):
                    at = _past(data, at, b"</style")
                elif _has(data, at, b"script"):
                    at = _past(data, at, b"</script")
            byte, in_tag = _SPACE, True
        elif byte == 38 and _has(data, at, b"nbsp;"):
            at, byte = at + 5, _SPACE
        if byte > _SPACE or (size and visible[size - 1] != _SPACE):
            visible[size] = max(byte, _SPACE)
            size += 1
    return size
