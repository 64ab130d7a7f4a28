"""`sekisho evaluate`: how the detectors would have done on an archive."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sekisho.cli.context import open_site
from sekisho.cli.output import JsonOption, print_json, print_remark, print_table, print_text, summary
from sekisho.errors import SekishoError

if TYPE_CHECKING:
    from sekisho.detect.evaluate.evaluation import Evaluation
    from sekisho.detect.evaluate.report_words import Words


def evaluate(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Archives of sent mail, or -.")],
    json: JsonOption = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The HTML report. Default: reports/evaluation.html in the home."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The first day judged. Default: the cycles end with the archive."),
    ] = None,
    cycle_days: Annotated[
        float | None,
        typer.Option(min=0.01, max=366, help="Days between trainings. Default: 7, less in a short archive."),
    ] = None,
    cycles: Annotated[int, typer.Option(min=1, max=1000, help="How many cycles are judged.")] = 16,
    organizations: Annotated[
        int, typer.Option(min=1, max=200, help="How many of the busiest get a row of their own.")
    ] = 17,
    content_only: Annotated[
        bool, typer.Option("--content-only", help="Only the paper's evaluation, which is much quicker.")
    ] = False,
) -> None:
    """Replay sent mail in date order, judging each cycle before learning it. The live model is left alone."""
    first_day = None if start is None else _epoch(start)
    site = open_site()
    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise SekishoError(f"--report {report} must name an .html file")  # and so never replaces an archive

    from sekisho.detect.evaluate.evaluation import Evaluation
    from sekisho.detect.evaluate.replay import external_mail, replay
    from sekisho.detect.evaluate.report import html_report
    from sekisho.detect.evaluate.report_words import Words
    from sekisho.detect.evaluate.schedule import Schedule
    from sekisho.detect.evaluate.trial import trial
    from sekisho.detect.train.importing import read_records
    from sekisho.detect.train.pool import pool
    from sekisho.store.files import private_file

    settings, words = site.settings, Words(site.settings.language)
    report = report or site.folder("reports") / "evaluation.html"
    # The report is opened first, so that a wrong path shows before the long work.
    with private_file(report) as page, pool(settings.training) as workers:
        records, read = read_records(paths, settings, workers)
        for line in read.lines():
            print_remark(line)
        schedule = Schedule.fitting([record.date for record in records], first_day, cycle_days, cycles)
        paper = replay(external_mail(records, settings), settings, schedule, organizations)
        tried = None if content_only else trial(records, settings, schedule, workers)
        if tried and not tried.detectors["combined"].mistakes():
            print_remark("No mistake could be simulated: the senders have too few contacts.")
            tried = None
        evaluation = Evaluation(paper, tried)
        page.write(html_report(evaluation, words).encode(errors="replace"))
    if json:
        print_json(evaluation.to_json(settings.language) | {"report": str(report)})
    else:
        _print(evaluation, words)
    print_remark(f"The report, with its figures, is in {report}")


def _epoch(text: str) -> float:
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        raise SekishoError(f"--start {text!r} is not a date; write it like 2026-04-01") from None
    return (date if date.tzinfo else date.replace(tzinfo=UTC)).timestamp()


def _print(evaluation: "Evaluation", words: "Words") -> None:
    from sekisho.detect.evaluate.report_tables import scope, tables

    print_text(scope(evaluation.replay, words))
    for table in tables(evaluation, words):
        print_text(f"\n{words[table.name]}")
        groups, headings = zip(*table.columns, strict=True)
        above = [group * (groups.index(group) == i) for i, group in enumerate(groups)]
        rows = [[summary(cell, 48) for cell in row] for row in table.rows]
        print_table(above if any(above) else (), [headings, *rows])
