"""How a recipient stands against the others on the list, and against those who were left off it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.likeness import CHANNELS, TEXT, Numbers, Probe
from sekisho.detect.signals.memory import Tables
from sekisho.detect.signals.terms import Channel
from sekisho.jit import inner_jit, jit
from sekisho.learn.postings import lower_bound

# The neighbours of a message, by whom they went to.
SIDES = ("address", "organization", "others", "rivals", "colleagues")
STANDING = tuple(f"{side}_{name}" for side in SIDES for name in ("vote", *(c.name.lower() for c in Channel)))
STANDING_WIDTH = len(STANDING)
GREETING, AUTHOR, THREAD, FILE = (int(Channel[name]) for name in ("GREETING", "AUTHOR", "THREAD", "FILE"))
LOOKED_AT = 40  # recipients of a remembered message, and messages of a recipient
Row = NDArray[np.float32]  # from a block's first column on, and unknown (NaN) until it is filled
Votes = NDArray[np.float64]


class Target(NamedTuple):
    """The keys of the recipient to be judged, and of the list that it is on."""

    address: int
    organization: int
    listed: Numbers  # the list's addresses and organizations, sorted
    size: int


@jit
def ballots(t: Tables, probe: Probe) -> Votes:
    """Each neighbour's say in who should get this message."""
    votes, alike = np.empty(len(probe.neighbours)), probe.alike
    for at, message in enumerate(probe.neighbours):
        own = t.senders[message] == probe.sender
        like = alike[at, TEXT] + 0.3 * (alike[at, THREAD] + alike[at, FILE]) + 0.2 * alike[at, AUTHOR]
        like += 0.2 * own * alike[at, GREETING]
        age = max(t.days[probe.cutoff - 1] - t.days[message], 0.0)
        votes[at] = (like + 0.02) ** 3 * (1.0 if own else 0.3) / (1 + age / 30)
    return votes


@inner_jit
def total_of(votes: Votes) -> float:
    total = 1e-4
    for vote in votes:
        total += vote
    return total


@inner_jit
def has(ordered: Numbers, key: int) -> bool:
    return bool(ordered[min(lower_bound(ordered, key), len(ordered) - 1)] == key)


@jit
def standing(t: Tables, probe: Probe, votes: Votes, target: Target, row: Row) -> None:
    """For each side, the share of the vote and the best likeness on each channel."""
    found, total = np.zeros((len(SIDES), CHANNELS + 1)), total_of(votes)
    for at, message in enumerate(probe.neighbours):
        first = t.recipient_starts[message]
        common = related = address = organization = False
        for entry in range(first, min(t.recipient_starts[message + 1], first + LOOKED_AT)):
            common |= has(target.listed, t.addresses[entry])
            related |= has(target.listed, t.organizations[entry])
            address |= t.addresses[entry] == target.address
            organization |= t.organizations[entry] == target.organization
        inside = t.organizations[first] == 0
        sides = (address, organization, common and not organization, not (inside or related), inside)
        for side in range(len(sides)):
            if sides[side]:
                found[side, 0] += votes[at] / total
                for channel in range(CHANNELS):
                    found[side, 1 + channel] = max(found[side, 1 + channel], probe.alike[at, channel])
    for column in range(STANDING_WIDTH):
        row[column] = found[column // (CHANNELS + 1), column % (CHANNELS + 1)]
