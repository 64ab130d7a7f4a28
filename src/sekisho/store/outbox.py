"""Notices waiting for the relay. A sent one leaves its key behind, so that it is not written twice."""

import time
from dataclasses import dataclass

from sqlalchemy import Column, Double, Index, Integer, LargeBinary, String, Table, func, select

from sekisho.store.database import JOURNAL, MailText, insert, metadata
from sekisho.store.site import Site

outbox = Table(
    "outbox",
    metadata,
    Column("key", MailText, primary_key=True),
    Column("recipient", MailText, nullable=False),
    Column("hold_id", String(64)),  # set when the notice is pointless once this hold is decided
    Column("raw", LargeBinary),
    Column("created", Double, nullable=False, index=True),
    Column("due", Double, index=True),  # null once it needs no more attempts
    Column("attempts", Integer, nullable=False, default=0),
    Column("sent", Double),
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


def postpone(site: Site, notice: Notice, seconds: float) -> None:
    """After a failed attempt."""
    still_waiting = outbox.update().where(outbox.c.key == notice.key, outbox.c.due.is_not(None))
    with site.engine.begin() as connection:
        connection.execute(still_waiting.values(due=time.time() + seconds, attempts=notice.attempts + 1))


def postpone_recipient(site: Site, notice: Notice, seconds: float) -> None:
    """This notice, and all others that are due for the same recipient."""
    now = time.time()
    due = (outbox.c.key == notice.key) | (outbox.c.due <= now)
    chosen = outbox.update().where(outbox.c.recipient == notice.recipient, outbox.c.due.is_not(None), due)
    with site.engine.begin() as connection:
        connection.execute(chosen.values(due=now + seconds))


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
