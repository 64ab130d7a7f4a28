"""`sekisho audit`, `stats` and `flagged`: what has happened."""

import sys
import time
from dataclasses import asdict
from itertools import islice
from typing import Annotated

import typer

from sekisho.cli.context import open_site, operator
from sekisho.cli.output import (
    JsonOption,
    SearchOption,
    iso_time,
    local_time,
    print_json,
    print_remark,
    print_table,
    summary,
)
from sekisho.detect.verdict import RecipientVerdict
from sekisho.errors import SekishoError
from sekisho.store import audit, traffic
from sekisho.store.database import DAY

_TABLE_ROWS = 100
_COUNTS = ("messages", "flagged", "monitored", "held", "approved", "cancelled", "expired", "rejected")
_TROUBLES = ("deferred", "bypassed")


def audit_log(
    json: JsonOption = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet. This is audited.")] = False,
    search: SearchOption = "",
    hold: Annotated[str, typer.Option(metavar="ID", help="Only what happened to this hold.")] = "",
    days: Annotated[int | None, typer.Option(min=1, max=36500, help="Only the last so many days.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, help=f"At most this many. Default: {_TABLE_ROWS} in a table, else all."
        ),
    ] = None,
) -> None:
    """Show who did what, newest first."""
    if json and csv:
        raise SekishoError("choose --json or --csv, not both")
    site = open_site()
    found = audit.entries(
        site, search=search, hold_id=hold.lower(), since=time.time() - days * DAY if days else 0
    )
    if csv:
        audit.record(site, operator(), "exported", detail=search)
        sys.stdout.buffer.writelines(line.encode() for line in audit.csv_lines(islice(found, limit)))
    elif json:
        for entry in islice(found, limit):
            print_json(asdict(entry) | {"at": iso_time(entry.at)})
    else:
        shown = islice(found, limit or _TABLE_ROWS)
        rows = [(local_time(e.at), e.actor, e.action, e.hold_id, e.recipient, e.detail) for e in shown]
        print_table(("TIME", "ACTOR", "ACTION", "HOLD", "RECIPIENT", "DETAIL"), rows)
        if next(found, None):
            print_remark(f"These are the newest {len(rows)}. For others, use --search or --limit.")


def stats(
    json: JsonOption = False,
    days: Annotated[int, typer.Option(min=1, max=3660, help="How many days, ending today.")] = 14,
) -> None:
    """Show each day's volume, holds, decisions and mean time to decision.

    A cancellation is a real mistake stopped. MONITORED is what monitor mode let pass instead of holding.
    """
    found = traffic.daily(open_site(), days)
    if json:
        for day in found:
            print_json(asdict(day) | {"date": day.date.isoformat(), "mean_wait_seconds": day.mean_wait})
        return
    names = (*_COUNTS, *_TROUBLES)
    rows = [(d.date, *(getattr(d, name) for name in names), _minutes(d.mean_wait)) for d in found]
    decisions = sum(sum(day.waits) for day in found)
    mean_wait = sum(day.waited_seconds for day in found) / decisions if decisions else None
    total = ("total", *(sum(getattr(day, name) for day in found) for name in names), _minutes(mean_wait))
    print_table(("DATE", *map(str.upper, names), "DECIDED IN"), [*rows, total])


def flagged(
    json: JsonOption = False,
    monitored: Annotated[
        bool, typer.Option("--monitored", help="Only what would have been held or rejected in enforce mode.")
    ] = False,
    search: SearchOption = "",
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="At most this many messages.")] = _TABLE_ROWS,
) -> None:
    """List mail that was delivered although a recipient was doubted, newest first."""
    site = open_site()
    language = site.settings.language
    rows = []
    found = traffic.flagged(site, monitored=monitored or None, search=search, limit=limit)
    for message in found:
        verdicts = [RecipientVerdict.from_json(recipient) for recipient in message.recipients]
        if json:
            recipients = [verdict.to_json(language) for verdict in verdicts]
            print_json(asdict(message) | {"at": iso_time(message.at), "recipients": recipients})
            continue
        for verdict in verdicts:
            why = " ".join(reason.text(language) for reason in verdict.reasons)
            who = (message.sender or "<>", verdict.address)
            rows.append((local_time(message.at), *who, verdict.action, summary(message.subject), why))
    if rows:
        print_table(("TIME", "SENDER", "RECIPIENT", "VERDICT", "SUBJECT", "WHY"), rows)
    if len(found) == limit:
        print_remark(f"These are the newest {limit}. For others, use --search or --limit.")
    elif not found:
        print_remark("No such mail is on record.")


def _minutes(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds / 60:.1f} min"
