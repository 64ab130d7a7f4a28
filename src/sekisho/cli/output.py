"""Results on standard output and remarks on standard error, with other people's text made harmless."""

import json
import sys
import time
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated

import typer

from sekisho.text.safe import one_line, terminal

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one line for each result.")]
SearchOption = Annotated[str, typer.Option(metavar="WORDS", help="Only those that hold all these words.")]


def print_json(value: object) -> None:
    line = json.dumps(value, ensure_ascii=False)
    is_plain = line.isprintable() and sys.stdout.encoding.lower() == "utf-8"
    print(line if is_plain else json.dumps(value))


def print_text(text: str = "") -> None:
    print(terminal(text))


def print_remark(text: str) -> None:
    print(one_line(text), file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line for each row, so that grep and cut work. `headings` may be empty."""
    lines = [[one_line(str(cell)) for cell in row] for row in (headings, *rows) if row]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def local_time(epoch: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(epoch))


def iso_time(epoch: float) -> str:
    return datetime.fromtimestamp(epoch).astimezone().isoformat(timespec="seconds")


def summary(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
