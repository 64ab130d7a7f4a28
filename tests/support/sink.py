"""An SMTP server that keeps what it is sent, byte for byte. It shares no code with the gateway."""

import contextlib
import re
import socket
import socketserver
import threading
import time
from dataclasses import dataclass, field

EXTENSIONS = (
    "PIPELINING",
    "SIZE",
    "8BITMIME",
    "SMTPUTF8",
    "DSN",
    "XFORWARD NAME ADDR PROTO HELO IDENT SOURCE",
)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=90, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


@dataclass
class Delivery:
    sender: str
    mail_options: list[str]
    helo: str
    xforward: dict[str, str]
    recipients: list[str] = field(default_factory=list)
    recipient_options: dict[str, list[str]] = field(default_factory=dict)
    raw: bytes = b""


class Sink:
    """Use as `with Sink() as sink`. It can be stopped and started again on the same port.

    `refusals` maps an address, or "MAIL" or "DATA", to the reply that it gets, such as "450 4.2.0 Busy".
    """

    def __init__(self, extensions=EXTENSIONS):
        self.port = 0
        self.extensions = extensions
        self.refusals = {}
        self.deliveries = []
        self.connections = set()
        self._server = None

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def start(self):
        self._server = _Server(("127.0.0.1", self.port), _Session)
        self._server.sink = self
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def to(self, recipient):
        return [delivery for delivery in self.deliveries if recipient in delivery.recipients]

    def wait_for(self, recipient, count=1):
        """The deliveries to one recipient, once there are `count` of them."""
        wait_until(lambda: len(self.to(recipient)) >= count, what=f"mail to {recipient}")
        return self.to(recipient)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 512


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.sink = self.server.sink
        self.sink.connections.add(self.connection)
        self.helo, self.xforward, self.delivery = "", {}, None
        with contextlib.suppress(OSError, EOFError):
            self.say("220 sink.test ESMTP")
            while line := self.rfile.readline():
                verb, _, argument = line.decode("utf-8", "surrogateescape").rstrip("\r\n").partition(" ")
                self.say(self.answer(verb.upper(), argument))
                if verb.upper() == "QUIT":
                    break
        self.sink.connections.discard(self.connection)

    def say(self, reply):
        self.wfile.write(reply.encode() + b"\r\n")

    def answer(self, verb, argument):
        refusals = self.sink.refusals
        if verb in ("EHLO", "HELO"):
            self.helo = argument
            return "".join(f"250-{line}\r\n" for line in ("sink.test", *self.sink.extensions)) + "250 HELP"
        if verb == "XFORWARD":
            self.xforward.update(pair.split("=", 1) for pair in argument.split())
        elif verb == "MAIL":
            if self.delivery or verb in refusals:
                return refusals.get(verb, "503 5.5.1 Nested MAIL")
            self.delivery = Delivery(*_path(argument), self.helo, self.xforward)
        elif verb == "RCPT":
            address, options = _path(argument)
            if not self.delivery or address in refusals:
                return refusals.get(address, "503 5.5.1 Need MAIL")
            self.delivery.recipients.append(address)
            self.delivery.recipient_options[address] = options
        elif verb == "DATA":
            if not self.delivery or not self.delivery.recipients:
                return "554 5.5.1 No valid recipients"
            self.say("354 Go ahead")
            delivery, self.delivery, self.xforward = self.delivery, None, {}
            delivery.raw = self.read_data()
            if verb in refusals:
                return refusals[verb]
            self.sink.deliveries.append(delivery)
        elif verb == "RSET":
            self.delivery, self.xforward = None, {}
        return "221 2.0.0 Bye" if verb == "QUIT" else "250 2.0.0 Ok"

    def read_data(self):
        lines, at_start = [], True
        while line := self.rfile.readline():
            if at_start and line == b".\r\n":
                return b"".join(lines)
            lines.append(line.removeprefix(b".") if at_start else line)
            at_start = line.endswith(b"\r\n")
        raise EOFError


def _path(argument):
    address, options = re.fullmatch(r"\w+: ?<(.*)>(.*)", argument).groups()
    return address, options.split()
