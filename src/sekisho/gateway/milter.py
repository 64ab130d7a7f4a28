"""The milter, for Sendmail and Postfix. It drops held recipients only after the hold is on disk.

pymilter moves one Python thread state between libmilter's threads. Native code that asks for the GIL there,
as numba's does, deadlocks. So callbacks run plain Python only, and hand the rest to the checkpoint's threads.
"""

import gc
import itertools
import re
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import milter

from sekisho.errors import SekishoError
from sekisho.gateway import log
from sekisho.gateway.arrival import Arrival, direction_of
from sekisho.gateway.checkpoint import TRY_LATER, Checkpoint
from sekisho.gateway.limits import Buffer, Room
from sekisho.gateway.milter_socket import open_socket, stop_accepting
from sekisho.gateway.smtp import Reply, parse_path
from sekisho.mail.envelope import Direction, Envelope
from sekisho.settings.gateway import GatewaySettings
from sekisho.store import passes

# The MTA waits only for the answer to the whole message. Without HDR_LEADSPC, headers could not be rebuilt.
PROTOCOL = (
    milter.P_NODATA | milter.P_NOUNKNOWN | milter.P_NOEOH | milter.P_HDR_LEADSPC
    | milter.P_NR_CONN | milter.P_NR_HELO | milter.P_NR_MAIL | milter.P_NR_RCPT
    | milter.P_NR_HDR | milter.P_NR_BODY
)  # fmt: skip
_ACTIONS = milter.DELRCPT | milter.ADDHDRS
_LISTENERS = {"ORIGINATING": Direction.OUTBOUND, "INBOUND": Direction.INBOUND}  # by {daemon_name}
_LINGER_SECONDS = 2
_STATUS = re.compile(r"(\d\.\d+\.\d+) (.*)")


def _text(word: bytes) -> str:
    return word.decode("utf-8", "surrogateescape")


def _address(spelled: str) -> str:
    path = parse_path(spelled)
    return path[0] if path else spelled.removeprefix("<").removesuffix(">")


class _Connection:
    """One SMTP session of the MTA. libmilter calls it from varying threads, one at a time."""

    def __init__(self, server: "Milter", protocol: int) -> None:
        self._server = server
        self._checkpoint = server.checkpoint
        self._protocol = protocol
        self._client: str | None = None
        self._greeting = ""
        self.buffer: Buffer | None = None

    def connect(self, context: Any, name: str, family: int, address: Any) -> int:
        self._client = address[0] if family in (socket.AF_INET, socket.AF_INET6) else None
        return self._go_on(milter.P_NR_CONN)

    def helo(self, context: Any, name: str) -> int:
        self._greeting = name
        return self._go_on(milter.P_NR_HELO)

    def mail(self, context: Any, sender: bytes, *options: bytes) -> int:
        self.abort(context)
        self._sender = _address(_text(sender))
        self._options = tuple(map(_text, options))
        self._recipients: dict[str, tuple[str, ...]] = {}
        self._in_body = self._is_own = False
        self.buffer = Buffer(self._server.room)
        if passes.LABEL.match(self._greeting):
            self._spend_pass(self.buffer)
        return self._go_on(milter.P_NR_MAIL)

    def recipient(self, context: Any, recipient: bytes, *options: bytes) -> int:
        self._recipients.setdefault(_text(recipient), tuple(map(_text, options)))
        return self._go_on(milter.P_NR_RCPT)

    def header(self, context: Any, name: str, value: bytes) -> int:
        if self.buffer:
            colon = b":" if self._protocol & milter.P_HDR_LEADSPC else b": "
            folded = value.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
            self.buffer.add(b"".join((name.encode(), colon, folded, b"\r\n")))
        return self._go_on(milter.P_NR_HDR)

    def body(self, context: Any, chunk: bytes) -> int:
        if self.buffer and not self._is_own:
            self.buffer.add(chunk if self._in_body else b"\r\n" + chunk)
            self._in_body = True
        return self._go_on(milter.P_NR_BODY)

    def end(self, context: Any) -> int:
        try:
            self.body(context, b"")
            assert self.buffer is not None
            if self._is_own:
                return int(milter.ACCEPT)
            if self.buffer.refusal:
                return self._turn_away(context, self.buffer.refusal)
            return self._decide(context, self._arrival(context, self.buffer.whole()))
        except Exception as error:
            log.warning("session failed", cause=log.cause(error))
            return self._turn_away(context, TRY_LATER)
        finally:
            self.abort(context)

    def abort(self, context: Any) -> int:
        if self.buffer:
            self.buffer.release()
        self.buffer = None
        return int(milter.CONTINUE)

    def _spend_pass(self, buffer: Buffer) -> None:
        spend = partial(passes.spend, self._checkpoint.site, self._greeting)
        try:
            self._is_own = self._checkpoint.lanes.run(spend)
        except SekishoError as error:
            log.warning("pass not checked", cause=str(error))
            buffer.refuse(TRY_LATER)

    def _arrival(self, context: Any, raw: bytes) -> Arrival:
        login = context.getsymval("{auth_authen}") or None
        listener = _LISTENERS.get((context.getsymval("{daemon_name}") or "").upper())
        direction = direction_of(self._checkpoint.site.settings.gateway, listener, self._client, login)
        recipients = {_address(spelled): options for spelled, options in self._recipients.items()}
        envelope = Envelope(self._sender, tuple(recipients), direction, login)
        return Arrival(envelope, raw, self._options, recipients, context.getsymval("i") or "")

    def _decide(self, context: Any, arrival: Arrival) -> int:
        ruling = self._checkpoint.lanes.run(partial(self._checkpoint.examine, arrival), len(arrival.raw))
        if ruling.refusal:
            result = _refuse(context, ruling.refusal)
        elif not ruling.deliver:
            result = milter.DISCARD
        else:
            deliver = set(ruling.deliver)
            for spelled in self._recipients:
                if _address(spelled) not in deliver:
                    context.delrcpt(spelled)
            space = " " if self._protocol & milter.P_HDR_LEADSPC else ""
            for name, value in reversed(ruling.headers):
                context.addheader(name, space + value, 0)
            result = milter.CONTINUE
        self._checkpoint.answered(arrival, ruling, ruling.refusal or Reply(250, "2.0.0 Ok"))
        return result

    def _turn_away(self, context: Any, reply: Reply) -> int:
        self._checkpoint.turned_away(context.getsymval("i") or "", reply)
        return _refuse(context, reply)

    def _go_on(self, no_reply: int) -> int:
        return int(milter.NOREPLY if self._protocol & no_reply else milter.CONTINUE)


def _refuse(context: Any, reply: Reply) -> int:
    if parts := _STATUS.search(str(reply)):
        text = parts[2].encode("ascii", "replace").decode()[:400]
        context.setreply(str(reply.code), parts[1], text.replace("%", "%%"))
    return int(milter.REJECT if reply.permanent else milter.TEMPFAIL)


class Milter:
    """Made once in the parent, since libmilter's state is global. Each worker calls `serve`."""

    checkpoint: Checkpoint
    room: Room

    def __init__(self, settings: GatewaySettings) -> None:
        self._connections: set[_Connection] = set()
        milter.set_flags(_ACTIONS)
        milter.set_exception_policy(milter.TEMPFAIL)
        milter.set_connect_callback(lambda context, *args: context.getpriv().connect(context, *args))
        milter.set_helo_callback(lambda context, name: context.getpriv().helo(context, name))
        milter.set_envfrom_callback(lambda context, *args: context.getpriv().mail(context, *args))
        milter.set_envrcpt_callback(lambda context, *args: context.getpriv().recipient(context, *args))
        milter.set_header_callback(lambda context, *args: context.getpriv().header(context, *args))
        milter.set_body_callback(lambda context, chunk: context.getpriv().body(context, chunk))
        milter.set_eom_callback(lambda context: context.getpriv().end(context))
        milter.set_abort_callback(lambda context: context.getpriv().abort(context))
        milter.set_close_callback(self._close)
        milter.register("sekisho", negotiate=self._negotiate)
        self.listener = open_socket(settings)

    def serve(self, checkpoint: Checkpoint, stopping: Callable[[], bool]) -> None:
        """Serves until `stopping` is true, and then until the messages in flight are answered."""
        self.checkpoint = checkpoint
        self.room = Room(checkpoint.site.settings.gateway)
        # Off the main thread, which thereby keeps the signals that libmilter would take.
        thread = threading.Thread(target=milter.main, daemon=True)
        gc.disable()  # or it would run native finalizers inside callbacks
        thread.start()
        rounds = itertools.count(1)
        while thread.is_alive() and not stopping():
            checkpoint.beat()
            gc.collect(2 if next(rounds) % 100 == 0 else 0)
            time.sleep(0.2)
        stop_accepting(self.listener)
        time.sleep(0.05)  # for a connection just accepted
        # The MTA cannot reconnect within an SMTP session, so sessions get a moment to end by themselves.
        last_busy = time.monotonic()
        while self._connections and time.monotonic() < last_busy + _LINGER_SECONDS:
            if any(connection.buffer for connection in list(self._connections)):
                last_busy = time.monotonic()
            time.sleep(0.02)

    def _negotiate(self, context: Any, options: list[int]) -> int:
        options[:] = [_ACTIONS, options[1] & PROTOCOL, 0, 0]
        connection = _Connection(self, options[1])
        self._connections.add(connection)
        context.setpriv(connection)
        return int(milter.CONTINUE)

    def _close(self, context: Any) -> int:
        if connection := context.getpriv():
            connection.abort(context)
            self._connections.discard(connection)
            context.setpriv(None)
        return int(milter.CONTINUE)
