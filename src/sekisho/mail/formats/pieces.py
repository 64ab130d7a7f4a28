"""What a reader yields, and the budget that it spends."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sekisho.mail.limits import MB, Limits
from sekisho.mail.message import Obstacle


@dataclass(frozen=True, slots=True)
class Member:
    """A file inside the one being read."""

    name: str
    data: bytes
    media_type: str = ""
    charset: str = ""
    inline: bool = False


class Blocked(Exception):
    """Something cannot be inspected. Raise it to stop reading the file, or yield it to go on."""

    def __init__(self, obstacle: Obstacle, detail: str) -> None:
        super().__init__(detail)
        self.obstacle = obstacle
        self.detail = detail


@dataclass(slots=True)
class Budget:
    """What one message has used of its limits."""

    limits: Limits
    parts: int = 0
    expanded: int = 0
    characters: int = 0
    seconds_elsewhere: float = 0.0  # in other processes
    began: float = field(default_factory=time.thread_time)

    def seconds_used(self) -> float:
        return self.seconds_elsewhere + time.thread_time() - self.began

    def seconds_left(self) -> float:
        left = self.limits.seconds - self.seconds_used()
        if left <= 0:
            raise Blocked(Obstacle.LIMIT, f"reading took more than {self.limits.seconds:g} seconds")
        return left

    def count_part(self) -> None:
        self.parts += 1
        if self.parts > self.limits.parts:
            raise Blocked(Obstacle.LIMIT, f"more than {self.limits.parts:,} parts")
        self.seconds_left()

    def reserve(self, size: int) -> None:
        if self.expanded + size > self.limits.expanded_bytes:
            raise Blocked(Obstacle.LIMIT, f"unpacks to more than {self.limits.expanded_bytes // MB} MiB")
        self.expanded += size

    def expand(self, read: Callable[[int], bytes]) -> bytes:
        """All of a decompressing stream that does not say how long it is."""
        blocks = []
        while block := read(MB):
            self.reserve(len(block))
            blocks.append(block)
        return b"".join(blocks)


Pieces = Iterator[str | Member | Blocked]
Reader = Callable[[Member, Budget], Pieces]
