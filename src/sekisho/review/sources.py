"""Finds the documents under some paths, gives them ids, and tells duplicates apart."""

import hashlib
import mimetypes
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from sekisho.errors import SekishoError
from sekisho.mail.archives import Entry, Skip, read_archives
from sekisho.mail.documents import read_document
from sekisho.mail.folders import is_bookkeeping
from sekisho.mail.limits import DEFAULT_LIMITS, Limits
from sekisho.mail.message import Attachment, Mailbox, Unreadable
from sekisho.mail.reader import read_message
from sekisho.review.document import Document, fingerprint
from sekisho.review.rows import TABLES, Columns, read_rows
from sekisho.text.safe import storable

_ID_DIGITS = 12  # so that a mistyped id is nobody else's


@dataclass(frozen=True, slots=True)
class Placed:
    document: Document
    row: int  # duplicates share one
    is_first: bool


def read_collection(
    paths: Sequence[str], columns: Columns, limits: Limits = DEFAULT_LIMITS
) -> Iterator[Placed]:
    read_archives(paths)  # refuses a missing path now, and reads nothing
    rows: dict[str, int] = {}
    size = 0
    for document in _with_ids(chain.from_iterable(_read_path(path, columns, limits) for path in paths)):
        row = rows.setdefault(document.fingerprint, size) if document.fingerprint else size
        yield Placed(document, row, row == size)
        size += row == size
    if not size:
        raise SekishoError(f"there are no documents in {', '.join(paths)}")


def _with_ids(documents: Iterable[Document]) -> Iterator[Document]:
    taken: dict[str, str] = {}
    made: Counter[str] = Counter()
    for document in documents:
        id = storable(document.id)
        if not id:
            digest = document.sha256 or fingerprint(document.source)
            id = digest[:_ID_DIGITS]
            made[id] += 1
            id += f"-{made[id]}" if made[id] > 1 else ""
        if id not in taken:
            taken[id] = document.fingerprint
            yield replace(document, id=id)
        elif taken[id] != document.fingerprint:
            raise SekishoError(
                f"{document.source}: the id {id!r} is already another document's; choose a unique --id-column"
            )


def _read_path(name: str, columns: Columns, limits: Limits) -> Iterator[Document]:
    path = Path(name)
    if path.is_dir():
        yield from _read_folder(path, limits, set())
    elif not path.is_file():  # standard input, a pipe or IMAP
        yield from (_of_entry(entry, limits) for entry in read_archives([name], limits=limits))
    elif path.suffix.lower() in TABLES or (path.suffix.lower() == ".txt" and columns != Columns()):
        yield from read_rows(path, columns)
    elif columns != Columns() and path.suffix.lower() in (".xlsx", ".xls", ".ods", ".json"):
        raise SekishoError(f"{path}: a table must be CSV or JSON Lines (.jsonl); save it as one")
    else:
        yield from _read_file(path, limits)


def _read_folder(folder: Path, limits: Limits, seen: set[Path]) -> Iterator[Document]:
    if folder.resolve() in seen:  # a link has led back here
        return
    seen.add(folder.resolve())
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        yield _unread(str(folder), str(error.strerror))
        return
    for child in children:
        if os.path.isdir(child):  # noqa: PTH112 - Path.is_dir raises where permission is denied
            yield from _read_folder(child, limits, seen)
        elif not os.access(child, os.R_OK) or not child.is_file():
            yield _unread(str(child), "it cannot be opened as a file")
        elif not is_bookkeeping(child.name) or _is_hidden_document(child.name):
            yield from _read_file(child, limits)


def _is_hidden_document(name: str) -> bool:
    return name.startswith(".") and not name.startswith("._") and mimetypes.guess_type(name)[0] is not None


def _read_file(path: Path, limits: Limits) -> Iterator[Document]:
    """Each message in it; or, if it has none, the file as one document."""
    skipped: list[Entry] = []
    has_mail = False
    for entry in read_archives([path], limits=limits):
        if entry.skip:
            skipped.append(entry)
            continue
        has_mail = True
        document = _of_entry(entry, limits)
        if entry.source == str(path) and path.stat().st_size <= limits.message_bytes:
            # The evidence is the file, not what an Outlook message or a journal report was turned into.
            document = replace(document, original=path.read_bytes(), suffix=path.suffix or ".eml")
        yield document
    if has_mail:
        yield from (_of_entry(entry, limits) for entry in skipped)
    elif path.stat().st_size > limits.message_bytes:
        yield _unread(str(path), limits.too_large)
    else:
        yield _of_file(path, limits)


def _of_file(path: Path, limits: Limits) -> Document:
    data = path.read_bytes()
    (file, *inside), unreadable = read_document(storable(path.name), data, limits)
    has_text = any(each.text.strip() for each in (file, *inside))
    return Document(
        source=str(path),
        fingerprint=hashlib.sha256(data).hexdigest()[:32],
        original=data,
        suffix=path.suffix,
        title=file.name,
        text=_with_attachments(file.text, inside),
        unreadable=_causes(unreadable) or (() if has_text else ("it has no text",)),
    )


def _of_entry(entry: Entry, limits: Limits) -> Document:
    if entry.skip is Skip.NOT_MAIL:
        return _unread(entry.source, "it is not mail, but lies in an archive of mail; unpack the archive")
    if entry.skip:
        return _unread(entry.source, f"{entry.skip}: {entry.detail}")
    message = read_message(entry.raw, limits)
    sender = [message.sender] if message.sender else []
    people = {"From": sender, "To": message.to, "Cc": message.cc, "Bcc": message.bcc}
    facts = {name: _shown(boxes) for name, boxes in people.items()}
    facts["Date"] = message.date.isoformat(" ") if message.date else ""
    facts["Message-ID"] = message.message_id
    facts["Attachments"] = ", ".join(file.name for file in message.attachments if not file.inline)
    # The HTML part usually repeats the text. Where it has words of its own, the reviewer must see them.
    has_more = len(set(message.other_text.split()) - set(message.body.split())) > 0
    body = f"{message.body}\n\n── HTML ──\n{message.other_text}" if has_more else message.body
    pictures = [file for file in message.attachments if not file.inline and _is_picture(file)]
    identity = [
        *(" ".join(box.address for box in boxes) for boxes in people.values()),
        str(message.date and message.date.timestamp()),
        message.subject,
        body,
        *(file.digest for file in message.attachments),
        hashlib.sha256(entry.raw).hexdigest() if message.unreadable else "",
    ]
    return Document(
        source=entry.source,
        fingerprint=fingerprint(*identity),
        original=entry.raw,
        suffix=".eml",
        title=message.subject,
        text=_with_attachments(body, message.attachments),
        facts={name: storable(value) for name, value in facts.items() if value},
        unreadable=(*_causes(message.unreadable), *(f"{file.name}: it has no text" for file in pictures)),
    )


def _is_picture(file: Attachment) -> bool:
    return file.media_type.startswith(("image/", "audio/", "video/")) and not file.text


def _shown(boxes: Sequence[Mailbox]) -> str:
    return ", ".join(f"{box.name} <{box.address}>" if box.name else box.address for box in boxes)


def _with_attachments(text: str, files: Sequence[Attachment]) -> str:
    return "\n\n".join([text, *(f"── {file.name} ──\n{file.text}" for file in files if file.text)]).strip()


def _causes(unreadable: Sequence[Unreadable]) -> tuple[str, ...]:
    return tuple(": ".join(filter(None, (each.name, each.obstacle, each.detail))) for each in unreadable)


def _unread(source: str, cause: str) -> Document:
    return Document(source, fingerprint="", original=b"", suffix="", unreadable=(cause,))
