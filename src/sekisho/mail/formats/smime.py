"""S/MIME (RFC 8551). Outlook can wrap a message that is only signed in the same way as an encrypted one."""

from collections.abc import Iterator

from sekisho.mail.formats.mime import read_attached_message
from sekisho.mail.formats.pieces import Blocked, Budget, Member, Pieces
from sekisho.mail.message import Obstacle

_PKCS7 = b"\x2a\x86\x48\x86\xf7\x0d\x01"
_DATA, _SIGNED = b"\x06\x09" + _PKCS7 + b"\x07\x01", b"\x06\x09" + _PKCS7 + b"\x07\x02"


def is_cms(head: bytes) -> bool:
    return head.startswith(b"\x30") and _PKCS7 in head[:20]


def read_cms(file: Member, budget: Budget) -> Pieces:
    if _SIGNED not in file.data[:20]:
        raise Blocked(Obstacle.ENCRYPTED, "S/MIME")
    # RFC 5652 5.2: the content follows its type. A detached signature has none.
    at = file.data.index(_DATA) + len(_DATA)
    if file.data[at] == 0xA0:
        yield from read_attached_message(Member(file.name, b"".join(_octets(file.data, at))), budget)


def _octets(data: bytes, at: int) -> Iterator[bytes]:
    """The pieces of a BER octet string (X.690 8.7), up to whatever follows it."""
    while (tag := data[at]) in (0xA0, 0x24, 0x04):
        size, at = data[at + 1], at + 2
        if size > 0x7F:
            size, at = int.from_bytes(data[at : at + size - 0x80]), at + size - 0x80
        if tag == 0x04:
            yield data[at : at + size]
            at += size
