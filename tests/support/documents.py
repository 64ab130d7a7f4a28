"""Files and messages with 社外秘 somewhere inside.

tests/mail/documents.tar.xz holds three made-up documents (letter.fodt, book.fods, slides.fodp) and what
LibreOffice 7.4 made of them with `soffice --convert-to`. Each place in them has a label and a stamp.
"""

import base64
import gzip
import io
import tarfile
import zipfile
from functools import cache
from pathlib import Path
from urllib.parse import quote

from support import outlook

STAMP = "社外秘"
HEAD = b"From: sato@example.co.jp\r\nTo: kato@beta.example\r\nSubject: Plans\r\nMIME-Version: 1.0\r\n"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)


@cache
def document(name):
    with tarfile.open(Path(__file__).parents[1] / "mail/documents.tar.xz") as archive:
        return archive.extractfile(name).read()


def part(name, data, media_type="application/octet-stream"):
    head = (
        f"Content-Type: {media_type}\r\nContent-Disposition: attachment; filename*=utf-8''{quote(name)}\r\n"
    )
    if media_type == "message/rfc822":
        return head.encode() + b"\r\n" + data
    encoded = base64.encodebytes(data).replace(b"\n", b"\r\n")
    return head.encode() + b"Content-Transfer-Encoding: base64\r\n\r\n" + encoded


def multipart(*parts, kind="mixed", boundary=b"=_b"):
    body = b"".join(b"--%b\r\n%b\r\n" % (boundary, each) for each in parts)
    return b'Content-Type: multipart/%b; boundary="%b"\r\n\r\n%b--%b--\r\n' % (
        kind.encode(),
        boundary,
        body,
        boundary,
    )


def with_file(name, data, media_type="application/octet-stream"):
    boundary = b"=_%d" % len(data)
    return HEAD + multipart(b"\r\nPlease see the file.", part(name, data, media_type), boundary=boundary)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def windows_zip(name, data):
    """With the name in CP932 and no flag to say so."""
    encoded = name.encode("cp932")
    return zipped({"@" * len(encoded): data}).replace(b"@" * len(encoded), encoded)


def password_zip(name):
    """Only marked as encrypted, which is all that a reader without the password can tell."""
    data = bytearray(zipped({name: b"?" * 30}, zipfile.ZIP_STORED))
    data[6] |= 1
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def tarred(files, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@cache
def containers():
    """A message for each kind of file, by the file's name. Only its content is stamped."""
    text = f"取扱注意 {STAMP}\r\n"
    inner = HEAD + b"Content-Type: text/plain; charset=iso-2022-jp\r\n\r\n" + text.encode("iso-2022-jp")
    folded = STAMP.encode()[:4] + b"\r\n " + STAMP.encode()[4:]
    made = {"letter": "pdf docx doc odt rtf", "book": "xlsx xls ods", "slides": "pptx ppt odp"}
    files = {
        f"{stem}.{end}": document(f"{stem}.{end}") for stem, ends in made.items() for end in ends.split()
    }
    files |= {
        "utf8.txt": text.encode(),
        "sjis.txt": text.encode("cp932"),
        "euc.txt": text.encode("euc_jp"),
        "notepad.txt": text.encode("utf-16"),
        "list.csv": f"id,note\r\n1,{STAMP}\r\n".encode("cp932"),
        "page.html": "<meta charset=shift_jis><p>社<b>外</b>&#31192;</p>".encode("cp932"),
        "invite.ics": b"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nDESCRIPTION:%b\r\nEND:VEVENT\r\n" % folded,
        "saved.eml": inner,
        "note.msg": outlook.msg(outlook.note(body=text)),
        "outer.msg": outlook.msg(outlook.note(attachments=[{"embedded": outlook.note(body=text)}])),
        "winmail.dat": outlook.winmail(files=[("資料.docx", document("letter.docx"))]),
        "nested.zip": zipped({"inner.zip": zipped({"book.xlsx": document("book.xlsx")})}),
        "windows.zip": windows_zip(f"表/{STAMP}.png", PNG),
        "files.tar.gz": gzip.compress(tarred({"a.txt": text.encode()})),
    }
    messages = {name: with_file(name, data) for name, data in files.items()}
    return messages | {"forwarded.eml": with_file("forwarded.eml", inner, "message/rfc822")}
