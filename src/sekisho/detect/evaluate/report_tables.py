"""The tables of the evaluation, which the terminal and the HTML report both show."""

from collections.abc import Sequence
from dataclasses import dataclass

from sekisho.detect.evaluate.evaluation import Evaluation
from sekisho.detect.evaluate.outcomes import REAL, Trial
from sekisho.detect.evaluate.replay import RULES, Replay, Tally
from sekisho.detect.evaluate.report_words import Words
from sekisho.detect.evaluate.schedule import moment

COMPARED = ("paper", "best")
_RATES = (0.01, 0.05)


@dataclass(frozen=True, slots=True)
class Table:
    name: str  # the key of its title in `Words`
    columns: Sequence[tuple[str, str]]  # a heading that neighbours may share, and the column's own
    rows: Sequence[Sequence[str]]


def scope(replay: Replay, words: Words) -> str:
    plan = replay.schedule
    start = f"{moment(plan.start):%Y-%m-%d %H:%M}"
    return words["scope"].format(messages=replay.messages, cycles=plan.cycles, days=plan.days, start=start)


def tables(evaluation: Evaluation, words: Words) -> list[Table]:
    paper = [_overall(evaluation.replay, words), _organizations(evaluation.replay, words)]
    trial = evaluation.trial
    return [_caught(trial, words), _suspects(trial, words), *paper] if trial else paper


def _rates(tally: Tally) -> list[str]:
    return ["-" if share is None else f"{share:.1%}" for share in (tally.recall, tally.fallout)]


def _overall(replay: Replay, words: Words) -> Table:
    groups = {"all classes": slice(None), "without omega": slice(-1)}
    return Table(
        "overall",
        [("", words["rule"]), *((words[group], measure) for group in groups for measure in "RF")],
        [
            [
                words[rule],
                *(cell for part in groups.values() for cell in _rates(replay.tally(rule, classes=part))),
            ]
            for rule in RULES
        ],
    )


def _organizations(replay: Replay, words: Words) -> Table:
    def cells(part: slice) -> list[str]:
        tallies = [replay.tally(rule, classes=part) for rule in COMPARED]
        counts = (f"{sum(replay.sizes[part]):,}", f"{tallies[0].sent:,}")
        return [*counts, *(cell for tally in tallies for cell in _rates(tally))]

    names = [f"{i}. {name}" for i, name in enumerate(replay.classes[:-1], 1)] + ["ω"]
    return Table(
        "organizations",
        [
            *(("", words[key]) for key in ("organization", "size", "judged")),
            *((words[rule], measure) for rule in COMPARED for measure in "RF"),
        ],
        [
            *([name, *cells(slice(i, i + 1))] for i, name in enumerate(names)),
            [words["all classes"], *cells(slice(None))],
        ],
    )


def _caught(trial: Trial, words: Words) -> Table:
    def row(label: str, kind: str | None, count: int) -> list[str]:
        shares = (each.share(kind, rate) for each in trial.detectors.values() for rate in (None, *_RATES))
        return [words[label], f"{count:,}", *(f"{share:.1%}" for share in shares)]

    cases = trial.detectors["combined"]
    cuts = [words["as set"], *map(words["at"].format, _RATES)]
    return Table(
        "caught",
        [
            ("", words["kind"]),
            ("", words["cases"]),
            *((words[d], cut) for d in trial.detectors for cut in cuts),
        ],
        [
            row("real", REAL, cases.count(REAL)),
            *(row(kind, kind, cases.count(kind)) for kind in cases.mistakes()),
            row("mean", None, len(cases.kinds) - cases.count(REAL)),
        ],
    )


def _suspects(trial: Trial, words: Words) -> Table:
    return Table(
        "suspects",
        [("", words[key]) for key in ("date", "risk", "sender", "recipient", "subject", "reasons")],
        [
            [
                f"{moment(each.record.date):%Y-%m-%d}",
                f"{each.assessment.risk:.4f}",
                each.record.sender,
                each.address,
                each.record.subject,
                " ".join(reason.text(words.language) for reason in each.assessment.reasons),
            ]
            for each in trial.suspects
        ],
    )
