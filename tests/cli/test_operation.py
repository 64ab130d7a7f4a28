import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.held import ITO, KATO, REASON, SENDER, put_on_hold
from support.sink import Sink

from sekisho.store import audit, models, traffic
from sekisho.store import holds as stored


@pytest.fixture
def sink():
    with Sink() as sink:
        yield sink


@pytest.fixture
def site(make_site, sink, monkeypatch):
    site = make_site(gateway={"relay": sink.address})
    monkeypatch.setenv("SEKISHO_HOME", str(site.home))
    return site


def test_init_makes_a_private_home_and_overwrites_nothing(cli, tmp_path):
    home = tmp_path / "a" / "home"
    assert "is not a domain" in cli("init", "--domain", "a b", "--home", home).err
    assert not home.exists()
    assert cli("--home", home, "init", "--domain", "Example.co.jp", "--domain", "例え.jp").status == 0
    assert "domains: [example.co.jp, xn--r8jz45g.jp]" in (home / "sekisho.yaml").read_text()
    assert not any(path.stat().st_mode & 0o077 for path in (home, *home.iterdir()))
    assert "already exists" in cli("init", f"--home={home}", "--domain", "b.example").err
    assert cli("config", "check", "--home", home).status == 0


def test_a_missing_home_is_one_line(cli, tmp_path):
    outcome = cli("--home", tmp_path / "none", "held", "list")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert "sekisho init" in outcome.err


def test_list_show_approve_and_reject(site, sink, cli):
    hold = put_on_hold(site, [KATO, ITO])
    [listed] = cli("held", "list", "--json").json
    assert (listed["id"], listed["sender"], listed["subject"]) == (hold.id, SENDER, "Quote")
    assert listed["recipients"][0].items() >= {"address": KATO, "action": "hold", "risk": 0.99}.items()
    assert listed["recipients"][0]["reasons"] == [{"code": REASON.code, "text": REASON.en}]
    assert REASON.en in cli("held", "list").out
    assert "suzuki@example.co.jp" in cli("held", "show", hold.id).out

    assert cli("held", "approve", hold.id, "--recipient", KATO).out == f"{hold.id}  released  {KATO}\n"
    assert [r["address"] for r in cli("held", "list", "--json").json[0]["recipients"]] == [ITO]
    assert cli("held", "reject", hold.id, "--note", "wrong Ito").status == 0
    assert (len(sink.to(KATO)), sink.to(ITO)) == (1, [])
    assert b"cancelled" in sink.to(SENDER)[-1].raw
    assert cli("held", "list", "--json").out == ""
    assert cli("held", "list", "--state", "cancelled", "--ids").out == f"{hold.id}\n"
    assert cli("held", "show", hold.id, "--json").json[0]["history"][-1]["detail"] == "wrong Ito"
    assert cli("stats", "--days", 2).out.splitlines()[-1].split()[4:7] == ["1", "1", "1"]


def test_one_bad_id_does_not_stop_the_rest(site, sink, cli):
    outcome = cli("held", "approve", "nosuch", put_on_hold(site).id.upper())
    assert (outcome.status, outcome.err.count("\n"), len(sink.to(KATO))) == (1, 1, 1)


def test_a_dead_relay_is_one_line_and_approving_again_sends(site, sink, cli):
    hold = put_on_hold(site)
    sink.stop()
    outcome = cli("held", "approve", hold.id)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert sink.address in outcome.err
    assert "releasing" in cli("held", "list").out
    assert cli("status", "--json").json[0]["releasing"] == 1
    assert cli("config", "check", "--relay").status == 1
    sink.start()
    assert cli("config", "check", "--relay").status == cli("held", "approve", hold.id).status == 0
    assert len(sink.deliveries) == 1


def test_only_reading_the_content_is_a_view(site, cli):
    hold = put_on_hold(site)
    assert "Price" not in cli("held", "show", hold.id).out
    assert not audit.page(site, search="viewed")
    assert "Price: 100" in cli("held", "show", hold.id, "--text").out
    assert cli("held", "show", hold.id, "--raw").out.encode() == stored.raw(site, hold.id)
    assert cli("audit", "--csv", "--search", hold.id).out.count('"viewed"') == 2


def test_a_subject_stays_text(site, cli):
    subject = "\x1b[2J\x9b1m\r\nID  forged\u202e"
    hold = put_on_hold(site, subject=subject)
    tally = traffic.Tally()
    tally.flag(traffic.Flagged(SENDER, "", subject, [hold.recipients[0].verdict], monitored=True))
    tally.flush(site)
    for command in ("held list", f"held show {hold.id}", "held list --json", "flagged --monitored"):
        out = cli(*command.split()).out
        assert "forged" in out and "\nID  forged" not in out
        assert all(line.isprintable() for line in out.split("\n"))
    assert json.loads(cli("flagged", "--json").out)["subject"] == subject


def test_status_shouts_about_a_bypass(site, cli):
    assert cli("bypass", "on", "--reason", "outage").status == 0
    assert "UNCHECKED" in cli("status").out
    cli("bypass", "off")
    assert "UNCHECKED" not in cli("status").out


def test_config_check_finds_a_damaged_model_and_an_open_home(site, cli):
    site.home.chmod(0o755)
    assert "chmod 700" in cli("config", "check").err
    models.publish(site, "spam", {"x": np.arange(9)}, {})
    next((site.home / "models").iterdir()).write_bytes(b"")
    assert "spam model" in cli("config", "check").err


@pytest.mark.parametrize("command", ["--help", "held list", "status"])
def test_light_commands_import_nothing_heavy(site, command):
    put_on_hold(site)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sekisho", *command.split()],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported
    assert not imported & {"alembic", "numpy", "numba", "scipy", "sklearn", "matplotlib", "rich", "jinja2"}


def test_japanese_survives_an_ascii_locale(site, monkeypatch):
    put_on_hold(site, subject="見積")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "sekisho", "held", "list"]
    assert KATO.encode() in subprocess.check_output(command)
    assert json.loads(subprocess.check_output([*command, "--json"]))["subject"] == "見積"


def test_the_reference_is_current():
    script = Path(__file__).parents[2] / "scripts" / "write-reference"
    done = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
