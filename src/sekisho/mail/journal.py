"""Exchange journal reports (MS-XJRNL): a text that lists the real envelope, with the message attached."""

import re
from dataclasses import replace

from sekisho.mail.addresses import canonical
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.envelope import Envelope
from sekisho.mail.formats.mime import Body, read_parts, split_entity
from sekisho.mail.formats.pieces import Blocked, Budget, Member
from sekisho.mail.headers import read_fields
from sekisho.mail.limits import Limits

_HINT = re.compile(rb"-[Jj]ournal-")
_LINE = re.compile(r"^(Sender|To|Cc|Bcc|Recipient): *<?([^\s,<>]*)", re.MULTILINE)


def unwrap(entry: Entry, limits: Limits) -> Entry:
    """The journaled message with its envelope, or the entry itself if it is no report."""
    head = entry.raw[:32768]
    if not _HINT.search(head) or "x-ms-journal-report" not in read_fields(head):
        return entry
    try:
        pieces = list(read_parts(*split_entity(entry.raw), Budget(limits)))
    except (Blocked, ValueError) as error:
        return replace(entry, raw=b"", skip=Skip.BROKEN, detail=f"a journal report: {error}")
    lines = _LINE.findall(next((piece.text for piece in pieces if isinstance(piece, Body)), ""))
    attached = [
        each.data for each in pieces if isinstance(each, Member) and each.media_type == "message/rfc822"
    ]
    if not attached:
        return replace(
            entry, raw=b"", skip=Skip.BROKEN, detail="a journal report whose message cannot be read"
        )
    sender = next((canonical(address) for name, address in lines if name == "Sender"), "")
    recipients = dict.fromkeys(
        canonical(address) for name, address in lines if name != "Sender" and "@" in address
    )
    envelope = Envelope(sender, tuple(recipients)) if "@" in sender and recipients else None
    return replace(entry, raw=attached[0], envelope=envelope)
