"""SIGKILL at random moments under load. scripts/soak runs this with many more kills."""

import contextlib
import os
import random
import re
import signal
import smtplib
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.gateway import PARTNER, POLICY, STRANGER, Serve, letter, send
from support.postfix import Postfix
from support.sink import Sink, free_port, wait_until

from sekisho.gateway import holds as gateway_holds
from sekisho.store import holds

KILLS = int(os.environ.get("SEKISHO_KILLS", 4))
CLIENTS = 4


def identity(raw):
    return re.search(rb"Message-ID: (<.*>)", raw)[1].decode()


def keep_sending(port, seed, acknowledged, done):
    """Like an MTA, it offers the same bytes until they are taken."""
    pick = random.Random(seed)
    while not done.is_set():
        recipients = pick.choice([[PARTNER], [PARTNER], [PARTNER, STRANGER], [STRANGER]])
        raw = letter(b"Figures of %d.\r\n" % pick.getrandbits(60) * pick.choice([1, 50, 2000]))
        while not done.is_set():
            with contextlib.suppress(smtplib.SMTPException, OSError):
                code = send(port, recipients, raw)[0]
                assert code < 500
                if code == 250:
                    acknowledged[identity(raw)] = recipients
                    break
            time.sleep(0.05)


@pytest.mark.parametrize("route", ["proxy", "filter", "milter"])
def test_no_acknowledged_recipient_is_lost(make_site, route):
    if route == "milter":
        pytest.importorskip("milter", reason="needs libmilter-dev and pip install '.[milter]'")
    pick, acknowledged, done = random.Random(route), {}, threading.Event()
    administrator = gateway_holds.Actor("admin", is_administrator=True)
    with contextlib.ExitStack() as stack:
        sink = stack.enter_context(Sink())
        postfix = None if route == "proxy" else stack.enter_context(Postfix(sink.port, route))
        gateway = postfix.gateway if postfix else {"proxy": f"127.0.0.1:{free_port()}", "relay": sink.address}
        site = make_site(policy=POLICY, gateway=gateway)
        serve = stack.enter_context(Serve(site))
        port = postfix.port if postfix else serve.port()

        with ThreadPoolExecutor(CLIENTS) as threads:
            clients = [threads.submit(keep_sending, port, n, acknowledged, done) for n in range(CLIENTS)]
            try:
                for kill in range(KILLS):
                    seen = len(sink.to(PARTNER))
                    wait_until(lambda seen=seen: len(sink.to(PARTNER)) > seen + 2, what="mail to flow again")
                    for hold in holds.page(site, state=holds.State.HELD, limit=3):
                        gateway_holds.approve(site, hold.id, administrator, wait=False)
                    time.sleep(pick.uniform(0, 0.2))
                    if kill % 8 == 3:
                        serve.kill()
                        serve.start()
                    else:
                        os.kill(pick.choice(wait_until(serve.children)), signal.SIGKILL)
            finally:
                done.set()
            for client in clients:
                client.result()
        wait_until(lambda: not postfix or not postfix.queued(), seconds=600, what="Postfix's queue to empty")
        serve.process.terminate()
        serve.process.wait(120)
        wait_until(lambda: not postfix or not postfix.queued(), what="the last releases")

    delivered = Counter((identity(d.raw), r) for d in sink.deliveries if d.sender for r in d.recipients)
    stored = list(holds.every(site, waiting=False))
    waiting = {(hold.message_id, r.address) for hold in stored for r in hold.having(*holds.WAITING)}
    approved = {hold.message_id for hold in stored if not hold.having(holds.State.HELD)}
    owed = {(message, recipient) for message, recipients in acknowledged.items() for recipient in recipients}
    lost = owed - delivered.keys() - waiting
    duplicates = sum(count - 1 for count in delivered.values())
    print(f"\n| {route} | {KILLS} | {len(acknowledged)} | {len(owed)} | {len(lost)} | {duplicates} |")
    assert owed and not lost
    assert {message for message, recipient in delivered if recipient == STRANGER} <= approved
    assert len(stored) == len({hold.message_id for hold in stored})
