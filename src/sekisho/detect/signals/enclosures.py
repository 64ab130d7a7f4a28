"""Whom a message's attachments are for: where like files went, and whose words they use."""

from math import nan

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.likeness import PROFILE, profiles, survey
from sekisho.detect.signals.memory import Tables
from sekisho.detect.signals.standing import STANDING, standings
from sekisho.detect.signals.terms import Channel, Query
from sekisho.jit import jit
from sekisho.learn.postings import DOCUMENT_MASK, span

_STANDING = {
    "file_here": "organization_file",
    "file_elsewhere": "rivals_file",
    "file_inside": "colleagues_file",
    "file_text_here": "organization_text",
    "file_text_elsewhere": "rivals_text",
    "file_text_inside": "colleagues_text",
    "file_names_here": "organization_named",
    "file_names_elsewhere": "rivals_named",
}
_CLAIMS = tuple(
    f"file_{what}_{who}" for what in ("owned", "copied") for who in ("here", "elsewhere", "inside")
)
FILE = (*_STANDING, "file_words", *_CLAIMS, "file_lead", "file_doubt")
_COLUMNS, _WORDS = [STANDING.index(name) for name in _STANDING.values()], PROFILE.index("fresh_words")
LOOKED_AT = 24  # messages for each term, spread over all that have it
LEAST_SHARE = 0.6  # a common word goes mostly to the busiest client, and is not theirs for that
Keys = NDArray[np.int64]


class Enclosure:
    """One attachment, set against the memory as it stood at `cutoff`."""

    def __init__(self, t: Tables, cutoff: int, sender: int, query: Query) -> None:
        self._tables = t
        self._probe, self._neighbours, self._alike = survey(t, cutoff, sender, query.terms, query.channels)
        self._owners = [
            owners(t, cutoff, query.terms[query.channels == each]) for each in (Channel.FRESH, Channel.FILE)
        ]

    def rows(self, listed: Keys, targets: Keys) -> NDArray[np.float32]:
        """A row of FILE for each target. The arguments are those of `standings`."""
        t, votes = self._tables, np.zeros(len(self._alike))
        alike = standings(t, self._neighbours, self._alike, votes, listed, targets)[:, _COLUMNS]
        owned, copied = (_claims(*each, listed) for each in self._owners)
        here, away = owned[0] + copied[0], owned[1] + copied[1] + copied[2]
        lead = (away - here) / (away + here + 0.5)
        doubt = alike[:, 1:3].max(1) + alike[:, 4:6].max(1) + alike[:, 7] - alike[:, [0, 3, 6]].sum(1)
        words = profiles(t, self._probe, targets[:, 1].copy())[:, _WORDS]
        shared = np.tile((*owned, *copied, lead), (len(targets), 1))
        return np.column_stack([alike, words, shared, doubt + 3 * lead]).astype(np.float32)


def least_fitting(
    files: list[Enclosure], listed: Keys, targets: Keys
) -> tuple[NDArray[np.float32], list[int]]:
    """For each target, the row and the number of the attachment that fits it least."""
    if not files:
        return np.full((len(targets), len(FILE)), nan, np.float32), []
    rows = np.stack([file.rows(listed, targets) for file in files])
    worst = rows[:, :, -1].argmax(0)
    return rows[worst, np.arange(len(targets))], worst.tolist()


@jit
def owners(t: Tables, cutoff: int, terms: Keys) -> tuple[Keys, NDArray[np.float64]]:
    """For each term, the organization that most of its mail went to, and how firm that claim is, up to 1.

    A client's name, people and projects turn up only in mail for that client, whatever the template.
    Colleagues talk about clients too, so they own (as 0) only a term that has not gone outside.
    """
    found, claims = np.zeros(len(terms), np.int64), np.zeros(len(terms))
    went = np.empty(LOOKED_AT, np.int64)
    for at in range(len(terms)):
        start, end = span(t.postings, terms[at], cutoff)
        sample = range(end - 1, start - 1, -1 - max(end - start - 1, 0) // LOOKED_AT)
        count = lead = 0
        for entry in sample:
            went[count] = t.organizations[t.recipient_starts[t.postings[entry] & DOCUMENT_MASK]]
            if went[count]:
                # The majority vote of Boyer and Moore.
                found[at] = found[at] if lead else went[count]
                lead += 1 if found[at] == went[count] else -1
                count += 1
        hits = 0 if count else len(sample)
        for organization in went[:count]:
            hits += organization == found[at]
        claims[at] = (max(hits / (max(count, hits) + 0.4) - LEAST_SHARE, 0) / (1 - LEAST_SHARE)) ** 2
    return found, claims


def _claims(found: Keys, claims: NDArray[np.float64], listed: Keys) -> tuple[float, float, float]:
    """Of the strongest organization on the list, of the strongest that is not, and of colleagues."""
    names, numbers = np.unique(found, return_inverse=True)
    sums, here = np.bincount(numbers, claims), np.isin(names, listed)
    return sums[here].max(initial=0), sums[~here & (names != 0)].max(initial=0), sums[names == 0].sum()
