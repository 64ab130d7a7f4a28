"""The administrator's rules: what is held whatever the detector thinks, and who decides."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sekisho.settings.section import Address, DomainOrAddress, Section


def _pattern(value: str) -> str:
    if "*" in value or "." not in value.rpartition("@")[2]:
        raise ValueError(f"{value!r} would match no one; write a whole address or domain, without a wildcard")
    return value


def _name(value: str) -> str:
    if not value.strip():
        raise ValueError("it is empty; remove it")
    return " ".join(value.split())


def _keyword(value: str) -> str:
    if re.search("[,、，;；]", value):
        raise ValueError(f"{value!r} looks like several keywords; give each its own list item")
    return _name(value)


Pattern = Annotated[DomainOrAddress, AfterValidator(_pattern)]
Name = Annotated[str, AfterValidator(_name)]
Keyword = Annotated[str, AfterValidator(_keyword)]

# Content that could not be inspected is never called clean, so "deliver" is not among these.
Restriction = Literal["flag", "hold", "approve", "reject"]


class Rule(Section):
    """Every condition given must be met, each by any one of its entries."""

    name: Name = Field(description="Shown as the rule that decided.")
    senders: tuple[Pattern, ...] = Field((), description="Envelope senders: addresses or domains.")
    groups: tuple[Name, ...] = Field((), description="Groups that the sender belongs to.")
    recipients: tuple[Pattern, ...] = Field((), description="Recipients: addresses or domains.")
    organizations: tuple[Name, ...] = Field(
        (), description="The recipient's organization: a name from `organizations`, a domain or an address."
    )
    consumer: bool | None = Field(None, description="Whether the recipient is at a consumer-mail domain.")
    keywords: tuple[Keyword, ...] = Field((), description="Words in the subject, the text or an attachment.")
    attachments: tuple[Name, ...] = Field(
        (), description='File names, also inside containers, such as "*.xlsx"; "*" is any attachment.'
    )
    action: Literal["deliver", "flag", "delay", "hold", "approve", "reject"] = Field(
        description="`hold` asks the sender, `approve` asks an approver, `delay` waits `minutes` and sends."
    )
    minutes: float | None = Field(None, gt=0, le=1440, description="How long `delay` waits.")
    approvers: tuple[Address, ...] = Field((), description="For `approve`, in place of the sender's own.")
    deputies: tuple[Address, ...] = Field((), description="Asked when these approvers do not answer.")
    explanation: str = Field("", description="What the sender is told, after the rule's name.")

    @model_validator(mode="before")
    @classmethod
    def _no_blank_condition(cls, given: Any) -> Any:
        """Left to its default, a condition that was emptied would make the rule match everybody."""
        for key in ("senders", "groups", "recipients", "organizations", "keywords", "attachments"):
            if isinstance(given, dict) and given.get(key, True) in (None, []):
                raise ValueError(f"`{key}` is empty; fill it in, or remove it to match any")
        return given

    @model_validator(mode="after")
    def _fits_its_action(self) -> Self:
        if (self.action == "delay") != (self.minutes is not None):
            raise ValueError("`action: delay` and `minutes` go together; give both or neither")
        if (self.approvers or self.deputies) and self.action != "approve":
            raise ValueError("`approvers` and `deputies` need `action: approve`")
        return self


class Group(Section):
    members: tuple[Pattern, ...] = Field((), description="Addresses, or domains for all who are in them.")
    approvers: tuple[Address, ...] = Field((), description="Who approves the members' mail.")
    deputies: tuple[Address, ...] = Field((), description="Asked when the approvers do not answer.")


class UnreadableActions(Section):
    damaged: Restriction = Field(default="hold", description="A part or a file that is broken.")
    limit: Restriction = Field(default="hold", description="Content past a limit on size, nesting or time.")
    encrypted: Restriction = Field(
        default="hold", description="Encrypted content, or a 7z or rar file, to an unfamiliar recipient."
    )
    encrypted_familiar: Restriction = Field(
        default="flag", description="The same, to one the sender writes to."
    )
    scan: Restriction = Field(default="hold", description="A scanned document, to an unfamiliar recipient.")
    scan_familiar: Restriction = Field(default="flag", description="The same, to one the sender writes to.")


class PolicySettings(Section):
    keywords: tuple[Keyword, ...] = Field(
        ("社外秘", "部外秘", "極秘", "関係者外秘", "社内限り", "internal use only"),
        description="Marks of confidential content. Leave out words that disclaimers contain.",
    )
    keyword_action: Restriction = Field(
        "approve", description="`approve` needs an approver or an administrator; `hold` asks the sender."
    )
    keyword_partners: tuple[Name, ...] = Field(
        (),
        description="Organizations, domains or addresses that may receive content with these marks.",
        examples=[["law-firm.example"]],
    )
    unreadable: UnreadableActions = Field(
        default_factory=UnreadableActions, description="What to do with content that cannot be inspected."
    )
    password_minutes: float = Field(
        60,
        ge=0,
        description="While an encrypted file is held, the sender's mail to that recipient waits with it: "
        "all mail for this long, and after that mail that mentions a password.",
    )
    bcc_organizations: int = Field(
        15, ge=0, description="Hold when To and Cc show this many outside organizations; 0 turns it off."
    )
    hold_whole_message: bool = Field(False, description="When one recipient is held, hold the others too.")
    check_forwarded: bool = Field(False, description="Also judge inbound mail that an alias forwards out.")
    rules: tuple[Rule, ...] = Field(
        (),
        description="For each external recipient, the first rule that matches applies.",
        examples=[[{"name": "Second thoughts", "action": "delay", "minutes": 5}]],
    )
    groups: dict[Name, Group] = Field(
        {},
        description="Groups of senders, by name.",
        examples=[{"sales": {"members": ["sato@example.co.jp"], "approvers": ["ito@example.co.jp"]}}],
    )
    staff_file: str | None = Field(
        None,
        description="A CSV file with the columns address, group, approver and deputy.",
        examples=["staff.csv"],
    )

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [rule.name for rule in self.rules]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two rules are named {twice!r}; rename one")
        return self
