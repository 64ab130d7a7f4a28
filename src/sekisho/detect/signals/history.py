"""Every signal that is read from the memory's tables, in one compiled call for a message and for a row."""

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.signals.candidates import candidates, is_contact, leading
from sekisho.detect.signals.circles import CIRCLE, circle
from sekisho.detect.signals.columns import COLUMN, SORT_PROFILE, Rows
from sekisho.detect.signals.companions import FELLOWSHIP, HABIT_WIDTH, HABITS, fellowship, habits
from sekisho.detect.signals.hearsay import HEARSAY, Clues, hearsay
from sekisho.detect.signals.likeness import Numbers, Probe, survey
from sekisho.detect.signals.memory import BUSINESS, FIRST_CONTACTS, INWARD, PRIVATE, Tables, pair
from sekisho.detect.signals.profiles import PROFILE, PROFILE_WIDTH, profiles
from sekisho.detect.signals.standing import STANDING, Row, Target, Votes, ballots, standing
from sekisho.jit import jit

RIVALS = 3
SORTS = (INWARD, FIRST_CONTACTS, PRIVATE, BUSINESS)
FIRST_COLUMN = COLUMN[f"pair_{PROFILE[0]}"]
_SORT_COLUMNS = tuple(PROFILE.index(name) for name in SORT_PROFILE)
_HEARSAY, _CIRCLE, _STANDING, _HABITS, _FELLOWSHIP = (
    COLUMN[names[0]] for names in (HEARSAY, CIRCLE, STANDING, HABITS, FELLOWSHIP)
)


@jit
def consult(
    t: Tables, cutoff: int, sender: int, terms: Numbers, channels: NDArray[np.int8]
) -> tuple[Probe, Votes, Numbers, Votes, Rows]:
    """The probe and its ballots; the leading candidates and their votes, likeliest first; and the
    SORT_PROFILE of each of SORTS and of the rivals, who are the likeliest of the sender's own contacts."""
    probe = survey(t, cutoff, sender, terms, channels)
    votes = ballots(t, probe)
    leaders, shares = leading(*candidates(t, probe, votes))
    keys, count = np.empty(len(SORTS) + RIVALS, np.int64), len(SORTS)
    for at in range(len(SORTS)):
        keys[at] = pair(sender, SORTS[at])
    for at in range(len(shares)):
        if count < len(keys) and is_contact(leaders, at):
            keys[count] = leaders[at, 0]
            count += 1
    profiled, chosen = profiles(t, probe, keys[:count]), np.empty((count, len(_SORT_COLUMNS)), np.float32)
    for at in range(count):
        for column in range(len(_SORT_COLUMNS)):
            chosen[at, column] = profiled[at, _SORT_COLUMNS[column]]
    return probe, votes, leaders, shares, chosen


@jit
def measure(
    t: Tables, probe: Probe, votes: Votes, target: Target, fellows: Numbers, clues: Clues, row: Row
) -> None:
    """Fills a whole row of SIGNALS from FIRST_COLUMN to the end of FELLOWSHIP."""
    keys = np.empty(3, np.int64)
    keys[0], keys[1], keys[2] = pair(probe.sender, target.address), target.address, target.organization
    profiled = profiles(t, probe, keys)
    for at in range(len(keys)):
        for column in range(PROFILE_WIDTH):
            row[FIRST_COLUMN + at * PROFILE_WIDTH + column] = profiled[at, column]
    hearsay(t, probe, target, clues, row[_HEARSAY:])
    members = circle(t, probe, votes, target, row[_CIRCLE:])
    standing(t, probe, votes, target, row[_STANDING:])
    habits(t, probe.cutoff, target, target.address, row[_HABITS:])
    habits(t, probe.cutoff, target, target.organization, row[_HABITS + HABIT_WIDTH :])
    fellowship(t, probe, target, fellows, members, row[_FELLOWSHIP:])
