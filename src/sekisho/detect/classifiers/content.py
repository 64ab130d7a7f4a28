"""What the content classifiers see of a message, and what they say about it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The classifiers read no further than this, so a record need keep no more.
MAX_WORDS = 400
HEAD_BYTES = 512


class Content(NamedTuple):
    hashes: NDArray[np.uint64]  # of the words, in order
    head: bytes  # the start of the normalized text


class Example(NamedTuple):
    content: Content
    organizations: tuple[str, ...]  # the external ones; none for mail that stayed inside
    keyword: bool = False  # it has a confidential keyword
    approved: bool = False  # a person released it, so it is no mistake whatever it looks like


class Stage(StrEnum):
    CONFIDENTIAL = "confidential"  # f_0
    ORGANIZATION = "organization"  # f_i
    OMEGA = "omega"  # f_ω


@dataclass(frozen=True, slots=True)
class Ruling:
    """The paper's rule on one organization."""

    risk: float
    refused_by: Stage | None = None

    @property
    def permitted(self) -> bool:
        return self.refused_by is None
