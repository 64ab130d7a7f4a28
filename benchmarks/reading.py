"""What reading costs: ordinary mail, large messages, hostile ones, and a large mbox."""

import email
import io
import mailbox
import os
import random
import resource
import sys
import time
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from email.header import decode_header, make_header
from email.message import EmailMessage
from email.utils import getaddresses, parsedate_to_datetime
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import fast_mail_parser

from benchmarks import harness
from sekisho.mail.archives import read_archives
from sekisho.mail.envelope import Envelope
from sekisho.mail.isolation import stop_children
from sekisho.mail.reader import read_message
from sekisho.mail.sent import Sent, SentMail, mark_archive_addresses
from sekisho.settings import Settings
from sekisho.text.keywords import Keywords
from sekisho.text.words import words

SETTINGS = Settings(domains=harness.ENRON_DOMAINS)
HEAD = b"From: a@enron.com\nTo: b@beta.example\nSubject: Files\n"
STAMP = "社外秘"


def with_standard_library(raw: bytes) -> object:
    message = email.message_from_bytes(raw)  # compat32, its quickest policy
    people = getaddresses([value for name in ("from", "to", "cc") for value in message.get_all(name, ())])
    subject = str(make_header(decode_header(message["subject"] or "")))
    texts = [part.get_payload(decode=True).decode(part.get_content_charset()) for part in message.walk()]
    return people, subject, parsedate_to_datetime(message["date"]), texts


def with_fast_mail_parser(raw: bytes) -> object:
    mail = fast_mail_parser.parse_email(raw)
    return (
        [box.address for box in (*mail.to, *mail.cc)],
        mail.from_,
        mail.subject,
        mail.date_parsed,
        mail.text_plain,
    )


def microseconds(function: Callable[[Any], object], items: Sequence[Any]) -> float:
    function(items[0])
    return harness.call(lambda: sum(function(item) is None for item in items)).cpu / len(items) * 1e6


def ordinary(mbox: Path, articles: list[str], count: int) -> None:
    from sekisho.text.hashes import hash_words

    keywords = Keywords(SETTINGS.policy.keywords)
    english = [entry.raw for entry in islice(read_archives([mbox]), count)]
    head = HEAD + b"Date: Thu, 1 Jan 2026 09:00:00 +0900\nContent-Type: text/plain; charset=iso-2022-jp\n\n"
    japanese = [head + text[:1000].encode("iso-2022-jp", "replace") for text in articles[:count]]
    columns = []
    for raws in (english, japanese):
        bodies = [read_message(raw).body for raw in raws]
        steps = [
            microseconds(read_message, raws),
            microseconds(words, bodies),
            microseconds(hash_words, [words(body) for body in bodies[:5000]]),
            microseconds(keywords.find, bodies),
        ]
        peers = [microseconds(peer, raws) for peer in (with_standard_library, with_fast_mail_parser)]
        columns.append([f"{n:,.0f}" for n in (sum(map(len, raws)) / len(raws), *steps, sum(steps), *peers)])
    names = ("Mean size, bytes", "Read", "Split into words", "Hash", "Find keywords", "All four")
    names += ("Read with Python's email", "Read with fast-mail-parser alone")
    harness.table(
        "CPU time for a message, in µs", ("", "English", "Japanese"), zip(names, *columns, strict=True)
    )
    texts = articles + [read_message(raw).body for raw in english]
    hits = [(text, keyword) for text in texts for keyword in keywords.find(text)]
    loose = sum(keyword.lower() not in " ".join(text.lower().split()) for text, keyword in hits)
    harness.table(
        "Default keywords", ("Texts", "Hits", "Not written plainly"), [(len(texts), len(hits), loose)]
    )


def packed(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def carrying(files: dict[str, bytes]) -> bytes:
    message = EmailMessage()
    message.set_content("Please see the files.")
    for name, data in files.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return HEAD + message.as_bytes()


def workbook(rows: int, rng: random.Random) -> bytes:
    cells = "".join(
        "<row>"
        + "".join(f'<c r="{c}{row}"><v>{rng.randrange(10**6)}</v></c>' for c in "ABCDEFGHIJ")
        + "</row>"
        for row in range(rows)
    )
    sheet = f"<worksheet>{cells}<headerFooter><oddFooter>{STAMP}</oddFooter></headerFooter></worksheet>"
    return packed({"[Content_Types].xml": b"", "xl/worksheets/sheet1.xml": sheet.encode()})


def large_messages(samples: Path, articles: list[str], quick: bool) -> dict[str, bytes]:
    """Each is about 25 MB on the wire, and has the stamp at the very end."""
    rng = random.Random(0)
    size = 1_000_000 if quick else 18_400_000
    rows = size // 77
    report = "".join(f"<w:p><w:t>{text}</w:t></w:p>" for text in articles[:100])
    slides = {
        f"ppt/slides/slide{n}.xml": f"<a:t>{text[:500]}</a:t>".encode()
        for n, text in enumerate(articles[:60])
    }
    photos = {f"ppt/media/{n}.jpg": rng.randbytes(size // 40) for n in range(20)}
    files = {
        "deck.pptx": packed({"[Content_Types].xml": b"", **slides, **photos}),
        "winmail.dat": (
            samples / "poi/hmef/bug52400-winmail-with-attachments.dat"
        ).read_bytes(),  # a real PDF
        "report.docx": packed({"[Content_Types].xml": b"", "word/document.xml": report.encode()}),
        "figures.xlsx": workbook(5000, rng),
    }
    rest = max(size - sum(map(len, files.values())), 0)
    files = {"photo.jpg": b"\xff\xd8\xff\0" + rng.randbytes(rest), **files}
    text = "".join(articles).encode("cp932", "replace")
    text = (text * (size // len(text) + 1))[:size].rpartition(b"\n")[0]
    return {
        "Slides, PDF, report, workbook of 50,000 cells, photo": carrying(files),
        "One file of Japanese text in Shift_JIS": carrying({"all.txt": text + STAMP.encode("cp932")}),
        f"One workbook of {rows / 1e5:.1f} million cells": carrying({"all.xlsx": workbook(rows, rng)}),
    }


def hostile_messages() -> dict[str, bytes]:
    with (
        zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("zeros.txt", "w", force_zip64=True) as member,
    ):
        for _ in range(1500):
            member.write(bytes(1 << 20))
    wide, deep = packed({"a.txt": b"a" * 10_000_000}), b"a"
    for _ in range(6):
        wide = packed({f"{n}.zip": wide for n in range(16)})
    for _ in range(1000):
        deep = packed({"a.zip": deep})
    levels = b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(1000))
    return {
        "Zip bomb, 1.5 GB in one member": carrying({"a.zip": buffer.getvalue()}),
        "Zip bomb, 16 by 16 in 6 layers": carrying({"a.zip": wide}),
        "10,000 MIME parts": carrying({f"{n}.txt": b"a" for n in range(10_000)}),
        "10,000 zip members": carrying({"a.zip": packed({f"{n}.txt": b"a" for n in range(10_000)})}),
        "1,000 levels of multipart": HEAD + levels,
        "1,000 levels of attached messages": HEAD + b"Content-Type: message/rfc822\n\n" * 1000,
        "1,000 levels of zip": carrying({"a.zip": deep}),
    }


def judge_under_cap(home: Path, path: Path) -> tuple[str, ...]:
    """In a fresh process, with the model loaded. The time includes starting the child for attachments."""
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    from sekisho.detect.judge import Judge
    from sekisho.store.site import Site

    judge, envelope = Judge(Site.open(home)), Envelope("a@enron.com", ("b@beta.example",))
    judge.judge(envelope, carrying({"warm.txt": "会議 hello".encode()}))
    raw = path.read_bytes()

    def judged() -> Any:
        try:
            return judge.judge(envelope, raw).verdict.recipients[0]
        finally:
            stop_children()  # so that its CPU time is counted

    timing = harness.call(judged)
    codes = sorted({reason.code for reason in timing.result.reasons} & {"unreadable", "confidential-keyword"})
    verdict = f"{timing.result.action}: {', '.join(codes)}"
    return f"{len(raw) / 1e6:.2f}", f"{timing.cpu:.2f}", f"{timing.wall:.2f}", verdict


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def import_mbox(path: Path, way: str) -> tuple[str, ...]:
    began = time.process_time()
    if way == "Split with Python's mailbox":
        box = mailbox.mbox(path)
        count = sum(bool(box.get_bytes(key)) for key in box.iterkeys())
    elif way == "Split":
        count = sum(1 for _ in read_archives([path]))
    else:
        results = map(SentMail.of_site(SETTINGS).read, mark_archive_addresses(read_archives([path], {})))
        count = sum(isinstance(each, Sent) for each in results)
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return f"{count:,}", f"{time.process_time() - began:.1f}", f"{int(peak) / 1024:.0f}"


def large_mbox(mbox: Path, copies: int) -> None:
    large, data = mbox.with_name("large.mbox"), mbox.read_bytes()
    with large.open("wb") as file:
        file.writelines([data] * copies)
    runs = [(mbox, "Split with Python's mailbox"), (mbox, "Split"), (large, "Split")]
    runs += [(mbox, "Split, parse and sort"), (large, "Split, parse and sort")]
    rows = [
        (way, f"{path.stat().st_size / 1e6:,.0f}", *in_fresh_process(import_mbox, path, way))
        for path, way in runs
    ]
    harness.table("A large mbox", ("", "MB", "Messages", "CPU, s", "Peak memory, MB"), rows)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--only", choices=("ordinary", "judging", "mbox"))
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the cap is on address space, which each thread's buffers use
    with harness.workspace() as folder:
        mbox = harness.unpack(options.data, harness.ENRON, folder)
        livedoor = harness.unpack(options.data, "livedoor.tar.xz", folder)
        articles = [path.read_text(encoding="utf-8") for path in sorted(livedoor.glob("*/*-*.txt"))]
        if options.only in (None, "ordinary"):
            ordinary(mbox, articles, 1000 if options.quick else sys.maxsize)
        if options.only in (None, "judging"):
            home = harness.init_site(folder / "home", harness.ENRON_DOMAINS)
            (folder / "some.mbox").write_bytes(mbox.read_bytes()[:5_000_000])
            harness.sekisho(home, "train", folder / "some.mbox")
            samples = harness.unpack(options.data, "mail-samples.tar.xz", folder)
            rows = []
            for name, raw in (large_messages(samples, articles, options.quick) | hostile_messages()).items():
                (folder / "message").write_bytes(raw)
                rows.append((name, *in_fresh_process(judge_under_cap, home, folder / "message")))
            harness.table(
                "Judging under a cap of 1 GiB", ("Message", "MB", "CPU, s", "Wall, s", "Verdict"), rows
            )
        if options.only in (None, "mbox"):
            large_mbox(mbox, 2 if options.quick else -(-(10**9) // mbox.stat().st_size))


if __name__ == "__main__":
    main()
