"""A recipient's circle: everyone whom mail for that recipient also went to, or came from.

It stands in for a recipient with little mail of their own: friends share jokes, and a deal has its team.
"""

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.likeness import TEXT, Probe
from sekisho.detect.signals.memory import Tables
from sekisho.detect.signals.standing import AUTHOR, LOOKED_AT, Row, Target, Votes, total_of
from sekisho.jit import jit
from sekisho.learn.postings import DOCUMENT_MASK, span

SLOTS = 8192  # a circle is a table of flags, indexed by the low bits of its members' keys
CIRCLE = ("circle_size", "circle_vote", "circle_text", "circle_author", "circle_lift")


@jit
def circle(t: Tables, probe: Probe, votes: Votes, target: Target, row: Row) -> NDArray[np.bool_]:
    """Gives the circle, and fills in how much of the similar mail went to it."""
    members, size = np.zeros(SLOTS, np.bool_), 0
    start, end = span(t.postings, target.address, probe.cutoff)
    if start == end:
        start, end = span(t.postings, target.organization, probe.cutoff)
    for posting in range(max(start, end - LOOKED_AT), end):
        message = t.postings[posting] & DOCUMENT_MASK
        first = t.recipient_starts[message]
        for entry in range(first - 1, min(t.recipient_starts[message + 1], first + LOOKED_AT // 2)):
            member = t.addresses[entry] if entry >= first else t.senders[message]
            size += member != probe.sender and not members[member & (SLOTS - 1)]
            members[member & (SLOTS - 1)] |= member != probe.sender
    if not size:
        return members
    inside, text, author, count = 0.0, 0.0, 0.0, 0
    for at, message in enumerate(probe.neighbours):
        first = t.recipient_starts[message]
        touches = members[t.senders[message] & (SLOTS - 1)]
        for entry in range(first, min(t.recipient_starts[message + 1], first + LOOKED_AT // 2)):
            touches |= members[t.addresses[entry] & (SLOTS - 1)]
        if touches:
            inside, count = inside + votes[at], count + 1
            text, author = max(text, probe.alike[at, TEXT]), max(author, probe.alike[at, AUTHOR])
    inside /= total_of(votes)
    row[0], row[1], row[2], row[3] = size, inside, text, author
    row[4] = (inside + 0.002) / ((count + 0.5) / (len(probe.neighbours) + 1))
    return members
