"""The proxy's SMTP, spoken to directly."""

import contextlib
import random
import time
from types import SimpleNamespace

import pytest
from support.gateway import (
    COLLEAGUE,
    PARTNER,
    POLICY,
    SENDER,
    STRANGER,
    Dialogue,
    letter,
    proxy_in_thread,
    send,
)
from support.sink import Sink, wait_until

from sekisho.gateway import holds as gateway_holds
from sekisho.gateway import outbox
from sekisho.gateway.proxy_session import Session
from sekisho.store import bypass, corpus, holds, traffic

ADMINISTRATOR = gateway_holds.Actor("admin", is_administrator=True)
FROM_OUTSIDE = ["XFORWARD ADDR=203.0.113.9"]
SECRET = "社外秘\r\n".encode()
UTF8 = "Content-Type: text/plain; charset=utf-8\r\n"


@pytest.fixture
def start(make_site):
    with contextlib.ExitStack() as stack:

        def start(policy=POLICY, gateway=(), **settings):
            sink = stack.enter_context(Sink())
            site = make_site(gateway={"relay": sink.address, **dict(gateway)}, policy=policy, **settings)
            port = stack.enter_context(proxy_in_thread(site))
            return SimpleNamespace(sink=sink, site=site, port=port, holds=lambda: list(holds.every(site)))

        yield start


@pytest.fixture
def proxy(start):
    return start()


def test_offers_what_postfix_needs(proxy):
    with Dialogue(proxy.port) as client:
        client.say("EHLO test")
        offered = {line[4:].split()[0] for line in client.replies[0].splitlines()}
    assert offered >= {"PIPELINING", "SIZE", "8BITMIME", "SMTPUTF8", "DSN", "XFORWARD"}


def test_the_envelope_passes_as_spelled_also_across_a_hold(proxy):
    quoted, held = '"Kato >Jiro"@Alpha.example', "森@held.example"
    options = ["BODY=8BITMIME", "SMTPUTF8", "RET=HDRS", "ENVID=aB+2Bc"]
    wishes = {quoted: ["NOTIFY=SUCCESS,DELAY", "ORCPT=rfc822;Kato@alpha.example"], held: ["NOTIFY=NEVER"]}
    raw = letter("本文\r\n".encode(), UTF8)
    with Dialogue(proxy.port) as client:
        assert client.say(
            "EHLO test",
            "XFORWARD ADDR=10.1.1.1 NAME=pc.example.co.jp",
            "XFORWARD IDENT=Q1",
            f"MAIL FROM:<> {' '.join(options)}",
            *(f"RCPT TO:<{address}> {' '.join(words)}" for address, words in wishes.items()),
            "DATA",
        ) == [250] * 6 + [354]
        assert client.say(raw + b".", "QUIT") == [250, 221]
    (hold,) = proxy.holds()
    gateway_holds.approve(proxy.site, hold.id, ADMINISTRATOR)
    assert [(d.sender, d.mail_options, d.recipient_options, d.raw) for d in proxy.sink.deliveries] == [
        ("", options, {address: words}, raw) for address, words in wishes.items()
    ]
    assert proxy.sink.deliveries[0].xforward == {
        "ADDR": "10.1.1.1",
        "NAME": "pc.example.co.jp",
        "IDENT": "Q1",
    }
    assert hold.queue_id == "Q1"


def test_any_bytes_pass_unchanged_wherever_reads_split_them(proxy, monkeypatch):
    monkeypatch.setattr(Session, "line_length_limit", 64)
    pick = random.Random(1)
    pieces = [b"\r\n", b"\r\n.", b"\r\n..", b"x.", b"\rx", b"\nx", b"\x00\xff", b"y" * 70]
    messages = [b"", b".\r\n", letter(b"z" * 200_000 + b"\r\n")]
    messages += [b"".join(pick.choices(pieces, k=60)) + b"x\r\n" for _ in range(40)]
    messages = [raw.replace(b".\rx", b"x").replace(b".\nx", b"x") for raw in messages]
    with Dialogue(proxy.port) as client:
        client.socket.setsockopt(6, 1, 1)  # TCP_NODELAY
        for raw in messages:
            wire = (b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:]
            client.begin(COLLEAGUE)
            while wire:
                size = pick.randint(1, 40 + len(wire) // 8)
                client.socket.sendall(wire[:size])
                wire = wire[size:]
            assert client.say(".") == [250]
    assert [delivery.raw for delivery in proxy.sink.deliveries] == messages


@pytest.mark.parametrize("false_end", [b"\n.\n", b"\n.\r\n", b"\r.\r\n", b"\r\n.\n", b"\r.\r"])
def test_only_crlf_dot_crlf_ends_data(proxy, false_end):
    rest = f"MAIL FROM:<{SENDER}>\r\nRCPT TO:<{STRANGER}>\r\nDATA\r\nsecond\r\n".encode()
    with Dialogue(proxy.port) as client:
        assert client.begin(PARTNER).say(letter(b"first" + false_end + rest) + b".", "QUIT") == [250, 221]
    (delivery,) = proxy.sink.deliveries
    assert delivery.recipients == [PARTNER] and delivery.raw.endswith(rest)


def test_a_thousand_recipients_and_then_the_limit(start):
    proxy = start(gateway={"max_recipients": 1000})
    many = [f"person{n}@example.co.jp" for n in range(999)]
    with Dialogue(proxy.port) as client:
        commands = [f"RCPT TO:<{address}>" for address in (*many, STRANGER, PARTNER)]
        assert client.say("EHLO t", f"MAIL FROM:<{SENDER}>", *commands, "DATA") == [250] * 1002 + [452, 354]
        assert client.say(letter() + b".") == [250]
    assert [delivery.recipients for delivery in proxy.sink.deliveries] == [many]
    assert len(proxy.holds()) == 1


def test_the_relays_refusals_come_back_for_each_recipient(proxy):
    proxy.sink.refusals = {PARTNER: "550 5.1.1 Unknown", STRANGER: "450 4.2.0 Busy"}
    with Dialogue(proxy.port) as client:
        commands = [f"RCPT TO:<{address}>" for address in (PARTNER, STRANGER, COLLEAGUE)]
        assert client.say("EHLO t", f"MAIL FROM:<{SENDER}>", *commands, "DATA")[2:] == [550, 450, 250, 354]
        assert client.say(letter() + b".") == [250]
    assert [delivery.recipients for delivery in proxy.sink.deliveries] == [[COLLEAGUE]]
    assert not proxy.holds()


@pytest.mark.parametrize(("decide", "copies"), [(gateway_holds.approve, 1), (gateway_holds.cancel, 0)])
def test_a_retry_neither_holds_nor_delivers_again(proxy, decide, copies):
    raw = letter()
    proxy.sink.refusals = {"DATA": "451 4.3.0 Later"}
    assert [send(proxy.port, [PARTNER, STRANGER], raw)[0] for _ in range(2)] == [451, 451]
    proxy.sink.refusals = {}
    (hold,) = proxy.holds()
    decide(proxy.site, hold.id, ADMINISTRATOR)
    assert send(proxy.port, [PARTNER, STRANGER], raw)[0] == 250
    assert (len(proxy.sink.to(PARTNER)), len(proxy.sink.to(STRANGER)), proxy.holds()) == (1, copies, [])


def test_a_recipient_refused_only_at_the_second_asking_defers_the_message(proxy):
    with Dialogue(proxy.port) as client:
        client.begin(PARTNER, COLLEAGUE, STRANGER)
        proxy.sink.refusals = {PARTNER: "550 5.1.1 Unknown"}
        assert client.say(letter() + b".") == [451]
    assert not proxy.sink.deliveries and len(proxy.holds()) == 1


def test_a_message_that_bounces_leaves_no_hold(proxy):
    proxy.sink.refusals = {"DATA": "554 5.7.1 Virus"}
    assert send(proxy.port, [PARTNER, STRANGER], letter()) == (554, "5.7.1 Virus")
    assert not proxy.holds()


def test_a_dead_relay_defers_until_it_is_back(proxy):
    assert send(proxy.port, [PARTNER], letter())[0] == 250
    proxy.sink.stop()
    assert send(proxy.port, [PARTNER], letter())[0] == 451
    proxy.sink.start()
    assert send(proxy.port, [PARTNER], letter())[0] == 250
    assert len(proxy.sink.deliveries) == 2


def test_a_client_that_leaves_in_mid_message_sends_nothing(proxy):
    with Dialogue(proxy.port) as client:
        client.begin(PARTNER).socket.sendall(letter())
    wait_until(lambda: not proxy.sink.connections)
    assert not proxy.sink.deliveries


def test_commands_out_of_order_or_malformed(proxy):
    dialogue = {
        "MAIL FROM:<a@b>": 503, "EHLO t": 250, "RCPT TO:<a@b>": 503, "DATA": 503, "MAIL FROM:<a": 501,
        "MAIL FROM:<a@b> SIZE=x": 555, "MAIL FROM:<a@b> FOO": 555, "XFORWARD FOO=1": 501, "AUTH PLAIN": 500,
        "mail from: <a@b>": 250, "MAIL FROM:<c@d>": 503, "XFORWARD ADDR=10.0.0.1": 503, "RCPT TO:<>": 501,
        "RSET": 250, "NOOP": 250,
    }  # fmt: skip
    with Dialogue(proxy.port) as client:
        assert client.say(*dialogue) == list(dialogue.values())


def test_grouped_replies_do_not_wait_for_half_a_command(proxy):
    with Dialogue(proxy.port) as client:
        client.say("EHLO test")
        client.socket.sendall(f"MAIL FROM:<{SENDER}>\r\nRCPT TO:<{PARTNER}>\r\nRCPT TO:<".encode())
        assert [client.hear()[:3] for _ in range(2)] == ["250", "250"]
        assert client.say(f"{COLLEAGUE}>", "RCPT TO:<>", "NONSENSE", "DATA") == [250, 501, 500, 354]


def test_only_peers_are_served(start):
    with Dialogue(start(gateway={"peers": ["192.0.2.1"]}).port) as client:
        assert client.greeting.startswith("421 4.7.1") and client.hear() == ""


def test_limits_on_size_memory_connections_and_silence(start):
    proxy = start(gateway={"max_message_mb": 2, "buffer_mb": 3, "max_connections": 2})
    large = letter((b"x" * 998 + b"\r\n") * 1900)
    with Dialogue(proxy.port) as first, Dialogue(proxy.port) as second, Dialogue(proxy.port) as third:
        assert third.greeting.startswith("421")
        assert second.say("EHLO t", f"MAIL FROM:<{SENDER}> SIZE=3000000") == [250, 552]
        assert second.begin(COLLEAGUE).say(large * 2 + b".") == [552]
        first.begin(COLLEAGUE, options=f" SIZE={len(large)}")
        assert second.say(f"MAIL FROM:<{SENDER}> SIZE={len(large)}") == [452]
        assert second.begin(COLLEAGUE).say(large + b".") == [452]
        assert second.begin(COLLEAGUE).say(letter() + b".") == [250]
        assert first.say(large + b".") == second.begin(COLLEAGUE).say(large + b".") == [250]
    assert len(proxy.sink.deliveries) == 3
    with Dialogue(start(gateway={"idle_seconds": 0.2}).port) as silent:
        assert silent.hear().startswith("421 4.4.2")


def test_a_client_that_keeps_talking_outlasts_the_limit_on_silence(start):
    with Dialogue(start(gateway={"idle_seconds": 2}).port) as client:
        for _ in range(25):
            assert client.say("NOOP") == [250]
            time.sleep(0.1)
        assert client.hear().startswith("421 4.4.2")


def test_the_whole_message_can_be_held(start):
    proxy = start(policy={**POLICY, "hold_whole_message": True})
    assert send(proxy.port, [COLLEAGUE, PARTNER, STRANGER], letter())[0] == 250
    assert len(proxy.holds()[0].recipients) == 3 and not proxy.sink.deliveries


@pytest.mark.parametrize(
    ("mode", "action"), [("monitor", "hold"), ("monitor", "reject"), ("enforce", "flag")]
)
def test_monitored_and_flagged_mail_is_delivered_and_recorded(start, mode, action):
    proxy, raw = start(mode=mode, policy={"rules": [POLICY["rules"][0] | {"action": action}]}), letter()
    assert send(proxy.port, [PARTNER, STRANGER], raw)[0] == 250
    assert [(d.recipients, d.raw) for d in proxy.sink.deliveries] == [([PARTNER, STRANGER], raw)]
    (noted,) = wait_until(lambda: traffic.flagged(proxy.site))
    assert [(r["address"], r["action"]) for r in noted.recipients] == [(STRANGER, action)]
    assert noted.monitored == (mode == "monitor") and not proxy.holds()


def test_a_rejected_recipient_is_never_dropped_silently(start):
    proxy = start(policy={"rules": [POLICY["rules"][0] | {"action": "reject"}]})
    code, text = send(proxy.port, [STRANGER], letter())
    assert code == 550 and STRANGER in text
    assert send(proxy.port, [PARTNER, STRANGER], letter())[0] == 250
    outbox.flush(proxy.site)
    assert [delivery.recipients for delivery in proxy.sink.deliveries] == [[PARTNER], [SENDER]]
    assert STRANGER.encode() in proxy.sink.deliveries[1].raw


def test_inbound_and_internal_mail_passes_untouched(proxy):
    raw = letter(SECRET, UTF8)
    assert send(proxy.port, [COLLEAGUE, STRANGER], raw, sender=PARTNER, before=FROM_OUTSIDE)[0] == 250
    assert send(proxy.port, [COLLEAGUE], raw)[0] == 250
    assert [delivery.raw for delivery in proxy.sink.deliveries] == [raw, raw] and not proxy.holds()


def test_our_own_user_on_a_foreign_network_is_still_judged(proxy):
    assert "Held" in send(proxy.port, [STRANGER], letter(SECRET, UTF8), before=FROM_OUTSIDE)[1]
    assert not proxy.sink.to(STRANGER)


def test_the_client_address_lasts_for_one_message(proxy):
    with Dialogue(proxy.port) as client:
        envelope = [f"MAIL FROM:<{PARTNER}>", f"RCPT TO:<{STRANGER}>", "DATA"]
        client.say("EHLO t", *FROM_OUTSIDE)
        for _ in range(2):
            assert client.say(*envelope) + client.say(letter() + b".") == [250, 250, 354, 250]
    assert len(proxy.sink.deliveries) == len(proxy.holds()) == 1


def test_the_archive_gets_every_message_and_is_not_learned(start, monkeypatch):
    learned, vault = [], "Copy@vault.example"
    monkeypatch.setattr(corpus, "add", lambda site, records: learned.extend(records))
    proxy = start(reading={"archive_addresses": ["copy@Vault.example"]})
    for recipients in ([vault], [vault, COLLEAGUE], [vault, PARTNER]):
        assert send(proxy.port, recipients, letter(SECRET, UTF8))[0] == 250
    assert [each.recipients for each in proxy.sink.deliveries] == [[vault], [vault, COLLEAGUE], [vault]]
    assert [r.address for hold in proxy.holds() for r in hold.recipients] == [PARTNER]
    wait_until(lambda: len(learned) >= 2)
    assert [record.addresses for record in learned] == [[COLLEAGUE], [PARTNER]]


def test_only_what_our_people_wrote_is_learned(start, monkeypatch):
    learned = []
    monkeypatch.setattr(corpus, "add", lambda site, records: learned.extend(records))
    proxy = start()
    send(proxy.port, [COLLEAGUE], letter(), before=FROM_OUTSIDE)  # inbound, with our own address forged
    send(proxy.port, [COLLEAGUE], letter(sender=PARTNER), sender=PARTNER)
    send(proxy.port, [PARTNER], letter(), sender="")
    send(proxy.port, [PARTNER], letter(headers="Auto-Submitted: auto-replied\r\n"))
    send(proxy.port, [COLLEAGUE], letter(b"inside\r\n"))
    send(proxy.port, [PARTNER], letter(b"outside\r\n"))
    wait_until(lambda: len(learned) >= 2)
    assert [record.body.strip() for record in learned] == ["inside", "outside"]
    assert len(proxy.sink.deliveries) == 6


def test_a_bypass_lets_mail_pass_until_it_is_stopped(proxy):
    def is_held():
        return "Held" in send(proxy.port, [STRANGER], letter())[1]

    bypass.start(proxy.site, "admin", "testing", 10)
    wait_until(lambda: not is_held())
    bypass.stop(proxy.site, "admin")
    wait_until(is_held)
    wait_until(lambda: traffic.totals(proxy.site, 0)["bypassed"] == len(proxy.sink.deliveries))
