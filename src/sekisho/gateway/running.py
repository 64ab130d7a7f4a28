"""What `serve` tells the other commands about itself, through files in the home folder."""

import contextlib
import fcntl
import json
import os
from collections.abc import Mapping
from typing import IO

from sekisho.errors import SekishoError
from sekisho.settings.gateway import GatewaySettings
from sekisho.store.site import Site


def claim(site: Site) -> IO[str]:
    """Marks the site as served until the file is closed or the process ends, however it ends."""
    file = (site.folder("run") / "serve.pid").open("a+")
    try:
        # Unlike flock's, this lock does not pass to children, which may outlive a killed parent.
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        file.close()
        raise SekishoError(f"{site.home} is already served by process {serving(site)}") from None
    file.truncate(0)
    print(os.getpid(), file=file, flush=True)
    return file


def serving(site: Site) -> int | None:
    """The process id of `serve`, if it runs on this machine. Not for that process itself to call."""
    with contextlib.suppress(FileNotFoundError), (site.home / "run" / "serve.pid").open() as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return int(file.read() or 0)
    return None


def record_options(site: Site, options: Mapping[str, str | int]) -> None:
    """Keeps `serve --relay` and the like, so that `held approve` in another process uses the same relay."""
    configured = site.settings.gateway
    changes = {name: [getattr(configured, name), value] for name, value in options.items()}
    draft = site.folder("run") / "options.new"
    draft.write_text(json.dumps(changes))
    draft.replace(draft.with_suffix(".json"))


def settings_in_force(site: Site) -> GatewaySettings:
    """The configuration with the last `serve`'s options. An option lapses once its setting is edited."""
    configured = site.settings.gateway
    try:
        changes = json.loads((site.home / "run" / "options.json").read_text())
    except (FileNotFoundError, ValueError):
        return configured
    options = {name: new for name, (old, new) in changes.items() if getattr(configured, name) == old}
    return configured.model_copy(update=options)
