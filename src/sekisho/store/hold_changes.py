"""Every change to a hold. Each takes the hold's row lock first, so simultaneous changes take turns."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, exists

from sekisho.mail.addresses import canonical
from sekisho.store import audit, decisions, traffic
from sekisho.store.database import batches, insert
from sekisho.store.holds import (
    WAITING,
    HeldRecipient,
    Hold,
    State,
    bodies,
    holds,
    read,
    recipients,
    unindexed_state,
)
from sekisho.store.search import searchable
from sekisho.store.site import Site
from sekisho.text.safe import storable

GATEWAY = "gateway"  # the actor of what nobody decided

_OUTCOMES = {State.RELEASING: "approved", State.CANCELLED: "cancelled", State.EXPIRED: "expired"}


def add(site: Site, hold: Hold, raw: bytes, retry_key: str) -> Hold:
    """Returns once it is synced. A retry adds only the recipients that its first attempt did not have."""
    row = {name: getattr(hold, name) for name in Hold.__match_args__[:-1]}
    with site.engine.begin() as connection:
        statement = insert(connection, holds).values(**row, retry_key=retry_key, search="")
        locking = statement.on_conflict_do_update(index_elements=["retry_key"], set_={"size": hold.size})
        stored = read(connection, connection.execute(locking.returning(holds.c.id)).scalar_one())
        present = {recipient.address for recipient in stored.recipients}
        fresh = [recipient for recipient in hold.recipients if storable(recipient.address) not in present]
        if not fresh:
            return stored
        connection.execute(
            insert(connection, bodies).on_conflict_do_nothing(), {"hold_id": stored.id, "raw": raw}
        )
        _add_recipients(connection, stored, fresh)
        held = present | {recipient.address for recipient in fresh}
        others = [address for address in dict.fromkeys([*stored.others, *hold.others]) if address not in held]
        words = (stored.id, hold.sender, hold.subject, hold.message_id, hold.queue_id, *sorted(held))
        connection.execute(
            holds.update()
            .where(holds.c.id == stored.id)
            .values(search=searchable(*words), others=others, remind_at=hold.remind_at, **_open(stored))
        )
        if not present:
            is_delay = all(recipient.verdict["decider"] == "timer" for recipient in fresh)
            traffic.add(connection, {"held": 1, "delayed": int(is_delay)})
        return read(connection, stored.id)


@dataclass(frozen=True, slots=True)
class Change:
    """One transaction on one hold. `hold` is as it was when the lock was taken."""

    connection: Connection
    hold: Hold

    def has_content(self) -> bool:
        return bool(self.connection.scalar(exists().where(bodies.c.hold_id == self.hold.id).select()))

    def decide(
        self, chosen: Sequence[HeldRecipient], state: State, actor: str, by_person: bool, note: str = ""
    ) -> None:
        """Approves (RELEASING), cancels or expires."""
        now = time.time()
        outcome = _OUTCOMES[state]
        is_approval = state is State.RELEASING
        self._set(
            chosen,
            state=state,
            due=now if is_approval else None,
            untold=None if is_approval else now,
            follows=None,
            claim=None,
            attempts=0,
            decided=now,
            decided_by=actor,
        )
        sender = canonical(self.hold.sender)
        for recipient in chosen:
            thread = decisions.thread_of(sender, recipient.address, self.hold.topic)
            counts_now = is_approval and by_person
            decisions.settle(
                self.connection, self.hold.id, recipient.address, outcome, thread if counts_now else None
            )
        audit.write(self.connection, actor, outcome, self.hold.id, {r.address: note for r in chosen})
        self._close_or_open()
        if by_person:
            traffic.add(self.connection, {outcome: 1, **traffic.wait_amounts(now - self.hold.created)})
        elif state is State.EXPIRED:
            traffic.add(self.connection, {outcome: 1})

    def withdraw(self, reason: str) -> None:
        """Cancels with no notice and no lesson for the model, and lets the same bytes come again."""
        chosen = self.hold.having(State.HELD)
        ended = {"decided": time.time(), "decided_by": GATEWAY, "reply": reason}
        self._set(chosen, state=State.CANCELLED, due=None, untold=None, follows=None, **ended)
        for recipient in chosen:
            decisions.settle(self.connection, self.hold.id, recipient.address, "refused", None)
            audit.write(self.connection, GATEWAY, "withdrawn", self.hold.id, {recipient.address: reason})
        self.connection.execute(holds.update().where(holds.c.id == self.hold.id).values(retry_key=None))
        self._close_or_open()

    def claim(self, chosen: Sequence[HeldRecipient], claim: str, until: float) -> None:
        """Nobody else hands these to the relay before `until`."""
        self._set(chosen, claim=claim, due=until, attempts=recipients.c.attempts + 1)

    def postpone(self, recipient: HeldRecipient, reply: str, until: float) -> None:
        self._set([recipient], claim=None, due=until, reply=reply)
        if recipient.attempts == 1:
            audit.write(self.connection, GATEWAY, "postponed", self.hold.id, {recipient.address: reply})

    def finish(self, recipient: HeldRecipient, state: State, reply: str) -> None:
        """Records that the relay took it (RELEASED) or never will (REFUSED)."""
        is_refused = state is State.REFUSED
        untold = time.time() if is_refused else None
        self._set([recipient], state=state, claim=None, due=None, reply=reply, untold=untold)
        if is_refused:
            decisions.settle(self.connection, self.hold.id, recipient.address, "refused", None)
        audit.write(self.connection, GATEWAY, state.value, self.hold.id, {recipient.address: reply})
        self._close_or_open()

    def told(self, chosen: Sequence[HeldRecipient]) -> None:
        """A recipient whose state has changed since `chosen` was read is still owed a notice."""
        seen = {(recipient.address, recipient.untold) for recipient in chosen}
        self._set([r for r in self.hold.recipients if (r.address, r.untold) in seen], untold=None)

    def remind_next(self, at: float | None) -> None:
        self.connection.execute(holds.update().where(holds.c.id == self.hold.id).values(remind_at=at))

    def _set(self, chosen: Sequence[HeldRecipient], **values: Any) -> None:
        for batch in batches([recipient.address for recipient in chosen]):
            rows = recipients.update().where(
                recipients.c.hold_id == self.hold.id, recipients.c.address.in_(batch)
            )
            self.connection.execute(rows.values(**values))

    def _close_or_open(self) -> None:
        waits = exists().where(recipients.c.hold_id == self.hold.id, unindexed_state.in_(WAITING))
        closed = {"closed": time.time(), "encrypted_from": None, "remind_at": None}
        values = _open(self.hold) if self.connection.scalar(waits.select()) else closed
        self.connection.execute(holds.update().where(holds.c.id == self.hold.id).values(**values))


@contextmanager
def changing(site: Site, hold_id: str) -> Iterator[Change]:
    with site.engine.begin() as connection:
        connection.execute(holds.update().where(holds.c.id == storable(hold_id)).values(size=holds.c.size))
        yield Change(connection, read(connection, hold_id))


def _open(hold: Hold) -> dict[str, Any]:
    return {"closed": None, "encrypted_from": canonical(hold.sender) if hold.encrypted else None}


def _add_recipients(connection: Connection, hold: Hold, fresh: Sequence[HeldRecipient]) -> None:
    now = time.time()
    rows = [
        {name: getattr(recipient, name) for name in HeldRecipient.__match_args__}
        | {"hold_id": hold.id, "position": position, "untold": now}
        for position, recipient in enumerate(fresh, len(hold.recipients))
    ]
    connection.execute(recipients.insert(), rows)
    shared = {"hold_id": hold.id, "message_key": hold.message_key, "outcome": "held", "at": now}
    connection.execute(decisions.decisions.insert(), [{**shared, "recipient": r.address} for r in fresh])
    codes = {r.address: ", ".join(reason["code"] for reason in r.verdict["reasons"]) for r in fresh}
    details = {address: f"from <{hold.sender}> {hold.message_id}: {why}" for address, why in codes.items()}
    audit.write(connection, GATEWAY, "held", hold.id, details)
