"""The words of many texts at once, as numbers, without making a string of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from sekisho.jit import jit, read_only
from sekisho.learn.bonsai_patterns import Array
from sekisho.spam.text import Text
from sekisho.text.safe import one_line

ZONES = len(Text._fields)
BODY = Text._fields.index("body")
SIGNS_KEPT = 3  # "!!!" and "!!!!!!" are one word

_GAP, _LETTER, _SIGN = range(3)
# Two ways to split, as the kind of each byte. A word is a run of one kind. The trees measure better with
# "free!!!" as one word, as in the paper, and the weights with "free" and "!!!".
AT_SPACES = np.array([_LETTER if c > 32 else _GAP for c in range(256)], np.uint8)
AT_SIGNS = np.array(
    [_SIGN if 32 < c < 128 and not chr(c).isalnum() else AT_SPACES[c] for c in range(256)], np.uint8
)
_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it mixes every bit into the top ones
_FOLDED = np.frombuffer(bytes(range(256)).lower(), np.uint8)


@dataclass(frozen=True, slots=True)
class Tokens:
    data: bytes
    hashes: Array
    spans: Array  # where each word starts and ends in `data`
    zone_bounds: Array  # the first word of each zone of each text, then the end

    @classmethod
    def of(cls, texts: Sequence[Text], kinds: Array, header_pairs: bool = False) -> Self:
        """With `header_pairs`, each two neighbours in the header count as a word too."""
        zones = list(chain.from_iterable(texts))
        data = b"\n".join(zones) + b"\n"
        ends = np.cumsum([len(zone) + 1 for zone in zones], dtype=np.int64)
        hashes, spans = np.empty(2 * len(data), np.uint64), np.empty((2 * len(data), 2), np.uint32)
        bounds = np.zeros(len(zones) + 1, np.int64)
        _split(data, kinds, header_pairs, ends, hashes, spans, bounds)
        return cls(data, hashes[: bounds[-1]], spans[: bounds[-1]], bounds)

    @property
    def bounds(self) -> Array:
        """The first word of each text, then the end."""
        return np.ascontiguousarray(self.zone_bounds[::ZONES])

    def phrase(self, start: int, stop: int) -> str:
        """Words as they stand in the text."""
        text = self.data[self.spans[start, 0] : self.spans[stop - 1, 1]].decode(errors="replace")
        return one_line(" ".join(text.split()))

    def zone(self, word: int) -> str:
        return Text._fields[(int(np.searchsorted(self.zone_bounds, word, "right")) - 1) % ZONES]


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """Numbers the known words from 0. Every other word gets the number after the last."""

    hashes: Array  # ascending
    directory: Array  # where the hashes with each value of the top bits begin

    @classmethod
    def of(cls, tokens: Tokens) -> Self:
        ordered = np.sort(
            np.append(tokens.hashes, np.uint64(0))
        )  # never empty, which spares the search a test
        hashes = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        bits = len(hashes).bit_length() + 2
        tops = hashes >> np.uint64(64 - bits)
        firsts = np.searchsorted(tops, np.arange(2**bits, dtype=np.uint64))
        return cls(read_only(hashes), read_only(np.minimum(firsts, len(hashes) - 1).astype(np.uint32)))

    def __len__(self) -> int:
        return len(self.hashes) + 1

    def numbers(self, tokens: Tokens) -> Array:
        found = np.empty(len(tokens.hashes), np.uint32)
        _look_up(tokens.hashes, self.hashes, self.directory, 65 - len(self.directory).bit_length(), found)
        return found


@jit
def _split(
    data: bytes, kinds: Array, header_pairs: bool, ends: Array, hashes: Array, spans: Array, bounds: Array
) -> None:
    at = count = 0
    for zone in range(len(ends)):
        while at < ends[zone]:
            start, kind = at, kinds[data[at]]
            if kind == _GAP:
                at += 1
                continue
            state = np.uint64(zone % ZONES + 1) * _ODD
            while kinds[data[at]] == kind:  # each zone ends in a gap
                if kind == _LETTER or at - start < SIGNS_KEPT:
                    state = (state ^ np.uint64(_FOLDED[data[at]])) * _ODD
                at += 1
            if header_pairs and zone % ZONES != BODY and count > bounds[zone]:
                hashes[count] = ((hashes[count - 1] >> np.uint64(1)) + state) * _ODD
                spans[count, 0], spans[count, 1] = spans[count - 1, 0], at
                count += 1
            hashes[count], spans[count, 0], spans[count, 1] = state, start, at
            count += 1
        bounds[zone + 1] = count


@jit
def _look_up(wanted: Array, hashes: Array, directory: Array, shift: int, found: Array) -> None:
    last = len(hashes) - 1
    for k in range(len(wanted)):
        at = directory[wanted[k] >> np.uint64(shift)]
        while at < last and hashes[at] < wanted[k]:
            at += 1
        found[k] = at if hashes[at] == wanted[k] else last + 1
