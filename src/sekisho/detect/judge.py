"""The one function that turns an envelope and a message into a verdict for each recipient."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sekisho.detect import findings
from sekisho.detect.detector import Detector
from sekisho.detect.policy import Case, Policy
from sekisho.detect.rules import Recipient, marks_in
from sekisho.detect.staff import staff_path, untagged
from sekisho.detect.verdict import Action, Assessment, Decider, Finding, RecipientVerdict, Verdict
from sekisho.errors import SekishoError
from sekisho.mail.addresses import canonical
from sekisho.mail.envelope import Direction, Envelope
from sekisho.mail.limits import Limits
from sekisho.mail.message import Message
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.mail.reader import read_message
from sekisho.settings.policy import PolicySettings
from sekisho.store import decisions, holds
from sekisho.store.site import Site
from sekisho.text.keywords import Keywords

log = logging.getLogger(__name__)

Check = Callable[[Envelope, Message, bytes], Finding | None]

_PASSWORD = Keywords(
    ["password", "passwords", "passcode", "passphrase", "pw", "pwd", "パスワード", "暗証", "解凍", "復号"]
)
_UNASSESSED = Assessment()


@dataclass(frozen=True, slots=True)
class Judgement:
    message: Message
    verdict: Verdict


class Judge:
    """Threads may share it. It changes nothing, and raises SekishoError for a passing failure.

    What `checks` find applies to every external recipient. With `batch`, the held encrypted files are
    looked up once and not for each message, which suits a command but not a gateway.
    """

    def __init__(self, site: Site, checks: Sequence[Check] = (), batch: bool = False) -> None:
        self._site = site
        self._settings = site.settings.policy
        self._checks = checks
        self._limits = Limits.of_site(site.settings)
        self._organizations = Organizations.of_site(site.settings)
        self._staff_state = self._staff_file_state()
        self._policy = Policy(site, self._organizations)
        self._detector = Detector(site)
        self._encrypted = holds.waiting_encrypted(site) if batch else None

    def judge(self, envelope: Envelope, raw: bytes) -> Judgement:
        message = read_message(raw, self._limits)
        return Judgement(message, self.judge_message(envelope, message, raw))

    def judge_message(self, envelope: Envelope, message: Message, raw: bytes = b"") -> Verdict:
        everyone, envelope = envelope.recipients, without_archives(self._site, envelope)
        organization_of = self._organizations.of
        chosen = dict.fromkeys(map(canonical, envelope.recipients))
        external = [
            Recipient(address, organization, self._organizations.is_consumer(address))
            for address in chosen
            if (organization := organization_of(address)) != INTERNAL
        ]
        verdicts: dict[str, RecipientVerdict] = {}

        def verdict_on(address: str) -> RecipientVerdict:
            return verdicts.get(address) or RecipientVerdict(address, organization_of(address))

        if external and is_examined(envelope, self._settings, self._organizations):
            assessments = self._detector.assess(envelope, message)
            assessed = [
                (recipient, assessments.get(recipient.address, _UNASSESSED)) for recipient in external
            ]
            verdicts = {
                v.address: v for v in self._policy.decide(self._case(envelope, message, raw), assessed)
            }
        if self._settings.hold_whole_message:
            verdicts = {v.address: v for v in _held_together(tuple(map(verdict_on, chosen)))}
        return Verdict(tuple(map(verdict_on, dict.fromkeys(map(canonical, everyone)))))

    def refresh(self) -> None:
        """Picks up a new model or an edited staff file."""
        self._detector.refresh()
        if (state := self._staff_file_state()) != self._staff_state:
            self._staff_state = state
            try:
                self._policy = Policy(self._site, self._organizations)
            except SekishoError as error:
                log.error("the staff file in force stays, since the new one cannot be used: %s", error)

    def _staff_file_state(self) -> tuple[int, int] | None:
        path = staff_path(self._site)
        try:
            return (path.stat().st_mtime_ns, path.stat().st_size) if path else None
        except OSError:
            return None

    def _case(self, envelope: Envelope, message: Message, raw: bytes) -> Case:
        sender = canonical(envelope.sender)
        authors = {sender, message.sender.address if message.sender else ""}
        if login := envelope.login:
            names = (
                [login] if "@" in login else [f"{login}@{domain}" for domain in self._site.settings.domains]
            )
            authors.update(map(canonical, names))
        return Case(
            sender,
            frozenset(map(untagged, authors)),
            message,
            [finding for check in self._checks if (finding := check(envelope, message, raw))],
            partial(self._detector.knows, sender),
            partial(self._approved, sender, message.topic),
            self._held_files(sender, message),
            self._is_delayed,
        )

    def _approved(self, sender: str, topic: str, recipient: str) -> bool:
        # The null sender is not one person.
        return bool(sender) and decisions.approved(self._site, sender, recipient, topic)

    def _is_delayed(self, hold_id: str, address: str) -> bool:
        recipients = holds.get(self._site, hold_id).recipients
        return any(r.address == address and r.verdict["decider"] == Decider.TIMER for r in recipients)

    def _held_files(self, sender: str, message: Message) -> dict[str, str]:
        if not sender:
            return {}
        waiting = holds.waiting_encrypted(self._site, sender) if self._encrypted is None else self._encrypted
        files = [(recipient, hold, created) for owner, recipient, hold, created in waiting if owner == sender]
        if not files:
            return {}
        since = 0 if marks_in(message, _PASSWORD) else time.time() - 60 * self._settings.password_minutes
        files.sort(key=lambda file: file[2])  # the newest file is the one that a password belongs to
        return {recipient: hold for recipient, hold, created in files if created >= since}


def without_archives(site: Site, envelope: Envelope) -> Envelope:
    """Nobody chose `reading.archive_addresses` as recipients, so they are neither judged nor learned."""
    if archives := site.settings.reading.archive_addresses:
        others = tuple(address for address in envelope.recipients if canonical(address) not in archives)
        return replace(envelope, recipients=others)
    return envelope


def is_examined(envelope: Envelope, settings: PolicySettings, organizations: Organizations) -> bool:
    """Whether the external recipients of a message are judged.

    A content filter is not told of logins, so our own user on a foreign network looks inbound to it.
    """
    if envelope.direction is not Direction.INBOUND or settings.check_forwarded:
        return True
    return organizations.is_internal(envelope.sender)


def _held_together(verdicts: tuple[RecipientVerdict, ...]) -> tuple[RecipientVerdict, ...]:
    held = [verdict for verdict in verdicts if verdict.action is Action.HOLD]
    if not held:
        return verdicts
    # The others wait for whoever is asked about a held one or, if no one is, for the longest delay.
    lead = max(
        held, key=lambda v: (v.decider is Decider.APPROVER, v.decider is Decider.SENDER, v.delay_minutes)
    )
    return tuple(
        verdict
        if verdict is lead or verdict.action is Action.REJECT or _is_asked_about(verdict)
        else replace(
            verdict,
            action=Action.HOLD,
            reasons=(*verdict.reasons, findings.WITH_OTHERS),
            rule="hold-whole-message",
            decider=lead.decider,
            approvers=lead.approvers,
            deputies=lead.deputies,
            delay_minutes=lead.delay_minutes,
        )
        for verdict in verdicts
    )


def _is_asked_about(verdict: RecipientVerdict) -> bool:
    return verdict.action is Action.HOLD and verdict.decider is not Decider.TIMER
