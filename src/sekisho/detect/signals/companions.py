"""Who is addressed together."""

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.circles import SLOTS
from sekisho.detect.signals.likeness import Numbers, Probe
from sekisho.detect.signals.memory import Tables, pair
from sekisho.detect.signals.standing import LOOKED_AT, Row, Target, has
from sekisho.jit import inner_jit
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


@inner_jit
def habits(t: Tables, cutoff: int, target: Target, key: int, row: Row) -> None:
    """Whom mail for the target's address or organization also went to, and whether they are on this list."""
    address, organization, listed, size = target
    start, end = span(t.postings, key, cutoff)
    count = min(end - start, LOOKED_AT)
    for column in range(HABIT_WIDTH if count else 0):
        row[column] = 0.0
    for posting in range(end - count, end):
        message = t.postings[posting] & DOCUMENT_MASK
        first, last = t.recipient_starts[message], t.recipient_starts[message + 1]
        shared = 0
        mates = foreigners = mixed = copied = False
        colleagues = has(listed, t.senders[message])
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
        for column, happened in enumerate((mates, foreigners, colleagues, last - first == 1, mixed, copied)):
            row[2 + column] += happened / count


@inner_jit
def fellowship(
    t: Tables, probe: Probe, target: Target, fellows: Numbers, circle: NDArray[np.bool_], row: Row
) -> None:
    """The view from a few of the other recipients: does their mail go to the target, or to any outsider?

    `fellows` has the address and then the organization of each.
    """
    address, organization, listed, size = target
    asked = 0
    for at in range(0, len(fellows), 2):
        fellow, own = fellows[at], fellows[at + 1]
        if fellow == address:
            continue
        if not asked:
            for column in range(FELLOWSHIP_WIDTH):
                row[column] = column == 4
        asked += 1
        start, end = span(t.postings, fellow if own else pair(probe.sender, fellow), probe.cutoff)
        count = min(end - start, LOOKED_AT)
        with_address = with_firm = opened = without = bridged = 0
        for posting in range(end - count, end):
            message = t.postings[posting] & DOCUMENT_MASK
            first, last = t.recipient_starts[message], t.recipient_starts[message + 1]
            firm = outsider = bridge = False
            is_rest = last - first == size - 1 <= LOOKED_AT  # it went to this list without the target
            for entry in range(first, min(last, first + LOOKED_AT)):
                with_address += t.addresses[entry] == address
                bridge |= circle[t.addresses[entry] & (SLOTS - 1)]
                firm |= t.organizations[entry] == organization
                outsider |= t.organizations[entry] != 0 and t.organizations[entry] != own
                is_rest = is_rest and t.addresses[entry] != address and has(listed, t.addresses[entry])
            with_firm += firm
            bridged += bridge
            opened += outsider
            without += is_rest
        follows, firm_follows = (with_address + 0.2) / (count + 1), (with_firm + 0.2) / (count + 1)
        openness = (opened + 0.3) / (count + 1)
        row[0], row[2], row[4] = max(row[0], follows), max(row[2], firm_follows), min(row[4], openness)
        means = (1, follows), (3, firm_follows), (5, openness), (6, 1.0 * (count > 0)), (7, 1.0 * count)
        for column, value in means:
            row[column] += (value - row[column]) / asked
        row[8], row[9] = max(row[8], without), max(row[9], bridged / (count + 1))
