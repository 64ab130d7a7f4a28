"""Which reader a file needs. Its first bytes decide, since names and media types are often wrong."""

import re

from sekisho.mail.formats import packed
from sekisho.mail.formats.compound import read_compound
from sekisho.mail.formats.mime import read_attached_message
from sekisho.mail.formats.outlook import COMPOUND, TNEF, read_tnef
from sekisho.mail.formats.pdf import read_pdf
from sekisho.mail.formats.pieces import Blocked, Member, Reader
from sekisho.mail.formats.plain import read_calendar, read_html, read_text
from sekisho.mail.formats.rtf import read_rtf
from sekisho.mail.formats.smime import is_cms, read_cms
from sekisho.mail.headers import read_fields
from sekisho.mail.message import Obstacle

_BY_MAGIC: tuple[tuple[bytes | tuple[bytes, ...], Reader], ...] = (
    (packed.ZIP, packed.read_zip),
    (packed.COMPRESSED, packed.read_compressed),
    (COMPOUND, read_compound),
    (TNEF, read_tnef),
    (b"{\\rtf", read_rtf),
    (b"%PDF-", read_pdf),
)
_MEDIA = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|BM.{4}\0\0\0\0|RIFF.{4}(?:WEBP|WAVE|AVI )|.{4}ftyp|ID3[\x02-\x04]"
    rb"|OggS\0|fLaC|\x1aE\xdf\xa3|\0\0\x01\0.\0|wOF[F2]|\x01\0\0\0.{36} EMF"
    rb"|\xd7\xcd\xc6\x9a|\0\x05\x16[\0\x07]",
    re.DOTALL,
)
_OTHER_CONTAINERS = re.compile(
    rb"7z\xbc\xaf|Rar!\x1a|MSCF\0|..-l[hz].-|\x28\xb5\x2f\xfd|!BDN"
    rb"|\s*\(This file must be converted with BinHex",
    re.DOTALL,
)
_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body|table)\b", re.I
)
_CALENDAR = re.compile(rb"(?:\xef\xbb\xbf)?\s*BEGIN:V(?:CALENDAR|CARD)", re.IGNORECASE)
_BINARY = re.compile(rb"[\x00-\x08\x10-\x19]")
_DOCUMENTS = re.compile(r"\.(?:pdf|zip|(?:doc|xls|ppt)[xm]?|od[tsp]|msg)$|winmail\.dat$")
_WIRE_FIELDS = {"mime-version", "content-type", "message-id", "received"}
_TEXT = re.compile(r"\.(?:txt|[ct]sv|log)$")


def reader_for(file: Member) -> Reader | None:
    """None for a photo or other file with no text to read. Raises `Blocked` for one that nothing can read."""
    head, name = file.data[:4096], file.name.lower()
    binary = _BINARY.search(head) is not None and not head.startswith((b"\xff\xfe", b"\xfe\xff"))
    if not head or (binary and (_MEDIA.match(head) or packed.is_clutter(name))):
        return None
    if reader := next((reader for magic, reader in _BY_MAGIC if head.startswith(magic)), None):
        return reader
    if packed.is_tar(head):
        return packed.read_tar
    if is_cms(head):
        return read_cms
    if b"%PDF-" in head[:1024] and name.endswith(".pdf"):
        return read_pdf
    if _OTHER_CONTAINERS.match(head) and (binary or b"BinHex" in head):
        raise Blocked(Obstacle.UNSUPPORTED, "a kind of archive other than zip and tar")
    if head.startswith((b"II*\0", b"MM\0*")):
        raise Blocked(Obstacle.SCAN, "TIFF, as scanners and fax machines write it")
    if name.endswith((".gpg", ".pgp", ".rpmsg")):
        raise Blocked(Obstacle.ENCRYPTED, "rights management" if name.endswith(".rpmsg") else "PGP")
    if file.media_type in ("message/rfc822", "message/global") or _is_message(name, head):
        return read_attached_message
    if _CALENDAR.match(head):
        return read_calendar
    if file.media_type == "text/html" or name.endswith((".html", ".htm", ".xhtml")) or _HTML.match(head):
        return read_html
    few_controls = len(_BINARY.findall(head)) * 50 < len(head)
    if (
        not binary
        or few_controls
        or file.charset.lower().startswith("utf-")
        or (_TEXT.search(name) and b"\0" in head)
    ):
        return read_text
    if head.startswith(b"MZ"):
        return packed.read_program
    if _DOCUMENTS.search(name):
        raise Blocked(Obstacle.DAMAGED, "it is not the kind of file that its name says")
    if file.media_type.startswith(("image/", "audio/", "video/", "font/")) or file.media_type.endswith(
        "signature"
    ):
        return None
    raise Blocked(Obstacle.UNSUPPORTED, "an unknown kind of file")


def _is_message(name: str, head: bytes) -> bool:
    """A memo may start with "To:" as well, and every line of it must be read."""
    fields = read_fields(head)
    return bool(fields) and (name.endswith(".eml") or not _WIRE_FIELDS.isdisjoint(fields))


def is_light(reader: Reader, file: Member) -> bool:
    """Whether reading needs no child process: text is only decoded, and little HTML is quickly parsed."""
    if reader is read_text:
        return True
    if reader is read_html:
        # The parser is quadratic in nesting and in attributes.
        return len(file.data) < 50_000 and file.data.count(b"<") < 1500
    if reader in (read_calendar, read_attached_message):
        return len(file.data) < 6000  # too small to hold much more HTML than that
    return False
