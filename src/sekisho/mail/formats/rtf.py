"""Rich Text Format, with its headers, footers, comments and text boxes, which RTF-to-text libraries drop."""

import re

from sekisho.mail.charsets import decode
from sekisho.mail.formats.pieces import Blocked, Budget, Member, Pieces
from sekisho.mail.message import Obstacle

_TOKEN = re.compile(
    rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)", re.DOTALL
)
_FONT = re.compile(rb"\\f(\d+)[^;{}]{0,80}?\\fcharset(\d+)")
_FONT_PAGES = {
    128: 932,
    129: 949,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    177: 1255,
    178: 1256,
    204: 1251,
    238: 1250,
}
_HIDDEN = {b"fonttbl", b"colortbl", b"stylesheet", b"pict", b"fldinst", b"listtext", b"pntext", b"sn", b"sv"}
_STARRED_TEXT = {b"shpinst", b"annotation", b"footnote", b"do"}  # marked as optional, but people see them
_BREAKS = {
    b"par",
    b"line",
    b"row",
    b"cell",
    b"sect",
    b"page",
    b"tab",
    b"header",
    b"footer",
    b"shptxt",
    b"annotation",
}


def read_rtf(file: Member, budget: Budget) -> Pieces:
    yield rtf_text(file.data)
    if b"\\objdata" in file.data:
        yield Blocked(Obstacle.UNSUPPORTED, "an object embedded in RTF")


def rtf_text(data: bytes) -> str:
    page = re.search(rb"\\ansicpg(\d+)", data)
    default = f"cp{page[1].decode()}" if page else ""
    fonts = {
        font: f"cp{_FONT_PAGES[int(code)]}" for font, code in _FONT.findall(data) if int(code) in _FONT_PAGES
    }
    data = re.sub(rb"\{\\sn gtextUNICODE\}\s*\{\\sv ", rb"{\\par ", data)  # a watermark
    out: list[str] = []
    pending = bytearray()  # bytes wait here, since a character may take two escapes
    hidden, charset, fallback = False, default, 1
    outer: list[tuple[bool, str, int]] = []
    to_skip, starred, at = 0, False, 0
    while token := _TOKEN.search(data, at):
        at = token.end()
        word, number, code, symbol, brace, text = token.groups()
        if code or text or symbol in (b"\\", b"{", b"}", b"~"):
            run = bytes.fromhex(code.decode()) if code else text or symbol.replace(b"~", b" ")
            pending += b"" if hidden else run[to_skip:]
            to_skip = max(0, to_skip - len(run))
            continue
        if pending:
            out.append(decode(bytes(pending), charset))
            pending.clear()
        if brace == b"{":
            outer.append((hidden, charset, fallback))
        elif brace and outer:
            (hidden, charset, fallback), to_skip = outer.pop(), 0
        elif word in _HIDDEN or (starred and word not in _STARRED_TEXT):
            hidden = True
        elif word == b"f":
            charset = fonts.get(number, default)
        elif word == b"uc":
            fallback = max(0, int(number or 0))
        elif word == b"bin":
            at += max(0, int(number or 0))
        elif word == b"u" and not hidden:
            out.append(chr(int(number or 0) % 65536))
            to_skip = fallback
        elif (word in _BREAKS or symbol in (b"\r", b"\n")) and not hidden:
            out.append("\n")
        starred = symbol == b"*"
    out.append(decode(bytes(pending), charset))
    return "".join(out).encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip("\0\n ")
