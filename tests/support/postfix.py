"""A private Postfix on loopback, set up with the lines in config/postfix."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.sink import free_port, wait_until

CONFIG = Path(__file__).parents[2] / "config"
SBIN = f"{os.environ['PATH']}:/usr/sbin"

_MAIN = """\
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file_prefixes = {folder}
maillog_file = {folder}/log
myhostname = mail.example.co.jp
mydestination =
relay_domains = example.co.jp
mynetworks = 127.0.0.0/8
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
relayhost = [127.0.0.1]:{sink}
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_authorized_xclient_hosts = 127.0.0.0/8
smtpd_recipient_limit = 5000
alias_maps =
in_flow_delay = 0
message_size_limit = 0
mailbox_size_limit = 0
queue_run_delay = 1s
minimal_backoff_time = 1s
maximal_backoff_time = 2s
"""
_MASTER = """\
127.0.0.1:{port} inet n - n - - smtpd
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 1 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - - smtp
relay unix - - n - - smtp
showq unix n - n - - showq
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postfix:
    """Takes mail on `port` and passes it to the sink. `route` is "filter", "milter" or None.

    Only the port numbers differ from the shipped lines. `gateway` is the matching section of sekisho.yaml.
    """

    def __init__(self, sink_port, route, extra=""):
        self._program = shutil.which("postfix", path=SBIN)
        if not self._program or os.geteuid():
            pytest.skip("needs root, and Debian's package postfix")
        # pytest's own folders are closed to the postfix user.
        self.folder = Path(tempfile.mkdtemp(prefix="sekisho-postfix-"))
        self.folder.chmod(0o755)
        self.port = free_port()
        self.gateway = {}
        main, master = _MAIN.format(folder=self.folder, sink=sink_port), _MASTER.format(port=self.port)
        (self.folder / "queue").mkdir(mode=0o755)
        if route == "filter":
            proxy, back = free_port(), free_port()
            main += (CONFIG / "postfix/filter-main.cf").read_text().replace(":10025", f":{proxy}")
            master += (CONFIG / "postfix/filter-master.cf").read_text().replace(":10026", f":{back}")
            self.gateway = {"proxy": f"127.0.0.1:{proxy}", "relay": f"127.0.0.1:{back}"}
        elif route == "milter":
            main += (CONFIG / "postfix/milter-main.cf").read_text()
            sockets = self.folder / "queue/sekisho"
            subprocess.run(["install", "-d", "-g", "postfix", "-m", "2750", sockets], check=True)
            self.gateway = {"milter": f"unix:{sockets}/milter.sock", "relay": f"127.0.0.1:{self.port}"}
        (self.folder / "etc").mkdir()
        for name, text in (("main.cf", main + extra), ("master.cf", master)):
            (self.folder / "etc" / name).write_text(text)
            os.utime(self.folder / "etc" / name, (0, 0))  # Postfix waits for a file just written to cool

    def __enter__(self):
        assert self._run("start").returncode == 0, self.log()
        wait_until(lambda: is_listening(self.port), what="Postfix to listen")
        return self

    def __exit__(self, *_):
        self._run("abort")
        shutil.rmtree(self.folder, ignore_errors=True)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def queued(self):
        queues = ("maildrop", "incoming", "active", "deferred")
        return sum(len(files) for queue in queues for _, _, files in os.walk(self.folder / "queue" / queue))

    def submit_locally(self, sender, recipients, raw):
        command = [shutil.which("sendmail", path=SBIN), "-C", self.folder / "etc", "-i", "-f", sender]
        subprocess.run([*command, *recipients], input=raw, check=True)

    def _run(self, action):
        return subprocess.run([self._program, "-c", self.folder / "etc", action], capture_output=True)
