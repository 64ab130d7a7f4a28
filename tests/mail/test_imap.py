import imaplib

import pytest
from support.documents import HEAD
from support.dovecot import PASSWORD, USER, Dovecot
from support.sink import free_port

from sekisho.errors import SekishoError
from sekisho.mail.archives import Skip, read_archives
from sekisho.mail.folders import to_imap_name
from sekisho.mail.limits import Limits

SENT = to_imap_name("出したメール")
MESSAGES = [HEAD + b"\r\nfirst\r\n", HEAD + b"\r\ndraft\r\n", HEAD + b"\r\n" + b"large\r\n" * 1000]


def connect(server):
    client = imaplib.IMAP4("127.0.0.1", server.port)
    client.authenticate("PLAIN", lambda _: f"\0{USER}\0{PASSWORD}".encode())
    return client


@pytest.fixture(scope="module")
def server():
    with Dovecot() as server:
        with connect(server) as client:
            for raw, flags in zip(MESSAGES, (None, "(\\Draft)", None), strict=True):
                assert client.append(SENT, flags, None, raw)[0] == "OK"
        yield server


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("SEKISHO_IMAP_PASSWORD", PASSWORD)


def test_the_sent_folder_is_found_and_left_unread(server):
    entries = list(
        read_archives([f"imap://{USER}@127.0.0.1:{server.port}"], limits=Limits(message_bytes=5000))
    )
    assert [(each.raw, each.draft, each.skip) for each in entries] == [
        (MESSAGES[0], False, None),
        (MESSAGES[1], True, None),
        (b"", False, Skip.TOO_LARGE),
    ]
    with connect(server) as client:
        client.select(SENT, readonly=True)
        assert client.search(None, "SEEN")[1] == [b""]


def test_an_import_over_tls_resumes(server, monkeypatch, tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n", encoding="utf-8")
    monkeypatch.delenv("SEKISHO_IMAP_PASSWORD")
    monkeypatch.setenv("SEKISHO_IMAP_PASSWORD_FILE", str(tmp_path / "password"))
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    address = f"imaps://{USER}@127.0.0.1:{server.tls_port}"
    first = next(read_archives([f"{address}/出したメール"], {}))
    rest = list(read_archives([address], {first.origin: first.position}))
    assert [each.raw for each in rest] == MESSAGES[1:]
    assert list(read_archives([address, f"{address}/INBOX"], {first.origin: rest[-1].position})) == []


def test_train_learns_from_an_imap_folder(server, site, cli):
    result = cli("--home", site.home, "train", f"imap://{USER}@127.0.0.1:{server.port}")
    assert result.status == 0
    assert "2 sent; skipped 1 draft" in result.out + result.err


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("imap://nobody@127.0.0.1:{port}", "Authentication failed"),
        ("imap://{user}@127.0.0.1:{port}/Absent", "no folder 'Absent'; it has .*出したメール"),
        ("imaps://{user}@127.0.0.1:{tls_port}", "certificate verify failed"),
        ("imap://{user}@127.0.0.1:{closed}", "refused"),
        ("imap://sato:hunter2@127.0.0.1:{port}", "put it in SEKISHO_IMAP_PASSWORD"),
        ("imap://127.0.0.1:{port}", "imaps://USER@HOST/FOLDER"),
    ],
)
def test_each_failure_is_one_clear_line(server, address, cause):
    address = address.format(user=USER, port=server.port, tls_port=server.tls_port, closed=free_port())
    with pytest.raises(SekishoError, match=cause) as caught:
        list(read_archives([address]))
    assert "hunter2" not in str(caught.value)
