"""The evaluation as one HTML file that needs nothing else."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from sekisho.detect.evaluate.evaluation import Evaluation
from sekisho.detect.evaluate.report_figures import (
    accuracy_over_time,
    caught_against_false_holds,
    fallout_against_size,
)
from sekisho.detect.evaluate.report_tables import scope, tables
from sekisho.detect.evaluate.report_words import Words


def html_report(evaluation: Evaluation, words: Words) -> str:
    figures = {
        "overall": (accuracy_over_time(evaluation.replay, words), words["over time"]),
        "organizations": (fallout_against_size(evaluation.replay, words), words["by size"]),
    }
    if evaluation.trial:
        figures["caught"] = (caught_against_false_holds(evaluation.trial, words), words["curve"])
    pages = Environment(
        loader=PackageLoader("sekisho.detect.evaluate", "."), autoescape=True, undefined=StrictUndefined
    )
    return pages.get_template("report.html").render(
        words=words, scope=scope(evaluation.replay, words), tables=tables(evaluation, words), figures=figures
    )
