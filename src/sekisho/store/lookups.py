"""Queries that run for each message, where SQLAlchemy's pool and transactions would be most of the cost."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from sqlalchemy import Engine, Select
from sqlalchemy.engine import Dialect
from sqlalchemy.engine.interfaces import DBAPIConnection

from sekisho.store.database import unusable


class Lookups:
    """Keeps a connection for each thread that asks at the same time. Threads may share it."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._idle: list[DBAPIConnection] = []

    def rows(self, query: Select[Any], **values: str) -> list[tuple[Any, ...]]:
        """Values and results go unconverted, so it suits only plain text and numbers."""
        sql, constants, order = _compiled(query, self.engine.dialect)
        given = constants | values
        parameters = [given[name] for name in order] if order else given
        failure = self.engine.dialect.loaded_dbapi.Error
        try:
            return self._ask(self._idle.pop(), sql, parameters)
        except (IndexError, failure):
            pass  # none is idle, or the server has closed that one since
        try:
            return self._ask(self._connect(), sql, parameters)
        except failure as error:
            raise unusable(self.engine, error) from None

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _ask(self, connection: DBAPIConnection, sql: str, parameters: Any) -> list[tuple[Any, ...]]:
        try:
            rows: list[tuple[Any, ...]] = connection.execute(sql, parameters).fetchall()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return rows

    def _connect(self) -> DBAPIConnection:
        pooled = self.engine.raw_connection()
        pooled.detach()
        connection = pooled.dbapi_connection
        assert connection is not None
        self.engine.dialect.set_isolation_level(connection, "AUTOCOMMIT")
        return connection


@lru_cache(maxsize=16)
def _compiled(query: Select[Any], dialect: Dialect) -> tuple[str, dict[str, Any], list[str] | None]:
    compiled = query.compile(dialect=dialect)
    return compiled.string, dict(compiled.params), compiled.positiontup
