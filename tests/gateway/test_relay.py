import socket
import ssl
import subprocess

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from support.gateway import COLLEAGUE, PARTNER, SENDER, STRANGER, letter, proxy_in_thread, send
from support.sink import Sink, free_port

from sekisho.gateway import relay, running
from sekisho.store import passes


def test_each_recipient_has_its_own_fate(make_site):
    with Sink() as sink:
        site, raw = make_site(gateway={"relay": sink.address}), letter("こんにちは\r\n".encode())
        sink.refusals = {PARTNER: "550 5.1.1 Unknown", STRANGER: "450 4.2.0 Busy"}
        fates = relay.send(site, SENDER, [PARTNER, COLLEAGUE, STRANGER], raw)
    assert {who: fate.code for who, fate in fates.items()} == {PARTNER: 550, COLLEAGUE: 250, STRANGER: 450}
    assert [(d.recipients, d.raw, d.mail_options) for d in sink.deliveries] == [
        ([COLLEAGUE], raw, ["BODY=8BITMIME"])
    ]
    assert relay.send(site, SENDER, [PARTNER], raw)[PARTNER].code == 451


def test_parameters_that_the_relay_does_not_know_are_left_out(make_site):
    with Sink(extensions=()) as sink:
        site = make_site(gateway={"relay": sink.address})
        relay.send(site, SENDER, [PARTNER], letter(), ["RET=HDRS"], {PARTNER: ["NOTIFY=NEVER"]})
    assert (sink.deliveries[0].mail_options, sink.deliveries[0].recipient_options) == ([], {PARTNER: []})


def test_a_relay_that_never_answers_is_given_up(make_site, monkeypatch):
    monkeypatch.setattr(relay, "TOTAL_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        site = make_site(gateway={"relay": f"127.0.0.1:{mute.getsockname()[1]}"})
        assert str(relay.send(site, SENDER, [PARTNER], letter())[PARTNER]).startswith("451 4.4.2")


def test_a_pass_works_once_and_only_during_its_sending(site):
    with passes.issued(site) as label:
        assert not passes.spend(site, "sekisho-" + "0" * 32)
        assert [passes.spend(site, f"{label}.host"), passes.spend(site, f"{label}.host")] == [True, False]
    with passes.issued(site) as unused:
        pass
    assert not passes.spend(site, unused)


def test_the_relay_option_of_serve_holds_until_the_setting_is_edited(make_site):
    site = make_site()
    running.record_options(site, {"relay": "127.0.0.1:2525"})
    assert running.settings_in_force(site).relay == "127.0.0.1:2525"
    site.settings = make_site(gateway={"relay": "127.0.0.1:26"}).settings
    assert running.settings_in_force(site).relay == "127.0.0.1:26"


@pytest.fixture
def guarded(tmp_path):
    """A relay that wants STARTTLS and a login. Gives the settings that reach it, and what it received."""
    key, certificate, password = tmp_path / "key.pem", tmp_path / "cert.pem", tmp_path / "password"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=relay -addext"
    names = "subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), names, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    password.write_bytes(b"\xef\xbb\xbfopen sesame\r\n")  # as Notepad saves it
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(envelope.content)
            return "250 Ok"

    def check_login(server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == (b"gateway", b"open sesame"), handled=False)

    options = {"tls_context": context, "require_starttls": True, "auth_required": True}
    server = Controller(
        Handler(), "127.0.0.1", free_port(), ready_timeout=60, server_hostname="relay",
        authenticator=check_login, **options,
    )  # fmt: skip
    server.start()
    section = {"relay": f"127.0.0.1:{server.port}", "relay_ca_file": str(certificate)}
    yield {**section, "relay_user": "gateway", "relay_password_file": str(password)}, received
    server.stop()


def test_starttls_and_login_toward_the_relay(make_site, guarded):
    (section, received), raw = guarded, letter()
    site = make_site(gateway=section)
    assert relay.send(site, SENDER, [PARTNER], raw)[PARTNER].accepted
    with proxy_in_thread(site) as port:
        assert send(port, [PARTNER], raw)[0] == 250
    assert received == [raw, raw]


@pytest.mark.parametrize(
    "fault",
    [{"relay_ca_file": None}, {"relay_user": "other"}, {"relay_user": None, "relay_password_file": None}],
)
def test_a_bad_certificate_or_login_defers_and_never_bounces(make_site, guarded, fault):
    section, received = guarded
    site = make_site(gateway={name: value for name, value in (section | fault).items() if value})
    assert relay.send(site, SENDER, [PARTNER], letter())[PARTNER].code == 451
    assert not received


def test_mail_never_falls_back_to_plain_text(make_site):
    with Sink() as sink:
        site = make_site(gateway={"relay": sink.address, "relay_tls": "starttls"})
        assert relay.send(site, SENDER, [PARTNER], letter())[PARTNER].code == 451
    assert not sink.deliveries
