"""A model and a budget applied to one message: the risk, action and reasons for each external recipient."""

from dataclasses import replace
from math import exp, inf

import numpy as np

from sekisho.detect import reasons
from sekisho.detect.combiner import Combiner, threshold
from sekisho.detect.model import Model
from sekisho.detect.progress import MATURE_LESSONS
from sekisho.detect.record import Addressee, Record
from sekisho.detect.signals.columns import COLUMN, Rows, add_content
from sekisho.detect.signals.context import WRITTEN_OUT
from sekisho.detect.signals.knowledge import Knowledge
from sekisho.detect.signals.lookalikes import Twin
from sekisho.detect.signals.memory import pair
from sekisho.detect.signals.names import COMPANY_FITS, NAME_FITS
from sekisho.detect.signals.reading import read
from sekisho.detect.signals.scene import Addressing, Scene, external
from sekisho.detect.signals.terms import fact
from sekisho.detect.train.examples import content_of
from sekisho.detect.train.robots import is_robot
from sekisho.detect.verdict import Action, Assessment
from sekisho.mail.organizations import Organizations
from sekisho.settings import Settings

# The budget is a ceiling: mail that looks more right than wrong is not stopped to use it up.
LEAST_TO_HOLD, LEAST_TO_FLAG = 1.0, 0.0
MISTYPED_RISK, PLAIN_RISK = 0.9999, 0.99
PLAIN_LEAD = 0.1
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
        combiner = self._model.combiner
        found = self._combined(combiner, record, targets) if combiner else self._plain_cases(record, targets)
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

    def _rows(self, record: Record, targets: list[Addressee]) -> tuple[Scene, Rows]:
        scene = Scene(self._knowledge, read(record))
        rows = scene.rows([Addressing(record.recipients, targets)])
        names = [self._organizations.of(entry.address) for entry in targets]
        add_content(rows, self._model.cascade, content_of(scene.reading), names)
        return scene, rows

    def _plain_cases(self, record: Record, targets: list[Addressee]) -> dict[str, Assessment]:
        scene, rows = self._rows(record, targets)
        return {
            entry.address: Assessment(PLAIN_RISK, Action.HOLD, *reasons.explain(scene, entry, row))
            if _is_plainly_for_another(row)
            else Assessment()
            for entry, row in zip(targets, rows, strict=True)
        }

    def _combined(
        self, combiner: Combiner, record: Record, targets: list[Addressee]
    ) -> dict[str, Assessment]:
        scene, rows = self._rows(record, targets)
        odds = combiner.log_odds(rows)
        to_hold, to_flag = self._cuts[is_robot(record.sender, self._robots)]
        by_file = [False] * len(targets)
        if record.files and (doubted := (odds > to_flag) & (rows[:, COLUMN["file_doubt"]] > 0)).any():
            # A file is to blame if the message would have fared better without its attachments.
            bare = combiner.log_odds(self._rows(replace(record, files=()), targets)[1])
            by_file = (doubted & (bare <= np.where(odds > to_hold, to_hold, to_flag))).tolist()
        found, wrong_file = {}, None
        for entry, row, each, is_by_file in zip(targets, rows, odds.tolist(), by_file, strict=True):
            risk = 1 / (1 + exp(-each))
            action = Action.HOLD if each > to_hold else Action.FLAG if each > to_flag else Action.DELIVER
            if action is Action.DELIVER:
                found[entry.address] = Assessment(risk)
            elif is_by_file:
                found[entry.address] = Assessment(risk, action, (reasons.wrong_file(scene, entry),))
                wrong_file = found[entry.address] if action is Action.HOLD else wrong_file
            else:
                if combiner.first_contacts < FEW_FIRST_CONTACTS and _is_named_first_contact(row):
                    action = Action.FLAG  # the trees have not seen enough of them to judge
                found[entry.address] = Assessment(risk, action, *reasons.explain(scene, entry, row))
        # If the file is the wrong one, it is wrong for everybody.
        return {a: _held_with(wrong_file, each) for a, each in found.items()} if wrong_file else found

    def _mistyped(self, record: Record, address: str, twin: Twin, assessment: Assessment) -> Assessment:
        reason, suggestion = reasons.mistyped(self._knowledge, record.sender, address, twin)
        files = (each for each in assessment.reasons if each.code == reasons.WRONG_ATTACHMENT)
        return Assessment(max(assessment.risk, MISTYPED_RISK), Action.HOLD, (reason, *files), suggestion)


def _held_with(cause: Assessment, own: Assessment) -> Assessment:
    if own.action is not Action.HOLD:
        return Assessment(max(own.risk, cause.risk), Action.HOLD, cause.reasons)
    return replace(own, reasons=tuple(dict.fromkeys(own.reasons + cause.reasons)))


def _is_plainly_for_another(row: Rows) -> bool:
    """For a site with no combiner yet: both the greeting and the text are those of another organization."""
    signal = dict(zip(COLUMN, row.tolist(), strict=True))
    return (
        signal["greeting_fit"] < COMPANY_FITS
        and not signal["others_greeting_fit"] >= COMPANY_FITS
        and not signal["place"]
        and signal["rivals_greeting"] > 2 * signal["address_greeting"]
        and signal["rivals_text"] > 2 * signal["organization_text"] + PLAIN_LEAD
    )


def _is_named_first_contact(row: Rows) -> bool:
    count, place, greeting, twin, nearest = row[
        [COLUMN[n] for n in ("known_count", "place", "greeting_fit", "twin_distance", "near_distance")]
    ]
    is_named = place >= WRITTEN_OUT or greeting == NAME_FITS
    return bool(not count and is_named and np.isnan(twin) and not nearest <= 2)
