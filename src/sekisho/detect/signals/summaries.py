"""Signals that sum up others as a person would. Trees can learn such sums, but only from far more mail."""

from math import log, nan
from typing import NamedTuple

from sekisho.detect.signals.context import BY_SENDER, NOBODY_QUOTED, OUTSIDER
from sekisho.detect.signals.names import COMPANY_FITS, INITIAL_FITS, NAME_FITS
from sekisho.jit import inner_jit

SUMMARIES = (
    "tie", "tie_in_reply", "tie_in_outside_reply", "greeting_doubt", "lone_greeting_doubt",
    "tie_in_company", "thread_lead", "vote_lift", "vote_with_tie",
)  # fmt: skip
FIRM_TIE = 7  # about the rarity of a surname


class Clues(NamedTuple):
    """Signals by these names, with 0 for unknown."""

    listed: float
    forward: float
    greeted: float
    author_kind: float
    greeting_is_name: float
    greeting_fit: float
    others_greeting_fit: float
    known_greeting: float
    spelled: float
    author_fit: float
    audience_fit: float
    organization_place: float
    rare_name_in_fresh: float
    rare_name_in_quotes: float
    rare_company_in_fresh: float
    rare_company_in_quotes: float
    kin: float
    namesake: float
    firm_thread: float
    rivals_thread: float
    colleagues_thread: float
    others_thread: float
    firm_follows_most: float
    known_best_overlap: float
    same_organization: float
    organization_vote: float
    address_vote: float
    recent_share: float


@inner_jit
def summaries(clues: Clues) -> tuple[float, ...]:
    quoted = max(clues.author_fit, clues.audience_fit)
    # The strongest single thing that ties the recipient to this message.
    tie = 2 * (clues.greeting_fit == INITIAL_FITS) + max(
        quoted / 2.5,
        clues.rare_name_in_fresh,
        clues.rare_name_in_quotes,
        clues.rare_company_in_fresh,
        clues.rare_company_in_quotes,
        clues.kin,
        clues.namesake,
        FIRM_TIE * (clues.greeting_fit == NAME_FITS or clues.organization_place > 0),
        FIRM_TIE * max(clues.known_greeting, clues.firm_thread),
    )
    answers = clues.author_kind not in (NOBODY_QUOTED, BY_SENDER) and not clues.forward
    is_greeted = clues.greeting_fit >= COMPANY_FITS or clues.known_greeting > 0
    doubt = clues.greeting_is_name * (-1 if is_greeted else -0.3 if clues.greeting_fit == INITIAL_FITS else 1)
    together = max(clues.firm_follows_most, clues.known_best_overlap, min(clues.same_organization, 1))
    return (
        tie,
        max(quoted, 3 * clues.organization_place) if answers else nan,
        tie if answers and clues.author_kind == OUTSIDER else nan,
        doubt if clues.greeted else nan,
        doubt * (1 + clues.spelled) if clues.greeted and clues.others_greeting_fit < NAME_FITS else nan,
        together + tie / FIRM_TIE if clues.listed > 1 else nan,
        clues.firm_thread - max(clues.rivals_thread, clues.colleagues_thread, clues.others_thread),
        log((clues.organization_vote + 1e-4) / (clues.recent_share + 0.003)),
        log(clues.address_vote + 1e-4) + tie / 2,
    )
