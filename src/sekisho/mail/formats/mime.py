"""The parts of a MIME message (RFC 2045, RFC 2046).

Multiparts are split here, one part at a time: a parser that builds the whole tree first has spent the time
and memory before any limit can apply.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass

import fast_mail_parser

from sekisho.mail.charsets import decode
from sekisho.mail.formats.pieces import Blocked, Budget, Member, Pieces
from sekisho.mail.headers import (
    MOST_HEADER_BYTES,
    Fields,
    decode_base64,
    decode_field,
    parameter,
    split_header,
)
from sekisho.mail.html import html_text
from sekisho.mail.message import Obstacle

MOST_LEVELS = 50  # of multiparts within multiparts

_STOCK_PREAMBLE = re.compile(
    r"\AThis (?:is a|message is in) [\w -]{0,30}?(?:MIME|multi-?part)[\x00-\x7f]{0,200}\Z", re.I
)
_ENCODED_PART = re.compile(rb"\ncontent-transfer-encoding:[ \t]*(?:base64|quoted)", re.IGNORECASE)
_BASE64_LINE = re.compile(rb"^[A-Za-z0-9+/]++={0,3}(?=\s*?$)", re.MULTILINE)
_UUENCODED = re.compile(rb"^begin [0-7]{3,4} ([^\r\n]+)\r?\n((?>(?:[ -`]{0,90}\r?\n)*))end\b", re.MULTILINE)
_PGP = re.compile(r"^-----BEGIN PGP MESSAGE-----", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Body:
    """Text that is shown as the message itself."""

    text: str
    html: bool = False
    aside: bool = False  # a further alternative, or text between the parts


Parts = Iterator[Body | Member | Blocked]


def read_parts(fields: Fields, body: bytes, budget: Budget, level: int = 0, parent: str = "") -> Parts:
    content_type = fields.get("content-type", "")
    default = "message/rfc822" if parent == "multipart/digest" else "text/plain"
    media_type = re.split(r"[\s;(]", content_type, maxsplit=1)[0].lower() if "/" in content_type else default
    if media_type == "multipart/encrypted":
        yield Blocked(Obstacle.ENCRYPTED, "PGP")
    elif media_type == "message/partial":
        yield Blocked(Obstacle.DAMAGED, "one piece of a message that was split")
    elif media_type.startswith("multipart/"):
        yield from _read_multipart(media_type, content_type, body, budget, level)
    else:
        data, intact = undo_transfer_encoding(fields, body)
        if not intact:
            yield Blocked(Obstacle.DAMAGED, "a part's base64 is broken")
            yield Body(decode(_BASE64_LINE.sub(b"", body)), aside=True)
        yield from _read_leaf(media_type, fields, data, parent, budget)


def _read_multipart(media_type: str, content_type: str, body: bytes, budget: Budget, level: int) -> Parts:
    if level >= MOST_LEVELS:
        raise Blocked(Obstacle.LIMIT, f"parts nested more than {MOST_LEVELS} deep")
    shown = False
    for is_part, data in split_multipart(content_type, body, budget):
        if not is_part:
            if _ENCODED_PART.search(data):
                yield Blocked(Obstacle.DAMAGED, "an encoded part lies outside the boundaries")
            if text := _STOCK_PREAMBLE.sub("", decode(data).strip(), count=1):
                yield Body(text, aside=len(data) < len(body))
            continue
        hidden = shown and media_type == "multipart/alternative"
        for piece in read_parts(*split_entity(data), budget, level + 1, media_type):
            if isinstance(piece, Body) and not piece.aside:
                shown = shown or bool(piece.text.strip())
                piece = Body(piece.text, piece.html, hidden)
            yield piece


def split_entity(data: bytes) -> tuple[Fields, bytes]:
    fields, start = split_header(data)
    if start >= MOST_HEADER_BYTES:
        raise Blocked(Obstacle.LIMIT, "a header of more than 1 MiB")
    return fields, data[start:]


def split_multipart(content_type: str, body: bytes, budget: Budget) -> Iterator[tuple[bool, bytes]]:
    """Each part (True), and the text around them (False). RFC 2046 5.1.1, but the end may be missing."""
    boundary = parameter(content_type, "boundary").rstrip()
    delimiter = b"--" + boundary.encode()
    start, at, inside, misses = 0, 0, False, 0
    while boundary and (found := body.find(delimiter, at)) >= 0:
        at = found + len(delimiter)
        rest, newline, _ = body[at : at + 200].partition(b"\n")
        if (found and body[found - 1] != 10) or rest.strip() not in (b"", b"--"):
            misses += 1
            if misses % 1000 == 0:
                budget.seconds_left()
            continue
        if inside or found:
            yield inside, body[start : max(start, found - (2 if body[found - 2 : found] == b"\r\n" else 1))]
        start = at = at + len(rest) + len(newline)
        inside = not rest.strip()
        if not inside:
            break
        budget.count_part()
    if start < len(body):
        yield inside, body[start:]


def undo_transfer_encoding(fields: Fields, body: bytes) -> tuple[bytes, bool]:
    """The content, and whether all of it could be decoded."""
    encoding = fields.get("content-transfer-encoding", "").lstrip('"').lower()
    if encoding.startswith("quoted-printable"):
        if b" \r\n" in body or b" \n" in body:  # RFC 2045 6.7: padding may follow a soft break
            body = re.sub(rb"=[ \t]++(?=\r?\n)", b"=", body)
        return binascii.a2b_qp(body), True
    if encoding.startswith("base64"):
        try:
            part = fast_mail_parser.parse_email_tree(b"Content-Transfer-Encoding: base64\n\n" + body)
            return part.content or b"", True
        except fast_mail_parser.ParseError:
            # Padding in the wrong place loses nothing. Other characters may stand for anything.
            runs = b"".join(_BASE64_LINE.findall(body)).split(b"=")
            return b"".join(decode_base64(run) for run in runs if run), not _BASE64_LINE.sub(
                b"", body
            ).strip()
    if "uue" in encoding and (block := _UUENCODED.search(body)):
        return _uudecode(block[2]), True
    return body, True


def _uudecode(lines: bytes) -> bytes:
    # Some encoders pad a line beyond the length that it declares.
    return b"".join(
        binascii.a2b_uu(line[: (((line[0] - 32) & 63) * 4 + 5) // 3]) for line in lines.splitlines() if line
    )


def _read_leaf(media_type: str, fields: Fields, data: bytes, parent: str, budget: Budget) -> Parts:
    content_type, disposition = fields.get("content-type", ""), fields.get("content-disposition", "")
    charset = parameter(content_type, "charset")
    name = parameter(disposition, "filename", charset) or parameter(content_type, "name", charset)
    attached = disposition.lower().startswith("attachment")
    if media_type in ("text/plain", "text/html") and not name and not attached:
        if b"begin " in data and (blocks := _UUENCODED.findall(data)):
            data = _UUENCODED.sub(b"", data)
            for label, lines in blocks:
                budget.count_part()
                yield Member(decode(label, charset, in_header=True), _uudecode(lines))
        html = media_type == "text/html"
        text = decode(data, charset or (declared_charset(data) if html else ""))
        if is_pgp(text):
            yield Blocked(Obstacle.ENCRYPTED, "PGP")
        if "flowed" in content_type.lower() and parameter(content_type, "delsp").lower() == "yes":
            text = re.sub(r" \r?\n(?!>)", "", text)  # RFC 3676 4.2: how Japanese is wrapped without spaces
        yield Body(text, html)
        return
    if not name and media_type in ("message/rfc822", "message/global"):
        name = f"{decode_field(split_header(data)[0].get('subject', ''))[:100].strip() or 'message'}.eml"
    in_layout = parent == "multipart/related" or ("content-id" in fields and not attached)
    name = name or f"unnamed.{media_type.partition('/')[2]}"
    yield Member(name, data, media_type, charset, in_layout and media_type.startswith("image/"))


def is_pgp(text: str) -> bool:
    return "-----BEGIN PGP" in text and _PGP.search(text) is not None


def declared_charset(markup: bytes) -> str:
    """From HTML's <meta> or XML's declaration."""
    found = re.search(
        rb"""<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w-]+)""", markup[:4096], re.I
    )
    return found[1].decode() if found and not found[1].lower().startswith((b"utf-16", b"unicode")) else ""


def read_attached_message(file: Member, budget: Budget) -> Pieces:
    """Its header counts as text, like the quoted header of a forwarded message."""
    fields, body = split_entity(file.data)
    charset = parameter(fields.get("content-type", ""), "charset")
    for name in ("from", "to", "cc", "subject"):
        if name in fields:
            yield f"{name.title()}: {decode_field(fields[name], charset)}"
    for piece in read_parts(fields, body, budget):
        if isinstance(piece, Body):
            yield html_text(piece.text) if piece.html else piece.text
        else:
            yield piece
