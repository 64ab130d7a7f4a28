"""Which organization an address belongs to."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from sekisho.mail.addresses import canonical, canonical_domain
from sekisho.mail.consumers import CONSUMER_DOMAINS

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

    from sekisho.settings import Settings

__all__ = ["CONSUMER_DOMAINS", "INTERNAL", "Organizations", "registered_domain"]

INTERNAL = "internal"


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


@lru_cache(maxsize=65536)
def registered_domain(domain: str) -> str:
    """The name that its owner registered: "alpha.co.jp" for "mail.alpha.co.jp"."""
    domain = canonical_domain(domain)
    if domain.startswith("[") or domain.replace(".", "").isdigit():
        return domain
    if domain.endswith(".onmicrosoft.com"):  # one for each customer, though not a public suffix
        return ".".join(domain.replace(".mail.onmicrosoft.", ".onmicrosoft.").split(".")[-3:])
    return str(_suffixes().privatesuffix(domain) or domain)


def _parents(domain: str) -> Iterator[str]:
    while domain:
        yield domain
        domain = domain.partition(".")[2]


class Organizations:
    """The most specific entry decides: a listed address, then the longest listed domain."""

    def __init__(
        self,
        domains: Iterable[str],
        groups: Mapping[str, Iterable[str]] | None = None,
        consumer_domains: Iterable[str] = (),
    ) -> None:
        self._names: dict[str, str] = {}
        for name, members in (*(groups or {}).items(), (INTERNAL, domains)):
            for member in members:
                member = member.removeprefix("@")
                self._names[canonical(member) if "@" in member else canonical_domain(member)] = name
        self._consumers = CONSUMER_DOMAINS | {canonical_domain(domain) for domain in consumer_domains}
        self._known: dict[str, str] = {}

    @staticmethod
    def of_site(settings: "Settings") -> "Organizations":
        """The same one for the same settings, with all that it has looked up."""
        groups = tuple((name, tuple(members)) for name, members in settings.organizations.items())
        return _shared(tuple(settings.domains), groups, tuple(settings.consumer_domains))

    def of(self, address: str) -> str:
        """INTERNAL, a group's name, the address itself at a consumer domain, or the registered domain."""
        name = self._known.get(address)
        if name is None:
            if len(self._known) > 100_000:
                self._known.clear()
            name = self._known[address] = self._look_up(canonical(address))
        return name

    def is_internal(self, address: str) -> bool:
        return self.of(address) == INTERNAL

    def is_consumer(self, address: str) -> bool:
        """Whether the address is at a provider where anyone can have one, and is in no group."""
        return "@" in address and self.of(address) == canonical(address)

    def _look_up(self, address: str) -> str:
        if address in self._names and "@" in address:
            return self._names[address]
        local, at, domain = address.rpartition("@")
        if not at:
            if "!" in address or "%" in address:
                return self._routed(address)
            return INTERNAL if address else ""  # the MTA completes a bare name with its own domain
        for parent in _parents(domain):
            if parent in self._names:
                if self._names[parent] == INTERNAL and any(mark in local for mark in "%!@"):
                    return self._routed(local.strip('"'))
                return self._names[parent]
        if any(parent in self._consumers for parent in _parents(domain)):
            return address
        name = registered_domain(domain)
        return name if name and name != INTERNAL else f"{name}."

    def _routed(self, local: str) -> str:
        """MTAs pass "kato%beta.example@our.example" and "beta.example!kato" on to beta.example."""
        if "@" in local:
            user, _, host = local.rpartition("@")
        elif "!" in local:
            host, _, user = local.partition("!")
        else:
            user, _, host = local.rpartition("%")
        if len(local) > 320:  # RFC 5321 4.5.3.1; it bounds the recursion
            return local
        return self._look_up(canonical(f"{user}@{host}")) if "." in host else INTERNAL


@lru_cache(maxsize=1)
def _shared(
    domains: tuple[str, ...], groups: tuple[tuple[str, tuple[str, ...]], ...], consumers: tuple[str, ...]
) -> Organizations:
    return Organizations(domains, dict(groups), consumers)
