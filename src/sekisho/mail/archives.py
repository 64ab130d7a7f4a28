"""Finding the messages in files, folders and exported archives. They are split here, and parsed elsewhere."""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import xxhash

from sekisho.errors import SekishoError
from sekisho.mail import folders, journal
from sekisho.mail.charsets import decode
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.limits import DEFAULT_LIMITS, Limits
from sekisho.mail.pst import PST, read_pst
from sekisho.mail.splitting import DAMAGE, HEAD, broken, holds_many, split

__all__ = ["Entry", "Skip", "read_archives"]

_IMAP = re.compile("imaps?:/")
_CLOCK_TICK = 50_000_000  # nanoseconds within which a file system may give two files the same time


def read_archives(
    paths: Iterable[str | Path], after: Mapping[str, int] | None = None, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Entry]:
    """Every message under the paths, streamed. A path that is missing raises before anything is read.

    To be able to resume, pass `after`: the highest `position` dealt with for each `origin`, at first none.
    A folder's files then come in the order in which they arrived, and otherwise in the order of their names.
    """
    names = [str(path) for path in paths]
    for name in names:
        if name != "-" and not _IMAP.match(name) and not os.access(name, os.R_OK):
            cause = "permission denied" if os.path.lexists(name) else "no such file or folder"
            raise SekishoError(f"{name}: {cause}")
    entries = chain.from_iterable(_read_path(name, after, limits) for name in names)
    return (journal.unwrap(entry, limits) for entry in entries)


def _read_path(name: str, after: Mapping[str, int] | None, limits: Limits) -> Iterator[Entry]:
    if name == "-":
        return split(name, sys.stdin.buffer.read(HEAD), sys.stdin.buffer, limits)
    if _IMAP.match(name):
        from sekisho.mail.imap import read_imap

        return read_imap(name, after or {}, limits)
    if Path(name).is_dir():
        return _read_folder(name.rstrip("/") or name, after, limits, set())
    return _read_file(name, after, limits)


def _origin(*facts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(facts).encode())


def _shown(path: str) -> str:
    """A file's name need not be valid UTF-8."""
    return path if path.isascii() else decode(os.fsencode(path), "cp932")


def _read_file(
    name: str, after: Mapping[str, int] | None, limits: Limits, place: tuple[str, int] | None = None
) -> Iterator[Entry]:
    """`place` is the origin and position that the file has in its folder, should it be a single message."""
    source = _shown(name)
    try:
        with open(name, "rb") as stream:  # noqa: PTH123 - a Path costs as much as reading a small message
            head = stream.read(HEAD)
            if after is None or not stream.seekable():
                yield from split(source, head, stream, limits, path=name if stream.seekable() else None)
                return
            if place and not holds_many(source, head):
                if place[1] > after.get(place[0], 0):
                    yield replace(
                        next(split(source, head, stream, limits)), origin=place[0], position=place[1]
                    )
                return
            path = Path(name)
            status = path.stat()
            origin = _origin(path.resolve(), status.st_size, status.st_mtime_ns)
            done = after.get(origin, 0)
            if head.startswith(PST):  # converting is slow, so it passes over what is done by itself
                entries = read_pst(path, source, limits, done)
            else:
                entries = islice(split(source, head, stream, limits, path=name), done, None)
            for position, entry in enumerate(entries, done + 1):
                yield replace(entry, origin=origin, position=position)
    except DAMAGE as error:
        yield broken(source, error)


def _read_folder(
    name: str, after: Mapping[str, int] | None, limits: Limits, seen: set[tuple[int, int]]
) -> Iterator[Entry]:
    began = time.time_ns()
    try:
        status = Path(name).stat()
        with os.scandir(name) as listing:
            children = sorted(listing, key=lambda child: child.name)
    except OSError as error:
        yield broken(_shown(name), error)
        return
    if (status.st_dev, status.st_ino) in seen:  # a link has led back here
        return
    seen.add((status.st_dev, status.st_ino))
    files = [child for child in children if child.is_file() and not folders.is_bookkeeping(child.name)]
    if after is None:
        for file in files:
            yield from _read_file(file.path, None, limits)
    else:
        origin = _origin(Path(name).resolve(), status.st_ino)
        for path, place in _by_arrival(files, origin, began):
            yield from _read_file(path, after, limits, place)
    inner = {child.name: child.path for child in children if child.is_dir()}
    if "cur" in inner or "new" in inner:
        inner.pop("tmp", None)  # a Maildir's unfinished deliveries
    inner.pop(".git", None)
    for path in inner.values():
        yield from _read_folder(path, after, limits, seen)


def _by_arrival(
    files: list[os.DirEntry[str]], origin: str, listed: int
) -> Iterator[tuple[str, tuple[str, int] | None]]:
    """A file's position is the time it came into the folder, so a nightly import reads only what is new.

    That is its change time, which unlike its modification time is not carried over by a copy or a move.
    """
    arrivals = []
    for file in files:
        with suppress(FileNotFoundError):
            arrivals.append((file.stat().st_ctime_ns, file.path))
    position = 0
    for arrival, path in sorted(arrivals):
        position = max(position + 1, arrival)
        yield path, (origin, position) if arrival < listed - _CLOCK_TICK else None
