"""The content model: f_0, an f_i for each organization, and f_ω (Shibata, Kato, Kori and Yerazunis)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from sekisho.detect.content import HEAD_BYTES, MAX_WORDS, Content, Example, Ruling, Stage
from sekisho.learn.entropy import Contexts
from sekisho.learn.linear import Linear
from sekisho.learn.osb import Bigrams
from sekisho.learn.table import Table
from sekisho.settings.schema import Settings

__all__ = ["SIGNALS", "Cascade", "Content", "Example", "Ruling", "Stage"]

SIGNALS = (
    "outside_osb", "outside_entropy", "outside_linear", "omega_linear",
    "osb", "entropy", "linear", "rival_linear", "linear_lead", "class_size",
)  # fmt: skip
_INTERNAL, _EXTERNAL, _OMEGA = 1, 2, 3
_TABLES = {"osb": (1, 0.45), "entropy": (1, 0.25), "vocabulary": (4, 0.1), "weights": (2, 0.2)}


def _label(organization: str) -> int:
    return max(4, xxh32_intdigest(organization.encode(errors="replace")))


class Cascade:
    def __init__(self, arrays: Mapping[str, NDArray[Any]], settings: Settings) -> None:
        self._settings = settings.cascade
        size = self._settings.max_megabytes * 10**6
        self._tables = {
            name: Table(arrays[name], int(share * size), name != "weights")
            for name, (_, share) in _TABLES.items()
        }
        self._linear = Linear(self._tables["vocabulary"], self._tables["weights"])

    @classmethod
    def empty(cls, settings: Settings) -> Self:
        return cls({name: Table.blank(width) for name, (width, _) in _TABLES.items()}, settings)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], settings: Settings) -> Self:
        return cls(arrays, settings)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: table.rows for name, table in self._tables.items()}

    def _views(self, content: Content) -> list[tuple[Bigrams | Contexts, Table]]:
        return [
            (Bigrams.of(content.hashes[:200]), self._tables["osb"]),
            (Contexts.of(content.head[:HEAD_BYTES]), self._tables["entropy"]),
        ]

    def learn(self, examples: Sequence[Example]) -> None:
        for example in examples:
            if example.keyword and example.organizations:
                continue
            labels = [_label(name) for name in dict.fromkeys(example.organizations)]
            small = any(self._tables["osb"].total(x) < self._settings.min_messages for x in labels)
            for view, table in self._views(example.content):
                for label in (_EXTERNAL if labels else _INTERNAL, *labels, *[_OMEGA] * small):
                    view.learn(table, label)
            terms = self._linear.terms(example.content.hashes[:MAX_WORDS])
            self._linear.learn(terms, _EXTERNAL, 1 if labels else -1)
            if labels:
                self._linear.learn(terms, _OMEGA, 1 if small else -1)
                for label in dict.fromkeys(labels + terms.rivals):
                    self._linear.learn(terms, label, 1 if label in labels else -0.5)
            self._linear.note(terms, labels)

    def signals(self, content: Content, organizations: Sequence[str]) -> NDArray[np.float32]:
        rows = np.full((len(organizations), len(SIGNALS)), np.nan, np.float32)
        labels = [_label(name) for name in organizations]
        for column, (view, table) in enumerate(self._views(content)):
            pool, size = table.get(view.features, _EXTERNAL), table.total(_EXTERNAL)
            if size and (inside := table.total(_INTERNAL)):
                rows[:, column] = view.odds(pool, size, table.get(view.features, _INTERNAL), inside)
            for row, label in zip(rows, labels, strict=True):
                if 0 < (own_size := table.total(label)) < size:
                    own = table.get(view.features, label)
                    row[4 + column] = view.odds(own, own_size, pool - own, size - own_size)
        terms = self._linear.terms(content.hashes[:MAX_WORDS])
        rows[:, 2:4] = self._linear.margin(terms, _EXTERNAL), self._linear.margin(terms, _OMEGA)
        margins = {label: self._linear.margin(terms, label) for label in terms.rivals}
        for row, label in zip(rows, labels, strict=True):
            row[7] = max((m for other, m in margins.items() if other != label), default=0)
            row[9] = self._tables["osb"].total(label)
            if row[9]:
                row[6] = self._linear.margin(terms, label)
                row[8] = row[6] - row[7]
        return rows

    def permits(self, content: Content, organizations: Sequence[str]) -> list[Ruling]:
        rulings = []
        for row in self.signals(content, organizations):
            refused = Stage.CONFIDENTIAL if any(row[:2] < 0) else None
            refused = refused or (Stage.ORGANIZATION if any(row[4:6] < 0) else None)
            rulings.append(Ruling(float(refused is not None), refused))
        return rulings
