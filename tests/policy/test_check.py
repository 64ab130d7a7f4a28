import sqlite3

import pytest

from sekisho.demo.company import Company, write_mbox
from sekisho.detect.train.training import train

HEAD = (
    "From: sato@example.co.jp\nTo: Ito@example.co.jp\nBcc: Kato@Beta.example\n"
    "Message-ID: <a1@example.co.jp>\n"
)


@pytest.fixture
def letter(tmp_path):
    def write(name, subject="Plans", body="Hello", head=HEAD):
        path = tmp_path / name
        path.write_text(f"{head}Subject: {subject}\nContent-Type: text/plain; charset=utf-8\n\n{body}\n")
        return path

    return write


def dump(site):
    site.engine.dispose()
    with sqlite3.connect(site.home / "sekisho.db") as database:
        return list(database.iterdump())


def test_json_before_any_training(cli, site, letter):
    before = dump(site)
    marked, plain = letter("b.eml", body="社外秘"), letter("a.eml")
    outcome = cli("--home", site.home, "check", "--json", marked, plain)
    assert outcome.status == 0
    assert [(line["source"], line["action"]) for line in outcome.json] == [
        (str(marked), "hold"),
        (str(plain), "deliver"),
    ]
    assert outcome.json[0]["message_id"] == "<a1@example.co.jp>"
    inside, outside = outcome.json[0]["recipients"]
    assert inside == {
        "address": "ito@example.co.jp",
        "organization": "internal",
        "action": "deliver",
        "risk": 0.0,
        "reasons": [],
        "rule": None,
        "suggestion": None,
    }
    assert (outside["address"], outside["risk"], outside["rule"]) == (
        "kato@beta.example",
        1,
        "confidential-keyword",
    )
    assert outside["reasons"] == [{"code": "confidential-keyword", "text": 'The message is marked "社外秘".'}]
    assert dump(site) == before


def test_options_replace_the_envelope(cli, make_site, letter):
    site = make_site(policy={"rules": [{"name": "r", "senders": "ito@example.co.jp", "action": "flag"}]})
    options = ["--from", "ito@example.co.jp", "--to", "A <a@x.example>, b@例え.jp", "--to", "A@x.example"]
    (line,) = cli("--home", site.home, "check", "--json", *options, letter("a.eml")).json
    found = [(recipient["address"], recipient["action"]) for recipient in line["recipients"]]
    assert found == [("a@x.example", "flag"), ("b@xn--r8jz45g.jp", "flag")]


def test_text_is_in_the_sites_language_and_harmless(cli, make_site, letter):
    path = letter("a.eml", subject="=?utf-8?q?=1B[2J=0Ax?=", body="極秘")
    out = cli("--home", make_site(language="ja").home, "check", path).out
    assert "保留" in out
    assert "ルール: confidential-keyword" in out
    assert "\x1b" not in out
    assert len(out.splitlines()) == 4


def test_a_message_without_recipients_is_remarked_on(cli, site, letter):
    outcome = cli("--home", site.home, "check", "--json", letter("a.eml", head="From: a@example.co.jp\n"))
    assert (outcome.status, outcome.json[0]["recipients"]) == (0, [])
    assert "--to" in outcome.err


def test_bad_input_gives_one_line(cli, site, letter, tmp_path):
    (tmp_path / "empty").mkdir()
    for arguments in ([tmp_path / "missing"], [tmp_path / "empty"], ["--to", "kato", letter("a.eml")]):
        outcome = cli("--home", site.home, "check", *arguments)
        assert (outcome.status, outcome.out, len(outcome.err.splitlines())) == (1, "", 1)


def test_a_verdict_does_not_depend_on_the_messages_checked_with_it(cli, site, tmp_path):
    letters = list(Company(domain="example.co.jp").sent_mail(count=400))
    for name, part in (("sent", letters[:370]), ("new", letters[370:]), ("back", letters[:369:-1])):
        write_mbox(tmp_path / name, part)
    train(site, [str(tmp_path / "sent")])
    forward, backward = (
        [line["recipients"] for line in cli("--home", site.home, "check", "--json", tmp_path / name).json]
        for name in ("new", "back")
    )
    assert forward == backward[::-1]
    assert any(recipient["risk"] > 0 for recipients in forward for recipient in recipients)
