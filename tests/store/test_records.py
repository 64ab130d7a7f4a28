import csv
import io
import time

import pytest
from support.held import ADMINISTRATOR, KATO, SENDER, put_on_hold

from sekisho.detect.verdict import Decider
from sekisho.errors import SekishoError
from sekisho.gateway import holds
from sekisho.gateway.upkeep import run_due
from sekisho.store import audit, bypass, database, traffic
from sekisho.store.leases import LeaseTaken, lease, take_turn
from sekisho.store.surges import surges


def test_the_export_is_whole_and_holds_no_formula(site, monkeypatch):
    monkeypatch.setattr(audit, "_PAGE", 2)
    details = ["=1+1", " @SUM(A1)", "a\r\n=b", "＝1", "見積;=1"]
    for detail in details:
        audit.record(site, "-actor", "viewed", detail=detail)
    rows = list(csv.reader(io.StringIO("".join(audit.csv_lines(audit.entries(site))))))
    assert [row[5] for row in rows[:0:-1]] == ["'=1+1", "' @SUM(A1)", "a =b", "'＝1", "見積;=1"]
    assert rows[1][1] == "'-actor"
    assert [entry.detail for entry in audit.page(site, search="sum")] == [" @SUM(A1)"]


def test_days_add_up_traffic_and_decisions(site):
    tally = traffic.Tally()
    for _ in range(2):
        tally.count("messages")
        tally.flag(traffic.Flagged(SENDER, "<1@x>", "Quote", [{"address": KATO}], monitored=True))
        tally.flush(site)
    with site.engine.begin() as connection:
        traffic.add(connection, {"messages": 7}, time.time() - 3 * database.DAY)
    holds.cancel(site, put_on_hold(site).id, ADMINISTRATOR)

    days = traffic.daily(site, 5)
    today = days[-2:]  # midnight may just have passed
    assert sum(day.messages for day in days[:-2]) == 7
    assert [sum(getattr(day, n) for day in today) for n in ("messages", "monitored", "cancelled")] == [
        2,
        2,
        1,
    ]
    assert sum(sum(day.waits) for day in days) == 1
    assert len(traffic.flagged(site, monitored=True, search="kato")) == 2
    assert traffic.flagged(site, monitored=False) == []


def test_a_locked_database_is_one_line_and_loses_no_counts(make_site, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    site, tally = make_site(), traffic.Tally()
    tally.count("deferred")
    with site.engine.begin() as other:
        database.take_turns(other)
        for act in (lambda: tally.flush(site), lambda: put_on_hold(site)):
            with pytest.raises(SekishoError, match=r"sekisho\.db: database is locked$"):
                act()
    tally.flush(site)
    assert traffic.totals(site, 0) == {"deferred": 1}


def test_a_surge_alerts_once_and_delays_are_no_surge(new_site, sink):
    site = new_site(alerts={"holds": 2})
    for _ in range(2):
        put_on_hold(site, decider=Decider.TIMER, delay_minutes=60)
    assert surges(site, time.time()) == []
    for _ in range(2):
        put_on_hold(site)
    for minutes in (0, 2, 4):
        run_due(site, time.time() + 60 * minutes)
    assert len(sink.to("postmaster@example.co.jp")) == len(audit.page(site, search="alert")) == 1

    with site.engine.begin() as connection:
        traffic.add(connection, {"messages": 1000, "deferred": 20})
    assert [surge.kind for surge in surges(site, time.time())] == ["deferrals"]


def test_the_bypass_is_audited_and_ends_by_itself(site):
    bypass.start(site, "cli:root", "model is broken", 60)
    assert bypass.current(site).reason == "model is broken"
    assert [bypass.stop(site, "cli:root") for _ in range(2)] == [True, False]
    assert [entry.action for entry in audit.page(site)] == ["bypass-off", "bypass-on"]
    bypass.start(site, "cli:root", "briefly", 1e-9)
    assert bypass.current(site) is None
    for minutes in (0, 1441, float("nan")):
        with pytest.raises(SekishoError, match="at most 1440"):
            bypass.start(site, "cli:root", "why", minutes)


def test_one_holder_of_a_lease_and_one_taker_of_a_turn(site):
    with lease(site, "training"), lease(site, "other"), pytest.raises(LeaseTaken), lease(site, "training"):
        pass
    with lease(site, "training"):
        assert [take_turn(site, "night", now, 100) for now in (0, 99, 100, 150)] == [True, False, True, False]
