"""Header fields as mail programs really write them."""

import binascii
import re
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_tz
from functools import lru_cache
from itertools import groupby
from urllib.parse import unquote_to_bytes

from sekisho.mail.addresses import canonical
from sekisho.mail.charsets import decode
from sekisho.mail.message import Mailbox
from sekisho.text.words import normalize

Fields = dict[str, str]  # by lower-case name; unfolded, and each character stands for one byte

MOST_HEADER_BYTES = 1 << 20

# The header ends at an empty line. It also ends at a line that is no field, unless essential fields follow.
_NAME = rb"[!-9;-~]++[ \t]*+:"
_STRAY = rb"(?=(?:[^\r\n][^\n]*+\n){1,50}?(?i:content-[\w-]++|mime-version|subject|to):)[^\r\n]"
_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:>?From [^\s:][^\n]*+\n)?((?>(?:(?:%b|(?<=\n)(?:[ \t]|%b))[^\n]*+\n?)*))(?:\r*\n)?"
    % (_NAME, _STRAY)
)
_FIELD = re.compile(r"^([!-9;-~]+)[ \t]*:[ \t]*(.*(?:\n[ \t].*)*)", re.MULTILINE)
_LISTS = ("to", "cc", "bcc", "delivered-to", "x-original-to")
_MAIL_FIELDS = {
    "from",
    "to",
    "subject",
    "received",
    "message-id",
    "mime-version",
    "content-type",
    "return-path",
}
_ENCODED_WORD = re.compile(r"=\?([\w.:-]{1,40})(?:\*[\w-]{1,20})?\?([bq])\?([^?]*+)\?=", re.I | re.ASCII)
_PARAMETER = re.compile(
    r';\s*+([^\s=;*]++)(?:\*(\d{1,4}))?(\*)?\s*+=\s*+(?:"((?>(?:[^"\\]++|\\.)*))"?|([^;]*))'
)
_RAW_JIS = re.compile(r"\x1b(?:\$[B@]|\(I)[^\x1b]*+(?:\x1b\([BJ])?")
_PLAIN_ADDRESS = re.compile(r"[\w.+'=-]+@[\w.-]+", re.ASCII)
_LOCAL_NAME = re.compile(r"(?!undisclosed)[\w.-]+", re.IGNORECASE)  # <root>
_TOKEN = re.compile(
    r'(?<!\\)"(?>(?:[^"\\]++|\\.)*)"|<[^<>]*+>|\([^()]*+\)|=\?[^?\s]++\?.\?[^?]*+\?=|\[[^\[\]]*+\]|[^"<(,;:=\[]++|.'
)
_REPLY_MARKS = re.compile(
    r"(?>(?:\s*+(?:(?:re|fwd?|aw|wg|sv|vs|tr|rv|res|enc|antw|返信|転送|回复|答复|转发|回覆|轉寄|회신|전달)"
    r"\s*+(?:\[\d+\]|\(\d+\)|[\^*]?\d+)?\s*+[:>]|\[(?:ext|external|外部)\]))*)"
)


def read_fields(raw: bytes) -> Fields:
    return split_header(raw)[0]


def split_header(raw: bytes) -> tuple[Fields, int]:
    """The header, and where the body starts. A repeated field counts once, but address lists are joined."""
    header = _HEADER.match(raw, 0, MOST_HEADER_BYTES)
    assert header  # the pattern matches the empty string
    fields: Fields = {}
    for name, value in _FIELD.findall(header[1].decode("latin-1").replace("\r", "")):
        name, value = name.lower(), value.replace("\n", "").strip(" \t")
        if name not in fields:
            fields[name] = value
        elif name in _LISTS:
            fields[name] += f",{value}"
    return fields, header.end()


def decode_field(value: str, charset: str = "") -> str:
    """RFC 2047, leniently. `charset` is the body's, which bytes outside encoded words tend to share."""
    if "=?" not in value:
        plain = value.isascii() and "\x1b" not in value
        return value if plain else decode(value.encode("latin-1"), charset, in_header=True)
    parts = _ENCODED_WORD.split(value)
    pieces = [(charset, parts[0].encode("latin-1"))]
    for at in range(1, len(parts), 4):
        label, encoding, payload, rest = parts[at : at + 4]
        data = payload.encode("latin-1")
        pieces.append(
            (label.lower(), decode_base64(data) if encoding in "bB" else binascii.a2b_qp(data, True))
        )
        if rest.strip(" \t"):  # RFC 2047 6.2: space between encoded words is not shown
            pieces.append((charset, rest.encode("latin-1")))
    # Neighbours are decoded together, since some programs split a character between two words.
    groups = groupby(pieces, lambda piece: piece[0])
    return "".join(
        decode(b"".join(data for _, data in group), label, in_header=True) for label, group in groups
    )


def decode_base64(data: bytes) -> bytes:
    """As much as can be decoded, whatever the padding."""
    letters = re.sub(rb"[^A-Za-z0-9+/]+", b"", data)
    return binascii.a2b_base64((letters[:-1] if len(letters) % 4 == 1 else letters) + b"==")


def parameter(value: str, name: str, charset: str = "") -> str:
    """A parameter of Content-Type or Content-Disposition: RFC 2231, or the RFC 2047 that many send."""
    if "=" not in value:
        return ""
    plain, label = "", charset
    sections: dict[int, bytes] = {}
    for key, number, extended, quoted, bare in _PARAMETER.findall(_shield_jis(value)):
        if key.lower() != name:
            continue
        text = quoted.replace('\\"', '"') or bare.strip(" \t")
        if not number and not extended:
            plain = plain or text
            continue
        if extended and not int(number or 0) and text.count("'") >= 2:
            label, _, text = text.split("'", 2)
        data = text.encode("latin-1")
        sections[int(number or 0)] = unquote_to_bytes(data) if extended else data
    if sections:
        return decode_field(b"".join(data for _, data in sorted(sections.items())).decode("latin-1"), label)
    return decode_field(plain, charset)


def _shield_jis(value: str) -> str:
    """Raw ISO-2022-JP is full of quotes, commas and brackets that are none."""
    if "\x1b" not in value:
        return value
    return _RAW_JIS.sub(
        lambda run: (
            f"=?iso-2022-jp?b?{binascii.b2a_base64(run[0].encode('latin-1'), newline=False).decode()}?="
        ),
        value,
    )


def mailboxes(value: str, charset: str = "") -> tuple[Mailbox, ...]:
    """RFC 5322 3.4, but one odd address, such as a carrier's "a..b.@", does not cost the rest of the list."""
    if not value:
        return ()
    items = [item.strip() for item in value.split(",")]
    if all(map(_PLAIN_ADDRESS.fullmatch, items)):
        return tuple(map(_plain_mailbox, items))
    found = []
    phrase, comment, angle, surname = "", "", "", ""
    for token in (*_TOKEN.findall(_shield_jis(value)), ","):
        if token in (",", ";"):
            address = (angle or phrase).strip(" \t'")
            if "@" not in address and not _LOCAL_NAME.fullmatch(angle):
                surname = f"{phrase}," if phrase.strip() and not angle else ""  # Kato, Jiro <kato@...>
            else:
                if not angle and '"' not in address:
                    address = next(word for word in reversed(address.split(" ")) if "@" in word)
                name = (surname + phrase if angle else "").replace('\\"', "'").replace('"', "").strip(" \t'")
                address = canonical(decode_field(address.strip("<>"), charset))
                found.append(Mailbox(address, decode_field(name or comment, charset).strip()))
                surname = ""
            phrase, comment, angle = "", "", ""
        elif token == ":":
            phrase = ""  # the name of a group
        elif token[0] == "<" and token[-1] == ">":
            angle = re.sub(r"^(?:@[^:]*|mailto|smtp):", "", token[1:-1], flags=re.I)
        elif token[0] == "(" and token[-1] == ")":
            comment = token[1:-1]
        else:
            phrase += token
    return tuple(found)


@lru_cache(maxsize=16384)
def _plain_mailbox(address: str) -> Mailbox:
    return Mailbox(canonical(address))


def read_date(value: str) -> datetime | None:
    """A date without a usable zone is taken as UTC."""
    try:
        parts = parsedate_tz(value.replace(" JST", " +0900") if value.endswith(" JST") else value)
        if parts is None:
            date = datetime.fromisoformat(value)
            return date if date.tzinfo else date.replace(tzinfo=UTC)
        year = parts[0] + 1900 if parts[0] < 200 else parts[0]  # RFC 5322 4.3
        zone = timezone(timedelta(seconds=parts[9] or 0))
        date = datetime(year, parts[1], parts[2], parts[3], parts[4], min(parts[5], 59), tzinfo=zone)
    except (ValueError, OverflowError, IndexError):
        return None
    return date if 1900 < year < 9000 else None


def topic_of(subject: str) -> str:
    return " ".join(_REPLY_MARKS.sub("", normalize(subject), count=1).split())


def looks_like_mail(head: bytes) -> bool:
    """Whether a file starts with a header that has a field which mail has."""
    return not _MAIL_FIELDS.isdisjoint(read_fields(head))
