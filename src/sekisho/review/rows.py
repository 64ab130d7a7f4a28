"""Documents from the rows of a CSV or JSON Lines table."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sekisho.errors import SekishoError
from sekisho.review.document import Document, fingerprint
from sekisho.text.tables import MAX_CELL_CHARACTERS, Row, encoding_of, find_column, open_table, require_column

log = logging.getLogger(__name__)

JSON_LINES = (".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", *JSON_LINES)
MOST_ID_CHARACTERS = 300
_IDS = ("id", "record_id", "document_id", "doc_id")
_TITLES = ("title", "subject", "件名", "タイトル", "題名")
_BODIES = ("abstract", "text", "body", "content", "本文", "内容")
_ROWS_FOR_KEYS = 1000
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|合\s?計|総\s?計|総合計|集計|計)[:：]?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+$¥￥€£]?\d[\d,. ]*[%件円]?")


@dataclass(frozen=True, slots=True)
class Columns:
    """As the user named them. Those left empty are looked for under their usual names."""

    id: str = ""
    text: Sequence[str] = ()
    label: str = ""


def read_rows(path: Path, asked: Columns) -> Iterator[Document]:
    if path.suffix.lower() in JSON_LINES:
        head = islice(_json_rows(path), _ROWS_FOR_KEYS)
        names, rows = tuple(dict.fromkeys(key for row in head for key in row.cells)), _json_rows(path)
        if not names:
            raise SekishoError(f"{path} is empty")
    else:
        expected = [*([asked.id] if asked.id else _IDS), *(asked.text or (*_TITLES, *_BODIES)), asked.label]
        table = open_table(path, [name for name in expected if name])
        names, rows = table.columns, _without_totals(path, table.rows())
    id_column = require_column(path, names, asked.id) if asked.id else find_column(names, _IDS)
    label_column = require_column(path, names, asked.label) if asked.label else ""
    texts = _text_columns(path, names, asked.text)
    title_column = find_column(texts, _TITLES)
    for row in rows:
        title = row.cells.get(title_column, "") if title_column else ""
        text = "\n\n".join(filter(None, (row.cells.get(name) for name in texts if name != title_column)))
        id = row.cells.get(id_column, "") if id_column else ""
        if id_column and not (0 < len(id) <= MOST_ID_CHARACTERS and "\0" not in id):
            raise SekishoError(
                f"{path}, line {row.line}: {id_column} must have 1 to {MOST_ID_CHARACTERS} characters of text"
            )
        yield Document(
            source=f"{path}:{row.line}",
            fingerprint=fingerprint(title, text) if title or text else "",
            original=json.dumps(row.cells, ensure_ascii=False).encode(errors="backslashreplace"),
            suffix=".json",
            id=id,
            title=title,
            text=text,
            unreadable=() if title or text else ("it has no text",),
            label=row.cells.get(label_column, ""),
        )


def _without_totals(path: Path, rows: Iterator[Row]) -> Iterator[Row]:
    """A spreadsheet's closing sums are no document."""
    last = next(rows, None)
    if last is None:
        return
    for row in rows:
        yield last
        last = row
    word, *figures = filter(None, last.cells.values())
    if figures and _TOTAL.fullmatch(word) and all(map(_NUMBER.fullmatch, figures)):
        log.warning("%s, line %d is a row of totals, and was left out", path, last.line)
    else:
        yield last


def _text_columns(path: Path, names: Sequence[str], asked: Sequence[str]) -> list[str]:
    if asked:
        return list(dict.fromkeys(require_column(path, names, name) for name in asked))
    usual = [column for name in (*_TITLES, *_BODIES) if (column := find_column(names, [name]))]
    if not usual:
        raise SekishoError(f"{path}: name the text with --text-column; its columns are: {', '.join(names)}")
    return usual


def _json_rows(path: Path) -> Iterator[Row]:
    number = 0
    with path.open(encoding=encoding_of(path)) as file:
        try:
            while line := file.readline(MAX_CELL_CHARACTERS):
                number += 1
                if not line.strip():
                    continue
                record = json.loads(line, parse_int=str, parse_float=str)
                if not isinstance(record, dict):
                    raise ValueError("not an object")
                yield Row(number, {key: _cell(value) for key, value in record.items()})
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise SekishoError(
                f"{path}, line {number}: each line must be one JSON object of at most 16 MB ({cause})"
            ) from None


def _cell(value: object) -> str:
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
