"""Whom a message's attachments are for: where like files went, and whose words they use."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.likeness import survey
from sekisho.detect.signals.memory import Tables
from sekisho.detect.signals.profiles import PROFILE, profiles
from sekisho.detect.signals.standing import STANDING, Target, standing
from sekisho.detect.signals.terms import Channel, Query
from sekisho.jit import jit
from sekisho.learn.postings import DOCUMENT_MASK, spans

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
        self._tables, self._probe = t, survey(t, cutoff, sender, *query)
        self._claims = [
            _summed(*owners(t, cutoff, query.terms[query.channels == each]))
            for each in (Channel.FRESH, Channel.FILE)
        ]

    def row(self, target: Target) -> tuple[float, ...]:
        """The signals of FILE. The higher the last, the less the file fits."""
        t, found = self._tables, np.empty(len(STANDING), np.float32)
        standing(t, self._probe, np.zeros(len(self._probe.neighbours)), target, found)
        alike, listed = found[_COLUMNS].tolist(), set(target.listed.tolist())
        owned, copied = (_strongest(claims, listed) for claims in self._claims)
        here, away = owned[0] + copied[0], owned[1] + copied[1] + copied[2]
        lead = (away - here) / (away + here + 0.5)
        doubt = max(alike[1:3]) + max(alike[4:6]) + alike[7] - sum(alike[::3])
        words = profiles(t, self._probe, np.array([target.organization]))[0, _WORDS]
        return (*alike, words, *owned, *copied, lead, doubt + 3 * lead)


@jit
def owners(t: Tables, cutoff: int, terms: Keys) -> tuple[Keys, NDArray[np.float64]]:
    """For each term, the organization that most of its mail went to, and how firm that claim is, up to 1.

    A client's name, people and projects turn up only in mail for that client, whatever the template.
    Colleagues talk about clients too, so they own (as 0) only a term that has not gone outside.
    """
    found, claims = np.zeros(len(terms), np.int64), np.zeros(len(terms))
    went = np.empty(LOOKED_AT, np.int64)
    starts, ends = spans(t.postings, terms, cutoff)
    for at in range(len(terms)):
        start, end = starts[at], ends[at]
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


def _summed(found: Keys, claims: NDArray[np.float64]) -> dict[int, float]:
    sums: dict[int, float] = defaultdict(float)
    for organization, claim in zip(found.tolist(), claims.tolist(), strict=True):
        sums[organization] += claim
    return sums


def _strongest(claims: dict[int, float], listed: set[int]) -> tuple[float, float, float]:
    """Of the strongest organization on the list, of the strongest that is not, and of colleagues."""
    here = max((claim for owner, claim in claims.items() if owner in listed), default=0)
    away = max((claim for owner, claim in claims.items() if owner and owner not in listed), default=0)
    return here, away, claims.get(0, 0)
