"""Advance a model over new mail, oldest first: study each cycle, learn it, then refit the combiner."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, tee
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sekisho.detect import combiner
from sekisho.detect.classifiers.balancing import spread
from sekisho.detect.model import Model
from sekisho.detect.record import DAY, Addressee
from sekisho.detect.signals.columns import add_content
from sekisho.detect.signals.knowledge import Knowledge
from sekisho.detect.signals.lookalikes import Lookalikes
from sekisho.detect.signals.memory import Memory
from sekisho.detect.train.cycles import MOST_STUDIED, Cycle, plan
from sekisho.detect.train.examples import Letter, Prepared, prepare_all
from sekisho.detect.train.lessons import Exercise, Lessons, exercises
from sekisho.detect.train.pool import Pool, chunks
from sekisho.detect.train.robots import is_robot, robots_after
from sekisho.detect.train.slips import Surroundings, first_contacts
from sekisho.mail.organizations import Organizations
from sekisho.progress import track
from sekisho.settings import Settings

IN_MEMORY = 40_000  # messages at a time
JOB = 500
WORTH_SHARING = 2000  # messages to study
ROBOTS_SHARE, INTERNAL_SHARE = 0.1, 0.6  # studied, beside a cycle's quota of people's external mail
MOST_DONORS = 300


@dataclass(frozen=True, slots=True)
class Mail:
    """Messages to learn, oldest first. They are fetched a few at a time, since there may be millions."""

    dates: NDArray[np.float64]
    external: NDArray[np.bool_]
    fetch: Callable[[int, int], Sequence[Letter]]
    earlier: Sequence[Letter] = ()  # a few already learned, whose attachments are lent to simulated mistakes

    @classmethod
    def of(cls, dates: NDArray[np.float64], external: NDArray[np.bool_], letters: Sequence[Letter]) -> "Mail":
        return cls(dates, external, lambda start, end: letters[start:end])


def advance(model: Model, mail: Mail, settings: Settings, pool: Pool) -> Model:
    """The result shares the given model's content classifiers, which it changes."""
    learner = _Learner(model, settings, pool, mail.earlier)
    cycles = plan(mail.dates, mail.external, model.messages)
    stretches = chunks(cycles, IN_MEMORY, lambda cycle: cycle.end - cycle.start)
    letters, sent = tee(mail.fetch(at, at + JOB) for at in range(0, len(mail.dates), JOB))
    results = pool.map(prepare_all, ((some, settings) for some in sent))
    prepared = zip(chain.from_iterable(letters), chain.from_iterable(results), strict=True)
    steps = (step for stretch in stretches for step in learner.learn(stretch, prepared))
    for _ in track(steps, "Learning", len(cycles)):
        pass
    return learner.finish()


class _Learner:
    def __init__(self, model: Model, settings: Settings, pool: Pool, earlier: Sequence[Letter]) -> None:
        self._model, self._settings, self._pool = model, settings, pool
        self._organizations = Organizations.of_site(settings)
        self._memory, self._lookalikes, self._is_indexed = model.memory, model.lookalikes, True
        self._lessons, self._messages = [model.lessons], model.messages
        self._robots, self._named_robots = set(model.robots), set(settings.detection.robots)
        self._donors = list(earlier)

    def learn(
        self, cycles: list[Cycle], prepared: Iterator[tuple[Letter, Prepared | None]]
    ) -> Iterator[None]:
        """Yields after each cycle."""
        groups = [[(a, b) for a, b in islice(prepared, cycle.end - cycle.start) if b] for cycle in cycles]

        self._memory, self._is_indexed = self._memory.pruned(), False
        cutoff, directory = len(self._memory), self._memory.directory
        self._memory = self._memory.extended(
            [each.trace for group in groups for _, each in group], self._organizations
        )
        if is_studied := any(cycle.quota for cycle in cycles):
            self._index()
        arrays = self._memory.arrays() | self._lookalikes.arrays()
        jobs, chosen = [], []
        for cycle, group in zip(cycles, groups, strict=True):
            self._robots = robots_after((each for _, each in group), self._robots) | self._named_robots
            studied = self._choose(group, cycle.quota, cutoff)
            chosen.append(studied)
            self._donors = (self._donors + [letter for letter, each in group if each.has_files])[
                -MOST_DONORS:
            ]
            if studied:
                # Display names have no cutoff, so each cycle gets those that were known before it.
                known, some = arrays | directory.arrays(), [group[at][0] for at in studied]
                jobs.append(
                    (known, self._settings, cutoff, some, self._strangers(group, cutoff), self._donors)
                )
            cutoff += len(group)
            if is_studied:
                directory = directory.extended(entry for _, each in group for entry in each.trace.recipients)

        pool = self._pool if sum(map(len, chosen)) >= WORTH_SHARING else Pool()
        results = pool.map(_study, jobs, here=True)
        for group, studied in zip(groups, chosen, strict=True):
            for (at, robot), found in zip(studied.items(), next(results) if studied else (), strict=True):
                for exercise in found:
                    add_content(exercise.rows, self._model.cascade, exercise.content, exercise.organizations)
                    self._lessons.append(Lessons.of(exercise, self._messages + at, robot))
            self._model.cascade.learn([each.example for _, each in group])
            self._messages += len(group)
            yield

    def finish(self) -> Model:
        pruned = self._memory.pruned()
        if pruned is not self._memory or not self._is_indexed:
            self._memory = pruned
            self._index()
        lessons = Lessons.joined(self._lessons).latest(MOST_STUDIED)
        return replace(
            self._model,
            memory=self._memory,
            lookalikes=self._lookalikes,
            lessons=lessons,
            combiner=combiner.fit(lessons, self._model.combiner, self._pool),
            messages=self._messages,
            robots=frozenset(self._robots),
        )

    def _index(self) -> None:
        self._memory, self._is_indexed = self._memory.indexed(), True
        self._lookalikes = Lookalikes.of_site(self._settings, self._memory.directory.domains())

    def _choose(self, group: list[tuple[Letter, Prepared]], quota: int, cutoff: int) -> dict[int, bool]:
        """Positions in the cycle, each with whether a robot sent it."""
        if not quota:
            return {}
        # Mail that turns up late would be studied with knowledge of what came after it.
        clock = self._memory.tables.days[:cutoff].max(initial=-np.inf)
        people: list[int] = []
        robots: list[int] = []
        inside: list[int] = []
        for at, (_, each) in enumerate(group):
            if each.trace.date / DAY >= clock:
                robot = each.bulk or is_robot(each.trace.sender, self._robots)
                if each.example.organizations or not robot:
                    (robots if robot else people if each.example.organizations else inside).append(at)
        people = spread(people, quota)
        chosen = dict.fromkeys(people + spread(inside, INTERNAL_SHARE * len(people)), False)
        chosen |= dict.fromkeys(spread(robots, max(ROBOTS_SHARE * quota, 10)), True)
        return dict(sorted(chosen.items()))

    def _strangers(self, group: list[tuple[Letter, Prepared]], cutoff: int) -> list[Addressee]:
        sent = (each.trace for _, each in group if not is_robot(each.trace.sender, self._robots))
        knowledge = Knowledge(self._organizations, self._memory, self._lookalikes, cutoff)
        return first_contacts((trace.recipients for trace in sent), knowledge)


def _study(
    arrays: Mapping[str, NDArray[Any]],
    settings: Settings,
    cutoff: int,
    letters: Sequence[Letter],
    strangers: Sequence[Addressee],
    donors: Sequence[Letter],
) -> list[list[Exercise]]:
    knowledge = Knowledge(
        Organizations.of_site(settings), Memory.from_arrays(arrays), Lookalikes(arrays), cutoff
    )
    surroundings = Surroundings(strangers, [letter.record() for letter in donors])
    return [exercises(knowledge, letter.record(), surroundings) for letter in letters]
