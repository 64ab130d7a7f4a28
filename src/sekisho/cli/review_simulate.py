"""`sekisho review simulate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import typer

from sekisho.cli.output import JsonOption, print_json, print_remark, print_table, print_text
from sekisho.cli.review_options import IdColumn, Irrelevant, Relevant, Seed, TextColumns
from sekisho.errors import SekishoError
from sekisho.progress import track
from sekisho.review.plan import Plan, Strategy

_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)
_RECALLS = (0.8, 0.95, 1.0)


def simulate(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A CSV or JSON Lines table.")],
    label_column: Annotated[str, typer.Option(metavar="C", help="The column with 1 for relevant, else 0.")],
    id_column: IdColumn = "",
    text_column: TextColumns = None,
    strategy: Annotated[list[Strategy] | None, typer.Option(help="Repeatable. Default: all.")] = None,
    batch: Annotated[int, typer.Option(min=1, metavar="N", help="Decisions between two rankings.")] = 10,
    runs: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Runs, each with the next seed.")
    ] = 1,
    seed: Seed = 0,
    relevant: Relevant = None,
    irrelevant: Irrelevant = None,
    search: Annotated[str, typer.Option(metavar="PHRASE", help="Start from these words.")] = "",
    accuracy: Annotated[
        bool, typer.Option(help="Also compare naive Bayes, AROW and active learning.")
    ] = True,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the gain curves, as .png, .svg or .pdf.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Replay a collection that is already labelled. It needs no site, and stores nothing.

    A run starts from the ids or the phrase given, or else from a random relevant and irrelevant document.
    """
    from sekisho.review import simulate as simulation
    from sekisho.review.ranking import check_phrase
    from sekisho.review.rows import Columns

    if chart and (chart.suffix.lower() not in (".png", ".svg", ".pdf") or not chart.parent.is_dir()):
        raise SekishoError(f"--chart {chart}: name a .png, .svg or .pdf file in a folder that exists")
    collection = simulation.read_labelled(path, Columns(id_column, tuple(text_column or ()), label_column))
    index, truth = collection.index, collection.truth
    check_phrase(index, search)
    given = simulation.given_labels(collection, relevant or [], irrelevant or [])
    ids = {row: id for id, row in reversed(list(collection.rows.items()))}
    seeds = range(seed, seed + runs)
    results: dict[str, list[dict[str, Any]]] = {}
    for chosen, each in track(
        [(s, n) for s in dict.fromkeys(strategy or Strategy) for n in seeds], "Replaying"
    ):
        start = given if given or search else simulation.starting_labels(truth, each)
        order = simulation.replay(index, truth, Plan(chosen, search, seed=each), start, batch)
        result = {
            "strategy": chosen,
            "seed": each,
            "documents": len(truth),
            "relevant": int(truth.sum()),
            "read_for_recall": {str(r): simulation.reading_for(order, truth, r) for r in _RECALLS},
            "recall_after_share": {str(s): simulation.found_after(order, truth, s) for s in _SHARES},
            "order": [ids[row] for row in order],
            "found": truth[order].cumsum().tolist(),
        }
        results.setdefault(chosen, []).append(result)
        if as_json:
            print_json(result)
    if not as_json:
        _print_gains(results, len(truth), int(truth.sum()))
    if chart:
        _draw(results, chart)
    if accuracy and min(truth.sum(), (~truth).sum()) < simulation.FEWEST_FOR_ACCURACY:
        print_remark(f"Comparing accuracy needs {simulation.FEWEST_FOR_ACCURACY} documents of each class.")
    elif accuracy:
        tables = [simulation.accuracies(index, truth, each) for each in track(seeds, "Classifying", runs)]
        means = {method: mean(table[method] for table in tables) for method in tables[0]}
        if as_json:
            print_json({"accuracy": means})
        else:
            print_text()
            print_table(("CLASSIFIER", "ACCURACY"), [(method, f"{a:.1%}") for method, a in means.items()])


def _print_gains(results: Mapping[str, Sequence[Mapping[str, Any]]], size: int, relevant: int) -> None:
    print_text(f"{size:,} documents, {relevant:,} relevant.")
    for heading, field, points, whole in (
        ("FOUND AFTER READING", "recall_after_share", _SHARES, 1),
        ("READ TO FIND", "read_for_recall", _RECALLS, size),
    ):
        lines = [
            (strategy, *(f"{mean(run[field][str(point)] for run in runs) / whole:.1%}" for point in points))
            for strategy, runs in results.items()
        ]
        print_text()
        print_table((heading, *(f"{point:.0%}" for point in points)), lines)


def _draw(results: Mapping[str, Sequence[Mapping[str, Any]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for number, (strategy, runs) in enumerate(results.items()):
        for run in runs:
            axes.plot([0, *run["found"]], color=f"C{number}", label=str(strategy) if run is runs[0] else None)
    axes.set(xlabel="Documents read", ylabel="Relevant documents found")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)
