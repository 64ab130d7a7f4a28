"""Every table of a site, and bringing a database up to date."""

from importlib import import_module
from pathlib import Path

from sqlalchemy import Column, Connection, Engine, MetaData, String, Table, inspect, select

from sekisho.errors import SekishoError
from sekisho.store.database import describe, is_shared, metadata, take_turns

# Modules of `sekisho.store` that define tables.
MODULES = [
    "corpus",
    "accounts",
    "throttle",
    "audit",
    "bypass",
    "decisions",
    "holds",
    "leases",
    "models",
    "traffic",
    "outbox",
    "passes",
    "secrets",
    "reviews",
    "review_labels",
]
# The newest revision in migrations/versions. Knowing it saves importing Alembic at each start.
REVISION = "0001"
MIGRATIONS = Path(__file__).with_name("migrations")

_stamp = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def all_tables() -> MetaData:
    for name in MODULES:
        import_module(f"sekisho.store.{name}")
    return metadata


def prepare(engine: Engine) -> None:
    """Creates or migrates the tables. Any number of processes may call it at once."""
    with engine.connect() as connection:
        if _revision(connection) == REVISION:
            return
        if not is_shared(engine):
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    with engine.begin() as connection:
        take_turns(connection)
        found = _revision(connection)
        if found is None:
            all_tables().create_all(connection)
            _stamp.create(connection, checkfirst=True)
            connection.execute(_stamp.insert().values(version_num=REVISION))
        elif found > REVISION:
            raise SekishoError(f"the database {describe(engine)} is from a newer Sekisho; upgrade this one")
        elif found < REVISION:
            migrate(connection)


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_stamp.name):
        return None
    revision: str | None = connection.scalar(select(_stamp.c.version_num))
    return revision
