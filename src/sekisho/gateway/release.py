"""Hands approved mail to the relay, once.

A process claims the recipients, sends, and records the answers. If it dies in between, the claim runs out
and another process sends again: the one case in which a message can go twice.
"""

import logging
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sekisho.errors import SekishoError
from sekisho.gateway import relay
from sekisho.gateway.smtp import Reply
from sekisho.store import holds
from sekisho.store.database import DAY
from sekisho.store.hold_changes import Change, changing
from sekisho.store.holds import HeldRecipient, Hold, State
from sekisho.store.site import Site

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Claim:
    token: str
    until: float
    hold: Hold
    recipients: Sequence[HeldRecipient]
    raw: bytes


def claim(site: Site, change: Change, recipients: Sequence[HeldRecipient]) -> Claim:
    token, until = secrets.token_hex(8), time.time() + site.settings.holds.takeover_seconds
    change.claim(recipients, token, until)
    return Claim(
        token, until, change.hold, recipients, holds.content(change.connection, change.hold.id) or b""
    )


def send_due(site: Site, hold_id: str, now: float) -> None:
    with changing(site, hold_id) as change:
        due = [r for r in change.hold.having(State.RELEASING) if (r.due or 0) <= now]
        if not due:
            return
        claimed = claim(site, change, due)
    send(site, claimed)


def send(site: Site, claimed: Claim) -> None:
    hold = claimed.hold
    options = {name: given for r in claimed.recipients for name, given in r.spellings.items()}
    if claimed.raw or not hold.size:
        replies = relay.send(site, hold.sender, list(options), claimed.raw, hold.mail_options, options)
    else:
        replies = dict.fromkeys(options, Reply(554, "5.3.0 the stored message is missing"))
    fates = {r.address: _worst([replies[name] for name in r.spellings]) for r in claimed.recipients}
    # Giving up here would have the message sent again, so wait for the database while the claim lasts.
    while True:
        try:
            _record(site, claimed, fates)
            break
        except SekishoError:
            if time.time() >= claimed.until:
                raise
            time.sleep(0.5)
    for address, fate in fates.items():
        log.info("release of hold %s (queue id %s) to %s: %s", hold.id, hold.queue_id or "-", address, fate)


def _worst(replies: Sequence[Reply]) -> Reply:
    """One recipient may have been spelled in several ways, each with its own reply."""
    return min(replies, key=lambda reply: (reply.accepted, reply.permanent))


def _record(site: Site, claimed: Claim, fates: Mapping[str, Reply]) -> None:
    settings = site.settings.holds
    now = time.time()
    with changing(site, claimed.hold.id) as change:
        for recipient in change.hold.recipients:
            fate = fates.get(recipient.address)
            if fate is None or recipient.state is State.RELEASED:
                continue
            if fate.accepted:
                change.finish(recipient, State.RELEASED, str(fate))
            elif recipient.claim != claimed.token:
                continue
            elif fate.permanent or now - (recipient.decided or now) > settings.expire_days * DAY:
                change.finish(recipient, State.REFUSED, str(fate))
            else:
                change.postpone(recipient, str(fate), now + settings.retry_after(recipient.attempts))
