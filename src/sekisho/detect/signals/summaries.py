"""Signals that sum up others as a person would. Trees can learn such sums, but only from far more mail."""

from math import log, nan
from typing import NamedTuple

from sekisho.detect.signals.context import BY_SENDER, NOBODY_QUOTED, OUTSIDER
from sekisho.detect.signals.names import COMPANY_FITS, INITIAL_FITS, NAME_FITS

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

    def summaries(self) -> tuple[float, ...]:
        quoted = max(self.author_fit, self.audience_fit)
        # The strongest single thing that ties the recipient to this message.
        tie = 2 * (self.greeting_fit == INITIAL_FITS) + max(
            quoted / 2.5,
            self.rare_name_in_fresh,
            self.rare_name_in_quotes,
            self.rare_company_in_fresh,
            self.rare_company_in_quotes,
            self.kin,
            self.namesake,
            FIRM_TIE * (self.greeting_fit == NAME_FITS or self.organization_place > 0),
            FIRM_TIE * max(self.known_greeting, self.firm_thread),
        )
        answers = self.author_kind not in (NOBODY_QUOTED, BY_SENDER) and not self.forward
        is_greeted = self.greeting_fit >= COMPANY_FITS or self.known_greeting > 0
        doubt = self.greeting_is_name * (
            -1 if is_greeted else -0.3 if self.greeting_fit == INITIAL_FITS else 1
        )
        together = max(self.firm_follows_most, self.known_best_overlap, min(self.same_organization, 1))
        return (
            tie,
            max(quoted, 3 * self.organization_place) if answers else nan,
            tie if answers and self.author_kind == OUTSIDER else nan,
            doubt if self.greeted else nan,
            doubt * (1 + self.spelled) if self.greeted and self.others_greeting_fit < NAME_FITS else nan,
            together + tie / FIRM_TIE if self.listed > 1 else nan,
            self.firm_thread - max(self.rivals_thread, self.colleagues_thread, self.others_thread),
            log((self.organization_vote + 1e-4) / (self.recent_share + 0.003)),
            log(self.address_vote + 1e-4) + tie / 2,
        )
