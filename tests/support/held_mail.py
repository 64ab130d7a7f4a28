"""Holds of whole messages, with a verdict for each recipient, and the links to them."""

import time
from dataclasses import replace
from email.header import Header
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formataddr, make_msgid

from support.held import REASON, SENDER

from sekisho.detect.verdict import Action, RecipientVerdict, Verdict
from sekisho.gateway import holds, links
from sekisho.mail.envelope import Envelope
from sekisho.mail.reader import read_message
from sekisho.store.holds import get

COLLEAGUE = "suzuki@example.co.jp"


def doubted(address, **changes):
    return replace(
        RecipientVerdict(address, address.partition("@")[2], Action.HOLD, 0.99, (REASON,)), **changes
    )


def make_hold(
    site, *held, subject="Quotation", body="Dear Kato,", name="Sato", file="prices.txt", login=None
):
    held = held or (doubted("kato@beta.example"),)
    attachment = MIMEApplication(b"Unit price 120")
    attachment.replace_header("Content-Type", "text/plain")
    attachment.add_header("Content-Disposition", "attachment", filename=("utf-8", "", file))
    message = MIMEMultipart(_subparts=[MIMEText(body, "plain", "utf-8"), attachment])
    message["From"] = formataddr((Header(name, "utf-8").encode(maxlinelen=0), SENDER))
    message["To"] = COLLEAGUE
    message["Subject"] = Header(subject, "utf-8").encode()
    message["Message-ID"] = make_msgid(domain="example.co.jp")
    raw = message.as_bytes().replace(b"\n", b"\r\n")
    verdict = Verdict((RecipientVerdict(COLLEAGUE, "internal"), *held))
    envelope = Envelope(SENDER, tuple(recipient.address for recipient in verdict.recipients), login=login)
    return holds.hold(site, envelope, raw, read_message(raw), verdict)


def link_to(site, hold, address=SENDER, role=links.Role.SENDER, seconds=3600):
    return "/h/" + links.sign(site, links.Link(hold.id, address, role, time.time() + seconds))


def states(site, hold):
    return [recipient.state for recipient in get(site, hold.id).recipients]
