"""Those whom a message might have been meant for: the recipients of similar mail."""

import numpy as np

from sekisho.detect.signals.likeness import Numbers, Probe
from sekisho.detect.signals.memory import Tables
from sekisho.detect.signals.standing import LOOKED_AT, Votes, total_of
from sekisho.jit import inner_jit, jit

MOST_CANDIDATES = 1024
LIKELIEST = 8


@jit
def candidates(t: Tables, probe: Probe, votes: Votes) -> tuple[Numbers, Votes]:
    """Everyone whom the neighbours went to: address, organization and uses by this sender, and vote."""
    slots, count, total = np.zeros(2 * MOST_CANDIDATES, np.uint16), 0, total_of(votes)
    found, shares = np.empty((MOST_CANDIDATES, 3), np.int64), np.empty(MOST_CANDIDATES)
    for at, message in enumerate(probe.neighbours):
        first = t.recipient_starts[message]
        for entry in range(first, min(t.recipient_starts[message + 1], first + LOOKED_AT // 4)):
            slot = t.addresses[entry] & (len(slots) - 1)
            while slots[slot] and found[slots[slot] - 1, 0] != t.addresses[entry]:
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                if count == MOST_CANDIDATES:
                    continue
                found[count, 0], found[count, 1] = t.addresses[entry], t.organizations[entry]
                found[count, 2], shares[count], slots[slot] = 0, 0.0, count + 1
                count += 1
            shares[slots[slot] - 1] += votes[at] / total
            found[slots[slot] - 1, 2] += t.senders[message] == probe.sender
    return found[:count], shares[:count]


@inner_jit
def is_contact(found: Numbers, at: int) -> bool:
    """An outsider whom the sender has lately written to."""
    return bool(found[at, 1] != 0 and found[at, 2] > 0)


@jit
def leading(found: Numbers, shares: Votes) -> tuple[Numbers, Votes]:
    """The LIKELIEST candidates and then the sender's other contacts, the highest vote first."""
    order, count = np.empty(len(shares), np.int64), 0
    for number in range(len(shares)):
        if count < LIKELIEST or is_contact(found, number) or shares[number] > shares[order[LIKELIEST - 1]]:
            at = count
            while at and shares[order[at - 1]] < shares[number]:
                order[at] = order[at - 1]
                at -= 1
            order[at], count = number, count + 1
    leaders, votes, kept = np.empty((count, 3), np.int64), np.empty(count), 0
    for at in range(count):
        if at < LIKELIEST or is_contact(found, order[at]):
            for column in range(3):
                leaders[kept, column] = found[order[at], column]
            votes[kept] = shares[order[at]]
            kept += 1
    return leaders[:kept], votes[:kept]
