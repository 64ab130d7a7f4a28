"""Message bytes to a `Message`."""

import re

import fast_mail_parser
import xxhash

from sekisho.mail.charsets import decode
from sekisho.mail.headers import decode_field, mailboxes, parameter, read_date, read_fields, topic_of
from sekisho.mail.html import html_text
from sekisho.mail.limits import DEFAULT_LIMITS, Limits
from sekisho.mail.message import Attachment, Message, Obstacle, Unreadable


def read_message(raw: bytes, limits: Limits = DEFAULT_LIMITS) -> Message:
    fields = read_fields(raw)
    plain, html, files, unreadable = [], [], [], []
    try:
        for part in fast_mail_parser.walk(fast_mail_parser.parse_email_tree(raw)):
            if part.content is None or part.is_message:
                continue
            charset = parameter(part.headers.get("Content-Type", [""])[0], "charset")
            if part.content_type == "text/plain" and not part.filename:
                plain.append(decode(part.content, charset))
            elif part.content_type == "text/html" and not part.filename:
                html.append(html_text(decode(part.content, charset)))
            else:
                digest = xxhash.xxh3_128_hexdigest(part.content)
                files.append(Attachment(part.filename, part.content_type, len(part.content), digest))
    except fast_mail_parser.ParseError as error:
        unreadable.append(Unreadable("", Obstacle.DAMAGED, str(error)))
    subject = decode_field(fields.get("subject", ""))
    senders = mailboxes(fields.get("from", ""))
    return Message(
        key=xxhash.xxh3_128_hexdigest(fields.get("message-id", "").encode() or raw),
        message_id=fields.get("message-id", ""),
        date=read_date(fields.get("date", "")),
        sender=senders[0] if senders else None,
        to=mailboxes(fields.get("to", "")),
        cc=mailboxes(fields.get("cc", "")),
        bcc=mailboxes(fields.get("bcc", "")),
        subject=subject,
        topic=topic_of(subject),
        references=tuple(re.findall("<[^<>]+>", fields.get("references", ""))),
        body="\n".join(plain or html).replace("\r\n", "\n"),
        other_text="\n".join(html if plain else ()),
        attachments=tuple(files),
        unreadable=tuple(unreadable),
    )
