"""The names and order of the numbers by which the combiner judges one recipient of one message."""

import re
from collections.abc import Sequence

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from sekisho.detect.classifiers import cascade
from sekisho.detect.classifiers.content import Content
from sekisho.detect.signals.circles import CIRCLE
from sekisho.detect.signals.companions import FELLOWSHIP, HABITS
from sekisho.detect.signals.context import Fit, Style
from sekisho.detect.signals.enclosures import FILE
from sekisho.detect.signals.hearsay import HEARSAY
from sekisho.detect.signals.profiles import PROFILE
from sekisho.detect.signals.standing import STANDING
from sekisho.detect.signals.summaries import SUMMARIES, Clues, summaries
from sekisho.jit import jit

Rows = NDArray[np.float32]

SENDER = ("sender_external", "sender_outward", "sender_contacts", "sender_novelty", "greeting_is_name")
ADDRESS = (
    "consumer", "sender_organization", "mentioned", "pair_share", "recent_share", "rank",
    "twin_distance", "twin_address", "twin_domain", "twin_public", "near_distance", "near_count", "near_name",
)  # fmt: skip
LIST = (
    "field", "listed", "outsiders", "organizations", "in_to", "same_organization", "namesake",
    "others_greeting_fit", "others_author_fit", "others_place", "others_name",
    "others_known", "others_quoted",
    "absent_participants", "missing_vote", "missing_kind", "missing_greeting_fit", "missing_author_fit",
    "missing_prefix", "author_prefix", "rival_fresh_words", "rival_all_words",
)  # fmt: skip
# The sender's mail to colleagues, to new contacts, and to the recipient's sort of address or not.
SORT_PROFILE = ("count", "mean_text", "fresh_words", "all_words", "usual_manner")
_SORTS = tuple(f"{sort}_{name}" for sort in ("inside", "new", "peers", "unlike") for name in SORT_PROFILE)
_PROFILES = tuple(f"{key}_{name}" for key in ("pair", "known", "firm") for name in PROFILE)
_CONTENT = tuple(f"cascade_{name}" for name in cascade.SIGNALS)
# Trees cannot subtract, so the comparisons that matter are made for them.
_LEADS = {
    "lead_text": ("firm_text", "rivals_text"),
    "lead_fresh": ("firm_fresh", "rivals_fresh"),
    "lead_colleagues": ("firm_text", "colleagues_text"),
    "lead_others": ("firm_text", "others_text"),
    "lead_greeting": ("known_greeting", "rivals_greeting"),
    "lead_subject": ("firm_subject", "rivals_subject"),
    "lead_fresh_words": ("known_fresh_words", "rival_fresh_words"),
    "lead_all_words": ("known_all_words", "rival_all_words"),
    "lead_peers": ("peers_all_words", "unlike_all_words"),
    "lead_inside": ("peers_all_words", "inside_all_words"),
    "lead_greeting_fit": ("greeting_fit", "others_greeting_fit"),
    "lead_author_fit": ("author_fit", "others_author_fit"),
}
SIGNALS = (
    *(*Style._fields, *SENDER, *Fit._fields, *ADDRESS, *_SORTS, *LIST),
    *(*_PROFILES, *HEARSAY, *CIRCLE, *STANDING, *HABITS, *FELLOWSHIP, *FILE, *_CONTENT, *SUMMARIES, *_LEADS),
)
COLUMN = {name: at for at, name in enumerate(SIGNALS)}
# The trees are spared the rest, which nearly repeat these and cost as much time to fit.
_SPARED = re.compile(
    r".*_(named|opening)$|(pair|known|firm)_file$"
    r"|(address|organization|others|colleagues)_(text|fresh|greeting|subject|thread|file|manner)$"
    r"|(address|organization|others)_author$|rivals_(fresh|thread|file|manner)$"
    r"|pair_(age|author|covered|fresh|greeted_share|greeting|subject|text|thread)$"
    r"|firm_(age|author|covered|fresh|greeted_share|subject|alone|mixes|with_mates|all_words|mean_text)$"
    r"|(new|peers|unlike|inside)_fresh_words$|(name|company)_in_fresh$"
)
FITTED = [at for at, name in enumerate(SIGNALS) if name in (*FILE, *_LEADS) or not _SPARED.match(name)]
_CLUES, _SUMMARIES = np.array([COLUMN[name] for name in Clues._fields]), COLUMN[SUMMARIES[0]]
_CLUE_COUNT = len(_CLUES)
_MORE, _LESS = (np.array([COLUMN[names[side]] for names in _LEADS.values()]) for side in (0, 1))


@jit
def derive(rows: Rows) -> None:
    """Fills in the signals that are made of others. The content signals stay unknown until `add_content`."""
    known = np.empty(_CLUE_COUNT)
    for row in rows:
        for at in range(_CLUE_COUNT):
            known[at] = row[_CLUES[at]] if row[_CLUES[at]] > 0 else 0
        clues = Clues(*to_fixed_tuple(known, _CLUE_COUNT))  # type: ignore[call-arg]
        for at, summary in enumerate(summaries(clues)):
            row[_SUMMARIES + at] = summary
        for at in range(len(_MORE)):
            row[at - len(_MORE)] = row[_MORE[at]] - row[_LESS[at]]


def add_content(rows: Rows, model: cascade.Cascade, content: Content, organizations: Sequence[str]) -> None:
    """Fills in f_0 and the f_i. They have no `cutoff`, so training calls this in date order."""
    first = COLUMN[_CONTENT[0]]
    rows[:, first : first + len(_CONTENT)] = model.signals(content, organizations)
