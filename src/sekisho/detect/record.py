"""The compact form of a message: all that the detector learns from, and all that it judges."""

import json
import re
import time
from dataclasses import dataclass
from typing import NamedTuple

from isal import isal_zlib

from sekisho.mail.addresses import canonical
from sekisho.mail.envelope import Direction, Envelope
from sekisho.mail.message import Message

BODY_CHARACTERS = 6000
FILE_CHARACTERS = 3000
NAME_CHARACTERS = 200
MOST_FILES = 12
MOST_REFERENCES = 6
EARLIEST = 631_152_000  # 1990; unset clocks say 1970 or 1980
DAY = 86400
LONGEST_IN_TRANSIT = 7 * DAY

TO, CC, HIDDEN = range(3)
_TAG = re.compile(r"\+[^@]*(?=@)")


class Addressee(NamedTuple):
    address: str
    name: str = ""
    field: int = TO


class File(NamedTuple):
    name: str
    digest: str
    text: str


@dataclass(frozen=True, slots=True)
class Record:
    key: str
    date: float
    sender: str
    recipients: tuple[Addressee, ...]
    sender_name: str = ""
    subject: str = ""
    topic: str = ""
    message_id: str = ""
    references: tuple[str, ...] = ()
    body: str = ""
    files: tuple[File, ...] = ()
    bulk: bool = False

    @property
    def addresses(self) -> list[str]:
        return [entry.address for entry in self.recipients]

    def encode(self) -> bytes:
        """The stored form: a JSON object of the fields, deflated."""
        return isal_zlib.compress(
            json.dumps({name: getattr(self, name) for name in self.__slots__}).encode(), 1
        )

    @classmethod
    def decode(cls, data: bytes) -> "Record":
        fields = json.loads(isal_zlib.decompress(data))
        fields["recipients"] = tuple(Addressee(*entry) for entry in fields["recipients"])
        fields["files"] = tuple(File(*entry) for entry in fields["files"])
        fields["references"] = tuple(fields["references"])
        return cls(**fields)


def sender_of(address: str) -> str:
    """A sender without the "+tag" that bounce handling makes new for every message."""
    return _TAG.sub("", canonical(address))


def date_of(message: Message, earliest: float = EARLIEST) -> float | None:
    """None if it has no date, or one from a clock that was plainly wrong."""
    date, now = message.date.timestamp() if message.date else None, time.time()
    return min(date, now) if date is not None and earliest <= date <= now + DAY else None


def condense(envelope: Envelope, message: Message, earliest: float = EARLIEST) -> Record:
    shown = {box.address: (box.name, HIDDEN) for box in message.bcc}
    shown |= {box.address: (box.name, CC) for box in message.cc}
    shown |= {box.address: (box.name, TO) for box in message.to}
    recipients = []
    for address in dict.fromkeys(map(canonical, envelope.recipients)):
        name, field = shown.get(address, ("", HIDDEN))
        recipients.append(Addressee(address, name[:NAME_CHARACTERS], field))
    files = sorted((part for part in message.attachments if not part.inline), key=lambda part: not part.text)
    return Record(
        key=message.key,
        date=date_of(message, earliest) or time.time(),
        sender=sender_of(envelope.sender),
        recipients=tuple(recipients),
        sender_name=message.sender.name[:NAME_CHARACTERS] if message.sender else "",
        subject=message.subject[:NAME_CHARACTERS],
        topic=message.topic[:NAME_CHARACTERS],
        message_id=message.message_id[:NAME_CHARACTERS],
        references=tuple(name[:NAME_CHARACTERS] for name in message.references[-MOST_REFERENCES:]),
        body=message.body[:BODY_CHARACTERS],
        files=tuple(
            File(part.name[-NAME_CHARACTERS:], part.digest, part.text[:FILE_CHARACTERS])
            for part in files[:MOST_FILES]
        ),
        bulk=message.bulk,
    )


def record_of(envelope: Envelope, message: Message) -> Record | None:
    """The record to learn from passing mail, or None if it must not teach the model."""
    if envelope.direction is Direction.INBOUND or message.automatic:
        return None
    earliest = time.time() - LONGEST_IN_TRANSIT
    return condense(envelope, message, earliest) if envelope.sender and envelope.recipients else None
