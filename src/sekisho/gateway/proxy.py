"""The SMTP proxy. It has no queue: it says 250 once the relay has, and holds are on disk."""

import asyncio
import socket
import time
from collections.abc import Callable, Mapping
from functools import partial

from sekisho.gateway.arrival import Arrival
from sekisho.gateway.checkpoint import Checkpoint, Ruling
from sekisho.gateway.limits import Room
from sekisho.gateway.next_hop import NextHop
from sekisho.gateway.proxy_session import Session
from sekisho.gateway.smtp import Reply, stuff
from sekisho.mail.envelope import Direction

_SPARE_SECONDS = 2  # an idle connection ties up one of the relay's processes
_TOO_SLOW = Ruling(refusal=Reply(451, "4.3.0 Not judged in time; try again later"))


class Proxy:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.settings = checkpoint.site.settings.gateway
        self.room = Room(self.settings)
        self.sessions: set[Session] = set()
        self.is_stopping = False
        self._spare: list[tuple[float, NextHop]] = []
        self._quitting: set[asyncio.Task[None]] = set()

    async def serve(
        self, listeners: Mapping[socket.socket, Direction | None], stopping: Callable[[], bool]
    ) -> None:
        """Serves until `stopping` is true, and then until the messages in flight are answered."""
        loop = asyncio.get_running_loop()
        servers = [
            await loop.create_server(partial(Session, self, direction), sock=listener, backlog=1024)
            for listener, direction in listeners.items()
        ]
        while not stopping():
            self.checkpoint.beat()
            self._drop_spares(idle_since=time.monotonic() - _SPARE_SECONDS)
            await asyncio.sleep(0.2)
        self.is_stopping = True
        for server in servers:
            server.close()
        await asyncio.sleep(0.05)  # for a connection just accepted
        while self.sessions:
            for session in list(self.sessions):
                session.close_if_idle()
            await asyncio.sleep(0.02)
        self._drop_spares(idle_since=time.monotonic())
        await asyncio.gather(*self._quitting)

    async def convey(self, arrival: Arrival, hop: NextHop, client: Mapping[str, str]) -> Reply:
        """Judges a message whose envelope the relay has accepted, and relays it to those who may have it."""
        lanes = self.checkpoint.lanes
        try:
            # The parent goes first, so that it counts the failure and replaces this worker.
            async with asyncio.timeout(self.settings.deadline_seconds + 1):
                ruling, wire = await lanes.run_async(partial(self._examine, arrival), len(arrival.raw))
        except TimeoutError:
            ruling, wire = _TOO_SLOW, b""
        if ruling.refusal:
            reply = ruling.refusal
        elif not ruling.deliver:
            reply = Reply(250, f"2.0.0 Held as {ruling.hold_id}" if ruling.hold_id else "2.0.0 Held earlier")
        else:
            reply = await self._narrow(arrival, ruling, hop, client) or await hop.finish(wire)
            if reply.permanent and ruling.hold_id:
                reply = await lanes.run_async(partial(self.checkpoint.withdraw, ruling, reply))
        self.checkpoint.answered(arrival, ruling, reply)
        return reply

    def lend_hop(self) -> NextHop:
        return self._spare.pop()[1] if self._spare else NextHop(self.settings)

    def take_back(self, hop: NextHop, reusable: bool) -> None:
        """Only after a success: a relay counts errors against the connection."""
        if reusable:
            self._spare.append((time.monotonic(), hop))
        else:
            hop.close()

    def _examine(self, arrival: Arrival) -> tuple[Ruling, bytes]:
        ruling = self.checkpoint.examine(arrival)
        added = "".join(f"{name}: {value}\r\n" for name, value in ruling.headers).encode()
        return ruling, stuff(added + arrival.raw) if ruling.deliver else b""

    async def _narrow(
        self, arrival: Arrival, ruling: Ruling, hop: NextHop, client: Mapping[str, str]
    ) -> Reply | None:
        """SMTP cannot take back one recipient, so the envelope is given again. Returns a refusal, if any."""
        if len(ruling.deliver) == len(arrival.envelope.recipients):
            return None
        reply = await hop.begin(arrival.envelope.sender, arrival.mail_options, client)
        for recipient in ruling.deliver:
            if reply.accepted:
                reply = await hop.add(recipient, arrival.recipient_options[recipient])
        # After DATA one reply covers everybody. At the retry, RCPT can refuse just the one.
        return None if reply.accepted else Reply(451, f"4.4.0 The relay changed its answer: {reply}")

    def _drop_spares(self, idle_since: float) -> None:
        while self._spare and self._spare[0][0] <= idle_since:
            task = asyncio.create_task(self._spare.pop(0)[1].quit())
            self._quitting.add(task)
            task.add_done_callback(self._quitting.discard)
