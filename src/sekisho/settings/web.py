"""The confirmation page and the console."""

import re
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, IPvAnyNetwork, field_validator, model_validator

from sekisho.settings.section import Section

_PUBLIC_URL = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w~-][\w.~-]*)*", re.ASCII | re.I)


class WebSettings(Section):
    public_url: str | None = Field(
        None,
        description="The address at which staff reach the pages. Without it, notices carry no link.",
        examples=["https://sekisho.example.co.jp"],
    )
    trusted_proxies: tuple[IPvAnyNetwork, ...] = Field(
        (),
        description="Reverse proxies whose X-Forwarded-For and single sign-on headers are believed.",
        examples=[["127.0.0.1"]],
    )
    sign_on_header: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9_-]+$",
        description="The header in which a trusted proxy gives the visitor's mail address. "
        "With it, a link opens only for the person it was sent to, and passwords are not used.",
        examples=["X-Forwarded-Email"],
    )
    session_hours: float = Field(8, gt=0, le=720, description="How long a console login lasts.")

    @property
    def root(self) -> str:
        """The path under which all pages lie, such as "/sekisho"; usually empty."""
        return urlsplit(self.public_url or "").path

    @field_validator("public_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not _PUBLIC_URL.fullmatch(url := url.strip().rstrip("/")):
            raise ValueError("write an address like https://sekisho.example.co.jp")
        return urlsplit(url).geturl()

    @model_validator(mode="after")
    def _sign_on_needs_a_proxy(self) -> Self:
        if self.sign_on_header and not self.trusted_proxies:
            raise ValueError("sign_on_header needs trusted_proxies; list the reverse proxy's address there")
        if self.sign_on_header and any(network.prefixlen == 0 for network in self.trusted_proxies):
            raise ValueError("trusted_proxies would let anyone sign on as anyone; list only your own proxies")
        return self
