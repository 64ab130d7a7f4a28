"""What the gateway decides for each recipient, and why."""

from dataclasses import dataclass
from enum import StrEnum


class Action(StrEnum):
    """In order of severity."""

    DELIVER = "deliver"
    FLAG = "flag"
    HOLD = "hold"
    REJECT = "reject"


class Decider(StrEnum):
    """Who may release a hold. An administrator always may."""

    SENDER = "sender"
    APPROVER = "approver"
    TIMER = "timer"  # a delay: released by itself unless cancelled


@dataclass(frozen=True, slots=True)
class Reason:
    """Worded in both languages at once, since the reader's is not known until it is shown."""

    code: str
    en: str
    ja: str

    def text(self, language: str) -> str:
        return self.ja if language == "ja" else self.en


@dataclass(frozen=True, slots=True)
class Assessment:
    """The detector's view of one external recipient, before the administrator's rules."""

    risk: float = 0.0
    action: Action = Action.DELIVER
    reasons: tuple[Reason, ...] = ()
    suggestion: str | None = None  # "did you mean ...?"


@dataclass(frozen=True, slots=True)
class RecipientVerdict:
    address: str  # canonical
    organization: str
    action: Action = Action.DELIVER
    risk: float = 0.0
    reasons: tuple[Reason, ...] = ()
    suggestion: str | None = None
    rule: str | None = None  # the policy rule that decided
    decider: Decider = Decider.SENDER
    approvers: tuple[str, ...] = ()
    delay_minutes: float = 0


@dataclass(frozen=True, slots=True)
class Verdict:
    """One entry for each distinct recipient of the envelope, in its order."""

    recipients: tuple[RecipientVerdict, ...]

    @property
    def action(self) -> Action:
        return max((r.action for r in self.recipients), key=list(Action).index, default=Action.DELIVER)
