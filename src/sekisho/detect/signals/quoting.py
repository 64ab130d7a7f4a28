"""Tell what the sender wrote from what they quoted, and who wrote the quoted part."""

import re
from string import ascii_lowercase, digits
from typing import NamedTuple

# All patterns see normalized text: lower case, with half-width punctuation.
_AUTHOR_FIELD = r"from|差出人|送信者|送信元|von|de"
_OTHER_FIELD = r"to|cc|sent|date|subject|宛先|送信日時|日時|日付|件名"
# Each of these two begins with one fixed character, which makes the search many times faster.
_START = re.compile(
    rf"\n[ \t]*(?:(?:{_AUTHOR_FIELD}|{_OTHER_FIELD}) ?:|>|(?P<rule>-{{2,}} ?(?:original|forwarded"
    r"|元のメッセージ|転送)|begin forwarded))"
)
_WROTE = [
    f"(?<={word}{gap}:)" for word in ("wrote", "書きました", "のメール", "のメッセージ") for gap in ("", " ")
]
_ATTRIBUTION = re.compile(rf":(?=[ \t]*$)(?:{'|'.join(_WROTE)})[ \t]*", re.MULTILINE)
_STAMP = re.compile(r"\d{1,2}:\d\d|\d[/年-]\d\d?[/月-]\d|\S@\S")
_FORWARD_RULE = re.compile(r"-{2,} ?(?:forwarded|転送)[^-]{0,20}(?:.|\n){0,120}?-{2,}|begin forwarded.*")
_FROM_LINE = re.compile(rf"^[ \t>]*(?:{_AUTHOR_FIELD}) ?:(.*)", re.MULTILINE)
_RECIPIENT_LINE = re.compile(r"^[ \t>]*(?:to|cc|宛先) ?:", re.MULTILINE)
_HEADER_END = re.compile(r"^[ \t>]*(?:subject|件名) ?:", re.MULTILINE)
_DOMAIN = re.compile(r"@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,6}")
_MARKS = "._+-"
_LOCAL_PART = ascii_lowercase + digits + _MARKS
ATTRIBUTION_LINES = 4
HEADER_CHARACTERS = 1500


class Parts(NamedTuple):
    fresh: str
    quoted: str = ""
    author: str = ""  # the lines that say who wrote the newest quoted message
    audience: str = ""  # and those that say whom it went to
    forwarded: bool = False


def split(text: str) -> Parts:
    lines = "\n" + text
    first = _START.search(lines)
    found = _ATTRIBUTION.search(lines, 0, first.start() if first else len(lines)) or first
    if not found:
        return Parts(text)
    start = lines.rfind("\n", 0, found.start() + 1)
    if found.lastgroup != "rule":
        start = _attribution_start(text, start)
    header = text[start : start + HEADER_CHARACTERS]
    rule = _FORWARD_RULE.match(header.lstrip())
    if rule:
        header = header.lstrip()[rule.end() :]
    end, listed = _HEADER_END.search(header), _RECIPIENT_LINE.search(header)
    author_end = listed.start() if listed and listed.start() < 400 else max(found.end() - 1 - start, 0)
    author = header[:author_end]
    if named := _FROM_LINE.search(header, 0, max(author_end, 200)):
        author = named[1]
    audience = header[listed.start() : end.start() if end else None] if listed else ""
    return Parts(text[:start], text[start:], author, audience, bool(rule))


def _attribution_start(text: str, start: int) -> int:
    """Many clients put the author and the time on lines of their own, above the first header line."""
    lines = text[max(start - 400, 0) : start].splitlines(keepends=True)[-ATTRIBUTION_LINES - 2 :]
    position, bare_time = start, False
    for line in reversed(lines):
        position -= len(line)
        words = line.strip()
        if not words:
            bare_time = False
        elif _STAMP.search(words) or words.startswith(("sent by", "please respond")) or bare_time:
            start, bare_time = position, words[0].isdigit()
        else:
            break
    return start


def addresses_in(text: str) -> list[str]:
    """Searching from the "@" outward is far faster than trying an address at every letter."""
    found = []
    for domain in _DOMAIN.finditer(text) if "@" in text else ():
        before = text[max(domain.start() - 64, 0) : domain.start()]
        if local := before[len(before.rstrip(_LOCAL_PART)) :].lstrip(_MARKS):
            found.append(local + domain[0])
    return found
