"""Office Open XML (docx, xlsx, pptx) and OpenDocument.

Text is picked out of the XML directly, which is many times faster than building a document and expands no
entities. Every part is looked at, which covers headers, footers, notes, comments and hidden sheets.
"""

import html
import re
from collections.abc import Callable, Iterator
from zipfile import ZipFile, ZipInfo

from sekisho.mail.charsets import decode
from sekisho.mail.formats.pieces import Blocked, Budget, Member, Pieces
from sekisho.mail.message import Obstacle

Unpack = Callable[[ZipInfo], bytes]

_PREFIX = rb"(?>\w++:|)"
_WITHOUT_TEXT = re.compile(
    r"(?:^|/)(?:theme\d*|styles\w*|tableStyles|settings|webSettings|fontTable|numbering|calcChain|presProps"
    r"|viewProps|app|\[Content_Types\])\.xml$|/glossary/"
)
_EMBEDDED = re.compile(
    r"/embeddings/|(?:^|/)(?:afchunk|altchunk)[^/]*$|\.(?:mht|html?|rtf|txt)$", re.IGNORECASE
)
_LAYOUT = re.compile(r"slideLayouts/[^/\"]+\.xml")
# "Click to edit": never shown, and it would make all slide shows look alike. Headers and footers stay.
_PROMPT = re.compile(rb'<p:ph\b(?![^<>]*type="(?:ftr|hdr)").*?</p:sp>', re.DOTALL)
# An element that holds text, or else (with an empty group) one that ends a line.
_RUN = re.compile(
    rb"<(?:%b(?:t|v(?<!t=\"s\"><v)|text|delText|lpwstr|title|subject|keywords|description|category|contentStatus)"
    rb"(?: [^<>]*+)?>([^<]++)|/%b(?:p|si|is|row|pt|text|cm|property|Text)>|%b(?:br|cr|tab)[ /])"
    % ((_PREFIX,) * 3)
)
_CELL = re.compile(rb'<v>(?<!t="s"><v>)([^<]++)')  # but not the number of a shared string
_STRETCH = 1 << 15
_VALUE_END = re.compile(rb"</%b(?:v|title|subject|keywords|description|category)>" % _PREFIX)
_READINGS = re.compile(rb"<(rPh|w:rt)\b[^<>]*+>.{0,2000}?</\1>", re.DOTALL)  # furigana would split a word
_LABEL = re.compile(
    rb"<%b(?:textpath [^<>]*?string|sheet [^<>]*?name|(?:docPr|cNvPr) [^<>]*?descr)=\"([^\"]+)" % _PREFIX
)
_PRINT_MARGIN = re.compile(rb"<%b(?:odd|even|first)(?:Header|Footer)(?: [^<>]*+)?>([^<]+)" % _PREFIX)
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-F+-]{6}|\d+|([A-Z]))')
_ODF_BREAK = re.compile(rb"<(?:/?text:(?:p|h|line-break|tab|s)|/dc:\w+|/meta:[\w-]+)(?:[ /][^<>]*+)?>")
_ODF_ASIDES = re.compile(
    rb"<(?:text:ruby-text|dc:date|meta:(?:generator|creation-date|editing-\w+))\b[^<>]*+>[^<]*+"
)
_ODF_LABEL = re.compile(rb'<table:table [^<>]*?table:name="([^"]+)')


def is_office(archive: ZipFile) -> bool:
    names = set(archive.namelist())
    if "[Content_Types].xml" in names:
        return any(name.startswith(("word/", "xl/", "ppt/", "visio/")) for name in names)
    return "mimetype" in names and not names.isdisjoint(("content.xml", "encrypted-package"))


def read_office(archive: ZipFile, unpack: Unpack, budget: Budget) -> Pieces:
    names = archive.namelist()
    if "xl/workbook.bin" in names:
        yield Blocked(Obstacle.UNSUPPORTED, "a binary workbook (xlsb)")
    if "mimetype" in names:
        yield from _read_open_document(archive, unpack, budget)
        return
    # A template may offer a layout stamped 社外秘 that no slide uses.
    links = (unpack(each) for each in archive.infolist() if each.filename.startswith("ppt/slides/_rels/"))
    layouts = {name for data in links for name in _LAYOUT.findall(decode(data))}
    for member in sorted(archive.infolist(), key=_reading_order):
        name = member.filename
        if name.endswith((".rels", "/")) or ((layout := _LAYOUT.search(name)) and layout[0] not in layouts):
            continue
        if _EMBEDDED.search(name):
            budget.count_part()
            yield Member(name.rpartition("/")[2], unpack(member), inline=True)
        elif name.endswith((".xml", ".vml")) and not _WITHOUT_TEXT.search(name):
            yield _part_text(name, _utf8(unpack(member)))


def _reading_order(member: ZipInfo) -> tuple[bool, list[str]]:
    """The main text first, and slide 2 before slide 10."""
    main = re.search(r"/document\.xml|/sharedStrings|/slides/", member.filename)
    return not main, [piece.zfill(9) for piece in re.split(r"(\d+)", member.filename)]


def _utf8(xml: bytes) -> bytes:
    return decode(xml).encode() if b"\0" in xml[:4] else xml


def _text(pieces: list[bytes], separator: bytes = b"\n") -> str:
    return html.unescape(separator.join(pieces).decode(errors="replace"))


def _part_text(name: str, xml: bytes) -> str:
    if name.startswith("visio/"):
        return _text(re.findall(rb">([^<]+)", xml.replace(b"</Text>", b"<>\n")), b"")
    if "Masters/" in name or "Layouts/" in name:
        xml = _PROMPT.sub(b"", xml)
    if "/worksheets/" in name and b"<v>" in xml and xml.rfind(b"is>") < 0:  # quicker than `in`
        lines = [_text(list(_cells(xml)), b" ")]  # as Excel writes a sheet, which can be huge
    else:
        runs = _RUN.findall(_VALUE_END.sub(rb" \g<0>", _READINGS.sub(b"", xml)))
        lines = [_text([run or b"\n" for run in runs], b""), _text(_LABEL.findall(xml))]
    if (at := xml.find(b"headerFooter")) >= 0:
        lines.append(margin_text(_text(_PRINT_MARGIN.findall(xml, at))))
    return _without_blank_lines("\n".join(lines))


def _cells(xml: bytes) -> Iterator[bytes]:
    """A stretch at a time: a list of millions of values would cost more than finding them."""
    start = 0
    while start < len(xml):
        end = xml.find(b"</", start + _STRETCH)  # no value, nor the tags before it, goes on past this
        end = len(xml) if end < 0 else end
        if values := _CELL.findall(xml, start, end):
            yield b" ".join(values)
        start = end


def _without_blank_lines(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if line.strip())


def margin_text(margin: str) -> str:
    """A sheet's printed header or footer, without its codes for place, font and colour."""
    return _MARGIN_CODE.sub(lambda code: "\n" if code[1] in ("L", "C", "R") else "", margin)


def _read_open_document(archive: ZipFile, unpack: Unpack, budget: Budget) -> Pieces:
    members = sorted(archive.infolist(), key=lambda member: member.filename != "content.xml")
    if any(each.filename.endswith("manifest.xml") and b"encryption-data" in unpack(each) for each in members):
        raise Blocked(Obstacle.ENCRYPTED, "a document with a password")
    for member in members:
        if member.filename.endswith(("content.xml", "styles.xml", "meta.xml")):
            xml = _ODF_BREAK.sub(b"<>\n", _ODF_ASIDES.sub(b"<>", _utf8(unpack(member))))
            yield _without_blank_lines(_text(re.findall(rb">([^<]+)", xml), b""))
            yield _text(_ODF_LABEL.findall(xml))
        elif re.fullmatch(r"Object \d+", member.filename):
            budget.count_part()
            yield Member(member.filename, unpack(member), inline=True)
