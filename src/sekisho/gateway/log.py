"""The service's log: one JSON object a line, on standard error. It never holds a subject or a body."""

import contextlib
import json
import logging
import os
import traceback
from datetime import UTC, datetime

from sekisho.errors import SekishoError

_encode = json.JSONEncoder(default=str).encode


def info(event: str, **fields: object) -> None:
    _write("info", event, fields)


def warning(event: str, **fields: object) -> None:
    _write("warning", event, fields)


def cause(error: BaseException) -> str:
    """An unforeseen error's text may quote mail, so only its type and place are told."""
    if isinstance(error, SekishoError | OSError):
        return str(error)
    frames = reversed(traceback.extract_tb(error.__traceback__)[-4:])
    return f"{type(error).__name__} at " + " < ".join(f"{frame.filename}:{frame.lineno}" for frame in frames)


def start() -> None:
    """Sends what other modules and libraries log the same way."""
    logging.basicConfig(handlers=[_Handler()], level=logging.WARNING, force=True)
    logging.getLogger("sekisho").setLevel(logging.INFO)
    # aiosmtpd repeats unknown commands, which may be lines of a message.
    logging.getLogger("mail.log").setLevel(logging.ERROR)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        _write(record.levelname.lower(), record.getMessage(), {"cause": cause(error)} if error else {})


def _write(level: str, event: str, fields: dict[str, object]) -> None:
    """One write for each line, so that the lines of several processes do not mix."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = _encode({"time": time, "level": level, "pid": os.getpid(), "event": event, **fields})
    with contextlib.suppress(OSError):  # a log on a full disk must not change a message's fate
        os.write(2, f"{line}\n".encode())
