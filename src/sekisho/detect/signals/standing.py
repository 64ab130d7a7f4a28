"""How a recipient stands against the others on the list, and against those who were left off it."""

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.likeness import CHANNELS, TEXT
from sekisho.detect.signals.memory import Tables
from sekisho.detect.signals.terms import Channel
from sekisho.jit import jit
from sekisho.learn.postings import lower_bound

# The neighbours of a message, by whom they went to.
SIDES = ("address", "organization", "others", "rivals", "colleagues")
ADDRESS, ORGANIZATION, OTHERS, RIVALS, COLLEAGUES = range(len(SIDES))
STANDING = tuple(f"{side}_{name}" for side in SIDES for name in ("vote", *(c.name.lower() for c in Channel)))
STANDING_WIDTH = len(STANDING)
GREETING, AUTHOR, THREAD, FILE = (int(Channel[name]) for name in ("GREETING", "AUTHOR", "THREAD", "FILE"))
LOOKED_AT = 40  # recipients of a remembered message, and messages of a recipient


@jit
def ballots(
    t: Tables, cutoff: int, sender: int, neighbours: NDArray[np.int64], alike: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each neighbour's say in who should get this message."""
    votes = np.empty(len(neighbours))
    for at, message in enumerate(neighbours):
        own = t.senders[message] == sender
        like = alike[at, TEXT] + 0.3 * (alike[at, THREAD] + alike[at, FILE]) + 0.2 * alike[at, AUTHOR]
        like += 0.2 * own * alike[at, GREETING]
        age = max(t.days[cutoff - 1] - t.days[message], 0.0)
        votes[at] = (like + 0.02) ** 3 * (1.0 if own else 0.3) / (1 + age / 30)
    return votes


@jit
def has(ordered: NDArray[np.int64], key: int) -> bool:
    low = lower_bound(ordered, key)
    return bool(low < len(ordered) and ordered[low] == key)


@jit
def standings(
    t: Tables,
    neighbours: NDArray[np.int64],
    alike: NDArray[np.float64],
    votes: NDArray[np.float64],
    listed: NDArray[np.int64],
    targets: NDArray[np.int64],
) -> NDArray[np.float32]:
    """For each target and side, the share of the vote and the best likeness on each channel.

    `listed` holds the list's addresses and organizations, sorted; `targets` one such pair in each row.
    """
    rows = np.zeros((len(targets), STANDING_WIDTH), np.float32)
    total = 1e-4
    for vote in votes:
        total += vote
    for at, message in enumerate(neighbours):
        first = t.recipient_starts[message]
        last = min(t.recipient_starts[message + 1], first + LOOKED_AT)
        common, related = 0, False
        for entry in range(first, last):
            common += has(listed, t.addresses[entry])
            related = related or (t.organizations[entry] != 0 and has(listed, t.organizations[entry]))
        for number in range(len(targets)):
            address = organization = False
            for entry in range(first, last):
                address |= t.addresses[entry] == targets[number, 0]
                organization |= t.organizations[entry] == targets[number, 1]
            inside = t.organizations[first] == 0
            sides = (address, organization, common > 0 and not organization, not (inside or related), inside)
            for side in range(len(sides)):
                if sides[side]:
                    column = side * (CHANNELS + 1)
                    rows[number, column] += votes[at] / total
                    for channel in range(CHANNELS):
                        column += 1
                        rows[number, column] = max(rows[number, column], alike[at, channel])
    return rows


@jit
def candidates(
    t: Tables, sender: int, neighbours: NDArray[np.int64], votes: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
    """Everyone whom the neighbours went to: address, organization, votes, and uses by this sender."""
    size = 2048
    slots, count = np.full(size, -1, np.int64), 0
    addresses, organizations = np.empty(size // 2, np.int64), np.empty(size // 2, np.int64)
    sums, uses = np.zeros(size // 2), np.zeros(size // 2, np.int64)
    for at, message in enumerate(neighbours):
        first = t.recipient_starts[message]
        for entry in range(first, min(t.recipient_starts[message + 1], first + LOOKED_AT // 4)):
            slot = t.addresses[entry] & (size - 1)
            while slots[slot] >= 0 and addresses[slots[slot]] != t.addresses[entry]:
                slot = (slot + 1) & (size - 1)
            if slots[slot] < 0:
                if count == size // 2:
                    continue
                slots[slot], addresses[count], organizations[count] = (
                    count,
                    t.addresses[entry],
                    t.organizations[entry],
                )
                count += 1
            sums[slots[slot]] += votes[at]
            uses[slots[slot]] += t.senders[message] == sender
    return addresses[:count], organizations[:count], sums[:count], uses[:count]
