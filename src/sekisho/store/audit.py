"""Who did what, and when."""

import csv
import io
import secrets
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Connection, Double, Table, Text, select

from sekisho.store.database import JOURNAL, MailText, metadata
from sekisho.store.search import matches, searchable
from sekisho.store.site import Site
from sekisho.text.safe import spreadsheet

audit = Table(
    "audit",
    metadata,
    Column("id", Text, primary_key=True),
    Column("search", MailText, nullable=False),
    Column("at", Double, nullable=False),
    Column("actor", MailText, nullable=False),
    Column("action", Text, nullable=False),
    Column("hold_id", Text, nullable=False, index=True),
    Column("recipient", MailText, nullable=False),
    Column("detail", MailText, nullable=False),
    info=JOURNAL,
)
_PAGE = 2000


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    at: float
    actor: str
    action: str
    hold_id: str
    recipient: str
    detail: str


def ordered_id(at: float) -> str:
    """Sorts by time, and is unique among nodes and backups."""
    return id_prefix(at) + secrets.token_hex(4)


def record(
    site: Site, actor: str, action: str, *, hold_id: str = "", recipient: str = "", detail: str = ""
) -> None:
    with site.engine.begin() as connection:
        write(connection, actor, action, hold_id, {recipient: detail})


def write(connection: Connection, actor: str, action: str, hold_id: str, details: dict[str, str]) -> None:
    """One entry for each recipient in `details`, in the same transaction as what they describe."""
    now = time.time()
    rows = [
        {
            "id": ordered_id(now),
            "search": searchable(actor, action, hold_id, recipient, detail),
            "at": now,
            "actor": actor,
            "action": action,
            "hold_id": hold_id,
            "recipient": recipient,
            "detail": detail,
        }
        for recipient, detail in details.items()
    ]
    connection.execute(audit.insert(), rows)


def page(
    site: Site,
    *,
    search: str = "",
    hold_id: str = "",
    since: float = 0,
    before: str = "",
    limit: int = 50,
    offset: int = 0,
) -> list[Entry]:
    """Newest first. `before` is the id of the last entry of the page before."""
    query = select(*(column for column in audit.c if column.name != "search"))
    query = query.where(*matches(audit.c.search, search))
    if hold_id:
        query = query.where(audit.c.hold_id == hold_id)
    if since > 0:
        query = query.where(audit.c.id >= id_prefix(since))
    if before:
        query = query.where(audit.c.id < before)
    with site.engine.connect() as connection:
        rows = connection.execute(query.order_by(audit.c.id.desc()).limit(limit).offset(offset))
        return [Entry(*row) for row in rows]


def entries(site: Site, *, search: str = "", hold_id: str = "", since: float = 0) -> Iterator[Entry]:
    """All of them, newest first, in flat memory and with no transaction left open."""
    before = ""
    while found := page(site, search=search, hold_id=hold_id, since=since, before=before, limit=_PAGE):
        yield from found
        before = found[-1].id


def csv_lines(found: Iterable[Entry]) -> Iterator[str]:
    # Without the byte order mark, Excel reads Japanese as Shift_JIS.
    yield "\ufefftime,actor,action,hold,recipient,detail\r\n"
    for entry in found:
        when = datetime.fromtimestamp(entry.at).astimezone().isoformat(timespec="seconds")
        cells = (when, entry.actor, entry.action, entry.hold_id, entry.recipient, entry.detail)
        line = io.StringIO()
        # Quoted, so that a spreadsheet that splits at semicolons cannot start a formula in mid-cell.
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(spreadsheet, cells))
        yield line.getvalue()


def id_prefix(at: float) -> str:
    return f"{int(at * 1e6):014x}"
