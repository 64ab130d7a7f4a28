"""Training and judging beside Debian's CRM114, on the Enron archive.

CRM114 runs the paper's cascade: f_0, the 17 busiest organizations and ω, each as OSB and bit entropy, on
the first 4 KB of text, with the classes balanced each week. It runs as one process and is handed text that
is already decoded, so neither start-up nor MIME counts against it. Sekisho is timed whole, from raw mail.
"""

import random
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from benchmarks import harness
from sekisho.detect.judge import Judge
from sekisho.mail.archives import read_archives
from sekisho.mail.envelope import Envelope
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.mail.reader import read_message
from sekisho.mail.sent import envelope_of
from sekisho.store.site import Site

NAMED = 17
WEEK = 7 * 86400
OSB, ENTROPY = "<osb unique microgroom>", "<entropy unique crosslink>"
# Each line of input is a path without its ending, a tab, and a text.
LOOP = r"""-{
window
isolate (:stats:)
{
  window <bychar> /\n/ /\n/
  match (:: :file: :text:) /([^\t\n]+)\t([^\n]*)/
  %s
  liaf
}
}"""
LEARN = LOOP % f"learn {OSB} (:*:file:.css) [:text:]\nlearn {ENTROPY} (:*:file:.ben) [:text:]"
CLASSIFY = LOOP % "\n".join(
    f"classify {flags} (:*:file:-yes.{ending} :*:file:-no.{ending}) (:stats:) [:text:]\noutput /./"
    for flags, ending in ((OSB, "css"), (ENTROPY, "ben"))
)


@dataclass(frozen=True)
class Mail:
    date: float
    envelope: Envelope
    raw: bytes
    text: bytes
    organizations: frozenset[str]


def read(archive: Path) -> list[Mail]:
    organizations, found = Organizations(harness.ENRON_DOMAINS), []
    for entry in read_archives([archive]):
        message = read_message(entry.raw)
        envelope = envelope_of(entry, message)
        text = " ".join(f"{message.subject} {message.body}".split()).encode()[:4096] or b"-"
        outside = frozenset(map(organizations.of, envelope.recipients)) - {INTERNAL}
        found.append(Mail(message.date.timestamp(), envelope, entry.raw, text, outside))
    return found


def classes_of(mail: Mail, named: list[str]) -> set[str]:
    return {f"f{named.index(name) + 1}" if name in named else "omega" for name in mail.organizations}


def lessons(mail: list[Mail], named: list[str], name: str) -> Iterator[tuple[str, Mail]]:
    """Each week, as many messages of one side as of the other."""
    rng = random.Random(name)
    for _, week in groupby(mail, lambda each: each.date // WEEK):
        sides: dict[str, list[Mail]] = {"yes": [], "no": []}
        for each in week:
            if name == "f0":
                sides["no" if each.organizations else "yes"].append(each)
            elif each.organizations:
                sides["yes" if name in classes_of(each, named) else "no"].append(each)
        count = min(map(len, sides.values()))
        for side, members in sides.items():
            yield from ((f"{name}-{side}", each) for each in rng.sample(members, count))


def crm(work: Path, program: str, jobs: list[tuple[str, Mail]]) -> harness.Timing:
    feed = work / "feed"
    feed.write_bytes(b"".join(b"%s\t%s\n" % (bytes(work / name), each.text) for name, each in jobs))
    return harness.run("crm", program, stdin=feed)


def classify(work: Path, mail: list[Mail], named: list[str]) -> float:
    jobs = [(name, each) for each in mail for name in ("f0", *classes_of(each, named))]
    done = crm(work, CLASSIFY, jobs)
    if done.result != ".." * len(jobs):
        sys.exit("CRM114 did not classify every message")
    return done.cpu


def train_sekisho(work: Path, name: str, mail: list[Mail]) -> harness.Timing:
    archive = work / f"{name}.mbox"
    harness.write_mbox(archive, (each.raw for each in mail))
    return harness.sekisho(harness.init_site(work / name, harness.ENRON_DOMAINS), "train", archive)


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    if not shutil.which("crm"):
        sys.exit("CRM114 is missing: apt-get install crm114")
    with harness.workspace() as work:
        mail = read(harness.unpack(options.data, harness.ENRON, work))
        mail = mail[-4000:] if options.quick else mail
        past, fresh = mail[:-1000], [each for each in mail[-1000:] if each.organizations]
        volume = Counter(name for each in past for name in sorted(each.organizations) if "@" not in name)
        named = [name for name, _ in volume.most_common(NAMED)]
        stage_two = [*(f"f{i + 1}" for i in range(len(named))), "omega"]

        train_sekisho(work, "warm", past[-1000:])  # numba compiles once for each installation
        ours = train_sekisho(work, "site", past)
        theirs = crm(work, LEARN, [job for name in stage_two for job in lessons(past, named, name)])
        first = crm(work, LEARN, list(lessons(past, named, "f0")))
        harness.table(
            f"Training on {len(past):,} messages",
            ["Program", "CPU", "Wall", "Sekisho's share of CPU", "Of wall"],
            [
                [name, f"{cpu:.1f} s", f"{wall:.1f} s", f"{ours.cpu / cpu:.2f}", f"{ours.wall / wall:.2f}"]
                for name, cpu, wall in (
                    ("Sekisho, default detector, every organization", ours.cpu, ours.wall),
                    (f"CRM114, {len(named)} organizations and ω", theirs.cpu, theirs.wall),
                    ("CRM114, with f_0 too", theirs.cpu + first.cpu, theirs.wall + first.wall),
                )
            ],
        )

        # Both first judge some older mail, which is not counted: it maps their files and loads their code.
        older = [each for each in past if each.organizations][-300:]
        theirs_cpu = classify(work, older + fresh, named) - classify(work, older, named)
        judge = Judge(Site.open(work / "site"))
        for each in older:
            judge.judge(each.envelope, each.raw)
        ours = harness.call(lambda: [judge.judge(each.envelope, each.raw) for each in fresh])
        harness.table(
            f"Judging {len(fresh):,} later messages with outside recipients",
            ["Program", "CPU for each message", "Sekisho's share"],
            [
                [name, f"{1000 * cpu / len(fresh):.2f} ms", f"{ours.cpu / cpu:.2f}"]
                for name, cpu in (
                    ("Sekisho, default detector, with reading and policy", ours.cpu),
                    ("CRM114, f_0 and the addressed organizations", theirs_cpu),
                )
            ],
        )


if __name__ == "__main__":
    main()
