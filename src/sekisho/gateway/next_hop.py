"""One SMTP connection to the relay."""

import contextlib
import socket
import ssl
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import aiosmtplib

from sekisho.gateway.smtp import Reply, keyword
from sekisho.settings.gateway import Endpoint, GatewaySettings

CONNECT_SECONDS = 15
COMMAND_SECONDS = 120
# Giving up on the closing dot risks a duplicate, so it gets longer (RFC 5321 4.5.3.2.6).
DATA_SECONDS = 300

# The extension that each parameter needs. Others, such as AUTH=, are not ours to pass on.
_EXTENSIONS = {
    "SIZE": "size",
    "BODY": "8bitmime",
    "SMTPUTF8": "smtputf8",
    "RET": "dsn",
    "ENVID": "dsn",
    "NOTIFY": "dsn",
    "ORCPT": "dsn",
}


def own_name(settings: GatewaySettings) -> str:
    return settings.hostname or socket.gethostname()


@cache
def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file)


class NextHop:
    """Each step returns the relay's reply. A connection that fails or breaks is a 451, never an exception."""

    def __init__(self, settings: GatewaySettings, greeting: str | None = None) -> None:
        self._settings = settings
        self._smtp = aiosmtplib.SMTP(local_hostname=greeting or own_name(settings), timeout=CONNECT_SECONDS)
        self._in_transaction = False

    async def begin(
        self, sender: str, options: Iterable[str] = (), client: Mapping[str, str] | None = None
    ) -> Reply:
        """Starts a message, on the last one's connection if that still works. `client` is for XFORWARD."""
        if self._in_transaction and not (await self._command("RSET")).accepted:
            self.close()
        if self._smtp.is_connected:
            reply = await self._mail(sender, options, client)
            if self._smtp.is_connected:
                return reply
        try:
            await self._connect()
        except (aiosmtplib.SMTPException, OSError) as error:
            return self._broken(error)
        except UnicodeDecodeError:
            return self._broken(f"save {self._settings.relay_password_file} as UTF-8")
        return await self._mail(sender, options, client)

    async def add(self, recipient: str, options: Iterable[str] = ()) -> Reply:
        reply = await self._command(f"RCPT TO:<{recipient}>", *self._supported(options))
        # Old servers say 552 for "too many recipients" (RFC 5321 4.5.3.1.10).
        return Reply(452, reply.text) if reply.code == 552 and reply.text.startswith("5.5.3") else reply

    async def finish(self, wire: bytes) -> Reply:
        """Sends the output of `smtp.stuff`. aiosmtplib's own `data` would rewrite bare CR and LF."""
        reply = await self._command("DATA")
        if reply.accepted:
            return self._broken("it answered DATA with 2xx before it had the message")
        if reply.code != 354:
            return reply
        if self._smtp.protocol is None or not self._smtp.is_connected:
            return self._broken("connection lost")
        self._smtp.protocol.write(wire)
        reply = await self._command(".", seconds=DATA_SECONDS)
        self._in_transaction = False
        return reply

    async def quit(self) -> None:
        with contextlib.suppress(aiosmtplib.SMTPException):
            await self._smtp.execute_command(b"QUIT", timeout=2)
        self.close()

    def close(self) -> None:
        if self._smtp.transport is not None:
            self._smtp.transport.abort()  # type: ignore[attr-defined]
        self._smtp.close()
        self._in_transaction = False

    async def _connect(self) -> None:
        settings = self._settings
        endpoint = Endpoint.parse(settings.relay)
        tls = settings.relay_tls
        if tls == "auto":
            tls = "none" if endpoint.is_loopback and not settings.relay_user else "starttls"
        self.close()
        await self._smtp.connect(
            hostname=endpoint.host,
            port=endpoint.port,
            use_tls=tls == "implicit",
            start_tls=tls == "starttls",
            tls_context=None if tls == "none" else _tls_context(settings.relay_ca_file),
        )
        await self._smtp.ehlo()
        if settings.relay_user and settings.relay_password_file:
            password = settings.relay_password_file.read_text(encoding="utf-8-sig").strip("\r\n")
            await self._smtp.login(settings.relay_user, password)

    async def _mail(self, sender: str, options: Iterable[str], client: Mapping[str, str] | None) -> Reply:
        offered = self._smtp.esmtp_extensions.get("xforward", "").upper().split()
        known = [f"{name}={value}" for name, value in (client or {}).items() if name in offered]
        if known:
            # It only improves the relay's log, so a refusal does not matter.
            await self._command("XFORWARD", *known)
        self._in_transaction = True
        return await self._command(f"MAIL FROM:<{sender}>", *self._supported(options))

    def _supported(self, options: Iterable[str]) -> list[str]:
        return [o for o in options if self._smtp.supports_extension(_EXTENSIONS.get(keyword(o), ""))]

    async def _command(self, *words: str, seconds: float = COMMAND_SECONDS) -> Reply:
        try:
            line = " ".join(words).encode("utf-8", "surrogateescape")
            response = await self._smtp.execute_command(line, timeout=seconds)
        except ValueError:
            return Reply(553, "5.1.3 The address holds a control character")
        except (aiosmtplib.SMTPException, OSError) as error:
            return self._broken(error)
        # 421 closes a connection and 530 asks for a login: both concern ours, not the message.
        if response.code in (421, 530):
            return self._broken(f"{response.code} {response.message}")
        return Reply(response.code, response.message)

    def _broken(self, cause: object) -> Reply:
        self.close()
        return Reply(451, f"4.4.1 The relay {self._settings.relay} is not available: {cause}")


async def probe(settings: GatewaySettings) -> Reply:
    """Whether the relay would take a message, TLS and login included. Nothing is sent."""
    hop = NextHop(settings)
    try:
        return await hop.begin("")
    finally:
        await hop.quit()
