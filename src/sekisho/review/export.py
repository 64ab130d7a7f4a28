"""A review's results as a folder: the relevant originals, a table of every item, the log, and a report."""

import csv
import hashlib
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sekisho.errors import SekishoError
from sekisho.progress import track
from sekisho.review.decisions import Progress
from sekisho.review.desk import load_index
from sekisho.review.plan import Plan
from sekisho.review.ranking import rank
from sekisho.store import audit, review_labels, reviews
from sekisho.store.review_labels import Decision
from sekisho.store.reviews import Copy, Review
from sekisho.store.site import Site
from sekisho.text.safe import one_line, spreadsheet

_COLUMNS = (
    *("id", "sha256", "source", "title", "duplicate_of", "decision", "decided_by", "decided_at"),
    *("score", "model_label", "model_probability", "validation_sample", "unreadable", "file"),
)
_LOG_COLUMNS = ("id", "decision", "decided_by", "decided_at", "undone_at")
_UNSAFE_IN_NAMES = re.compile(r"[^\w.-]")


def export(site: Site, review: Review, folder: Path, actor: str, with_predicted: bool = False) -> Progress:
    """The folder appears whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SekishoError(f"{folder} already exists and is not empty; name a new folder with --output")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    log = review_labels.log(site, review.key)
    standing = {decision.row: decision for decision in log if decision.undone_at is None}
    labels = {row: decision.relevant for row, decision in standing.items()}
    state = Progress(review.size, labels, review_labels.latest_sample(site, review.key))
    predicted = {row: p for row, p in review_labels.predicted(site, review.key).items() if row not in labels}
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".draft-") as temporary:
        draft = Path(temporary)
        items = _items(site, review, state, standing, predicted, draft, with_predicted)
        _write_csv(draft / "documents.csv", _COLUMNS, items)
        ids = {document.row: document.id for document in reviews.read(site, review, _rows(log), False)}
        entries = ((ids[each.row], *_decided(each), _when(each.undone_at)) for each in log)
        _write_csv(draft / "decisions.csv", _LOG_COLUMNS, entries)
        report = _report(site, review, state, standing.values(), predicted.values())
        (draft / "report.md").write_text(report, encoding="utf-8")
        folder.mkdir(mode=0o700, exist_ok=True)
        for made in draft.iterdir():
            made.rename(folder / made.name)
    audit.record(site, actor, "review-export", detail=review.name)
    return state


def file_name(copy: Copy) -> str:
    """Its place in the collection keeps it unique, also where a file system ignores letter case."""
    return _UNSAFE_IN_NAMES.sub("_", f"{copy.position + 1:06}-{copy.id[:50]}{copy.suffix[:12]}")


def _items(
    site: Site,
    review: Review,
    state: Progress,
    standing: dict[int, Decision],
    predicted: dict[int, float],
    draft: Path,
    with_predicted: bool,
) -> Iterator[Sequence[object]]:
    scores = rank(load_index(site, review), state.labels, Plan.of_json(review.plan)).scores
    sample = set(state.sample.rows if state.sample else ())
    for document in track(reviews.read(site, review, range(review.size), False), "Exporting", review.size):
        row = document.row
        chance = predicted.get(row)
        if row in state.labels:
            folder = "relevant" if state.labels[row] else ""
        elif document.unreadable:
            folder = "unreadable"
        else:
            folder = "model-labelled" if with_predicted and predicted.get(row, 0) > 0.5 else ""
        for copy in document.copies:
            file = f"{folder}/{file_name(copy)}" if folder and copy.sha256 else ""
            if file:
                _save(reviews.original(site, review, row, copy), copy, draft / file)
            yield (
                *(copy.id, copy.sha256, copy.source, document.title),
                document.id if copy.id != document.id else "",
                *_decided(standing.get(row)),
                "" if scores is None else round(float(scores[row]), 6),
                *(("", "") if chance is None else (_word(chance > 0.5), round(chance, 6))),
                "yes" if row in sample else "",
                "; ".join(document.unreadable),
                file,
            )


def _save(original: bytes, copy: Copy, path: Path) -> None:
    if hashlib.sha256(original).hexdigest() != copy.sha256:
        raise SekishoError(f"the stored original of {copy.id} no longer matches its hash; restore a backup")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(original)


def _report(
    site: Site, review: Review, state: Progress, decisions: Iterable[Decision], chances: Iterable[float]
) -> str:
    templates = Environment(
        loader=PackageLoader("sekisho.review", "reports"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["code"] = lambda text: "`" + one_line(text).replace("`", "'") + "`"
    templates.filters |= {"when": _when, "percent": "{:.1%}".format, "number": "{:,.0f}".format}
    unreadable = reviews.unreadable_rows(site, review)
    return templates.get_template(f"{site.settings.language}.md.jinja").render(
        review=review,
        plan=Plan.of_json(review.plan),
        state=state,
        recall=state.recall,
        sample_found=sum(state.labels.get(row, False) for row in state.sample.rows) if state.sample else 0,
        items=reviews.count_copies(site, review),
        unreadable=len(unreadable),
        unreadable_left=sum(row not in state.labels for row in unreadable),
        reviewers=Counter(decision.reviewer for decision in decisions),
        predicted=Counter(chance > 0.5 for chance in chances),
        now=datetime.now().timestamp(),
        version=version("sekisho"),
    )


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # The byte order mark tells Excel the encoding; quotes keep a cell whole where it splits at semicolons.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerow(header)
        cells = ([spreadsheet(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)


def _rows(log: Iterable[Decision]) -> list[int]:
    return sorted({decision.row for decision in log})


def _decided(decision: Decision | None) -> tuple[str, str, str]:
    return (_word(decision.relevant), decision.reviewer, _when(decision.at)) if decision else ("", "", "")


def _word(relevant: bool) -> str:
    return "relevant" if relevant else "irrelevant"


def _when(at: float | None) -> str:
    return "" if at is None else datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")
