import bz2
import gzip
import io
import lzma
import pickle
import random
import sys
import time
from itertools import islice
from types import SimpleNamespace

import pytest
from support import outlook
from support.documents import STAMP, document, multipart, part, password_zip, tarred, zipped

from sekisho.errors import SekishoError
from sekisho.mail.archives import Skip, read_archives
from sekisho.mail.envelope import Direction
from sekisho.mail.limits import Limits
from sekisho.mail.mbox import split_mbox
from sekisho.mail.reader import read_message
from sekisho.mail.sent import Sent, SentMail, Summary, mark_archive_addresses
from sekisho.settings import Settings

SEPARATOR = b"From sato@example.co.jp Thu Jan  1 00:00:00 2026\n"
SORTER = SentMail.of_site(
    Settings(domains=["example.co.jp"], reading={"archive_addresses": ["Vault@x.example"]})
)


def mail(subject="a", more="", sender="sato@example.co.jp", to="kato@beta.example", body="Hello\n"):
    return f"{more}From: {sender}\nTo: {to}\nSubject: {subject}\n\n{body}".encode()


def mbox(*messages, separator=SEPARATOR):
    return b"".join(separator + each + b"\n" for each in messages)


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def subjects(entries):
    return [entry.skip or read_message(entry.raw).subject for entry in entries]


def outcomes(path):
    results = map(SORTER.read, mark_archive_addresses(read_archives([path])))
    return [each.envelope.recipients if isinstance(each, Sent) else each.cause for each in results]


TWO = mbox(mail("a"), mail("b"))
NOTES = outlook.pst({"Sent Items": [outlook.note("a"), outlook.note("b")]})
ARCHIVES = {
    "mbox": TWO,
    "gzip": gzip.compress(TWO),
    "bzip2": bz2.compress(TWO),
    "xz": lzma.compress(TWO),
    "windows": b"\xef\xbb\xbf\r\n" + TWO.replace(b"\n", b"\r\n"),
    "utf-16": TWO.decode().encode("utf-16"),
    "old-mac": TWO.replace(b"\n", b"\r"),
    "thunderbird": mbox(mail("a"), mail("b"), separator=b"From \r\n"),
    "takeout": zipped(
        {
            "Takeout/Mail/All.mbox": mbox(
                mail("a"), mail("b"), separator=b"From 1@xxx Thu Jan 01 00:00:00 +0000 2026\r\n"
            )
        }
    ),
    "zip": zipped({"1.eml": mail("a"), "__MACOSX/._1.eml": b"\0", "2.msg": outlook.msg(outlook.note("b"))}),
    "tar": tarred({"cur/1:2,S": SEPARATOR + mail("a"), "2.zip": zipped({"2.eml": mail("b")})}, "w:gz"),
    "pst": NOTES,
    "zipped-pst": zipped({"a.pst": NOTES}),
}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_each_kind_is_read_from_a_file_from_a_pipe_and_after_an_interruption(kind, tmp_path, monkeypatch):
    if "pst" in kind:
        pytest.importorskip("pypff", reason="pip install '.[pst]'")
    path = write(tmp_path, {"export": ARCHIVES[kind]}) / "export"
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(ARCHIVES[kind])))
    assert subjects(read_archives([path])) == subjects(read_archives(["-"])) == ["a", "b"]
    (first,) = islice(read_archives([path], {}), 1)
    (second,) = read_archives([path], {first.origin: first.position})
    assert subjects([pickle.loads(pickle.dumps(second))]) == ["b"]
    assert list(read_archives([path], {second.origin: second.position})) == []


def test_a_changed_file_is_read_again(tmp_path):
    path = write(tmp_path, {"sent": TWO}) / "sent"
    after = {entry.origin: entry.position for entry in read_archives([path], {})}
    path.write_bytes(mbox(mail("new")))
    assert subjects(read_archives([path], after)) == ["new"]


def test_of_a_folder_only_new_files_are_read_whatever_their_names(tmp_path):
    write(tmp_path, {"m.eml": mail("m"), "n.eml": mail("n")})
    time.sleep(0.1)
    after = {entry.origin: entry.position for entry in read_archives([tmp_path], {})}
    write(tmp_path, {"a.eml": mail("a")})
    assert subjects(read_archives([tmp_path], after)) == ["a"]


def test_an_mbox_splits_the_same_wherever_the_blocks_end():
    rng = random.Random(4)
    bodies = [">From here\n>>From there\n", "\nFrom now on: 10:30\nno header\n", "x" * 5000 + "\n", "\n"]
    for _ in range(100):
        chosen = [mail(body=rng.choice(bodies)) for _ in range(6)]
        stream = io.BytesIO(mbox(*chosen))
        found = split_mbox(stream.read(100), lambda _, stream=stream: stream.read(rng.randint(1, 700)), 2000)
        assert list(found) == [
            None if len(each) > 2000 else each.replace(b">From", b"From") for each in chosen
        ]


def test_a_single_message_is_not_split_and_keeps_its_name(tmp_path):
    raw = mail(body=TWO.decode())
    write(tmp_path, {"1.eml": SEPARATOR + raw, "2.emlx": b"%d\n%b<plist/>" % (len(raw), raw)})
    assert [(e.source, e.raw) for e in read_archives([tmp_path])] == [
        (f"{tmp_path}/{n}", raw) for n in ("1.eml", "2.emlx")
    ]


def test_what_is_broken_is_counted_and_the_rest_is_read(tmp_path):
    files = {
        "1.gz": gzip.compress(TWO)[:40],
        "2.msg": outlook.msg(outlook.note())[:900],
        "3.zip": password_zip("a.eml"),
        "4.docx": document("letter.docx"),
        "5.txt": b"Just notes\n",
        "6.eml": mail(body="x" * 50_000),
        "7.eml": mail(),
    }
    (write(tmp_path, files) / "loop").symlink_to(tmp_path)
    entries = list(read_archives([tmp_path], limits=Limits(message_bytes=30_000)))
    assert subjects(entries) == [*[Skip.BROKEN] * 3, Skip.NOT_MAIL, Skip.NOT_MAIL, Skip.TOO_LARGE, "a"]
    summary = Summary(sent=1)
    for entry in entries[:-1]:
        summary.skip(SORTER.read(entry))
    assert summary.lines()[:2] == [
        "Read 7: 1 sent; skipped 3 broken, 2 not mail, 1 too large.",
        f"  {tmp_path}/1.gz: broken: the file is cut short",
    ]


def test_garbage_in_an_mbox_is_an_entry_of_its_own(tmp_path):
    write(tmp_path, {"sent": mbox(mail("a"), b"\0\xff garbage\n", b"", mail("b"))})
    assert subjects(read_archives([tmp_path])) == ["a", Skip.BROKEN, Skip.BROKEN, "b"]


def test_a_missing_path_is_refused_before_anything_is_read(tmp_path):
    with pytest.raises(SekishoError, match="absent: no such file"):
        read_archives([tmp_path, tmp_path / "absent"])


@pytest.mark.parametrize(
    ("name", "data", "outcome"),
    [
        (".Sent/cur/1:2,S", mail(), ("kato@beta.example",)),
        (
            "outbox/1.eml",
            mail(more="Bcc: vault@x.example, b@c.example\n"),
            ("kato@beta.example", "b@c.example"),
        ),
        (
            "new/1",
            mail(more="Delivered-To: log@example.co.jp\nBcc: log@example.co.jp\n"),
            ("kato@beta.example",),
        ),
        (
            "new/1",
            mail(more="Delivered-To: ito@example.co.jp\n", to="ito@example.co.jp"),
            ("ito@example.co.jp",),
        ),
        ("cur/1:2,S", mail(sender="kato@beta.example"), Skip.RECEIVED),
        ("cur/1:2,DS", mail(), Skip.DRAFT),
        (".INBOX.&Tgtm+DBN-/cur/1", mail(), Skip.DRAFT),
        ("Local.sbd/Drafts", mbox(mail()), Skip.DRAFT),
        (
            "All.mbox",
            mbox(mail(more="X-Gmail-Labels: =?UTF-8?B?6ZaL5bCB5riI44G/LOS4i+abuOOBjQ==?=\n")),
            Skip.DRAFT,
        ),
        ("All.mbox", mbox(mail(more="X-Gmail-Labels: Spam,Unread\n")), Skip.JUNK),
        ("Sent", mbox(mail(more="X-Mozilla-Status: 0009\n")), Skip.DELETED),
        ("1.msg", outlook.msg(outlook.note(more={0x0E07: 9})), Skip.DRAFT),
        ("1.msg", outlook.msg(outlook.note(more={0x001A: "REPORT.IPM.Note.IPNRN"})), Skip.AUTOMATIC),
        ("1.msg", outlook.msg(outlook.note(more={0x5D01: None})), ("kato@beta.example",)),
        ("1.eml", mail(to="undisclosed-recipients:;"), Skip.NO_RECIPIENTS),
        ("1.eml", mail(sender=""), Skip.BROKEN),
    ],
    ids=range(16),
)
def test_only_sent_mail_is_learned(tmp_path, name, data, outcome):
    bookkeeping = {"dovecot-uidlist": b"3 V1", "Sent.msf": b"//", "tmp/2": mail(), "cur/.keep": b""}
    assert outcomes(write(tmp_path, {name: data, **bookkeeping})) == [outcome]


@pytest.mark.parametrize(("audiences", "every", "recognized"), [(10, 1, True), (10, 2, False), (1, 1, False)])
def test_an_address_in_bcc_of_everything_is_the_archives(tmp_path, audiences, every, recognized):
    messages = [
        mail(more="Bcc: log@v.example\n" * (n % every == 0), to=f"{n % audiences}@b.example")
        for n in range(60)
    ]
    assert ("log@v.example" in outcomes(write(tmp_path, {"sent": mbox(*messages)}))[0]) != recognized


def test_a_journal_report_gives_the_message_and_its_real_envelope(tmp_path):
    listing = (
        b"\r\nSender: Sato@example.co.jp\r\nSubject: To: x@y.example\r\nMessage-Id: <1@x>\r\n"
        b"To: ito@example.co.jp, Expanded: team@example.co.jp\r\nBcc: mori@gamma.example\r\n"
    )
    head = b"From: exchange@example.co.jp\r\nX-MS-Journal-Report:\r\n"
    inner = mail("inner", to="team@example.co.jp")
    write(tmp_path, {"1": head + multipart(listing, part("m", inner, "message/rfc822")), "2": head + listing})
    whole, torn = map(SORTER.read, read_archives([tmp_path]))
    assert (whole.message.subject, whole.envelope.sender) == ("inner", "sato@example.co.jp")
    assert whole.envelope.recipients == ("ito@example.co.jp", "mori@gamma.example")
    assert (whole.envelope.direction, torn.cause) == (Direction.OUTBOUND, Skip.BROKEN)


def test_a_pst_gives_recipients_attachments_and_folders(tmp_path):
    pytest.importorskip("pypff", reason="pip install '.[pst]'")
    sent = outlook.note(
        bcc=["mori@gamma.example"], attachments=[outlook.attached("表.txt", STAMP.encode("cp932"))]
    )
    data = outlook.pst(
        {"送信済みアイテム": [sent], "下書き": [outlook.note()], "連絡先": [{0x001A: "IPM.Contact"}]}
    )
    write(tmp_path, {"a.pst": data, "cut.pst": data[:9000]})
    assert outcomes(tmp_path) == [
        ("kato@beta.example", "mori@gamma.example"),
        Skip.DRAFT,
        Skip.NOT_MAIL,
        Skip.BROKEN,
    ]
    message = SORTER.read(next(read_archives([tmp_path]))).message
    assert (message.date.year, message.sender.name) == (2026, "佐藤")
    assert [(file.name, file.text) for file in message.attachments] == [("表.txt", STAMP)]
