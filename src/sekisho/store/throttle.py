"""Limits the guessing of passwords, over all processes and nodes of a site."""

import hashlib
import time

from sqlalchemy import Column, Double, String, Table, Text, select

from sekisho.store.database import TRANSIENT, metadata, take_turns
from sekisho.store.site import Site

WINDOW_MINUTES = 15
# One client uses up its own tries long before the name's, so it cannot lock the owner out.
PER_NAME_AND_CLIENT = 5
PER_CLIENT = 20
PER_NAME = 50

attempts = Table(
    "login_attempts",
    metadata,
    Column("name", String(64), nullable=False, index=True),  # hashed: people type passwords there
    Column("client", Text, nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    info=TRANSIENT,
)


def _key(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def admit(site: Site, name: str, client: str) -> bool:
    """Counts an attempt before its password is checked, so that simultaneous ones gain nothing."""
    now = time.time()
    same_name, same_client = attempts.c.name == _key(name), attempts.c.client == client
    with site.engine.begin() as connection:
        take_turns(connection)
        connection.execute(attempts.delete().where(attempts.c.at < now - WINDOW_MINUTES * 60))
        recent = connection.execute(select(same_name, same_client).where(same_name | same_client)).all()
        admitted = (
            sum(all(row) for row in recent) < PER_NAME_AND_CLIENT
            and sum(row[0] for row in recent) < PER_NAME
            and sum(row[1] for row in recent) < PER_CLIENT
        )
        if admitted:
            connection.execute(attempts.insert().values(name=_key(name), client=client, at=now))
    return admitted


def clear(site: Site, name: str, client: str | None = None) -> None:
    """Forgets the attempts on a name from one client, or from all."""
    statement = attempts.delete().where(attempts.c.name == _key(name))
    with site.engine.begin() as connection:
        connection.execute(statement.where(attempts.c.client == client) if client is not None else statement)
