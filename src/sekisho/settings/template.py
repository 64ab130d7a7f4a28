"""The commented configuration that `init` writes, made from the settings' own descriptions."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from sekisho.settings.schema import Settings
from sekisho.settings.section import Section

_HEAD = """\
# Sekisho's settings. A line such as "#mode: enforce" shows a default or an example:
# remove the "#" to change it. Check the result with: sekisho config check
"""


def commented_settings(values: Mapping[str, Any]) -> str:
    """`values` are written live, and every other setting as a comment."""
    return _HEAD + "\n".join(_lines(Settings, to_jsonable_python(values), "")) + "\n"


def section_of(field: FieldInfo) -> type[Section] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, Section) else None


def default_of(field: FieldInfo) -> Any:
    return None if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))


def explanation_of(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return (field.description or "") + (f" One of: {', '.join(map(str, choices))}." if choices else "")


def _lines(section: type[Section], values: Mapping[str, Any], indent: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        key = field.alias or name
        default = default_of(field)
        is_example = bool(field.examples) and not default and key not in values
        yield ""
        explanation = explanation_of(field) + (" For example:" if is_example else "")
        yield from (f"{indent}# {line}" for line in textwrap.wrap(explanation, 98 - len(indent)))
        if inner := section_of(field):
            yield f"{indent}{key}:"
            yield from list(_lines(inner, values.get(key, {}), indent + "  "))[1:]
            continue
        shown = to_jsonable_python(field.examples[0]) if is_example and field.examples else default
        value = values.get(key, shown)
        style = None if isinstance(value, list | dict) else False
        text = yaml.safe_dump({key: value}, allow_unicode=True, sort_keys=False, default_flow_style=style)
        yield from (f"{indent}{'' if key in values else '#'}{line}" for line in text.splitlines())
