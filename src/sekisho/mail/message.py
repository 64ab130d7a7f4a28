"""What a message says, once it has been read."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


@dataclass(frozen=True, slots=True)
class Mailbox:
    address: str  # canonical: see `addresses.canonical`
    name: str = ""


@dataclass(frozen=True, slots=True)
class Attachment:
    """One file. A member of a container is listed too, named like "plans.zip/2026.xlsx"."""

    name: str
    media_type: str
    size: int
    digest: str  # of its bytes, in hex
    text: str = ""
    inline: bool = False  # part of the layout, such as a logo in a signature


class Obstacle(StrEnum):
    ENCRYPTED = "encrypted"
    SCAN = "scan"  # a document whose pages are pictures
    DAMAGED = "damaged"
    UNSUPPORTED = "unsupported"  # a kind of document or container that has no reader here
    LIMIT = "limit"


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Content that could not be inspected."""

    name: str  # the file, or "" for the message itself
    obstacle: Obstacle
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    key: str  # the same for the copy on the wire and the copy in the Sent folder; 32 hex digits
    message_id: str = ""  # with its angle brackets
    date: datetime | None = None  # always with a time zone
    sender: Mailbox | None = None
    to: tuple[Mailbox, ...] = ()
    cc: tuple[Mailbox, ...] = ()
    bcc: tuple[Mailbox, ...] = ()
    subject: str = ""
    topic: str = ""  # the subject, normalized and without "Re:", "Fwd:" and the like
    references: tuple[str, ...] = ()  # earlier messages of the thread, oldest first
    body: str = ""  # with its line breaks; from HTML where there is no plain text
    other_text: str = ""  # text of the message that `body` leaves out, such as the HTML alternative
    attachments: tuple[Attachment, ...] = ()
    unreadable: tuple[Unreadable, ...] = ()
    automatic: bool = False  # a bounce, auto-reply, receipt or calendar reply: never learned
    bulk: bool = False  # marked as list, newsletter or machine-made mail

    @property
    def recipients(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(box.address for box in (*self.to, *self.cc, *self.bcc)))
