"""Replay an archive: real mail and simulated mistakes, each judged before it is learned."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from sekisho.detect.assessor import Assessor
from sekisho.detect.classifiers.balancing import spread
from sekisho.detect.evaluate.outcomes import REAL, Outcomes, Suspect, Trial
from sekisho.detect.evaluate.schedule import Schedule
from sekisho.detect.model import Model
from sekisho.detect.record import Record
from sekisho.detect.signals.knowledge import Knowledge
from sekisho.detect.signals.reading import read
from sekisho.detect.signals.scene import Scene, external
from sekisho.detect.train.examples import Letter
from sekisho.detect.train.learning import MOST_DONORS, Mail, advance
from sekisho.detect.train.pool import Pool
from sekisho.detect.train.slips import Simulator, Surroundings, first_contacts
from sekisho.detect.verdict import Action
from sekisho.mail.organizations import Organizations
from sekisho.progress import track
from sekisho.settings import Settings

DETECTORS = ("combined", "cascade")
MOST_SIMULATED = 250  # messages in a cycle that mistakes are made from; all real mail is judged
SLIPS_EACH = 3
MOST_SUSPECTS = 20


def trial(
    records: Sequence[Record], settings: Settings, schedule: Schedule, pool: Pool | None = None
) -> Trial:
    """`records` are oldest first. The site's own model is not touched."""
    organizations = Organizations.of_site(settings)
    dates = np.array([record.date for record in records])
    is_external = np.array([bool(external(record.recipients, organizations)) for record in records])
    bounds = dates.searchsorted([schedule.beginning(cycle) for cycle in range(schedule.cycles + 1)]).tolist()
    cases: dict[str, list[tuple[str, float, bool]]] = {name: [] for name in DETECTORS}
    suspects: list[Suspect] = []
    model, learned = Model.empty(settings), 0
    for cycle in track(range(schedule.cycles), "Replaying", schedule.cycles):
        start, end = bounds[cycle : cycle + 2]
        letters = [Letter([record.encode()]) for record in records[learned:start]]
        mail = Mail.of(dates[learned:start], is_external[learned:start], letters)
        model = advance(model, mail, settings, pool or Pool())
        learned = start
        knowledge = Knowledge(organizations, model.memory, model.lookalikes, len(model.memory))
        assessors = {
            name: Assessor(model, settings.model_copy(update={"detector": name})) for name in DETECTORS
        }
        donors = [record for record in records[max(start - 500, 0) : end] if record.files][-MOST_DONORS:]
        for kind, record, wrong in _cases(records[start:end], knowledge, donors):
            for name, assessor in assessors.items():
                found = {a: each for a, each in assessor.assess(record).items() if wrong in (None, a)}
                address = max(found, key=lambda a: found[a].risk)
                cases[name].append(
                    (kind, found[address].risk, any(e.action is Action.HOLD for e in found.values()))
                )
                if kind == REAL and name == "combined" and found[address].action is not Action.DELIVER:
                    suspects.append(Suspect(record, address, found[address]))
        suspects = heapq.nlargest(MOST_SUSPECTS, suspects, key=lambda suspect: suspect.assessment.risk)
    return Trial({name: _outcomes(found) for name, found in cases.items()}, tuple(suspects))


def _cases(
    records: Sequence[Record], knowledge: Knowledge, donors: list[Record]
) -> Iterator[tuple[str, Record, str | None]]:
    """The kind, the message and its wrong recipient."""
    outside = [external(record.recipients, knowledge.organizations) for record in records]
    strangers = first_contacts(outside, knowledge)
    yield from ((REAL, record, None) for record, found in zip(records, outside, strict=True) if found)
    for is_external in (True, False):
        for at in spread(
            [at for at, found in enumerate(outside) if bool(found) == is_external], MOST_SIMULATED // 2
        ):
            simulator = Simulator(Scene(knowledge, read(records[at])), Surroundings(strangers, donors))
            yield from ((slip.kind, slip.record, slip.wrong.address) for slip in simulator.slips(SLIPS_EACH))


def _outcomes(cases: list[tuple[str, float, bool]]) -> Outcomes:
    kinds, risks, held = zip(*cases, strict=True) if cases else ((), (), ())
    return Outcomes(np.array(kinds, np.str_), np.array(risks, np.float64), np.array(held, np.bool_))
