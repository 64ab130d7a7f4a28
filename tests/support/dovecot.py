"""A private Dovecot on loopback, with one user."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.postfix import SBIN, is_listening
from support.sink import free_port, wait_until

USER, PASSWORD = "sato@example.co.jp", "合言葉-secret"
_CONFIG = """\
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/certificate.pem
ssl_key = <{folder}/key.pem
auth_failure_delay = 0
mail_location = maildir:{folder}/home/Maildir
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={folder}/home
}}
namespace inbox {{
  inbox = yes
  mailbox 出したメール {{
    auto = create
    special_use = \\Sent
  }}
}}
service anvil {{
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    """Use as `with Dovecot() as server`. Its certificate is its own, for 127.0.0.1."""

    def __init__(self):
        self._program = shutil.which("dovecot", path=SBIN)
        if not self._program or not shutil.which("openssl") or os.geteuid():
            pytest.skip("needs root, and Debian's packages dovecot-imapd and openssl")
        self.port, self.tls_port = free_port(), free_port()

    def __enter__(self):
        self.folder = folder = Path(tempfile.mkdtemp(prefix="sekisho-dovecot-"))
        folder.chmod(0o755)
        (folder / "home").mkdir()
        shutil.chown(folder / "home", "nobody")
        (folder / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n", encoding="utf-8")
        (folder / "users").chmod(0o644)
        self.certificate, _ = make_certificate(folder)
        config = _CONFIG.format(folder=folder, port=self.port, tls_port=self.tls_port)
        (folder / "dovecot.conf").write_text(config, encoding="utf-8")
        self._process = subprocess.Popen([self._program, "-F", "-c", folder / "dovecot.conf"])
        wait_until(lambda: self._process.poll() is not None or is_listening(self.tls_port), what="Dovecot")
        assert self._process.poll() is None
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


def make_certificate(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *options.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return certificate, key
