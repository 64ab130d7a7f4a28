"""Runs the gateway for a test, and writes and sends mail."""

import asyncio
import contextlib
import json
import os
import signal
import smtplib
import socket
import subprocess
import sys
import threading
import uuid
from pathlib import Path

from support.sink import wait_until

from sekisho.gateway.board import Board
from sekisho.settings.gateway import Endpoint

SENDER = "sato@example.co.jp"
COLLEAGUE = "ito@example.co.jp"
PARTNER = "kato@alpha.example"
STRANGER = "mori@held.example"
# Holds STRANGER whatever the content, so that a test needs no model.
POLICY = {"rules": [{"name": "doubt", "recipients": ["held.example"], "action": "hold"}]}


def letter(body=b"See you on Monday.\r\n", headers="", sender=SENDER):
    head = (
        f"From: {sender}\r\nTo: {PARTNER}\r\nSubject: Meeting {uuid.uuid4().hex[:8]}\r\n"
        f"Date: Mon, 4 Jan 2021 09:00:00 +0900\r\nMessage-ID: <{uuid.uuid4().hex}@example.co.jp>\r\n"
    )
    return (head + headers).encode() + b"\r\n" + body


def send(port, recipients, raw, sender=SENDER, before=(), greeting="client.test", options=()):
    """Returns the last reply, as (code, text). `before` is commands such as XFORWARD."""
    with contextlib.closing(smtplib.SMTP("127.0.0.1", port, greeting, timeout=120)) as client:
        client.ehlo()
        for command in before:
            assert client.docmd(command)[0] in (220, 250)
            if command.startswith("XCLIENT"):
                client.ehlo()
        code, text = client.mail(sender, options)
        for recipient in recipients:
            if code == 250:
                code, text = client.rcpt(recipient)
        if code == 250:
            code, text = client.data(raw)
        with contextlib.suppress(OSError):
            client.quit()
        return code, text.decode()


class Dialogue:
    """A bare SMTP client, for what smtplib would tidy up."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self._lines = self.socket.makefile("rb")
        self.greeting = self.hear()

    def say(self, *commands):
        """Sends the commands in one piece, and returns their reply codes."""
        self.socket.sendall(b"".join((c if isinstance(c, bytes) else c.encode()) + b"\r\n" for c in commands))
        self.replies = [self.hear() for _ in commands]
        return [int(reply[:3]) for reply in self.replies]

    def begin(self, *recipients, options=""):
        """Goes as far as the 354."""
        commands = ["EHLO test", f"MAIL FROM:<{SENDER}>{options}", *(f"RCPT TO:<{r}>" for r in recipients)]
        assert self.say(*commands, "DATA") == [250] * len(commands) + [354]
        return self

    def hear(self):
        reply = line = self._lines.readline()
        while line[3:4] == b"-":
            reply += (line := self._lines.readline())
        return reply.decode()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._lines.close()
        self.socket.close()


@contextlib.contextmanager
def proxy_in_thread(site, direction=None):
    """One proxy worker inside the test's process. Gives its port."""
    from sekisho.gateway.checkpoint import Checkpoint
    from sekisho.gateway.proxy import Proxy

    listener, stop = socket.create_server(("127.0.0.1", 0), backlog=512), threading.Event()
    checkpoint = Checkpoint(site, "proxy", Board().take())
    with checkpoint.tended():
        serving = Proxy(checkpoint).serve({listener: direction}, stop.is_set)
        thread = threading.Thread(target=asyncio.run, args=(serving,), daemon=True)
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield port
        finally:
            stop.set()
            thread.join(30)


class Serve:
    """`sekisho serve` in a process group of its own. It can be started again after a kill."""

    def __init__(self, site, *options, program=("-m", "sekisho")):
        self._command = [sys.executable, *program, "--home", site.home, "serve", *options]
        self._log = site.home.with_name(f"{site.home.name}.log")

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stderr=log, start_new_session=True)

        def announcement():
            assert self.process.poll() is None, self._log.read_text()
            return self.events("serving", pid=self.process.pid)

        (self.addresses,) = wait_until(announcement, seconds=600, what="serve to start")
        return self

    __enter__ = start

    def __exit__(self, *_):
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        self.kill()

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def port(self, listener="proxy"):
        return Endpoint.parse(self.addresses[listener]).port

    def events(self, event=None, **fields):
        lines = self._log.read_text().split("\n")[:-1]
        wanted = ({"event": event} if event else {}) | fields
        entries = (json.loads(line) for line in lines if line.startswith("{"))
        return [entry for entry in entries if wanted.items() <= entry.items()]

    def children(self, *roles):
        """The ids of those that are alive."""
        started = self.events("started", pid=self.process.pid)
        living = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        return [
            e["child"] for e in started if str(e["child"]) in living and (not roles or e["role"] in roles)
        ]


def memory_mb(pid, *fields):
    """The sum of some lines of the kernel's account of a process, such as "VmHWM" or "Private_Dirty"."""
    lines = Path(f"/proc/{pid}/status").read_text() + Path(f"/proc/{pid}/smaps_rollup").read_text()
    return sum(int(line.split()[1]) for line in lines.splitlines() if line.partition(":")[0] in fields) / 1024
