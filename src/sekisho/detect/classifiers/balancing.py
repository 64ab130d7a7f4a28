"""Which messages of a cycle the content model learns (steps 2 and 3 of the paper's section 4.3)."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from sekisho.detect.classifiers.content import Example

T = TypeVar("T")


def spread(items: Sequence[T], most: float) -> list[T]:
    """At most so many, evenly spaced, so that no random numbers are needed."""
    count = min(len(items), round(most))
    return [items[step * len(items) // count] for step in range(count)]


def capped(examples: Sequence[Example], cap: int) -> list[Example]:
    """Up to `cap` messages for each class. Mail to several classes stays if any of them chose it."""
    members: dict[str | None, list[int]] = {}
    for i, example in enumerate(examples):
        for name in example.organizations or (None,):
            members.setdefault(name, []).append(i)
    chosen = {i for group in members.values() for i in spread(group, cap)}
    return [each for i, each in enumerate(examples) if i in chosen or each.approved or each.keyword]


def confidential(examples: Sequence[Example], wanted: int) -> list[Example]:
    """The internal mail that f_0 counts: first that which keywords confirm, then enough of the rest."""
    confirmed = [each for each in examples if not each.organizations and each.keyword]
    others = [each for each in examples if not each.organizations and not each.keyword]
    chosen = spread(confirmed, wanted)
    return chosen + spread(others, wanted - len(chosen))


def without_slips(examples: Sequence[Example], refused: Sequence[bool]) -> list[Example]:
    """Drop a refused message unless its recipients got another: slips come alone, new subjects do not."""
    times = Counter(
        name for each, no in zip(examples, refused, strict=True) if no for name in set(each.organizations)
    )
    return [
        each
        for each, no in zip(examples, refused, strict=True)
        if not no or each.approved or all(times[name] > 1 for name in each.organizations)
    ]
