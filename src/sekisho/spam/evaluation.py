"""The paper's experiment: learn from so many examples of each class, then classify others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from sekisho.errors import SekishoError
from sekisho.learn.bonsai_patterns import Array
from sekisho.settings.spam import SpamSettings
from sekisho.spam.rules import Rules
from sekisho.spam.text import Text

T = TypeVar("T")

SIZES = (500, 50, 10)
TEST_SPAM, TEST_HAM = 726, 274
MIN_TESTED = 10  # of each class


@dataclass(frozen=True, slots=True)
class Outcome:
    """Counts, summed over draws."""

    spam_caught: int = 0
    spam_missed: int = 0
    wanted_kept: int = 0
    wanted_lost: int = 0

    def plus(self, spam_verdicts: Array, ham_verdicts: Array) -> Self:
        caught, lost = int(np.count_nonzero(spam_verdicts)), int(np.count_nonzero(ham_verdicts))
        return type(self)(
            self.spam_caught + caught,
            self.spam_missed + len(spam_verdicts) - caught,
            self.wanted_kept + len(ham_verdicts) - lost,
            self.wanted_lost + lost,
        )

    def shares(self) -> dict[str, float | None]:
        """A precision is None if no message was put in the class."""
        spam, wanted = self.spam_caught + self.spam_missed, self.wanted_kept + self.wanted_lost
        ratios = {
            "spam_precision": (self.spam_caught, self.spam_caught + self.wanted_lost),
            "spam_recall": (self.spam_caught, spam),
            "wanted_precision": (self.wanted_kept, self.wanted_kept + self.spam_missed),
            "wanted_recall": (self.wanted_kept, wanted),
            "accuracy": (self.spam_caught + self.wanted_kept, spam + wanted),
        }
        return {name: part / whole if whole else None for name, (part, whole) in ratios.items()}


def fitting_sizes(sizes: Sequence[int], spam: int, ham: int) -> list[int]:
    fitting = [size for size in sizes if size + MIN_TESTED <= min(spam, ham)]
    if not fitting:
        raise SekishoError(
            f"too few examples to evaluate: found {spam} spam and {ham} wanted, "
            f"and {min(sizes) + MIN_TESTED} of each are needed to learn {min(sizes)} and test the rest"
        )
    return fitting


def draws(
    spam: Sequence[T], ham: Sequence[T], size: int, count: int, seed: int
) -> Iterator[tuple[list[T], list[T], list[T], list[T]]]:
    """The spam and ham to learn, then the spam and ham to test: the paper's numbers, or all that is left."""
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        mixed_spam, mixed_ham = ([items[k] for k in rng.permutation(len(items))] for items in (spam, ham))
        yield (
            mixed_spam[:size],
            mixed_ham[:size],
            mixed_spam[size:][-TEST_SPAM:],
            mixed_ham[size:][-TEST_HAM:],
        )


def evaluate(
    spam: Sequence[Text], ham: Sequence[Text], size: int, count: int, settings: SpamSettings, headers: bool
) -> Outcome:
    outcome = Outcome()
    for known_spam, known_ham, new_spam, new_ham in draws(spam, ham, size, count, settings.seed):
        rules = Rules.learn(known_spam, known_ham, settings, headers)
        cut = rules.cut(settings.max_wanted_loss)
        outcome = outcome.plus(rules.scores(new_spam) > cut, rules.scores(new_ham) > cut)
    return outcome
