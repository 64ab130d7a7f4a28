"""One SMTP connection to the proxy. Each command goes on to the relay, and its answer comes back."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from aiosmtpd.smtp import SMTP

from sekisho.gateway import log
from sekisho.gateway.arrival import Arrival, direction_of, is_within
from sekisho.gateway.checkpoint import TRY_LATER
from sekisho.gateway.limits import Buffer
from sekisho.gateway.next_hop import NextHop, own_name
from sekisho.gateway.smtp import Reply, keyword, parse_path
from sekisho.mail.envelope import Direction, Envelope

if TYPE_CHECKING:
    from sekisho.gateway.proxy import Proxy

_XFORWARD = ("NAME", "ADDR", "PORT", "PROTO", "HELO", "IDENT", "SOURCE")
_MAIL_OPTIONS = {"SIZE", "BODY", "SMTPUTF8", "RET", "ENVID", "AUTH"}
_RCPT_OPTIONS = {"NOTIFY", "ORCPT"}
_COMMANDS = ("HELO", "EHLO", "XFORWARD", "MAIL", "RCPT", "DATA", "RSET", "NOOP", "VRFY", "HELP", "QUIT")
_MOST_GROUPED = 8  # replies; behind a slow relay, more could keep the client waiting too long
_END = b"\r\n.\r\n"
_CLOSING = Reply(421, "4.3.2 Shutting down; try again")
_OK = Reply(250, "2.0.0 Ok")


@dataclass(slots=True)
class _Transaction:
    sender: str
    options: tuple[str, ...]
    hop: NextHop
    buffer: Buffer
    recipients: dict[str, tuple[str, ...]] = field(default_factory=dict)
    relayed: bool = False


class Session(SMTP):
    """Keeps aiosmtpd's command loop. Its MAIL, RCPT and DATA would alter or refuse valid mail."""

    line_length_limit = 1 << 17  # here only the size of one read
    command_size_limit = 2048  # ORCPT and XFORWARD need more than 512

    def __init__(self, proxy: "Proxy", listener: Direction | None) -> None:
        self._proxy = proxy
        self._settings = proxy.settings
        self._listener = listener
        self._greeted = False
        self._client: dict[str, str] = {}
        self._mail: _Transaction | None = None
        self._unsaid: list[bytes] = []
        self._idle_since = time.monotonic()
        super().__init__(
            None,
            enable_SMTPUTF8=True,
            hostname=own_name(self._settings),
            ident="ESMTP Sekisho",
            timeout=self._settings.idle_seconds,
            loop=asyncio.get_running_loop(),
        )

    def __dir__(self) -> list[str]:
        """aiosmtpd looks for its commands here, at each connection."""
        return [f"smtp_{command}" for command in _COMMANDS]

    def close_if_idle(self) -> None:
        """A client that has only just connected may still send its message."""
        if self._mail is None and time.monotonic() > self._idle_since + 1:
            self._hang_up(_CLOSING)

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._proxy.sessions.discard(self)

    async def _handle_client(self) -> None:
        assert self.session is not None
        peer = self.session.peer[0] if self.session.peer else ""
        if not is_within(peer, self._settings.peers):
            log.warning("peer refused", peer=peer)
            # Not 554: if `peers` is merely wrong, the MTA should keep its mail.
            self._hang_up(Reply(421, f"4.7.1 {peer} is not listed in gateway.peers"))
        elif len(self._proxy.sessions) >= self._settings.max_connections:
            self._hang_up(Reply(421, "4.3.2 Too many connections; try again later"))
        else:
            self._proxy.sessions.add(self)
            try:
                await super()._handle_client()
            except ConnectionError:
                pass
            finally:
                self._reset()

    def _reset_timeout(self, duration: float | None = None) -> None:
        """aiosmtpd would make a new timer at each command."""
        self._deadline = time.monotonic() + (duration or self._settings.idle_seconds)
        if self._timeout_handle is None:
            super()._reset_timeout()

    def _timeout_cb(self) -> None:
        if (left := self._deadline - time.monotonic()) > 0:
            super()._reset_timeout(min(left, self._settings.idle_seconds))
        else:
            self._hang_up(Reply(421, "4.4.2 Idle for too long"))

    async def push(self, status: str | bytes) -> None:
        await super().push(self._after_unsaid(status.encode() if isinstance(status, str) else status))

    async def handle_exception(self, error: Exception) -> str:
        """aiosmtpd would answer 500, which bounces the mail."""
        log.warning("session failed", cause=log.cause(error))
        self._reset()
        return str(TRY_LATER)

    async def smtp_HELO(self, hostname: str | None) -> None:
        await self._greet(hostname, [])

    async def smtp_EHLO(self, hostname: str | None) -> None:
        size, xforward = f"SIZE {self._proxy.room.largest}", f"XFORWARD {' '.join(_XFORWARD)}"
        await self._greet(
            hostname, ["PIPELINING", size, "8BITMIME", "SMTPUTF8", "DSN", "ENHANCEDSTATUSCODES", xforward]
        )

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        """See Postfix's XFORWARD_README. Values stay in xtext, as the relay wants them."""
        pairs = {keyword(pair): pair.partition("=")[2] for pair in (arg or "").split()}
        if self._mail:
            await self._say(Reply(503, "5.5.1 XFORWARD must come before MAIL"))
        elif not pairs or not all(name in _XFORWARD and value.isprintable() for name, value in pairs.items()):
            await self._say(Reply(501, "5.5.4 Syntax: XFORWARD attribute=value ..."))
        else:
            self._client.update(pairs)
            await self._say_soon(_OK)

    async def smtp_MAIL(self, arg: str | None) -> None:
        await self._say_soon(await self._begin(arg or ""))

    async def smtp_RCPT(self, arg: str | None) -> None:
        await self._say_soon(await self._add(arg or ""))

    async def smtp_RSET(self, arg: str | None) -> None:
        self._reset()
        await self._say(_OK)

    async def smtp_DATA(self, arg: str | None) -> None:
        mail = self._mail
        if mail is None or not mail.recipients:
            await self._say(Reply(503, "5.5.1 Need MAIL and an accepted RCPT first"))
            return
        await self.push("354 End data with <CR><LF>.<CR><LF>")
        await self._read_data(mail.buffer)
        # Judging and the relay have deadlines of their own.
        self._reset_timeout(3600)
        reply = mail.buffer.refusal or await self._proxy.convey(self._arrival(mail), mail.hop, self._client)
        if mail.buffer.refusal:
            self._turn_away(reply)
        mail.relayed = reply.accepted
        await self._say(reply)
        self._reset()
        self._reset_timeout()
        if self._proxy.is_stopping:
            self._hang_up(_CLOSING)

    async def _greet(self, hostname: str | None, extensions: list[str]) -> None:
        if not hostname:
            await self._say(Reply(501, "5.5.4 Give your host name"))
            return
        self._reset()
        self._greeted = True
        *lines, last = self.hostname, *extensions
        await self.push("".join(f"250-{line}\r\n" for line in lines) + f"250 {last}")

    async def _begin(self, arg: str) -> Reply:
        if not self._greeted or self._mail:
            return Reply(503, "5.5.1 Nested MAIL" if self._mail else "5.5.1 Send EHLO first")
        path = parse_path(arg[5:]) if arg[:5].upper() == "FROM:" else None
        if path is None:
            return Reply(501, "5.1.7 Syntax: MAIL FROM:<address>")
        sender, options = path
        values = {keyword(option): option.partition("=")[2] for option in options}
        size = values.get("SIZE", "0")
        if not values.keys() <= _MAIL_OPTIONS or not size.isdecimal():
            return Reply(555, "5.5.4 Unknown or malformed parameter")
        self._mail = mail = _Transaction(sender, options, self._proxy.lend_hop(), Buffer(self._proxy.room))
        mail.buffer.expect(int(size))
        reply = mail.buffer.refusal or await mail.hop.begin(sender, options, self._client)
        if not reply.accepted:
            self._turn_away(reply)
            self._reset()
        return reply

    async def _add(self, arg: str) -> Reply:
        if self._mail is None:
            return Reply(503, "5.5.1 Need MAIL first")
        path = parse_path(arg[3:]) if arg[:3].upper() == "TO:" else None
        if path is None or not path[0]:
            return Reply(501, "5.1.3 Syntax: RCPT TO:<address>")
        recipient, options = path
        if not {keyword(option) for option in options} <= _RCPT_OPTIONS:
            return Reply(555, "5.5.4 Unknown parameter")
        if recipient in self._mail.recipients:
            return _OK
        if len(self._mail.recipients) >= self._settings.max_recipients:
            return Reply(452, "4.5.3 Too many recipients")
        reply = await self._mail.hop.add(recipient, options)
        if reply.accepted:
            self._mail.recipients[recipient] = options
        else:
            log.info("recipient refused", queue_id=self._queue_id, recipient=recipient, reply=str(reply))
        return reply

    async def _read_data(self, buffer: Buffer) -> None:
        """Reads in bulk up to CRLF.CRLF, and nothing else ends a message (RFC 5321 4.1.1.4)."""
        # Put the DATA command's line break back, so that the first line is like any other.
        self._unread[:0] = b"\r\n"
        skip, carried, ended = 2, b"", False
        while not ended:
            try:
                chunk = (carried + await self._reader.readuntil(_END))[:-3]
                ended = True
            except asyncio.LimitOverrunError as overrun:
                chunk = carried + await self._reader.readexactly(overrun.consumed)
                # A dot may follow in the next chunk.
                carried = b"\r\n" if chunk.endswith(b"\r\n") else b"\r" if chunk.endswith(b"\r") else b""
                chunk = chunk.removesuffix(carried)
                self._reset_timeout()
            buffer.add(chunk.replace(b"\r\n.", b"\r\n")[skip:])
            skip = 0

    def _arrival(self, mail: _Transaction) -> Arrival:
        address = self._client.get("ADDR", "[UNAVAILABLE]")
        client = None if address.upper() == "[UNAVAILABLE]" else address
        direction = direction_of(self._settings, self._listener, client)
        envelope = Envelope(mail.sender, tuple(mail.recipients), direction)
        return Arrival(envelope, mail.buffer.whole(), mail.options, mail.recipients, self._queue_id)

    @property
    def _queue_id(self) -> str:
        return self._client.get("IDENT", "")

    def _turn_away(self, reply: Reply) -> None:
        self._proxy.checkpoint.turned_away(self._queue_id, reply)

    def _reset(self) -> None:
        mail, self._mail, self._client = self._mail, None, {}
        if mail:
            self._idle_since = time.monotonic()
            mail.buffer.release()
            self._proxy.take_back(mail.hop, reusable=mail.relayed)

    async def _say(self, reply: Reply) -> None:
        await self.push(_line(reply))

    async def _say_soon(self, reply: Reply) -> None:
        """With the next reply, if that command is here already (RFC 2920 3.2). A write wakes the client."""
        if b"\n" in self._unread and len(self._unsaid) < _MOST_GROUPED:
            self._unsaid.append(_line(reply))
        else:
            await self._say(reply)

    def _after_unsaid(self, line: bytes) -> bytes:
        lines, self._unsaid = [*self._unsaid, line], []
        return b"\r\n".join(lines)

    @property
    def _unread(self) -> bytearray:
        unread: bytearray = self._reader._buffer  # type: ignore[attr-defined]
        return unread

    def _hang_up(self, reply: Reply) -> None:
        if self.transport is not None and not self.transport.is_closing():
            self._writer.write(self._after_unsaid(_line(reply)) + b"\r\n")
            self.transport.close()


def _line(reply: Reply) -> bytes:
    return f"{reply}".encode(errors="replace")[:500]
