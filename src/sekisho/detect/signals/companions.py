"""Who is addressed together."""

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.circles import SLOTS
from sekisho.detect.signals.memory import Tables, pair
from sekisho.detect.signals.standing import LOOKED_AT, has
from sekisho.jit import jit
from sekisho.learn.postings import DOCUMENT_MASK, span

_HABITS = (
    "best_overlap",
    "same_list",
    "with_mates",
    "with_foreigners",
    "with_colleagues",
    "alone",
    "mixes",
    "copies",
)
HABITS = tuple(f"{key}_{name}" for key in ("known", "firm") for name in _HABITS)
FELLOWSHIP = (
    "follows_most", "follows_mean", "firm_follows_most", "firm_follows_mean",
    "open_least", "open_mean", "fellows_known", "fellows_mail", "list_without", "bridged",
)  # fmt: skip
HABIT_WIDTH, FELLOWSHIP_WIDTH = len(_HABITS), len(FELLOWSHIP)


@jit
def habits(
    t: Tables, cutoff: int, listed: NDArray[np.int64], size: int, targets: NDArray[np.int64]
) -> NDArray[np.float32]:
    """Whom mail for each target or its organization also went to, and whether they are on this list."""
    rows = np.full((len(targets), 2 * HABIT_WIDTH), np.nan, np.float32)
    for number in range(len(targets)):
        address, organization = targets[number, 0], targets[number, 1]
        for side in range(2):
            row = rows[number, side * HABIT_WIDTH :]
            start, end = span(t.postings, targets[number, side], cutoff)
            count = min(end - start, LOOKED_AT)
            for column in range(HABIT_WIDTH if count else 0):
                row[column] = 0.0
            for posting in range(end - count, end):
                first = t.recipient_starts[t.postings[posting] & DOCUMENT_MASK]
                last = t.recipient_starts[(t.postings[posting] & DOCUMENT_MASK) + 1]
                shared = 0
                mates = foreigners = mixed = copied = False
                colleagues = has(listed, t.senders[t.postings[posting] & DOCUMENT_MASK])
                for entry in range(first, min(last, first + LOOKED_AT)):
                    other = t.organizations[entry]
                    here = t.addresses[entry] != address and has(listed, t.addresses[entry])
                    shared += here
                    if other == organization:
                        mates |= here
                    elif other == 0:
                        copied, colleagues = True, colleagues or here
                    else:
                        mixed, foreigners = True, foreigners or has(listed, other)
                row[0] = max(row[0], shared / max(size - 1, 1))
                row[1] = max(row[1], (shared + 1) / (size + last - first - shared - 1))
                for column, happened in enumerate(
                    (mates, foreigners, colleagues, last - first == 1, mixed, copied)
                ):
                    row[2 + column] += happened / count
    return rows


@jit
def fellowship(
    t: Tables,
    cutoff: int,
    sender: int,
    listed: NDArray[np.int64],
    size: int,
    targets: NDArray[np.int64],
    fellows: NDArray[np.int64],
    circles: NDArray[np.bool_],
) -> NDArray[np.float32]:
    """The view from a few of the other recipients: does their mail go to the target, or to any outsider?"""
    rows = np.full((len(targets), FELLOWSHIP_WIDTH), np.nan, np.float32)
    for number in range(len(targets)):
        row, address, organization = rows[number], targets[number, 0], targets[number, 1]
        asked = 0
        for at in range(len(fellows)):
            fellow, own = fellows[at, 0], fellows[at, 1]
            if fellow == address:
                continue
            if not asked:
                for column in range(FELLOWSHIP_WIDTH):
                    row[column] = column == 4
            asked += 1
            start, end = span(t.postings, fellow if own else pair(sender, fellow), cutoff)
            count = min(end - start, LOOKED_AT)
            with_address = with_firm = opened = without = bridged = 0
            for posting in range(end - count, end):
                first = t.recipient_starts[t.postings[posting] & DOCUMENT_MASK]
                last = t.recipient_starts[(t.postings[posting] & DOCUMENT_MASK) + 1]
                firm = outsider = bridge = False
                shared = 0
                for entry in range(first, min(last, first + LOOKED_AT)):
                    with_address += t.addresses[entry] == address
                    bridge |= circles[number, t.addresses[entry] & (SLOTS - 1)]
                    firm |= t.organizations[entry] == organization
                    outsider |= t.organizations[entry] != 0 and t.organizations[entry] != own
                    shared += t.addresses[entry] != address and has(listed, t.addresses[entry])
                with_firm += firm
                bridged += bridge
                opened += outsider
                without += shared == last - first == size - 1
            follows, firm_follows = (with_address + 0.2) / (count + 1), (with_firm + 0.2) / (count + 1)
            openness = (opened + 0.3) / (count + 1)
            row[0], row[2], row[4] = max(row[0], follows), max(row[2], firm_follows), min(row[4], openness)
            for column, value in (
                (1, follows),
                (3, firm_follows),
                (5, openness),
                (6, 1.0 * (count > 0)),
                (7, 1.0 * count),
            ):
                row[column] += (value - row[column]) / asked
            row[8], row[9] = max(row[8], without), max(row[9], bridged / (count + 1))
    return rows
