"""Opens libmilter's socket in the parent, so that it stays open while workers come and go."""

import contextlib
import os
import shutil
import socket
from pathlib import Path

import milter

from sekisho.errors import SekishoError
from sekisho.settings.gateway import Endpoint, GatewaySettings, milter_socket


def open_socket(settings: GatewaySettings) -> socket.socket:
    """Call once, after the callbacks are registered. The result shares libmilter's own descriptor."""
    place = milter_socket(settings.milter or "")
    if isinstance(place, Endpoint):
        milter.setconn(f"{'inet6' if ':' in place.host else 'inet'}:{place.port}@{place.host}")
    else:
        _check_path(place)
        milter.setconn(f"unix:{place}")
    milter.setbacklog(1024)
    before = _listening()
    try:
        milter.opensocket(True)
    except milter.error:
        raise SekishoError(f"cannot listen on {place}: it is in use, or not allowed to this user") from None
    # libmilter does not tell its descriptor, and stopping gracefully needs it.
    (descriptor,) = _listening() - before
    listener = socket.socket(fileno=descriptor)
    listener.setblocking(False)  # of the workers that wake for a connection, only one gets it
    if isinstance(place, Endpoint):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    else:
        _share(place, settings.milter_group)
    return listener


def stop_accepting(listener: socket.socket) -> None:
    """Puts a pipe that is never ready in the socket's place, for this process only.

    libmilter's own stop drops messages in flight, and removes the socket from under the other workers.
    """
    os.dup2(os.pipe()[0], listener.fileno())


def _check_path(path: Path) -> None:
    if not path.parent.is_dir():
        raise SekishoError(f"cannot listen on {path}: the folder {path.parent} does not exist")
    if len(bytes(path)) > 103:
        raise SekishoError(f"cannot listen on {path}: a socket's path has at most 103 bytes")
    if path.exists() and not path.is_socket():
        raise SekishoError(f"cannot listen on {path}: it exists and is not a socket")


def _share(path: Path, group: str | None) -> None:
    try:
        if group:
            shutil.chown(path, group=group)
    except (LookupError, PermissionError):
        raise SekishoError(f"gateway.milter_group: this user is not in a group named {group}") from None
    path.chmod(0o660)


def _listening() -> set[int]:
    found = set()
    for entry in list(Path("/dev/fd").iterdir()):
        with contextlib.suppress(OSError):
            probe = socket.socket(fileno=int(entry.name))
            try:
                if probe.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                    found.add(probe.fileno())
            finally:
                probe.detach()
    return found
