"""Held messages and the state of each held recipient. `hold_changes` writes what this reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    Row,
    Select,
    Table,
    Text,
    bindparam,
    exists,
    func,
    literal,
    select,
    tuple_,
)

from sekisho.errors import SekishoError
from sekisho.store.database import JOURNAL, MailText, batches, metadata
from sekisho.store.search import matches
from sekisho.store.site import Site
from sekisho.text.safe import storable


class State(StrEnum):
    HELD = "held"
    RELEASING = "releasing"  # approved; the relay has not taken it yet
    RELEASED = "released"
    CANCELLED = "cancelled"
    EXPIRED = "expired"
    REFUSED = "refused"  # approved, but the relay refused it for good


WAITING = (State.HELD, State.RELEASING)

holds = Table(
    "holds",
    metadata,
    Column("id", Text, primary_key=True),
    Column("search", MailText, nullable=False),
    Column("created", Double, nullable=False),
    Column("expires", Double, nullable=False),
    Column("closed", Double),  # when its last recipient stopped waiting
    Column("remind_at", Double, index=True),
    Column("retry_key", Text, unique=True),
    Column("encrypted_from", MailText),  # the canonical sender, while it waits with an encrypted part
    Column("sender", MailText, nullable=False),
    Column("login", MailText),
    Column("queue_id", MailText, nullable=False),
    Column("message_key", Text, nullable=False),
    Column("message_id", MailText, nullable=False),
    Column("subject", MailText, nullable=False),
    Column("topic", MailText, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("encrypted", Boolean, nullable=False),
    Column("others", JSON, nullable=False),
    Column("mail_options", JSON, nullable=False),
    Index(None, "created", "id"),
    Index(None, "closed", "created", "id"),
    Index(None, "encrypted_from"),
    info=JOURNAL,
)
recipients = Table(
    "hold_recipients",
    metadata,
    Column("hold_id", Text, primary_key=True),
    Column("address", MailText, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("due", Double),
    Column("follows", Text, index=True),  # set only while it is held
    Column("untold", Double, index=True),  # since when a notice of its state has been owed
    Column("claim", Text),  # set while a process is handing it to the relay
    Column("attempts", Integer, nullable=False),
    Column("decided", Double),
    Column("decided_by", MailText),
    Column("reply", MailText, nullable=False),
    Column("spellings", JSON, nullable=False),
    Column("verdict", JSON, nullable=False),
    Index(None, "state", "due"),
    info=JOURNAL,
)
bodies = Table(
    "hold_bodies",
    metadata,
    Column("hold_id", Text, primary_key=True),
    Column("raw", LargeBinary, nullable=False),
    info=JOURNAL,
)


@dataclass(frozen=True, slots=True)
class HeldRecipient:
    address: str  # canonical
    verdict: Mapping[str, Any]  # as `RecipientVerdict.to_json()` gives it
    spellings: Mapping[str, Sequence[str]]  # the address as each RCPT gave it, with its ESMTP parameters
    due: float | None  # when its delay ends, it expires, or its release is next tried
    state: State = State.HELD
    follows: str | None = None  # the hold whose fate it shares
    decided: float | None = None
    decided_by: str | None = None
    attempts: int = 0
    reply: str = ""  # the relay's last answer
    claim: str | None = None
    untold: float | None = None


@dataclass(frozen=True, slots=True)
class Hold:
    id: str
    created: float
    expires: float
    sender: str  # as MAIL gave it
    login: str | None
    queue_id: str
    message_key: str
    message_id: str
    subject: str
    topic: str
    size: int
    encrypted: bool
    others: Sequence[str]  # recipients that were not held, and so have the message
    mail_options: Sequence[str]  # the ESMTP parameters of MAIL
    remind_at: float | None
    recipients: tuple[HeldRecipient, ...]

    def having(self, *states: State) -> tuple[HeldRecipient, ...]:
        return tuple(recipient for recipient in self.recipients if recipient.state in states)


class UnknownHold(SekishoError):
    pass


# For queries that know the hold: SQLite would otherwise start at the index of states, and read all of it.
unindexed_state = recipients.c.state.concat("")
_RARE = 5000

_holds = select(*(holds.c[name] for name in Hold.__match_args__[:-1]))
_recipients = select(recipients.c.hold_id, *(recipients.c[name] for name in HeldRecipient.__match_args__))
_joined = recipients.join(holds, holds.c.id == recipients.c.hold_id)
_known = select(recipients.c.address).select_from(_joined).where(holds.c.retry_key == bindparam("key"))
_encrypted = (
    select(holds.c.encrypted_from, recipients.c.address, holds.c.id, holds.c.created)
    .select_from(_joined)
    .where(unindexed_state.in_([literal(state.value) for state in WAITING]))
)
_encrypted_of_all = _encrypted.where(holds.c.encrypted_from >= "")
_encrypted_of_one = _encrypted.where(holds.c.encrypted_from == bindparam("sender"))


def get(site: Site, hold_id: str) -> Hold:
    with site.engine.connect() as connection:
        return read(connection, hold_id)


def read(connection: Connection, hold_id: str) -> Hold:
    rows = connection.execute(_holds.where(holds.c.id == storable(hold_id))).all()
    if not rows:
        raise UnknownHold(f"there is no hold {hold_id}; see: sekisho held list --all")
    return _with_recipients(connection, rows)[0]


def raw(site: Site, hold_id: str) -> bytes | None:
    """The bytes as they were received, or None once retention has erased them."""
    with site.engine.connect() as connection:
        return content(connection, hold_id)


def content(connection: Connection, hold_id: str) -> bytes | None:
    message: bytes | None = connection.scalar(
        select(bodies.c.raw).where(bodies.c.hold_id == storable(hold_id))
    )
    return message


def page(
    site: Site,
    *,
    waiting: bool = True,
    state: State | None = None,
    search: str = "",
    before: Hold | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[Hold]:
    """Newest first. `state` chooses those with a recipient in it, waiting or not."""
    query = _holds.where(*matches(holds.c.search, search))
    if state:
        query = query.where(_has_recipient_in(state, is_rare=count_recipients(site, state) < _RARE))
    if state in WAITING or (waiting and not state):
        query = query.where(holds.c.closed.is_(None))
    if before:
        query = query.where(tuple_(holds.c.created, holds.c.id) < (before.created, before.id))
    query = query.order_by(holds.c.created.desc(), holds.c.id.desc()).limit(limit).offset(offset)
    with site.engine.connect() as connection:
        return _with_recipients(connection, connection.execute(query).all())


def every(
    site: Site, *, waiting: bool = True, state: State | None = None, search: str = ""
) -> Iterator[Hold]:
    last = None
    while found := page(site, waiting=waiting, state=state, search=search, before=last, limit=500):
        yield from found
        last = found[-1]


def count_waiting(site: Site) -> int:
    """Messages, not recipients."""
    with site.engine.connect() as connection:
        return connection.scalar(select(func.count()).where(holds.c.closed.is_(None))) or 0


def oldest_waiting(site: Site) -> float | None:
    with site.engine.connect() as connection:
        oldest: float | None = connection.scalar(
            select(func.min(holds.c.created)).where(holds.c.closed.is_(None))
        )
        return oldest


def count_recipients(site: Site, state: State) -> int:
    with site.engine.connect() as connection:
        return connection.scalar(select(func.count()).where(recipients.c.state == state)) or 0


def known(site: Site, retry_key: str) -> set[str]:
    """The recipients that an earlier attempt at the same message left with us, in whatever state."""
    return {address for (address,) in site.lookups.rows(_known, key=retry_key)}


def waiting_encrypted(site: Site, sender: str | None = None) -> list[tuple[str, str, str, float]]:
    """(sender, recipient, hold id, created) for each recipient who waits for an encrypted file."""
    query = _encrypted_of_all if sender is None else _encrypted_of_one
    return site.lookups.rows(query, sender=storable(sender or ""))


def due(site: Site, state: State, now: float, limit: int) -> list[str]:
    """Holds with a recipient in `state` whose time has come, the most overdue first."""
    query = select(recipients.c.hold_id).where(recipients.c.state == state, recipients.c.due <= now)
    return _ids(site, query.order_by(recipients.c.due).limit(limit))


def untold(site: Site, limit: int) -> list[str]:
    query = select(recipients.c.hold_id).where(recipients.c.untold > 0)
    return _ids(site, query.order_by(recipients.c.untold).limit(limit))


def to_remind(site: Site, now: float, limit: int) -> list[str]:
    return _ids(site, select(holds.c.id).where(holds.c.remind_at <= now).limit(limit))


def followers(site: Site) -> list[tuple[str, str, State]]:
    """(hold id, recipient, the state to follow) wherever the hold that one follows has ended."""
    leader = recipients.alias()
    ended = select(leader.c.state).where(
        leader.c.hold_id == recipients.c.follows, leader.c.address == recipients.c.address
    )
    query = select(recipients.c.hold_id, recipients.c.address, ended.scalar_subquery())
    with site.engine.connect() as connection:
        rows = connection.execute(query.where(recipients.c.follows > ""))
        return [(hold, address, State(s)) for hold, address, s in rows if s and s not in WAITING]


def _has_recipient_in(state: State, is_rare: bool) -> ColumnElement[bool]:
    """A rare state is found through its index; a common one by walking back from the newest hold."""
    if is_rare:
        return holds.c.id.in_(select(recipients.c.hold_id).where(recipients.c.state == state))
    return exists().where(recipients.c.hold_id == holds.c.id, unindexed_state == state)


def _ids(site: Site, query: Select[str]) -> list[str]:
    with site.engine.connect() as connection:
        return list(dict.fromkeys(connection.scalars(query)))


def _with_recipients(connection: Connection, rows: Sequence[Row[Any]]) -> list[Hold]:
    found = defaultdict(list)
    for batch in batches([row.id for row in rows]):
        query = _recipients.where(recipients.c.hold_id.in_(batch)).order_by(recipients.c.position)
        for hold_id, address, verdict, spellings, when, state, *rest in connection.execute(query):
            found[hold_id].append(HeldRecipient(address, verdict, spellings, when, State(state), *rest))
    return [Hold(**row._asdict(), recipients=tuple(found[row.id])) for row in rows]
