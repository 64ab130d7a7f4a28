"""When the nightly training is due, and which node does it."""

from datetime import datetime, timedelta

from sekisho.store.database import DAY
from sekisho.store.leases import last_turn, take_turn
from sekisho.store.site import Site

_SAME_NIGHT = DAY / 2  # nodes may differ in their time zones


def next_training(site: Site, now: datetime) -> datetime:
    at = datetime.combine(now, datetime.strptime(site.settings.training.at, "%H:%M").time())
    return at if at > now else at + timedelta(days=1)


def take_night(site: Site, now: datetime) -> bool:
    """True for one caller among all nodes. A late turn counts as on time, so the next night is not lost."""
    return take_turn(site, _turn(site), _last_due(site, now), _SAME_NIGHT)


def was_night_missed(site: Site, now: datetime) -> bool:
    """Whether no node ran at the last `training.at`. Nights count from the first time that this is asked."""
    last = last_turn(site, _turn(site))
    if last is None:
        take_night(site, now)
        return False
    return _last_due(site, now) - last >= _SAME_NIGHT


def _last_due(site: Site, now: datetime) -> float:
    return (next_training(site, now) - timedelta(days=1)).timestamp()


def _turn(site: Site) -> str:
    return f"training at {site.settings.training.at}"
