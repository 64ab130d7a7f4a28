"""Outlook data files (.pst, .ost), through libpff in the child process."""

from collections.abc import Iterator
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sekisho.errors import SekishoError
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.formats import mapi
from sekisho.mail.formats.mapi import Item, Properties, to_mime
from sekisho.mail.formats.pieces import Blocked
from sekisho.mail.isolation import isolated
from sekisho.mail.limits import Limits

PST = b"!BDN"
_MAIL = ("ipm.note", "ipm.schedule.meeting", "report.", "ipm.post")
_OPENING_SECONDS = 300.0


def read_pst(path: Path, source: str, limits: Limits, skipped: int = 0) -> Iterator[Entry]:
    """An entry for every item after the first `skipped`."""
    if find_spec("pypff") is None:
        raise SekishoError(f"{source}: .pst files need an extra; in the checkout, run: pip install '.[pst]'")
    file = (str(path.resolve()), path.stat().st_ctime_ns)
    folders, _ = isolated(_list_folders, b"", *file, seconds=_OPENING_SECONDS)
    for names, route, count in folders:
        for number in range(min(skipped, count), count):
            where = f"{'/'.join((source, *filter(None, names)))}#{number + 1}"
            try:
                kind, raw = isolated(_convert, b"", *file, route, number, seconds=limits.seconds * 6)
            except Blocked as failure:
                yield Entry(where, b"", Skip.BROKEN, failure.detail)
            else:
                yield Entry(where, raw, folder=names[-1]) if raw else Entry(where, b"", Skip.NOT_MAIL, kind)
        skipped = max(0, skipped - count)


@lru_cache(maxsize=1)
def _open(path: str, changed: int) -> Any:
    import pypff

    file = pypff.file()
    file.open(path)
    return file


@lru_cache(maxsize=1)
def _folder(path: str, changed: int, route: tuple[int, ...]) -> Any:
    folder = _open(path, changed).root_folder
    for number in route:
        folder = folder.get_sub_folder(number)
    return folder


def _list_folders(_: bytes, path: str, changed: int) -> tuple[Any, bytes]:
    def walk(folder: Any, names: list[str], route: list[int]) -> Iterator[tuple[list[str], list[int], int]]:
        yield names, route, folder.number_of_sub_messages
        for number, inner in enumerate(folder.sub_folders):
            yield from walk(inner, [*names, _item(inner).text(mapi.DISPLAY_NAME)], [*route, number])

    return list(walk(_open(path, changed).root_folder, [""], [])), b""


def _convert(_: bytes, path: str, changed: int, route: list[int], number: int) -> tuple[str, bytes]:
    stored = _folder(path, changed, tuple(route)).get_sub_message(number)
    message = _item(stored)
    kind = message.text(mapi.CLASS)
    if not kind.lower().startswith(_MAIL):
        return kind, b""
    if stored.recipients is not None:
        message.recipients = [Item(_properties(row)) for row in stored.recipients.record_sets]
    # libpff's Python binding cannot open an attached message. What stands for it is read as an unknown file.
    message.attachments = [_item(attachment) for attachment in stored.attachments]
    return kind, to_mime(message)


def _item(stored: Any) -> Item:
    return Item(_properties(stored.get_record_set(0)) if stored.number_of_record_sets else {})


def _properties(record_set: Any) -> Properties:
    return {entry.entry_type: (entry.value_type, entry.data or b"") for entry in record_set.entries}
