"""Reading one folder of an IMAP server (RFC 3501), without changing anything on it."""

import imaplib
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from sekisho.errors import SekishoError
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.folders import from_imap_name, to_imap_name
from sekisho.mail.limits import MB, Limits

_PASSWORD = "SEKISHO_IMAP_PASSWORD"
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_USUAL_NAMES = (
    "sent",
    "sent items",
    "sent messages",
    "sent mail",
    "送信済み",
    "送信済みアイテム",
    "送信済みトレイ",
)
_LISTED = re.compile(r'\((?P<flags>[^)]*)\) (?:"(?:\\.|[^"])*"|NIL) (?P<name>.*)')
_BATCH_MESSAGES, _BATCH_BYTES = 200, 8 * MB
_TIMEOUT = 120


def read_imap(address: str, after: Mapping[str, int], limits: Limits) -> Iterator[Entry]:
    """`address` is imaps://USER@HOST[:PORT][/FOLDER]. Without a folder, the server's sent folder is read."""
    url = _parse(address)
    try:
        with _connect(url) as server:
            _log_in(server, url)
            folder = unquote(url.path).strip("/") or _sent_folder(server)
            quoted = to_imap_name(folder).replace("\\", "\\\\").replace('"', '\\"')
            status, count = server.select(f'"{quoted}"', readonly=True)
            if status != "OK":
                raise imaplib.IMAP4.error(
                    f"it has no folder {folder!r}; it has {', '.join(_folders(server))}"
                )
            source = f"{url.scheme}://{url.netloc}/{folder}"
            origin = f"{source};UIDVALIDITY={int(server.response('UIDVALIDITY')[1][0] or 0)}"
            if count != [b"0"]:
                yield from _messages(server, source, origin, after.get(origin, 0), limits)
    except (imaplib.IMAP4.error, OSError, UnicodeError) as error:
        reason = (
            error.args[0].decode(errors="replace")
            if error.args and isinstance(error.args[0], bytes)
            else error
        )
        raise SekishoError(f"{url.geturl()}: {reason}") from None


def _parse(address: str) -> SplitResult:
    try:
        url = urlsplit(re.sub(":/+", "://", address, count=1))  # a Path drops one of the slashes
        valid = url.username and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise SekishoError("write an IMAP folder as imaps://USER@HOST/FOLDER")
    if url.password is not None:
        raise SekishoError(f"other users can see a password in an IMAP address; put it in {_PASSWORD}")
    return url


def _connect(url: SplitResult) -> imaplib.IMAP4:
    host = url.hostname or ""
    if url.scheme == "imaps":
        return imaplib.IMAP4_SSL(
            host, url.port or 993, ssl_context=ssl.create_default_context(), timeout=_TIMEOUT
        )
    return imaplib.IMAP4(host, url.port or 143, timeout=_TIMEOUT)


def _log_in(server: imaplib.IMAP4, url: SplitResult) -> None:
    file = os.environ.get(f"{_PASSWORD}_FILE")
    password = (
        Path(file).read_text(encoding="utf-8-sig").rstrip("\r\n") if file else os.environ.get(_PASSWORD)
    )
    if not password:
        raise imaplib.IMAP4.error(f"put the password in {_PASSWORD}, or in a file named by {_PASSWORD}_FILE")
    if url.scheme == "imap" and url.hostname not in _LOOPBACK:
        server.starttls(
            ssl.create_default_context()
        )  # raises if not offered: no password travels in the clear
    user = unquote(url.username or "")
    if "AUTH=PLAIN" in server.capabilities:
        server.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())
    else:
        server.login(user, password)


def _folders(server: imaplib.IMAP4) -> dict[str, str]:
    """Each folder's flags."""
    folders = {}
    for line in server.list()[1]:
        if isinstance(line, tuple):  # the name came as a literal
            line = line[0].rpartition(b"{")[0] + line[1]
        if line and (listed := _LISTED.match(line.decode(errors="replace"))):
            folders[from_imap_name(re.sub(r'^"|"$|\\(.)', r"\1", listed["name"]))] = listed["flags"].lower()
    return folders


def _sent_folder(server: imaplib.IMAP4) -> str:
    folders = _folders(server)
    found = [name for name, flags in folders.items() if "\\sent" in flags.split()]  # RFC 6154
    found += [name for name in folders if _own_name(name).lower() in _USUAL_NAMES]
    if not found:
        raise imaplib.IMAP4.error(f"add the sent folder to the address, one of {', '.join(folders)}")
    return found[0]


def _own_name(path: str) -> str:
    return re.split("[./]", path)[-1]


def _fetch(server: imaplib.IMAP4, uids: str, items: str) -> Iterator[tuple[int, bytes, bytes]]:
    """Each message's UID, its attributes and its literal. Attributes may come before or after the literal."""
    status, answer = server.uid("FETCH", uids, items)
    if status != "OK":
        raise imaplib.IMAP4.error(answer[-1])
    lines = iter(answer)
    for line in lines:
        attributes, literal = (
            (line[0] + next(lines), line[1]) if isinstance(line, tuple) else (line or b"", b"")
        )
        if uid := re.search(rb"UID (\d+)", attributes):
            yield int(uid[1]), attributes, literal


def _messages(server: imaplib.IMAP4, source: str, origin: str, last: int, limits: Limits) -> Iterator[Entry]:
    sizes = {
        uid: int(size[1])
        for uid, attributes, _ in _fetch(server, f"{last + 1}:*", "(RFC822.SIZE)")
        if uid > last and (size := re.search(rb"RFC822\.SIZE (\d+)", attributes))  # "n:*" always has the last
    }
    for batch in _batches(sizes):
        wanted = ",".join(str(uid) for uid in batch if sizes[uid] <= limits.message_bytes)
        fetched = _fetch(server, wanted, "(FLAGS BODY.PEEK[])") if wanted else ()
        bodies = {uid: (b"\\Draft" in attributes, raw) for uid, attributes, raw in fetched if raw}
        for uid in batch:
            where = f"{source}#{uid}"
            if uid in bodies:
                draft, raw = bodies[uid]
                yield Entry(where, raw, folder=_own_name(source), draft=draft, origin=origin, position=uid)
            elif sizes[uid] > limits.message_bytes:
                yield Entry(where, b"", Skip.TOO_LARGE, limits.too_large, origin=origin, position=uid)


def _batches(sizes: dict[int, int]) -> Iterator[list[int]]:
    batch: list[int] = []
    total = 0
    for uid in sorted(sizes):
        batch.append(uid)
        total += sizes[uid]
        if len(batch) == _BATCH_MESSAGES or total > _BATCH_BYTES:
            yield batch
            batch, total = [], 0
    yield batch
