"""`sekisho review`: find the relevant documents of a collection with the least reading.

Scripts call these commands in a loop, so each imports only what it needs.
"""

import sys
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from sekisho.cli.context import open_site, operator
from sekisho.cli.output import JsonOption, local_time, print_json, print_remark, print_table, print_text
from sekisho.cli.review_options import IdColumn, Irrelevant, Name, Relevant, Reviewer, Seed, TextColumns
from sekisho.cli.review_simulate import simulate
from sekisho.errors import SekishoError
from sekisho.review import decisions
from sekisho.review.plan import Plan, Strategy
from sekisho.store import audit, review_labels, reviews
from sekisho.store.reviews import StoredDocument

app = typer.Typer()

_STRATEGY_HELP = "relevance reads the highest score first; mm-ms, what teaches the classifier most."
_SEARCH_HELP = "Start with the documents that have these words."


@app.command()
def create(
    name: Name,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Mail, documents, or a CSV or JSON Lines table.")
    ],
    id_column: IdColumn = "",
    text_column: TextColumns = None,
    strategy: Annotated[Strategy, typer.Option(help=_STRATEGY_HELP)] = Strategy.RELEVANCE,
    search: Annotated[str, typer.Option(metavar="PHRASE", help=_SEARCH_HELP)] = "",
    random_start: Annotated[
        int, typer.Option(min=0, metavar="N", help="Start with a random sample of this size.")
    ] = 0,
    seed: Seed = 0,
) -> None:
    """Load a collection."""
    from sekisho.review import loading
    from sekisho.review.desk import load_index
    from sekisho.review.ranking import phrase_columns
    from sekisho.review.rows import Columns

    site = open_site()
    plan = Plan(strategy, search.strip(), random_start, seed)
    review = loading.create(site, name, paths, Columns(id_column, tuple(text_column or ())), plan, operator())
    duplicates = reviews.count_copies(site, review) - review.size
    print_text(f"Loaded {review.size:,} documents into {name}; duplicates of them: {duplicates:,}.")
    if unreadable := reviews.unreadable_rows(site, review):
        print_text(
            f"With content that cannot be read: {len(unreadable):,}. See `sekisho review unreadable {name}`."
        )
    if plan.search and not len(phrase_columns(load_index(site, review), plan.search)):
        print_remark(f"No document has any word of the phrase; try `sekisho review change {name} --search`.")
    print_remark(f"Start reading with `sekisho review read {name}`, or on the review page.")


@app.command("next")
def next_documents(
    name: Name,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many documents.")] = 10,
    reviewer: Reviewer = "",
    as_json: JsonOption = False,
) -> None:
    """The documents to read next. They are kept from other reviewers for a while."""
    from sekisho.review.desk import Desk

    site = open_site()
    review = reviews.get(site, name)
    lines = []
    handed = 0
    for handout in Desk(site, review).hand_out(review, reviewer or operator(), count):
        handed += 1
        document, score = handout.document, handout.score
        if as_json:
            ranked = {"score": score, "words": handout.words, "validation_sample": handout.is_sample}
            print_json({**_described(document), **ranked, "text": document.text})
        else:
            shown = "sample" if handout.is_sample else "-" if score is None else f"{score:.3f}"
            lines.append((document.id, shown, (document.title or document.text)[:100]))
    if not handed:
        print_remark("Nothing is left: every document is decided, or with another reviewer.")
    elif lines:
        print_table(("ID", "SCORE", "TITLE"), lines)


@app.command()
def show(name: Name, id: Annotated[str, typer.Argument(metavar="ID", help="The document.")]) -> None:
    """Print one document."""
    from sekisho.cli.review_loop import print_document

    site = open_site()
    review = reviews.get(site, name)
    (document,) = reviews.read(site, review, list(reviews.rows_of(site, review, [id]).values()))
    print_document(document, [], len(document.text))


@app.command()
def label(
    name: Name, relevant: Relevant = None, irrelevant: Irrelevant = None, reviewer: Reviewer = ""
) -> None:
    """Record decisions: all of them, or none if an id is wrong. A later decision replaces an earlier one."""
    if not relevant and not irrelevant:
        raise SekishoError("name at least one document with --relevant ID or --irrelevant ID")
    site = open_site()
    review = reviews.get(site, name)
    count = decisions.label(site, review, reviewer or operator(), relevant or [], irrelevant or [])
    state = decisions.progress(site, review)
    print_text(f"Recorded {count:,}. Read {state.read:,} of {state.size:,}; relevant: {state.found:,}.")


@app.command()
def undo(name: Name, reviewer: Reviewer = "") -> None:
    """Take back your latest decision."""
    site = open_site()
    review = reviews.get(site, name)
    row = review_labels.undo(site, review.key, reviewer or operator())
    if row is None:
        raise SekishoError(f"{reviewer or operator()} has no decision to take back")
    print_text(f"Took back the decision on {next(reviews.read(site, review, [row], False)).id}.")


@app.command()
def read(name: Name, reviewer: Reviewer = "") -> None:
    """Read and decide in the terminal, one key for each decision."""
    from sekisho.cli.review_loop import run

    site = open_site()
    run(site, reviews.get(site, name), reviewer or operator())


@app.command()
def sample(
    name: Name,
    size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: enough to show review.target_recall.")
    ] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Give up the sample that is being read.")] = False,
) -> None:
    """Draw a random sample of the unread documents, to estimate recall. It is read next."""
    site = open_site()
    review = reviews.get(site, name)
    if cancel:
        decisions.cancel_sample(site, review)
        print_text("Cancelled the sample. The decisions made in it stand.")
        return
    drawn = decisions.draw_sample(site, review, size)
    print_text(
        f"Drew {drawn:,} documents. Once they are read, `sekisho review status {name}` shows the recall."
    )


@app.command()
def status(name: Name, as_json: JsonOption = False) -> None:
    """Progress and estimated recall."""
    site = open_site()
    review = reviews.get(site, name)
    state = decisions.progress(site, review)
    unreadable = reviews.unreadable_rows(site, review)
    chances = [p for row, p in review_labels.predicted(site, review.key).items() if row not in state.labels]
    recall = state.recall
    counts = {
        "documents": state.size,
        "duplicates": reviews.count_copies(site, review) - state.size,
        "read": state.read,
        "relevant": state.found,
        "relevant_in_last_50": sum(list(state.labels.values())[-50:]),
        "unread": state.size - state.read,
        "unreadable": len(unreadable),
        "unreadable_undecided": sum(row not in state.labels for row in unreadable),
        "model_labelled": len(chances),
        "model_labelled_relevant": sum(chance > 0.5 for chance in chances),
        "sample": len(state.sample.rows) if state.sample else 0,
        "sample_unread": len(state.sample_unread),
    }
    if as_json:
        print_json({"name": name, **review.plan, **counts, "recall": recall and asdict(recall)})
        return
    if recall:
        estimate = f"{recall.estimate:.1%} (95% interval {recall.low:.1%} to {recall.high:.1%})"
    elif state.sample_unread:
        estimate = "unknown until the sample is read"
    else:
        estimate = f"unknown; when finds become rare, run `sekisho review sample {name}`"
    always = ("documents", "read", "relevant", "unread")
    lines = [
        (key.replace("_", " ").capitalize(), f"{n:,}") for key, n in counts.items() if n or key in always
    ]
    print_table((), [("Strategy", review.plan["strategy"]), *lines, ("Recall", estimate)])


@app.command()
def unreadable(name: Name, as_json: JsonOption = False) -> None:
    """List the documents with content that a person must open."""
    site = open_site()
    review = reviews.get(site, name)
    labels = review_labels.labels(site, review.key)
    lines = []
    for document in reviews.read(site, review, reviews.unreadable_rows(site, review), False):
        if as_json:
            print_json({**_described(document), "relevant": labels.get(document.row)})
        else:
            decision = {True: "relevant", False: "irrelevant", None: "-"}[labels.get(document.row)]
            lines.append((document.id, decision, document.copies[0].source, "; ".join(document.unreadable)))
    if not as_json:
        print_table(("ID", "DECISION", "SOURCE", "CAUSE"), lines)


@app.command()
def predict(
    name: Name,
    self_train: Annotated[
        bool, typer.Option("--self-train", help="First learn from the model's own labels. This can do harm.")
    ] = False,
) -> None:
    """Let the model label the unread documents. Its labels are kept apart from people's."""
    from sekisho.review import desk

    site = open_site()
    chances = desk.predict(site, reviews.get(site, name), self_train).values()
    print_text(
        f"The model labelled {len(chances):,} unread documents; relevant: {sum(p > 0.5 for p in chances):,}."
    )


@app.command()
def export(
    name: Name,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="A new folder. Default: NAME-DATE-TIME."),
    ] = None,
    model_labelled: Annotated[
        bool, typer.Option("--model-labelled", help="Also the originals that only the model calls relevant.")
    ] = False,
) -> None:
    """Write the relevant originals, a table of all documents, and a report of the method."""
    from sekisho.review.export import export

    site = open_site()
    folder = output or Path(f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    state = export(site, reviews.get(site, name), folder, operator(), model_labelled)
    print_remark(
        f"Relevant documents: {state.found:,}. They are in this folder, with report.md and documents.csv:"
    )
    print_text(str(folder))


@app.command()
def change(
    name: Name,
    strategy: Annotated[Strategy | None, typer.Option(help=_STRATEGY_HELP)] = None,
    search: Annotated[str | None, typer.Option(metavar="PHRASE", help=_SEARCH_HELP)] = None,
) -> None:
    """Change the strategy or the search phrase."""
    from sekisho.review.desk import load_index
    from sekisho.review.ranking import check_phrase

    if strategy is None and search is None:
        raise SekishoError("give --strategy or --search")
    site = open_site()
    review = reviews.get(site, name)
    old = Plan.of_json(review.plan)
    new = replace(
        old, strategy=strategy or old.strategy, search=old.search if search is None else search.strip()
    )
    check_phrase(load_index(site, review), new.search)
    reviews.set_plan(site, review, asdict(new))
    summary = f"{name}: from {old.strategy} {old.search!r} to {new.strategy} {new.search!r}"
    audit.record(site, operator(), "review-change", detail=summary)
    print_text(f"Changed {summary}.")


@app.command("list")
def list_reviews(as_json: JsonOption = False) -> None:
    """List the reviews."""
    site = open_site()
    lines = []
    for review in reviews.every(site):
        state = decisions.progress(site, review)
        if as_json:
            print_json(
                {"name": review.name, "documents": state.size, "read": state.read, "relevant": state.found}
            )
        lines.append((review.name, local_time(review.created_at), state.size, state.read, state.found))
    if not as_json:
        print_table(("NAME", "CREATED", "DOCUMENTS", "READ", "RELEVANT"), lines)


@app.command()
def delete(name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Erase a review, with its copies of the documents and its decisions."""
    site = open_site()
    review = reviews.get(site, name)
    if not yes and not (
        sys.stdin.isatty() and typer.confirm(f"Erase {name} and every decision in it?", err=True)
    ):
        raise SekishoError("nothing was erased; add --yes to erase it without a question")
    reviews.delete(site, review)
    audit.record(site, operator(), "review-delete", detail=name)
    print_text(f"Erased {name}.")


app.command()(simulate)


def _described(document: StoredDocument) -> dict[str, object]:
    return {
        "id": document.id,
        "title": document.title,
        "source": document.copies[0].source,
        "headers": document.facts,
        "duplicates": [copy.id for copy in document.copies[1:]],
        "unreadable": document.unreadable,
    }
