"""Words to 64-bit numbers. Models store these, so they are the same on every machine and in every version."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import jit

_SPACE = ord(" ")


def hash_words(words: Sequence[str]) -> NDArray[np.uint64]:
    """FNV-1a of each word's UTF-8, then the SplitMix64 finalizer, so that any slice of the bits is usable."""
    hashes = np.empty(len(words), np.uint64)
    if words and _hash_joined("\0".join(words).encode(errors="surrogatepass"), 0, hashes) > len(words):
        return hash_words([word.replace("\0", "\ufffd") for word in words])
    return hashes


def hash_spaced(text: str) -> NDArray[np.uint64]:
    """As `hash_words`, of the words between spaces."""
    hashes = np.empty((len(text) + 1) // 2, np.uint64)
    return hashes[: _hash_joined(text.encode(errors="surrogatepass"), _SPACE, hashes)] if text else hashes


@jit
def _hash_joined(data: bytes, separator: int, hashes: NDArray[np.uint64]) -> int:
    """Fills `hashes` as far as it has room, and counts the words. A run of spaces is one separator."""
    count = at = 0
    while at <= len(data):
        first, state = at, np.uint64(0xCBF29CE484222325)
        while at < len(data) and data[at] != separator:
            state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
            at += 1
        if at > first or separator != _SPACE:
            state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            if count < len(hashes):
                hashes[count] = state ^ (state >> np.uint64(31))
            count += 1
        at += 1
    return count
