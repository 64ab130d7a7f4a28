"""Bounds the memory that messages take while a worker has them."""

import threading

from sekisho.gateway.smtp import Reply
from sekisho.settings.gateway import GatewaySettings

MEGABYTE = 1 << 20
LARGE = MEGABYTE  # smaller messages never wait for room, and are bounded by the number of connections


class Room:
    """Shared by all connections of a worker."""

    def __init__(self, settings: GatewaySettings) -> None:
        self.largest = int(settings.max_message_mb * MEGABYTE)
        self._free = int(settings.buffer_mb * MEGABYTE)
        self._lock = threading.Lock()

    def take(self, size: int) -> bool:
        with self._lock:
            if size > self._free:
                return False
            self._free -= size
            return True

    def give_back(self, size: int) -> None:
        self.take(-size)


class Buffer:
    """Collects one message. Past a limit it drops what it has, and `refusal` says why."""

    def __init__(self, room: Room) -> None:
        self.refusal: Reply | None = None
        self._room = room
        self._chunks: list[bytes] = []
        self._size = self._taken = 0

    def expect(self, size: int) -> None:
        if size > self._room.largest:
            self.refuse(Reply(552, f"5.3.4 The message is over the limit of {self._room.largest} bytes"))
        elif size > max(LARGE, self._taken) and not self.refusal:
            if self._room.take(size - self._taken):
                self._taken = size
            else:
                self.refuse(Reply(452, "4.3.1 Too many large messages at once; try again later"))

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self.expect(self._size)
        if not self.refusal:
            self._chunks.append(chunk)

    def whole(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)

    def release(self) -> None:
        self._chunks = []
        self._room.give_back(self._taken)
        self._taken = 0

    def refuse(self, reply: Reply) -> None:
        self.refusal = reply
        self.release()
