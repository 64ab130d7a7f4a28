"""Running a parser in a child process, where a hang or a crash costs only the one call.

Children are started on first use and kept. They are fresh interpreters rather than forks, which is safe from
threads and from other pools' workers, and they answer in JSON, so nothing is unpickled.
"""

import atexit
import json
import os
import resource
import signal
import struct
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from sekisho.errors import SekishoError
from sekisho.mail.formats.pieces import Blocked
from sekisho.mail.message import Obstacle

MOST_MEMORY = 1 << 30
_MOST_CHILDREN = min(8, max(2, os.cpu_count() or 1))
_PATIENCE = 10  # seconds on the clock for each second of CPU time: a busy machine must not cause holds
_SIZES = struct.Struct("<QQ")

Task = Callable[..., tuple[Any, bytes]]

_idle: list[subprocess.Popen[bytes]] = []
_slots = threading.Semaphore(_MOST_CHILDREN)


def isolated(task: Task, data: bytes, *arguments: Any, seconds: float) -> tuple[Any, bytes]:
    """`task(data, *arguments)`, which returns a JSON value and bytes. Any failure of it raises `Blocked`."""
    with _slots:
        child = _take_child()
        assert child.stdin and child.stdout
        try:
            _send(child.stdin, [task.__module__, task.__name__, arguments, seconds], data)
            (fault, value), result = _receive(child.stdout)
        except (EOFError, BrokenPipeError):
            status = child.wait()
            _stop(child)
            raise _cause_of_death(status) from None
        except BaseException:
            _stop(child)  # its answer would go to the next caller
            raise
        _idle.append(child)
    if fault:
        raise Blocked(Obstacle(fault), value)
    return value, result


def as_blocked(error: Exception) -> Blocked:
    """Parsers raise all kinds of exception on a damaged file."""
    if isinstance(error, Blocked):
        return error
    if isinstance(error, MemoryError | RecursionError):
        return Blocked(Obstacle.LIMIT, "reading it needs too much memory")
    return Blocked(Obstacle.DAMAGED, " ".join(str(error).split())[:200] or type(error).__name__)


def _cause_of_death(status: int) -> Blocked:
    if status in (-signal.SIGPROF, -signal.SIGALRM):
        return Blocked(Obstacle.LIMIT, "reading it took too long")
    return Blocked(Obstacle.DAMAGED, "the parser crashed on it")


def _take_child() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _stop(child)
        return child
    try:
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # parsers quote what they read, and logs hold no mail
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                "OPENBLAS_NUM_THREADS": "1",
            },
            start_new_session=True,
        )
    except OSError as error:
        raise SekishoError(f"cannot start the process that reads attachments: {error.strerror}") from None
    assert child.stdout
    try:
        _receive(child.stdout)
    except EOFError:
        _stop(child)
        raise SekishoError("the process that reads attachments ended as it started") from None
    return child


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    with suppress(BrokenPipeError), child:
        pass  # leaving closes its pipes and waits for it


@atexit.register
def stop_children() -> None:
    while _idle:
        _stop(_idle.pop())


def _forget_children() -> None:
    """A fork must not talk to its parent's children."""
    global _slots
    _slots = threading.Semaphore(_MOST_CHILDREN)
    while _idle:
        with _idle.pop() as child:
            child.returncode = 0


os.register_at_fork(after_in_child=_forget_children)


def _send(stream: IO[bytes], value: Any, data: bytes = b"") -> None:
    text = json.dumps(value, ensure_ascii=False).encode(errors="surrogatepass")
    stream.writelines((_SIZES.pack(len(text), len(data)), text, data))
    stream.flush()


def _receive(stream: IO[bytes]) -> tuple[Any, bytes]:
    def read(size: int) -> bytes:
        if len(data := stream.read(size)) < size:
            raise EOFError
        return data

    text_size, data_size = _SIZES.unpack(read(_SIZES.size))
    return json.loads(read(text_size)), read(data_size)


def serve() -> None:
    """The child's life. It ends when its parent closes the pipe or dies."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not garble an answer
    # A stop signal for the whole service is not a parser's crash. libmilter's threads block signals.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is in force already, or the system has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    _send(answers, "ready")
    with suppress(EOFError, BrokenPipeError):
        while True:
            _send(answers, *_answer(*_receive(sys.stdin.buffer)))


def _answer(request: list[Any], data: bytes) -> tuple[Any, bytes]:
    module, name, arguments, seconds = request
    task = getattr(import_module(module), name)
    # These signals end the process, even in the middle of compiled code.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds * _PATIENCE)
    try:
        value, result = task(data, *arguments)
    except Exception as error:
        fault = as_blocked(error)
        return (fault.obstacle, fault.detail), b""
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
    return (None, value), result
