"""How much mail passed and what became of it, and the verdicts that were recorded but not enforced."""

import threading
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Column, Connection, Double, Index, Table, Text, func, select

from sekisho.store.audit import ordered_id
from sekisho.store.database import DAY, JOURNAL, MailText, insert, metadata
from sekisho.store.search import matches, searchable
from sekisho.store.site import Site

SLOT_SECONDS = 900  # every time zone is a whole number of these from UTC
# Upper bounds, in seconds, of the classes of time to decision. One more class takes the rest.
WAIT_CLASSES = (60, 300, 900, 3600, 4 * 3600, DAY)
_MAX_UNSAVED = 10_000

counts = Table(
    "traffic",
    metadata,
    Column("slot", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, primary_key=True),
    Column("amount", BigInteger, nullable=False),
    info=JOURNAL,
)
flags = Table(
    "flags",
    metadata,
    Column("id", Text, primary_key=True),
    Column("search", MailText, nullable=False),
    Column("at", Double, nullable=False),
    Column("sender", MailText, nullable=False),
    Column("message_id", MailText, nullable=False),
    Column("subject", MailText, nullable=False),
    Column("recipients", JSON, nullable=False),
    Column("monitored", Boolean, nullable=False),
    Column("queue_id", MailText, nullable=False),
    Index(None, "monitored", "id"),
    info=JOURNAL,
)


@dataclass(frozen=True, slots=True)
class Flagged:
    """A message that was delivered although some recipients were doubted."""

    sender: str
    message_id: str
    subject: str
    recipients: Sequence[Mapping[str, Any]]  # the verdicts of the doubted ones
    monitored: bool = False  # it would have been held or rejected, but for monitor mode
    queue_id: str = ""
    at: float = field(default_factory=time.time)


@dataclass(frozen=True, slots=True)
class Day:
    """`approved` and `cancelled` count people's decisions; the others count messages."""

    date: date
    messages: int = 0
    flagged: int = 0
    monitored: int = 0
    rejected: int = 0
    deferred: int = 0
    bypassed: int = 0
    held: int = 0
    delayed: int = 0  # those of `held` that only waited for a timer
    approved: int = 0
    cancelled: int = 0
    expired: int = 0
    waits: tuple[int, ...] = ()  # people's decisions in each of WAIT_CLASSES, and beyond the last
    waited_seconds: int = 0

    @property
    def mean_wait(self) -> float | None:
        return self.waited_seconds / sum(self.waits) if any(self.waits) else None


class Tally:
    """Gathers counts in memory, so that passing mail never waits for the database. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._flagged: list[Flagged] = []

    def count(self, name: str) -> None:
        """`name` is messages (each one accepted), rejected, deferred or bypassed."""
        with self._lock:
            self._counts[name] += 1

    def flag(self, flagged: Flagged) -> None:
        with self._lock:
            self._counts["monitored" if flagged.monitored else "flagged"] += 1
            if len(self._flagged) < _MAX_UNSAVED:
                self._flagged.append(flagged)

    def flush(self, site: Site) -> None:
        """If it raises, what was gathered is kept for the next call."""
        with self._lock:
            amounts, self._counts = self._counts, Counter()
            flagged, self._flagged = self._flagged, []
        if not amounts:
            return
        try:
            with site.engine.begin() as connection:
                if flagged:
                    connection.execute(flags.insert(), [_flag_row(one) for one in flagged])
                add(connection, amounts)
        except BaseException:
            with self._lock:
                self._counts += amounts
                self._flagged = (flagged + self._flagged)[:_MAX_UNSAVED]
            raise


def add(connection: Connection, amounts: Mapping[str, int], at: float | None = None) -> None:
    slot = int(at or time.time()) // SLOT_SECONDS
    statement = insert(connection, counts)
    statement = statement.on_conflict_do_update(
        index_elements=["slot", "name"], set_={"amount": counts.c.amount + statement.excluded.amount}
    )
    # Always in the same order, or two nodes could deadlock.
    connection.execute(statement, [{"slot": slot, "name": n, "amount": amounts[n]} for n in sorted(amounts)])


def wait_amounts(seconds: float) -> dict[str, int]:
    return {f"wait{bisect_left(WAIT_CLASSES, seconds)}": 1, "waited_seconds": round(seconds)}


def totals(site: Site, since: float) -> Counter[str]:
    query = select(counts.c.name, func.sum(counts.c.amount)).where(
        counts.c.slot >= int(since) // SLOT_SECONDS
    )
    with site.engine.connect() as connection:
        return Counter({name: int(amount) for name, amount in connection.execute(query.group_by("name"))})


def daily(site: Site, days: int = 30) -> list[Day]:
    """Every one of the last `days` days, oldest first, at this machine's present offset from UTC."""
    midnight = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    first = midnight - timedelta(days=days - 1)
    first_slot = int(first.timestamp()) // SLOT_SECONDS
    number = ((counts.c.slot - first_slot) // (DAY // SLOT_SECONDS)).label("number")
    query = select(number, counts.c.name, func.sum(counts.c.amount)).where(counts.c.slot >= first_slot)
    found: defaultdict[int, dict[str, int]] = defaultdict(dict)
    with site.engine.connect() as connection:
        for index, name, amount in connection.execute(query.group_by("number", "name")):
            found[index][name] = int(amount)
    return [_day(first.date() + timedelta(days=index), found[index]) for index in range(days)]


def flagged(
    site: Site, *, monitored: bool | None = None, search: str = "", limit: int = 50, offset: int = 0
) -> list[Flagged]:
    """Newest first."""
    query = select(*(flags.c[name] for name in Flagged.__match_args__)).where(
        *matches(flags.c.search, search)
    )
    if monitored is not None:
        query = query.where(flags.c.monitored == monitored)
    with site.engine.connect() as connection:
        rows = connection.execute(query.order_by(flags.c.id.desc()).limit(limit).offset(offset))
        return [Flagged(*row) for row in rows]


def _day(when: date, amounts: dict[str, int]) -> Day:
    waits = tuple(amounts.pop(f"wait{index}", 0) for index in range(len(WAIT_CLASSES) + 1))
    return Day(when, waits=waits, **amounts)


def _flag_row(one: Flagged) -> dict[str, Any]:
    addresses = (recipient["address"] for recipient in one.recipients)
    search = searchable(one.sender, one.subject, one.message_id, one.queue_id, *addresses)
    return {**asdict(one), "id": ordered_id(one.at), "search": search}
