"""The administrator's rules, made ready to match."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from sekisho.detect import findings
from sekisho.detect.staff import Staff, fold_group, patterns_of
from sekisho.errors import SekishoError
from sekisho.mail.message import Message
from sekisho.settings import Settings
from sekisho.settings.policy import Pattern, Rule
from sekisho.text.keywords import Keywords
from sekisho.text.words import normalize


@dataclass(frozen=True, slots=True)
class Recipient:
    address: str
    organization: str
    consumer: bool


class Parties:
    """Outside parties, listed by organization name, domain or address."""

    def __init__(self, entries: Iterable[str], settings: Settings, where: str) -> None:
        named = {fold_group(name): name for name in settings.organizations}
        self._names: set[str] = set()
        self._patterns: set[str] = set()
        for entry in entries:
            if name := named.get(fold_group(entry)):
                self._names.add(name)
                continue
            try:
                self._patterns.add(TypeAdapter(Pattern).validate_python(entry))
            except ValidationError:
                raise SekishoError(
                    f"{where}: {entry!r} is not a name under `organizations`, nor one domain or address"
                ) from None

    def __contains__(self, recipient: Recipient) -> bool:
        return recipient.organization in self._names or not self._patterns.isdisjoint(
            patterns_of(recipient.address)
        )


def marks_in(message: Message, keywords: Keywords) -> dict[str, list[str]]:
    """Each keyword found, with the attachments that bear it; none if the message itself does."""
    found: dict[str, list[str]] = {}
    for file in message.attachments:
        for keyword in {*keywords.find(file.name), *keywords.find(file.text)}:
            found.setdefault(keyword, []).append(file.name)
    for text in (message.subject, message.body, message.other_text):
        if text:
            found.update((keyword, []) for keyword in keywords.find(text))
    return dict(sorted(found.items()))


class ReadyRule:
    def __init__(self, rule: Rule, settings: Settings, staff: Staff) -> None:
        where = f"policy.rules, {rule.name!r}"
        for group in rule.groups:
            if not staff.has_group(group):
                raise SekishoError(f"{where}: no group {group!r} is in `policy.groups` or the staff file")
        self.finding = findings.of_rule(
            rule, staff.colleagues(rule.approvers, where), staff.colleagues(rule.deputies, where)
        )
        self._senders = frozenset(rule.senders)
        self._groups = frozenset(map(fold_group, rule.groups))
        self._recipients = frozenset(rule.recipients)
        self._parties = Parties(rule.organizations, settings, where) if rule.organizations else None
        self._consumer = rule.consumer
        self._keywords = Keywords(list(rule.keywords)) if rule.keywords else None
        self._files = _file_names(rule.attachments) if rule.attachments else None
        # A rule that names a confidential keyword says what happens to it, in place of the built-in rule.
        self.keywords = frozenset(map(normalize, rule.keywords))

    def fits_message(self, sender: str, groups: Sequence[str], message: Message) -> bool:
        if self._senders and self._senders.isdisjoint(patterns_of(sender)):
            return False
        if self._groups and self._groups.isdisjoint(groups):
            return False
        if self._files and not any(
            self._files.match(normalize(file.name).rpartition("/")[2].rstrip(". "))
            for file in message.attachments
            if not file.inline
        ):
            return False
        return not self._keywords or bool(marks_in(message, self._keywords))

    def fits_recipient(self, recipient: Recipient) -> bool:
        if self._recipients and self._recipients.isdisjoint(patterns_of(recipient.address)):
            return False
        if self._parties and recipient not in self._parties:
            return False
        return self._consumer in (None, recipient.consumer)


def _file_names(patterns: Iterable[str]) -> re.Pattern[str]:
    """Only * and ? are special. "xlsx" and ".xlsx" are read as people mean them: any such file."""
    globs = []
    for pattern in map(normalize, patterns):
        globs.append(pattern.replace("[", "[[]"))
        if re.fullmatch(r"\.?\w+", pattern):
            globs.append("*." + pattern.lstrip("."))
    return re.compile("|".join(map(fnmatch.translate, globs)))
