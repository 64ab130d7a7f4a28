"""Training rows for the combiner: real mail and simulated mistakes, each seen from before it was sent."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.classifiers.content import Content
from sekisho.detect.record import Record
from sekisho.detect.signals.columns import SIGNALS, Rows
from sekisho.detect.signals.knowledge import Knowledge
from sekisho.detect.signals.reading import read
from sekisho.detect.signals.scene import Addressing, Scene, external
from sekisho.detect.train.examples import content_of
from sekisho.detect.train.slips import KINDS, Simulator, Slip, Surroundings

REAL, BYSTANDER = (
    -1,
    -2,
)  # other rows carry their index in KINDS; a bystander is a right recipient beside a wrong one
MOST_TARGETS = 12
SLIPS_OF_EXTERNAL, SLIPS_OF_INTERNAL = 4, 2


class Exercise(NamedTuple):
    """The rows of one text. `add_content` completes them from `content` and `organizations`."""

    rows: Rows
    kinds: list[int]
    addresses: list[str]
    content: Content
    organizations: list[str]


def exercises(knowledge: Knowledge, record: Record, surroundings: Surroundings) -> list[Exercise]:
    scene = Scene(knowledge, read(record))
    real = external(record.recipients, knowledge.organizations)
    slips = Simulator(scene, surroundings).slips(SLIPS_OF_EXTERNAL if real else SLIPS_OF_INTERNAL)
    addressings = [Addressing(record.recipients, real[:: 1 + len(real) // MOST_TARGETS])] if real else []
    kinds = [REAL for each in addressings for _ in each.targets]
    found = []
    for slip in slips:
        if slip.record.files is record.files:
            addressings.append(_addressing(slip, knowledge))
            kinds += [KINDS.index(slip.kind), BYSTANDER][: len(addressings[-1].targets)]
        else:
            other = Scene(knowledge, read(slip.record))
            found.append(
                _exercise(other, [Addressing(record.recipients, [slip.wrong])], [KINDS.index(slip.kind)])
            )
    return [_exercise(scene, addressings, kinds), *found] if addressings else found


def _addressing(slip: Slip, knowledge: Knowledge) -> Addressing:
    """Right recipients teach that only the wrong one is to be held."""
    right = [e for e in external(slip.record.recipients, knowledge.organizations) if e != slip.wrong]
    with_bystander = (
        slip.kind != "previous_recipients" and (len(slip.wrong.address) + len(slip.record.body)) % 2
    )
    return Addressing(slip.record.recipients, [slip.wrong, *right[: int(with_bystander)]])


def _exercise(scene: Scene, addressings: list[Addressing], kinds: list[int]) -> Exercise:
    addresses = [entry.address for each in addressings for entry in each.targets]
    organizations = list(map(scene.knowledge.organizations.of, addresses))
    return Exercise(scene.rows(addressings), kinds, addresses, content_of(scene.reading), organizations)


class Lessons(NamedTuple):
    """Rows in the order sent."""

    rows: Rows
    kinds: NDArray[np.int8]
    messages: NDArray[np.int64]  # the same number for the rows that come from one message
    robots: NDArray[np.bool_]

    @classmethod
    def empty(cls) -> "Lessons":
        return cls(
            np.zeros((0, len(SIGNALS)), np.float32),
            np.zeros(0, np.int8),
            np.zeros(0, np.int64),
            np.zeros(0, bool),
        )

    @classmethod
    def of(cls, exercise: Exercise, message: int, robot: bool) -> "Lessons":
        count = len(exercise.kinds)
        return cls(
            exercise.rows, np.array(exercise.kinds, np.int8), np.full(count, message), np.full(count, robot)
        )

    @classmethod
    def joined(cls, parts: Sequence["Lessons"]) -> "Lessons":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Lessons":
        return cls(*(arrays[f"lesson_{name}"] for name in cls._fields))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {f"lesson_{name}": array for name, array in self._asdict().items()}

    def where(self, chosen: NDArray[np.bool_] | slice) -> "Lessons":
        return Lessons._make(array[chosen] for array in self)

    def latest(self, most: int) -> "Lessons":
        """From the last `most` external messages on, robots' too."""
        real = np.unique(self.messages[self.kinds == REAL])
        return self.where(self.messages >= real[-most]) if len(real) > most else self

    def real_messages(self) -> NDArray[np.int64]:
        """The numbers of people's external messages."""
        return np.unique(self.messages[(self.kinds == REAL) & ~self.robots])
