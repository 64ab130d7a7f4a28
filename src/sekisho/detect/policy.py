"""From what is known of a message and its recipients to one action for each. No I/O once built."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sekisho.detect import findings
from sekisho.detect.rules import Parties, ReadyRule, Recipient, marks_in
from sekisho.detect.staff import Staff, untagged
from sekisho.detect.verdict import SEVERITY, Action, Assessment, Decider, Finding, RecipientVerdict
from sekisho.mail.message import Message, Obstacle
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.store.site import Site
from sekisho.text.keywords import Keywords
from sekisho.text.words import normalize

DETECTOR = "detector"
_AUTHORITY = {Decider.TIMER: 0, Decider.SENDER: 1, Decider.APPROVER: 2}
_REPLY = re.compile(r"\s*(\[[^]]{0,80}\]\s*)?(re|返信)\s*[:：]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Case:
    """One outgoing message. The questions cost a look-up each, so they are asked only when they matter."""

    sender: str
    authors: frozenset[str]  # every address that stands for the sender; none of them may approve
    message: Message
    checked: Sequence[Finding]  # from checks outside the policy; nothing lifts them
    knows: Callable[[str], bool]  # does the sender write to this recipient?
    approved: Callable[[str], bool]  # was this recipient approved in this thread?
    held_files: dict[str, str]  # recipient -> the hold of an encrypted file that this message follows
    is_delayed: Callable[[str, str], bool]  # will this hold go to this recipient without anyone confirming?


class Policy:
    def __init__(self, site: Site, organizations: Organizations) -> None:
        self._settings = settings = site.settings.policy
        self._organizations = organizations
        self._staff = Staff(site, organizations)
        self._rules = [ReadyRule(rule, site.settings, self._staff) for rule in settings.rules]
        self._keywords = Keywords(list(settings.keywords))
        self._partners = Parties(settings.keyword_partners, site.settings, "policy.keyword_partners")

    def decide(self, case: Case, assessed: Sequence[tuple[Recipient, Assessment]]) -> list[RecipientVerdict]:
        """A verdict for each external recipient."""
        groups = self._staff.groups_of(case.sender) if self._rules else ()
        rules = [rule for rule in self._rules if rule.fits_message(case.sender, groups, case.message)]
        marks = marks_in(case.message, self._keywords)
        crowd = self._bcc_meant(case.message)
        verdicts = []
        for recipient, assessment in assessed:
            rule = next((rule for rule in rules if rule.fits_recipient(recipient)), None)
            trusted = rule is not None and rule.finding.action is Action.DELIVER
            found = list(case.checked)
            if secret := self._confidential(marks, recipient, rule):
                found.append(secret)
                assessment = replace(assessment, risk=1.0)
            if rule:
                found.append(rule.finding)
            found += self._unreadable(case, recipient.address, trusted)
            if crowd and not trusted:
                found.append(crowd)
            verdicts.append(self._verdict(case, recipient, assessment, found, trusted))
        return verdicts

    def _verdict(
        self, case: Case, recipient: Recipient, assessment: Assessment, found: list[Finding], trusted: bool
    ) -> RecipientVerdict:
        address = recipient.address
        # Confirming a recipient says nothing about a file that the person has not been asked about.
        about_file = any(reason.code == "wrong-attachment" for reason in assessment.reasons)
        own_question = about_file or any(_strictness(f) >= _strictness(_ASK_SENDER) for f in found)
        follows = None if own_question else case.held_files.get(address)
        if follows and assessment.action is Action.HOLD and not trusted and case.is_delayed(follows, address):
            follows = None  # the end of a delay answers no doubt
        if follows:
            found.append(findings.password_follow_up(follows))
        if assessment.action is not Action.DELIVER and not trusted:
            if assessment.action is Action.HOLD and not about_file and case.approved(address):
                found.append(Finding(Action.DELIVER, (findings.APPROVED_BEFORE,), "approved-before"))
            else:
                found.append(Finding(assessment.action, assessment.reasons, DETECTOR))
        if not found:
            return RecipientVerdict(address, recipient.organization, risk=assessment.risk)

        found.sort(key=_strictness, reverse=True)
        if found[0].action is not Action.DELIVER:
            found = [finding for finding in found if finding.action is not Action.DELIVER]
        decisive = found[0]
        approvers, deputies = (
            self._approvers(case, found) if decisive.decider is Decider.APPROVER else ((), ())
        )
        return RecipientVerdict(
            address,
            recipient.organization,
            decisive.action,
            assessment.risk,
            tuple(reason for finding in found for reason in finding.reasons),
            assessment.suggestion if decisive.action is not Action.DELIVER else None,
            decisive.rule,
            decisive.decider,
            approvers + deputies,
            decisive.delay_minutes,
            deputies,
            follows,
        )

    def _approvers(self, case: Case, found: Sequence[Finding]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        if any(finding.decider is Decider.APPROVER for finding in case.checked):
            return (), ()  # not a question for a colleague: the account may be in other hands
        named = next((finding for finding in found if finding.approvers or finding.deputies), None)
        usual = self._staff.approvers_of(case.sender)
        lists = (named.approvers or usual[0], named.deputies) if named else usual
        first, later = (
            [a for a in dict.fromkeys(people) if untagged(a) not in case.authors] for people in lists
        )
        return (tuple(first), tuple(a for a in later if a not in first)) if first else (tuple(later), ())

    def _confidential(
        self, marks: dict[str, list[str]], recipient: Recipient, rule: ReadyRule | None
    ) -> Finding | None:
        if not marks or recipient in self._partners:
            return None
        keywords = [keyword for keyword in marks if not rule or normalize(keyword) not in rule.keywords]
        if not keywords:
            return None
        files = [name for keyword in keywords for name in marks[keyword]]
        only_files = all(marks[keyword] for keyword in keywords)
        return findings.confidential(
            self._settings.keyword_action, keywords, list(dict.fromkeys(files)) if only_files else []
        )

    def _unreadable(self, case: Case, address: str, trusted: bool) -> list[Finding]:
        found = []
        for obstacle in dict.fromkeys(part.obstacle for part in case.message.unreadable):
            kind = Obstacle.ENCRYPTED if obstacle is Obstacle.UNSUPPORTED else obstacle
            familiar = kind in (Obstacle.ENCRYPTED, Obstacle.SCAN) and (trusted or case.knows(address))
            action = getattr(self._settings.unreadable, f"{kind}_familiar" if familiar else kind)
            found.append(
                findings.unreadable(action, [p for p in case.message.unreadable if p.obstacle is obstacle])
            )
        return found

    def _bcc_meant(self, message: Message) -> Finding | None:
        most = self._settings.bcc_organizations
        # Those who get a reply to all have seen each other's addresses already.
        if not most or len(message.to) + len(message.cc) < most or _REPLY.match(message.subject):
            return None
        visible = {self._organizations.of(box.address) for box in (*message.to, *message.cc)} - {INTERNAL}
        return findings.bcc_meant(len(visible)) if len(visible) >= most else None


_ASK_SENDER = Finding(Action.HOLD, (), "")


def _strictness(finding: Finding) -> tuple[int, int]:
    return SEVERITY[finding.action], _AUTHORITY[finding.decider]
