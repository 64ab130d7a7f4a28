"""One spelling for each address."""

import unicodedata
from functools import lru_cache

import idna


@lru_cache(maxsize=16384)
def canonical(address: str) -> str:
    """Lower case, with the domain in IDNA's ASCII form and without needless quotes or a final dot."""
    address = address.strip().removeprefix("<").removesuffix(">")
    local, at, domain = address.rpartition("@")
    if not at:
        return address.lower()
    if local.startswith('"') and local.endswith('"') and not any(c in local[1:-1] for c in ' ",:;<>@()[]\\'):
        local = local[1:-1]  # RFC 5322 3.2.4: the quotes are no part of the name
    if not local.isascii():
        local = unicodedata.normalize("NFC", local)
    return f"{local.lower()}@{canonical_domain(domain)}"


@lru_cache(maxsize=65536)
def canonical_domain(domain: str) -> str:
    if not domain.isascii():
        try:
            domain = idna.encode(domain, uts46=True).decode()
        except UnicodeError:
            domain = unicodedata.normalize("NFKC", domain)  # no valid name: it can only equal itself
    return domain.lower().rstrip(".")
