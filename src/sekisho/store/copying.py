"""Copies tables from one database to another of either kind, in flat memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import JSON, Column, Connection, Engine, MetaData, Table, func, select

from sekisho.progress import track
from sekisho.store.database import insert, is_shared
from sekisho.store.holds import bodies


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """Sees one moment of the database, and holds no writer up."""
    with engine.connect() as connection:
        if is_shared(engine):
            connection.execution_options(isolation_level="REPEATABLE READ")
        else:
            connection.exec_driver_sql("BEGIN")
        yield connection


def copy_tables(source: Connection, target: Connection, tables: Iterable[Table]) -> int:
    """Adds each row whose key the target lacks. Returns the number of rows read."""
    total = 0
    for table in track(list(tables), "Copying tables"):
        plain = Table(table.name, MetaData(), *map(_plain, table.c))
        query = select(plain).execution_options(yield_per=2 if table is bodies else 500)
        statement = insert(target, plain).on_conflict_do_nothing()
        for rows in source.execute(query).mappings().partitions():
            target.execute(statement, [dict(row) for row in rows])
            total += len(rows)
        if is_shared(target) and (serial := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.greatest(func.max(serial), 1))))
    return total


def _plain(column: Column[Any]) -> Column[Any]:
    """A missing JSON value must stay missing, not become the JSON value null."""
    is_json = isinstance(column.type, JSON)
    return Column(column.name, JSON(none_as_null=bool(column.nullable)) if is_json else column.type)
