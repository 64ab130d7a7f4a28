"""One message set against all that is known, giving a row of signals for any recipient it might have."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from math import nan
from operator import add
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from sekisho.detect.record import TO, Addressee
from sekisho.detect.signals.candidates import LIKELIEST
from sekisho.detect.signals.columns import COLUMN, SIGNALS, SORT_PROFILE, Rows, derive
from sekisho.detect.signals.context import Context
from sekisho.detect.signals.enclosures import FILE, Enclosure
from sekisho.detect.signals.hearsay import clues_of
from sekisho.detect.signals.history import FIRST_COLUMN, RIVALS, consult, measure
from sekisho.detect.signals.knowledge import Knowledge
from sekisho.detect.signals.memory import OUTWARD, pair
from sekisho.detect.signals.names import longest_shared, names_of
from sekisho.detect.signals.reading import Reading
from sekisho.detect.signals.standing import Row, Target
from sekisho.detect.signals.terms import MENTIONED, Channel, fact, file_query, message_query
from sekisho.mail.organizations import INTERNAL, Organizations

FELLOWS = 6  # how many of the other recipients are looked at closely
_FILE = slice(COLUMN[FILE[0]], COLUMN[FILE[-1]] + 1)
_WORDS = slice(SORT_PROFILE.index("fresh_words"), SORT_PROFILE.index("all_words") + 1)
_UNKNOWN = np.full((1, len(SIGNALS)), nan, np.float32)
Signals = tuple[float, ...]


class Addressing(NamedTuple):
    """A list of recipients, and the external ones among them that are to be judged."""

    recipients: Sequence[Addressee]
    targets: Sequence[Addressee]


def external(recipients: Sequence[Addressee], organizations: Organizations) -> list[Addressee]:
    return [entry for entry in recipients if organizations.of(entry.address) != INTERNAL]


class Scene:
    """The costly part is done once, however many lists of recipients are then tried."""

    def __init__(self, knowledge: Knowledge, reading: Reading) -> None:
        self.knowledge, self.reading = knowledge, reading
        self.context = Context(reading, knowledge.organizations, knowledge.rarity)
        self._sender = sender = fact(reading.record.sender)
        t, cutoff = knowledge.memory.tables, knowledge.cutoff
        self._probe, self._votes, found, votes, profiled = consult(t, cutoff, sender, *message_query(reading))
        addresses, organizations, uses = found.T.tolist()
        # Those whom similar mail went to, the likeliest first.
        self._candidates = list(zip(addresses, organizations, votes[:LIKELIEST].tolist(), strict=False))
        book = [at for at, used in enumerate(uses) if used and organizations[at]]
        # The sender's own recent contacts and their uses, in the same order.
        self.contacts: dict[int, int] = {addresses[at]: uses[at] for at in book}
        self.contact_vote = float(votes[book[0]]) if book else 0.0
        self._uses, self._sent = sum(self.contacts.values()), knowledge.count(pair(sender, OUTWARD))
        inside, new, private, business, *rivals = profiled.tolist()
        self._sorts = (*inside, *new, *business, *private), (*inside, *new, *private, *business)
        self._rivals = [
            (organizations[at], row[_WORDS]) for at, row in zip(book[:RIVALS], rivals, strict=True)
        ]
        self._general = (*self.context.style, *self._about_sender(inside[0]))
        queries = map(file_query, reading.record.files, reading.files)
        self._files = [Enclosure(t, cutoff, sender, query) for query in queries]
        self.doubtful_files: dict[str, str] = {}

    def rows(self, addressings: Sequence[Addressing]) -> Rows:
        """One row of SIGNALS for each target of each addressing, in order."""
        rows = _UNKNOWN.repeat(sum([len(each.targets) for each in addressings]), 0)
        waiting = iter(rows)
        for each in addressings:
            self._fill(each, waiting)
        derive(rows)
        return rows

    @cached_property
    def contact_entries(self) -> list[Addressee]:
        return self.knowledge.memory.directory.several(self.contacts)

    def _fill(self, each: Addressing, rows: Iterator[Row]) -> None:
        t, keys_of = self.knowledge.memory.tables, self.knowledge.keys
        everyone = [keys_of(entry.address) for entry in each.recipients]
        listed = set(chain(*everyone)) - {0}
        ordered = np.array(sorted(listed), np.int64)
        others = sorted([(not firm, key, firm) for key, firm in everyone if key != self._sender])
        fellows = np.array([key for other in others[:FELLOWS] for key in other[1:]], np.int64)
        rival = next((words for firm, words in self._rivals if firm not in listed), (nan, nan))
        for entry, among, row in zip(each.targets, self._among(each, listed), rows, strict=False):
            key, firm = keys_of(entry.address)
            target = Target(key, firm, ordered, len(everyone))
            clues = clues_of(entry.address, entry.name, key == firm)
            measure(t, self._probe, self._votes, target, fellows, clues, row)
            about = (*self.context.fit(entry), *self._about(entry.address, key, firm))
            row[:FIRST_COLUMN] = (*self._general, *about, *self._sorts[key == firm], *among, *rival)
            if self._files:
                # The attachment that fits least speaks for all.
                found = [file.row(target) for file in self._files]
                worst = max(range(len(found)), key=lambda at: found[at][-1])
                row[_FILE] = found[worst]
                self.doubtful_files[entry.address] = self.reading.record.files[worst].name

    def _about_sender(self, inside: float) -> Signals:
        count = self.knowledge.count_word
        novelty = (list(self.contacts.values()).count(1) + 1) / (self._uses + 2)
        # A word that is seldom used but to greet is a name. "Well," is not.
        named = [
            (count(Channel.GREETING, word) + 0.5) / (count(Channel.TEXT, word) + 2)
            for word in self.reading.greeting[:2]
        ]
        outward = (self._sent + 1) / (self._sent + inside + 2)
        return self._sent, outward, len(self.contacts), novelty, max(named, default=nan)

    def _about(self, address: str, key: int, firm: int) -> Signals:
        known = self.knowledge
        twin = known.twin(address)
        near: Signals = (nan, nan, nan)
        if self.contacts and not known.count(key):
            book = [entry.address for entry in self.contact_entries]
            nearest, distance, _ = process.extractOne(address, book, scorer=OSA.distance)
            name = longest_shared(names_of(address, "").pieces, names_of(nearest, "").pieces)
            near = (min(distance, 8), self.contacts[fact(nearest)], name)
        return (
            key == firm,
            known.count(pair(self._sender, firm)),
            known.count_word(MENTIONED, address),
            known.count(pair(self._sender, key)) / (self._sent + 1),
            self.contacts.get(key, 0) / (self._uses + 1),
            list(self.contacts).index(key) if key in self.contacts else nan,
            *((twin.distance, twin.address_count, twin.domain_count, twin.public) if twin else (nan,) * 4),
            *near,
        )

    def _among(self, each: Addressing, listed: set[int]) -> Iterator[Signals]:
        """Each target against the rest of the list, and against those who might have been on it."""
        context, keys_of, directory = self.context, self.knowledge.keys, self.knowledge.memory.directory
        others = sorted([entry for entry in each.recipients if entry.address != self.reading.record.sender])
        firms = [firm for entry in others if (firm := keys_of(entry.address)[1])]
        counts = (len(others), len(firms), len(set(firms)), [entry.field for entry in others].count(TO))
        absent = len(context.participants.difference([entry.address for entry in others]))
        missing = [candidate for candidate in self._candidates if candidate[0] not in listed]
        key, their_firm, vote = missing[0] if missing else (0, 0, 0.0)
        likeliest = directory[key].address if missing else ""
        missing_fit = self._best_named([candidate[0] for candidate in missing])
        leads = self.reading.author_words[:2] + self.reading.greeting[:1]
        for entry in each.targets:
            address, firm = entry.address, keys_of(entry.address)[1]
            yield (
                *(entry.field, *counts, firms.count(firm) - 1, *self._beside(address, others), absent, vote),
                bool(their_firm) + (their_firm == firm) if missing else nan,
                *missing_fit,
                Prefix.similarity(address, likeliest),
                max([Prefix.similarity(address, word) for word in leads], default=nan),
            )

    def _best_named(self, keys: list[int]) -> Signals:
        """The best fit of the greeting, and of the quoted author, to any of these."""
        if not (keys and (self.reading.greeting or self.reading.author_words)):
            return nan, nan
        greetings, authors = zip(
            *map(self.context.named, self.knowledge.memory.directory.several(keys)), strict=True
        )
        return max(greetings), max(authors)

    def _beside(self, address: str, others: list[Addressee]) -> Signals:
        """How well the text fits the rest of the list."""
        rest = [entry for entry in others[: 4 * FELLOWS] if entry.address != address]
        if not rest:
            return (nan,) * 7
        greetings, authors, places, names, audiences = zip(*map(self.context.tie, rest), strict=True)
        keys = [self.knowledge.keys(entry.address) for entry in rest]
        known = [key in self.contacts for key, firm in keys if firm]
        pieces = names_of(address, "").pieces
        close = [names_of(e.address, "").pieces for e in others[:FELLOWS] if e.address != address]
        return (
            max([longest_shared(pieces, other) for other in close]),
            *(max(greetings), max(authors), max(places), max(names)),
            sum(known) / len(known) if known else nan,
            sum([fit > 7 for fit in map(add, authors, audiences)]) / len(rest),
        )
