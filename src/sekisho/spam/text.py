"""What the spam rules read of a message.

`mail.reader` opens attachments and builds a tree of each HTML part, which costs more than a whole spam check
may. This reads only the start of the text, and keeps punctuation and the hosts of links.
"""

import html
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import fast_mail_parser

from sekisho.mail.charsets import decode
from sekisho.mail.headers import decode_field, parameter, read_fields
from sekisho.spam.markup import without_markup
from sekisho.text.words import INVISIBLE, normalize, words

MAX_PART_BYTES = 256 << 10
MAX_PARTS = 50
MAX_BODY_CHARACTERS = 8000
MAX_HEADER_CHARACTERS = 4000

# Only these are read. Others are added after delivery, by the folder or by another filter, and would give the
# class of an example away without ever being there at the gateway. Dates would teach when it was collected.
AUTHOR_FIELDS = {
    *("from", "to", "cc", "reply-to", "subject", "message-id", "in-reply-to", "references", "organization"),
    *("mime-version", "content-type", "content-transfer-encoding", "content-disposition"),
    *("user-agent", "x-mailer", "x-mimeole", "x-priority", "x-msmail-priority", "importance"),
}
ROUTE_FIELDS = {
    *("received", "received-spf", "authentication-results", "x-originating-ip"),
    *("sender", "errors-to", "precedence", "list-id", "list-unsubscribe", "mailing-list"),
}

# The first character stands alone, so that the search can skip to it.
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*(?:\r?\n[^\x00-\x7f]+)*")
_SIGN = re.compile(r"([^\w\s])")
_ENDLESS_NUMBER = re.compile(r"&#\d{100,}")  # `html.unescape` raises on these


class Text(NamedTuple):
    """Three zones, in UTF-8. The same word in another zone is another word."""

    author: bytes  # header fields that the sender's program wrote
    route: bytes  # header fields that lists and relays added
    body: bytes  # the subject, the text and the names of attachments

    def without_headers(self) -> "Text":
        return Text(b"", b"", self.body)


def read_text(raw: bytes) -> Text:
    """Never raises on content: what cannot be parsed is read as it stands."""
    try:
        root = fast_mail_parser.parse_email_tree(raw, mode="lazy")
        fields, body = root.headers, _body(root)
    except fast_mail_parser.ParseError:
        fields = {name: [decode_field(value)] for name, value in read_fields(raw).items()}
        body = decode(raw[:MAX_PART_BYTES].replace(b"\r\n", b"\n").partition(b"\n\n")[2])
    author, route, subject = [], [], ""
    for spelled, values in fields.items():
        name = spelled.lower()
        if name in AUTHOR_FIELDS:
            value = values[0]
            if "\x1b" in value or not value.isascii():  # the parser knows no Japanese variants
                value = decode_field(read_fields(raw).get(name, ""))
            author.append(f"{name}: {value}")
            if name == "subject":
                subject = value
        elif name in ROUTE_FIELDS:
            # RFC 5322 3.6.7: the date of a Received field follows its last semicolon.
            route += [f"{name}: {v.rsplit(';', 1)[0] if name == 'received' else v}" for v in values]
    return Text(
        _spaced("\n".join(author)[:MAX_HEADER_CHARACTERS]),
        _spaced("\n".join(route)[:MAX_HEADER_CHARACTERS]),
        _spaced(f"{subject[:MAX_HEADER_CHARACTERS]} \n{body}"[:MAX_BODY_CHARACTERS]),
    )


def _body(root: fast_mail_parser.PyLazyMimePart) -> str:
    pieces, waiting = [], [root]
    for _ in range(MAX_PARTS):
        if not waiting:
            break
        part = waiting.pop()
        if children := part.children:
            # RFC 2046 5.1.4: the last alternative is the one shown, so it is read first.
            waiting += children if part.content_type == "multipart/alternative" else reversed(children)
        elif part.content_type in ("text/plain", "text/html"):
            pieces.append(_part_text(part))
        elif part is root and not part.filename:
            raise fast_mail_parser.ParseError("no part to read, as when a boundary never appears")
        else:
            pieces.append(part.filename)
    return " \n".join(pieces)


def _part_text(part: fast_mail_parser.PyLazyMimePart) -> str:
    data = (part.content or b"")[:MAX_PART_BYTES]
    if data.isascii() and b"\x1b" not in data and b"\0" not in data:
        text = data.decode()
    else:
        kind = next(
            (values[0] for name, values in part.headers.items() if name.lower() == "content-type"), ""
        )
        text = decode(data, parameter(kind, "charset"))
    if part.content_type == "text/html":
        return html.unescape(_ENDLESS_NUMBER.sub(" ", without_markup(text, MAX_BODY_CHARACTERS)))
    return text.replace("\r", "").strip()[:MAX_BODY_CHARACTERS]


def _spaced(text: str) -> bytes:
    """Beyond ASCII, fold width and case and put spaces between words. `tokens` does the same for ASCII."""
    if not text.isascii():
        text = _BEYOND_ASCII.sub(lambda found: _spaced_stretch(found[0]), unicodedata.normalize("NFC", text))
    return text.encode(errors="replace")


@lru_cache(maxsize=1024)
def _spaced_stretch(stretch: str) -> str:
    stretch = INVISIBLE.sub("", normalize(stretch))
    if all(character.isalpha() and character < "\u3000" for character in stretch):
        return stretch  # letters of a word that may go on in ASCII
    pieces = _SIGN.split(stretch)
    pieces[::2] = [" ".join(words(piece)) for piece in pieces[::2]]
    return f" {' '.join(pieces)} "
