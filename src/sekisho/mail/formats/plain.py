"""Files that are text already: plain, CSV, HTML, XML, invitations and address cards."""

import binascii
import html
import re

from sekisho.mail.charsets import decode
from sekisho.mail.formats.mime import declared_charset, is_pgp
from sekisho.mail.formats.pieces import Blocked, Budget, Member, Pieces
from sekisho.mail.headers import decode_base64, parameter
from sekisho.mail.html import html_text
from sekisho.mail.message import Obstacle

_PROPERTY = re.compile(rb'(?:[\w-]++\.)?([\w-]++)((?>(?:[^":]++|"[^"]*+")*)):(.*)', re.DOTALL)
_MACHINERY = re.compile(
    rb"BEGIN|END|VERSION|PRODID|METHOD|CALSCALE|UID|DT\w+|TZ\w+|RRULE|SEQUENCE|STATUS|TRANSP|CLASS|PRIORITY"
    rb"|ACTION|TRIGGER|CREATED|LAST-MODIFIED|PHOTO|LOGO|X-MICROSOFT-CDO.*"
)


def read_text(file: Member, budget: Budget) -> Pieces:
    text = decode(file.data, file.charset or declared_charset(file.data))
    if is_pgp(text):
        yield Blocked(Obstacle.ENCRYPTED, "PGP")
    yield html.unescape(text) if text.startswith("<?xml") else text


def read_html(file: Member, budget: Budget) -> Pieces:
    yield html_text(decode(file.data, file.charset or declared_charset(file.data)))


def read_calendar(file: Member, budget: Budget) -> Pieces:
    """RFC 5545 and vCard. Lines are unfolded as bytes, since a fold may split a character (3.1)."""
    unfolded = re.sub(rb"\r?\n[ \t]", b"", file.data)
    if b"QUOTED-PRINTABLE" in unfolded:
        unfolded = re.sub(rb"=\r?\n(?![A-Z-]+[:;])", b"", unfolded)
    for line in unfolded.splitlines():
        found = _PROPERTY.match(line)
        name, options, value = found.groups() if found else (b"", b"", line)
        if _MACHINERY.fullmatch(name.upper()):
            continue
        parameters = options.decode("latin-1")
        if name.upper() == b"ATTACH" and "BASE64" in parameters.upper():
            budget.count_part()
            label = parameter(parameters, "x-filename") or parameter(parameters, "filename") or "attachment"
            yield Member(label, decode_base64(value))
            continue
        if "QUOTED-PRINTABLE" in parameters.upper():
            value = binascii.a2b_qp(value)
        text = decode(value, parameter(parameters, "charset") or file.charset)
        text = re.sub(r"\\(.)", lambda escape: "\n" if escape[1] in "nN" else escape[1], text)
        text = html_text(text) if "text/html" in parameters else text
        yield f"{parameter(parameters, 'cn')} {text}".strip()
