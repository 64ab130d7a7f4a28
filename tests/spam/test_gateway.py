"""Through the real proxy."""

import contextlib
import shutil
import signal
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from support.gateway import COLLEAGUE, PARTNER, SENDER, Serve, proxy_in_thread, send
from support.sink import Sink, free_port, wait_until
from support.spam import mail, write_examples

from sekisho.errors import SekishoError
from sekisho.gateway import holds as gateway_holds
from sekisho.gateway import spam as gateway_spam
from sekisho.store import holds, models

FROM_OUTSIDE = {"sender": "x@outside.example", "before": ["XFORWARD ADDR=203.0.113.9"]}
SPAM, HAM = (mail(kind, 500).replace(b"\n", b"\r\n") for kind in ("spam", "ham"))
ENABLED = {"mark_inbound": True, "hold_outbound": True}


@pytest.fixture
def start(make_site, monkeypatch):
    monkeypatch.setattr(gateway_spam, "REFRESH_SECONDS", 0)
    with contextlib.ExitStack() as stack:

        def start(spam=ENABLED, trained=True, **settings):
            sink = stack.enter_context(Sink())
            spam = {"spam_folders": ["spam"], "ham_folders": ["ham"], **spam}
            site = make_site(gateway={"relay": sink.address}, spam=spam, **settings)
            write_examples(site.home)
            if trained:
                gateway_spam.retrain(site)
            return SimpleNamespace(sink=sink, site=site, port=stack.enter_context(proxy_in_thread(site)))

        yield start


def added(gateway, raw):
    """What the gateway put on top of an inbound message."""
    assert send(gateway.port, [COLLEAGUE], raw, **FROM_OUTSIDE)[0] == 250
    relayed = gateway.sink.to(COLLEAGUE)[-1].raw
    assert relayed.endswith(raw)
    return relayed.removesuffix(raw)


@pytest.mark.parametrize("options", [{"spam": {}}, {"trained": False}])
def test_nothing_happens_until_trained_and_enabled(start, options):
    gateway = start(**options)
    assert added(gateway, SPAM) == b""
    assert send(gateway.port, [PARTNER], SPAM)[0] == 250
    assert len(gateway.sink.to(PARTNER)) == 1


def test_inbound_mail_is_marked_as_spam_check_would_and_delivered(start, cli, tmp_path):
    gateway = start()
    (tmp_path / "1.eml").write_bytes(SPAM)
    (line,) = cli("--home", gateway.site.home, "spam", "check", "--json", tmp_path / "1.eml").json
    expected = f"X-Sekisho-Spam: yes; score={line['score']:.3f}; cut={line['cut']:.3f}\r\n".encode()
    assert added(gateway, SPAM) == added(gateway, b"X-Sekisho-Spam: no\r\n" + SPAM) == expected
    assert added(gateway, HAM).startswith(b"X-Sekisho-Spam: no; ")
    assert not list(holds.every(gateway.site))


def test_outbound_spam_waits_for_an_administrator_and_check_agrees(start, cli, tmp_path):
    gateway = start()
    assert send(gateway.port, [PARTNER], HAM)[0] == send(gateway.port, [PARTNER], SPAM)[0] == 250
    (delivery,) = gateway.sink.to(PARTNER)
    assert delivery.raw.endswith(HAM)
    assert b"X-Sekisho-Spam" not in delivery.raw

    (tmp_path / "1.eml").write_bytes(SPAM)
    (checked,) = cli("--home", gateway.site.home, "check", "--json", tmp_path / "1.eml").json
    (listed,) = cli("--home", gateway.site.home, "held", "list", "--json").json
    for verdict in (checked["recipients"][0], listed["recipients"][0]):
        assert (verdict["action"], [reason["code"] for reason in verdict["reasons"]]) == ("hold", ["spam"])

    with pytest.raises(SekishoError):
        gateway_holds.approve(gateway.site, listed["id"], gateway_holds.Actor(SENDER, is_administrator=False))
    assert len(gateway.sink.to(PARTNER)) == 1
    assert cli("--home", gateway.site.home, "held", "approve", listed["id"]).status == 0
    assert gateway.sink.wait_for(PARTNER, 2)[-1].raw.endswith(SPAM)


def test_monitor_mode_holds_nothing(start):
    gateway = start(mode="monitor")
    assert send(gateway.port, [PARTNER], SPAM)[0] == 250
    assert len(gateway.sink.to(PARTNER)) == 1


def test_retraining_reaches_a_running_gateway_and_a_failed_one_changes_nothing(start):
    gateway = start(trained=False)
    home = gateway.site.home
    assert added(gateway, SPAM) == b""
    gateway_spam.retrain(gateway.site)
    assert b": yes" in added(gateway, SPAM)

    shutil.copy(home / "spam/1.eml", home / "ham/misfiled.eml")
    with pytest.raises(SekishoError, match="both classes"):
        gateway_spam.retrain(gateway.site)
    assert b": yes" in added(gateway, SPAM)

    (home / "ham/misfiled.eml").unlink()
    for old, new in (("spam", "was-spam"), ("ham", "spam"), ("was-spam", "ham")):
        (home / old).rename(home / new)
    gateway_spam.retrain(gateway.site)
    assert b": no" in added(gateway, SPAM)


def test_serve_trains_from_the_folders_and_goes_on_to_hold(make_site):
    with Sink() as sink:
        site = make_site(
            gateway={"proxy": f"127.0.0.1:{free_port()}", "relay": sink.address, "workers": 1},
            spam={"spam_folders": ["spam"], "ham_folders": ["ham"], **ENABLED},
        )
        write_examples(site.home)
        with Serve(site) as serve:
            serve.process.send_signal(signal.SIGUSR1)  # what the clock does at night
            wait_until(lambda: serve.events("trained", model="spam"), seconds=600)
            wait_until(lambda: send(serve.port(), [PARTNER], SPAM) and holds.count_waiting(site))


def test_rules_that_cannot_be_read_defer_mail(start, monkeypatch):
    monkeypatch.setattr(models, "mapped_file", Mock(side_effect=SekishoError("damaged")))
    gateway = start()
    assert 400 <= send(gateway.port, [PARTNER], SPAM)[0] < 500
    assert not gateway.sink.to(PARTNER)


def test_without_folders_there_is_no_nightly_training(site):
    gateway_spam.retrain(site)
    assert models.current_version(site, "spam") is None
