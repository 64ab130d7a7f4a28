"""Two real gateways on one PostgreSQL, in front of one relay."""

import itertools
import smtplib
import threading
import time
from collections import Counter
from contextlib import suppress

import pytest
from support.gateway import PARTNER, STRANGER, Serve, letter, send
from support.held import ADMINISTRATOR
from support.postgresql import PostgreSQL
from support.sink import free_port, wait_until

from sekisho.errors import SekishoError
from sekisho.gateway import holds
from sekisho.store import audit
from sekisho.store import holds as stored
from sekisho.store.holds import State

DELAYED = "ueda@delayed.example"
RULES = [
    {"name": "doubt", "recipients": ["held.example"], "action": "hold"},
    {"name": "pause", "recipients": ["delayed.example"], "action": "delay", "minutes": 0.01},
]


def test_one_gateway_killed_and_the_database_restarted_lose_nothing(make_site, sink):
    with PostgreSQL() as database:
        url = database.new_database()
        nodes = {
            name: make_site(
                database=url,
                gateway={
                    "proxy": f"127.0.0.1:{free_port()}",
                    "relay": sink.address,
                    "hostname": name,
                    "workers": 1,
                },
                holds={"retry_seconds": 0.2, "takeover_seconds": 30},
                notices={"enabled": False},
                policy={"rules": RULES},
            )
            for name in ("victim", "survivor")
        }
        site = nodes["survivor"]
        acknowledged, answers, enough = [], Counter(), threading.Event()

        def act_as_an_mta(ports):
            """Tries one gateway after the other until one takes the message."""
            while not enough.is_set():
                raw = letter()
                while True:
                    code = 421
                    with suppress(OSError, smtplib.SMTPException):
                        code, _ = send(next(ports), [PARTNER, STRANGER, DELAYED], raw)
                    answers[code // 100] += 1
                    if code == 250:
                        break
                    time.sleep(0.1)
                acknowledged.append(raw)

        def approve_all():
            """Only approves: the gateways race each other to send."""
            for hold in stored.every(site, state=State.HELD):
                if STRANGER in {recipient.address for recipient in hold.having(State.HELD)}:
                    holds.approve(site, hold.id, ADMINISTRATOR, [STRANGER], wait=False)

        def go_on_for(count):
            goal = len(acknowledged) + count

            def reached():
                with suppress(SekishoError):
                    approve_all()
                return len(acknowledged) >= goal

            wait_until(reached, 300, "more mail to pass")

        with Serve(nodes["victim"]) as victim, Serve(site) as survivor:
            ports = itertools.cycle([victim.port(), survivor.port()])
            clients = [threading.Thread(target=act_as_an_mta, args=(ports,), daemon=True) for _ in range(3)]
            for client in clients:
                client.start()
            try:
                while not any(d.helo.endswith(".victim") for d in sink.to(DELAYED)):
                    go_on_for(10)
                victim.kill()
                go_on_for(15)
                database.stop()
                time.sleep(2)
                database.start()
                go_on_for(15)
            finally:
                enough.set()
            for client in clients:
                client.join(120)
            approve_all()

            wait_until(lambda: not stored.count_waiting(site), 300, "every hold to be released")

        assert set(answers) == {2, 4}
        assert len(stored.page(site, waiting=False, limit=10_000)) == len(acknowledged)
        for recipient in (STRANGER, DELAYED):
            by_node = Counter((d.raw, d.helo.rpartition(".")[2]) for d in sink.to(recipient))
            assert {raw for raw, _ in by_node} == set(acknowledged)
            assert max(by_node.values()) == 1
            assert len(by_node) <= len(acknowledged) + 1  # the victim had at most one release in flight
            print(f"{recipient}: {len(acknowledged)} acknowledged, {len(sink.to(recipient))} released")
        passed = b"".join(delivery.raw for delivery in sink.to(PARTNER))
        assert all(raw in passed for raw in acknowledged)
        approvals = Counter((e.hold_id, e.recipient) for e in audit.entries(site, search="approved"))
        assert set(approvals.values()) == {1}


def test_look_ups_outlive_a_restart_of_the_database_and_tell_of_its_absence(make_site):
    with PostgreSQL() as database:
        site = make_site(database=database.new_database())
        assert stored.known(site, "key") == set()
        database.stop()
        database.start()
        assert stored.known(site, "key") == set()
        database.stop()
        with pytest.raises(SekishoError, match="cannot use the database"):
            stored.known(site, "key")
        database.start()
        assert stored.known(site, "key") == set()
