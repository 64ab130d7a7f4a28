"""The whole job behind real Postfix and real Sendmail, with the shipped configuration."""

import base64
import smtplib
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import dkim
import pytest
from support.gateway import COLLEAGUE, PARTNER, POLICY, SENDER, STRANGER, Serve, letter, send
from support.postfix import Postfix
from support.sendmail import Sendmail
from support.sink import Sink, wait_until

from sekisho.demo.company import Company, write_mbox
from sekisho.detect.train.training import train
from sekisho.gateway import holds as gateway_holds
from sekisho.store import holds
from sekisho.store.site import Site

ALIAS = "virtual_alias_maps = inline:{team@example.co.jp=member@example.co.jp}\n"
behind_postfix = pytest.mark.parametrize("route", ["postfix-filter", "postfix-milter"], indirect=True)
by_milter = pytest.mark.parametrize("route", ["postfix-milter", "sendmail"], indirect=True)


@pytest.fixture(scope="module", params=["postfix-filter", "postfix-milter", "sendmail"])
def route(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("route")
    if name != "postfix-filter":
        pytest.importorskip("milter", reason="needs libmilter-dev and pip install '.[milter]'")
    with Sink() as sink:
        mta = Sendmail(sink.port) if name == "sendmail" else Postfix(sink.port, name[8:], ALIAS)
        # The rule on PARTNER keeps the model's opinion out of the tests that are not about it.
        policy = {"rules": [*POLICY["rules"], {"name": "known", "recipients": PARTNER, "action": "deliver"}]}
        site = Site.create(folder / "home", ["example.co.jp"], gateway=mta.gateway, policy=policy)
        company = Company(seed=1, domain="example.co.jp")
        train(site, [write_mbox(folder / "sent.mbox", company.sent_mail(count=600))])
        with Serve(site) as serve, mta:
            yield SimpleNamespace(name=name, sink=sink, mta=mta, site=site, serve=serve, company=company)
        site.close()


def message_id(raw):
    return raw.partition(b"Message-ID: ")[2].partition(b"\r\n")[0].decode()


def copies(route, raw, recipient):
    marker = message_id(raw).encode()
    return [d for d in route.sink.to(recipient) if d.sender and b"\r\nMessage-ID: " + marker in d.raw]


def arrived(route, raw, recipient):
    """The one copy that there must be once the MTA is idle."""
    wait_until(lambda: copies(route, raw, recipient) and not route.mta.queued(), what=f"mail to {recipient}")
    (delivery,) = copies(route, raw, recipient)
    return delivery


def hold_of(route, raw):
    (hold,) = wait_until(lambda: holds.page(route.site, search=message_id(raw)), what="the hold")
    return hold


def assert_unchanged(delivered, sent):
    added, same, nothing = delivered.partition(sent)
    assert (same, nothing) == (sent, b"")
    assert all(line.startswith((b"Received: ", b"\t", b" ")) for line in added.splitlines())


def test_right_mail_arrives_unchanged_and_only_the_wrong_recipient_is_held(route, cli):
    raw = letter(b".a dot\r\n..two\r\ntrailing space \r\n\r\n", "X-Folded: one\r\n\ttwo\r\n")
    assert send(route.mta.port, [PARTNER, "Mori@held.example", COLLEAGUE], raw)[0] == 250
    for recipient in (PARTNER, COLLEAGUE):
        assert_unchanged(arrived(route, raw, recipient).raw, raw)
    hold = hold_of(route, raw)
    assert [r.address for r in hold.recipients] == [STRANGER] and not copies(route, raw, "Mori@held.example")
    assert route.serve.events("held", hold=hold.id)[0]["queue_id"] == hold.queue_id != ""
    wait_until(lambda: any(hold.subject.encode() in d.raw for d in route.sink.to(SENDER)), what="the notice")

    assert cli("--home", route.site.home, "held", "approve", hold.id).status == 0
    assert_unchanged(arrived(route, raw, "Mori@held.example").raw, raw)
    assert len(copies(route, raw, PARTNER)) == 1 and not holds.page(route.site, search=message_id(raw))


def test_twenty_simultaneous_approvals_deliver_once(route):
    raw, together = letter(), Barrier(20)
    assert send(route.mta.port, [STRANGER], raw)[0] == 250
    hold = hold_of(route, raw)

    def approve(number):
        together.wait()
        return gateway_holds.approve(route.site, hold.id, gateway_holds.Actor(f"admin{number}", True))

    with ThreadPoolExecutor(20) as threads:
        errors = [future.exception() for future in [threads.submit(approve, n) for n in range(20)]]
    assert sum(isinstance(error, gateway_holds.AlreadyDecided) for error in errors) == 19
    arrived(route, raw, STRANGER)


def test_a_dkim_signature_survives_passing_and_release(route, cli):
    key = subprocess.check_output(["openssl", "genrsa", "-traditional", "1024"])
    public = subprocess.run(["openssl", "rsa", "-pubout", "-outform", "DER"], input=key, capture_output=True)
    record = b"v=DKIM1; k=rsa; p=" + base64.b64encode(public.stdout)
    headers = (
        "MIME-Version: 1.0\r\nContent-Type: text/plain;\r\n\tcharset=utf-8\r\n"
        "Content-Transfer-Encoding: 8bit\r\nX-Spaced:   wide\r\n"
    )
    raw = letter("お世話になります。\r\n.\r\nend  \r\n".encode(), headers)
    signed = [b"from", b"to", b"subject", b"date", b"message-id", b"content-type", b"x-spaced"]
    strictest = (b"simple", b"simple")
    raw = dkim.sign(raw, b"s", b"example.co.jp", key, canonicalize=strictest, include_headers=signed) + raw
    assert send(route.mta.port, [PARTNER, STRANGER], raw, options=["BODY=8BITMIME"])[0] == 250
    cli("--home", route.site.home, "held", "approve", hold_of(route, raw).id)
    for recipient in (PARTNER, STRANGER):
        delivered = arrived(route, raw, recipient).raw
        assert dkim.verify(delivered, dnsfunc=lambda *_, **__: record)
        assert not dkim.verify(delivered + b"altered\r\n", dnsfunc=lambda *_, **__: record)


def test_one_corpus_gets_the_verdicts_of_check(route, cli, tmp_path):
    clients = list(route.company.clients.values())
    letters = []
    for number, client in enumerate(clients):
        address = f"{next(iter(client.people))}@{client.domain}"
        other = clients[(number + 1) % len(clients)]
        letters.append(route.company.letter(client.staff[0], [address], attach=number % 2 == 0))
        letters.append(route.company.letter(other.staff[0], [address], [COLLEAGUE], about=other.domain))
    for number, one in enumerate(letters):
        (tmp_path / f"{number}.eml").write_bytes(one.raw)
    paths = [tmp_path / f"{number}.eml" for number in range(len(letters))]
    verdicts = cli("--home", route.site.home, "check", "--json", *paths).json
    assert {"deliver", "hold"} <= {verdict["action"] for verdict in verdicts}

    for one in letters:
        assert send(route.mta.port, one.envelope.recipients, one.raw, one.envelope.sender)[0] == 250
    wait_until(lambda: not route.mta.queued())
    waiting = {
        hold["message_id"]: hold for hold in cli("--home", route.site.home, "held", "list", "--json").json
    }
    for one, verdict in zip(letters, verdicts, strict=True):
        held = waiting.get(one.message_id, {"recipients": []})["recipients"]
        assert [(r["address"], pytest.approx(r["risk"], abs=1e-3), r["reasons"]) for r in held] == [
            (r["address"], r["risk"], r["reasons"]) for r in verdict["recipients"] if r["action"] == "hold"
        ]
        for recipient in verdict["recipients"]:
            assert len(copies(route, one.raw, recipient["address"])) == (recipient["action"] != "hold")
        (line,) = route.serve.events(message_id=one.message_id)
        assert line["event"] == {"deliver": "delivered", "flag": "flagged", "hold": "held"}[verdict["action"]]


@by_milter
def test_a_release_cannot_be_imitated(route, cli):
    raw = letter()
    send(route.mta.port, [STRANGER], raw)
    cli("--home", route.site.home, "held", "approve", hold_of(route, raw).id)
    released = arrived(route, raw, STRANGER).raw
    greeting = released.partition(b"Received: from ")[2].split()[0].decode()
    assert greeting.startswith("sekisho-")
    for imitation in (released, letter()):
        assert send(route.mta.port, [STRANGER], imitation, greeting=greeting)[0] == 250
        hold_of(route, imitation)
    arrived(route, raw, STRANGER)


@behind_postfix
def test_dsn_wishes_and_utf8_addresses_survive_a_hold(route, cli):
    raw, recipient = letter(), "森@held.example"
    with smtplib.SMTP("127.0.0.1", route.mta.port, "client.test") as client:
        client.sendmail(SENDER, [recipient], raw, ["SMTPUTF8", "ENVID=Ab1"], ["NOTIFY=SUCCESS"])
    cli("--home", route.site.home, "held", "approve", hold_of(route, raw).id)
    delivery = arrived(route, raw, recipient)
    assert {"SMTPUTF8", "ENVID=Ab1"} <= set(delivery.mail_options)
    assert "NOTIFY=SUCCESS" in delivery.recipient_options[recipient]


@behind_postfix
def test_inbound_mail_passes_and_aliases_still_work(route):
    raw = letter(sender=PARTNER)
    outside = ["XCLIENT ADDR=203.0.113.9"]
    assert send(route.mta.port, ["team@example.co.jp"], raw, PARTNER, before=outside)[0] == 250
    assert_unchanged(arrived(route, raw, "member@example.co.jp").raw, raw)
    assert wait_until(lambda: route.serve.events("passed", sender=PARTNER))[0]["direction"] == "inbound"


@behind_postfix
def test_mail_from_the_sendmail_command_is_judged(route):
    raw = letter()
    route.mta.submit_locally(SENDER, [PARTNER, STRANGER], raw.replace(b"\r\n", b"\n"))
    arrived(route, raw, PARTNER)
    assert hold_of(route, raw) and not copies(route, raw, STRANGER)


@behind_postfix
def test_a_thousand_recipients_are_judged_together(route):
    raw, many = letter(), [f"person{n}@example.co.jp" for n in range(998)]
    assert send(route.mta.port, [STRANGER, *many, "aoki@held.example"], raw)[0] == 250
    assert len(hold_of(route, raw).recipients) == 2
    arrived(route, raw, many[-1])
    assert [line["recipients"] for line in route.serve.events(message_id=message_id(raw))] == [1000]


def test_nothing_passes_while_the_gateway_is_down(route):
    raw = letter()
    route.serve.kill()
    try:
        code = send(route.mta.port, [PARTNER], raw)[0]
        if route.name == "postfix-filter":
            wait_until(lambda: "status=deferred" in route.mta.log())
        assert code == (250 if route.name == "postfix-filter" else 451) and not copies(route, raw, PARTNER)
    finally:
        route.serve.start()
    if code != 250:
        assert send(route.mta.port, [PARTNER], raw)[0] == 250
    arrived(route, raw, PARTNER)
