"""The spam rules beside bogofilter: accuracy under the paper's protocol, Japanese, outbound mail, speed."""

import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Sequence
from email.message import EmailMessage
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import harness
from sekisho.mail.archives import read_archives
from sekisho.mail.headers import read_fields
from sekisho.settings.spam import SpamSettings
from sekisho.spam.evaluation import SIZES, Outcome, draws, evaluate
from sekisho.spam.rules import Rules
from sekisho.spam.text import read_text

PARTS = ("accuracy", "japanese", "outbound", "speed")
LOSSES = (0.001, 0.003, 0.02)
JAPANESE_PAIRS = (("it-life-hack", "kaden-channel"), ("peachy", "dokujo-tsushin"))
FIGURES = ("accuracy", "spam_precision", "spam_recall", "wanted_precision", "wanted_recall")
HEADINGS = [name.replace("_", " ").capitalize() for name in FIGURES]
BOGOFILTER = ("bogofilter", "-C", "-e", "-M")
_OTHER_FIELD = re.compile(rb"^(?!subject:|mime-version:|content-)\S.*\n(?:[ \t].*\n)*", re.I | re.M)

Mail = Sequence[bytes]


def main() -> None:
    options = harness.parser(__doc__)
    options.add_argument("--only", choices=PARTS, action="append", help="run just this part; repeatable")
    arguments = options.parse_args()
    if not shutil.which("bogofilter"):
        sys.exit("bogofilter is missing: install Debian's package of that name")
    parts, quick = arguments.only or PARTS, arguments.quick
    count, sizes = (1, (50,)) if quick else (5, SIZES)
    with harness.workspace() as folder:
        corpus = harness.unpack(arguments.data, "spamassassin.tar.xz", folder)
        spam, ham = (read(sorted(corpus.glob(pattern))) for pattern in ("spam*", "*ham*"))
        if "accuracy" in parts:
            accuracy(spam, ham, sizes, count, folder)
        if "japanese" in parts:
            japanese(harness.unpack(arguments.data, "livedoor.tar.xz", folder), sizes, count)
        if "outbound" in parts or "speed" in parts:
            archive = harness.unpack(arguments.data, harness.ENRON, folder)
            sent = [entry.raw for entry in islice(read_archives([archive]), 2000 if quick else 12_000)]
            if "outbound" in parts:
                outbound(spam, ham, sent, sizes[0], count)
            if "speed" in parts:
                speed(corpus, spam, ham, sent, folder, quick)


def read(paths: Sequence[Path]) -> list[bytes]:
    return [entry.raw for entry in read_archives(paths) if not entry.skip]


def percents(outcome: Outcome) -> list[str]:
    shares = outcome.shares()
    return ["-" if shares[name] is None else f"{shares[name]:.2%}" for name in FIGURES]


def teach_bogofilter(spam: Path, ham: Path, folder: Path) -> tuple[Path, float]:
    words = Path(tempfile.mkdtemp(dir=folder))
    runs = [
        harness.run(*BOGOFILTER, "-d", words, flag, stdin=box) for flag, box in (("-s", spam), ("-n", ham))
    ]
    return words, sum(run.cpu for run in runs)


def bogofilter(spam: Mail, ham: Mail, size: int, count: int, folder: Path) -> Outcome:
    outcome = Outcome()
    for draw in draws(spam, ham, size, count, seed=0):
        boxes = [harness.write_mbox(folder / f"{k}.mbox", messages) for k, messages in enumerate(draw)]
        words, _ = teach_bogofilter(boxes[0], boxes[1], folder)
        answers = [
            harness.run(*BOGOFILTER, "-d", words, "-TT", stdin=box).result.split() for box in boxes[2:]
        ]
        if list(map(len, answers)) != list(map(len, draw[2:])):
            sys.exit("bogofilter did not give one answer for each message")
        outcome = outcome.plus(*(np.array(scores, float) > 0.5 for scores in answers))
    return outcome


def without_headers(raw: bytes) -> bytes:
    head, _, body = raw.partition(b"\n\n")
    return _OTHER_FIELD.sub(b"", head + b"\n") + b"\n" + body


def accuracy(spam: Mail, ham: Mail, sizes: Sequence[int], count: int, folder: Path) -> None:
    texts = [[read_text(raw) for raw in messages] for messages in (spam, ham)]
    for headers in (True, False):
        seen = [[raw if headers else without_headers(raw) for raw in messages] for messages in (spam, ham)]
        rows = []
        for size in sizes:
            for name, method in (("Default", "vote"), ("Single tree", "tree")):
                outcome = evaluate(*texts, size, count, SpamSettings(method=method), headers)
                rows.append((size, name, *percents(outcome)))
            rows.append((size, "bogofilter", *percents(bogofilter(*seen, size, count, folder))))
        title = f"{'With' if headers else 'Without'} headers, mean of {count} draws"
        harness.table(title, ["Examples of each class", "Filter", *HEADINGS], rows)

    outcomes = dict.fromkeys((*LOSSES, "trees alone", "words alone"), Outcome())
    for known_spam, known_ham, *new in draws(*texts, sizes[0], count, seed=0):
        rules = Rules.learn(known_spam, known_ham, SpamSettings(), headers=True)
        scores = [rules.scores(tested) for tested in new]
        verdicts = {loss: [score > rules.cut(loss) for score in scores] for loss in LOSSES}
        verdicts["trees alone"] = [rules.forest.votes(tested) > 0 for tested in new]
        verdicts["words alone"] = [rules.weights.margins(tested) > 0 for tested in new]
        outcomes = {key: outcome.plus(*verdicts[key]) for key, outcome in outcomes.items()}
    rows = [(key, *percents(outcome)) for key, outcome in outcomes.items()]
    harness.table(
        f"Other cuts, at {sizes[0]} examples", ["max_wanted_loss, or part cut at 0", *HEADINGS], rows
    )


def as_mail(article: Path) -> bytes:
    _, _, title, *lines = article.read_text().split("\n")  # the first two lines are its address and date
    message = EmailMessage()
    message["Subject"] = " ".join(title.split())
    message.set_content("\n".join(lines))
    return bytes(message)


def japanese(livedoor: Path, sizes: Sequence[int], count: int) -> None:
    rows = []
    for pair in JAPANESE_PAIRS:
        texts = [
            [read_text(as_mail(article)) for article in sorted((livedoor / source).glob(f"{source}-*"))]
            for source in pair
        ]
        for name, method, tried in (("Default", "vote", sizes), ("Single tree", "tree", sizes[:1])):
            for size in tried:
                outcome = evaluate(*texts, size, count, SpamSettings(method=method), headers=False)
                rows.append((" against ".join(pair), size, name, *percents(outcome)))
    harness.table(
        "Japanese, with the first source as spam", ["Sources", "Examples", "Filter", *HEADINGS], rows
    )


def outbound(spam: Mail, ham: Mail, sent: Mail, size: int, count: int) -> None:
    settings, rows = SpamSettings(), []
    texts = [[read_text(raw) for raw in messages] for messages in (spam, ham)]
    earlier, later = (
        [read_text(raw) for raw in half] for half in (sent[: len(sent) // 2], sent[len(sent) // 2 :])
    )
    for name, own in (
        ("Inbound only", []),
        (f"Inbound and {size} earlier sent", earlier[:: len(earlier) // size][:size]),
    ):
        outcome = Outcome()
        for known_spam, known_ham, new_spam, _ in draws(*texts, size, count, seed=0):
            rules = Rules.learn(known_spam, known_ham + own, settings, headers=False)
            cut = rules.cut(settings.max_false_holds)
            outcome = outcome.plus(rules.scores(new_spam) > cut, rules.scores(later) > cut)
        shares = outcome.shares()
        rows.append((name, f"{shares['spam_recall']:.1%}", f"{1 - shares['wanted_recall']:.3%}"))
    harness.table(
        f"Outbound holds, on {len(later):,} sent messages",
        ["Wanted examples", "Spam held", "Sent mail held"],
        rows,
    )


def speed(corpus: Path, spam: Mail, ham: Mail, sent: Mail, folder: Path, quick: bool) -> None:
    home = harness.init_site(folder / "home", ["example.com"])
    size = 50 if quick else 500
    by_sender = [[], []]
    for raw in sent:
        by_sender[zlib.crc32(read_fields(raw).get("from", "").encode()) % 2].append(raw)
    classes = next(draws(spam, ham, size, 1, seed=0))[:2]
    rows = []
    for name, (first, second), env in (
        ("Enron, by sender", [half[:size] for half in by_sender], {}),
        ("Enron, by sender", [half[: 10 * size] for half in by_sender], {}),
        ("SpamAssassin, first run after installing", classes, {"NUMBA_CACHE_DIR": str(folder / "cache")}),
        ("SpamAssassin", classes, {}),
    ):
        if quick and env:  # compiling takes as long however few the messages
            continue
        boxes = (
            harness.write_mbox(folder / "spam.mbox", first),
            harness.write_mbox(folder / "ham.mbox", second),
        )
        command = (harness.SEKISHO, "--home", home, "spam", "train", "--spam", boxes[0], "--ham", boxes[1])
        if not rows:
            harness.run(*command)  # so that the other runs find the compiled code
        ours = harness.run(*command, env=env)
        words, theirs = teach_bogofilter(*boxes, folder)
        figures = (f"{ours.cpu:.1f}", f"{ours.wall:.1f}", f"{theirs:.1f}")
        rows.append((name, f"{len(first) + len(second):,}", *figures))
    harness.table("Training", ["Mail", "Messages", "CPU s", "Wall s", "bogofilter CPU s"], rows)

    copies = 2 if quick else 10
    box = harness.write_mbox(folder / "all.mbox", [*spam, *ham])
    folders = sorted(path for path in corpus.iterdir() if path.is_dir())
    one = harness.write_mbox(folder / "one.mbox", spam[:1])
    messages = copies * (len(spam) + len(ham))
    rows = []
    for name, command in (
        ("Sekisho", (harness.SEKISHO, "--home", home, "spam", "check", "--json")),
        ("bogofilter", (*BOGOFILTER, "-d", words, "-TT", "-B")),
    ):
        start = min(harness.run(*command, one).cpu for _ in range(3))
        for form, paths in (("mbox", [box]), ("files", folders)):
            whole = harness.run(*command, *paths * copies)
            if len(whole.result.splitlines()) < messages:
                sys.exit(f"{name} did not answer for each message")
            costs = (f"{1000 * cpu / messages:.3f}" for cpu in (whole.cpu, whole.cpu - start))
            rows.append((name, form, f"{start:.2f}", *costs))
    headings = ["Filter", "Input", "CPU s for one message", "CPU ms each", "CPU ms each, less start-up"]
    harness.table(f"Checking {messages:,} messages", headings, rows)


if __name__ == "__main__":
    main()
