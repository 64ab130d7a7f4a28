"""What a reverse proxy says about a request, believed only when the peer is a configured proxy."""

from ipaddress import IPv6Address, ip_address

from starlette.requests import Request

from sekisho.mail.addresses import canonical
from sekisho.settings.web import WebSettings


def _is_proxy(host: str, settings: WebSettings) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return any(address in network for network in settings.trusted_proxies)


def _peer(request: Request) -> str:
    return request.client.host if request.client else ""


def client_address(request: Request, settings: WebSettings) -> str:
    """The nearest hop that is no proxy of ours. Anything before it in X-Forwarded-For may be forged."""
    forwarded = ",".join(request.headers.getlist("x-forwarded-for"))
    hops = [*filter(None, map(str.strip, forwarded.split(","))), _peer(request)]
    return next((hop for hop in reversed(hops) if not _is_proxy(hop, settings)), hops[0])[:64]


def signed_on_as(request: Request, settings: WebSettings) -> str | None:
    """The address that single sign-on vouches for, if any."""
    if not settings.sign_on_header or not _is_proxy(_peer(request), settings):
        return None
    # Two values mean that the proxy appended its own to one that the client sent.
    values = request.headers.getlist(settings.sign_on_header)
    if len(values) != 1 or "," in values[0] or not values[0].strip():
        return None
    return canonical(values[0].strip())
