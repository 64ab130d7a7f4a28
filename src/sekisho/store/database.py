"""Connects to SQLite or PostgreSQL, and hides the little that differs between them."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    create_engine,
    event,
    exc,
    make_url,
)
from sqlalchemy.engine import Dialect, ExceptionContext

from sekisho.errors import SekishoError
from sekisho.text.safe import storable

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")

LOCK_WAIT_SECONDS = 10
DAY = 86400

# What `restore` does with a table, given as its `info`. Any other table is replaced.
JOURNAL = {"restore": "merge"}  # present rows stay and missing ones are added; keys must be unique worldwide
TRANSIENT = {"restore": "skip"}  # describes running processes, so it is not backed up

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


class MailText(TypeDecorator[str]):
    """A column for text out of a message, which may hold any character."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


def connect(location: str | Path) -> Engine:
    """`location` is a PostgreSQL URL or a SQLite file. A passing failure raises SekishoError."""
    engine = _sqlite(location) if isinstance(location, Path) else _postgresql(location)
    event.listen(engine, "handle_error", partial(_explain, engine))
    return engine


def describe(engine: Engine) -> str:
    """Where the database is, without its password."""
    if not is_shared(engine):
        return str(engine.url.database)
    return str(engine.url.set(drivername="postgresql").difference_update_query(["password"]))


def is_shared(engine: Engine | Connection) -> bool:
    return engine.dialect.name == "postgresql"


def insert(engine: Engine | Connection, table: Table) -> "postgresql.Insert | sqlite.Insert":
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    if is_shared(engine):
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)
    from sqlalchemy.dialects import sqlite

    return sqlite.insert(table)


def take_turns(connection: Connection) -> None:
    """Call first in a transaction that reads and then writes: others that call it wait for the commit."""
    statement = "SELECT pg_advisory_xact_lock(7355608)" if is_shared(connection) else "BEGIN IMMEDIATE"
    connection.exec_driver_sql(statement)


def unusable(engine: Engine, error: BaseException) -> SekishoError:
    cause = str(error).partition("\n")[0]
    return SekishoError(f"cannot use the database {describe(engine)}: {cause}")


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Both databases limit the number of parameters in one statement."""
    return (items[start : start + size] for start in range(0, len(items), size))


_compact_json: Callable[[Any], str] = partial(json.dumps, separators=(",", ":"))
# Parameters hold mail, which must not reach a log through an error's text.
_OPTIONS: dict[str, Any] = {"hide_parameters": True, "json_serializer": _compact_json}


def _sqlite(path: Path) -> Engine:
    if not path.exists():
        # SQLite gives its journal files the mode of the database.
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": LOCK_WAIT_SECONDS},
        max_overflow=-1,
        **_OPTIONS,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # FULL syncs the log at each commit, which is what lets a hold be acknowledged.
        for pragma in ("synchronous=FULL", "secure_delete=ON", "journal_size_limit=67108864"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql(location: str) -> Engine:
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
    except (exc.ArgumentError, ValueError):
        raise SekishoError("database: write a URL like postgresql://USER@HOST:PORT/DATABASE") from None
    # Without these, a server that vanishes would hang mail instead of deferring it.
    defaults = {
        "connect_timeout": "5",
        "tcp_user_timeout": "30000",
        "keepalives_idle": "30",
        "client_encoding": "utf8",
        "options": f"-c lock_timeout={LOCK_WAIT_SECONDS}s -c synchronous_commit=on",
    }
    try:
        return create_engine(
            url.set(query={**defaults, **url.query}),
            pool_pre_ping=True,
            pool_size=3,
            max_overflow=20,
            **_OPTIONS,
        )
    except ImportError:
        raise SekishoError(
            "PostgreSQL needs its driver; in the checkout, run: pip install '.[postgresql]'"
        ) from None


def _explain(engine: Engine, context: ExceptionContext) -> None:
    error = context.sqlalchemy_exception
    is_passing = (
        isinstance(error, exc.OperationalError | exc.InterfaceError) or type(error) is exc.DatabaseError
    )
    is_forbidden = getattr(context.original_exception, "sqlstate", None) == "42501"
    if (is_passing or is_forbidden) and not context.is_pre_ping:
        raise unusable(engine, context.original_exception)
