"""Notices waiting for the relay. A sent one leaves its key behind, so that it is not written twice."""

import time
from dataclasses import dataclass

from sqlalchemy import Column, Float, Index, Integer, LargeBinary, String, Table, func, select

from sekisho.store.database import JOURNAL, MailText, batches, insert, metadata
from sekisho.store.site import Site

outbox = Table(
    "outbox",
    metadata,
    Column("key", MailText, primary_key=True),
    Column("recipient", MailText, nullable=False),
    Column("hold_id", String(64)),  # set when the notice is pointless once this hold is decided
    Column("raw", LargeBinary),
    Column("created", Float, nullable=False, index=True),
    Column("due", Float, index=True),  # null once it needs no more attempts
    Column("attempts", Integer, nullable=False, default=0),
    Column("sent", Float),
    Index(None, "recipient", "sent"),
    info=JOURNAL,
)


@dataclass(frozen=True, slots=True)
class Notice:
    key: str
    recipient: str
    raw: bytes
    hold_id: str | None = None
    attempts: int = 0


def add(site: Site, notice: Notice) -> None:
    now = time.time()
    row = {"key": notice.key, "recipient": notice.recipient, "raw": notice.raw, "hold_id": notice.hold_id}
    with site.engine.begin() as connection:
        connection.execute(
            insert(connection, outbox).values(**row, created=now, due=now).on_conflict_do_nothing()
        )


def written(site: Site, keys: list[str]) -> dict[str, float]:
    """When each of these was put in the outbox, if it was."""
    query = select(outbox.c.key, outbox.c.created)
    with site.engine.connect() as connection:
        return {
            key: created
            for batch in batches(keys)
            for key, created in connection.execute(query.where(outbox.c.key.in_(batch)))
        }


def claim(site: Site, seconds: float) -> Notice | None:
    """Takes the notice that has been due longest. No one else gets it for `seconds`."""
    while True:
        now = time.time()
        with site.engine.connect() as connection:
            key = connection.scalar(
                select(outbox.c.key).where(outbox.c.due <= now).order_by(outbox.c.due).limit(1)
            )
        if key is None:
            return None
        with site.engine.begin() as connection:
            row = connection.execute(
                outbox.update()
                .where(outbox.c.key == key, outbox.c.due <= now)
                .values(due=now + seconds)
                .returning(
                    outbox.c.key, outbox.c.recipient, outbox.c.raw, outbox.c.hold_id, outbox.c.attempts
                )
            ).first()
        if row:
            return Notice(*row)


def postpone(site: Site, key: str, seconds: float, attempts: int) -> None:
    with site.engine.begin() as connection:
        connection.execute(
            outbox.update()
            .where(outbox.c.key == key, outbox.c.due.is_not(None))
            .values(due=time.time() + seconds, attempts=attempts)
        )


def finish(site: Site, key: str, sent: bool) -> None:
    with site.engine.begin() as connection:
        connection.execute(
            outbox.update()
            .where(outbox.c.key == key)
            .values(due=None, raw=None, sent=time.time() if sent else None)
        )


def sent_since(site: Site, recipient: str, since: float) -> int:
    query = select(func.count()).where(outbox.c.recipient == recipient, outbox.c.sent >= since)
    with site.engine.connect() as connection:
        return connection.execute(query).scalar_one()


def count_waiting(site: Site) -> int:
    with site.engine.connect() as connection:
        return connection.execute(select(func.count()).where(outbox.c.due.is_not(None))).scalar_one()


def prune(site: Site, before: float) -> None:
    with site.engine.begin() as connection:
        connection.execute(outbox.delete().where(outbox.c.created < before, outbox.c.due.is_(None)))
