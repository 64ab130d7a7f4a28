"""Reading needed for 95% recall on six literature reviews, beside ASReview.

ASReview needs an environment of its own:

    python -m venv peer && peer/bin/pip install asreview
    python -m benchmarks.review --data DIR --asreview peer/bin/python
"""

import json
import math
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks import harness
from sekisho.review import simulate
from sekisho.review.plan import Plan
from sekisho.review.rows import Columns
from sekisho.review.sources import read_collection

RECALL = 0.95
COLUMNS = Columns("record_id", ("title", "abstract"), "label_included")


def ours(path, seeds, batch):
    collection = simulate.read_labelled(path, COLUMNS)
    truth = collection.truth
    starts = [simulate.starting_labels(truth, seed) for seed in seeds]
    orders = [
        simulate.replay(collection.index, truth, Plan(seed=seed), start, batch, RECALL)
        for seed, start in zip(seeds, starts, strict=True)
    ]
    return truth, starts, orders


def theirs(python, path, truth, starts, batch, folder):
    """The same documents, duplicates already merged. A result in `folder` for the same job is reused."""
    job = {
        "texts": [
            (p.document.title, p.document.text) for p in read_collection([str(path)], COLUMNS) if p.is_first
        ],
        "truth": truth.astype(int).tolist(),
        "starts": [list(start) for start in starts],
        "batch": batch,
        "needed": math.ceil(RECALL * truth.sum()),
    }
    asked, answered = folder / f"{path.stem}.job.json", folder / f"{path.stem}.result.json"
    if not answered.exists() or asked.read_text() != json.dumps(job):
        answered.unlink(missing_ok=True)
        asked.write_text(json.dumps(job))
        answered.write_text(
            harness.run(python, Path(__file__).with_name("review_asreview.py"), stdin=asked).result
        )
    return json.loads(answered.read_text())


def main():
    options = harness.parser(__doc__)
    options.add_argument("--asreview", type=Path, help="the Python of an environment that has ASReview")
    options.add_argument("--keep", type=Path, help="a folder that keeps ASReview's results between runs")
    options.add_argument("--batch", type=int, default=10, help="decisions between two rankings")
    arguments = options.parse_args()
    seeds = range(1 if arguments.quick else 5)
    rows, our_means, their_means, cpu = [], [], [], np.zeros(2)
    name = "ASReview (not run)"
    with harness.workspace() as work:
        paths = sorted(harness.unpack(arguments.data, "screening.tar.xz", work).glob("*.csv"))
        for path in paths[-2:] if arguments.quick else paths:
            timing = harness.call(ours, path, seeds, arguments.batch)
            truth, starts, orders = timing.result
            cpu[0] += timing.cpu
            read = shares(orders, truth)
            our_means.append(mean(read))
            compared = ["", ""]
            if arguments.asreview:
                peer = theirs(
                    arguments.asreview, path, truth, starts, arguments.batch, arguments.keep or work
                )
                name, peer_read = peer["name"], shares(peer["orders"], truth)
                cpu[1] += peer["cpu"]
                their_means.append(mean(peer_read))
                compared = [spread(peer_read), f"{1 - mean(read) / mean(peer_read):.1%}"]
            rows.append([path.stem, f"{len(truth):,}", truth.sum(), spread(read), *compared])
    rows.append(["Mean", "", "", f"{mean(our_means):.1%}", "", ""])
    if their_means:
        rows[-1][-2:] = f"{mean(their_means):.1%}", f"{mean(1 - np.divide(our_means, their_means)):.1%}"
    rows.append(["CPU time", "", "", f"{cpu[0]:.0f} s", f"{cpu[1]:.0f} s" if their_means else "", ""])
    harness.table(
        f"Share read to find 95%: mean and range of {len(seeds)} seeds, retraining every {arguments.batch}",
        ["Collection", "Documents", "Relevant", "Sekisho", name, "Less reading"],
        rows,
    )


def shares(orders, truth):
    return [simulate.reading_for(np.array(order), truth, RECALL) / len(truth) for order in orders]


def spread(values):
    return f"{mean(values):.1%} ({100 * min(values):.0f}–{100 * max(values):.0f})"


if __name__ == "__main__":
    main()
