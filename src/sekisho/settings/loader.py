"""Reads sekisho.yaml, and says in one line what is wrong with it."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sekisho.errors import SekishoError
from sekisho.settings.schema import Settings

MAX_BYTES = 4 << 20
MAX_DEPTH = 20
MAX_VALUES = 200_000

Location = tuple[str | int, ...]

# What a Japanese input method or a web page leaves where YAML wants a space or a colon.
_INDENT = re.compile(r"^[ \u3000\xa0]*(?:-[ \u3000\xa0]+)?", re.MULTILINE)
_KEY = re.compile(r"^( *(?:- +)?[a-z_]+)(?:：[ \u3000\xa0]*|:[\u3000\xa0]+)", re.MULTILINE)
_TRAILING = re.compile(r"[ \t\u3000\xa0]+$", re.MULTILINE)
_COMMENT = re.compile(r"[\u3000\xa0]+(?=# )")
_NUMBER = re.compile(r"[-+]?[0-9０-９]+(?:[.．][0-9０-９]+)?")


def load_settings(path: Path) -> Settings:
    lines: dict[Location, int] = {}
    try:
        root = yaml.compose(_text_of(path), yaml.SafeLoader)
        values = {} if root is None else _value_of(root, (), lines)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "simple key" in (error.context or "") else error.problem_mark
        problem = error.problem or ""
        if error.context:
            problem += "; indent with spaces, write 'key: value', and quote text that holds : # * or @"
        raise SekishoError(f"{path}, line {mark.line + 1 if mark else 1}: {problem}") from None
    except yaml.YAMLError:
        raise SekishoError(f"{path} holds control characters; save it as plain UTF-8 text") from None
    except RecursionError:
        raise SekishoError(f"{path} is nested more than {MAX_DEPTH} levels deep") from None
    return validate_settings(values, str(path), lines)


def validate_settings(values: object, source: str, lines: Mapping[Location, int] | None = None) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as failure:
        # A misspelt key also makes the right one missing, and the misspelling is the better clue.
        error = min(failure.errors(), key=lambda e: e["type"] != "extra_forbidden")
    location = error["loc"]
    known = (location[:length] for length in range(len(location), 0, -1))
    line = next((f", line {lines[place]}" for place in known if lines and place in lines), "")
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)[1:]
    raise SekishoError(f"{source}{line}: {key + ': ' if key else ''}{_fix(error)}")


def with_database(path: Path, url: str) -> str:
    """The text of a configuration with `database` set, and its comments kept."""
    line = f"database: {json.dumps(url)}"
    text = _text_of(path)
    for pattern in (r"^database:.*", r"^#database:.*", r"^(?=domains:)"):
        changed = re.sub(pattern, lambda found: line if found[0] else line + "\n", text, count=1, flags=re.M)
        if changed != text:
            return changed + "\n"
    raise SekishoError(f"{path} is laid out in a way that cannot be edited; add a line that says 'database:'")


def sections_in(kind: Any) -> Iterator[type[BaseModel]]:
    """The section that a field's type is, or that it is a list or mapping of."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        yield kind
    for argument in get_args(kind):
        yield from sections_in(argument)


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise SekishoError(f"{path} does not exist; create it with: sekisho init --domain DOMAIN") from None
    except OSError as error:
        raise SekishoError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise SekishoError(f"{path} is larger than {MAX_BYTES >> 20} MB")
    try:
        # YAML 1.1 section 5.2: UTF-8, or UTF-16 with a byte order mark.
        text = data.decode(yaml.reader.Reader(data).encoding or "utf-8")
    except (UnicodeError, yaml.YAMLError):
        raise SekishoError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    text = _TRAILING.sub("", "\n".join(text.removeprefix("\ufeff").splitlines()))
    text = _INDENT.sub(lambda indent: indent[0].replace("\u3000", "  ").replace("\xa0", " "), text)
    return _COMMENT.sub(" ", _KEY.sub(r"\1: ", text))


def _value_of(node: yaml.Node, location: Location, lines: dict[Location, int]) -> Any:
    """Scalars stay text for the schema to convert: YAML itself reads 2:30 as 150, and `no` as false."""
    lines.setdefault(location, node.start_mark.line + 1)
    if len(location) > MAX_DEPTH or len(lines) > MAX_VALUES:
        raise _refusal(node, f"more than {MAX_DEPTH} levels or {MAX_VALUES} values")
    if isinstance(node, yaml.SequenceNode):
        items = (item for item in node.value if not item.tag.endswith(":null"))
        return [_value_of(item, (*location, index), lines) for index, item in enumerate(items)]
    if isinstance(node, yaml.MappingNode):
        values = {}
        for key_node, value_node in node.value:
            key = str(key_node.value).strip()
            if key in values:
                first = lines[*location, key]
                raise _refusal(key_node, f"{key} was already set on line {first}; merge the two")
            lines[*location, key] = key_node.start_mark.line + 1
            values[key] = _value_of(value_node, (*location, key), lines)
        return values
    if node.tag.endswith(":null"):
        return None
    return unicodedata.normalize("NFKC", node.value) if _NUMBER.fullmatch(node.value) else node.value


def _refusal(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _fix(error: ErrorDetails) -> str:
    match error["type"]:
        case "extra_forbidden":
            return f"no such setting; {_nearest(error['loc'])}"
        case "missing" | "too_short" if error["loc"] == ("domains",):
            return "name your own mail domains, such as: domains: [example.co.jp]"
        case "missing":
            return "this setting is required; add it"
        case "value_error":
            return error["msg"].removeprefix("Value error, ")
        case "model_type" | "dict_type":
            return "expected 'key: value' lines here, with a space after each colon"
        case "tuple_type" | "list_type":
            return "expected a list, such as [first, second]"
    return f"{error['msg'].removeprefix('Input ')}, not {error['input']!r:.80}"


def _nearest(location: Location) -> str:
    *parents, given = (part for part in location if isinstance(part, str))
    keys = list(_keys(Settings, ()))
    siblings = [key[-1] for key in keys if list(key[:-1]) == parents]
    if close := difflib.get_close_matches(given.lower(), siblings, 1, 0.7):
        return f"did you mean {close[0]}?"
    if elsewhere := [".".join(key) for key in keys if key[-1] == given]:
        return f"check the indentation: did you mean {' or '.join(elsewhere)}?"
    return f"choose from {', '.join(siblings)}" if siblings else "remove it"


def _keys(section: type[BaseModel], parents: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for name, field in section.model_fields.items():
        key = (*parents, field.alias or name)
        yield key
        for inner in sections_in(field.annotation):
            yield from _keys(inner, key)
