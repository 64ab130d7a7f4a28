"""Finding the messages in files, folders and exported archives. They are split here, and parsed elsewhere."""

import bz2
import gzip
import lzma
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sekisho.errors import SekishoError
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.limits import DEFAULT_LIMITS, Limits
from sekisho.mail.mbox import is_mbox, split_mbox

__all__ = ["Entry", "Skip", "read_archives"]


def read_archives(
    paths: Iterable[str | Path], after: Mapping[str, int] | None = None, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Entry]:
    for path in map(str, paths):
        if path == "-":
            yield from _stream(path, sys.stdin.buffer, limits)
        elif not Path(path).exists():
            raise SekishoError(f"{path}: no such file or folder")
        else:
            for file in sorted(Path(path).rglob("*")) if Path(path).is_dir() else [Path(path)]:
                if file.is_file():
                    opener = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}.get(file.suffix, open)
                    with opener(os.fspath(file), "rb") as stream:
                        yield from _stream(str(file), stream, limits)


def _stream(source, stream, limits):
    head = stream.read(4096)
    if not is_mbox(head):
        yield Entry(source, head + stream.read())
        return
    for number, raw in enumerate(split_mbox(head, stream.read, limits.message_bytes), 1):
        yield Entry(f"{source}#{number}", raw or b"", None if raw else Skip.TOO_LARGE)
