"""Moves a site from SQLite to PostgreSQL."""

from pathlib import Path

from sqlalchemy import Connection, func, select

from sekisho.errors import SekishoError
from sekisho.settings.loader import validate_settings, with_database
from sekisho.store import audit, models
from sekisho.store.copying import copy_tables
from sekisho.store.database import describe, take_turns
from sekisho.store.files import private_file
from sekisho.store.schema import all_tables
from sekisho.store.site import DATABASE_FILE, MOVED_FILE, Site


def move_to_postgresql(site: Site, url: str, actor: str) -> tuple[int, Path]:
    """Returns the number of rows, and the old file. If the copy fails, the site stays on SQLite."""
    if site.settings.database:
        raise SekishoError(f"{site.config} already names a database; only a SQLite site can be moved")
    validate_settings({"domains": site.settings.domains, "database": url}, "move")
    moved = Site(site.home, site.settings.model_copy(update={"database": url}), site.config)
    settings_text = with_database(site.config, url)
    try:
        with site.engine.begin() as source, moved.engine.begin() as target:
            take_turns(source)
            take_turns(target)
            rows = _copy(site, source, target)
            audit.write(target, actor, "moved", "", {"": describe(moved.engine)})
    finally:
        moved.close()
        site.close()
    old_file = (site.home / DATABASE_FILE).rename(site.home / MOVED_FILE)
    try:
        with private_file(site.config.resolve()) as config:
            config.write(settings_text.encode())
    except SekishoError as error:
        raise SekishoError(f"the site has moved, but set `database` to the URL yourself: {error}") from None
    return rows, old_file


def _copy(site: Site, source: Connection, target: Connection) -> int:
    tables = all_tables().sorted_tables
    if any(target.scalar(select(func.count()).select_from(table)) for table in tables):
        raise SekishoError(f"the database {describe(target.engine)} already holds a site; name an empty one")
    for row in source.execute(select(models.models)).all():
        models.mapped_file(site, row)  # a damaged model must not be handed to every node
    rows = copy_tables(source, target, tables)
    models.share(site, target)
    return rows
