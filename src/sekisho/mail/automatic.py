"""Telling mail that a person wrote from mail that a program made."""

import re

from sekisho.mail.headers import Fields

_REPLY_FIELDS = {"x-autoreply", "x-autorespond", "x-failed-recipients", "x-ms-exchange-inbox-rules-loop"}
_BULK_FIELDS = {"list-id", "list-unsubscribe", "x-campaign-id", "feedback-id"}
_DAEMON = re.compile(r"\bmailer[-_ ]?daemon\b|\bpostmaster@|mail delivery (?:sub)?system|<>", re.IGNORECASE)
_SUBJECT = re.compile(
    r"(?:automatic reply|auto[- ]?(?:reply|response)|out of office(?: auto-?reply)?"
    r"|undeliver(?:able|ed)(?: mail)?|returned mail|delivery failure|自動応答|自動返信"
    r"|配信不能|開封済み)\s*[:：]"
    r"|delivery status notification|undelivered mail returned|mail delivery failed|failure notice$",
    re.IGNORECASE,
)
_CALENDAR_REPLY = re.compile(rb'\nContent-Type: text/calendar;[^:]{0,100}?method="?REPLY', re.IGNORECASE)


def is_automatic(fields: Fields, subject: str, raw: bytes) -> bool:
    """A bounce, auto-reply, receipt or answer to an invitation (RFC 3834, RFC 6522, RFC 6047)."""
    return bool(
        fields.get("auto-submitted", "")
        .lower()
        .startswith(("auto-replied", "auto-notified", "auto-forwarded"))
        or fields.get("content-type", "").lower().startswith("multipart/report")
        or fields.get("precedence", "").lower() == "auto_reply"
        or fields.get("return-path") == "<>"
        or not _REPLY_FIELDS.isdisjoint(fields)
        or _DAEMON.search(fields.get("from", ""))
        or _SUBJECT.match(subject)
        or (b"text/calendar" in raw and _CALENDAR_REPLY.search(raw))
    )


def is_bulk(fields: Fields) -> bool:
    return (
        fields.get("precedence", "").lower() in ("bulk", "list", "junk")
        or fields.get("auto-submitted", "").lower().startswith("auto-")
        or not _BULK_FIELDS.isdisjoint(fields)
    )
