"""Table 4 of Mito and Sasaki on two similar livedoor sources, and gain curves on three Enron categories."""

from statistics import mean

import numpy as np

from benchmarks import harness
from sekisho.review import simulate
from sekisho.review.indexing import build_index
from sekisho.review.plan import Plan, Strategy
from sekisho.review.rows import Columns
from sekisho.review.sources import read_collection

SOURCES = ("it-life-hack", "kaden-channel")  # both write about gadgets
CATEGORIES = {"3,6,": "California energy crisis", "3,1,": "Regulations", "3,10,": "Legal advice"}
SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)
OPENING = 300  # characters; further down, each source's own footers give it away


def table_4(folder, seeds):
    articles = [
        (source, path.read_text(encoding="utf-8").split("\n", 3)[2:])
        for source in SOURCES
        for path in sorted((folder / source).glob(f"{source}-*.txt"))
    ]
    truth = np.array([source == SOURCES[0] for source, _ in articles])
    columns = []
    for texts in ([text for _, text in articles], [("", body[:OPENING]) for _, (_, body) in articles]):
        index = build_index(texts)
        columns.append([simulate.accuracies(index, truth, seed) for seed in seeds])
    harness.table(
        f"Accuracy, {' against '.join(SOURCES)}: {len(truth):,} articles, mean of {len(seeds)} seeds",
        ["Classifier", "Whole articles", f"First {OPENING} characters, no title"],
        [[name, *(f"{mean(run[name] for run in runs):.1%}" for runs in columns)] for name in columns[0][0]],
    )


def gain_curves(folder, seeds, batch):
    placed = list(read_collection([str(path) for path in sorted(folder.glob("*/*.txt"))], Columns()))
    index = build_index(each.document.indexed for each in placed if each.is_first)
    rows = []
    for prefix, name in CATEGORIES.items():
        truth = np.zeros(len(index), bool)
        for each in placed:
            categories = (folder / each.document.source).with_suffix(".cats").read_text().split()
            truth[each.row] |= any(line.startswith(prefix) for line in categories)
        for strategy in Strategy:
            orders = [
                simulate.replay(
                    index, truth, Plan(strategy, seed=seed), simulate.starting_labels(truth, seed), batch
                )
                for seed in seeds
            ]
            found = [mean(simulate.found_after(order, truth, share) for order in orders) for share in SHARES]
            read = mean(simulate.reading_for(order, truth, 0.95) for order in orders) / len(truth)
            rows.append([f"{name} ({truth.sum()})", strategy, *(f"{value:.0%}" for value in (*found, read))])
    harness.table(
        f"Recall after reading a share of {len(index):,} messages, mean of {len(seeds)} seeds",
        ["Category (relevant)", "Strategy", *(f"{share:.0%}" for share in SHARES), "Read for 95%"],
        rows,
    )


def main():
    arguments = harness.parser(__doc__).parse_args()
    with harness.workspace() as work:
        table_4(harness.unpack(arguments.data, "livedoor.tar.xz", work), range(1 if arguments.quick else 5))
        enron = harness.unpack(arguments.data, "enron-categories.tar.xz", work)
        gain_curves(enron, range(1 if arguments.quick else 3), 200 if arguments.quick else 10)


if __name__ == "__main__":
    main()
