"""The site that the command line names, and who is typing."""

import getpass
import os
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sekisho.store.site import Site


@dataclass(frozen=True, slots=True)
class Place:
    """The values of --home and --config."""

    home: Path | None = None
    config: Path | None = None


place: ContextVar[Place] = ContextVar("place")


def open_site() -> "Site":
    from sekisho.store.site import Site

    return Site.open(place.get().home, place.get().config)


def operator() -> str:
    """The name for the audit log. Under `sudo -u sekisho` it is the person, not the service."""
    try:
        return f"cli:{os.environ.get('SUDO_USER') or getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return f"cli:{os.getuid()}"
