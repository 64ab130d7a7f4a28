"""The site that the command line names, and who is typing."""

import getpass
import os
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sekisho.errors import SekishoError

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

    site = Site.open(place.get().home, place.get().config)
    served = site.home / "run"
    if os.geteuid() == 0 and served.exists() and (owner := served.stat().st_uid) != 0:
        raise SekishoError(
            f"the service could not read what root writes in {site.home}; use: sudo -u '#{owner}' sekisho ..."
        )
    return site


def operator() -> str:
    """The name for the audit log. Under `sudo -u sekisho` it is the person, not the service."""
    try:
        return f"cli:{os.environ.get('SUDO_USER') or getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return f"cli:{os.getuid()}"
