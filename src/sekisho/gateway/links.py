"""Signed links. Each opens one hold, for one person, until it expires."""

import hashlib
import time
from dataclasses import dataclass
from enum import StrEnum

from itsdangerous import BadData, URLSafeSerializer

from sekisho.errors import SekishoError
from sekisho.store.secrets import secret
from sekisho.store.site import Site


class Role(StrEnum):
    SENDER = "sender"
    APPROVER = "approver"
    ADMINISTRATOR = "administrator"


@dataclass(frozen=True, slots=True)
class Link:
    hold_id: str
    address: str  # whom it was issued to, for the audit log and single sign-on
    role: Role
    expires: float


class LinkError(SekishoError):
    def __init__(self, expired: bool) -> None:
        super().__init__("This link has expired." if expired else "This link is not valid.")
        self.expired = expired


def _serializer(site: Site) -> URLSafeSerializer:
    return URLSafeSerializer(secret(site, "links"), signer_kwargs={"digest_method": hashlib.sha256})


def sign(site: Site, link: Link) -> str:
    token = _serializer(site).dumps([link.hold_id, link.address, link.role.value, int(link.expires)])
    # Mail programs leave a final "-" or "_" out of the link, so the token ends in a letter.
    return token + "z"


def verify(site: Site, token: str) -> Link:
    try:
        hold_id, address, role, expires = _serializer(site).loads(token[:-1])
    except (BadData, UnicodeError):
        raise LinkError(expired=False) from None
    link = Link(hold_id, address, Role(role), expires)
    # Base64 ignores stray characters and spare bits, so a valid signature has other spellings.
    if token != sign(site, link):
        raise LinkError(expired=False)
    if time.time() >= expires:
        raise LinkError(expired=True)
    return link


def url(site: Site, link: Link) -> str | None:
    """None when the pages have no public address."""
    base = site.settings.web.public_url
    return f"{base.rstrip('/')}/h/{sign(site, link)}" if base else None
