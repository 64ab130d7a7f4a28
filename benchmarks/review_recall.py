"""How often the 95% interval holds the true recall, in replays of the six literature reviews."""

from statistics import mean

import numpy as np

from benchmarks import harness
from benchmarks.review import COLUMNS
from sekisho.review import simulate
from sekisho.review.plan import Plan
from sekisho.review.recall import estimate_recall, sample_size

STOPS = (0.5, 0.8, 0.95)  # the true recall at which the sample is drawn
SIZES = (50, 200, None)  # None is the size that `review sample` chooses


def trials(order, truth, stop, size, runs, random):
    """Whether each interval held the truth, its width, and the size of the sample."""
    before = order[: simulate.reading_for(order, truth, stop)].tolist()
    labels = {row: bool(truth[row]) for row in before}
    rest = np.setdiff1d(np.arange(len(truth)), before)
    size = min(size or sample_size(sum(labels.values()), len(rest), 0.8), len(rest))
    for _ in range(runs):
        sample = random.choice(rest, size, replace=False).tolist()
        known = labels | {row: bool(truth[row]) for row in sample}
        recall = estimate_recall(len(truth), known, before, sample)
        yield recall.low <= sum(known.values()) / truth.sum() <= recall.high, recall.high - recall.low, size


def main():
    arguments = harness.parser(__doc__).parse_args()
    runs, batch = (5, 100) if arguments.quick else (500, 10)
    random = np.random.default_rng(0)
    results = {(stop, size): [] for stop in STOPS for size in SIZES}
    with harness.workspace() as work:
        for path in sorted(harness.unpack(arguments.data, "screening.tar.xz", work).glob("*.csv")):
            collection = simulate.read_labelled(path, COLUMNS)
            truth = collection.truth
            order = simulate.replay(
                collection.index, truth, Plan(), simulate.starting_labels(truth, 0), batch, 0.95
            )
            for (stop, size), found in results.items():
                found.append(np.mean(list(trials(order, truth, stop, size, runs, random)), axis=0))
    harness.table(
        f"The 95% interval: {runs} samples for each of six collections in each row",
        ["Recall when drawn", "Sample", "Held the truth", "In the worst collection", "Mean width"],
        [
            [
                f"{stop:.0%}",
                size or f"default (mean {mean(each[2] for each in found):.0f})",
                f"{mean(each[0] for each in found):.1%}",
                f"{min(each[0] for each in found):.1%}",
                f"{100 * mean(each[1] for each in found):.0f} points",
            ]
            for (stop, size), found in results.items()
        ],
    )


if __name__ == "__main__":
    main()
