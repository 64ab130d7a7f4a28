"""How a review chooses what to read."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self


class Strategy(StrEnum):
    RELEVANCE = "relevance"  # highest score first
    MM_MS = "mm-ms"
    RANDOM = "random"


@dataclass(frozen=True, slots=True)
class Plan:
    strategy: Strategy = Strategy.RELEVANCE
    search: str = ""  # a phrase to start from
    random_start: int = 0  # so many documents are drawn at random before the strategy takes over
    seed: int = 0

    @classmethod
    def of_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "strategy": Strategy(stored["strategy"])})
