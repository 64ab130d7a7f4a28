"""All that happens to holds with the passing of time. Any number of processes and nodes may run it."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable

from sekisho.detect.verdict import Decider
from sekisho.errors import SekishoError
from sekisho.gateway import notices, outbox, release
from sekisho.store import audit, holds, retention
from sekisho.store.hold_changes import GATEWAY, changing
from sekisho.store.holds import HeldRecipient, State
from sekisho.store.leases import take_turn
from sekisho.store.site import Site
from sekisho.store.surges import surges

log = logging.getLogger(__name__)

# Each step leaves the rest of a backlog for the next round, so that no step starves the others.
_HOLDS_PER_STEP = 200
_SECONDS_PER_STEP = 5


def run_due(site: Site, now: float | None = None) -> None:
    """Call it every second or so. It raises the first failure, after every step has had its turn."""
    failures = []
    for step in (_end_waits, _follow, _release, _tell, _remind, _alert, _send_notices, _erase):
        try:
            step(site, now or time.time())
        except SekishoError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def follow_up(site: Site, hold_ids: Iterable[str]) -> None:
    """What `run_due` would soon do about decisions on these holds, for when `serve` may not be running."""
    for follower in _follow(site, time.time()):
        release.send_due(site, follower, time.time())
    for hold_id in hold_ids:
        _tell_one(site, hold_id, time.time())
    outbox.flush(site)


def _each(site: Site, hold_ids: Iterable[str], act: Callable[[Site, str, float], None], now: float) -> None:
    deadline = time.monotonic() + _SECONDS_PER_STEP
    for hold_id in hold_ids:
        try:
            act(site, hold_id, now)
        except SekishoError:
            raise
        except Exception:  # a fault with one hold must not stop the clock for the others
            log.exception("upkeep of hold %s failed", hold_id)
        if time.monotonic() > deadline:
            return


def _end_waits(site: Site, now: float) -> None:
    _each(site, holds.due(site, State.HELD, now, _HOLDS_PER_STEP), _end_wait, now)


def _end_wait(site: Site, hold_id: str, now: float) -> None:
    with changing(site, hold_id) as change:
        due = [r for r in change.hold.having(State.HELD) if (r.due or 0) <= now]
        if delayed := [r for r in due if r.verdict["decider"] == Decider.TIMER]:
            change.decide(delayed, State.RELEASING, GATEWAY, by_person=False, note="the delay ended")
        if undecided := [r for r in due if r.verdict["decider"] != Decider.TIMER]:
            change.decide(undecided, State.EXPIRED, GATEWAY, by_person=False, note="returned to the sender")


def _follow(site: Site, now: float) -> list[str]:
    followers = holds.followers(site)
    for hold_id, address, fate in followers:
        state = {State.RELEASED: State.RELEASING, State.EXPIRED: State.EXPIRED}.get(fate, State.CANCELLED)
        with changing(site, hold_id) as change:
            if chosen := [r for r in change.hold.having(State.HELD) if r.address == address]:
                note = f"follows hold {chosen[0].follows}"
                change.decide(chosen, state, GATEWAY, by_person=False, note=note)
    return [hold_id for hold_id, _, _ in followers]


def _release(site: Site, now: float) -> None:
    _each(site, holds.due(site, State.RELEASING, now, _HOLDS_PER_STEP), release.send_due, now)


def _tell(site: Site, now: float) -> None:
    _each(site, holds.untold(site, _HOLDS_PER_STEP), _tell_one, now)


def _tell_one(site: Site, hold_id: str, now: float) -> None:
    """The mark is cleared only after the notice is in the outbox, which ignores one that it already has."""
    hold = holds.get(site, hold_id)
    untold = [recipient for recipient in hold.recipients if recipient.untold]
    groups: defaultdict[tuple[State, str], list[HeldRecipient]] = defaultdict(list)
    for recipient in untold:
        groups[recipient.state, recipient.decided_by or GATEWAY].append(recipient)
    for (state, actor), group in groups.items():
        if state is State.HELD:
            notices.held(site, hold)
        elif state is State.REFUSED:
            notices.refused(site, hold, {recipient.address: recipient.reply for recipient in group})
        else:
            notices.returned(site, hold, [r.address for r in group], actor, expired=state is State.EXPIRED)
    if untold:
        with changing(site, hold_id) as change:
            change.told(untold)


def _remind(site: Site, now: float) -> None:
    _each(site, holds.to_remind(site, now, _HOLDS_PER_STEP), _remind_one, now)


def _remind_one(site: Site, hold_id: str, now: float) -> None:
    hold = holds.get(site, hold_id)
    times = sorted(hold.created + hours * 3600 for hours in site.settings.holds.remind_hours)
    passed = sum(at <= now for at in times)  # after an outage, only the latest is sent
    if passed and any(r.verdict["decider"] != Decider.TIMER for r in hold.having(State.HELD)):
        notices.remind(site, hold, passed)
    with changing(site, hold_id) as change:
        change.remind_next(times[passed] if passed < len(times) and change.hold.having(State.HELD) else None)


def _alert(site: Site, now: float) -> None:
    if not take_turn(site, "surge check", now, 60):
        return
    for surge in surges(site, now):
        if take_turn(site, f"alert of {surge.kind}", now, site.settings.alerts.quiet_hours * 3600):
            log.warning("surge: %s", surge.en)
            notices.alert(site, f"surge-{surge.kind}", surge.en, surge.ja)
            audit.record(site, GATEWAY, "alert", detail=surge.en)


def _send_notices(site: Site, now: float) -> None:
    outbox.flush(site)


def _erase(site: Site, now: float) -> None:
    if take_turn(site, "retention", now, 3600):
        retention.erase_old(site, now)
