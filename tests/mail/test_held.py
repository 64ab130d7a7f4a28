"""社外秘 inside each kind of file is held, on each way that mail can come."""

import pytest
from support.documents import containers, document, with_file, zipped
from support.gateway import Serve, send
from support.postfix import Postfix
from support.sink import Sink, wait_until

from sekisho.store import holds

RECIPIENT = "kato@beta.example"
CLEAN = with_file("clean.zip", zipped({"a.txt": "Nothing secret."}))


def codes(verdict):
    return [reason["code"] for reason in verdict["reasons"]]


def test_through_check(site, cli, tmp_path):
    messages = {**containers(), "clean": CLEAN, "cut": with_file("a.pdf", document("letter.pdf")[:900])}
    for name, raw in messages.items():
        (tmp_path / name).write_bytes(raw)
    lines = cli("--home", site.home, "check", "--json", *(tmp_path / name for name in messages)).json
    found = {
        name: (line["action"], codes(line["recipients"][0]))
        for name, line in zip(messages, lines, strict=True)
    }
    assert (found.pop("clean"), found.pop("cut")) == (("deliver", []), ("hold", ["unreadable"]))
    assert found == {name: ("hold", ["confidential-keyword"]) for name in containers()}


@pytest.mark.parametrize("route", ["filter", "milter"])
def test_behind_postfix(make_site, route):
    if route == "milter":
        pytest.importorskip("milter", reason="needs libmilter-dev and pip install '.[milter]'")
    with Sink() as sink:
        postfix = Postfix(sink.port, route)
        site = make_site(gateway=postfix.gateway)
        with Serve(site), postfix:
            for name, raw in {**containers(), "clean": CLEAN}.items():
                assert (
                    send(postfix.port, [RECIPIENT], b"Message-ID: <%b@x>\r\n%b" % (name.encode(), raw))[0]
                    == 250
                )
            wait_until(lambda: holds.count_waiting(site) + len(sink.to(RECIPIENT)) > len(containers()))
        held = {hold.message_id: codes(hold.recipients[0].verdict) for hold in holds.every(site)}
        assert held == {f"<{name}@x>": ["confidential-keyword"] for name in containers()}
        assert [b"<clean@x>" in delivery.raw for delivery in sink.to(RECIPIENT)] == [True]
