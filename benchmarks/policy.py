"""What the policy costs for each message, and how often its built-in rules fire on real sent mail."""

import json
from collections import Counter

from benchmarks import harness
from sekisho.detect.judge import Judge
from sekisho.mail.archives import read_archives
from sekisho.mail.organizations import Organizations
from sekisho.mail.reader import read_message
from sekisho.mail.sent import envelope_of
from sekisho.store.site import Site

RULES = [
    {"name": f"rule {number}", "recipients": [f"partner{number}.example"], "action": "hold"}
    for number in range(20)
]
CASES = [
    ("Defaults, as `check` judges", {}, True),
    ("Defaults, as the gateway judges", {}, False),
    ("20 rules, as `check` judges", {"rules": RULES}, True),
]


def judge_all(judge, mail):
    verdicts = [judge.judge_message(envelope, message) for envelope, message in mail]
    for verdict in verdicts:
        json.dumps(verdict.to_json("en"))
    return verdicts


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    organizations = Organizations(harness.ENRON_DOMAINS)
    with harness.workspace() as folder:
        mail = []
        for entry in read_archives([str(harness.unpack(options.data, harness.ENRON, folder))]):
            message = read_message(entry.raw)
            mail.append((envelope_of(entry, message), message))
            if options.quick and len(mail) == 2000:
                break
        external = [pair for pair in mail if not all(map(organizations.is_internal, pair[0].recipients))]
        rows, fired = [], Counter()
        for number, (name, policy, batch) in enumerate(CASES):
            # The site is untrained, so the detector adds next to nothing.
            site = Site.create(folder / str(number), harness.ENRON_DOMAINS, policy=policy)
            judge = Judge(site, batch=batch)
            whole, outside = (harness.call(judge_all, judge, part) for part in (mail, external))
            rows.append(
                (name, f"{1000 * whole.cpu / len(mail):.3f}", f"{1000 * outside.cpu / len(external):.3f}")
            )
            if not number:
                fired.update(rule for v in outside.result for rule in {r.rule for r in v.recipients} if rule)
    header = ("Policy", f"All {len(mail):,}", f"The {len(external):,} with an outside recipient")
    harness.table("CPU time for each message (ms), without reading it", header, rows)
    shares = [(rule, count, f"{1000 * count / len(external):.2f}") for rule, count in fired.most_common()]
    harness.table("Messages that a built-in rule decided", ("Rule", "Messages", "Per 1,000 outside"), shares)


if __name__ == "__main__":
    main()
