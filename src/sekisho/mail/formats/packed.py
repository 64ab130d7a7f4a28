"""Zip, tar and compressed files."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from collections.abc import Callable
from typing import IO, Any

from sekisho.mail.charsets import decode
from sekisho.mail.formats.office import is_office, read_office
from sekisho.mail.formats.pieces import Blocked, Budget, Member, Pieces
from sekisho.mail.message import Obstacle

ZIP = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **dict.fromkeys((b"BZh%d1AY&SY" % level for level in range(1, 10)), bz2.open),
}
COMPRESSED = tuple(_DECOMPRESSORS)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # APPNOTE 4.4.4
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def decompressing(head: bytes, stream: IO[bytes]) -> IO[bytes]:
    opened: IO[bytes] = next(opener for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic))(
        stream
    )
    return opened


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")


def is_encrypted(member: zipfile.ZipInfo) -> bool:
    return bool(member.flag_bits & _ENCRYPTED)


def is_clutter(path: str) -> bool:
    """What Finder and Explorer leave in folders."""
    name = path.rpartition("/")[2]
    return name.startswith("._") or name.lower() in (".ds_store", "thumbs.db", "desktop.ini")


def zip_name(member: zipfile.ZipInfo) -> str:
    """Japanese Windows writes names in CP932, and macOS in UTF-8, without saying so."""
    name = member.orig_filename
    return (name if member.flag_bits & _UTF8_NAME else decode(name.encode("cp437"), "cp932")).replace(
        "\\", "/"
    )


def tar_name(member: tarfile.TarInfo) -> str:
    return decode(member.name.encode(errors="surrogateescape"), "cp932").removeprefix("./")


def read_zip(file: Member, budget: Budget) -> Pieces:
    # Listing the members takes time too. An Office file's are not counted one by one, hence the margin.
    if file.data.count(b"PK\x01\x02") > 20 * budget.limits.parts:
        raise Blocked(Obstacle.LIMIT, f"more than {budget.limits.parts:,} parts")
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:

        def unpack(member: zipfile.ZipInfo) -> bytes:
            if is_encrypted(member):
                raise Blocked(Obstacle.ENCRYPTED, "a zip with a password")
            if member.compress_type not in _METHODS:
                raise Blocked(Obstacle.UNSUPPORTED, f"zip compression method {member.compress_type}")
            budget.reserve(member.file_size)
            with archive.open(member) as stream:
                return stream.read(member.file_size + 1)  # bounded, even if the declared size is a lie

        if is_office(archive):
            yield from read_office(archive, unpack, budget)
            return
        for member in archive.infolist():
            name = zip_name(member)
            if name.endswith("/") and not member.file_size:
                continue
            budget.count_part()
            try:
                data = unpack(member)
            except Blocked as obstacle:
                yield name  # a name can say much
                yield obstacle
            else:
                yield Member(name, data)


def read_program(file: Member, budget: Budget) -> Pieces:
    """A self-extracting zip can be read. Other programs may well be self-decrypting files."""
    if not zipfile.is_zipfile(io.BytesIO(file.data)):
        raise Blocked(Obstacle.UNSUPPORTED, "a program")
    yield from read_zip(file, budget)


def read_compressed(file: Member, budget: Budget) -> Pieces:
    name = file.name.rpartition("/")[2]
    budget.count_part()
    with decompressing(file.data, io.BytesIO(file.data)) as stream:
        yield Member(name.rpartition(".")[0] or name, budget.expand(stream.read))


def read_tar(file: Member, budget: Budget) -> Pieces:
    with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:", encoding="utf-8") as archive:
        for member in archive:
            budget.count_part()
            if member.isfile() and (stream := archive.extractfile(member)):
                budget.reserve(member.size if member.issparse() else 0)
                yield Member(tar_name(member), stream.read())
