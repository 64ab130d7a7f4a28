"""Keys for signing. They live in the database so that every node of a site has the same."""

import os

from sqlalchemy import Column, LargeBinary, String, Table, select

from sekisho.store.database import insert, metadata
from sekisho.store.site import Site

secrets = Table(
    "secrets",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("value", LargeBinary, nullable=False),
)


def secret(site: Site, name: str) -> bytes:
    """Made on first use. Call it outside any transaction that writes."""
    query = select(secrets.c.value).where(secrets.c.name == name)
    with site.engine.connect() as connection:
        value: bytes | None = connection.scalar(query)
    if value is not None:
        return value
    with site.engine.begin() as connection:
        connection.execute(
            insert(connection, secrets).values(name=name, value=os.urandom(32)).on_conflict_do_nothing()
        )
        return bytes(connection.execute(query).scalar_one())
