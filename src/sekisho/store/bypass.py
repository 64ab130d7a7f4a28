"""The emergency bypass: for a limited time, mail passes unchecked on every node."""

import time
from dataclasses import dataclass

from sqlalchemy import Column, Double, Table, Text, select

from sekisho.errors import SekishoError
from sekisho.store import audit
from sekisho.store.database import TRANSIENT, MailText, metadata
from sekisho.store.site import Site

MAX_MINUTES = 24 * 60

bypasses = Table(
    "bypass",
    metadata,
    Column("until", Double, primary_key=True),
    Column("actor", Text, nullable=False),
    Column("reason", MailText, nullable=False),
    info=TRANSIENT,
)


@dataclass(frozen=True, slots=True)
class Bypass:
    until: float
    actor: str
    reason: str


def current(site: Site) -> Bypass | None:
    with site.engine.connect() as connection:
        row = connection.execute(select(bypasses).where(bypasses.c.until > time.time())).first()
    return Bypass(*row) if row else None


def start(site: Site, actor: str, reason: str, minutes: float) -> Bypass:
    if not 0 < minutes <= MAX_MINUTES:
        raise SekishoError(f"a bypass lasts more than 0 and at most {MAX_MINUTES} minutes")
    if not reason.strip():
        raise SekishoError("a bypass needs a reason, for the audit log")
    until = time.time() + minutes * 60
    with site.engine.begin() as connection:
        connection.execute(bypasses.delete())
        connection.execute(bypasses.insert().values(until=until, actor=actor, reason=reason))
        audit.write(connection, actor, "bypass-on", "", {"": f"for {minutes:g} minutes: {reason}"})
    return Bypass(until, actor, reason)


def stop(site: Site, actor: str) -> bool:
    """Returns whether one was on."""
    with site.engine.begin() as connection:
        was_on = connection.execute(bypasses.delete().where(bypasses.c.until > time.time())).rowcount > 0
        if was_on:
            audit.write(connection, actor, "bypass-off", "", {"": ""})
    return was_on
