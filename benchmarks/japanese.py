"""The main job on Japanese mail in ISO-2022-JP, through the command line: train, check and evaluate.

The mail is made from the livedoor articles. Each of eight sources is an outside organization, and the ninth
is internal mail. Senders and dates are drawn at random and there is no greeting, so only the text can tell
where a message belongs. This exercises the Japanese path; it says nothing about accuracy on business mail.
"""

import json
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from email.header import Header
from email.utils import format_datetime
from pathlib import Path

from benchmarks import harness

DOMAIN = "example.co.jp"
INTERNAL_SOURCE = "sports-watch"
STAFF = ("sato", "suzuki", "takahashi", "tanaka", "ito", "watanabe")
CONTACTS = ("kato", "yoshida", "yamada")
FIRST_DAY = datetime.fromisoformat("2024-01-08T09:00+09:00")
CHARACTERS, LINE = 800, 36


@dataclass(frozen=True)
class Letter:
    date: datetime
    sender: str
    recipient: str
    subject: str
    body: str

    def raw(self, message_id: str) -> bytes:
        subject = Header(self.subject.encode("iso-2022-jp", "replace"), "iso-2022-jp").encode()
        lines = (line[i : i + LINE] for line in self.body.splitlines() for i in range(0, len(line), LINE))
        return (
            f"Message-ID: <{message_id}@{DOMAIN}>\nDate: {format_datetime(self.date)}\nFrom: {self.sender}\n"
            f"To: {self.recipient}\nSubject: {subject}\nMIME-Version: 1.0\n"
            "Content-Type: text/plain; charset=ISO-2022-JP\nContent-Transfer-Encoding: 7bit\n\n"
            + "".join(f"{line}\n" for line in lines)
        ).encode("iso-2022-jp", "replace")


def letters(articles: Path, most: int | None, rng: random.Random) -> list[Letter]:
    paths = sorted(path for path in articles.glob("*/*.txt") if path.name != "LICENSE.txt")
    paths = rng.sample(paths, most or len(paths))
    made = []
    for i, path in enumerate(paths):
        _, _, title, body = path.read_text(encoding="utf-8").split("\n", 3)
        sender, colleague = rng.sample(STAFF, 2)
        source = path.parent.name
        inside = source == INTERNAL_SOURCE
        recipient = f"{colleague}@{DOMAIN}" if inside else f"{rng.choice(CONTACTS)}@{source}.example"
        date = FIRST_DAY + timedelta(weeks=32 * i / len(paths))
        made.append(Letter(date, f"{sender}@{DOMAIN}", recipient, title, body[:CHARACTERS]))
    return made


def probes(fresh: list[Letter], rng: random.Random) -> list[tuple[str, Letter]]:
    outside = sorted({each.recipient for each in fresh if not each.recipient.endswith(DOMAIN)})
    made = []
    for each in fresh:
        wrong = rng.choice([a for a in outside if a.split("@")[1] != each.recipient.split("@")[1]])
        if each.recipient.endswith(DOMAIN):
            made.append(("Internal mail sent outside", replace(each, recipient=wrong)))
            continue
        made += [("Correct", each), ("Sent to another organization", replace(each, recipient=wrong))]
        if rng.random() < 0.1:
            made.append(("Marked 社外秘", replace(each, body=f"【社外秘】\n{each.body}")))
    return made


def main() -> None:
    options, rng = harness.parser(__doc__).parse_args(), random.Random(0)
    with harness.workspace() as work:
        mail = letters(harness.unpack(options.data, "livedoor.tar.xz", work), options.quick and 1500, rng)

        def mbox(name: str, chosen: list[Letter]) -> Path:
            return harness.write_mbox(work / name, (e.raw(f"{name}{i}") for i, e in enumerate(chosen)))

        split = len(mail) * 85 // 100
        cases = probes(mail[split:], rng)
        outgoing = mbox("probe", [letter for _, letter in cases])
        home = harness.init_site(work / "home", [DOMAIN])
        timings = {f"train, {split:,} messages": harness.sekisho(home, "train", mbox("sent", mail[:split]))}
        held = defaultdict(lambda: defaultdict(list))
        for detector in ("combined", "cascade"):
            config = work / f"{detector}.yaml"
            config.write_text(f"domains: [{DOMAIN}]\ndetector: {detector}\n", encoding="utf-8")
            checked = harness.sekisho(home, "--config", config, "check", "--json", outgoing)
            timings[f"check, {len(cases):,} messages, {detector}"] = checked
            for (kind, _), line in zip(cases, checked.result.splitlines(), strict=True):
                held[kind][detector].append(json.loads(line)["action"] == "hold")
        harness.table(
            "Held by `check`",
            ["Mail", "Messages", "Default detector", "`detector: cascade`"],
            [
                [kind, len(by["cascade"]), *(f"{sum(each) / len(each):.1%}" for each in by.values())]
                for kind, by in sorted(held.items())
            ],
        )

        evaluated = harness.sekisho(home, "evaluate", "--json", "--organizations", "6", mbox("all", mail))
        timings[f"evaluate, {len(mail):,} messages"] = evaluated
        rules = json.loads(evaluated.result)["overall"]
        harness.table(
            "`evaluate`, with six organizations and two in ω",
            ["Rule", "R", "F"],
            [[rule, f"{each['recall']:.1%}", f"{each['fallout']:.1%}"] for rule, each in rules.items()],
        )
        harness.table(
            "Cost",
            ["Command", "CPU", "Wall", "Peak memory"],
            [
                [name, f"{t.cpu:.1f} s", f"{t.wall:.1f} s", f"{t.peak_mb:.0f} MB"]
                for name, t in timings.items()
            ],
        )


if __name__ == "__main__":
    main()
