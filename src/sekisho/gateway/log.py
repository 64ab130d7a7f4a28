"""The service's log: one JSON object a line, on standard error. It never holds a subject or a body."""

import json
import logging
import traceback
from datetime import UTC, datetime

from sekisho.errors import SekishoError

_logger = logging.getLogger("sekisho")


def info(event: str, **fields: object) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    _logger.warning(event, extra={"fields": fields})


def cause(error: BaseException) -> str:
    """An unforeseen error's text may quote mail, so only its type and place are told."""
    if isinstance(error, SekishoError | OSError):
        return str(error)
    frames = reversed(traceback.extract_tb(error.__traceback__)[-4:])
    return f"{type(error).__name__} at " + " < ".join(f"{frame.filename}:{frame.lineno}" for frame in frames)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["cause"] = cause(record.exc_info[1])
        return json.dumps(line, default=str)


def start() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    _logger.setLevel(logging.INFO)
    # aiosmtpd repeats unknown commands, which may be lines of a message.
    logging.getLogger("mail.log").setLevel(logging.ERROR)
