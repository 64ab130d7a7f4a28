"""The numbers by which the combiner judges one recipient of one message."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from os.path import commonprefix

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from sekisho.detect import cascade
from sekisho.detect.context import Context, Fit, Style
from sekisho.detect.likeness import PROFILE, profiles, survey
from sekisho.detect.lookalikes import Lookalikes, Twin
from sekisho.detect.memory import INWARD, OUTWARD, Memory, organization_key, pair
from sekisho.detect.names import longest_shared, names_of
from sekisho.detect.record import TO, Addressee
from sekisho.detect.standing import COMPANY, STANDING, ballots, candidates, company, standings
from sekisho.detect.terms import MENTIONED, Reading, fact, file_query, message_query, tags
from sekisho.mail.organizations import INTERNAL, Organizations

RIVALS = 3
FELLOWS = 6  # how many of the other recipients are looked at closely

_SENDER = ("sender_external", "sender_outward", "sender_contacts", "sender_novelty", "memory_size")
_ADDRESS = (
    "consumer", "sender_organization", "mentioned", "pair_share", "recent_share", "rank",
    "twin_distance", "twin_address", "twin_domain", "twin_public", "near_distance", "near_count", "near_name",
)  # fmt: skip
_LIST = (
    "field", "listed", "outsiders", "organizations", "in_to", "same_organization", "namesake",
    "others_greeting", "others_author", "others_place", "others_name", "others_known", "others_quoted",
    "absent_participants", "missing_vote", "missing_colleague", "missing_prefix", "author_prefix",
    "rival_fresh_words", "rival_all_words",
)  # fmt: skip
_FILE = (
    "file_here", "file_elsewhere", "file_inside", "file_text_here", "file_text_elsewhere", "file_text_inside",
    "file_names_here", "file_names_elsewhere", "file_words", "file_doubt",
)  # fmt: skip
_PROFILES = tuple(f"{key}_{name}" for key in ("pair", "known", "firm") for name in PROFILE)
# Trees cannot subtract, so the comparisons that matter are made for them.
_LEADS = {
    "lead_text": ("firm_text", "rivals_text"),
    "lead_fresh": ("firm_fresh", "rivals_fresh"),
    "lead_colleagues": ("firm_text", "colleagues_text"),
    "lead_others": ("firm_text", "others_text"),
    "lead_greeting": ("known_greeting", "rivals_greeting"),
    "lead_subject": ("firm_subject", "rivals_subject"),
    "lead_fresh_words": ("known_fresh_words", "rival_fresh_words"),
    "lead_all_words": ("known_all_words", "rival_all_words"),
}
_PLAIN = (*Style._fields, *_SENDER, *Fit._fields, *_ADDRESS, *_LIST)
_CONTENT = tuple(f"cascade_{name}" for name in cascade.SIGNALS)
SIGNALS = (*_PLAIN, *_PROFILES, *STANDING, *COMPANY, *_FILE, *_CONTENT, *_LEADS)
COLUMN = {name: at for at, name in enumerate(SIGNALS)}
FILE_COLUMNS = [COLUMN[name] for name in _FILE]
_MORE, _LESS = (np.array([COLUMN[names[side]] for names in _LEADS.values()]) for side in (0, 1))
_WORDS = PROFILE.index("fresh_words")
_FILE_STANDING = [
    STANDING.index(f"{side}_{channel}")
    for channel, sides in (("file", 3), ("text", 3), ("named", 2))
    for side in ("organization", "rivals", "colleagues")[:sides]
]

Rows = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Knowledge:
    """All that signals are drawn from. Of the memory, only messages numbered below `cutoff` are seen."""

    organizations: Organizations
    memory: Memory
    lookalikes: Lookalikes
    cutoff: int


@dataclass(frozen=True, slots=True)
class Addressing:
    """A list of recipients, and the external ones among them that are to be judged."""

    recipients: Sequence[Addressee]
    targets: Sequence[Addressee]


class Scene:
    """One message against what is known. The costly part is done once, however many lists are then tried."""

    def __init__(self, knowledge: Knowledge, reading: Reading) -> None:
        self.knowledge, self.reading = knowledge, reading
        self.context = Context(reading, knowledge.organizations)
        self._sender = sender = fact(reading.record.sender)
        t, cutoff, query = knowledge.memory.tables, knowledge.cutoff, message_query(reading)
        self._probe, self._neighbours, self._alike = survey(t, cutoff, sender, query.terms, query.channels)
        self._votes = ballots(t, cutoff, sender, self._neighbours, self._alike)
        addresses, organizations, votes, uses = candidates(t, sender, self._neighbours, self._votes)
        order = np.argsort(-votes, kind="stable")
        self._candidates: list[tuple[int, int, float]] = list(
            zip(
                addresses[order[:12]].tolist(),
                organizations[order[:12]].tolist(),
                votes[order[:12]].tolist(),
                strict=True,
            )
        )
        self._total_vote = float(self._votes.sum()) + 1e-4
        book = order[(organizations[order] != 0) & (uses[order] > 0)]
        self.contacts: dict[int, int] = dict(zip(addresses[book].tolist(), uses[book].tolist(), strict=True))
        self._ranks = dict(zip(self.contacts, range(len(book)), strict=True))
        self._uses = int(uses[book].sum())
        self._sent, inside = (knowledge.memory.count(pair(sender, way), cutoff) for way in (OUTWARD, INWARD))
        novelty = (np.count_nonzero(uses[book] == 1) + 1) / (self._uses + 2)
        self._habits = (self._sent, (self._sent + 1) / (self._sent + inside + 2), len(book), novelty, cutoff)
        self._rivals = list(
            zip(addresses[book[:RIVALS]].tolist(), organizations[book[:RIVALS]].tolist(), strict=True)
        )
        self._files = []
        for file, file_words in zip(reading.record.files, reading.file_words, strict=True):
            query = file_query(file, file_words)
            self._files.append(survey(t, cutoff, sender, query.terms, query.channels))
        self.twins: dict[str, Twin | None] = {}
        self.doubtful_files: dict[str, str] = {}

    def rows(self, addressings: Sequence[Addressing]) -> Rows:
        """One row of SIGNALS for each target of each addressing, in order, but for `add_content`."""
        known = self.knowledge
        t, of = known.memory.tables, known.organizations.of
        everyone = {entry.address: entry for each in addressings for entry in each.recipients}
        keys = {address: (fact(address), organization_key(of(address))) for address in everyone}
        targets = [entry.address for each in addressings for entry in each.targets]
        numbers = {address: at for at, address in enumerate(dict.fromkeys(targets))}
        wanted = [key for a in numbers for key in (pair(self._sender, keys[a][0]), *keys[a])]
        profiled = profiles(t, self._probe, np.array(wanted + [key for key, _ in self._rivals], np.int64))
        rivals = [
            (o, row)
            for (_, o), row in zip(
                self._rivals, profiled[len(wanted) :, _WORDS : _WORDS + 2].tolist(), strict=True
            )
        ]
        profiled = profiled[: len(wanted)].reshape(len(numbers), -1)
        mentions = tags(MENTIONED, list(numbers)).tolist()
        own = {
            a: (
                *self.context.style,
                *self._habits,
                *self.context.fit(everyone[a]),
                *self._about(a, keys[a], counts, tag),
            )
            for a, counts, tag in zip(numbers, profiled[:, :: len(PROFILE)].tolist(), mentions, strict=True)
        }
        plain, standing, together, files = [], [], [], []
        for each in addressings:
            listed = {key for entry in each.recipients for key in keys[entry.address] if key}
            ordered = np.array(sorted(listed), np.int64)
            chosen = np.array([keys[entry.address] for entry in each.targets], np.int64)
            outside = [keys[entry.address][0] for entry in each.recipients if keys[entry.address][1]]
            standing.append(standings(t, self._neighbours, self._alike, self._votes, ordered, chosen))
            together.append(
                company(
                    t,
                    known.cutoff,
                    ordered,
                    len(each.recipients),
                    chosen,
                    np.array(outside[:FELLOWS], np.int64),
                )
            )
            if self._files:
                files.append(self._file_rows(each.targets, ordered, chosen))
            rival = next((row for organization, row in rivals if organization not in listed), (nan, nan))
            among = self._among(each, keys, listed)
            plain += [
                (*own[entry.address], *row, *rival) for entry, row in zip(each.targets, among, strict=True)
            ]
        rows = np.concatenate(
            [
                np.array(plain, np.float32),
                profiled[[numbers[address] for address in targets]],
                np.concatenate(standing),
                np.concatenate(together),
                np.concatenate(files) if files else np.full((len(targets), len(_FILE)), nan, np.float32),
                np.full((len(targets), len(_CONTENT) + len(_LEADS)), nan, np.float32),
            ],
            axis=1,
        )
        rows[:, -len(_LEADS) :] = rows[:, _MORE] - rows[:, _LESS]
        return rows

    def contact_addresses(self) -> list[str]:
        """The sender's own recent contacts, the likeliest for this message first."""
        directory = self.knowledge.memory.directory
        return [directory[key].address for key in self.contacts]

    def _about(
        self, address: str, keys: tuple[int, int], counts: list[float], mention: int
    ) -> tuple[float, ...]:
        known = self.knowledge
        memory, cutoff = known.memory, known.cutoff
        twin = self.twins[address] = known.lookalikes.twin(address, memory, cutoff, known.organizations)
        near: tuple[float, ...] = (nan, nan, nan)
        if not counts[1] and (
            found := process.extractOne(address, self.contact_addresses(), scorer=OSA.distance)
        ):
            name = longest_shared(names_of(address).pieces, names_of(found[0]).pieces)
            near = (min(found[1], 8), self.contacts[fact(found[0])], name)
        return (
            known.organizations.of(address) == address,
            memory.count(pair(self._sender, keys[1]), cutoff),
            memory.count(mention, cutoff),
            counts[0] / (self._sent + 1),
            self.contacts.get(keys[0], 0) / (self._uses + 1),
            self._ranks.get(keys[0], nan),
            *((twin.distance, twin.address_count, twin.domain_count, twin.public) if twin else (nan,) * 4),
            *near,
        )

    def _among(
        self, each: Addressing, keys: dict[str, tuple[int, int]], listed: set[int]
    ) -> list[tuple[float, ...]]:
        """Each target against the rest of the list."""
        context, record = self.context, self.reading.record
        others = [entry for entry in each.recipients if entry.address != record.sender]
        firms = [keys[entry.address][1] for entry in others if keys[entry.address][1]]
        fits = [(entry.address, context.fit(entry)) for entry in others[: 4 * FELLOWS]]
        counts = (len(others), len(firms), len(set(firms)), sum(entry.field == TO for entry in others))
        absent = len(context.participants - keys.keys()) + sum(
            keys[a][0] not in listed for a in context.participants & keys.keys()
        )
        key, organization, vote = next((c for c in self._candidates if c[0] not in listed), (0, 0, 0.0))
        missing = self.knowledge.memory.directory[key].address if key else ""
        leads = self.reading.author_words[:2] + self.reading.greeting[:1]
        rows = []
        for entry in each.targets:
            address, pieces = entry.address, names_of(entry.address).pieces
            rest = [fit for other, fit in fits if other != address]
            outside = [other for other, _ in fits if other != address and keys[other][1]]
            rows.append(
                (
                    entry.field,
                    *counts,
                    firms.count(keys[address][1]) - 1,
                    max(
                        (
                            longest_shared(pieces, names_of(o).pieces)
                            for o, _ in fits[:FELLOWS]
                            if o != address
                        ),
                        default=nan,
                    ),
                    max((fit.greeting_fit for fit in rest), default=nan),
                    max((fit.author_fit for fit in rest), default=nan),
                    max((fit.place for fit in rest), default=nan),
                    max((fit.name_in_fresh for fit in rest), default=nan),
                    sum(keys[other][0] in self.contacts for other in outside) / len(outside)
                    if outside
                    else nan,
                    sum(fit.audience_fit + fit.author_fit > 7 for fit in rest) / len(rest) if rest else nan,
                    absent,
                    vote / self._total_vote,
                    0 if organization == 0 else 1 + (organization == keys[address][1]),
                    len(commonprefix([address, missing])),
                    max((len(commonprefix([address, word])) for word in leads), default=nan),
                )
            )
        return rows

    def _file_rows(
        self, targets: Sequence[Addressee], listed: NDArray[np.int64], chosen: NDArray[np.int64]
    ) -> Rows:
        """For each target, the signals of the attachment that fits it least."""
        t = self.knowledge.memory.tables
        rows = np.empty((len(self._files), len(targets), len(_FILE)), np.float32)
        for row, (probe, neighbours, alike) in zip(rows, self._files, strict=True):
            row[:, :8] = standings(t, neighbours, alike, np.zeros(len(alike)), listed, chosen)[
                :, _FILE_STANDING
            ]
            row[:, 8] = profiles(t, probe, chosen[:, 1].copy())[:, _WORDS]
            row[:, 9] = (
                row[:, 1:3].max(1) - row[:, 0] + row[:, 4:6].max(1) - row[:, 3] + row[:, 7] - row[:, 6]
            )
        worst = rows[:, :, 9].argmax(0)
        for entry, at in zip(targets, worst.tolist(), strict=True):
            self.doubtful_files[entry.address] = self.reading.record.files[at].name
        return rows[worst, np.arange(len(targets))]


def add_content(
    rows: Rows, model: cascade.Cascade, content: cascade.Content, organizations: Sequence[str]
) -> None:
    """Fills in f_0 and the f_i. They cannot be read as of an earlier day, so training calls this in date order."""
    numbers = {name: at for at, name in enumerate(dict.fromkeys(organizations))}
    first = COLUMN[_CONTENT[0]]
    rows[:, first : first + len(_CONTENT)] = model.signals(content, list(numbers))[
        [numbers[o] for o in organizations]
    ]


def external(recipients: Sequence[Addressee], organizations: Organizations) -> list[Addressee]:
    return [entry for entry in recipients if organizations.of(entry.address) != INTERNAL]
