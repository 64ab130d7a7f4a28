import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sekisho.errors import SekishoError
from sekisho.gateway.arrival import direction_of
from sekisho.gateway.smtp import parse_path, stuff
from sekisho.mail.envelope import Direction
from sekisho.settings.gateway import Endpoint, GatewaySettings, milter_socket


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("<>", ("", ())),
        (" <a@b.example> SIZE=5 envid=Ab", ("a@b.example", ("SIZE=5", "envid=Ab"))),
        ('<"a> \\"b"@c.example> NOTIFY=NEVER', ('"a> \\"b"@c.example', ("NOTIFY=NEVER",))),
        ("<@one.example,@two.example:a@b.example>", ("a@b.example", ())),
        ("a@b.example", ("a@b.example", ())),
        ("<a@b.example", None),
        ("<a@b.example>x", None),
        ("<a\r@b.example>", None),
    ],
)
def test_paths_keep_their_spelling(argument, expected):
    assert parse_path(argument) == expected


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([b".", b"\r", b"\n", b"\r\n", b"a"]), max_size=12).map(b"".join))
def test_no_next_hop_can_find_an_early_end_of_data(raw):
    assert not re.search(rb"[\r\n]\.[\r\n]", b"\r\n" + stuff(raw))


@pytest.mark.parametrize(
    ("listener", "client", "login", "expected"),
    [
        (None, None, None, "outbound"),
        (None, "192.168.1.9", None, "outbound"),
        (None, "IPV6:::ffff:10.1.2.3", None, "outbound"),
        (None, "10.0.0.25", None, "inbound"),
        (None, "203.0.113.9", None, "inbound"),
        (None, "IPv6:2001:db8::1", None, "inbound"),
        (None, "203.0.113.9", "sato", "outbound"),
        (Direction.OUTBOUND, "203.0.113.9", None, "outbound"),
        (Direction.INBOUND, "192.168.1.9", None, "inbound"),
    ],
)
def test_direction(listener, client, login, expected):
    assert direction_of(GatewaySettings(inbound_networks="10.0.0.25"), listener, client, login) == expected


@pytest.mark.parametrize(
    "text", ["inet:8891@127.0.0.1", "inet:127.0.0.1:8891", "127.0.0.1:8891", "inet:8891"]
)
def test_milter_ports_in_either_mtas_spelling(text):
    assert milter_socket(text) == Endpoint("127.0.0.1", 8891)


@pytest.mark.parametrize("text", ["unix:/run/m.sock", "local:/run/m.sock", "/run/m.sock"])
def test_milter_paths(text):
    assert milter_socket(text) == Path("/run/m.sock")


@pytest.mark.parametrize(
    ("section", "complaint"),
    [
        ({"relay": "mail.example.co.jp"}, "gateway.relay.*HOST:PORT"),
        ({"milter": "inet:8891@0.0.0.0"}, "gateway.milter.*loopback"),
        ({"peers": ["10.0.0.0/40"]}, "gateway.peers"),
        ({"proxy": "127.0.0.1:10026"}, "the proxy itself"),
        ({"relay": "127.0.0.1:10025"}, "the proxy itself"),
        ({"relay_user": "u"}, "relay_password_file"),
        ({"relay_ca_file": "ca.pem"}, "gateway.relay_ca_file.*whole path"),
        ({"hostname": "my host"}, "gateway.hostname"),
        ({"max_message_mb": 500}, "buffer_mb"),
    ],
)
def test_wrong_settings_name_the_fix(make_site, section, complaint):
    with pytest.raises(SekishoError, match=complaint):
        make_site(gateway=section)
