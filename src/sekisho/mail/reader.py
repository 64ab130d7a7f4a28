"""Message bytes to a `Message`."""

import re
from collections.abc import Iterable

import xxhash

from sekisho.errors import SekishoError
from sekisho.mail.automatic import is_automatic, is_bulk
from sekisho.mail.documents import Inspection
from sekisho.mail.formats.mime import Body, read_parts, split_entity
from sekisho.mail.formats.pieces import Blocked, Budget, Member
from sekisho.mail.headers import Fields, decode_field, mailboxes, parameter, read_date, read_fields, topic_of
from sekisho.mail.isolation import as_blocked
from sekisho.mail.limits import DEFAULT_LIMITS, Limits
from sekisho.mail.message import Message, Obstacle

_MESSAGE_ID = re.compile(r"<[^<>\s]+>")


def read_message(raw: bytes, limits: Limits = DEFAULT_LIMITS) -> Message:
    """No content makes this raise or hang: what cannot be inspected is listed in `unreadable`.

    It raises `SekishoError` only if the child process for attachments cannot be started.
    """
    inspection = Inspection(Budget(limits))
    fields, shown, aside = _read_content(raw, inspection)
    charset = parameter(fields.get("content-type", ""), "charset")
    subject = decode_field(fields.get("subject", ""), charset).replace("\0", "").strip()
    sender = next(iter(mailboxes(fields.get("from") or fields.get("sender", ""), charset)), None)
    message_id = decode_field(fields.get("message-id", "")).replace("\0", "")
    message_id = (
        found[0]
        if (found := _MESSAGE_ID.search(message_id))
        else message_id and f"<{message_id.strip('<>')}>"
    )
    thread = decode_field(f"{fields.get('references', '')} {fields.get('in-reply-to', '')}")
    topic, date, body = topic_of(subject), read_date(fields.get("date", "")), _joined(shown)
    if len(message_id) > 2:
        # The topic keeps apart the mail of programs that use one Message-ID for everything.
        identity = f"{message_id}\n{topic}".encode()
    else:
        head = f"{sender and sender.address}|{date and date.timestamp()}|{fields.get('to')}|{subject}|{body}"
        identity = head.encode().translate(None, b" \t\r\n")
    return Message(
        key=xxhash.xxh3_128_hexdigest(identity),
        message_id=message_id,
        date=date,
        sender=sender,
        to=mailboxes(fields.get("to", ""), charset),
        cc=mailboxes(fields.get("cc", ""), charset),
        bcc=mailboxes(fields.get("bcc", ""), charset),
        subject=subject,
        topic=topic,
        references=tuple(dict.fromkeys(_MESSAGE_ID.findall(thread))),
        body=body,
        other_text=_joined(aside),
        attachments=tuple(inspection.attachments),
        unreadable=tuple(inspection.unreadable),
        automatic=is_automatic(fields, subject, raw),
        bulk=is_bulk(fields),
    )


def _read_content(raw: bytes, inspection: Inspection) -> tuple[Fields, list[str], list[str]]:
    fields: Fields = {}
    shown: list[str] = []
    aside: list[str] = []
    limits = inspection.budget.limits
    try:
        if len(raw) > limits.message_bytes:
            raise Blocked(Obstacle.LIMIT, limits.too_large)
        fields, body = split_entity(raw)
        for piece in read_parts(fields, body, inspection.budget):
            if isinstance(piece, Body):
                (aside if piece.aside else shown).append(_text(piece, inspection))
            elif isinstance(piece, Member):
                inspection.add(piece)
            else:
                inspection.report("", piece)
    except SekishoError:
        raise
    except Exception as error:
        inspection.report("", as_blocked(error))
    return fields or read_fields(raw), shown, aside


def _text(body: Body, inspection: Inspection) -> str:
    if not body.html:
        return body.text
    # As a file, because a great deal of HTML needs the child process too.
    return inspection.text_of(Member("", b"<html>" + body.text.encode(), "text/html", "utf-8"))


def _joined(texts: Iterable[str]) -> str:
    return "\n".join(texts).replace("\r\n", "\n").replace("\0", "")
