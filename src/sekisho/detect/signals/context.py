"""What the message itself says about who it is for: greeting, quoted headers, names and companies."""

from collections.abc import Callable
from math import nan
from typing import NamedTuple

from sekisho.detect.record import Addressee
from sekisho.detect.signals.names import longest_shared, names_of
from sekisho.detect.signals.quoting import addresses_in
from sekisho.detect.signals.reading import Reading
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.text.words import words

NOBODY_QUOTED, NAME_ONLY, COLLEAGUE, OUTSIDER, BY_SENDER = range(5)  # who wrote the quoted message
ABSENT, QUOTED, IN_AUDIENCE, WRITTEN_OUT, IS_AUTHOR = range(5)


class Fit(NamedTuple):
    """One address against the text. Lengths are those of the longest name that matches."""

    greeting_fit: float
    author_fit: int
    place: int
    rare_name_in_fresh: float
    audience_fit: int
    name_in_fresh: int
    name_in_quotes: int
    company_in_fresh: float
    company_in_text: float
    organization_place: int
    opening_fit: int
    rare_name_in_quotes: float
    rare_company_in_fresh: float
    rare_company_in_quotes: float
    spelled: int
    kin: int  # shares a name with the sender: family, or the sender's own private address


class Tie(NamedTuple):
    """The part of a `Fit` that also matters for the others on the list."""

    greeting_fit: float
    author_fit: int
    place: int
    rare_name_in_fresh: float
    audience_fit: int


class Style(NamedTuple):
    reply: int
    forward: int
    fresh_length: int
    quoted_length: int
    subject_length: int
    greeted: int
    author_kind: int
    outsiders_quoted: int
    files: int


class Context:
    def __init__(
        self, reading: Reading, organizations: Organizations, rarity: Callable[[str], float]
    ) -> None:
        self._rarity = rarity
        record = reading.record
        self._reading, self._organizations = reading, organizations
        self._sender = names_of(record.sender, record.sender_name).pieces
        fresh = reading.fresh.text.split()
        self._opening = [word for word in fresh[:3] if len(word) > 2]
        self._fresh = frozenset(reading.subject.text.split() + fresh)
        self._quoted = frozenset(reading.quoted.text.split())
        self._author = frozenset(reading.author_words)
        self._audience = frozenset(words(reading.parts.audience))
        self.places = dict.fromkeys(reading.mentioned, QUOTED)
        if reading.mentioned:
            self.places |= dict.fromkeys(addresses_in(reading.parts.audience), IN_AUDIENCE)
            self.places |= dict.fromkeys(addresses_in(reading.parts.fresh), WRITTEN_OUT)
            self.places |= dict.fromkeys(addresses_in(reading.parts.author), IS_AUTHOR)
        self._organization_places = {
            organizations.of(address): place
            for address, place in sorted(self.places.items(), key=lambda p: p[1])
        }
        self.participants = {
            address
            for address, place in self.places.items()
            if place in (IN_AUDIENCE, IS_AUTHOR) and organizations.of(address) != INTERNAL
        }
        self._named: dict[str, tuple[float, int]] = {}
        self._ties: dict[str, Tie] = {}
        self._fits: dict[str, Fit] = {}
        self.style = Style(
            reply=reading.reply,
            forward=reading.forward,
            fresh_length=len(fresh),
            quoted_length=len(reading.quoted.hashes),
            subject_length=len(reading.subject.hashes),
            greeted=len(reading.greeting),
            author_kind=self._author_kind(),
            outsiders_quoted=len(self._organization_places.keys() - {INTERNAL}),
            files=len(record.files),
        )

    def _author_kind(self) -> int:
        author = self._reading.author
        if author == self._reading.record.sender or (author is None and len(self._author & self._sender) > 1):
            return BY_SENDER
        if author is None:
            return NAME_ONLY if self._author else NOBODY_QUOTED
        return COLLEAGUE if self._organizations.of(author) == INTERNAL else OUTSIDER

    def named(self, entry: Addressee) -> tuple[float, int]:
        """How well the greeting fits, and the quoted author."""
        if (known := self._named.get(entry.address)) is None:
            names, greeting = names_of(entry.address, entry.name), self._reading.greeting
            known = self._named[entry.address] = (
                names.greeting_fit(greeting) if greeting else nan,
                20
                if self.places.get(entry.address) == IS_AUTHOR
                else self._shared(names.pieces, self._author),
            )
        return known

    def tie(self, entry: Addressee) -> Tie:
        if (known := self._ties.get(entry.address)) is None:
            pieces, place = self._pieces(entry), self.places.get(entry.address, ABSENT)
            audience = 20 if place == IN_AUDIENCE else self._shared(pieces, self._audience)
            known = Tie(*self.named(entry), place, self._rarest(pieces & self._fresh), audience)
            self._ties[entry.address] = known
        return known

    def fit(self, entry: Addressee) -> Fit:
        if (known := self._fits.get(entry.address)) is not None:
            return known
        names, organization = names_of(entry.address, entry.name), self._organizations.of(entry.address)
        personal, pieces = organization in (INTERNAL, entry.address), self._pieces(entry)
        company = 0 if personal else longest_shared(names.company_pieces, self._fresh)
        quoted_company = 0 if personal else longest_shared(names.company_pieces, self._quoted)
        size = max(len(names.company), 1)
        fit = self._fits[entry.address] = Fit(
            *self.tie(entry),
            name_in_fresh=longest_shared(pieces, self._fresh),
            name_in_quotes=longest_shared(pieces, self._quoted),
            company_in_fresh=nan if personal else company / size,
            company_in_text=nan if personal else max(company, quoted_company) / size,
            organization_place=ABSENT
            if organization == INTERNAL
            else self._organization_places.get(organization, ABSENT),
            opening_fit=names.greeting_fit(self._opening),
            rare_name_in_quotes=self._rarest(pieces & self._quoted),
            rare_company_in_fresh=self._rarest(names.company_pieces & self._fresh) if company else 0,
            rare_company_in_quotes=self._rarest(names.company_pieces & self._quoted) if quoted_company else 0,
            spelled=names.spelled,
            kin=longest_shared(names.pieces, self._sender),
        )
        return fit

    def _pieces(self, entry: Addressee) -> frozenset[str]:
        """The sender's own name is all over the text, and says nothing about a recipient."""
        pieces = names_of(entry.address, entry.name).pieces
        return pieces if pieces.isdisjoint(self._sender) else pieces - self._sender

    def _rarest(self, found: frozenset[str]) -> float:
        """ "Mark" and "energy" turn up by chance; "Okonkwo" does not."""
        return max(map(self._rarity, found)) if found else 0

    @staticmethod
    def _shared(pieces: frozenset[str], others: frozenset[str]) -> int:
        """Both of a person's names count for more than one, which many people share."""
        return 0 if pieces.isdisjoint(others) else min(len("".join(pieces & others).encode()), 16)
