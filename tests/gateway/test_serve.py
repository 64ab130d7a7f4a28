"""`sekisho serve` as an administrator meets it: signals, faults, limits and metrics."""

import base64
import contextlib
import os
import random
import signal
import smtplib
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from support.gateway import (
    COLLEAGUE,
    PARTNER,
    POLICY,
    STRANGER,
    Dialogue,
    Serve,
    letter,
    memory_mb,
    proxy_in_thread,
    send,
)
from support.postfix import Postfix, is_listening
from support.sink import Sink, free_port, wait_until

from sekisho.demo.company import Company, write_mbox
from sekisho.detect.progress import MODEL
from sekisho.detect.train.training import train
from sekisho.gateway import running
from sekisho.gateway.nights import next_training, take_night
from sekisho.gateway.roles import first_training, is_model_outdated
from sekisho.store import database, holds, models, traffic
from sekisho.store.site import Site

FAULTY = ["-P", Path(__file__).parents[1] / "support/faulty.py"]


def listen_anywhere(*names):
    return {name: f"127.0.0.1:{free_port()}" for name in names}


def attempt(port, recipients, raw):
    """To an MTA, a broken connection is as good as a 4xx."""
    try:
        return send(port, recipients, raw)[0]
    except (smtplib.SMTPException, OSError):
        return 451


def get(serve, path, listener="metrics"):
    return httpx.get(f"http://{serve.addresses[listener]}{path}", timeout=60, trust_env=False)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Every listener at once, with one worker each. The milter stands behind Postfix."""
    pytest.importorskip("milter", reason="needs libmilter-dev and pip install '.[milter]'")
    with Sink() as sink, Postfix(sink.port, "milter") as postfix:
        listeners = listen_anywhere("proxy", "outbound_proxy", "inbound_proxy", "metrics", "web")
        gateway = {**listeners, "milter": postfix.gateway["milter"], "relay": sink.address, "workers": 1}
        gateway |= {"deadline_seconds": 4, "attempts": 2}
        home = tmp_path_factory.mktemp("served") / "home"
        site = Site.create(
            home, ["example.co.jp"], gateway=gateway, policy=POLICY, training={"archives": "missing"}
        )
        with Serve(site, program=FAULTY) as serve:
            ports = {"proxy": serve.port(), "milter": postfix.port}
            yield SimpleNamespace(sink=sink, site=site, serve=serve, ports=ports)
        site.close()


@pytest.mark.parametrize(
    ("route", "fault"), [("proxy", "raise"), ("proxy", "crash"), ("proxy", "hang"), ("milter", "crash")]
)
def test_a_message_that_we_fail_on_each_time_is_deferred_and_then_held(served, route, fault):
    recipient = f"{route}-{fault}@alpha.example"
    raw = letter(f"private words {recipient}\r\n".encode(), f"X-Fault: {fault}\r\n")
    assert [attempt(served.ports[route], [recipient, COLLEAGUE], raw) for _ in range(3)] == [451, 451, 250]
    (hold,) = holds.page(served.site, search=recipient)
    assert [(r.address, r.verdict["reasons"][0]["code"]) for r in hold.recipients] == [
        (recipient, "unreadable")
    ]
    assert not served.sink.to(recipient) and "private words" not in str(served.serve.events())
    assert attempt(served.ports[route], [PARTNER], letter()) == 250


@pytest.mark.parametrize("route", ["proxy", "milter"])
def test_a_reload_finishes_the_message_in_flight_and_survives_bad_settings(served, route):
    serve, config, port = served.serve, served.site.config, served.ports[route]
    original = config.read_text()

    def reload(text, event):
        before = len(serve.events(event))
        config.write_text(text)
        serve.process.send_signal(signal.SIGHUP)
        wait_until(lambda: len(serve.events(event)) > before, what=event)

    reload(original + "\nnonsense: 1\n", "reload refused; the old settings stay")
    try:
        with Dialogue(port) as client:
            (old,) = wait_until(lambda: len(found := serve.children(route)) == 1 and found)
            client.begin(f"early-{route}@held.example")
            reload(original + "\nmode: monitor\n", "reloaded")
            assert client.say(letter() + b".") == [250]
        wait_until(lambda: old not in serve.children(route))
        assert holds.page(served.site, search=f"early-{route}@held.example")
        assert attempt(port, [f"late-{route}@held.example"], letter()) == 250
        served.sink.wait_for(f"late-{route}@held.example")
    finally:
        others = set(serve.children())
        reload(original, "reloaded")
        wait_until(lambda: not others & set(serve.children()))


def test_listeners_fix_the_direction(served):
    outside = ["XFORWARD ADDR=203.0.113.9"]
    assert "Held" in send(served.serve.port("outbound_proxy"), [STRANGER], letter(), PARTNER, outside)[1]
    # An outsider sends these: our own senders are judged on either listener.
    assert "Held" in send(served.serve.port("proxy"), [STRANGER], letter(), PARTNER)[1]
    assert "Held" not in send(served.serve.port("inbound_proxy"), [STRANGER], letter(), PARTNER)[1]


@pytest.mark.parametrize(("route", "command"), [("proxy", "XFORWARD"), ("milter", "XCLIENT")])
def test_a_mark_on_inbound_mail_goes_on_top(served, route, command):
    raw, recipient = letter(headers="X-Fault: mark\r\n"), f"marked-{route}@example.co.jp"
    assert send(served.ports[route], [recipient], raw, PARTNER, [f"{command} ADDR=203.0.113.9"])[0] == 250
    (delivery,) = served.sink.wait_for(recipient)
    assert delivery.raw.startswith(b"X-Mark: yes\r\n") and delivery.raw.endswith(raw)


def test_a_failed_training_is_reported_and_mail_goes_on(served):
    served.serve.process.send_signal(signal.SIGUSR1)
    alerts = partial(served.sink.to, "postmaster@example.co.jp")
    wait_until(lambda: any(b"Training failed" in alert.raw for alert in alerts()), seconds=600)
    assert "missing" in served.serve.events("training failed")[0]["cause"]
    assert attempt(served.ports["proxy"], [PARTNER], letter()) == 250


def test_metrics_health_and_pages(served):
    def held():
        lines = get(served.serve, "/metrics").text.splitlines()
        figures = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        names = ('sekisho_messages_total{outcome="held",route="proxy"}', "sekisho_holds_waiting")
        return [float(figures[name]) for name in names]

    before = held()
    send(served.ports["proxy"], [STRANGER], letter())
    (worker,) = wait_until(lambda: len(found := served.serve.children("proxy")) == 1 and found)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: set(served.serve.children("proxy")) - {worker})
    assert held() == [figure + 1 for figure in before]
    assert get(served.serve, "/health").status_code == 200
    served.sink.stop()
    try:
        sick = get(served.serve, "/health")
    finally:
        served.sink.start()
    assert sick.status_code == 503 and "relay" in sick.json()["problems"][0]
    assert get(served.serve, "/login", "web").status_code == 200


def test_a_second_serve_is_refused_in_one_line(served, cli):
    assert running.serving(served.site) == served.serve.process.pid
    outcome = cli("--home", served.site.home, "serve")
    assert outcome.status == 1 and outcome.err.count("\n") == 1 and "already served" in outcome.err


def test_a_port_in_use_is_refused_in_one_line(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        command = [sys.executable, "-m", "sekisho", "--home", site.home, "serve", "--proxy", address]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr == f"sekisho: cannot listen on {address} for the proxy: Address already in use\n"


def test_small_mail_flows_under_pressure_and_a_stop_is_graceful(make_site):
    picture = base64.encodebytes(random.Random(1).randbytes(38_000_000)).replace(b"\n", b"\r\n")
    large = letter(picture, "Content-Type: image/jpeg\r\nContent-Transfer-Encoding: base64\r\n")
    assert len(large) > 50_000_000

    def send_large(client):
        client.socket.sendall(large)
        return client.say(".")[0]

    site = make_site(policy=POLICY, gateway={"workers": 1, "max_message_mb": 60, "buffer_mb": 110})
    with Sink() as sink, contextlib.ExitStack() as stack:
        serve = Serve(site, "--proxy", f"127.0.0.1:{free_port()}", "--relay", sink.address)
        port = stack.enter_context(serve).port()
        idle = [stack.enter_context(Dialogue(port)) for _ in range(200)]
        (worker,) = serve.children("proxy")
        before = memory_mb(worker, "VmRSS")
        # The colleague gets it whatever the verdict on the picture.
        senders = [client.begin(COLLEAGUE, STRANGER) for client in idle[:6]]
        with ThreadPoolExecutor(6) as threads:
            replies = threads.map(send_large, senders)
            assert [attempt(port, [PARTNER], letter()) for _ in range(20)] == [250] * 20
        codes = list(replies)
        assert set(codes) == {250, 452}
        assert [delivery.raw == large for delivery in sink.to(COLLEAGUE)] == [True] * codes.count(250)
        assert memory_mb(worker, "VmHWM") - before < 5 * 110

        last = idle[-1].begin(PARTNER)
        serve.process.terminate()
        assert idle[-2].hear().startswith("421 4.3.2")
        wait_until(lambda: not is_listening(port))
        assert last.say(letter() + b".") == [250]
        assert serve.process.wait(60) == 0 and running.serving(site) is None


def test_training_inside_serve_goes_live_without_a_restart(make_site):
    company = Company(seed=1, domain="example.co.jp")
    wrong = company.letter("sato", ["kato@kitano-kensetsu.example"], about="aoba-foods.example")

    def is_held():
        raw = wrong.raw.replace(b"Message-ID: <", b"Message-ID: <%d" % random.getrandbits(60))
        return "Held" in send(serve.port(), wrong.envelope.recipients, raw, wrong.envelope.sender)[1]

    with Sink() as sink:
        site = make_site(gateway={**listen_anywhere("proxy"), "relay": sink.address, "workers": 1})
        with Serve(site) as serve:
            for one in company.sent_mail(count=600):
                assert send(serve.port(), one.envelope.recipients, one.raw, one.envelope.sender)[0] == 250
            assert not holds.count_waiting(site)
            workers = serve.children("proxy")
            wait_until(lambda: traffic.totals(site, 0)["messages"] == 600)
            serve.process.send_signal(signal.SIGUSR1)
            wait_until(lambda: serve.events("trained", model="detector"), seconds=600)
            wait_until(is_held)
            assert serve.children("proxy") == workers

            # Workers that lose their parent go, and leave the port to the next one.
            serve.process.kill()
            wait_until(lambda: not is_listening(serve.port()))


def test_the_next_training_is_tonight_or_tomorrow(make_site):
    site = make_site(training={"at": "02:30"})
    assert next_training(site, datetime(2030, 5, 31, 1)) == datetime(2030, 5, 31, 2, 30)
    assert next_training(site, datetime(2030, 5, 31, 2, 30)) == datetime(2030, 6, 1, 2, 30)


def test_a_missed_night_is_made_up_once_and_does_not_cost_the_next(make_site):
    site = make_site(training={"at": "02:30"})
    assert first_training(site, datetime(2030, 5, 1, 9)) == datetime(2030, 5, 2, 2, 30)
    assert first_training(site, datetime(2030, 5, 1, 23)) == datetime(2030, 5, 2, 2, 30)
    evening, night = datetime(2030, 5, 2, 23), datetime(2030, 5, 3, 2, 30)
    assert first_training(site, evening) == evening
    assert [take_night(site, evening) for _ in range(2)] == [True, False]
    assert first_training(site, evening) == night
    assert take_night(site, night)


def test_serve_trains_at_its_start_after_a_missed_night(make_site):
    with Sink() as sink:
        site = make_site(gateway={**listen_anywhere("proxy"), "relay": sink.address, "workers": 1})
        take_night(site, datetime.now() - timedelta(days=2))
        with Serve(site) as serve:
            wait_until(lambda: serve.events("started", role="training"))
            wait_until(lambda: first_training(site, now := datetime.now()) > now, seconds=600)


def test_serve_rebuilds_a_model_of_another_layout_at_its_start(make_site, tmp_path):
    with Sink() as sink:
        site = make_site(gateway={**listen_anywhere("proxy"), "relay": sink.address, "workers": 1})
        company = Company(seed=1, domain="example.co.jp")
        train(site, [write_mbox(tmp_path / "sent.mbox", company.sent_mail(count=200))])
        assert not is_model_outdated(site)
        live = models.load(site, MODEL)
        models.publish(site, MODEL, live.arrays, live.meta | {"layout": "older", "basis": "older"})
        with Serve(site) as serve:
            wait_until(lambda: serve.events("trained", model="detector"), seconds=600)
            wait_until(lambda: attempt(serve.port(), [PARTNER], letter()) == 250, seconds=600)
        assert not is_model_outdated(site)


def test_the_warm_up_leaves_a_worker_no_code_to_compile(make_site, tmp_path):
    site, company = make_site(), Company(seed=1, domain="example.co.jp")
    archive = write_mbox(tmp_path / "sent.mbox", company.sent_mail(count=400))
    train(site, [archive])
    # In a new process, since this one has loaded everything by now.
    script = """if True:
        import gc, sys, pathlib
        from numba.core.dispatcher import Dispatcher
        from sekisho.gateway import roles
        from sekisho.mail.envelope import Envelope
        site = roles.Site.open(pathlib.Path(sys.argv[1]))
        def loaded():
            return {(f.__name__, len(f.overloads)) for f in gc.get_objects() if isinstance(f, Dispatcher)}
        roles.warm_up(site)
        before = loaded()
        envelope = Envelope("sato@example.co.jp", ("kato@alpha.example", "ito@example.co.jp"))
        roles.site_judge(site).judge(envelope, sys.stdin.buffer.read())
        assert before and loaded() == before, loaded() - before
    """
    raw = letter(b"The prices for next year.\r\n", "Content-Disposition: attachment; filename=prices.txt\r\n")
    subprocess.run([sys.executable, "-c", script, site.home], input=raw, check=True)


def test_the_pages_run_alone(site, cli):
    port = free_port()
    command = [sys.executable, "-m", "sekisho", "--home", site.home, "web", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert f"http://127.0.0.1:{port}/" in process.stderr.readline()
            assert httpx.get(f"http://127.0.0.1:{port}/login", timeout=60, trust_env=False).status_code == 200
            assert running.serving(site) is None
            for address, cause in ((f"127.0.0.1:{port}", "already in use"), ("a:b", "a:b")):
                refused = cli("--home", site.home, "web", address)
                assert refused.status == 1 and refused.err.count("\n") == 1 and cause in refused.err
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0 and not process.stderr.read()
        finally:
            process.kill()


def test_a_locked_database_defers_until_it_is_free(make_site, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.2)
    with Sink() as sink:
        site, raw = make_site(policy=POLICY, gateway={"relay": sink.address}), letter()
        with proxy_in_thread(site) as port:
            with contextlib.closing(sqlite3.connect(site.home / "sekisho.db", timeout=60)) as other:
                other.execute("BEGIN EXCLUSIVE")
                assert [attempt(port, [PARTNER, STRANGER], raw) for _ in range(4)] == [451] * 4
                assert not sink.deliveries
            wait_until(lambda: attempt(port, [PARTNER, STRANGER], raw) == 250)
    assert [delivery.recipients for delivery in sink.deliveries] == [[PARTNER]]


def test_a_damaged_model_defers_until_it_is_mended(make_site, tmp_path):
    with Sink() as sink:
        site = make_site(gateway={"relay": sink.address})
        company = Company(seed=1, domain="example.co.jp")
        train(site, [write_mbox(tmp_path / "sent.mbox", company.sent_mail(count=200))])
        files = {path: path.read_bytes() for path in (site.home / "models").rglob("*") if path.is_file()}
        for path, content in files.items():
            path.unlink()
            path.write_bytes(content[: len(content) // 2])
        with proxy_in_thread(site) as port:
            raw = letter()
            assert [attempt(port, [PARTNER], raw) for _ in range(4)] == [451] * 4 and not sink.deliveries
            assert attempt(port, [COLLEAGUE], letter()) == 250
            for path, content in files.items():
                path.write_bytes(content)
            wait_until(lambda: attempt(port, [PARTNER], raw) == 250)


def test_a_full_disk_defers_until_there_is_room(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "test", tmp_path]).returncode:
        pytest.skip("needs root, to mount a small file system")
    try:
        with Sink() as sink:
            site = Site.create(
                tmp_path / "home", ["example.co.jp"], policy=POLICY, gateway={"relay": sink.address}
            )
            raw = letter(b"A line of text.\r\n" * 10_000)
            with proxy_in_thread(site) as port:
                with pytest.raises(OSError, match="No space"):
                    (tmp_path / "filler").write_bytes(bytes(9_000_000))
                assert [attempt(port, [PARTNER, STRANGER], raw) for _ in range(4)] == [451] * 4
                assert not sink.deliveries
                (tmp_path / "filler").unlink()
                assert attempt(port, [PARTNER, STRANGER], raw) == 250
            (hold,) = holds.every(site)
            assert holds.raw(site, hold.id) == raw and hold.recipients[0].verdict["rule"] == "doubt"
            site.close()
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
