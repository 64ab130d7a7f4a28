"""The people of the made-up company and what they write about, as company.yaml gives them."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import yaml
from pydantic import TypeAdapter


@dataclass(frozen=True, slots=True)
class Employee:
    ja: str
    en: str
    charset: str  # of their Japanese mail


@dataclass(frozen=True, slots=True)
class Vocabulary:
    items: tuple[str, ...]
    topics: tuple[str, ...]
    sentences: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Client(Vocabulary):
    domain: str
    name: str
    language: str
    share: int  # of the outside mail, against the other clients' shares
    staff: tuple[str, ...]
    people: dict[str, str]  # local part -> name


@dataclass(frozen=True, slots=True)
class Cast:
    name: dict[str, str]
    staff: dict[str, Employee]
    clients: tuple[Client, ...]
    internal: dict[str, Vocabulary]
    courtesies: dict[str, tuple[str, ...]]


@cache
def cast() -> Cast:
    text = files("sekisho.demo").joinpath("company.yaml").read_text(encoding="utf-8")
    return TypeAdapter(Cast).validate_python(yaml.safe_load(text))
