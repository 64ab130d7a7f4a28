"""The milter protocol itself, driven by miltertest."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
from support.gateway import PARTNER, POLICY, SENDER, STRANGER, Serve
from support.sink import Sink, free_port

from sekisho.store import holds
from sekisho.store.site import Site

PRELUDE = """
function ok(result) if result ~= nil then error(result) end end
function open(address, listener)
  conn = mt.connect(socket, 100, 0.1)
  ok(mt.macro(conn, SMFIC_CONNECT, "{daemon_name}", listener or "MTA"))
  ok(mt.conninfo(conn, "client.test", address))
  ok(mt.helo(conn, "client.test"))
end
function begin(id, login, ...)
  ok(mt.macro(conn, SMFIC_MAIL, "i", id, "{auth_authen}", login))
  ok(mt.mailfrom(conn, "<" .. sender .. ">"))
  for _, recipient in ipairs({...}) do ok(mt.rcptto(conn, "<" .. recipient .. ">")) end
  ok(mt.header(conn, "Message-ID", "<" .. id .. "@example.co.jp>"))
end
function finish(expected)
  ok(mt.bodystring(conn, "Hello\\r\\n"))
  ok(mt.eom(conn))
  assert(mt.getreply(conn) == expected, "reply " .. string.char(mt.getreply(conn)))
end
function removed(recipient) return mt.eom_check(conn, MT_RCPTDELETE, "<" .. recipient .. ">") end
mt.set_timeout(90)
"""


@pytest.fixture(scope="module")
def milter(tmp_path_factory):
    pytest.importorskip("milter", reason="needs libmilter-dev and pip install '.[milter]'")
    if not shutil.which("miltertest"):
        pytest.skip("needs Debian's package miltertest")
    folder, socket = tmp_path_factory.mktemp("milter"), f"inet:{free_port()}@127.0.0.1"
    policy = {
        "rules": [*POLICY["rules"], {"name": "100%", "recipients": "banned.example", "action": "reject"}]
    }
    site = Site.create(folder / "home", ["example.co.jp"], policy=policy, gateway={"max_message_mb": 0.1})

    def run(script):
        (folder / "script.lua").write_text(PRELUDE + script + "\nmt.disconnect(conn)")
        names = {"socket": socket, "sender": SENDER, "partner": PARTNER, "stranger": STRANGER}
        definitions = [f"-D{name}={value}" for name, value in names.items()]
        result = subprocess.run(
            ["miltertest", *definitions, "-s", folder / "script.lua"], capture_output=True
        )
        assert result.returncode == 0, result.stderr

    with Sink() as sink, Serve(site, "--milter", socket, "--relay", sink.address) as serve:
        yield SimpleNamespace(run=run, serve=serve, held=lambda name: holds.page(site, search=name))
    site.close()


def test_held_recipients_are_removed_and_a_wholly_held_message_is_discarded(milter):
    milter.run("""
        open("127.0.0.1")
        begin("Q-some", "", partner, stranger, "MORI@held.example")
        finish(SMFIR_CONTINUE)
        assert(removed(stranger) and removed("MORI@held.example") and not removed(partner))
        begin("Q-all", "", stranger)
        finish(SMFIR_DISCARD)
    """)
    assert [len(milter.held(name)) for name in ("Q-some", "Q-all")] == [1, 1]


def test_an_aborted_message_leaves_nothing_to_the_next(milter):
    milter.run("""
        open("127.0.0.1")
        begin("Q-aborted", "", stranger)
        ok(mt.abort(conn))
        begin("Q-next", "", partner)
        finish(SMFIR_CONTINUE)
        assert(not removed(stranger))
    """)
    assert not milter.held("Q-aborted") and not milter.held("Q-next")


def test_direction_comes_from_network_login_or_listener(milter):
    milter.run("""
        sender = partner  -- so that only the direction makes it ours
        open("203.0.113.9")
        begin("Q-outside", "", stranger)
        finish(SMFIR_CONTINUE)
        begin("Q-login", "sato", stranger)
        finish(SMFIR_DISCARD)
        mt.disconnect(conn)
        open("203.0.113.9", "ORIGINATING")
        begin("Q-listener", "", stranger)
        finish(SMFIR_DISCARD)
    """)
    assert not milter.held("Q-outside") and milter.held("Q-login")[0].login == "sato"


def test_refusals_carry_their_reason(milter):
    milter.run("""
        open("127.0.0.1")
        begin("Q-banned", "", "kato@banned.example")
        finish(SMFIR_REPLYCODE)
        begin("Q-large", "", partner)
        for _ = 1, 3 do ok(mt.bodystring(conn, string.rep("x", 50000))) end
        finish(SMFIR_REPLYCODE)
    """)
    replies = [milter.serve.events("rejected", queue_id=name)[0]["reply"] for name in ("Q-banned", "Q-large")]
    assert [reply[:9] for reply in replies] == ["550 5.7.1", "552 5.3.4"]
