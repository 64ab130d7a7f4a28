import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.held import ADMINISTRATOR, ITO, KATO, SENDER, new_raw, put_on_hold

from sekisho.detect.verdict import Decider
from sekisho.errors import SekishoError
from sekisho.gateway import holds, relay, release
from sekisho.gateway.holds import Actor, AlreadyDecided, NotAllowed
from sekisho.gateway.upkeep import run_due
from sekisho.mail.envelope import Envelope
from sekisho.mail.message import Obstacle, Unreadable
from sekisho.store import audit, decisions, traffic
from sekisho.store import holds as stored
from sekisho.store.database import DAY
from sekisho.store.hold_changes import changing
from sekisho.store.holds import State


def states(site, hold):
    return [recipient.state for recipient in stored.get(site, hold.id).recipients]


def history(site, hold):
    return [(entry.action, entry.actor) for entry in audit.entries(site, hold_id=hold.id)][::-1]


def at_once(count, act):
    start = threading.Barrier(count)

    def run(_):
        start.wait()
        try:
            return act()
        except SekishoError as error:
            return error

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))


def test_release_keeps_the_bytes_the_spelling_and_the_parameters(site, sink):
    raw = new_raw() + "社外秘\x00\r\n".encode()
    options = {"mail_options": ["RET=HDRS"], "recipient_options": {"Kato@Beta.example": ["NOTIFY=NEVER"]}}
    hold = put_on_hold(site, ["Kato@Beta.example", ITO], raw=raw, options=options)
    holds.approve(site, hold.id, ADMINISTRATOR, ["KATO@beta.example"])

    [delivery] = sink.deliveries
    assert (delivery.sender, delivery.raw) == (SENDER, raw)
    assert delivery.recipient_options == {"Kato@Beta.example": ["NOTIFY=NEVER"]}
    assert "RET=HDRS" in delivery.mail_options
    assert states(site, hold) == [State.RELEASED, State.HELD]
    assert history(site, hold)[-2:] == [("approved", "cli:root"), ("released", "gateway")]


def test_twenty_simultaneous_approvals_deliver_once(site, sink):
    hold = put_on_hold(site)
    outcomes = at_once(20, lambda: holds.approve(site, hold.id, ADMINISTRATOR))
    assert sum(isinstance(outcome, AlreadyDecided) for outcome in outcomes) == 19
    assert len(sink.to(KATO)) == 1


def test_a_retry_makes_no_second_hold_even_at_once_or_after_the_decision(site):
    raw = new_raw()
    [hold_id] = {hold.id for hold in at_once(4, lambda: put_on_hold(site, raw=raw))}
    holds.cancel(site, hold_id, ADMINISTRATOR)

    assert stored.known(site, holds.retry_key(Envelope(SENDER, (ITO,)), raw)) == {KATO}
    assert states(site, put_on_hold(site, raw=raw)) == [State.CANCELLED]
    wider = put_on_hold(site, [KATO, ITO], raw=raw)
    assert (wider.id, states(site, wider)) == (hold_id, [State.CANCELLED, State.HELD])
    assert stored.count_waiting(site) == traffic.daily(site, 2)[0].held + traffic.daily(site, 2)[1].held == 1


def test_the_same_bytes_without_a_message_id_are_a_retry_only_under_the_same_queue_id():
    envelope, daily = Envelope(SENDER, (KATO,)), b"Subject: Backup done\r\n\r\nMessage-ID: in the body\r\n"
    assert holds.retry_key(envelope, daily, "A1") != holds.retry_key(envelope, daily, "B2")
    raw = new_raw()
    assert holds.retry_key(envelope, raw, "A1") == holds.retry_key(envelope, raw, "B2")


def test_a_withdrawn_hold_is_no_mistake_and_its_message_may_come_again(site, sink):
    raw = new_raw()
    hold = put_on_hold(site, raw=raw)
    holds.withdraw(site, hold.id, "552 too large")
    run_due(site)
    assert (sink.deliveries, decisions.cancelled(site), stored.count_waiting(site)) == ([], set(), 0)
    assert put_on_hold(site, raw=raw).id != hold.id


def test_a_release_waits_visibly_for_a_dead_relay(site, sink):
    hold = put_on_hold(site)
    sink.stop()
    holds.approve(site, hold.id, ADMINISTRATOR)
    [[waiting]] = [found.recipients for found in stored.page(site)]
    assert (waiting.state, waiting.attempts) == (State.RELEASING, 1)
    assert "not available" in waiting.reply

    sink.start()
    run_due(site, waiting.due - 1)
    assert not sink.to(KATO)
    at_once(3, lambda: run_due(site, waiting.due + 1))
    assert (len(sink.to(KATO)), stored.page(site)) == (1, [])


def test_each_refusal_is_retried_or_reported(site, sink):
    sink.refusals = {KATO: "550 5.1.1 No such user", ITO: "450 4.2.0 Busy"}
    hold = put_on_hold(site, [KATO, ITO, "ueda@delta.example"])
    holds.approve(site, hold.id, ADMINISTRATOR)
    assert states(site, hold) == [State.REFUSED, State.RELEASING, State.RELEASED]

    sink.refusals = {}
    run_due(site, time.time() + 60)
    assert states(site, hold) == [State.REFUSED, State.RELEASED, State.RELEASED]
    [notice] = sink.to(SENDER)
    assert b"No such user" in notice.raw
    assert decisions.withheld(site) == {(hold.message_key, KATO)}

    holds.approve(site, hold.id, ADMINISTRATOR)
    assert [len(sink.to(address)) for address in (KATO, ITO, "ueda@delta.example")] == [1, 1, 1]


def test_a_release_that_is_deferred_for_as_long_as_a_hold_lasts_is_returned(new_site, sink):
    site = new_site(holds={"expire_days": 1e-9})
    sink.refusals[KATO] = "450 4.2.0 Busy"
    hold = holds.approve(site, put_on_hold(site).id, ADMINISTRATOR)
    run_due(site)
    assert states(site, hold) == [State.REFUSED]
    assert b"Busy" in sink.to(SENDER)[0].raw


def test_a_claim_left_by_a_crash_is_taken_over_only_when_it_runs_out(site, sink):
    hold = holds.approve(site, put_on_hold(site).id, ADMINISTRATOR, wait=False)
    with changing(site, hold.id) as change:
        claim = release.claim(site, change, change.hold.recipients)
    with pytest.raises(AlreadyDecided, match="being released"):
        holds.cancel(site, hold.id, ADMINISTRATOR)
    run_due(site, claim.until - 1)
    assert not sink.to(KATO)
    run_due(site, claim.until + 1)
    assert len(sink.to(KATO)) == 1


def test_a_database_that_restarts_just_after_sending_causes_no_second_copy(
    make_site, postgresql, sink, monkeypatch
):
    site = make_site(database=postgresql.new_database(), gateway={"relay": sink.address})
    hold, send, restart = put_on_hold(site), relay.send, threading.Timer(1, postgresql.start)

    def send_then_crash(*arguments):
        replies = send(*arguments)
        postgresql.stop()
        restart.start()
        return replies

    monkeypatch.setattr(relay, "send", send_then_crash)
    try:
        holds.approve(site, hold.id, ADMINISTRATOR)
    finally:
        restart.join()
    assert (states(site, hold), len(sink.to(KATO))) == ([State.RELEASED], 1)


@pytest.mark.parametrize("rare", [0, 5000])
def test_holds_are_found_by_state_either_way(site, monkeypatch, rare):
    monkeypatch.setattr(stored, "_RARE", rare)
    partly, whole = put_on_hold(site, [KATO, ITO]), put_on_hold(site)
    holds.cancel(site, partly.id, ADMINISTRATOR, [ITO])
    for state, found in ((State.HELD, [whole, partly]), (State.CANCELLED, [partly]), (State.EXPIRED, [])):
        assert [hold.id for hold in stored.page(site, state=state)] == [hold.id for hold in found]


def test_only_an_approver_releases_what_needs_one(site, sink):
    hold = put_on_hold(site, decider=Decider.APPROVER, approvers=("boss@example.co.jp", SENDER))
    for actor in (
        Actor("Sato@example.co.jp"),
        Actor(SENDER, is_administrator=True),
        Actor("x@example.co.jp"),
    ):
        with pytest.raises(NotAllowed):
            holds.approve(site, hold.id, actor)
    with pytest.raises(NotAllowed):
        holds.cancel(site, hold.id, Actor("x@example.co.jp"))
    assert not sink.deliveries
    assert states(site, holds.approve(site, hold.id, Actor("boss@example.co.jp"))) == [State.RELEASED]

    own = put_on_hold(site, decider=Decider.APPROVER)
    assert states(site, holds.cancel(site, own.id, Actor(SENDER))) == [State.CANCELLED]


def test_choosing_nobody_or_a_stranger_changes_nothing(site):
    hold = put_on_hold(site)
    for addresses in ([], [KATO, ITO]):
        with pytest.raises(SekishoError):
            holds.approve(site, hold.id, ADMINISTRATOR, addresses)
    assert states(site, hold) == [State.HELD]


def test_a_delay_fires_once_unless_cancelled(site, sink):
    delayed, cancelled = (
        put_on_hold(site, [to], decider=Decider.TIMER, delay_minutes=5) for to in (KATO, ITO)
    )
    holds.cancel(site, cancelled.id, Actor(SENDER))
    run_due(site, delayed.created + 299)
    assert not sink.to(KATO)
    at_once(4, lambda: run_due(site, time.time() + 301))
    assert (len(sink.to(KATO)), sink.to(ITO)) == (1, [])
    assert not decisions.approved(site, SENDER, KATO, "quote")


def test_a_hold_is_announced_reminded_and_returned_once_each(site, sink):
    hold = put_on_hold(site)
    for hours, notices in ((0, 1), (3, 1), (5, 2), (6, 2), (200, 3), (241, 4), (242, 4)):
        at_once(3, lambda hours=hours: run_due(site, time.time() + hours * 3600))
        assert len(sink.to(SENDER)) == notices
    assert history(site, hold) == [("held", "gateway"), ("expired", "gateway")]
    assert KATO.encode() in sink.to(SENDER)[-1].raw
    assert not sink.to(KATO)


def test_a_password_shares_the_fate_of_its_file(site, sink):
    file = put_on_hold(site, [KATO, ITO], unreadable=(Unreadable("a.zip", Obstacle.ENCRYPTED),))
    put_on_hold(site)
    waiting = [(SENDER, to, file.id, file.created) for to in (ITO, KATO)]
    assert sorted(stored.waiting_encrypted(site, SENDER)) == sorted(stored.waiting_encrypted(site)) == waiting

    holds.approve(site, file.id, ADMINISTRATOR, [KATO])
    password = put_on_hold(site, [KATO, ITO], follows=file.id)
    run_due(site, time.time() + 1)
    assert states(site, password) == [State.RELEASED, State.HELD]
    holds.cancel(site, file.id, ADMINISTRATOR)
    run_due(site)
    assert states(site, password) == [State.RELEASED, State.CANCELLED]
    assert stored.waiting_encrypted(site) == []


def test_decisions_outlive_the_mail_and_its_record(site):
    hold = put_on_hold(site, [KATO, ITO])
    assert decisions.withheld(site) == {(hold.message_key, KATO), (hold.message_key, ITO)}
    holds.approve(site, hold.id, Actor(SENDER), [KATO])
    holds.cancel(site, hold.id, Actor(SENDER))
    assert [decisions.approved(site, SENDER, to, "quote") for to in (KATO, ITO)] == [True, False]
    assert not decisions.approved(site, SENDER, KATO, "another thread")
    decisions.forget(site, [KATO])
    assert not decisions.approved(site, SENDER, KATO, "quote")

    run_due(site, time.time() + 29 * DAY)
    assert holds.view(site, hold.id, ADMINISTRATOR)
    run_due(site, time.time() + 31 * DAY)
    assert (stored.raw(site, hold.id), stored.get(site, hold.id).subject) == (None, "Quote")
    run_due(site, time.time() + 401 * DAY)
    assert stored.page(site, waiting=False) == []
    assert ("viewed", "cli:root") in history(site, hold)
    run_due(site, time.time() + 1831 * DAY)
    assert history(site, hold) == []
    assert decisions.withheld(site) == decisions.cancelled(site) == {(hold.message_key, ITO)}


def test_retention_spares_mail_that_waits(new_site):
    site = new_site(retention={"mail_days": 0})
    hold = put_on_hold(site, [KATO, ITO])
    holds.cancel(site, hold.id, ADMINISTRATOR, [KATO])
    run_due(site, time.time() + 9 * DAY)
    assert stored.raw(site, hold.id)


def test_search_ignores_case_and_width_and_has_no_wildcards(site):
    odd = put_on_hold(site, subject="ＡＢＣ 見積 100% \x00\udc80")
    other = put_on_hold(site, [ITO], subject="abc 1000")
    for search, found in (
        ("abc", [other, odd]),
        ("見積 Abc", [odd]),
        ("100%", [odd]),
        ("_", []),
        ("ITO@", [other]),
    ):
        assert [hold.id for hold in stored.page(site, search=search)] == [hold.id for hold in found]
    assert [hold.id for hold in stored.page(site, before=other)] == [odd.id]
    with pytest.raises(stored.UnknownHold):
        holds.approve(site, "\x00' OR 1=1", ADMINISTRATOR)
