"""Outlook's model of a message, as in .msg, .pst and winmail.dat, and its conversion to MIME."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import quote

import xxhash

from sekisho.mail.charsets import decode
from sekisho.mail.formats.mime import declared_charset
from sekisho.mail.formats.rtf import rtf_text
from sekisho.mail.headers import read_fields

Properties = dict[int, tuple[int, bytes]]  # id -> (type, value), as MS-OXPROPS numbers them

CLASS, SUBJECT, FLAGS = 0x001A, 0x0037, 0x0E07
BODY, RTF, HTML = 0x1000, 0x1009, 0x1013
DATA, SHORT_NAME, METHOD, LONG_NAME = 0x3701, 0x3704, 0x3705, 0x3707
CODE_PAGE, INTERNET_CODE_PAGE, LOCALE = 0x3FFD, 0x3FDE, 0x3FF1
INTEGER, OBJECT, STRING8, UNICODE, BINARY = 0x03, 0x0D, 0x1E, 0x1F, 0x102

_HEADERS, DISPLAY_NAME, _RECIPIENT_TYPE, _MEDIA_TYPE, _CONTENT_ID = 0x007D, 0x3001, 0x0C15, 0x370E, 0x3712
_TIMES = (0x0039, 0x0E06, 0x3007)  # submitted, delivered, created
_THREAD = {"Message-ID": 0x1035, "In-Reply-To": 0x1042, "References": 0x1039}
_SENDER_NAMES, _SENDER_ADDRESSES = (0x0042, 0x0C1A), (0x5D02, 0x0065, 0x5D01, 0x0C1F, 0x5D0A)
_RECIPIENT_ADDRESSES = (0x39FE, 0x3003)
_KEPT_FIELDS = ("auto-submitted", "precedence", "list-id", "return-path", "x-ms-journal-report")
_AUTOMATIC = ("report.", "ipm.schedule.meeting.resp", "ipm.note.rules.", "ipm.outlook.recall")
_UNSENT = 0x8
_LANGUAGE_PAGES = {0x0411: 932, 0x0412: 949, 0x0804: 936, 0x0404: 950, 0x0419: 1251}


@dataclass(slots=True)
class Item:
    """A message, a recipient or an attachment."""

    properties: Properties
    recipients: list["Item"] = field(default_factory=list)
    attachments: list["Item"] = field(default_factory=list)
    embedded: "Item | None" = None  # the message that an attachment is

    def data(self, key: int) -> bytes:
        return self.properties.get(key, (0, b""))[1]

    def number(self, key: int) -> int:
        return int.from_bytes(self.data(key)[:4], "little")

    def text(self, key: int, charset: str = "") -> str:
        kind, value = self.properties.get(key, (0, b""))
        if kind == UNICODE:
            return value.decode("utf-16-le", "replace").rstrip("\0")
        return decode(value.rstrip(b"\0"), charset)

    @property
    def charset(self) -> str:
        """That of its 8-bit strings."""
        page = self.number(CODE_PAGE) or _LANGUAGE_PAGES.get(self.number(LOCALE))
        page = page or self.number(INTERNET_CODE_PAGE)
        return f"cp{page}" if page else ""


def to_mime(message: Item) -> bytes:
    head = "".join(f"{name}: {' '.join(value.split())}\n" for name, value in _fields(message) if value)
    parts = [_body(message), *(_attachment(each, message.charset) for each in message.attachments)]
    return head.encode() + b"MIME-Version: 1.0\n" + _multipart("mixed", parts)


def _encoded(text: str) -> str:
    if re.fullmatch(r"[\w .-]*", text, re.ASCII):
        return text
    return f"=?utf-8?b?{base64.b64encode(text.encode()).decode()}?="


def _mailbox(item: Item, names: tuple[int, ...], addresses: tuple[int, ...], charset: str) -> str:
    name = next(filter(None, (item.text(key, charset) for key in names)), "")
    known = [text.strip("' ") for key in addresses if (text := item.text(key, charset))]
    address = next((text for text in known if "@" in text and not text.startswith("/")), "")
    if not address and (paths := [text for text in known if text.startswith("/")]):
        # Exchange's own kind, /O=ACME/OU=.../CN=SATO, names a colleague. A bare name is internal too.
        address = re.sub(r"[^\w.-]", "-", paths[0].rpartition("=")[2])
    return f"{_encoded(name)} <{address}>" if address else ""


def _fields(message: Item) -> Iterator[tuple[str, str]]:
    charset = message.charset
    header = message.text(_HEADERS, charset).removeprefix("Microsoft Mail Internet Headers Version 2.0")
    received = read_fields(header.lstrip().encode())
    received = {name: value.encode("latin-1").decode(errors="replace") for name, value in received.items()}
    sender = _mailbox(message, _SENDER_NAMES, _SENDER_ADDRESSES, charset)
    yield "From", sender if "@" in sender else received.get("from", sender)
    for kind, name in enumerate(("To", "Cc", "Bcc"), 1):
        chosen = (each for each in message.recipients if each.number(_RECIPIENT_TYPE) & 0xF == kind)
        boxes = ", ".join(
            filter(None, (_mailbox(each, (DISPLAY_NAME,), _RECIPIENT_ADDRESSES, charset) for each in chosen))
        )
        yield name, boxes if message.recipients else received.get(name.lower(), "")
    subject = message.text(SUBJECT, charset)
    yield "Subject", _encoded(subject[2:] if subject.startswith("\x01") else subject)  # MS-PST 2.5.3.1.1.1
    ticks = next(filter(None, (int.from_bytes(message.data(key)[:8], "little") for key in _TIMES)), 0)
    if 0 < ticks < 1 << 61:
        yield "Date", format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7))
    for name, key in _THREAD.items():
        yield name, message.text(key, charset) or received.get(name.lower(), "")
    if message.text(CLASS).lower().startswith(_AUTOMATIC):
        yield "Auto-Submitted", "auto-replied"
    if message.number(FLAGS) & _UNSENT:
        yield "X-Unsent", "1"
    yield from ((name.title(), received[name] or "yes") for name in _KEPT_FIELDS if name in received)


def _multipart(subtype: str, parts: list[bytes]) -> bytes:
    boundary = xxhash.xxh3_128_hexdigest(b"".join(parts)).encode()
    body = b"".join(b"--%b\n%b\n" % (boundary, part) for part in parts)
    return b"Content-Type: multipart/%b; boundary=%b\n\n%b--%b--\n" % (
        subtype.encode(),
        boundary,
        body,
        boundary,
    )


def _leaf(head: str, data: bytes) -> bytes:
    return f"{head}\nContent-Transfer-Encoding: base64\n\n".encode() + base64.encodebytes(data)


def _body(message: Item) -> bytes:
    page = message.number(INTERNET_CODE_PAGE)
    text = message.text(BODY, message.charset)
    html = message.text(HTML, f"cp{page}" if page else declared_charset(message.data(HTML)))
    if not text.strip() and not html and message.data(RTF):
        from compressed_rtf import decompress

        text = rtf_text(decompress(message.data(RTF)))
    forms = (("plain", text), ("html", html))
    return _multipart(
        "alternative",
        [_leaf(f"Content-Type: text/{kind}; charset=utf-8", each.encode()) for kind, each in forms if each],
    )


def _attachment(attachment: Item, charset: str) -> bytes:
    if attachment.embedded:
        return b"Content-Type: message/rfc822\n\n" + to_mime(attachment.embedded)
    name = next(
        filter(None, (attachment.text(key, charset) for key in (LONG_NAME, SHORT_NAME, DISPLAY_NAME))), ""
    )
    media_type = attachment.text(_MEDIA_TYPE).lower()
    if media_type == "multipart/signed":
        return attachment.data(DATA)  # MS-OXOSMIME 2.1.3.1: the whole signed entity, with its header
    if not re.fullmatch(r"(?!multipart)[\w.+-]+/[\w.+-]+", media_type):
        media_type = "application/octet-stream"
    disposition = (
        "Content-ID: <inline>\nContent-Disposition: inline"
        if attachment.data(_CONTENT_ID)
        else "Content-Disposition: attachment"
    )
    head = (
        f"Content-Type: {media_type}\n{disposition}; filename*=utf-8''{quote(name or 'attachment', safe='')}"
    )
    return _leaf(head, attachment.data(DATA))
