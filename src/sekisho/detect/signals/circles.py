"""A recipient's circle: everyone whom mail for that recipient also went to, or came from.

It stands in for a recipient with little mail of their own: friends share jokes, and a deal has its team.
"""

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.likeness import TEXT
from sekisho.detect.signals.memory import Tables
from sekisho.detect.signals.standing import AUTHOR, LOOKED_AT
from sekisho.jit import jit
from sekisho.learn.postings import DOCUMENT_MASK, span

SLOTS = 8192  # a circle is a table of flags, indexed by the low bits of its members' keys
CIRCLE = ("circle_size", "circle_vote", "circle_text", "circle_author", "circle_lift")
CIRCLE_WIDTH = len(CIRCLE)


@jit
def circles(
    t: Tables,
    cutoff: int,
    sender: int,
    keys: NDArray[np.int64],
    neighbours: NDArray[np.int64],
    alike: NDArray[np.float64],
    votes: NDArray[np.float64],
) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """For each address and organization: the circle, and how much of the similar mail went to it."""
    members = np.zeros((len(keys), SLOTS), np.bool_)
    rows = np.full((len(keys), CIRCLE_WIDTH), np.nan, np.float32)
    for number in range(len(keys)):
        circle, row, size = members[number], rows[number], 0
        start, end = span(t.postings, keys[number, 0], cutoff)
        if start == end:
            start, end = span(t.postings, keys[number, 1], cutoff)
        for posting in range(max(start, end - LOOKED_AT), end):
            message = t.postings[posting] & DOCUMENT_MASK
            first = t.recipient_starts[message]
            for entry in range(first - 1, min(t.recipient_starts[message + 1], first + LOOKED_AT // 2)):
                member = t.addresses[entry] if entry >= first else t.senders[message]
                size += member != sender and not circle[member & (SLOTS - 1)]
                circle[member & (SLOTS - 1)] |= member != sender
        if not size:
            continue
        inside, total, text, author, count = 0.0, 1e-4, 0.0, 0.0, 0
        for at, message in enumerate(neighbours):
            first = t.recipient_starts[message]
            touches = circle[t.senders[message] & (SLOTS - 1)]
            for entry in range(first, min(t.recipient_starts[message + 1], first + LOOKED_AT // 2)):
                touches |= circle[t.addresses[entry] & (SLOTS - 1)]
            total += votes[at]
            if touches:
                inside, count = inside + votes[at], count + 1
                text, author = max(text, alike[at, TEXT]), max(author, alike[at, AUTHOR])
        row[0], row[1], row[2], row[3] = size, inside / total, text, author
        row[4] = (inside / total + 0.002) / ((count + 0.5) / (len(neighbours) + 1))
    return members, rows
