"""A message as either listener receives it, and which way it is going."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

from sekisho.mail.envelope import Direction, Envelope
from sekisho.settings.gateway import GatewaySettings


@dataclass(frozen=True, slots=True)
class Arrival:
    envelope: Envelope
    raw: bytes
    mail_options: tuple[str, ...] = ()
    recipient_options: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    queue_id: str = ""


@lru_cache(maxsize=4096)
def is_within(address: str, networks: Iterable[str]) -> bool:
    try:
        ip = ip_address(address.lower().removeprefix("ipv6:"))
    except ValueError:
        return False
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
        ip = ip.ipv4_mapped
    return any(ip in ip_network(network) for network in networks)


def direction_of(
    settings: GatewaySettings, listener: Direction | None, client: str | None, login: str | None = None
) -> Direction:
    """`client` is the address from which the MTA got the message, or None if it was made on that host."""
    if login:
        return Direction.OUTBOUND
    if listener:
        return listener
    if client is None or (
        is_within(client, settings.networks) and not is_within(client, settings.inbound_networks)
    ):
        return Direction.OUTBOUND
    return Direction.INBOUND
