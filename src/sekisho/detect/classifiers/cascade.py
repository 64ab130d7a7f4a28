"""The content model: f_0, an f_i for each organization, and f_ω.

Shibata, Kato, Kori and Yerazunis, "A Method of Missent E-mail Detection Based on Multi-Class
Classification". Each f is OSB Bayes and bit entropy; a linear classifier is added for the signals.
"The other external mail" is never stored: it is all external mail less the organization's own.
"""

from collections.abc import Collection, Mapping, Sequence
from math import nan
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from sekisho.detect.classifiers.balancing import capped, confidential, spread, without_slips
from sekisho.detect.classifiers.cascade_rule import TESTS, Rule
from sekisho.detect.classifiers.content import HEAD_BYTES, MAX_WORDS, Content, Example, Ruling, Stage
from sekisho.learn.entropy import Contexts
from sekisho.learn.linear import Linear
from sekisho.learn.osb import Bigrams
from sekisho.learn.table import Table
from sekisho.settings import Settings

__all__ = ["OMEGA", "SIGNALS", "Cascade", "Content", "Example", "Ruling", "Stage"]

# See docs/cascade.md. The first four are about the message alone.
SIGNALS = (
    *("outside_osb", "outside_entropy", "outside_linear", "omega_linear"),
    *("osb", "entropy", "linear", "linear_share", "linear_lead"),
    *("rival_linear", "class_size"),
)
OMEGA = "\0ω"  # as an organization in `signals`, it stands for all the small ones

_INTERNAL, _EXTERNAL, _OMEGA, _FIRST_ORGANIZATION = 1, 2, 3, 4
_TABLES = {"osb": (1, 0.42), "entropy": (1, 0.25), "vocabulary": (4, 0.08), "weights": (2, 0.25)}
_OSB_WORDS = 128
_RECENT = 2000  # messages behind the site's thresholds
_LEAST_STEP = 100
_CAUTION, _BROAD_CAUTION = 0.1, 1.0  # f_0 and f_ω have far more mail, and their classes overlap
_RIVAL_TARGET = -0.15  # near 0, so that a class scores unknown text and its rivals' text alike


def _label(organization: str) -> int:
    if organization == OMEGA:
        return _OMEGA
    return max(_FIRST_ORGANIZATION, xxh32_intdigest(organization.encode(errors="surrogatepass")))


class _Counted:
    """One message as OSB or bit entropy sees it."""

    def __init__(self, view: Bigrams | Contexts, table: Table) -> None:
        self._view, self._table = view, table
        self._pool, self._size = table.get(view.features, _EXTERNAL), table.total(_EXTERNAL)

    def outside(self) -> float:
        inside = self._table.total(_INTERNAL)
        if not (inside and self._size):
            return nan
        theirs = self._table.get(self._view.features, _INTERNAL)
        return self._view.odds(self._pool, self._size, theirs, inside)

    def toward(self, label: int) -> float:
        size = self._table.total(label)
        if not 0 < size < self._size:
            return nan
        ours = self._table.get(self._view.features, label)
        return self._view.odds(ours, size, self._pool - ours, self._size - size)


class Cascade:
    """Any number of threads may score at once, but none while it learns."""

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], settings: Settings, named: Collection[str] | None = None
    ) -> None:
        self._settings, self._named = settings.cascade, named
        size = self._settings.max_megabytes * 10**6
        self._tables = {
            name: Table(arrays[name], int(share * size), fading=name != "weights")
            for name, (_, share) in _TABLES.items()
        }
        self._linear = Linear(self._tables["vocabulary"], self._tables["weights"])
        self._recent = arrays["recent"]
        self._rule: Rule | None = None

    @classmethod
    def empty(cls, settings: Settings, named: Collection[str] | None = None) -> Self:
        """With `named`, ω is not the small organizations but all others, as in the paper's evaluation."""
        arrays = {name: Table.blank(values) for name, (values, _) in _TABLES.items()}
        return cls({**arrays, "recent": np.empty((0, TESTS), np.float32)}, settings, named)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], settings: Settings) -> Self:
        """The arrays are never written to: learning copies them."""
        return cls(arrays, settings)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The live tables, not copies."""
        return {name: table.rows for name, table in self._tables.items()} | {"recent": self._recent}

    def signals(self, content: Content, organizations: Sequence[str]) -> NDArray[np.float32]:
        """A row of `SIGNALS` for each organization, with NaN where there is no classifier."""
        osb, entropy = self._count(content)
        terms = self._linear.terms(content.hashes[:MAX_WORDS])
        sizes = {label: self._size(label) for label in map(_label, organizations)}
        labels = list({_EXTERNAL, _OMEGA, *terms.rivals, *filter(sizes.get, sizes)})
        fits = dict(zip(labels, self._linear.fits(terms, labels), strict=True))
        shared = (osb.outside(), entropy.outside(), fits[_EXTERNAL][0], fits[_OMEGA][0])
        rows: dict[int, tuple[float, ...]] = {}
        for label, size in sizes.items():
            rival = max([0.0, *[fits[other][0] for other in terms.rivals if other != label]])
            if size:
                lead = fits[label][0] - rival
                rows[label] = (osb.toward(label), entropy.toward(label), *fits[label], lead, rival, size)
            else:
                rows[label] = (*[nan] * 5, rival, 0)
        found = [(*shared, *rows[_label(name)]) for name in organizations]
        return np.array(found, np.float32).reshape(-1, len(SIGNALS))

    def permits(self, content: Content, organizations: Sequence[str]) -> list[Ruling]:
        """The paper's rule, for each organization."""
        rule = Rule.even_odds() if self._settings.thresholds == "paper" else self._site_rule()
        return [rule.apply(scores) for scores in self._scores(content, organizations)]

    def learn(self, examples: Sequence[Example]) -> None:
        """Learn one cycle of sent mail, oldest first."""
        if self._settings.exclude_mistakes:
            # Keywords are the one verdict that there is before f_0 exists.
            examples = [e for e in examples if e.approved or not (e.keyword and e.organizations)]
        examples, start = capped(examples, self._settings.class_cap), 0
        while start < len(examples):
            # A whole archive goes in steps, so that its later part is judged before it is learned.
            end = start + max(_LEAST_STEP, int(self._size(_INTERNAL) + self._size(_EXTERNAL)) // 4)
            self._learn_step(self._judged(examples[start:end]))
            start = end

    def _size(self, label: int) -> float:
        return self._tables["osb"].total(label)

    def _is_small(self, organization: str) -> bool:
        if self._named is not None:
            return organization not in self._named
        return self._size(_label(organization)) < self._settings.min_messages

    def _views(self, content: Content) -> list[tuple[Bigrams | Contexts, Table]]:
        return [
            (Bigrams.of(content.hashes[:_OSB_WORDS]), self._tables["osb"]),
            (Contexts.of(content.head[:HEAD_BYTES]), self._tables["entropy"]),
        ]

    def _count(self, content: Content) -> list[_Counted]:
        return [_Counted(view, table) for view, table in self._views(content)]

    def _scores(self, content: Content, organizations: Sequence[str]) -> list[list[float]]:
        counted, none = self._count(content), [nan, nan]
        grown = min(self._size(_INTERNAL), self._size(_EXTERNAL)) >= self._settings.min_messages
        outside = [each.outside() for each in counted] if grown else none
        small = list(map(self._is_small, organizations))
        omega = [each.toward(_OMEGA) for each in counted] if any(small) else none
        return [
            outside + (none + omega if in_omega else [each.toward(_label(name)) for each in counted] + none)
            for name, in_omega in zip(organizations, small, strict=True)
        ]

    def _site_rule(self) -> Rule:
        if self._rule is None:
            self._rule = Rule.of_mail(self._recent, self._settings.hold_percent / 100)
        return self._rule

    def _judged(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Score mail that is not learned yet, for the thresholds, and leave out what looks like a mistake."""
        external = [i for i, each in enumerate(examples) if each.organizations]
        if not self._settings.exclude_mistakes:
            external = spread(external, _RECENT)
        lowest = np.empty((len(external), TESTS), np.float32)
        refused, rule = [False] * len(examples), self._site_rule()
        for row, i in zip(lowest, external, strict=True):
            names = examples[i].organizations
            row[:] = np.fmin.reduce(self._scores(examples[i].content, names))
            refused[i] = not rule.apply(row.tolist()).permitted and not any(map(self._is_small, names))
        self._recent, self._rule = np.concatenate([self._recent, lowest])[-_RECENT:], None
        return without_slips(examples, refused) if self._settings.exclude_mistakes else examples

    def _learn_step(self, examples: Sequence[Example]) -> None:
        for example in examples:
            labels = list(dict.fromkeys(map(_label, example.organizations)))
            terms = self._linear.terms(example.content.hashes[:MAX_WORDS])
            goals = {_EXTERNAL: (1.0 if labels else -1.0, _BROAD_CAUTION)}
            if labels:
                small = any(map(self._is_small, example.organizations))
                goals[_OMEGA] = 1.0 if small else -1.0, _BROAD_CAUTION
                for label in labels + terms.rivals:
                    goals[label] = 1.0 if label in labels else _RIVAL_TARGET, _CAUTION
                self._add(example.content, [_EXTERNAL, *labels, *[_OMEGA] * small])
            self._linear.learn(terms, goals)
            self._linear.note(terms, labels)
        lacking = int(max(self._size(_EXTERNAL), _LEAST_STEP) - self._size(_INTERNAL))
        for example in confidential(examples, max(lacking, len(examples) // 10, 1)):
            self._add(example.content, [_INTERNAL])

    def _add(self, content: Content, labels: Sequence[int]) -> None:
        for view, table in self._views(content):
            for label in labels:
                view.learn(table, label)
