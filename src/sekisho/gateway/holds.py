"""The one place that holds, approves and cancels, and that knows who may."""

import re
import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import xxhash

from sekisho.detect.verdict import Action, Decider, RecipientVerdict, Verdict
from sekisho.errors import SekishoError
from sekisho.gateway import release
from sekisho.mail.addresses import canonical
from sekisho.mail.envelope import Envelope
from sekisho.mail.message import Message, Obstacle
from sekisho.store import audit, hold_changes, holds
from sekisho.store.database import DAY
from sekisho.store.hold_changes import changing
from sekisho.store.holds import HeldRecipient, Hold, State
from sekisho.store.site import Site

MAX_SUBJECT = 1000
_ID_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"  # none that look alike
_MAY_HAVE_PASSWORD = (Obstacle.ENCRYPTED, Obstacle.UNSUPPORTED)  # a 7z or rar file is not looked into
_HEADER_END = re.compile(rb"\n\r?\n")
_MESSAGE_ID = re.compile(rb"^message-id:", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Actor:
    """`name` goes in the audit log. For a sender or an approver it is their address."""

    name: str
    is_administrator: bool = False


class NotAllowed(SekishoError):
    pass


class AlreadyDecided(SekishoError):
    pass


def retry_key(envelope: Envelope, raw: bytes, queue_id: str = "") -> str:
    """The same for each attempt at one message, whichever recipients the attempt has."""
    end = _HEADER_END.search(raw)
    # A program may send the same bytes every day. Without a Message-ID, only the queue id tells them apart.
    has_identity = _MESSAGE_ID.search(raw, 0, end.start() if end else len(raw))
    digest = xxhash.xxh3_128(ascii((envelope.sender, "" if has_identity else queue_id)).encode())
    digest.update(raw)
    return digest.hexdigest()


def hold(
    site: Site,
    envelope: Envelope,
    raw: bytes,
    message: Message,
    verdict: Verdict,
    *,
    queue_id: str = "",
    mail_options: Sequence[str] = (),
    recipient_options: Mapping[str, Sequence[str]] | None = None,
) -> Hold:
    """Holds the recipients whose action is HOLD. When it returns, the message may be acknowledged."""
    now = time.time()
    settings = site.settings.holds
    expires = now + settings.expire_days * DAY
    spellings: defaultdict[str, dict[str, Sequence[str]]] = defaultdict(dict)
    for spelling in envelope.recipients:
        spellings[canonical(spelling)][spelling] = list((recipient_options or {}).get(spelling, ()))
    held = tuple(
        HeldRecipient(
            r.address,
            r.to_json(),
            spellings[r.address],
            due=now + r.delay_minutes * 60 if r.decider is Decider.TIMER else expires,
            follows=r.follows,
        )
        for r in verdict.recipients
        if r.action is Action.HOLD
    )
    new = Hold(
        id="".join(secrets.choice(_ID_LETTERS) for _ in range(12)),
        created=now,
        expires=expires,
        sender=envelope.sender,
        login=envelope.login,
        queue_id=queue_id,
        message_key=message.key,
        message_id=message.message_id[:MAX_SUBJECT],
        subject=message.subject[:MAX_SUBJECT],
        topic=message.topic[:MAX_SUBJECT],
        size=len(raw),
        encrypted=any(part.obstacle in _MAY_HAVE_PASSWORD for part in message.unreadable),
        others=[r.address for r in verdict.recipients if r.action in (Action.DELIVER, Action.FLAG)],
        mail_options=list(mail_options),
        remind_at=now + min(settings.remind_hours) * 3600 if settings.remind_hours else None,
        recipients=held,
    )
    return hold_changes.add(site, new, raw, retry_key(envelope, raw, queue_id))


def withdraw(site: Site, hold_id: str, reason: str) -> None:
    """For a message that was refused as a whole after it was held: the MTA tells its sender."""
    with changing(site, hold_id) as change:
        change.withdraw(reason)


def may_release(actor: Actor, hold: Hold, recipient: HeldRecipient) -> bool:
    verdict = RecipientVerdict.from_json(recipient.verdict)
    if _is_sender(actor, hold):
        return verdict.decider is not Decider.APPROVER
    return actor.is_administrator or canonical(actor.name) in verdict.approvers


def may_cancel(actor: Actor, hold: Hold, recipient: HeldRecipient) -> bool:
    return _is_sender(actor, hold) or may_release(actor, hold, recipient)


def approve(
    site: Site,
    hold_id: str,
    actor: Actor,
    addresses: Collection[str] | None = None,
    *,
    note: str = "",
    wait: bool = True,
) -> Hold:
    """Releases `addresses`, or all who wait. Those that the relay does not take now stay RELEASING.

    Approving again tries a postponed or refused release again. With `wait` off, `serve` does the sending.
    """
    with changing(site, hold_id) as change:
        can_be_sent = [r for r in change.hold.recipients if _is_at_rest(r)]
        if change.has_content():
            # Asked for by name, or all that is left: a plain approval must not repeat an old refusal.
            can_be_sent += change.hold.having(State.REFUSED) if addresses or not can_be_sent else ()
        chosen = _choose(change.hold, can_be_sent, addresses)
        for recipient in chosen:
            if not may_release(actor, change.hold, recipient):
                raise NotAllowed(f"{actor.name} may not release {recipient.address}: it needs an approver")
        if undecided := [r for r in chosen if r.state is not State.RELEASING]:
            change.decide(undecided, State.RELEASING, actor.name, by_person=True, note=note)
        claim = release.claim(site, change, chosen) if wait else None
    if claim:
        release.send(site, claim)
    return holds.get(site, hold_id)


def cancel(
    site: Site, hold_id: str, actor: Actor, addresses: Collection[str] | None = None, *, note: str = ""
) -> Hold:
    """Cancels `addresses`, or all who wait. A release can be cancelled until the relay is being given it."""
    with changing(site, hold_id) as change:
        chosen = _choose(change.hold, [r for r in change.hold.recipients if _is_at_rest(r)], addresses)
        for recipient in chosen:
            if not may_cancel(actor, change.hold, recipient):
                raise NotAllowed(f"{actor.name} may not cancel {recipient.address}")
        change.decide(chosen, State.CANCELLED, actor.name, by_person=True, note=note)
    return holds.get(site, hold_id)


def view(site: Site, hold_id: str, actor: Actor) -> bytes | None:
    """The message, for showing to a person. None once retention has erased it."""
    raw = holds.raw(site, hold_id)
    if raw is not None:
        audit.record(site, actor.name, "viewed", hold_id=hold_id)
    return raw


def _is_sender(actor: Actor, hold: Hold) -> bool:
    return canonical(actor.name) in {canonical(name) for name in (hold.sender, hold.login) if name}


def _is_at_rest(recipient: HeldRecipient) -> bool:
    """Waiting, and not in the hands of a process that may be sending it."""
    if recipient.state is State.RELEASING:
        return recipient.claim is None or (recipient.due or 0) <= time.time()
    return recipient.state is State.HELD


def _choose(
    hold: Hold, open_ones: Sequence[HeldRecipient], addresses: Collection[str] | None
) -> Sequence[HeldRecipient]:
    if addresses is None:
        if not open_ones:
            raise _already_decided(hold, hold.recipients[0])
        return open_ones
    if not addresses:
        raise SekishoError("no recipient was chosen")
    held = {recipient.address: recipient for recipient in hold.recipients}
    available = {recipient.address for recipient in open_ones}
    wanted = dict.fromkeys(map(canonical, addresses))
    for address in wanted:
        if address not in held:
            raise SekishoError(f"hold {hold.id} does not hold {address}; see: sekisho held show {hold.id}")
        if address not in available:
            raise _already_decided(hold, held[address])
    return [held[address] for address in wanted]


def _already_decided(hold: Hold, recipient: HeldRecipient) -> AlreadyDecided:
    state = "being released" if recipient.state is State.RELEASING else recipient.state
    return AlreadyDecided(
        f"hold {hold.id}: {recipient.address} is already {state} (decided by {recipient.decided_by})"
    )
