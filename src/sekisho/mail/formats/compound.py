"""Compound files (MS-CFB): doc, xls and ppt, Outlook's .msg, and objects embedded in Office documents."""

import io
import re
import struct
import zlib
from collections.abc import Iterator

from sekisho.mail.charsets import decode
from sekisho.mail.formats.mapi import to_mime
from sekisho.mail.formats.mime import read_attached_message
from sekisho.mail.formats.office import margin_text
from sekisho.mail.formats.outlook import Storage, is_msg, msg_item, open_storage
from sekisho.mail.formats.pieces import Blocked, Budget, Member, Pieces
from sekisho.mail.message import Obstacle

_PASSWORD = "a document with a password"
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]+")


def read_compound(file: Member, budget: Budget) -> Pieces:
    root = open_storage(file.data)
    if is_msg(root):
        yield from read_attached_message(Member(file.name, to_mime(msg_item(root))), budget)
    elif book := root.streams.get("Workbook") or root.streams.get("Book"):
        yield from _read_workbook(file.data, book)
        yield from _read_objects(root, budget)
    else:
        yield from _read_storage(root, budget)


def _read_storage(storage: Storage, budget: Budget) -> Pieces:
    streams = storage.streams
    if "EncryptedPackage" in streams or "\tDRMContent" in streams:
        raise Blocked(Obstacle.ENCRYPTED, _PASSWORD)
    if "WordDocument" in streams:
        yield from _read_word(streams)
        yield from _read_objects(storage, budget)
    elif "PowerPoint Document" in streams:
        yield from _read_slides(streams, budget)
    elif data := streams.get("Package") or streams.get("CONTENTS"):
        budget.count_part()
        yield Member("object", data, inline=True)
    elif data := streams.get("\x01Ole10Native"):
        budget.count_part()
        yield _packaged_file(data)
    elif "Equation Native" not in streams and "\x03OCXNAME" not in streams:  # formulas and buttons
        yield Blocked(Obstacle.UNSUPPORTED, "an unknown kind of document or embedded object")


def _read_objects(storage: Storage, budget: Budget) -> Pieces:
    pool = storage.storages.get("ObjectPool")
    objects = [each for name, each in storage.storages.items() if name.startswith("MBD")]
    for each in (*objects, *(pool.storages.values() if pool else ())):
        if each.streams:
            yield from _read_storage(each, budget)


def _packaged_file(data: bytes) -> Member:
    """A file dropped into a document: its label, its path, a temporary path, and then its size and bytes."""
    found = re.match(rb"(?s).{4}\x02\0([^\0]*)\0[^\0]*\0.{8}[^\0]*\0(.{4})", data)
    if not found:
        return Member("object", data[4:], inline=True)
    return Member(decode(found[1]), data[found.end() : found.end() + int.from_bytes(found[2], "little")])


def _characters(data: bytes, wide: object) -> str:
    return _CONTROL.sub("\n", data.decode("utf-16-le" if wide else "cp1252", "replace"))


def _word_art(data: bytes) -> Iterator[str]:
    """Watermarks: the gtextUNICODE property of a shape (MS-ODRAW 2.2.9, 2.3.22.1)."""
    for record in re.finditer(rb"(?s)(?=(..)\x0b\xf0..\0\0)", data):
        count, version = divmod(int.from_bytes(record[1], "little"), 16)
        start = record.start() + 8
        at = start + 6 * count
        if version != 3 or at > len(data):
            continue
        for key, size in struct.iter_unpack("<HI", data[start:at]):
            if key & 0xBFFF == 0x80C0 and size < 4096:
                yield _characters(data[at : at + size], wide=True)
            at += size if key & 0x8000 else 0


def _read_word(streams: dict[str, bytes]) -> Pieces:
    """The piece table covers all text: body, headers, notes, comments and text boxes (MS-DOC 2.4.1)."""
    document = streams["WordDocument"]
    version, flags = struct.unpack_from("<2xH6xH", document)
    if flags & 0x100:
        raise Blocked(Obstacle.ENCRYPTED, _PASSWORD)
    if version < 0xC0:
        raise Blocked(Obstacle.UNSUPPORTED, "a document of Word 95 or earlier")
    table = streams["1Table" if flags & 0x200 else "0Table"]
    (at,) = struct.unpack_from("<I", document, 0x1A2)
    while table[at] == 1:
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    edges = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    pieces = []
    for number in range(count):
        (place,) = struct.unpack_from("<I", table, at + 9 + 4 * count + 8 * number + 2)
        wide, length = not place & 0x40000000, edges[number + 1] - edges[number]
        start = place if wide else (place & 0x3FFFFFFF) // 2
        pieces.append(_characters(document[start : start + length * (2 if wide else 1)], wide))
    yield "".join(pieces)
    yield from _word_art(table)


def _read_workbook(data: bytes, book: bytes) -> Pieces:
    from python_calamine import CalamineWorkbook

    margins = list(_beside_the_cells(book))
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        for name in workbook.sheet_names:
            yield name
            for row in workbook.get_sheet_by_name(name).to_python():
                yield " ".join(str(cell).removesuffix(".0") for cell in row if cell != "")
    yield from margins
    yield from _word_art(book)


def _beside_the_cells(book: bytes) -> Iterator[str]:
    """Headers, footers, comments and text boxes (MS-XLS 2.4), which calamine leaves out."""
    old = book[4:6] != b"\x00\x06"  # before Excel 97, strings are bytes in the book's code page
    at, owed = 0, 0
    while at + 4 <= len(book):
        kind, size = struct.unpack_from("<HH", book, at)
        at += 4 + size
        if kind not in (0x14, 0x15, 0x2F, 0x3C, 0x1B6) or size < 2:
            continue
        record = book[at - size : at]
        if kind == 0x2F:  # FilePass
            raise Blocked(Obstacle.ENCRYPTED, _PASSWORD)
        if kind in (0x14, 0x15):  # Header, Footer
            yield margin_text(decode(record[1:]) if old else _characters(record[3:], any(record[2:3])))
        elif kind == 0x1B6:  # TxO, whose text is in the Continue records after it
            owed = int.from_bytes(record[10:12], "little")
        elif owed > 0:
            owed -= (size - 1) // (2 if record[0] else 1)
            yield _characters(record[1:], record[0])


def _read_slides(streams: dict[str, bytes], budget: Budget) -> Pieces:
    """MS-PPT 2.3: slides, notes, masters, footers and comments all keep their text in three kinds of atom."""
    if streams.get("Current User", b"")[12:16] == b"\xdf\xc4\xd1\xf3":
        raise Blocked(Obstacle.ENCRYPTED, _PASSWORD)
    document = streams["PowerPoint Document"]
    at = 0
    while at + 8 <= len(document):
        flags, kind, size = struct.unpack_from("<HHI", document, at)
        at += 8
        if flags & 0xF == 0xF or kind == 0x138B:
            continue  # a container: its records follow
        if kind in (0xFA0, 0xFA8, 0xFBA):
            text = _characters(document[at : at + size], kind != 0xFA8)
            yield "" if text.startswith("___PPT") else text
        elif kind == 0x1011 and flags >> 4 == 1:  # a compressed embedded object
            budget.count_part()
            budget.reserve(length := int.from_bytes(document[at : at + 4], "little"))
            data = zlib.decompressobj().decompress(document[at + 4 : at + size], length + 1)
            yield Member("object", data, inline=True)
        at += size
    yield from _word_art(document)
