"""Figures and charts of the traffic, and the state of the model."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from sekisho.detect.progress import model_status
from sekisho.store import bypass, holds, traffic
from sekisho.store.database import DAY
from sekisho.web.pages import signed_in
from sekisho.web.visit import Visit

PERIODS = (7, 30, 90)  # days
_COUNTS = ("messages", "held", "delayed", "monitored", "approved", "cancelled", "expired", "waited_seconds")


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    labels: Sequence[str]
    values: Sequence[int]

    @property
    def top(self) -> int:
        """A round number at or above the tallest bar, whose half is whole too."""
        tallest = max(*self.values, 2)
        scale: int = 10 ** math.floor(math.log10(tallest))
        tops = (round(step * scale) for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10))
        return next(top for top in tops if top >= tallest and top % 2 == 0)


def _duration(visit: Visit, seconds: float) -> str:
    if seconds >= 2 * DAY:
        return visit._("{count} days", count=round(seconds / DAY))
    if seconds >= 3600:
        return visit._("{count} h", count=f"{round(seconds / 3600, 1):g}")
    if seconds >= 60:
        return visit._("{count} min", count=round(seconds / 60))
    return visit._("{count} s", count=max(0, round(seconds)))


def _waits(visit: Visit, days: Sequence[traffic.Day]) -> Chart:
    bounds = [_duration(visit, seconds) for seconds in traffic.WAIT_CLASSES]
    labels = [visit._("≤{time}", time=bound) for bound in bounds] + [visit._(">{time}", time=bounds[-1])]
    counts = [sum(column) for column in zip(*(day.waits for day in days), strict=True)]
    return Chart(visit._("Time to decision"), labels, counts)


def _overview(visit: Visit) -> Response:
    site = visit.site
    period = next((days for days in PERIODS if str(days) == visit.query("days")), 30)
    days = traffic.daily(site, period)
    totals = Counter({name: sum(getattr(day, name) for day in days) for name in _COUNTS})
    dates = [visit._("{date:%b} {date.day}", date=day.date) for day in days]
    titles = {
        "messages": visit._("Messages"),
        "held": visit._("Held"),
        "cancelled": visit._("Cancelled (mistakes stopped)"),
    }
    if totals["monitored"] or site.settings.mode == "monitor":
        titles["monitored"] = visit._("Would have been stopped")
    waits = _waits(visit, days)
    decided = sum(waits.values)
    model = model_status(site)
    return visit.render(
        "overview.html",
        periods=PERIODS,
        period=period,
        totals=totals,
        waiting=holds.count_waiting(site),
        mean_wait=_duration(visit, totals["waited_seconds"] / decided) if decided else "–",
        charts={
            name: Chart(title, dates, [getattr(d, name) for d in days]) for name, title in titles.items()
        },
        waits=waits,
        model=model,
        model_age=_duration(visit, time.time() - model["trained_at"]) if model["trained_at"] else None,
        bypass=bypass.current(site),
    )


ROUTES = [signed_in("/overview", _overview)]
