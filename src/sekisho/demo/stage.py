"""The servers of the demo: the real `sekisho serve`, and a stand-in for the mail server behind it."""

import smtplib
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import Envelope

from sekisho.demo.company import Letter
from sekisho.errors import SekishoError
from sekisho.store.site import Site

T = TypeVar("T")
HOST = "127.0.0.1"
_PATIENCE = 180  # seconds; a first start compiles the detector's loops


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


@dataclass
class Mailboxes:
    """Keeps what the gateway relays, and sends it nowhere."""

    arrived: list[tuple[str, bytes]] = field(default_factory=list)

    async def handle_DATA(self, server: object, session: object, envelope: Envelope) -> str:
        self.arrived += [(address, envelope.original_content or b"") for address in envelope.rcpt_tos]
        return "250 2.0.0 Ok"

    def of(self, address: str) -> list[bytes]:
        return [raw for recipient, raw in self.arrived if recipient == address]

    def copies(self, letter: Letter, address: str) -> int:
        return sum(raw.endswith(letter.raw) for raw in self.of(address))


@dataclass(frozen=True, slots=True)
class Stage:
    mailboxes: Mailboxes
    gateway: subprocess.Popen[bytes]
    log: Path
    proxy_port: int

    def check(self) -> None:
        if self.gateway.poll() is not None:
            cause = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise SekishoError(f"the demo's gateway stopped: {cause}")

    def wait_for(self, condition: Callable[[], T], what: str) -> T:
        deadline = time.monotonic() + _PATIENCE
        while not (result := condition()):
            self.check()
            if time.monotonic() > deadline:
                raise SekishoError(f"the demo waited {_PATIENCE} seconds in vain for {what}")
            time.sleep(0.05)
        return result

    def send(self, letter: Letter) -> None:
        with smtplib.SMTP(HOST, self.proxy_port, "localhost", timeout=_PATIENCE) as client:
            client.sendmail(letter.envelope.sender, letter.envelope.recipients, letter.raw)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(site: Site, proxy_port: int, relay_port: int) -> Iterator[Stage]:
    """The ports are those in the site's settings."""
    mailboxes, log = Mailboxes(), site.home / "serve.log"
    relay = Controller(mailboxes, HOST, relay_port, server_hostname="localhost", ready_timeout=_PATIENCE)
    command = [sys.executable, "-m", "sekisho", "--home", str(site.home), "serve"]
    with ExitStack() as stack:
        relay.start()
        stack.callback(relay.stop)
        output = stack.enter_context(log.open("wb"))
        gateway = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
        stack.callback(gateway.terminate)
        stage = Stage(mailboxes, gateway, log, proxy_port)
        stage.wait_for(lambda: _listens(proxy_port), "the proxy")
        yield stage
