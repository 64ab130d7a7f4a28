"""The sockets of `serve`. The parent owns them, so connections wait while a worker is replaced."""

import os
import socket
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

from sekisho.errors import SekishoError
from sekisho.mail.envelope import Direction
from sekisho.settings.gateway import DEFAULT_PROXY, Endpoint, GatewaySettings

if TYPE_CHECKING:
    from sekisho.gateway.milter import Milter

NAMES = ("proxy", "outbound_proxy", "inbound_proxy", "milter", "web", "metrics")
_PROXIES = {"proxy": None, "outbound_proxy": Direction.OUTBOUND, "inbound_proxy": Direction.INBOUND}


def addresses(settings: GatewaySettings) -> dict[str, str]:
    found = {name: address for name in NAMES if (address := getattr(settings, name))}
    return found if found.keys() & {*_PROXIES, "milter"} else {"proxy": DEFAULT_PROXY, **found}


@dataclass(frozen=True, slots=True)
class Listeners:
    sockets: dict[str, socket.socket]
    milter: "Milter | None"

    @classmethod
    def open(cls, settings: GatewaySettings) -> Self:
        wanted = addresses(settings)
        sockets = {name: listen(name, address) for name, address in wanted.items() if name != "milter"}
        if "milter" not in wanted:
            return cls(sockets, None)
        if find_spec("milter") is None:
            raise SekishoError(
                "the milter needs libmilter-dev and gcc, then, in the checkout: pip install '.[milter]'"
            )
        from sekisho.gateway.milter import Milter

        milter = Milter(settings)
        return cls({**sockets, "milter": milter.listener}, milter)

    @property
    def proxies(self) -> dict[socket.socket, Direction | None]:
        return {self.sockets[name]: direction for name, direction in _PROXIES.items() if name in self.sockets}

    def keep_only(self, role: str) -> None:
        """In a child: a socket left open would go on taking connections that nobody answers."""
        kept = {"proxy": tuple(_PROXIES), "upkeep": ("metrics",)}.get(role, (role,))
        for name, listener in self.sockets.items():
            if name not in kept:
                listener.close()


def listen(name: str, address: str) -> socket.socket:
    host, port = Endpoint.parse(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise SekishoError(f"cannot listen on {address} for the {name}: {cause}") from None
