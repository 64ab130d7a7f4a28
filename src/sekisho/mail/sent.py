"""Which entries of an archive are mail that we sent, and to whom."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from sekisho.mail.addresses import canonical
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.envelope import Direction, Envelope
from sekisho.mail.headers import Fields, decode_field, mailboxes, read_fields
from sekisho.mail.limits import DEFAULT_LIMITS, MB, Limits
from sekisho.mail.message import Message, Obstacle
from sekisho.mail.organizations import Organizations
from sekisho.mail.reader import read_message

if TYPE_CHECKING:
    from sekisho.settings import Settings

# Names of folders and of Gmail's labels.
_DRAFT_FOLDERS = {
    *("draft", "drafts", "unsent messages", "templates", "entwürfe", "brouillons", "borradores"),
    *("下書き", "未送信メッセージ", "テンプレート", "草稿"),
}
_JUNK_FOLDERS = {"junk", "junk email", "junk e-mail", "spam", "迷惑メール"}
_MARKS = re.compile(rb"\n(?:x-(?:gmail-labels|mozilla-|unsent|original-to)|delivered-to)", re.IGNORECASE)
_BCC = re.compile(rb"\nbcc:", re.IGNORECASE)
_EXPUNGED = 0x0008  # in X-Mozilla-Status: deleted, but the folder has not been compacted

_FAULTS = (Obstacle.DAMAGED, Obstacle.LIMIT)

_WINDOW_ENTRIES, _WINDOW_BYTES = 1000, 32 * MB
_LEAST_COPIES, _LEAST_SHARE, _LEAST_AUDIENCES = 20, 0.9, 5


@dataclass(frozen=True, slots=True)
class Sent:
    envelope: Envelope
    message: Message


@dataclass(frozen=True, slots=True)
class Skipped:
    source: str
    cause: Skip
    detail: str = ""


@dataclass(frozen=True, slots=True)
class SentMail:
    """Sorts entries. It is picklable and keeps no state, so workers may run it in any order."""

    organizations: Organizations
    archive_addresses: frozenset[str] = frozenset()
    limits: Limits = DEFAULT_LIMITS

    @classmethod
    def of_site(cls, settings: "Settings") -> Self:
        addresses = frozenset(map(canonical, settings.reading.archive_addresses))
        return cls(Organizations.of_site(settings), addresses, Limits.of_site(settings))

    def read(self, entry: Entry) -> Sent | Skipped:
        if entry.skip:
            return Skipped(entry.source, entry.skip, entry.detail)
        fields = read_fields(entry.raw) if _has_field(_MARKS, entry.raw) else {}
        if cause := _set_aside(entry, fields):
            return Skipped(entry.source, cause)
        message = read_message(entry.raw, self.limits)
        envelope = envelope_of(entry, message)
        if message.automatic:
            return Skipped(entry.source, Skip.AUTOMATIC)
        if not envelope.sender:
            return Skipped(entry.source, Skip.BROKEN, "it names no sender")
        if not self.organizations.is_internal(envelope.sender):
            return Skipped(entry.source, Skip.RECEIVED)
        faults = (each for each in message.unreadable if not each.name and each.obstacle in _FAULTS)
        if not message.body.strip() and (fault := next(faults, None)):
            return Skipped(entry.source, Skip.BROKEN, fault.detail)
        # A copy that was delivered to an address only in Bcc is the archive's own.
        delivered = (
            mailboxes(f"{fields.get('delivered-to', '')},{fields.get('x-original-to', '')}") if fields else ()
        )
        copies = {*entry.archive_addresses, *(box.address for box in delivered)}
        left_out = self.archive_addresses | (copies - {box.address for box in (*message.to, *message.cc)})
        recipients = tuple(address for address in envelope.recipients if address not in left_out)
        if not recipients:
            return Skipped(entry.source, Skip.NO_RECIPIENTS)
        inside = all(map(self.organizations.is_internal, recipients))
        return Sent(
            Envelope(envelope.sender, recipients, Direction.INTERNAL if inside else Direction.OUTBOUND),
            message,
        )


def envelope_of(entry: Entry, message: Message) -> Envelope:
    """The envelope that a journal report recorded, or else From, To, Cc and Bcc."""
    return entry.envelope or Envelope(message.sender.address if message.sender else "", message.recipients)


def _has_field(name: re.Pattern[bytes], raw: bytes) -> bool:
    """A quick look that may err toward yes."""
    end = raw.find(b"\n\n", 0, 65536)
    return name.search(b"\n" + raw[: end if end > 0 else 65536]) is not None


def _set_aside(entry: Entry, fields: Fields) -> Skip | None:
    labels = decode_field(fields.get("x-gmail-labels", "")).split(",")
    folders = {name.strip().lower() for name in (entry.folder, *labels)}
    if (
        entry.draft
        or folders & _DRAFT_FOLDERS
        or fields.get("x-unsent") == "1"
        or "x-mozilla-draft-info" in fields
    ):
        return Skip.DRAFT
    if folders & _JUNK_FOLDERS:
        return Skip.JUNK  # where mail with our own address forged as its sender ends up
    status = fields.get("x-mozilla-status", "")
    if re.fullmatch("[0-9a-fA-F]{4}", status) and int(status, 16) & _EXPUNGED:
        return Skip.DELETED
    return None


def mark_archive_addresses(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The same entries in the same order, with `archive_addresses` filled in.

    An archive's address is in Bcc on nearly all of a sender's mail, whoever that mail is for, and is never
    written to openly. This looks ahead by a bounded number of entries.
    """
    window: list[Entry] = []
    size = 0
    found: set[str] = set()
    for entry in entries:
        window.append(entry)
        size += len(entry.raw)
        if len(window) == _WINDOW_ENTRIES or size > _WINDOW_BYTES:
            yield from _mark(window, found)
            window, size = [], 0
    yield from _mark(window, found)


def _mark(window: list[Entry], found: set[str]) -> list[Entry]:
    if sum(_has_field(_BCC, entry.raw) for entry in window) >= _LEAST_COPIES:
        found |= _constant_copies([read_fields(entry.raw) for entry in window])
    addresses = tuple(sorted(found))
    return [replace(entry, archive_addresses=addresses) for entry in window] if found else window


def _constant_copies(headers: list[Fields]) -> set[str]:
    written = Counter[str]()
    senders: dict[str, set[str]] = defaultdict(set)
    audiences: dict[str, list[frozenset[str]]] = defaultdict(list)
    visible: set[str] = set()
    for fields in headers:
        sender = "".join(box.address for box in mailboxes(fields.get("from", "")))
        audience = frozenset(box.address for name in ("to", "cc") for box in mailboxes(fields.get(name, "")))
        written[sender] += 1
        visible |= audience
        for box in mailboxes(fields.get("bcc", "")):
            senders[box.address].add(sender)
            audiences[box.address].append(audience)
    return {
        address
        for address, seen in audiences.items()
        if address not in visible
        and len(seen)
        >= max(_LEAST_COPIES, _LEAST_SHARE * sum(written[sender] for sender in senders[address]))
        and len(set(seen)) >= _LEAST_AUDIENCES
    }


@dataclass(slots=True)
class Summary:
    """What an import read and skipped, and why."""

    sent: int = 0
    skipped: Counter[Skip] = field(default_factory=Counter)
    faults: list[Skipped] = field(default_factory=list)  # the first few that someone may want to look at

    def skip(self, skipped: Skipped) -> None:
        self.skipped[skipped.cause] += 1
        if skipped.cause in (Skip.BROKEN, Skip.TOO_LARGE) and len(self.faults) < 10:
            self.faults.append(skipped)

    def lines(self) -> list[str]:
        """They hold file names, so escape them for the terminal."""
        causes = ", ".join(f"{count:,} {cause}" for cause, count in self.skipped.most_common())
        total = f"Read {self.sent + self.skipped.total():,}: {self.sent:,} sent"
        faults = [f"  {each.source}: {each.cause}: {each.detail}" for each in self.faults]
        return [f"{total}; skipped {causes}." if causes else f"{total}.", *faults]
