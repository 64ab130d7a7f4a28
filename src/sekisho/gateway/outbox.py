"""Hands waiting notices to the relay. Any number of processes and nodes may: each notice is claimed first."""

import logging
import time

from sekisho.gateway import notices, relay
from sekisho.store import audit, holds, outbox
from sekisho.store.database import DAY
from sekisho.store.hold_changes import GATEWAY
from sekisho.store.holds import State
from sekisho.store.leases import take_turn
from sekisho.store.outbox import Notice
from sekisho.store.site import Site

log = logging.getLogger(__name__)

_SECONDS_PER_CALL = 5
_LIMITED_SECONDS = 300
_KEY_DAYS = 7  # MTAs give up retrying after five


def flush(site: Site) -> None:
    """Sends what is due, for a few seconds at most. A dead relay is no error: the notices wait."""
    settings = site.settings
    deadline = time.monotonic() + _SECONDS_PER_CALL
    while time.monotonic() < deadline and (notice := outbox.claim(site, settings.holds.takeover_seconds)):
        if _is_stale(site, notice):
            outbox.finish(site, notice.key, sent=False)
        elif outbox.sent_since(site, notice.recipient, time.time() - 3600) >= settings.notices.hourly_limit:
            outbox.postpone_recipient(site, notice, _LIMITED_SECONDS)
        else:
            _send(site, notice)
        if take_turn(site, "outbox pruning", time.time(), 3600):
            outbox.prune(site, time.time() - _KEY_DAYS * DAY)


def _is_stale(site: Site, notice: Notice) -> bool:
    """Whether it asks for a decision that has been made since."""
    try:
        return notice.hold_id is not None and not holds.get(site, notice.hold_id).having(State.HELD)
    except holds.UnknownHold:
        return True


def _send(site: Site, notice: Notice) -> None:
    # From the null sender, so that no bounce or auto-reply answers it (RFC 3834 3.3).
    reply = relay.send(site, "", [notice.recipient], notice.raw)[notice.recipient]
    if reply.accepted:
        outbox.finish(site, notice.key, sent=True)
    elif reply.permanent:
        _give_up(site, notice, str(reply))
    else:
        log.warning("a notice to %s waits: %s", notice.recipient, reply)
        outbox.postpone(site, notice, site.settings.holds.retry_after(notice.attempts + 1))


def _give_up(site: Site, notice: Notice, reply: str) -> None:
    log.error("the relay refused a notice to %s: %s", notice.recipient, reply)
    audit.record(
        site, GATEWAY, "notice-refused", hold_id=notice.hold_id or "", detail=f"{notice.recipient}: {reply}"
    )
    if notice.recipient != notices.administrator(site):
        command = f"sekisho held list --all --search {notice.hold_id}" if notice.hold_id else "sekisho audit"
        notices.alert(
            site,
            f"refused {notice.recipient}",
            f"A notice could not be sent to {notice.recipient}, who may not know that mail was held or "
            f"not sent.\nThe relay said: {reply}\nSee: {command}",
            f"{notice.recipient} に通知を送れませんでした。保留や不達に気づかないおそれがあります。\n"
            f"リレーの応答: {reply}\n確認: {command}",
        )
    outbox.finish(site, notice.key, sent=False)
