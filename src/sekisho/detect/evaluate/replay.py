"""The paper's evaluation (its section 5): the second stage alone, on the busiest organizations and ω."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sekisho.detect.classifiers.cascade import OMEGA, SIGNALS, Cascade, Example
from sekisho.detect.evaluate.schedule import Schedule, moment
from sekisho.detect.record import Record
from sekisho.detect.signals.reading import read
from sekisho.detect.train.examples import content_of
from sekisho.errors import SekishoError
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.progress import track
from sekisho.settings import Settings

RULES = ("osb", "entropy", "paper", "best")

_FALLOUT = 0.1  # what the best rule's threshold allows itself, on earlier cycles
_WINDOW = 8  # earlier cycles behind that rule
_MOST_MESSAGES = 20_000  # of those cycles
_LEAST_PAIRS = 20  # of each kind, sent and not
_OSB, _ENTROPY, _SIZE = map(SIGNALS.index, ("osb", "entropy", "class_size"))
_BLENDED = [_OSB, _ENTROPY, *map(SIGNALS.index, ("linear", "linear_share", "rival_linear"))]

Signals = NDArray[np.float32]  # [message, class, signal]
Pairs = NDArray[np.bool_]  # [message, class]


@dataclass(frozen=True, slots=True)
class Tally:
    """Pairs of a message and a class (the paper's equations 16 to 19)."""

    unsent: int
    unsent_stopped: int
    sent: int
    sent_stopped: int

    @property
    def recall(self) -> float | None:
        return self.unsent_stopped / self.unsent if self.unsent else None

    @property
    def fallout(self) -> float | None:
        return self.sent_stopped / self.sent if self.sent else None


@dataclass(frozen=True, slots=True)
class Replay:
    schedule: Schedule
    classes: tuple[str, ...]  # the organizations, busiest first, and then "ω"
    sizes: tuple[int, ...]  # each class's messages, up to the end of the last cycle
    messages: int  # external messages judged
    counts: NDArray[np.int64]  # [rule, cycle, class, field of Tally]

    def tally(self, rule: str, cycles: slice = slice(None), classes: slice = slice(None)) -> Tally:
        return Tally(*self.counts[RULES.index(rule), cycles, classes].sum(axis=(0, 1)).tolist())


def external_mail(records: Sequence[Record], settings: Settings) -> list[tuple[float, Example]]:
    organizations, mail = Organizations.of_site(settings), []
    for record in records:
        names = dict.fromkeys(map(organizations.of, record.addresses))
        if outside := tuple(name for name in names if name != INTERNAL):
            mail.append((record.date, Example(content_of(read(record)), outside)))
    if not mail:
        raise SekishoError("no message has an outside recipient, so there is nothing to evaluate")
    return mail


def replay(
    mail: Sequence[tuple[float, Example]], settings: Settings, schedule: Schedule, organizations: int
) -> Replay:
    """`mail` is oldest first."""
    if not any(0 <= schedule.cycle(date) < schedule.cycles for date, _ in mail):
        first, last = (f"{moment(mail[i][0]):%Y-%m-%d}" for i in (0, -1))
        raise SekishoError(f"the cycles hold no external mail; choose a --start between {first} and {last}")
    # Only an address at a consumer domain has an "@" in its organization's name.
    volume = Counter(name for _, each in mail for name in each.organizations if "@" not in name)
    named = [name for name, _ in volume.most_common(organizations)]
    # The paper evaluates without the exclusion of mistakes.
    unfiltered = settings.cascade.model_copy(update={"exclude_mistakes": False})
    cascade = Cascade.empty(settings.model_copy(update={"cascade": unfiltered}), frozenset(named))
    classes = [*named, OMEGA]
    counts = np.zeros((len(RULES), schedule.cycles, len(classes), 4), np.int64)
    sizes, messages = np.zeros(len(classes), np.int64), 0
    earlier: list[tuple[Signals, Pairs]] = []
    cycles = [
        (cycle, [example for _, example in group])
        for cycle, group in groupby(mail, lambda entry: schedule.cycle(entry[0]))
        if cycle < schedule.cycles
    ]
    for cycle, examples in track(cycles, "Replaying the paper's evaluation", len(cycles)):
        sent = np.array([_sent_to(example, named) for example in examples])
        if cycle >= -_WINDOW:
            signals = np.stack([cascade.signals(example.content, classes) for example in examples])
            if cycle >= 0:
                messages += len(examples)
                for rule, stopped in enumerate(_refusals(signals, earlier)):
                    kinds = (~sent, ~sent & stopped, sent, sent & stopped)
                    counts[rule, cycle] = np.stack([kind.sum(axis=0) for kind in kinds], axis=1)
            earlier = [*earlier, (signals, sent)][-_WINDOW:]
        cascade.learn(examples)
        sizes += sent.sum(axis=0)
    counts[:, :, sizes == 0] = 0  # a class that never had mail would add a perfect recall for nothing
    return Replay(schedule, (*named, "ω"), tuple(sizes.tolist()), messages, counts)


def _sent_to(example: Example, named: Sequence[str]) -> list[bool]:
    addressed = set(example.organizations)
    return [*(name in addressed for name in named), not addressed.issubset(named)]


def _refusals(signals: Signals, earlier: Sequence[tuple[Signals, Pairs]]) -> tuple[Pairs, ...]:
    """What each of `RULES` stops. A class that has had no mail yet accepts none."""
    unknown = signals[..., _SIZE] == 0
    osb, entropy = unknown | (signals[..., _OSB] < 0), unknown | (signals[..., _ENTROPY] < 0)
    best = _blend(signals, earlier) if earlier else None
    return osb, entropy, osb | entropy, osb | entropy if best is None else best


def _blend(signals: Signals, earlier: Sequence[tuple[Signals, Pairs]]) -> Pairs | None:
    """A logistic regression and a threshold, both from earlier cycles. None while those are too few."""
    past, sent = (np.concatenate(parts)[-_MOST_MESSAGES:] for parts in zip(*earlier, strict=True))
    both = np.concatenate([past, signals])
    known = both[..., _SIZE] > 0
    inputs = np.dstack([np.nan_to_num(both[..., _BLENDED]), np.log1p(both[..., _SIZE])])
    chances = np.zeros(known.shape)
    for group in (slice(None, -1), slice(-1, None)):  # the organizations, then ω
        rows, taught = known[:, group], known[: len(past), group]
        answers = sent[:, group][taught]
        if min(answers.sum(), (~answers).sum()) >= _LEAST_PAIRS:
            model = make_pipeline(StandardScaler(), LogisticRegression())
            model.fit(inputs[: len(past), group][taught], answers)
            chances[:, group][rows] = model.predict_proba(inputs[:, group][rows])[:, 1]
        elif group.start is None:
            return None
        else:
            chances[:, group][rows] = (answers.sum() + 1) / (len(answers) + 2)
    # Classes with no mail yet are always stopped, and use up to half of the allowance.
    judged = chances[: len(past)][sent & known[: len(past)]]
    allowance = max(_FALLOUT - 1 + len(judged) / sent.sum(), _FALLOUT / 2)
    stopped: Pairs = chances[len(past) :] < min(np.quantile(judged, allowance), 0.5)
    return stopped
