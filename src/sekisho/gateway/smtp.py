"""What SMTP puts on the wire: replies, paths and the dots of DATA."""

import re
from dataclasses import dataclass

_PATH = re.compile(
    r"""\s*(?: < (?:@[^:<>"]+:)? (?P<bracketed> (?: "(?:[^"\\]|\\.)*" | [^<>"] )* ) >
             | (?P<bare> [^\s<>"]+ ) )
        (?P<options> \s.* )?""",
    re.VERBOSE,
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_LONE_DOT = re.compile(rb"\.(?<=[\r\n]\.)(?=[\r\n])")


@dataclass(frozen=True, slots=True)
class Reply:
    code: int
    text: str

    @property
    def accepted(self) -> bool:
        return 200 <= self.code < 300

    @property
    def permanent(self) -> bool:
        """Refused for good. A reply that is neither this nor accepted asks for another try."""
        return self.code >= 500

    def __str__(self) -> str:
        return f"{self.code} {_CONTROL.sub(' ', self.text)}"


def parse_path(argument: str) -> tuple[str, tuple[str, ...]] | None:
    """Splits what follows FROM: or TO: into address and parameters, both as spelled (RFC 5321 4.1.2).

    Only a source route is dropped.
    """
    match = None if _CONTROL.search(argument) else _PATH.fullmatch(argument)
    if match is None:
        return None
    return match["bare"] or match["bracketed"], tuple((match["options"] or "").split())


def keyword(option: str) -> str:
    return option.partition("=")[0].upper()


def stuff(raw: bytes) -> bytes:
    """A message as DATA carries it, up to the closing dot (RFC 5321 4.5.2).

    Bare CR and LF pass unchanged, but a lone dot beside one is doubled too. A lenient next hop would
    take it for the end of the message, and the rest for commands that nobody has judged.
    """
    wire = (b"." + raw if raw.startswith(b".") else raw).replace(b"\r\n.", b"\r\n..")
    return _LONE_DOT.sub(b"..", wire if not wire or wire.endswith(b"\r\n") else wire + b"\r\n")
