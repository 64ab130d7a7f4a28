"""Memory, and the time from a decision to the next document on the page, with 500,000 documents.

Each document joins parts of two Enron messages and a few made-up names, so that none is a duplicate and
the vocabulary keeps growing. Those that mention California are relevant. Linux only; needs httpx2.
"""

import csv
import multiprocessing
import re
import socket
from itertools import islice
from pathlib import Path

import httpx2
import numpy as np
import uvicorn
from selectolax.lexbor import LexborHTMLParser

from benchmarks import harness
from sekisho.mail.archives import read_archives
from sekisho.mail.reader import read_message
from sekisho.review.desk import load_index
from sekisho.review.plan import Plan, Strategy
from sekisho.review.ranking import rank
from sekisho.store import accounts, review_labels, reviews
from sekisho.store.site import Site
from sekisho.web.app import server_config

PASSWORD = "only for this benchmark"
PART_WORDS = 150
DECISIONS = 40
LETTERS = str.maketrans("0123456789", "aeiounrstk")


def write_collection(mbox, path, size):
    messages = [read_message(entry.raw) for entry in islice(read_archives([mbox]), size)]
    parts = [" ".join(message.body.split()[:PART_WORDS]) for message in messages]
    random = np.random.default_rng(0)
    truth, words = [], 0
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "subject", "text"])
        for number, (first, second) in enumerate(random.integers(len(parts), size=(size, 2))):
            names = " ".join(str(name).translate(LETTERS) for name in random.integers(size * 2, size=3))
            text = f"{parts[first]} {names} {parts[second]}"
            table.writerow([number, messages[first].subject, text])
            truth.append("california" in text.lower())
            words += text.count(" ") + 1
    return np.array(truth), words / size


def fields(response):
    inputs = LexborHTMLParser(response.raise_for_status().text).css("main input[type=hidden]")
    return {each.attributes["name"]: each.attributes["value"] for each in inputs}


def serve(site, listener):
    """The pages as `serve --web` runs them, with no gateway beside them."""
    uvicorn.Server(server_config(site)).run([listener])


def use_page(site, truth):
    """The seconds to open the page, those from each decision to the next document, and the peak MB."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = multiprocessing.get_context("spawn").Process(target=serve, args=(site, listener))
        server.start()
    with httpx2.Client(base_url=address, follow_redirects=True, timeout=300, trust_env=False) as client:
        try:
            login = client.get("/login")
            client.post("/login", data={**fields(login), "name": "reader", "password": PASSWORD})
            opening = harness.call(client.get, "/review/large")
            page, waits = opening.result, []
            for _ in range(DECISIONS):
                form = fields(page)
                form["action"] = "relevant" if truth[int(form["row"])] else "irrelevant"
                timing = harness.call(client.post, "/review/large", data=form)
                page = timing.result
                assert fields(page)["row"] != form["row"]
                waits.append(timing.wall)
            peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) / 1024
            return opening.wall, waits, peak
        finally:
            server.terminate()
            server.join()


def main():
    arguments = harness.parser(__doc__).parse_args()
    size = 5000 if arguments.quick else 500_000
    with harness.workspace() as work:
        truth, words = write_collection(
            harness.unpack(arguments.data, harness.ENRON, work), work / "all.csv", size
        )
        home = harness.init_site(work / "home", ["example.com"])
        load = harness.sekisho(home, "review", "create", "large", work / "all.csv")
        disk = sum(path.stat().st_size for path in home.rglob("*")) / 2**20
        harness.table(
            f"Loading {size:,} documents of {words:.0f} words on average",
            ["CPU", "Wall", "Peak memory", "Disk"],
            [[f"{load.cpu:.0f} s", f"{load.wall:.0f} s", f"{load.peak_mb:,.0f} MB", f"{disk:,.0f} MB"]],
        )
        site = Site.open(home)
        accounts.add(site, "reader", accounts.Role.REVIEWER, PASSWORD)
        review = reviews.get(site, "large")
        index = load_index(site, review)
        rows = []
        for earlier in (200,) if arguments.quick else (200, 10_000):
            drawn = np.random.default_rng(0).choice(size, earlier, replace=False).tolist()
            review_labels.decide(site, review.key, "earlier", {row: bool(truth[row]) for row in drawn})
            for strategy in (Strategy.RELEVANCE, Strategy.MM_MS):
                harness.sekisho(home, "review", "change", "large", "--strategy", strategy)
                opening, waits, peak = use_page(site, truth)
                labels = review_labels.labels(site, review.key)
                ranking = min(harness.call(rank, index, labels, Plan(strategy)).cpu for _ in range(2))
                seconds = (np.median(waits), max(waits), ranking, opening)
                rows.append([strategy, f"{earlier:,}", *(f"{s:.2f} s" for s in seconds), f"{peak:,.0f} MB"])
        harness.table(
            f"From a decision to the next document, over HTTP: {DECISIONS} decisions with no pause",
            [
                "Strategy",
                "Earlier decisions",
                "Median",
                "Slowest",
                "Ranking (CPU)",
                "First page",
                "Server's peak",
            ],
            rows,
        )


if __name__ == "__main__":
    main()
