"""The base of every group of settings, and the kinds of value that several groups share."""

import re
import unicodedata
from typing import Annotated, Any, Literal, get_origin

import idna
from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """Give each field a `description`: the reference and the commented file are made from it."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _as_people_write(cls, given: Any) -> Any:
        """A key with nothing under it keeps its default."""
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        return {
            key: _as_meant(key, value, get_origin(known[key].annotation)) if key in known else value
            for key, value in given.items()
            if value is not None or key not in known
        }


def _as_meant(key: str, value: object, kind: object) -> object:
    """One item needs no list around it, and a choice may be in any letter case or width."""
    if kind in (list, tuple) and isinstance(value, str):
        if re.search("[,，、]", value):
            raise ValueError(f"{key}: write several items in brackets, such as [first, second]")
        return [value]
    if kind is Literal and isinstance(value, str):
        return unicodedata.normalize("NFKC", value).lower()
    return value


def _domain(text: str) -> str:
    name = unicodedata.normalize("NFKC", text).strip().removeprefix("@").removesuffix(".")
    try:
        return idna.encode(name, uts46=True).decode()
    except idna.IDNAError:
        raise ValueError(
            f"{text!r} is not a domain; write one name such as example.co.jp for each item of the list "
            "(subdomains are included without a wildcard)"
        ) from None


def _address(text: str) -> str:
    local, _, domain = unicodedata.normalize("NFKC", text).strip().rpartition("@")
    if not re.fullmatch(r'[^\s<>@,;"\x00-\x1f]+', local):
        raise ValueError(f"{text!r} is not an address; write it bare, such as sato@example.co.jp")
    return f"{local.lower()}@{_domain(domain)}"


def _domain_or_address(text: str) -> str:
    return _address(text) if "@" in unicodedata.normalize("NFKC", text).strip()[1:] else _domain(text)


# Each comes out in lower case with an ASCII domain, as `mail.addresses.canonical` spells it.
Domain = Annotated[str, AfterValidator(_domain)]
Address = Annotated[str, AfterValidator(_address)]
DomainOrAddress = Annotated[str, AfterValidator(_domain_or_address)]
