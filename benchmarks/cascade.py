"""The content model on the Enron archive: the paper's evaluation through `evaluate`, and the model's cost."""

import json
from pathlib import Path

from benchmarks import harness
from sekisho.detect.classifiers.cascade import Cascade
from sekisho.detect.train.examples import prepare
from sekisho.detect.train.importing import read_records
from sekisho.mail.organizations import Organizations
from sekisho.settings import Settings
from sekisho.text.keywords import Keywords

STARTS = ("2000-11-06", "2000-07-17")
CYCLE = 500


def accuracy(archive: Path, home: Path, start: str) -> None:
    done = harness.sekisho(home, "evaluate", "--json", "--content-only", "--start", start, archive)
    result = json.loads(done.result)
    *named, omega = result["organizations"]

    def pooled(rule: str, kind: str) -> float:
        return sum(row[rule][f"{kind}_stopped"] for row in named) / sum(row[rule][kind] for row in named)

    rows = []
    for rule, overall in result["overall"].items():
        shares = (overall["recall"], overall["fallout"], pooled(rule, "unsent"), pooled(rule, "sent"))
        rows.append([rule, *(f"{x:.1%}" for x in (*shares, omega[rule]["recall"], omega[rule]["fallout"]))])
    harness.table(
        f"16 weekly cycles from {start}: {result['messages']:,} messages, {done.cpu:.0f} s of CPU",
        ["Rule", "R", "F", "R, the 17", "F, the 17", "R, ω", "F, ω"],
        rows,
    )


def cost(archive: Path) -> None:
    settings = Settings(domains=harness.ENRON_DOMAINS)
    organizations, keywords = Organizations.of_site(settings), Keywords(settings.policy.keywords)
    mail = [
        prepare(each, organizations, keywords).example for each in read_records([str(archive)], settings)[0]
    ]
    past, fresh = mail[:-2000], [each for each in mail[-2000:] if each.organizations]
    known = list(dict.fromkeys(name for each in reversed(past) for name in each.organizations))

    def learn(count: int) -> Cascade:
        cascade = Cascade.empty(settings)
        for start in range(0, count, CYCLE):
            cascade.learn(past[start : start + CYCLE])
        return cascade

    def score(count: int) -> float:
        timing = harness.call(lambda: [learned.result.signals(each.content, known[:count]) for each in fresh])
        return 1000 * timing.cpu / len(fresh)

    learn(8 * CYCLE)  # loads the compiled code
    learned = harness.call(learn, len(past))
    harness.table(
        f"Cost, with {len(past):,} messages and {len(known):,} organizations",
        ["Measure", "Value"],
        [
            ["Learning, CPU for each message", f"{1000 * learned.cpu / len(past):.3f} ms"],
            ["Signals for one organization", f"{score(1):.3f} ms"],
            ["Each further organization", f"{(score(21) - score(1)) / 20:.3f} ms"],
            ["Tables", f"{sum(array.nbytes for array in learned.result.arrays().values()) / 1e6:.0f} MB"],
        ],
    )


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    with harness.workspace() as work:
        archive = harness.unpack(options.data, harness.ENRON, work)
        home = harness.init_site(work / "home", harness.ENRON_DOMAINS)
        for start in STARTS[: 1 if options.quick else None]:
            accuracy(archive, home, start)
        if not options.quick:
            cost(archive)


if __name__ == "__main__":
    main()
