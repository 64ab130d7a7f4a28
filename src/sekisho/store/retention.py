"""Erases what has been kept long enough, but never mail that waits or whose sender is still owed word."""

from sqlalchemy import ColumnElement, Select, Table, select

from sekisho.store import audit, holds, traffic
from sekisho.store.database import DAY, batches
from sekisho.store.site import Site

RETRY_KEY_DAYS = 7  # MTAs give up after five
_BATCH = 100  # small transactions, so that new holds do not wait


def erase_old(site: Site, now: float) -> None:
    kept = site.settings.retention
    table, recipients, bodies = holds.holds, holds.recipients, holds.bodies
    owed = select(recipients.c.hold_id).where(recipients.c.untold > 0)

    def closed_for(days: float) -> tuple[ColumnElement[bool], ...]:
        return table.c.closed < now - days * DAY, table.c.id.not_in(owed)

    with_body = select(table.c.id).join(bodies, bodies.c.hold_id == table.c.id)
    _erase_holds(site, with_body.where(*closed_for(kept.mail_days)), bodies)
    _erase_holds(site, select(table.c.id).where(*closed_for(kept.record_days)), bodies, recipients, table)
    for log, days in ((traffic.flags, kept.record_days), (audit.audit, kept.audit_days)):
        old = select(log.c.id).where(log.c.id < audit.id_prefix(max(now - days * DAY, 0))).limit(10 * _BATCH)
        erased = 1
        while erased:
            with site.engine.begin() as connection:
                erased = connection.execute(log.delete().where(log.c.id.in_(old))).rowcount
    with site.engine.begin() as connection:
        stale = table.update().where(table.c.retry_key > "", table.c.closed < now - RETRY_KEY_DAYS * DAY)
        connection.execute(stale.values(retry_key=None))
        last_slot = int(now - kept.record_days * DAY) // traffic.SLOT_SECONDS
        connection.execute(traffic.counts.delete().where(traffic.counts.c.slot < last_slot))


def _erase_holds(site: Site, ids: Select[str], *tables: Table) -> None:
    table = holds.holds
    with site.engine.connect() as connection:
        old = connection.scalars(ids).all()
    for found in batches(old, _BATCH):
        with site.engine.begin() as connection:
            # Locks them, and leaves out any that were approved again since they were found.
            closed = table.update().where(table.c.id.in_(found), table.c.closed.is_not(None))
            locked = connection.scalars(closed.values(size=table.c.size).returning(table.c.id)).all()
            for each in tables:
                connection.execute(each.delete().where(each.c[0].in_(locked)))
