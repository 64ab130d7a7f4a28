"""Keeps other people's text from acting as anything but text, wherever it is shown."""

import re

# Control characters, the marks that reverse the direction of text, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile("[\t\r\n]+")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def terminal(text: str) -> str:
    """Keeps line breaks and tabs, and shows each other control character as its escape."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """For a table cell, a log line or a mail header."""
    return terminal(_BREAKS.sub(" ", text))


def spreadsheet(text: str) -> str:
    """A CSV cell that no spreadsheet takes for a formula."""
    cell = one_line(text)
    return "'" + cell if cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell


def storable(text: str) -> str:
    """PostgreSQL refuses NUL in text, and neither database takes lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)
