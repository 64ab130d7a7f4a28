"""The threads on which a worker judges. Large messages have their own, so small ones never wait for them.

Not a ThreadPoolExecutor, whose futures and their locks cost as much as reading a short message.
"""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeVar

from sekisho.gateway.board import SMALL_LANES
from sekisho.gateway.limits import LARGE

T = TypeVar("T")
_Errands = SimpleQueue[Callable[[], object] | None]


class Lanes:
    def __init__(self) -> None:
        self._small: _Errands = SimpleQueue()
        self._large: _Errands = SimpleQueue()
        self._lanes = [self._small] * SMALL_LANES + [self._large]
        for errands in self._lanes:
            threading.Thread(target=_work, args=(errands,), daemon=True).start()

    def run(self, job: Callable[[], T], size: int = 0) -> T:
        answer: SimpleQueue[T | Exception] = SimpleQueue()
        self._for(size).put(lambda: answer.put(_attempt(job)))
        return _unwrap(answer.get())

    async def run_async(self, job: Callable[[], T], size: int = 0) -> T:
        """A job that is cancelled before its turn is not run."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[T | Exception] = loop.create_future()

        def settle(result: T | Exception) -> None:
            if not answer.cancelled():
                answer.set_result(result)

        def errand() -> None:
            if not answer.cancelled():
                result = _attempt(job)
                if not loop.is_closed():
                    loop.call_soon_threadsafe(settle, result)

        self._for(size).put(errand)
        return _unwrap(await answer)

    def close(self) -> None:
        for errands in self._lanes:
            errands.put(None)

    def _for(self, size: int) -> _Errands:
        return self._large if size > LARGE else self._small


def _attempt(job: Callable[[], T]) -> T | Exception:
    try:
        return job()
    except Exception as error:
        return error


def _unwrap(result: T | Exception) -> T:
    if isinstance(result, Exception):
        raise result
    return result


def _work(errands: _Errands) -> None:
    while errand := errands.get():
        errand()
        del errand  # or an idle lane would keep its last message
