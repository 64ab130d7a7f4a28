"""Who a message is from and for, as the MTA sees it."""

from dataclasses import dataclass
from enum import StrEnum


class Direction(StrEnum):
    """Comes from the listener, the client's network or the login: never from the From header."""

    OUTBOUND = "outbound"
    INTERNAL = "internal"
    INBOUND = "inbound"


@dataclass(frozen=True, slots=True)
class Envelope:
    """Addresses are spelled as they were given, without angle brackets. The null sender is ""."""

    sender: str
    recipients: tuple[str, ...]
    direction: Direction = Direction.OUTBOUND
    login: str | None = None
