"""Addressing mistakes simulated on a site's own mail, which the combiner learns to tell from the real."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from sekisho.detect.record import CC, TO, Addressee, Record
from sekisho.detect.signals.knowledge import Knowledge
from sekisho.detect.signals.likeness import SENDERS_EXTERNAL
from sekisho.detect.signals.memory import OUTWARD, pair
from sekisho.detect.signals.names import names_of, telling
from sekisho.detect.signals.scene import Scene, external
from sekisho.detect.signals.terms import Channel, fact, term
from sekisho.learn.postings import DOCUMENT_MASK, span
from sekisho.mail.organizations import INTERNAL, registered_domain

MOST_STRANGERS = 300
_KEYBOARD = ("1234567890-", "qwertyuiop", "asdfghjkl", "zxcvbnm")
_SUFFIXES = {
    "com": ("co", "con", "cm", "net", "co.jp"),
    "co.jp": ("ne.jp", "jp", "com", "or.jp"),
    "ne.jp": ("co.jp",),
}
_PROVIDERS = ("gmail.com", "hotmail.com", "yahoo.com", "yahoo.co.jp", "outlook.com", "icloud.com")


class Slip(NamedTuple):
    kind: str
    record: Record  # the message as it would have gone out
    wrong: Addressee


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What else was going on in the same cycle of mail."""

    strangers: Sequence[Addressee]  # real first contacts, so that nothing in their spelling gives them away
    with_files: Sequence[Record]


def first_contacts(lists: Iterable[Sequence[Addressee]], knowledge: Knowledge) -> list[Addressee]:
    """The strangers of `Surroundings`, from the recipient lists of a cycle."""
    outside = (entry for each in lists for entry in external(each, knowledge.organizations)[:3])
    return list(islice((e for e in outside if not knowledge.count(fact(e.address))), MOST_STRANGERS))


class Simulator:
    """Mistakes for one message. It leaves out those that could well be correct mail."""

    def __init__(self, scene: Scene, surroundings: Surroundings) -> None:
        self._scene, self._surroundings = scene, surroundings
        self._record = record = scene.reading.record
        self._memory, self._cutoff = scene.knowledge.memory, scene.knowledge.cutoff
        self._of = scene.knowledge.organizations.of
        self._random = random.Random(record.key)
        self._outside = external(record.recipients, scene.knowledge.organizations)
        self._meant = {self._of(entry.address) for entry in record.recipients}
        self._people = {
            a.partition("@")[0] for a in (record.sender, *(entry.address for entry in record.recipients))
        }
        on_topic = self._messages(term(Channel.THREAD, record.topic), 30) if record.topic else []
        self._involved = {entry.address for message in on_topic for entry in self._recipients(message)}
        self._involved |= scene.context.places.keys()
        book = zip(scene.contact_entries, scene.contacts.values(), strict=True)
        self._book = sorted([(entry, uses) for entry, uses in book if self._is_unrelated(entry)])

    def slips(self, count: int) -> list[Slip]:
        kinds = _EXTERNAL_KINDS if self._outside else _INTERNAL_KINDS
        # Drawn without replacement, each kind in proportion to its weight (Efraimidis and Spirakis).
        order = sorted(kinds, key=lambda kind: -(self._random.random() ** (1 / kinds[kind])))
        made: list[Slip] = []
        for kind in order:
            if len(made) < count and (found := kind(self)):
                made.append(Slip(kind.__name__, *found))
        return made

    def wrong_contact(self) -> "Made":
        """Mail for one outside party goes to another that the sender writes to."""
        return self._instead(self._random.choice(self._outside), self._contact())

    def added_contact(self) -> "Made":
        return self._besides(self._contact())

    def leak(self) -> "Made":
        """Mail for colleagues also goes outside."""
        return self._besides(self._contact())

    def autocomplete(self) -> "Made":
        """The client offers another contact for the first letters typed, or for a name that they share."""
        meant = self._random.choice(self._record.recipients)
        similar = [(entry, uses) for entry, uses in self._book if entry.address[0] == meant.address[0]]
        for typed in range(self._random.randint(3, 6), self._random.randint(0, 2) // 2, -1):
            offered = [
                (entry, uses) for entry, uses in similar if entry.address[:typed] == meant.address[:typed]
            ]
            if typed == 3 and not offered:
                names = set(telling(names_of(meant.address, meant.name).pieces))
                offered = [(e, uses) for e, uses in self._book if names & names_of(e.address, e.name).pieces]
            if offered and (typed > 1 or self._random.random() < 0.3):
                return self._instead(meant, self._pick(offered))
        return None

    def colleagues_contact(self) -> "Made":
        """The wrong entry is picked from a shared address book."""
        for _ in range(8 if self._cutoff else 0):
            listed = self._recipients(self._random.randrange(max(self._cutoff - 20_000, 0), self._cutoff))
            entry = self._random.choice(listed) if listed else None
            if entry and self._is_unrelated(entry) and fact(entry.address) not in self._scene.contacts:
                return self._either(entry)
        return None

    def stranger(self) -> "Made":
        """An address is pasted from somewhere else."""
        strangers = self._surroundings.strangers
        entry = self._random.choice(strangers) if strangers else self._contact()
        if entry and not strangers:  # a site that never writes to anyone new still has to learn of it
            local, _, host = entry.address.partition("@")
            entry = Addressee(f"{local}@{self._mistype(local[::-1] + 'mail')}.{host.rpartition('.')[2]}")
        return self._either(entry) if entry and self._is_unrelated(entry) else None

    def previous_recipients(self) -> "Made":
        """An earlier message is reused, or answered, with its recipients left in place."""
        earlier = self._messages(pair(fact(self._record.sender), OUTWARD), SENDERS_EXTERNAL // 10)
        listed = self._recipients(self._random.choice(earlier)) if earlier else []
        if not listed or not all(map(self._is_unrelated, listed)):
            return None
        colleagues = [
            entry for entry in self._record.recipients if entry not in self._outside and entry.field != TO
        ]
        return replace(self._record, recipients=(*listed, *colleagues)), self._random.choice(listed)

    def reply_all(self) -> "Made":
        """A remark to a named colleague about an outsider's message goes back to that outsider."""
        author, context = self._scene.reading.author, self._scene.context
        if not author or self._of(author) == INTERNAL or not context.style.greeted:
            return None
        named = any(context.fit(entry).greeting_fit > 2 for entry in self._record.recipients)
        return self._besides(Addressee(author)) if named else None

    def mistyped_domain(self) -> "Made":
        """Ours too. A slip in a domain that nobody here has used is beyond anyone's knowing."""
        meant = self._random.choice(
            self._outside if self._outside and self._random.random() < 0.9 else self._record.recipients
        )
        organization = self._of(meant.address)
        domain = registered_domain(meant.address.rpartition("@")[2])
        name, _, suffix = domain.partition(".")
        if len(name) < 3 or not (
            organization in (INTERNAL, meant.address) or self._scene.knowledge.count(fact(organization))
        ):
            return None
        if self._random.random() < 0.2 and suffix in _SUFFIXES:
            domain_typed = f"{name}.{self._random.choice(_SUFFIXES[suffix])}"
        else:
            domain_typed = f"{self._mistype(name)}.{suffix}"
        return self._unknown(meant, meant.address.removesuffix(domain) + domain_typed)

    def mistyped_person(self) -> "Made":
        """At a consumer provider, one wrong letter or the wrong provider reaches somebody else."""
        meant = self._random.choice(self._outside)
        local, _, domain = meant.address.rpartition("@")
        if (
            self._of(meant.address) != meant.address
            or fact(meant.address) not in self._scene.contacts
            or len(local) < 3
        ):
            return None
        if self._random.random() < 0.2:
            return self._unknown(meant, f"{local}@{self._random.choice(_PROVIDERS)}")
        return self._unknown(meant, f"{self._mistype(local)}@{domain}")

    def wrong_attachment(self) -> "Made":
        """The cover note is right, but a file meant for colleagues or for another client goes with it."""
        record, donors = self._record, self._surroundings.with_files
        drawn = self._random.sample(donors, len(donors)) if record.files else []
        # People pick the wrong file from among their own, which look much alike.
        for donor in sorted(drawn, key=lambda each: each.sender != record.sender)[:12]:
            if not ({self._of(entry.address) for entry in donor.recipients} - {INTERNAL}) & self._meant:
                files = [file for file in donor.files if file.text and file not in record.files]
                if files:
                    kept = record.files[1:] if self._random.random() < 0.8 else record.files
                    return replace(record, files=(self._random.choice(files), *kept)), self._random.choice(
                        self._outside
                    )
        return None

    def _messages(self, key: int, most: int) -> list[int]:
        postings = self._memory.tables.postings
        start, end = span(postings, key, self._cutoff)
        found: list[int] = (postings[max(start, end - most) : end] & DOCUMENT_MASK).tolist()
        return found

    def _recipients(self, message: int) -> list[Addressee]:
        """The external ones."""
        t = self._memory.tables
        start, end = t.recipient_starts[message : message + 2].tolist()
        end = start + min(np.count_nonzero(t.organizations[start:end]), 30)
        return self._memory.directory.several(t.addresses[start:end].tolist())

    def _is_unrelated(self, entry: Addressee) -> bool:
        return not (
            entry.address in self._involved
            or self._of(entry.address) in self._meant
            or entry.address.partition("@")[0] in self._people
        )

    def _contact(self) -> Addressee | None:
        """Clients offer frequent contacts first, but a stray click can land on one long unused."""
        if self._random.random() < 0.25:
            earlier = self._messages(pair(fact(self._record.sender), OUTWARD), 2000)
            listed = self._recipients(self._random.choice(earlier)) if earlier else []
            if listed and self._is_unrelated(entry := self._random.choice(listed)):
                return entry
        return self._pick(self._book) if self._book else None

    def _pick(self, book: Sequence[tuple[Addressee, int]]) -> Addressee:
        power = self._random.choice((0, 1, 1))
        return self._random.choices([entry for entry, _ in book], [uses**power for _, uses in book])[0]

    def _mistype(self, text: str) -> str:
        at = self._random.randrange(len(text))
        row = next((row for row in _KEYBOARD if text[at] in row), "aeiou")
        column = row.find(text[at])
        near = self._random.choice(row[max(column - 1, 0) : column + 2] + self._random.choice("aeiou"))
        return text[:at] + self._random.choice(
            (
                text[at + 1 :],
                text[at] + text[at:],
                near + text[at:],
                near + text[at + 1 :],
                text[at : at + 2][::-1] + text[at + 2 :],
            )
        )

    def _unknown(self, meant: Addressee, address: str) -> "Made":
        if (
            address == meant.address
            or self._of(address) == INTERNAL
            or self._scene.knowledge.count(fact(address))
        ):
            return None
        return self._instead(meant, Addressee(address, meant.name if self._random.random() < 0.3 else ""))

    def _either(self, wrong: Addressee) -> "Made":
        if self._random.random() < 0.4:
            return self._besides(wrong)
        return self._instead(self._random.choice(self._outside or self._record.recipients), wrong)

    def _instead(self, meant: Addressee, wrong: Addressee | None) -> "Made":
        if wrong is None:
            return None
        wrong = wrong._replace(field=meant.field)
        return replace(
            self._record, recipients=tuple(wrong if e == meant else e for e in self._record.recipients)
        ), wrong

    def _besides(self, wrong: Addressee | None) -> "Made":
        if wrong is None:
            return None
        listed = list(self._record.recipients)
        wrong = wrong._replace(
            field=CC if self._random.random() < 0.15 else self._random.choice(listed).field
        )
        listed.insert(self._random.randint(0, len(listed)), wrong)
        return replace(self._record, recipients=tuple(listed)), wrong


Made = tuple[Record, Addressee] | None
_EXTERNAL_KINDS: dict[Callable[[Simulator], Made], float] = {
    Simulator.wrong_contact: 6,
    Simulator.autocomplete: 6,
    Simulator.wrong_attachment: 30,  # few messages have a file, so nearly each is used
    Simulator.added_contact: 3,
    Simulator.previous_recipients: 2,
    Simulator.colleagues_contact: 2,
    Simulator.stranger: 2,
    Simulator.mistyped_domain: 0.7,
    Simulator.mistyped_person: 0.7,
}
_INTERNAL_KINDS: dict[Callable[[Simulator], Made], float] = {
    Simulator.leak: 4,
    Simulator.autocomplete: 4,
    Simulator.reply_all: 2,
    Simulator.stranger: 2,
    Simulator.previous_recipients: 0.5,
    Simulator.colleagues_contact: 0.5,
    Simulator.mistyped_domain: 0.2,
}
# What each kind weighs in training: the common ways to slip weigh alike, and the narrow ones less.
SHARES = {
    **dict.fromkeys(
        ("wrong_contact", "autocomplete", "added_contact", "leak", "stranger", "wrong_attachment"), 3.0
    ),
    "colleagues_contact": 3.0,
    **dict.fromkeys(("previous_recipients", "mistyped_domain", "mistyped_person", "reply_all"), 0.4),
}
KINDS = tuple(SHARES)
