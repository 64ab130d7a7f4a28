"""All that was known at one moment, as the signals ask for it."""

from functools import lru_cache
from math import log

from sekisho.detect.signals.lookalikes import Lookalikes, Twin
from sekisho.detect.signals.memory import Memory, organization_key
from sekisho.detect.signals.terms import Channel, fact, term
from sekisho.mail.organizations import Organizations

_CACHED = 20_000


class Knowledge:
    """Of the memory, only messages numbered below `cutoff` are seen. Answers never change, and are kept."""

    def __init__(
        self, organizations: Organizations, memory: Memory, lookalikes: Lookalikes, cutoff: int
    ) -> None:
        self.organizations, self.memory, self.cutoff = organizations, memory, cutoff

        # These do not refer to self, so that a replaced model is let go at once.
        @lru_cache(_CACHED)
        def count(key: int) -> int:
            return memory.count(key, cutoff)

        @lru_cache(_CACHED)
        def twin(address: str) -> Twin | None:
            return lookalikes.twin(address, count, organizations)

        @lru_cache(_CACHED)
        def keys(address: str) -> tuple[int, int]:
            """Of the address and of its organization, which is 0 for a colleague."""
            return fact(address), organization_key(organizations.of(address))

        self.count, self.twin, self.keys = count, twin, keys

    def count_word(self, role: int, word: str) -> int:
        return self.count(term(role, word))

    def rarity(self, word: str) -> float:
        return log((self.cutoff + 2) / (self.count_word(Channel.TEXT, word) + 1))
