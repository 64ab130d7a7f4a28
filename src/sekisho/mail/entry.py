"""One message of an archive, not yet parsed."""

from dataclasses import dataclass
from enum import StrEnum

from sekisho.mail.envelope import Envelope


class Skip(StrEnum):
    """Why an entry is not learned. The values read well after a count."""

    BROKEN = "broken"
    NOT_MAIL = "not mail"
    TOO_LARGE = "too large"
    RECEIVED = "received"
    DRAFT = "draft"
    DELETED = "deleted"
    JUNK = "junk"
    AUTOMATIC = "automatic"
    NO_RECIPIENTS = "without recipients"
    DUPLICATE = "duplicate"
    FORGOTTEN = "forgotten"


@dataclass(frozen=True, slots=True)
class Entry:
    source: str  # for people: "outbox/1.eml", "sent.mbox#12", "mail.zip/1.eml"
    raw: bytes  # an RFC 5322 message, whatever the archive held; empty if `skip` is set
    skip: Skip | None = None  # BROKEN, NOT_MAIL or TOO_LARGE: there is no message to read
    detail: str = ""  # the cause of `skip`
    folder: str = ""  # the mail folder's own name, such as "Drafts"
    draft: bool = False  # flagged so by the archive
    envelope: Envelope | None = None  # the real one, where the archive recorded it
    archive_addresses: tuple[str, ...] = ()  # set by `sent.mark_archive_addresses`
    origin: str = ""  # names the file and its state; "" where reading cannot be resumed
    position: int = 0  # rises within one origin, from 1
