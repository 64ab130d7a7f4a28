"""A backup is a zip file: the settings, a SQLite database whatever the site uses, and the model files."""

import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Table, func, select

from sekisho.errors import SekishoError
from sekisho.store import audit, models
from sekisho.store.copying import copy_tables, snapshot
from sekisho.store.database import JOURNAL, TRANSIENT, take_turns
from sekisho.store.decisions import settle
from sekisho.store.files import private_file
from sekisho.store.holds import WAITING, State, holds, recipients
from sekisho.store.schema import all_tables
from sekisho.store.site import DATABASE_FILE, SETTINGS_FILE, Site, make_home


def write(site: Site, path: Path, actor: str) -> None:
    with (
        _scratch_site(site) as copy,
        private_file(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
    ):
        with snapshot(site.engine) as source, copy.engine.begin() as target:
            # Mapped at once, since training may retire a file while the tables are being copied.
            files = {
                row.digest: models.mapped_file(site, row) for row in source.execute(select(models.models))
            }
            copy_tables(source, target, _kept_tables())
        copy.close()
        archive.write(site.config, SETTINGS_FILE)
        archive.write(copy.home / DATABASE_FILE, DATABASE_FILE)
        for digest, data in files.items():
            with archive.open(f"models/{digest}", "w", force_zip64=True) as member:
                shutil.copyfileobj(data, member)
    audit.record(site, actor, "backup", detail=str(path.absolute()))


def restore_settings(path: Path, home: Path, config: Path) -> None:
    with _opened(path) as archive:
        make_home(home)
        _extract(archive, SETTINGS_FILE, config)


def restore(site: Site, path: Path, actor: str) -> None:
    """All or nothing: the database changes in one transaction, once the whole backup has been read."""
    try:
        engine = site.engine
    except SekishoError as error:
        raise SekishoError(f"{error}; if it is damaged, stop serve, move it away and restore again") from None
    with _scratch_site(site) as copy:
        with _opened(path) as archive:
            _extract(archive, DATABASE_FILE, copy.home / DATABASE_FILE)
            with copy.engine.connect() as source:  # migrates a backup from an earlier version
                digests = set(source.scalars(select(models.models.c.digest)))
            for digest in digests:
                _extract(archive, f"models/{digest}", models.path_of(site, digest))
        with copy.engine.begin() as source, engine.begin() as target:
            _ask_again(source)
            take_turns(target)
            _renumber_models(source, target)
            for table in reversed(_kept_tables()):
                if table.info != JOURNAL:
                    target.execute(table.delete())
            copy_tables(source, target, _kept_tables())
            models.share(site, target)
            audit.write(target, actor, "restore", "", {"": str(path.absolute())})


def _kept_tables() -> list[Table]:
    return [table for table in all_tables().sorted_tables if table.info != TRANSIENT]


def _ask_again(backup: Connection) -> None:
    """Mail that was about to go by itself may have gone, or been cancelled, since. A person must decide."""
    waiting = select(recipients, holds.c.expires).join(holds, holds.c.id == recipients.c.hold_id)
    for row in backup.execute(waiting.where(recipients.c.state.in_(WAITING))).all():
        is_delay = row.verdict["decider"] == "timer"
        if is_delay or row.state == State.RELEASING:
            verdict = row.verdict | {"decider": "sender"} if is_delay else row.verdict
            backup.execute(
                recipients.update()
                .where(recipients.c.hold_id == row.hold_id, recipients.c.address == row.address)
                .values(state=State.HELD, verdict=verdict, due=row.expires, claim=None, untold=time.time())
            )
            settle(backup, row.hold_id, row.address, "held", None)


def _renumber_models(backup: Connection, live: Connection) -> None:
    """Running processes notice a new model by its number, so one number must not mean two models."""
    table = models.models
    present = {(row.name, row.version): row.digest for row in live.execute(select(table))}
    rows = backup.execute(select(table)).all()
    for name in {r.name for r in rows if present.get((r.name, r.version), r.digest) != r.digest}:
        highest = select(func.max(table.c.version)).where(table.c.name == name)
        shift = max(live.scalar(highest) or 0, backup.scalar(highest) or 0)
        backup.execute(table.update().where(table.c.name == name).values(version=table.c.version + shift))


@contextmanager
def _scratch_site(site: Site) -> Iterator[Site]:
    # In the home, because it holds mail and may be larger than the system's temporary folder.
    with tempfile.TemporaryDirectory(prefix=".copy-", dir=site.folder()) as folder:
        copy = Site(Path(folder), site.settings.model_copy(update={"database": None}))
        try:
            yield copy
        finally:
            copy.close()


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            archive.getinfo(DATABASE_FILE)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError):
        raise SekishoError(f"{path} is damaged or is not a Sekisho backup; nothing was restored") from None


def _extract(archive: zipfile.ZipFile, name: str, path: Path) -> None:
    with archive.open(name) as member, private_file(path) as file:
        shutil.copyfileobj(member, file)
