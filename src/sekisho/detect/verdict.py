"""What the gateway decides for each recipient, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self


class Action(StrEnum):
    """In order of severity."""

    DELIVER = "deliver"
    FLAG = "flag"
    HOLD = "hold"
    REJECT = "reject"


SEVERITY = {action: rank for rank, action in enumerate(Action)}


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

    def to_json(self, language: str | None = None) -> dict[str, str]:
        if language is None:
            return {"code": self.code, "en": self.en, "ja": self.ja}
        return {"code": self.code, "text": self.text(language)}


@dataclass(frozen=True, slots=True)
class Assessment:
    """The detector's view of one external recipient, before the administrator's rules."""

    risk: float = 0.0
    action: Action = Action.DELIVER
    reasons: tuple[Reason, ...] = ()
    suggestion: str | None = None  # "did you mean ...?"


@dataclass(frozen=True, slots=True)
class Finding:
    """What one rule or check asks for. Of a recipient's findings, the strictest decides."""

    action: Action
    reasons: tuple[Reason, ...]
    rule: str
    decider: Decider = Decider.SENDER
    delay_minutes: float = 0
    approvers: tuple[str, ...] = ()  # in place of the sender's own
    deputies: tuple[str, ...] = ()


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
    approvers: tuple[str, ...] = ()  # all who may approve; when empty, only an administrator may
    delay_minutes: float = 0
    deputies: tuple[str, ...] = ()  # those of `approvers` who are asked only later
    follows: str | None = None  # the hold whose decision for this recipient is this one's too

    def to_json(self, language: str | None = None) -> dict[str, Any]:
        """With a language, the form that commands print; without, the form that `from_json` reads."""
        fields: dict[str, Any] = {
            "address": self.address,
            "organization": self.organization,
            "action": self.action.value,
            "risk": float(self.risk),
            "reasons": [reason.to_json(language) for reason in self.reasons],
            "rule": self.rule,
            "suggestion": self.suggestion,
        }
        if self.action is Action.HOLD:
            fields |= {
                "decider": self.decider.value,
                "approvers": list(self.approvers),
                "deputies": list(self.deputies),
                "delay_minutes": self.delay_minutes,
                "follows": self.follows,
            }
        return fields

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(
            fields["address"],
            fields["organization"],
            Action(fields["action"]),
            fields["risk"],
            tuple(Reason(**reason) for reason in fields["reasons"]),
            fields["suggestion"],
            fields["rule"],
            Decider(fields.get("decider", Decider.SENDER)),
            tuple(fields.get("approvers", ())),
            fields.get("delay_minutes", 0),
            tuple(fields.get("deputies", ())),
            fields.get("follows"),
        )


@dataclass(frozen=True, slots=True)
class Verdict:
    """One entry for each distinct recipient of the envelope, in its order."""

    recipients: tuple[RecipientVerdict, ...]

    @property
    def action(self) -> Action:
        return max((r.action for r in self.recipients), key=SEVERITY.__getitem__, default=Action.DELIVER)

    def to_json(self, language: str | None = None) -> dict[str, Any]:
        return {"action": self.action.value, "recipients": [r.to_json(language) for r in self.recipients]}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(tuple(RecipientVerdict.from_json(r) for r in fields["recipients"]))
