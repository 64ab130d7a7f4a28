"""A content filter that does nothing: stock aiosmtpd in, aiosmtplib out. Usage: HOST:PORT RELAY_HOST:PORT"""

import asyncio
import sys

import aiosmtplib
import uvloop
from aiosmtpd.smtp import SMTP

from sekisho.settings.gateway import Endpoint


class Forward:
    def __init__(self, relay: Endpoint) -> None:
        self._relay = relay

    async def handle_DATA(self, server, session, envelope) -> str:
        await aiosmtplib.send(
            envelope.content,
            sender=envelope.mail_from,
            recipients=envelope.rcpt_tos,
            hostname=self._relay.host,
            port=self._relay.port,
            local_hostname="idle.test",
            start_tls=False,
        )
        return "250 Ok"


class LongLines(SMTP):
    line_length_limit = 1 << 20


async def serve(listen: Endpoint, relay: Endpoint) -> None:
    server = await asyncio.get_running_loop().create_server(
        lambda: LongLines(Forward(relay), hostname="idle.test", enable_SMTPUTF8=True),
        *listen,
        reuse_port=True,
    )
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(*map(Endpoint.parse, sys.argv[1:])))
