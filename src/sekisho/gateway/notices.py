"""Who is told what. Each call only writes to the outbox, and writes nothing more when it is repeated."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import xxhash

from sekisho.detect.staff import untagged
from sekisho.detect.verdict import Decider, RecipientVerdict
from sekisho.gateway import links
from sekisho.gateway.compose import TAG, compose, word
from sekisho.gateway.links import Link, Role
from sekisho.mail.addresses import canonical
from sekisho.mail.envelope import Envelope
from sekisho.mail.message import Message
from sekisho.mail.organizations import Organizations
from sekisho.store import holds, outbox
from sekisho.store.hold_changes import GATEWAY
from sekisho.store.holds import WAITING, Hold, State
from sekisho.store.site import Site
from sekisho.text.safe import terminal

log = logging.getLogger(__name__)

LARGEST_RETURNED = 5 << 20  # once encoded, it still fits Postfix's default limit of 10 MB


@dataclass(frozen=True, slots=True)
class _Report:
    """That a message did not go to some of its recipients."""

    identity: object  # differs between two reports on one message
    cause: str
    sender: str
    login: str | None
    subject: str
    created: float
    unsent: Mapping[str, str]  # address -> why, if more is known than the cause
    delivered: Sequence[str]
    waiting: Sequence[str] = ()
    hold_id: str | None = None
    actor: str | None = None
    original: bytes | None = None


def held(site: Site, hold: Hold) -> None:
    """Tells the sender, and asks whoever else must decide."""
    _ask(site, hold, 0)


def remind(site: Site, hold: Hold, number: int) -> None:
    """`number` counts from 1. Deputies are asked from the first on, and the administrator at the last."""
    _ask(site, hold, number)


def returned(site: Site, hold: Hold, recipients: Collection[str], actor: str, expired: bool) -> None:
    _report_hold(site, hold, "expired" if expired else "cancelled", dict.fromkeys(recipients, ""), actor)


def refused(site: Site, hold: Hold, replies: Mapping[str, str]) -> None:
    """The next hop refused a release for good."""
    _report_hold(site, hold, "refused", replies, GATEWAY)


def rejected(
    site: Site,
    key: str,
    envelope: Envelope,
    message: Message,
    why: Mapping[str, str],
    delivered: Sequence[str],
) -> None:
    """A message was accepted, but not for the recipients in `why`. `key` is the same for an MTA's retry."""
    sender, login = envelope.sender, envelope.login
    _report(site, _Report(key, "refused", sender, login, message.subject, time.time(), why, delivered))


def alert(site: Site, key: str, en: str, ja: str) -> None:
    """To the administrator, at most once an hour for one key."""
    text = terminal(ja if site.settings.language == "ja" else en)
    subject = f"{'警告' if site.settings.language == 'ja' else 'Alert'}: {text}"
    _write(site, ("alert", key, _hour(time.time())), administrator(site), subject, text + "\n")


def administrator(site: Site) -> str:
    """Notices never leave our domains, whatever the settings say."""
    return _colleague(site, site.settings.administrator) or f"postmaster@{site.settings.domains[0]}"


def _colleague(site: Site, *addresses: str | None) -> str | None:
    """The first of these that is a whole address in our own domains."""
    organizations = Organizations.of_site(site.settings)
    whole = (canonical(address) for address in addresses if address and "@" in address.strip("@"))
    return next(filter(organizations.is_internal, whole), None)


def _is_echo(subject: str) -> bool:
    """A mailbox that forwards outside can have our notice held, and the notice of that, and so on.

    Each turn adds the tag to the subject once more. One is allowed, for a person who forwards a notice.
    """
    if is_echo := subject.count(TAG) > 1:
        log.warning("no notice is sent about a notice about a notice: a mailbox forwards them outside")
    return is_echo


def _ask(site: Site, hold: Hold, number: int) -> None:
    if not site.settings.notices.enabled or _is_echo(hold.subject):
        return
    verdicts = [RecipientVerdict.from_json(recipient.verdict) for recipient in hold.having(State.HELD)]
    if number:
        verdicts = [v for v in verdicts if v.decider is not Decider.TIMER and not v.follows]
    sender = _colleague(site, hold.sender, hold.login)
    for (address, role), asked in _audiences(site, sender, verdicts, number).items():
        # An account that sends spam sends thousands, so one notice stands for the hour's.
        is_spam = all(any(reason.code == "spam" for reason in v.reasons) for v in asked)
        matter = (hold.sender, _hour(hold.created)) if is_spam else (hold.id, [v.address for v in asked])
        # An administrator's own mail gives them no link with which to approve it.
        is_own = role is not Role.SENDER and sender is not None and untagged(address) == untagged(sender)
        subject, text = word(
            "held",
            site.settings.language,
            role=role,
            reminder=number > 0,
            hold_id=hold.id,
            sender=hold.sender,
            subject=hold.subject,
            created=hold.created,
            expires=hold.expires,
            recipients=asked,
            delivered=_delivered(hold),
            only_delays=all(v.decider is Decider.TIMER for v in asked),
            only_approvals=all(v.decider is Decider.APPROVER for v in asked),
            asks_for_sender=sender is None and role is Role.ADMINISTRATOR,
            one_of_many=is_spam,
            link=None if is_own else links.url(site, Link(hold.id, address, role, hold.expires)),
            administrator=administrator(site),
        )
        _write(site, ("held", matter, number, role.value), address, subject, text, hold_id=hold.id)


def _audiences(
    site: Site, sender: str | None, verdicts: Sequence[RecipientVerdict], number: int
) -> dict[tuple[str, Role], list[RecipientVerdict]]:
    reminders = len(site.settings.holds.remind_hours)
    with_deputies = number > 0 or not reminders
    is_overdue = number >= max(reminders, 2)  # the sender may be a program, or every approver away
    audiences = defaultdict(list)
    for verdict in verdicts:
        if sender:
            audiences[sender, Role.SENDER].append(verdict)
        needs_approval = verdict.decider is Decider.APPROVER
        approvers = [a for a in verdict.approvers if with_deputies or a not in verdict.deputies]
        for approver in (approvers := [a for a in approvers if _colleague(site, a)]):
            audiences[approver, Role.APPROVER].append(verdict)
        has_no_one = not approvers if needs_approval else not sender and verdict.decider is Decider.SENDER
        if has_no_one or is_overdue:
            audiences[administrator(site), Role.ADMINISTRATOR].append(verdict)
    return audiences


def _delivered(hold: Hold) -> list[str]:
    return [*hold.others, *(recipient.address for recipient in hold.having(State.RELEASED))]


def _report_hold(site: Site, hold: Hold, cause: str, unsent: Mapping[str, str], actor: str) -> None:
    is_returned = cause != "cancelled" and hold.size <= LARGEST_RETURNED
    report = _Report(
        (hold.id, [recipient.decided for recipient in hold.recipients if recipient.address in unsent]),
        cause,
        hold.sender,
        hold.login,
        hold.subject,
        hold.created,
        unsent,
        _delivered(hold),
        [recipient.address for recipient in hold.having(*WAITING)],
        hold.id,
        None if actor == GATEWAY else actor,
        holds.raw(site, hold.id) if is_returned else None,
    )
    _report(site, report)


def _report(site: Site, report: _Report) -> None:
    if _is_echo(report.subject):
        return
    sender = _colleague(site, report.sender, report.login)
    original = report.original if sender else None  # an administrator reads mail only where it is audited
    subject, text = word(
        "unsent",
        site.settings.language,
        cause=report.cause,
        actor=report.actor,
        hold_id=report.hold_id,
        sender=report.sender,
        subject=report.subject,
        created=report.created,
        unsent=report.unsent.items(),
        waiting=report.waiting,
        delivered=report.delivered,
        attached=bool(original),
        administrator=administrator(site),
    )
    identity = (report.cause, report.identity, sorted(report.unsent))
    _write(site, identity, sender or administrator(site), subject, text, original=original)


def _hour(epoch: float) -> int:
    return int(epoch // 3600)


def _write(
    site: Site,
    identity: object,
    address: str,
    subject: str,
    text: str,
    original: bytes | None = None,
    hold_id: str | None = None,
) -> None:
    key = xxhash.xxh3_128_hexdigest(ascii((identity, address)).encode())
    raw = compose(site.settings.notices.sender or administrator(site), address, subject, text, original)
    outbox.add(site, outbox.Notice(key, address, raw, hold_id))
