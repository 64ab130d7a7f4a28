"""Words to 64-bit numbers. Models store these, so they are the same on every machine and in every version."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sekisho.jit import jit


def hash_words(words: Sequence[str]) -> NDArray[np.uint64]:
    """FNV-1a of each word's UTF-8, then the SplitMix64 finalizer, so that any slice of the bits is usable."""
    hashes = np.empty(len(words), np.uint64)
    if words and not _hash_joined("\0".join(words).encode(errors="surrogatepass"), hashes):
        return hash_words([word.replace("\0", "\ufffd") for word in words])
    return hashes


@jit
def _hash_joined(data: bytes, hashes: NDArray[np.uint64]) -> bool:
    """False if a word held the separator."""
    count = 0
    state = np.uint64(0xCBF29CE484222325)
    for at in range(len(data) + 1):
        if at < len(data) and data[at]:
            state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
            continue
        if count == len(hashes):
            return False
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        hashes[count] = state ^ (state >> np.uint64(31))
        count += 1
        state = np.uint64(0xCBF29CE484222325)
    return True
