"""Splitting an mbox (RFC 4155) in flat memory."""

import re
from collections.abc import Callable, Iterator

# Not every program quotes "From " in a body. A separator has the usual date, or else a header field follows
# it: Thunderbird may write no more than "From ".
_USUAL = rb"\S{1,300} +[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]?\d \d\d:\d\d[^\n]{0,40}\n"
_UNUSUAL = rb"(?:[^\n]{0,300}?\d:\d\d[^\n]{0,80}|\S{0,300} ?\r?)\n(?=[!-9;-~]{1,80}:)"
_SEPARATOR = re.compile(rb"\nFrom (?:%b|%b)" % (_USUAL, _UNUSUAL))
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*From (?![ \t]*:)[^\r\n]*+\r?\n?")
_QUOTED = re.compile(rb"\n>(?=>*From )")
_OVERLAP = 1024  # more than a separator and the field name after it
_BLOCK = 1 << 16  # a compressed file that is cut short loses its last block


def is_mbox(head: bytes) -> bool:
    return _START.match(head) is not None


def split_mbox(head: bytes, read: Callable[[int], bytes], most_bytes: int) -> Iterator[bytes | None]:
    """Each message of the stream that begins with `head`, or None for one larger than `most_bytes`."""
    first = _START.match(head)
    buffer = bytearray(head[first.end() if first else 0 :])
    searched, too_large = 0, False
    while True:
        start = 0
        while separator := _SEPARATOR.search(buffer, max(start, searched)):
            message = bytes(buffer[start : separator.start() + 1])
            yield None if too_large or len(message) > most_bytes else _unquote(message)
            start, too_large = separator.end(), False
        del buffer[:start]
        if len(buffer) > most_bytes + _OVERLAP:
            del buffer[:-_OVERLAP]
            too_large = True
        searched = max(0, len(buffer) - _OVERLAP)
        block = read(_BLOCK)
        if not block:
            break
        buffer += block
    if too_large or len(buffer) > most_bytes:
        yield None
    elif buffer.strip():
        yield _unquote(bytes(buffer))


def _unquote(message: bytes) -> bytes:
    """Without the blank line that ends an entry, and with mboxrd's quoting undone."""
    if message.endswith(b"\n\n"):
        message = message[:-1]
    elif message.endswith(b"\r\n\r\n"):
        message = message[:-2]
    return _QUOTED.sub(b"\n", message)
