"""ASReview's side of `benchmarks.review`. It runs in an environment of its own, and imports nothing of ours.

Reads one job as JSON on standard input, and prints the order of reading for each start.
"""

import contextlib
import json
import sys
import tempfile
import time

import pandas as pd


class AtRecall:
    """A stopper: ends the run when enough has been found."""

    def __init__(self, needed):
        self.needed = needed

    def stop(self, results, data):
        return results["label"].sum() >= self.needed


def main():
    import asreview
    from asreview.models.models import get_ai_config

    job = json.load(sys.stdin)
    records = pd.DataFrame(job["texts"], columns=["title", "abstract"])
    default = get_ai_config()
    began = time.process_time()
    features = asreview.ActiveLearningCycle.from_meta(default["value"]).transform(records)
    orders = []
    for start in job["starts"]:
        cycle = asreview.ActiveLearningCycle.from_meta(default["value"])
        cycle.n_query = job["batch"]
        simulation = asreview.Simulate(
            features, job["truth"], cycle, AtRecall(job["needed"]), skip_transform=True, print_progress=False
        )
        simulation.label(start)
        simulation.review()
        orders.append([int(row) for row in simulation._results["record_id"]])
    name = f"ASReview {asreview.__version__} ({default['label']})"
    json.dump({"name": name, "orders": orders, "cpu": time.process_time() - began}, sys.stdout)


if __name__ == "__main__":
    # Importing ASReview leaves a cache file in the working folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
