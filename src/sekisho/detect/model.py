"""Everything that a site has learned, and its stored form."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from sekisho.detect.classifiers.cascade import Cascade
from sekisho.detect.combiner import Combiner
from sekisho.detect.signals.columns import SIGNALS
from sekisho.detect.signals.lookalikes import Lookalikes
from sekisho.detect.signals.memory import Memory
from sekisho.detect.train.lessons import Lessons
from sekisho.detect.train.slips import KINDS
from sekisho.errors import SekishoError
from sekisho.settings import Settings
from sekisho.store.models import StoredModel

FORMAT = 2  # raise it when the arrays or the meaning of a signal change
_CASCADE = "cascade_"
_SCORING_ONLY = {"thresholds", "hold_percent"}


@dataclass(frozen=True, slots=True)
class Model:
    memory: Memory
    lookalikes: Lookalikes
    cascade: Cascade
    lessons: Lessons
    combiner: Combiner | None = None
    messages: int = 0  # learned, also those that the memory has since let go
    robots: frozenset[str] = frozenset()
    vouched: frozenset[str] = field(default_factory=frozenset)  # addresses that a person approved

    @classmethod
    def empty(cls, settings: Settings) -> "Model":
        return cls(Memory.empty(), Lookalikes.of_site(settings), Cascade.empty(settings), Lessons.empty())

    @classmethod
    def from_stored(cls, stored: StoredModel, settings: Settings) -> "Model":
        if is_outdated(stored.meta):
            raise SekishoError(
                "the model was made by another version of Sekisho; run `sekisho train` to rebuild it"
            )
        arrays = stored.arrays
        tables = {
            name.removeprefix(_CASCADE): array for name, array in arrays.items() if name.startswith(_CASCADE)
        }
        robots, vouched = json.loads(arrays["address_lists"].tobytes())
        return cls(
            Memory.from_arrays(arrays),
            Lookalikes(arrays),
            Cascade.from_arrays(tables, settings),
            Lessons.from_arrays(arrays),
            Combiner.from_arrays(arrays),
            stored.meta["messages"],
            frozenset(robots),
            frozenset(vouched),
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        lists = json.dumps([sorted(self.robots), sorted(self.vouched)]).encode()
        return {
            **self.memory.arrays(),
            **self.lookalikes.arrays(),
            **{_CASCADE + name: array for name, array in self.cascade.arrays().items()},
            **self.lessons.arrays(),
            **(self.combiner.arrays() if self.combiner else {}),
            "address_lists": np.frombuffer(lists, np.uint8),
        }

    def meta(self) -> dict[str, Any]:
        """What can be told without loading the arrays."""
        return {
            "layout": layout(),
            "messages": self.messages,
            "organizations": int(np.count_nonzero(np.unique(self.memory.tables.organizations))),
            "studied": len(self.lessons.real_messages()),
            "caught": self.combiner.caught if self.combiner else None,
        }


def layout() -> str:
    return _digest([FORMAT, SIGNALS, KINDS])


def is_outdated(meta: dict[str, Any]) -> bool:
    """Whether another version of Sekisho laid out the model, so that this one cannot read it."""
    return meta.get("layout") != layout()


def basis(settings: Settings) -> str:
    """A digest of all that decides how mail is learned. When it changes, the model is rebuilt."""
    chosen = settings.model_dump(mode="json", include={"domains", "organizations", "consumer_domains"})
    cascade = settings.cascade.model_dump(mode="json", exclude=_SCORING_ONLY)
    return _digest([layout(), chosen, cascade, settings.detection.robots])


def _digest(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())
