"""Sent mail of the made-up company, letters written out in a test, and sites that have learned them."""

import itertools
import zlib
from collections import Counter
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime, getaddresses

from sekisho.demo.company import Company, Letter, write_mbox
from sekisho.detect.detector import Detector
from sekisho.detect.judge import Judge
from sekisho.detect.progress import MODEL
from sekisho.detect.record import condense
from sekisho.detect.train import training
from sekisho.detect.verdict import Action, RecipientVerdict, Verdict
from sekisho.gateway import holds
from sekisho.mail.envelope import Envelope
from sekisho.mail.reader import read_message
from sekisho.store import corpus, models

DOMAIN = "example.co.jp"
NOW = datetime(2025, 6, 2, 3, tzinfo=UTC)  # fixed, so that the mail is the same whenever the tests run
_written = Counter()
_numbers = itertools.count()


def company(seed=0, days_ago=0):
    return Company(seed, DOMAIN, NOW - timedelta(days=days_ago))


def usual_mail(count, days=60, seed=0, days_ago=0):
    return list(company(seed, days_ago).sent_mail(count, days))


def note(sender, to, subject="Notes", body="Here are my notes.", days_ago=0, files=(), **headers):
    """`sender` is a local part, `to` a header's value, and `files` are names and texts."""
    # Simulated mistakes are seeded by the Message-ID, which must not depend on which tests ran before.
    name = zlib.crc32(repr((sender, to, subject, body, days_ago)).encode())
    _written[name] += 1
    date, message_id = NOW - timedelta(days=days_ago), f"<{name}.{_written[name]}@{DOMAIN}>"
    sender = sender if "@" in sender else f"{sender}@{DOMAIN}"
    message = EmailMessage()
    fields = {"From": sender, "To": to, "Subject": subject, "Date": format_datetime(date)}
    for name, value in (fields | {"Message-ID": message_id} | headers).items():
        if value:
            message[name] = value
    message.set_content(body)
    for name, text in files:
        message.add_attachment(text, filename=name)
    envelope = Envelope(sender, tuple(address for _, address in getaddresses([to])))
    return Letter(envelope, message.as_bytes(), date, message_id, subject)


def archive(site, letters):
    return write_mbox(site.home.parent / f"sent{next(_numbers)}.mbox", letters)


def learn(site, letters, **options):
    return training.train(site, [archive(site, letters)], **options)


def judged(site, letter):
    """The verdict on each recipient, by address."""
    verdict = Judge(site).judge(letter.envelope, letter.raw).verdict
    return {each.address: each for each in verdict.recipients}


def first_verdict(site, letter):
    return judged(site, letter)[letter.envelope.recipients[0]]


def codes(verdict):
    return [reason.code for reason in verdict.reasons]


def pass_gateway(site, letter, held=()):
    """Does what the gateway does with a message, as of its date, and returns any hold."""
    message = read_message(letter.raw)
    corpus.add(site, [condense(letter.envelope, message)])
    verdict = Verdict(tuple(RecipientVerdict(address, address, Action.HOLD) for address in held))
    return holds.hold(site, letter.envelope, letter.raw, message, verdict) if held else None


def knows(site, sender, recipient):
    return Detector(site).knows(f"{sender}@{DOMAIN}", recipient)


def model_bytes(site):
    return {name: array.tobytes() for name, array in models.load(site, MODEL).arrays.items()}
