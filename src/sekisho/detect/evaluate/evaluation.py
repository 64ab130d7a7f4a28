"""The results of `evaluate`, and their form in JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from sekisho.detect.evaluate.outcomes import REAL, Outcomes, Trial
from sekisho.detect.evaluate.replay import RULES, Replay, Tally
from sekisho.detect.evaluate.schedule import moment

FALSE_HOLDS = (0.005, 0.01, 0.02, 0.05)
CURVE = (0.001, 0.002, 0.003, 0.005, 0.007, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2)


@dataclass(frozen=True, slots=True)
class Evaluation:
    replay: Replay
    trial: Trial | None  # it has both real mail and mistakes

    def to_json(self, language: str) -> dict[str, Any]:
        replay, schedule = self.replay, self.replay.schedule

        def rules(**part: slice) -> dict[str, Any]:
            return {rule: _tally(replay.tally(rule, **part)) for rule in RULES}

        return {
            "start": moment(schedule.start).isoformat(),
            "cycle_days": schedule.days,
            "messages": replay.messages,
            "overall": rules(),
            "organizations": [
                {"organization": name, "size": size, **rules(classes=slice(i, i + 1))}
                for i, (name, size) in enumerate(zip(replay.classes, replay.sizes, strict=True))
            ],
            "cycles": [
                {"start": moment(schedule.beginning(i)).isoformat(), **rules(cycles=slice(i, i + 1))}
                for i in range(schedule.cycles)
            ],
            "detectors": self.trial and {name: _caught(each) for name, each in self.trial.detectors.items()},
            "suspects": [
                {
                    "message_id": each.record.message_id,
                    "date": moment(each.record.date).isoformat(),
                    "sender": each.record.sender,
                    "subject": each.record.subject,
                    "address": each.address,
                    "risk": each.assessment.risk,
                    "reasons": [{"code": r.code, "text": r.text(language)} for r in each.assessment.reasons],
                    "suggestion": each.assessment.suggestion,
                }
                for each in (self.trial.suspects if self.trial else ())
            ],
        }


def _tally(tally: Tally) -> dict[str, Any]:
    return {"recall": tally.recall, "fallout": tally.fallout, **asdict(tally)}


def _caught(outcomes: Outcomes) -> dict[str, Any]:
    def shares(kind: str | None) -> dict[str, Any]:
        at = {str(rate): outcomes.share(kind, rate) for rate in FALSE_HOLDS}
        return {"held": outcomes.share(kind), "at_false_holds": at}

    return {
        "real": {"count": outcomes.count(REAL), **shares(REAL)},
        "mistakes": {kind: {"count": outcomes.count(kind), **shares(kind)} for kind in outcomes.mistakes()},
        "mean": shares(None),
        "curve": [{"false_holds": rate, "caught": outcomes.share(None, rate)} for rate in CURVE],
    }
