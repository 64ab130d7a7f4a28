"""Lets one process at a time, among all nodes, do a named job."""

import fcntl
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Column, Double, Select, Table, Text, func, select

from sekisho.errors import SekishoError
from sekisho.store.database import TRANSIENT, insert, is_shared, metadata
from sekisho.store.site import Site

turns = Table(
    "turns",
    metadata,
    Column("name", Text, primary_key=True),
    Column("taken_at", Double, nullable=False),
    info=TRANSIENT,
)


class LeaseTaken(SekishoError):
    """Another process is doing the job."""


@contextmanager
def lease(site: Site, name: str) -> Iterator[None]:
    """Raises LeaseTaken at once if it is taken. It ends with the process, so a crash leaves nothing."""
    with (_advisory_lock if is_shared(site.engine) else _file_lock)(site, name) as is_ours:
        if not is_ours:
            raise LeaseTaken(f"{name} is already running, here or on another node; wait for it to end")
        yield


def take_turn(site: Site, name: str, now: float, every: float) -> bool:
    """True for one caller, among all nodes, in each `every` seconds."""
    with site.engine.begin() as connection:
        last = connection.scalar(_taken_at(name))
        if last is not None and abs(now - last) < every:
            return False
        claim = insert(connection, turns).values(name=name, taken_at=now)
        claim = claim.on_conflict_do_update(
            index_elements=["name"], set_={"taken_at": now}, where=turns.c.taken_at == last
        )
        return connection.scalar(claim.returning(turns.c.name)) is not None


def last_turn(site: Site, name: str) -> float | None:
    with site.engine.connect() as connection:
        return connection.scalar(_taken_at(name))


def _taken_at(name: str) -> Select[float]:
    return select(turns.c.taken_at).where(turns.c.name == name)


@contextmanager
def _file_lock(site: Site, name: str) -> Iterator[bool]:
    with (site.folder("locks") / name).open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
            return
        try:
            yield True
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # a forked child may still have the file open


@contextmanager
def _advisory_lock(site: Site, name: str) -> Iterator[bool]:
    key = zlib.crc32(name.encode())
    with site.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        try:
            yield bool(connection.scalar(select(func.pg_try_advisory_lock(key))))
        finally:
            with suppress(SekishoError):  # if the server went away, the lock went with it
                connection.execute(select(func.pg_advisory_unlock_all()))
