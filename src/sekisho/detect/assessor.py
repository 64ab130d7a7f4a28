"""A model and a budget applied to one message: the risk, action and reasons for each external recipient."""

from math import exp, inf

import numpy as np

from sekisho.detect import reasons
from sekisho.detect.combiner import Combiner, threshold
from sekisho.detect.context import WRITTEN_OUT
from sekisho.detect.examples import content_of
from sekisho.detect.lookalikes import Twin
from sekisho.detect.memory import pair
from sekisho.detect.model import Model
from sekisho.detect.names import NAME_FITS
from sekisho.detect.progress import MATURE_LESSONS
from sekisho.detect.record import Addressee, Record
from sekisho.detect.robots import is_robot
from sekisho.detect.scene import Addressing, Knowledge, Scene, external
from sekisho.detect.signals import COLUMN, FILE_COLUMNS, Rows, add_content
from sekisho.detect.terms import fact, read
from sekisho.detect.verdict import Action, Assessment
from sekisho.mail.organizations import Organizations
from sekisho.settings import Settings

# The budget is a ceiling: mail that looks more right than wrong is not stopped to use it up.
LEAST_TO_HOLD, LEAST_TO_FLAG = 1.0, 0.0
MISTYPED_RISK = 0.9999
FEW_FIRST_CONTACTS = 50


class Assessor:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self._organizations = Organizations.of_site(settings)
        self._knowledge = Knowledge(self._organizations, model.memory, model.lookalikes, len(model.memory))
        self._robots = model.robots | set(settings.detection.robots)
        self._cuts = {robot: self._thresholds(robot) for robot in (False, True)}

    def assess(self, record: Record) -> dict[str, Assessment]:
        targets = external(record.recipients, self._organizations)
        if not targets:
            return {}
        if self._settings.detector == "cascade":
            return self.by_cascade(record, targets)
        found = {entry.address: Assessment() for entry in targets}
        if self._model.combiner:
            found = self._combined(self._model.combiner, record, targets)
        for address, assessment in found.items():
            twin = self._knowledge.twin(address)
            if twin and twin.mistyped and address not in self._model.vouched:
                found[address] = self._mistyped(record, address, twin, assessment)
        return found

    def knows(self, sender: str, recipient: str) -> bool:
        return self._knowledge.count(pair(fact(sender), fact(recipient))) > 0

    def by_cascade(self, record: Record, targets: list[Addressee]) -> dict[str, Assessment]:
        """The paper's rule: a recipient outside f(m) is held."""
        names = [self._organizations.of(entry.address) for entry in targets]
        distinct = list(dict.fromkeys(names))
        rulings = dict(
            zip(distinct, self._model.cascade.permits(content_of(read(record)), distinct), strict=True)
        )
        found = {}
        for entry, name in zip(targets, names, strict=True):
            risk, stage = rulings[name].risk, rulings[name].refused_by
            found[entry.address] = (
                Assessment(risk, Action.HOLD, (reasons.refused(stage, name),)) if stage else Assessment(risk)
            )
        return found

    def _thresholds(self, robot: bool) -> tuple[float, float]:
        combiner, budget = self._model.combiner, self._settings.detection
        if combiner is None:
            return inf, inf
        hold, flag = budget.hold_percent / 100, (budget.hold_percent + budget.flag_percent) / 100
        if len(self._model.lessons.real_messages()) < MATURE_LESSONS:
            hold /= 2  # so few messages say little about the one in a hundred
        recent = (combiner.people, combiner.robots) if robot else (combiner.people,)
        to_hold = max(LEAST_TO_HOLD, *(threshold(each, hold) for each in recent))
        to_flag = max(LEAST_TO_FLAG, *(threshold(each, flag) for each in recent))
        return to_hold, to_flag if budget.flag_percent else to_hold

    def _combined(
        self, combiner: Combiner, record: Record, targets: list[Addressee]
    ) -> dict[str, Assessment]:
        scene = Scene(self._knowledge, read(record))
        rows = scene.rows([Addressing(record.recipients, targets)])
        names = [self._organizations.of(entry.address) for entry in targets]
        add_content(rows, self._model.cascade, content_of(scene.reading), names)
        odds = combiner.log_odds(rows).tolist()
        to_hold, to_flag = self._cuts[is_robot(record.sender, self._robots)]
        found, wrong_file = {}, None
        for at, entry in enumerate(targets):
            risk, row = 1 / (1 + exp(-odds[at])), rows[at : at + 1]
            action = (
                Action.HOLD if odds[at] > to_hold else Action.FLAG if odds[at] > to_flag else Action.DELIVER
            )
            if action is Action.DELIVER:
                found[entry.address] = Assessment(risk)
            elif record.files and _blames_file(combiner, row, to_flag if action is Action.FLAG else to_hold):
                found[entry.address] = Assessment(risk, action, (reasons.wrong_file(scene, entry),))
                wrong_file = found[entry.address] if action is Action.HOLD else wrong_file
            else:
                if combiner.first_contacts < FEW_FIRST_CONTACTS and _is_named_first_contact(row):
                    action = Action.FLAG  # the trees have not seen enough of them to judge
                found[entry.address] = Assessment(risk, action, *reasons.explain(scene, entry, row[0]))
        if wrong_file:
            # If the file is the wrong one, it is wrong for everybody.
            for address, each in found.items():
                if each.action is not Action.HOLD:
                    found[address] = Assessment(
                        max(each.risk, wrong_file.risk), Action.HOLD, wrong_file.reasons
                    )
        return found

    def _mistyped(self, record: Record, address: str, twin: Twin, assessment: Assessment) -> Assessment:
        reason, suggestion = reasons.mistyped(self._knowledge, record.sender, address, twin)
        return Assessment(max(assessment.risk, MISTYPED_RISK), Action.HOLD, (reason,), suggestion)


def _blames_file(combiner: Combiner, row: Rows, cut: float) -> bool:
    """Whether the message would have passed without its attachments' signals."""
    without = row.copy()
    without[:, FILE_COLUMNS] = np.nan
    without[:, COLUMN["files"]] = 0
    return bool(row[0, COLUMN["file_doubt"]] > 0 and combiner.log_odds(without)[0] <= cut)


def _is_named_first_contact(row: Rows) -> bool:
    count, place, greeting, twin = row[
        0, [COLUMN[n] for n in ("known_count", "place", "greeting_fit", "twin_distance")]
    ]
    near = row[0, COLUMN["near_distance"]] <= 2
    return bool(not count and (place >= WRITTEN_OUT or greeting == NAME_FITS) and np.isnan(twin) and not near)
