"""A private Sendmail on loopback, set up with the lines in config/sendmail."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.postfix import CONFIG, is_listening
from support.sink import free_port, wait_until

ROOT = Path(os.environ.get("SEKISHO_SENDMAIL", "/var/tmp/sekisho-sendmail"))

_MC = """\
define(`_CF_DIR_', `{root}/usr/share/sendmail/cf/')dnl
include(_CF_DIR_`m4/cf.m4')dnl
OSTYPE(`bsd4.4')dnl
define(`MAIL_SETTINGS_DIR', `{folder}/')dnl
define(`confCR_FILE', `{folder}/relay-domains')dnl
define(`QUEUE_DIR', `{folder}/queue')dnl
define(`confPID_FILE', `{folder}/pid')dnl
define(`confSERVICE_SWITCH_FILE', `{folder}/service.switch')dnl
define(`confDONT_BLAME_SENDMAIL', `GroupWritableDirPathSafe,ClassFileInUnsafeDirPath')dnl
define(`confDONT_PROBE_INTERFACES', `True')dnl
define(`confTO_IDENT', `0')dnl
define(`confQUEUE_LA', `1000')define(`confREFUSE_LA', `1000')dnl
define(`ALIAS_FILE', `')undefine(`STATUS_FILE')dnl
define(`SMART_HOST', `[127.0.0.1]')dnl
define(`RELAY_MAILER_ARGS', `TCP $h {sink}')dnl
FEATURE(`nocanonify')FEATURE(`accept_unresolvable_domains')FEATURE(`no_default_msa')dnl
DAEMON_OPTIONS(`Name=MTA, Addr=127.0.0.1, Port={port}')dnl
{shipped}
MAILER(`smtp')dnl
"""
# It hangs on a host name without a dot. With these files it also never asks a name server.
_START = """
hostname mail.example.co.jp
mount --bind hosts /etc/hosts
mount --bind service.switch.nss /etc/nsswitch.conf
exec "$0" -C "$PWD/sendmail.cf" -bD -q1s
"""


class Sendmail:
    """Takes mail on `port` and passes it to the sink. `gateway` is the matching section of sekisho.yaml."""

    def __init__(self, sink_port):
        self._program = ROOT / "usr/libexec/sendmail/sendmail"
        if not self._program.exists() or not shutil.which("m4") or os.geteuid():
            pytest.skip("needs root, Debian's packages m4 and libwrap0, and a run of scripts/unpack-sendmail")
        # Sendmail refuses a socket below a folder that everyone may write to, such as /tmp.
        self.folder = Path(tempfile.mkdtemp(prefix="sekisho-sendmail-", dir="/run"))
        self.port = free_port()
        self.gateway = {"milter": f"unix:{self.folder}/milter.sock", "relay": f"127.0.0.1:{self.port}"}
        shipped = (CONFIG / "sendmail/sekisho.m4").read_text().replace("/run/sekisho", str(self.folder))
        source = _MC.format(root=ROOT, folder=self.folder, port=self.port, sink=sink_port, shipped=shipped)
        files = {
            "sendmail.cf": subprocess.run(["m4"], input=source, text=True, capture_output=True).stdout,
            "hosts": "127.0.0.1 localhost\n127.0.1.1 mail.example.co.jp\n",
            "service.switch": "hosts files\n",
            "service.switch.nss": "passwd: files\ngroup: files\nhosts: files\n",
            "relay-domains": "127.0.0.1\n",
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)
        (self.folder / "queue").mkdir(mode=0o700)

    def __enter__(self):
        command = ["unshare", "--uts", "--mount", "sh", "-ec", _START, self._program]
        self._process = subprocess.Popen(command, cwd=self.folder, start_new_session=True)
        wait_until(lambda: is_listening(self.port) or self._process.poll(), what="Sendmail to listen")
        assert self._process.poll() is None
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def queued(self):
        return len(list((self.folder / "queue").glob("qf*")))
