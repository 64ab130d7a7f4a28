"""`sekisho backup`, `restore` and `move`."""

from pathlib import Path
from typing import Annotated

import typer

from sekisho.cli.context import open_site, operator, place
from sekisho.cli.output import print_text
from sekisho.errors import SekishoError
from sekisho.gateway.running import serving
from sekisho.store import backups, holds, moving
from sekisho.store.site import SETTINGS_FILE, find_home


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The zip file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write the settings, the database and the models to one file. The gateway may be running."""
    if file.exists() and not (force and file.is_file()):
        raise SekishoError(f"{file} already exists; name a new file, or add --force to replace a backup")
    backups.write(open_site(), file, operator())
    print_text(f"Wrote {file} ({file.stat().st_size:,} bytes). It holds mail and keys: keep it private.")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `backup` wrote.")],
) -> None:
    """Bring back a backup, into an empty home or a running site.

    What was learned, the models, reviews and accounts go back to how they were. Holds, decisions and the
    audit log are only added to, and present settings are kept.
    """
    home = find_home(place.get().home)
    config = place.get().config or home / SETTINGS_FILE
    if not config.exists():
        backups.restore_settings(file, home, config)
        # Trying a backup out in a spare folder must not roll back the live cluster.
        if open_site().settings.database:
            raise SekishoError(
                f"wrote {config}, which names a PostgreSQL database; check it, then restore again"
            )
    site = open_site()
    backups.restore(site, file, operator())
    print_text(f"Restored {file} into {site.home}. Messages waiting: {holds.count_waiting(site)}")


def move(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="An empty database: postgresql://USER@HOST/DATABASE.")
    ],
) -> None:
    """Copy the whole site to PostgreSQL, and set `database` in the settings. Stop `serve` first."""
    site = open_site()
    if process := serving(site):
        raise SekishoError(
            f"serve is running (process {process}); stop it first, and the MTA will keep new mail"
        )
    rows, old_file = moving.move_to_postgresql(site, url, operator())
    print_text(f"Moved {rows:,} rows and the models, and set the database in {site.config}.")
    print_text(f"The old database is now {old_file}; delete it once the gateway runs.")
