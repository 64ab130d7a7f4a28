"""Attachments swapped between two clients' mail, under a fitting cover note, through `train` and `check`.

The mail is generated, so `--data` is not read. What makes it hard: all documents of a kind share a template
that is most of their text, clients of one trade share their terms, four documents in ten do not name their
client, some name another as a reference, drafts go to colleagues first, and leaflets go to everybody.
"""

import json
import random
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import firm, harness

KINDS = ("quotation", "invoice", "contract", "report")
WITH_FILE, LEAFLET, REVISED, NAMED, NAMES_ANOTHER, DRAFTED, MEMO = 0.35, 0.15, 0.3, 0.6, 0.1, 0.06, 0.06
INSIDE = "Not a swap: a memo that went only to colleagues"


class Document(NamedTuple):
    name: str
    text: str
    names_client: bool = False


class Cabinet:
    """The firm's documents."""

    def __init__(self, company: firm.Firm, seed: int) -> None:
        self._random, self._clients = random.Random(seed), company.clients
        self._templates = {(each, kind): each.prose(200) for each in company.languages for kind in KINDS}
        self._leaflets = {
            each: [Document(f"leaflet{n}.txt", each.prose(300, (each.trades[n], 0.1))) for n in range(8)]
            for each in company.languages
        }
        self._inside = {each: [each.coin() for _ in range(60)] for each in company.languages}
        self._memos: dict[firm.Language, list[Document]] = defaultdict(list)
        self._sent: dict[firm.Client, list[Document]] = defaultdict(list)
        self._drafts: dict[firm.Client, Document] = {}

    def files_for(self, mail: firm.Mail, remember: bool = True) -> list[Document]:
        """Judged mail is not remembered: each message stands for one sent on the day after the training."""
        pick, client = self._random, mail.client
        if client is None:
            if pick.random() < MEMO:
                language = mail.sender.language
                text = language.prose(pick.randint(100, 300), (self._inside[language], 0.05))
                self._memos[language].append(Document(f"report_{pick.randrange(10_000)}.txt", text))
                return self._memos[language][-1:]
            if pick.random() > DRAFTED:
                return []
            client = pick.choice(mail.sender.clients)
            self._drafts[client] = self._new(client)
            return [self._drafts[client]]
        if pick.random() > WITH_FILE:
            return []
        if pick.random() < LEAFLET:
            return [pick.choice(self._leaflets[client.language])]
        document = self._drafts.pop(client, None) or self._next(client)
        self._sent[client] += [document] * remember
        return [document]

    def of_another(self, mail: firm.Mail) -> tuple[str, Document] | None:
        """A file for another of the sender's clients, in the same language, and what sort of case that is."""
        others = [
            each
            for each in mail.sender.clients
            if each != mail.client and each.language == mail.client.language
        ]
        if not others:
            return None
        if self._random.random() < 0.1:
            return INSIDE, self._random.choice(self._memos[mail.client.language])
        other = self._random.choice(others)
        if self._sent[other] and self._random.random() < 0.5:
            return "Was sent to the other client, or is a revision of that", self._next(other, 1)
        document = self._new(other)
        return f"New, and {'names' if document.names_client else 'does not name'} the other client", document

    def _next(self, client: firm.Client, revised: float = REVISED) -> Document:
        if not self._sent[client] or self._random.random() > revised:
            return self._new(client)
        earlier = self._random.choice(self._sent[client][-3:])
        lines = earlier.text.split("\n")
        for at in self._random.sample(range(1, len(lines)), self._random.randint(0, len(lines) // 5)):
            lines[at] = client.language.prose(12).replace("\n", "")
        return earlier._replace(text="\n".join(lines))

    def _new(self, client: firm.Client) -> Document:
        pick, language = self._random, client.language
        kind, number, is_named = pick.choice(KINDS), pick.randrange(10_000), pick.random() < NAMED
        own = language.prose(
            pick.randint(60, 160), (language.trades[client.trade], 0.1), (client.jargon, 0.04)
        )
        head = f"{client.name} {pick.choice(client.people).name}" if is_named else ""
        reference = pick.choice(self._clients).name if pick.random() < NAMES_ANOTHER else ""
        template = self._templates[language, kind]
        half = len(template) // 2
        text = f"{kind} {number} {head}\n{template[:half]}\n{own} {reference}\n{template[half:]}"
        label = f"_{client.name}" if is_named and pick.random() < 0.4 else ""
        return Document(f"{kind}_{number}{label}.txt", text, is_named)


def raw_of(mail: firm.Mail, files: list[Document]) -> bytes:
    return mail.raw([file[:2] for file in files])


def check(home: Path, path: Path, messages: list[bytes]) -> list[dict[str, Any]]:
    lines = harness.sekisho(home, "check", "--json", harness.write_mbox(path, messages)).result
    return list(map(json.loads, lines.splitlines()))


def names_file(verdict: dict[str, Any], name: str) -> bool:
    """Whether every external recipient is held, with a reason that names the file."""
    return all(
        each["action"] == "hold" and any(name in reason["text"] for reason in each["reasons"])
        for each in verdict["recipients"]
        if each["organization"] != "internal"
    )


def share(found: list[bool]) -> str:
    return f"{sum(found) / len(found):.1%}"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    learned, judged = (3000, 600) if options.quick else (12_000, 2500)
    company = firm.Firm(learned // 400, learned // 100, options.seed)
    cabinet, mail = Cabinet(company, options.seed), company.sent_mail(learned + judged, days=90)
    with harness.workspace() as folder:
        home, path = harness.init_site(folder / "home", [firm.DOMAIN]), folder / "mail.mbox"
        archive = (raw_of(each, cabinet.files_for(each)) for each in islice(mail, learned))
        harness.sekisho(home, "train", harness.write_mbox(path, archive))
        later, swaps = [], []
        for each in mail:
            if each.client:
                files = cabinet.files_for(each, remember=False)
                later.append((bool(files), raw_of(each, files)))
                if swap := cabinet.of_another(each):
                    swaps.append((swap[0], swap[1].name, raw_of(each, [swap[1]])))
        right = check(home, path, [raw for _, raw in later])
        wrong = check(home, path, [raw for _, _, raw in swaps])

    held = [verdict["action"] == "hold" for verdict in right]
    with_files = [is_held for is_held, (has_file, _) in zip(held, later, strict=True) if has_file]
    rows = [("All", len(held), share(held)), ("With an attachment", len(with_files), share(with_files))]
    harness.table("Correct external mail", ("Messages", "Count", "Held"), rows)

    def risk(verdict: dict[str, Any]) -> float:
        return max(each["risk"] for each in verdict["recipients"])

    cut = sorted(map(risk, right), reverse=True)[len(right) // 100]
    cases = defaultdict(list)
    for (case, name, _), verdict in zip(swaps, wrong, strict=True):
        for group in [case] if case == INSIDE else [case, "All swaps"]:
            cases[group].append((verdict["action"] == "hold", names_file(verdict, name), risk(verdict) > cut))
    harness.table(
        "Swapped attachments",
        ("The file", "Count", "Held", "Held for all, naming the file", "Caught at exactly 1% false holds"),
        [(case, len(found), *map(share, zip(*found, strict=True))) for case, found in sorted(cases.items())],
    )


if __name__ == "__main__":
    main()
