"""The messages in one file, whose first bytes say what kind it is."""

import codecs
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from sekisho.mail import folders
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.formats import packed
from sekisho.mail.formats.office import is_office
from sekisho.mail.formats.outlook import COMPOUND, convert_msg
from sekisho.mail.formats.pieces import Blocked
from sekisho.mail.headers import looks_like_mail
from sekisho.mail.isolation import isolated
from sekisho.mail.limits import MB, Limits
from sekisho.mail.mbox import is_mbox, split_mbox
from sekisho.mail.pst import PST, read_pst

HEAD = 16384
DAMAGE = (
    *(OSError, EOFError, ValueError, NotImplementedError, Blocked),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)

_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:>?From (?![ \t]*:)[^\n]*\n)?")
_USUAL_START = (b"Return-Path:", b"Received:", b"From:", b"Message-ID:", b"Delivered-To:", b"MIME-Version:")


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back: a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._head = (
            self._head[: len(buffer)] or self._rest.read(len(buffer)),
            self._head[len(buffer) :],
        )
        buffer[: len(data)] = data
        return len(data)


def holds_many(name: str, head: bytes) -> bool:
    if head.startswith((PST, *packed.ZIP, *packed.COMPRESSED, *_UTF16)) or packed.is_tar(head):
        return True
    # A single message may start with a "From " line too, and nothing in its body is quoted.
    return is_mbox(head) and not (folders.in_maildir(name) or name.lower().endswith(".eml"))


def split(
    source: str, head: bytes, rest: IO[bytes], limits: Limits, depth: int = 0, path: str | None = None
) -> Iterator[Entry]:
    """Damage ends the file with an entry that says so. `path` is given if it is a file of its own."""
    try:
        if not holds_many(source, head):
            yield _one_message(source, head, rest, limits)
        elif depth > limits.depth:
            yield Entry(source, b"", Skip.TOO_LARGE, f"archives nested more than {limits.depth} deep")
        elif is_mbox(head) and (b"\n" in head or b"\r" not in head):
            yield from _mbox(source, head, rest, limits)
        elif packed.is_tar(head):
            yield from _tar(source, io.BufferedReader(_Rejoined(head, rest)), limits, depth)
        elif head.startswith((PST, *packed.ZIP)):
            with _on_disk(head, rest, path) as file:
                yield from (
                    read_pst(file, source, limits)
                    if head.startswith(PST)
                    else _zip(source, file, limits, depth)
                )
        else:
            inner = _decoded(head, io.BufferedReader(_Rejoined(head, rest)))
            yield from split(source, inner.read(HEAD), inner, limits, depth + 1)
    except DAMAGE as error:
        yield broken(source, error)


def broken(source: str, error: BaseException) -> Entry:
    cause = (
        "the file is cut short" if isinstance(error, EOFError) else getattr(error, "strerror", None) or error
    )
    return Entry(source, b"", Skip.BROKEN, str(cause))


def _decoded(head: bytes, stream: IO[bytes]) -> Any:
    if head.startswith(_UTF16):  # as Notepad and PowerShell save text
        return _Recoded(stream, "utf-16", "utf-8")
    if is_mbox(head):  # with the line ends of old Macs
        return _Recoded(stream, "latin-1", "latin-1")
    return packed.decompressing(head, stream)


class _Recoded:
    """Text in another encoding, with every line ending in LF."""

    def __init__(self, stream: IO[bytes], source: str, target: str) -> None:
        self._text, self._target = io.TextIOWrapper(stream, source, "replace"), target

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode(self._target)


def _one_message(source: str, head: bytes, rest: IO[bytes], limits: Limits) -> Entry:
    blocks, size = [head], len(head)
    while size >= HEAD and size <= limits.message_bytes and (block := rest.read(MB)):
        blocks.append(block)
        size += len(block)
    if size > limits.message_bytes:
        return Entry(source, b"", Skip.TOO_LARGE, limits.too_large)
    raw = b"".join(blocks)
    if raw.startswith(COMPOUND):
        _, raw = isolated(convert_msg, raw, seconds=limits.seconds)
    elif source.endswith(".emlx") and (length := re.match(rb"(\d+) *\n", raw)):  # Apple Mail
        raw = raw[length.end() : length.end() + int(length[1])]
    elif b"\n" not in head:
        raw = raw.replace(b"\r", b"\n")
    raw = _LEAD_IN.sub(b"", raw, count=1)
    if not raw.startswith(_USUAL_START) and not looks_like_mail(raw):
        return Entry(source, b"", Skip.NOT_MAIL, "it has no mail header" if head.strip() else "it is empty")
    return Entry(source, raw, folder=folders.folder_of_message(source), draft=folders.is_draft(source))


def _mbox(source: str, head: bytes, rest: IO[bytes], limits: Limits) -> Iterator[Entry]:
    folder = folders.folder_of_mbox(source)
    messages = split_mbox(head, rest.read, limits.message_bytes)
    first = list(islice(messages, 2))
    for number, raw in enumerate(chain(first, messages), 1):
        where = f"{source}#{number}" if len(first) > 1 else source
        if raw is None:
            yield Entry(where, b"", Skip.TOO_LARGE, limits.too_large)
        elif not raw.startswith(_USUAL_START) and not looks_like_mail(raw):
            yield Entry(where, b"", Skip.BROKEN, "it has no mail header")
        else:
            yield Entry(where, raw, folder=folder)


@contextmanager
def _on_disk(head: bytes, rest: IO[bytes], path: str | None) -> Iterator[Path]:
    """Zip and .pst files are read by seeking. The copy is readable by its owner alone."""
    if path:
        yield Path(path)
        return
    with tempfile.NamedTemporaryFile(prefix="sekisho-") as copy:
        copy.write(head)
        shutil.copyfileobj(rest, copy)
        copy.flush()
        yield Path(copy.name)


def _zip(source: str, path: Path, limits: Limits, depth: int) -> Iterator[Entry]:
    with zipfile.ZipFile(path) as archive:
        if is_office(archive):
            yield Entry(source, b"", Skip.NOT_MAIL, "it is a document")
            return
        for member in archive.infolist():
            name = f"{source}/{packed.zip_name(member)}"
            if name.endswith("/") or folders.is_bookkeeping(name):
                continue
            if packed.is_encrypted(member):
                yield Entry(name, b"", Skip.BROKEN, "it has a password; unpack the zip first")
                continue
            try:
                with archive.open(member) as stream:
                    yield from split(name, stream.read(HEAD), stream, limits, depth + 1)
            except DAMAGE as error:
                yield broken(name, error)


def _tar(source: str, stream: IO[bytes], limits: Limits, depth: int) -> Iterator[Entry]:
    with tarfile.open(fileobj=stream, mode="r|", encoding="utf-8") as archive:
        while member := archive.next():
            name = f"{source}/{packed.tar_name(member)}"
            if (
                member.isfile()
                and not folders.is_bookkeeping(name)
                and (inner := archive.extractfile(member))
            ):
                yield from split(name, inner.read(HEAD), inner, limits, depth + 1)
            archive.members.clear()  # type: ignore[attr-defined]  # or it remembers every one
