"""A small labelled collection for review tests: a few documents on price fixing among office chatter."""

import csv
import random

EVIDENCE = "cartel pricing agreement competitor secret meeting bids rigged quota divide".split()  # noqa: SIM905
CHATTER = [
    f"{stem}{ending}" for stem in ("lunch", "print", "desk", "trip", "room") for ending in "abcdefghijkl"
]


def records(size=120, every=8):
    chance = random.Random(1)
    for number in range(size):
        relevant = number % every == 0
        words = chance.choices(CHATTER, k=25) + chance.sample(
            EVIDENCE, 5 if relevant else chance.randint(0, 1)
        )
        chance.shuffle(words)
        yield {
            "id": f"d{number}",
            "title": " ".join(words[:3]),
            "text": " ".join(words[3:]),
            "label": int(relevant),
        }


def write_table(path, rows=None):
    rows = list(records() if rows is None else rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)
    return path


TRUTH = {record["id"]: bool(record["label"]) for record in records()}
