"""Puts a message on hold without a listener or a judge."""

import itertools

from sekisho.detect.verdict import Action, Reason, RecipientVerdict, Verdict
from sekisho.gateway import holds
from sekisho.mail.addresses import canonical
from sekisho.mail.envelope import Envelope
from sekisho.mail.message import Message

SENDER = "sato@example.co.jp"
KATO = "kato@beta.example"
ITO = "ito@gamma.example"
ADMINISTRATOR = holds.Actor("cli:root", is_administrator=True)
REASON = Reason(
    "content-mismatch", "This reads like mail for alpha.example.", "alpha.example 宛ての内容のようです。"
)

_numbers = itertools.count()


def new_raw():
    return f"Message-ID: <{next(_numbers)}@example.co.jp>\r\nSubject: Quote\r\n\r\n.Price: 100\r\n".encode()


def put_on_hold(site, held=(KATO,), *, raw=None, subject="Quote", unreadable=(), options=None, **verdict):
    """`verdict` is given to each held recipient. One colleague is addressed too, and is not held."""
    raw = raw or new_raw()
    key = holds.retry_key(Envelope(SENDER, ()), raw)
    message = Message(
        key, f"<{key}@example.co.jp>", subject=subject, topic=subject.lower(), unreadable=unreadable
    )
    verdicts = [
        RecipientVerdict(address, address.partition("@")[2], Action.HOLD, 0.99, (REASON,), **verdict)
        for address in dict.fromkeys(map(canonical, held))
    ]
    colleague = RecipientVerdict("suzuki@example.co.jp", "internal")
    envelope = Envelope(SENDER, (*held, colleague.address))
    return holds.hold(site, envelope, raw, message, Verdict((*verdicts, colleague)), **(options or {}))
