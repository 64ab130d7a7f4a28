"""Find the known domain that an address's domain may be a slip of."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA

from sekisho.detect.record import Addressee
from sekisho.detect.signals.directory import Directory
from sekisho.detect.signals.terms import HEARD_FROM, fact, term
from sekisho.jit import read_only
from sekisho.learn.postings import DOCUMENT_BITS, DOCUMENT_MASK, invert, spans
from sekisho.mail.organizations import CONSUMER_DOMAINS, INTERNAL, Organizations, registered_domain
from sekisho.settings import Settings
from sekisho.text.hashes import hash_words

# So well known that a domain one slip away is a mistake however often it was used.
PROVIDERS = frozenset(
    "gmail.com googlemail.com hotmail.com hotmail.co.jp outlook.com outlook.jp yahoo.com yahoo.co.jp "  # noqa: SIM905
    "icloud.com docomo.ne.jp ezweb.ne.jp softbank.ne.jp protonmail.com".split()
)
SHORTEST_NAME = 5  # shorter names lie one letter from many real ones
USE_RATIO = 4
OTHER_SUFFIX = 2


@dataclass(frozen=True, slots=True)
class Twin:
    address: str  # the recipient's local part at the known domain
    distance: int  # 1 for one slip; OTHER_SUFFIX for the same name under another suffix
    address_count: int
    domain_count: int
    public: bool  # one of our own domains, or a consumer provider
    mistyped: bool  # certain enough to hold without asking the combiner


def _variants(domain: str) -> list[str]:
    """Two strings one slip apart share one of these (the symmetric delete method)."""
    return [
        domain,
        domain.partition(".")[0] + ".",
        *[domain[:at] + domain[at + 1 :] for at in range(len(domain))],
    ]


def _keys(variants: list[str]) -> NDArray[np.int64]:
    return (hash_words(variants) >> np.uint64(DOCUMENT_BITS + 1)).view(np.int64)


class Lookalikes:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._domains = Directory(arrays["domain_keys"], arrays["domain_starts"], arrays["domain_text"])
        self._postings = read_only(arrays["domain_postings"])
        self._near = lru_cache(maxsize=20_000)(self._search)

    @classmethod
    def of_site(cls, settings: Settings, learned: Iterable[str] = ()) -> "Lookalikes":
        grouped = (name for names in settings.organizations.values() for name in names if "@" not in name)
        return cls.of([*learned, *settings.domains, *settings.consumer_domains, *grouped])

    @classmethod
    def of(cls, domains: Iterable[str]) -> "Lookalikes":
        known = Directory.of(map(Addressee, {*domains, *CONSUMER_DOMAINS, *PROVIDERS}))
        variants = [_variants(known[key].address) for key in known.keys.tolist()]
        numbers = np.arange(len(variants)).repeat([len(found) for found in variants])
        postings = invert(_keys([variant for found in variants for variant in found]), numbers)
        return cls(_arrays(known, postings))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return _arrays(self._domains, self._postings)

    def twin(self, address: str, count: Callable[[int], int], organizations: Organizations) -> Twin | None:
        """`count` tells how many messages a key has had."""
        local, _, host = address.rpartition("@")
        domain = registered_domain(host)
        if organizations.of(address) != domain:  # a provider, or named in the configuration
            return None
        twins = []
        for written in dict.fromkeys((domain, ".".join(host.split(".")[-3:]))):
            for known, distance in self._near(written):
                meant = f"{local}@{host.removesuffix(written)}{known}"
                organization = organizations.of(meant)
                public = organization in (INTERNAL, meant)
                uses, domain_uses = count(fact(meant)), count(fact(organization))
                if organization == domain or not (public or domain_uses):
                    continue
                if distance > 1 or _is_series(written, known):
                    mistyped = False
                elif organization == INTERNAL or known in PROVIDERS:
                    mistyped = len(known.partition(".")[0]) >= SHORTEST_NAME
                else:
                    rare = domain_uses >= USE_RATIO * count(fact(domain))
                    mistyped = uses > 0 and rare and not count(term(HEARD_FROM, host))
                twins.append(Twin(meant, distance, uses, domain_uses, public, mistyped))
        return max(
            twins, key=lambda t: (t.mistyped, t.address_count, -t.distance, t.domain_count), default=None
        )

    def _search(self, domain: str) -> list[tuple[str, int]]:
        starts, ends = spans(self._postings, _keys(_variants(domain)), DOCUMENT_MASK)
        found_at = zip(starts.tolist(), ends.tolist(), strict=True)
        numbers = {n & DOCUMENT_MASK for a, b in found_at if a < b for n in self._postings[a:b][:40].tolist()}
        found = []
        for known, _, _ in sorted(self._domains.several(self._domains.keys[list(numbers)].tolist())):
            if OSA.distance(domain, known) == 1:
                found.append((known, 1))
            elif known != domain and known.partition(".")[0] == domain.partition(".")[0]:
                found.append((known, OTHER_SUFFIX))
        return found


def _arrays(domains: Directory, postings: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    return {
        "domain_keys": domains.keys,
        "domain_starts": domains.starts,
        "domain_text": domains.text,
        "domain_postings": postings,
    }


def _is_series(first: str, second: str) -> bool:
    """Sister companies are often numbered or lettered: plant1 and plant2, works-a and works-b."""
    if first.translate(_NO_DIGITS) == second.translate(_NO_DIGITS):
        return True
    one, other = (name.partition(".")[0] for name in (first, second))
    return one != other and one[:-1] == other[:-1] and one[-2:-1] == "-"


_NO_DIGITS = str.maketrans("", "", "0123456789")
