"""Outlook's .msg (MS-OXMSG) and winmail.dat (MS-OXTNEF)."""

import io
import struct
from dataclasses import dataclass
from typing import Any

from sekisho.mail.formats import mapi
from sekisho.mail.formats.mapi import Item, Properties, to_mime
from sekisho.mail.formats.mime import read_attached_message
from sekisho.mail.formats.pieces import Budget, Member, Pieces

COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
TNEF = b"\x78\x9f\x3e\x22"

_PROPERTIES = "__properties_version1.0"
_INNER = "__substg1.0_3701000D"
# TNEF's own attributes, and the properties that they stand for.
_ATTRIBUTES = {0x8004: mapi.SUBJECT, 0x800C: mapi.BODY, 0x800F: mapi.DATA, 0x8010: mapi.SHORT_NAME}
_NEW_ATTACHMENT, _PROPERTY_LISTS, _OEM_CODE_PAGE = 0x9002, (0x9003, 0x9005), 0x9007


@dataclass(frozen=True, slots=True)
class Storage:
    """A folder of a compound file."""

    streams: dict[str, bytes]
    storages: dict[str, "Storage"]


def open_storage(data: bytes) -> Storage:
    import olefile

    def load(node: Any, path: list[str]) -> Storage:
        storage = Storage({}, {})
        for kid in node.kids:
            if kid.entry_type == olefile.STGTY_STORAGE:
                storage.storages[kid.name] = load(kid, [*path, kid.name])
            elif kid.entry_type == olefile.STGTY_STREAM:
                storage.streams[kid.name] = file.openstream([*path, kid.name]).read()
                if len(storage.streams[kid.name]) < kid.size:
                    raise ValueError("the file is cut short")
        return storage

    with olefile.OleFileIO(io.BytesIO(data)) as file:
        return load(file.root, [])


def is_msg(root: Storage) -> bool:
    return _PROPERTIES in root.streams


def msg_item(storage: Storage, header_size: int = 32) -> Item:
    table = storage.streams.get(_PROPERTIES, b"")[header_size:]
    rows = struct.iter_unpack("<HH4x8s", table[: len(table) // 16 * 16])
    properties = {key: (kind, value) for kind, key, value in rows if kind in (mapi.INTEGER, 0x40)}
    for name, value in storage.streams.items():
        if name.startswith("__substg1.0_") and len(name) == 20:
            properties[int(name[12:16], 16)] = (int(name[16:], 16), value)
    item = Item(properties)
    for name, inner in sorted(storage.storages.items()):
        if name.startswith("__recip_"):
            item.recipients.append(msg_item(inner, 8))
        elif name.startswith("__attach_"):
            item.attachments.append(msg_item(inner, 8))
        elif name == _INNER and is_msg(inner):
            item.embedded = msg_item(inner, 24)
        elif name == _INNER:  # an OLE object: its largest stream is its content
            properties[mapi.DATA] = (mapi.BINARY, max(inner.streams.values(), key=len, default=b""))
    return item


def convert_msg(data: bytes) -> tuple[None, bytes]:
    """For the child process: the message as MIME, or nothing if the compound file is no message."""
    root = open_storage(data)
    return None, to_mime(msg_item(root)) if is_msg(root) else b""


def read_tnef(file: Member, budget: Budget) -> Pieces:
    yield from read_attached_message(Member(file.name, to_mime(_tnef_item(file.data))), budget)


def _tnef_item(data: bytes) -> Item:
    """tnefparse's `TNEF` class garbles ISO-2022-JP and CP932, so only its property decoder is used."""
    current = message = Item({})
    at = 6
    while at + 11 <= len(data):
        name, size = struct.unpack_from("<xH2xI", data, at)
        value = data[at + 9 : at + 9 + size]
        at += size + 11
        if len(value) < size:
            raise ValueError("the file is cut short")
        if name == _NEW_ATTACHMENT:
            message.attachments.append(current := Item({}))
        elif name == _OEM_CODE_PAGE:
            message.properties[mapi.CODE_PAGE] = (mapi.INTEGER, value)
        elif name in _ATTRIBUTES:
            current.properties[_ATTRIBUTES[name]] = (mapi.BINARY, value)
        elif name in _PROPERTY_LISTS:
            current.properties.update(_tnef_properties(value))
    for attachment in message.attachments:
        kind, value = attachment.properties.get(mapi.DATA, (0, b""))
        if kind == mapi.OBJECT:  # after the id of its interface comes a message or a compound file
            attachment.properties[mapi.DATA] = (mapi.BINARY, value[16:])
    return message


def _tnef_properties(data: bytes) -> Properties:
    from tnefparse.mapi import decode_mapi

    properties: Properties = {}
    end, found = decode_mapi(data, "latin-1", starting_offset=0)
    if end + 4 < len(data):
        raise ValueError("a list of properties is broken")
    for each in found:
        codec = "utf-16-le" if each.attr_type == mapi.UNICODE else "latin-1"
        values = each.raw_data if isinstance(each.raw_data, list) else [each.raw_data]
        value = b"".join(part.encode(codec) if isinstance(part, str) else part for part in values)
        properties[each.name] = (each.attr_type, value)
    return properties
