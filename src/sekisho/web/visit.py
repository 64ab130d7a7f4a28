"""One request as a page sees it: who asks, in which language, with what form."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from urllib.parse import urlencode

from itsdangerous import BadData, URLSafeTimedSerializer
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from sekisho.store.accounts import Account
from sekisho.store.secrets import secret
from sekisho.store.site import Site
from sekisho.text.safe import terminal
from sekisho.web.translation import LANGUAGE_COOKIE, language_of, translate

_FLASH_COOKIE = "sekisho_flash"
_FORM_SECONDS = 24 * 3600
_YEAR = 365 * 24 * 3600


def _local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().strftime("%Y-%m-%d %H:%M %Z")


def _inert(value: object) -> object:
    """HTML escaping alone would let a file name reverse its own letters or hide control characters."""
    return terminal(value) if type(value) is str else value


templates = Environment(
    finalize=_inert,
    loader=PackageLoader("sekisho.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters["time"] = _local_time
templates.filters["number"] = "{:,}".format


class Refusal(Exception):
    """Ends a request with an error page. The text is already translated."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


@dataclass
class Visit:
    site: Site
    request: Request
    form: FormData
    account: Account | None = None
    credential: str = ""  # what proves who this is; forms are good only together with it

    @cached_property
    def language(self) -> str:
        return language_of(self.request, self.site.settings.language)

    @property
    def user(self) -> str:
        """The name of the signed-in account, for the audit log."""
        assert self.account, "only pages behind `signed_in` have a user"
        return self.account.name

    @property
    def posted(self) -> bool:
        return self.request.method == "POST"

    def _(self, text: str, /, **values: object) -> str:
        return translate(self.language, text, **values)

    def field(self, name: str) -> str:
        return str(self.form.get(name, ""))

    def fields(self, name: str) -> list[str]:
        return list(dict.fromkeys(map(str, self.form.getlist(name))))

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def url(self, path: str, **query: object) -> str:
        """The address of one of our pages. Empty parameters are left out."""
        parameters = urlencode({name: value for name, value in query.items() if value})
        return self.site.settings.web.root + path + (f"?{parameters}" if parameters else "")

    @property
    def path(self) -> str:
        return str(self.request.scope["path"]).removeprefix(self.site.settings.web.root)

    def here(self, **changes: object) -> str:
        """This page's address with some parameters changed."""
        parameters = {**self.request.query_params, "lang": None, **changes}
        return "?" + urlencode({name: value for name, value in parameters.items() if value})

    def _signer(self, purpose: str) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(
            secret(self.site, "web"), salt=purpose, signer_kwargs={"digest_method": hashlib.sha256}
        )

    @cached_property
    def csrf(self) -> str:
        return self._signer(f"form {self.credential}").dumps("")

    def check_form(self) -> None:
        """Refuses a POST unless it comes from a page that we gave to this same visitor."""
        if not self.posted:
            return
        try:
            self._signer(f"form {self.credential}").loads(self.field("csrf"), max_age=_FORM_SECONDS)
        except BadData:
            raise Refusal(403, self._("This form is out of date. Reload the page and try again.")) from None

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None = None) -> None:
        """A lifetime of 0 seconds removes the cookie; None keeps it until the browser closes."""
        web = self.site.settings.web
        secure = (web.public_url or "").startswith("https:")
        response.set_cookie(name, value, seconds, path=web.root or "/", secure=secure, httponly=True)

    def redirect(self, url: str, done: str = "", problem: str = "") -> Response:
        """Sends the browser on to `url`, whose page shows `done` and `problem` once."""
        response = RedirectResponse(url, 303)
        if done or problem:
            flash = self._signer("flash").dumps({"done": done[:200], "problem": problem[:400]})
            self.set_cookie(response, _FLASH_COOKIE, flash, 60)
        return response

    def _flash(self) -> dict[str, str]:
        try:
            return dict(self._signer("flash").loads(self.request.cookies.get(_FLASH_COOKIE, "")))
        except BadData:
            return {}

    def render(self, template: str, status: int = 200, /, **context: object) -> Response:
        flash = self._flash() if _FLASH_COOKIE in self.request.cookies else {}
        page = templates.get_template(template).render(
            {"visit": self, "_": self._, "url": self.url, **flash, **context}
        )
        response = HTMLResponse(page, status)
        if flash:
            self.set_cookie(response, _FLASH_COOKIE, "", 0)
        if self.query("lang") == self.language:
            self.set_cookie(response, LANGUAGE_COOKIE, self.language, _YEAR)
        return response
