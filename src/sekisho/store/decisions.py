"""What became of each held recipient. Training reads it, so it outlives the hold and holds no subject."""

import time
from collections.abc import Collection

import xxhash
from sqlalchemy import Column, ColumnElement, Connection, Double, Table, Text, bindparam, select

from sekisho.store.database import DAY, JOURNAL, MailText, batches, metadata
from sekisho.store.site import Site
from sekisho.text.safe import storable

APPROVAL_DAYS = 7  # by then the model has learned the pair

decisions = Table(
    "decisions",
    metadata,
    Column("hold_id", Text, primary_key=True),
    Column("recipient", MailText, primary_key=True),
    Column("message_key", Text, nullable=False),
    Column("outcome", Text, nullable=False),  # held, approved, cancelled, expired or refused
    Column("thread", Text, index=True),  # a digest, set only by a person's approval
    Column("at", Double, nullable=False),
    info=JOURNAL,
)
_approval = (
    select(decisions.c.at)
    .where(decisions.c.thread == bindparam("thread"), decisions.c.at > bindparam("since"))
    .limit(1)
)


def withheld(site: Site) -> set[tuple[str, str]]:
    """The (message key, recipient) pairs that must not be learned, wherever they turn up."""
    return _never_approved(site, decisions.c.outcome != "approved")


def cancelled(site: Site) -> set[tuple[str, str]]:
    """The pairs that a person called a mistake."""
    return _never_approved(site, decisions.c.outcome == "cancelled")


def approvals(site: Site) -> set[tuple[str, str]]:
    """The pairs that a person released, as opposed to a timer."""
    query = select(decisions.c.message_key, decisions.c.recipient).where(decisions.c.thread.is_not(None))
    with site.engine.connect() as connection:
        return {(key, recipient) for key, recipient in connection.execute(query)}


def approved(site: Site, sender: str, recipient: str, topic: str) -> bool:
    """Whether a person lately approved this sender, recipient and thread. Addresses are canonical."""
    if not topic:  # mail with no subject is no thread
        return False
    thread = thread_of(sender, recipient, topic)
    with site.engine.connect() as connection:
        since = time.time() - APPROVAL_DAYS * DAY
        return connection.scalar(_approval, {"thread": thread, "since": since}) is not None


def forget(site: Site, recipients: Collection[str] = (), message_keys: Collection[str] = ()) -> None:
    """Approvals of these stop counting. What was withheld stays withheld."""
    with site.engine.begin() as connection:
        for column, values in ((decisions.c.recipient, recipients), (decisions.c.message_key, message_keys)):
            for batch in batches(list(values)):
                connection.execute(decisions.update().where(column.in_(batch)).values(thread=None))


def thread_of(sender: str, recipient: str, topic: str) -> str:
    return xxhash.xxh3_128_hexdigest(storable(f"{sender}\n{recipient}\n{topic}").encode())


def settle(connection: Connection, hold_id: str, recipient: str, outcome: str, thread: str | None) -> None:
    chosen = decisions.update().where(decisions.c.hold_id == hold_id, decisions.c.recipient == recipient)
    connection.execute(chosen.values(outcome=outcome, thread=thread, at=time.time()))


def _never_approved(site: Site, condition: ColumnElement[bool]) -> set[tuple[str, str]]:
    pairs = select(decisions.c.message_key, decisions.c.recipient)
    query = pairs.where(condition).except_(pairs.where(decisions.c.outcome == "approved"))
    with site.engine.connect() as connection:
        return {(key, recipient) for key, recipient in connection.execute(query)}
