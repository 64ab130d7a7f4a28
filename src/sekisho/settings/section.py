"""The base of every group of settings, and the kinds of value that several groups share."""

import re
import unicodedata
from typing import Annotated, Any, get_origin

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
        """A key with nothing under it keeps its default, and one item needs no list around it."""
        if not isinstance(given, dict):
            return given
        values = {}
        for key, value in given.items():
            field = cls.model_fields.get(key)
            if field is not None and value is None:
                continue
            if (
                field
                and get_origin(field.annotation) in (list, tuple)
                and isinstance(value, str | int | float)
            ):
                value = [value]
            values[key] = value
        return values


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
