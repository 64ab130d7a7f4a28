"""The names that an address and its display name suggest, and how well other words match them."""

import re
from functools import lru_cache
from typing import NamedTuple

from sekisho.mail.organizations import registered_domain
from sekisho.text.words import words

_LETTERS = re.compile(r"[^\W\d_]+")
# English short forms that are not simply the start of the full name.
_SHORT_FORMS = """
    andy:andrew drew:andrew tony:anthony becky:rebecca beth:elizabeth betsy:elizabeth betty:elizabeth
    liz:elizabeth bill:william billy:william bob:robert bobby:robert cathy:catherine kathy:katherine
    kate:katherine katie:katherine charlie:charles chuck:charles cindy:cynthia danny:daniel dave:david
    debbie:deborah dick:richard rick:richard eddie:edward ted:edward hank:henry jack:john jake:jacob
    jim:james jimmy:james jamie:james jenny:jennifer jerry:gerald joe:joseph judy:judith kenny:kenneth
    larry:lawrence maggie:margaret meg:margaret peggy:margaret mandy:amanda mike:michael nate:nathan
    nick:nicholas patty:patricia trish:patricia randy:randall sandy:sandra steve:stephen sue:susan
    susie:susan terry:terence tom:thomas tommy:thomas vicky:victoria zack:zachary
    """
_FULL_NAME = dict(pair.split(":") for pair in _SHORT_FORMS.split())

NO_FIT, INITIAL_FITS, COMPANY_FITS, NAME_FITS = range(4)


class Names(NamedTuple):
    local: str  # the letters of the local part
    initials: str
    pieces: frozenset[str]  # each could be one of the person's names
    joined: str  # the pieces, each after a space
    company: str  # the registered domain without its suffix
    company_pieces: frozenset[str]
    spelled: int  # how many names are written out whole; with two, a greeting has to match

    def greeting_fit(self, greeting: list[str]) -> int:
        fit = NO_FIT
        for word in greeting:
            for name in (word, _FULL_NAME.get(word, word)):
                starts_a_name = f" {name}" in self.joined if len(name) > 1 else name in self.pieces
                if starts_a_name or (len(name) > 3 and name in self.local):
                    return NAME_FITS
                if name in self.company_pieces:
                    fit = COMPANY_FITS
                elif name[0] in self.initials:
                    fit = max(fit, INITIAL_FITS)
        return fit


def _pieces(run: str) -> list[str]:
    """Names are run together with initials or each other: jsmith, smithj, jrsmith, johnsmith."""
    shortest, end = 3 if len(run) == 4 else 4, min(len(run), 20)
    heads = [run[:cut] for cut in range(shortest, end)]
    return [run, *heads, *[run[cut:] for cut in range(1, min(end, len(run) - shortest + 1))]]


@lru_cache(maxsize=5000)
def company_of(domain: str) -> tuple[str, frozenset[str]]:
    company = registered_domain(domain).partition(".")[0]
    return company, frozenset(piece for run in _LETTERS.findall(company) for piece in _pieces(run))


@lru_cache(maxsize=5000)
def names_of(address: str, display_name: str) -> Names:
    local, _, domain = address.rpartition("@")
    runs = _LETTERS.findall(local)
    shown = [] if "@" in display_name else [word for word in words(display_name) if word.isalpha()]
    pieces = [piece for run in runs if len(run) > 1 for piece in _pieces(run)]
    pieces += [word for word in shown if len(word) > 1 or not word.isascii()]
    initials = "".join([run[0] for run in (*runs, *shown)]) + (runs[0][-1] if len(runs) == 1 else "")
    return Names(
        "".join(runs),
        initials,
        frozenset(pieces),
        " ".join(("", *pieces)),
        *company_of(domain),
        sum(len(name.encode()) > 2 for name in shown or runs),
    )


def telling(pieces: frozenset[str]) -> list[str]:
    """Those that are too long to match by chance."""
    return [piece for piece in pieces if len(piece.encode()) > 4]


def longest_shared(pieces: frozenset[str], others: frozenset[str]) -> int:
    """In bytes, so that a name of two kanji weighs as much as one of six letters."""
    shared = pieces & others
    return max(map(len, map(str.encode, shared))) if shared else 0
