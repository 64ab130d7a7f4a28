"""CSV as spreadsheets save it: any usual encoding and separator, a title above the header, empty rows."""

import csv
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer

from sekisho.errors import SekishoError

ENCODINGS = ["ascii", "utf_8", "utf_16", "cp932", "cp1252"]
SEPARATORS = ",;\t|"
ENCODING_SAMPLE_BYTES = 64 << 20
HEADER_SEARCH_ROWS = 30
MAX_CELL_CHARACTERS = 16 << 20


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # where the row starts in the file, from 1
    cells: dict[str, str]  # by column name as the header spells it, without surrounding spaces


@dataclass(frozen=True, slots=True)
class Table:
    path: Path
    columns: tuple[str, ...]
    encoding: str
    separator: str
    header_line: int

    def find(self, *names: str) -> str | None:
        """The header's spelling of the first of these names that it has."""
        return find_column(self.columns, names)

    def column(self, name: str) -> str:
        """The header's spelling of a column that must be there."""
        return require_column(self.path, self.columns, name)

    def rows(self) -> Iterator[Row]:
        """Stream the rows below the header. Empty rows are left out; short rows are filled with ""."""
        width = len(self.columns)
        for line, cells in _records(self.path, self.encoding, self.separator, strict=True):
            if line <= self.header_line:
                continue
            if any(cells[width:]):
                raise SekishoError(
                    f"{self.path}, line {line}: more cells than the header's {width}; "
                    f"put quotes around text that contains {self.separator!r}"
                )
            yield Row(line, dict(zip(self.columns, cells + [""] * width, strict=False)))


def open_table(path: Path, expected: Sequence[str] = ()) -> Table:
    """Find the encoding, the separator and the header.

    The header is the row that has most of the `expected` column names, which may include optional ones
    and synonyms. Failing that, it is the first row that is as full as the rows usually are.
    """
    encoding = encoding_of(path)
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    candidates = []
    for separator in SEPARATORS:
        head = list(islice(_records(path, encoding, separator, strict=False), HEADER_SEARCH_ROWS))
        for line, cells in head:
            named = sum(find_column(cells, [name]) is not None for name in expected)
            filled = sum(map(bool, cells))
            alike = sum(len(other) == len(cells) for at, other in head if at >= line)
            holds_all = not any(any(other[len(cells) :]) for at, other in head if at > line)
            fullest = max(sum(map(bool, other)) for _, other in head)
            plausible = filled > 1 and 2 * filled > fullest
            candidates.append(((named, plausible, holds_all, alike, -line), separator, line, cells))
    if not candidates:
        raise SekishoError(f"{path} is empty: a table needs a header row")
    _, separator, line, cells = max(candidates, key=lambda candidate: candidate[0])
    return Table(path, _distinct(cells), encoding, separator, line)


def encoding_of(path: Path) -> str:
    """The codec for a text file that has no label. It drops a byte order mark."""
    try:
        with path.open("rb") as file:
            sample = file.read(ENCODING_SAMPLE_BYTES) + file.readline(MAX_CELL_CHARACTERS)
    except OSError as error:
        raise SekishoError(f"cannot read {path}: {error.strerror}") from error
    if sample.startswith(b"\xff\xfe") and len(sample) > ENCODING_SAMPLE_BYTES:
        sample = sample[: len(sample) // 2 * 2]  # the line ended in the middle of a UTF-16 unit
    match = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise SekishoError(f"{path} is not text in UTF-8, UTF-16, CP932 or CP1252: save it as CSV UTF-8")
    return "utf-8-sig" if match.encoding in ("ascii", "utf_8") else match.encoding


def find_column(columns: Sequence[str], names: Sequence[str]) -> str | None:
    """Letter case, character width, spaces, "-" and "_" do not matter, unless they tell two columns apart."""
    for name in names:
        if name in columns:
            return name
        for column in columns:
            if _folded(column) == _folded(name):
                return column
    return None


def require_column(path: Path, columns: Sequence[str], name: str) -> str:
    column = find_column(columns, [name])
    if column is None:
        raise SekishoError(f"{path} has no column {name!r}; its columns are: {', '.join(columns)}")
    return column


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split())


def _distinct(names: list[str]) -> tuple[str, ...]:
    columns: list[str] = []
    for number, name in enumerate(names, 1):
        columns.append(name if name and name not in columns else f"{name or 'column'} {number}")
    return tuple(columns)


def _records(path: Path, encoding: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not empty. Without `strict` the separator is only a guess, so faults end the rows."""
    with path.open(encoding=encoding, newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells):
                    yield line, cells
                line = reader.line_num + 1
        except (csv.Error, UnicodeError) as error:
            if strict:
                hint = "; is a quote left open, or not doubled?" if isinstance(error, csv.Error) else ""
                raise SekishoError(f"{path}, line {line}: {error}{hint}") from error
