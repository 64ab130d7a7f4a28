"""One message set against all that is known, giving a row of signals for any recipient it might have."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from sekisho.detect.record import TO, Addressee
from sekisho.detect.signals.circles import circles
from sekisho.detect.signals.columns import SORT_PROFILE, Rows, assemble
from sekisho.detect.signals.companions import fellowship, habits
from sekisho.detect.signals.context import Context
from sekisho.detect.signals.enclosures import Enclosure, least_fitting
from sekisho.detect.signals.hearsay import hearsay
from sekisho.detect.signals.likeness import PROFILE, profiles, survey
from sekisho.detect.signals.lookalikes import Lookalikes, Twin
from sekisho.detect.signals.memory import (
    BUSINESS,
    FIRST_CONTACTS,
    INWARD,
    OUTWARD,
    PRIVATE,
    Memory,
    organization_key,
    pair,
)
from sekisho.detect.signals.names import longest_shared, names_of
from sekisho.detect.signals.standing import ballots, candidates, standings
from sekisho.detect.signals.terms import (
    MENTIONED,
    Channel,
    Reading,
    fact,
    file_query,
    message_query,
    term,
    terms_in,
)
from sekisho.mail.organizations import INTERNAL, Organizations

RIVALS = 3
CANDIDATES = 8
FELLOWS = 6  # how many of the other recipients are looked at closely
_WORDS = PROFILE.index("fresh_words")
_SORT_COLUMNS = [PROFILE.index(name) for name in SORT_PROFILE]
Keys = dict[str, tuple[int, int]]  # of each address and of its organization


@dataclass(frozen=True, slots=True)
class Knowledge:
    """Of the memory, only messages numbered below `cutoff` are seen."""

    organizations: Organizations
    memory: Memory
    lookalikes: Lookalikes
    cutoff: int

    def count(self, key: int) -> int:
        return self.memory.count(key, self.cutoff)

    def count_word(self, role: int, word: str) -> int:
        return self.count(term(role, word))

    def twin(self, address: str) -> Twin | None:
        return self.lookalikes.twin(address, self.memory, self.cutoff, self.organizations)

    def rarity(self, word: str) -> float:
        return log((self.cutoff + 2) / (self.count_word(Channel.TEXT, word) + 1))


@dataclass(frozen=True, slots=True)
class Addressing:
    """A list of recipients, and the external ones among them that are to be judged."""

    recipients: Sequence[Addressee]
    targets: Sequence[Addressee]


class Candidate(NamedTuple):
    """Someone whom similar mail went to."""

    address: int
    organization: int
    vote: float
    uses: int  # by this sender, lately


def external(recipients: Sequence[Addressee], organizations: Organizations) -> list[Addressee]:
    return [entry for entry in recipients if organizations.of(entry.address) != INTERNAL]


class Scene:
    """The costly part is done once, however many lists of recipients are then tried."""

    def __init__(self, knowledge: Knowledge, reading: Reading) -> None:
        self.knowledge, self.reading = knowledge, reading
        self.context = Context(reading, knowledge.organizations, knowledge.rarity)
        self._sender = sender = fact(reading.record.sender)
        t, cutoff, query = knowledge.memory.tables, knowledge.cutoff, message_query(reading)
        self._probe, self._neighbours, self._alike = survey(t, cutoff, sender, query.terms, query.channels)
        self._votes = ballots(t, cutoff, sender, self._neighbours, self._alike)
        found = addresses, organizations, votes, uses = candidates(t, sender, self._neighbours, self._votes)
        votes /= self._votes.sum() + 1e-4
        order = np.argsort(-votes, kind="stable")
        book = order[(organizations[order] != 0) & (uses[order] > 0)]
        self._candidates = list(map(Candidate, *(column[order[:CANDIDATES]].tolist() for column in found)))
        self._rivals = list(map(Candidate, *(column[book[:RIVALS]].tolist() for column in found)))
        # The sender's own recent contacts and their uses, the likeliest for this message first.
        self.contacts: dict[int, int] = dict(zip(addresses[book].tolist(), uses[book].tolist(), strict=True))
        self.contact_vote = self._rivals[0].vote if self._rivals else 0.0
        self._uses = sum(self.contacts.values())
        self._sent = knowledge.count(pair(sender, OUTWARD))
        queries = map(file_query, reading.record.files, reading.file_words)
        self._files = [Enclosure(t, cutoff, sender, query) for query in queries]
        self.doubtful_files: dict[str, str] = {}

    def rows(self, addressings: Sequence[Addressing]) -> Rows:
        """One row of SIGNALS for each target of each addressing, in order."""
        t, cutoff, of = self.knowledge.memory.tables, self.knowledge.cutoff, self.knowledge.organizations.of
        everyone = {entry.address: entry for each in addressings for entry in each.recipients}
        keys = {address: (fact(address), organization_key(of(address))) for address in everyone}
        targets = [entry.address for each in addressings for entry in each.targets]
        numbers = {address: at for at, address in enumerate(dict.fromkeys(targets))}

        wanted = [pair(self._sender, sort) for sort in (INWARD, FIRST_CONTACTS, PRIVATE, BUSINESS)]
        wanted += [rival.address for rival in self._rivals]
        wanted += [
            key for address in numbers for key in (pair(self._sender, keys[address][0]), *keys[address])
        ]
        profiled = profiles(t, self._probe, np.array(wanted, np.int64))
        inside, new, private, business = profiled[:4, _SORT_COLUMNS].tolist()
        rival_words = profiled[4 : 4 + len(self._rivals), _WORDS : _WORDS + 2].tolist()
        profiled = profiled[4 + len(self._rivals) :].reshape(len(numbers), -1)

        shared = (*self.context.style, *self._about_sender(inside[0]))
        own = {}
        for address, counts in zip(numbers, profiled[:, :: len(PROFILE)].tolist(), strict=True):
            sorts = (*private, *business) if of(address) == address else (*business, *private)
            about = self._about(address, keys[address], counts)
            own[address] = (*shared, *self.context.fit(everyone[address]), *about, *inside, *new, *sorts)

        distinct = np.array([keys[address] for address in numbers], np.int64)
        members, circled = circles(
            t, cutoff, self._sender, distinct, self._neighbours, self._alike, self._votes
        )
        plain, blocks = [], []
        for each in addressings:
            listed = {key for entry in each.recipients for key in keys[entry.address] if key}
            ordered, size = np.array(sorted(listed), np.int64), len(each.recipients)
            chosen = np.array([keys[entry.address] for entry in each.targets], np.int64)
            fellows = [
                keys[entry.address] for entry in each.recipients if keys[entry.address][0] != self._sender
            ]
            few = np.array(sorted(fellows, key=lambda key: (not key[1], key))[:FELLOWS] or chosen, np.int64)
            blocks.append(
                (
                    standings(t, self._neighbours, self._alike, self._votes, ordered, chosen),
                    habits(t, cutoff, ordered, size, chosen),
                    fellowship(
                        t,
                        cutoff,
                        self._sender,
                        ordered,
                        size,
                        chosen,
                        few,
                        members[[numbers[e.address] for e in each.targets]],
                    ),
                    self._file_rows(each.targets, ordered, chosen),
                )
            )
            rivals = zip(self._rivals, rival_words, strict=True)
            rival = next((row for rival, row in rivals if rival.organization not in listed), (nan, nan))
            among = self._among(each, keys, listed)
            plain += [
                (*own[entry.address], *row, *rival) for entry, row in zip(each.targets, among, strict=True)
            ]
        heard = self._hearsay([everyone[address] for address in numbers], keys)
        by_target = np.concatenate([profiled, heard, circled], 1)[[numbers[address] for address in targets]]
        return assemble(
            [np.array(plain, np.float32), by_target, *map(np.concatenate, zip(*blocks, strict=True))]
        )

    def contact_entries(self) -> list[Addressee]:
        return list(map(self.knowledge.memory.directory.__getitem__, self.contacts))

    def _hearsay(self, entries: list[Addressee], keys: Keys) -> Rows:
        groups: list[tuple[int, Sequence[str]]] = []
        for entry in entries:
            names, is_private = (
                names_of(entry.address, entry.name),
                keys[entry.address][0] == keys[entry.address][1],
            )
            company = () if is_private else names.company_pieces
            person, firm = ([p for p in pieces if len(p.encode()) > 4] for pieces in (names.pieces, company))
            groups += [(MENTIONED, [entry.address]), (Channel.TEXT, person), (Channel.TEXT, firm)]
        starts = np.cumsum([0, *(len(clues) for _, clues in groups)])
        chosen = np.array([keys[entry.address] for entry in entries], np.int64)
        return hearsay(
            self.knowledge.memory.tables, self._probe, self._sender, chosen, terms_in(groups).terms, starts
        )

    def _about_sender(self, inside: float) -> tuple[float, ...]:
        count = self.knowledge.count_word
        novelty = (list(self.contacts.values()).count(1) + 1) / (self._uses + 2)
        # A word that is seldom used but to greet is a name. "Well," is not.
        named = (
            (count(Channel.GREETING, word) + 0.5) / (count(Channel.TEXT, word) + 2)
            for word in self.reading.greeting[:2]
        )
        return (
            self._sent,
            (self._sent + 1) / (self._sent + inside + 2),
            len(self.contacts),
            novelty,
            max(named, default=nan),
        )

    def _about(self, address: str, keys: tuple[int, int], counts: list[float]) -> tuple[float, ...]:
        known = self.knowledge
        twin = known.twin(address)
        near: tuple[float, ...] = (nan, nan, nan)
        if not counts[1] and self.contacts:
            book = [entry.address for entry in self.contact_entries()]
            nearest, distance, _ = process.extractOne(address, book, scorer=OSA.distance)
            name = longest_shared(names_of(address).pieces, names_of(nearest).pieces)
            near = (min(distance, 8), self.contacts[fact(nearest)], name)
        return (
            keys[0] == keys[1],
            known.count(pair(self._sender, keys[1])),
            known.count_word(MENTIONED, address),
            counts[0] / (self._sent + 1),
            self.contacts.get(keys[0], 0) / (self._uses + 1),
            list(self.contacts).index(keys[0]) if keys[0] in self.contacts else nan,
            *((twin.distance, twin.address_count, twin.domain_count, twin.public) if twin else (nan,) * 4),
            *near,
        )

    def _among(self, each: Addressing, keys: Keys, listed: set[int]) -> list[tuple[float, ...]]:
        """Each target against the rest of the list, and against those who might have been on it."""
        context, directory = self.context, self.knowledge.memory.directory
        others = sorted(entry for entry in each.recipients if entry.address != self.reading.record.sender)
        firms = [keys[entry.address][1] for entry in others if keys[entry.address][1]]
        fits = [(entry.address, context.fit(entry)) for entry in others[: 4 * FELLOWS]]
        counts = (len(others), len(firms), len(set(firms)), sum(entry.field == TO for entry in others))
        absent = len(context.participants - {entry.address for entry in others})
        missing = [candidate for candidate in self._candidates if candidate.address not in listed]
        likeliest = directory[missing[0].address].address if missing else ""
        named = self.reading.greeting or self.reading.author_words
        missing_fits = [context.named(directory[candidate.address]) for candidate in missing] if named else []
        missing_fit = list(map(max, zip(*missing_fits, strict=True))) or [nan, nan]
        leads = self.reading.author_words[:2] + self.reading.greeting[:1]
        rows = []
        for entry in each.targets:
            address, pieces = entry.address, names_of(entry.address).pieces
            rest = [fit for other, fit in fits if other != address]
            outside = [
                keys[other][0] in self.contacts for other, _ in fits if other != address and keys[other][1]
            ]
            beside = (nan,) * 7
            if rest:
                beside = (
                    max(
                        longest_shared(pieces, names_of(o).pieces) for o, _ in fits[:FELLOWS] if o != address
                    ),
                    max(fit.greeting_fit for fit in rest),
                    max(fit.author_fit for fit in rest),
                    max(fit.place for fit in rest),
                    max(fit.rare_name_in_fresh for fit in rest),
                    sum(outside) / len(outside) if outside else nan,
                    sum(fit.audience_fit + fit.author_fit > 7 for fit in rest) / len(rest),
                )
            rows.append(
                (
                    *(entry.field, *counts, firms.count(keys[address][1]) - 1, *beside, absent),
                    missing[0].vote if missing else 0,
                    bool(missing[0].organization) + (missing[0].organization == keys[address][1])
                    if missing
                    else nan,
                    *missing_fit,
                    Prefix.similarity(address, likeliest),
                    max((Prefix.similarity(address, word) for word in leads), default=nan),
                )
            )
        return rows

    def _file_rows(
        self, targets: Sequence[Addressee], listed: NDArray[np.int64], chosen: NDArray[np.int64]
    ) -> Rows:
        """For each target, the signals of the attachment that fits it least."""
        rows, worst = least_fitting(self._files, listed, chosen)
        for entry, at in zip(targets, worst, strict=False):
            self.doubtful_files[entry.address] = self.reading.record.files[at].name
        return rows
