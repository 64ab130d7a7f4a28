"""Turns a plain function from `Visit` to `Response` into a route, behind the login or not."""

import logging
from collections.abc import Callable, Sequence
from urllib.parse import parse_qsl, quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from sekisho.errors import SekishoError
from sekisho.store import accounts
from sekisho.store.accounts import Role
from sekisho.web.peers import signed_on_as
from sekisho.web.visit import Refusal, Visit

SESSION_COOKIE = "sekisho_session"
MAX_FORM_BYTES = 256 * 1024

View = Callable[[Visit], Response]
log = logging.getLogger(__name__)


def error_page(visit: Visit, status: int, text: str) -> Response:
    return visit.render("error.html", status, text=text)


async def _read_form(visit: Visit) -> FormData:
    if visit.request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Refusal(403, visit._("This form was sent from another site."))
    body = bytearray()
    async for chunk in visit.request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            raise Refusal(413, visit._("This form is too large."))
    return FormData(list(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)))


def _refuse_nul(visit: Visit) -> None:
    """No browser sends NUL, and PostgreSQL cannot even compare it."""
    texts = [visit.path, *visit.request.query_params.values(), *(v for _, v in visit.form.multi_items())]
    if any("\0" in str(text) for text in texts):
        raise Refusal(400, visit._("This request is not valid."))


def public(path: str, view: View, methods: Sequence[str] = ("GET",)) -> Route:
    """A view that takes POST must set `visit.credential` and call `visit.check_form()` itself."""

    async def endpoint(request: Request) -> Response:
        visit = Visit(request.app.state.site, request, FormData())
        try:
            if visit.posted:
                visit.form = await _read_form(visit)
            _refuse_nul(visit)
            return await run_in_threadpool(view, visit)
        except ClientDisconnect:
            return Response(status_code=400)
        except Refusal as refusal:
            status, text = refusal.status, str(refusal)
        except SekishoError as error:
            status, text = 400, str(error)
            if visit.account is None:  # the cause may name files and hosts
                log.error("A page failed: %s", error)
                status, text = 503, visit._("Something went wrong on our side. Try again in a moment.")
        return await run_in_threadpool(error_page, visit, status, text)

    return Route(path, endpoint, methods=list(methods))


def sign_on(visit: Visit) -> str:
    """Who single sign-on says this is. Without its word, nothing opens."""
    address = signed_on_as(visit.request, visit.site.settings.web)
    if address is None:
        raise Refusal(403, visit._("Open this page through your company's single sign-on."))
    return address


def _identify(visit: Visit) -> None:
    if visit.site.settings.web.sign_on_header:
        visit.credential = sign_on(visit)
        visit.account = accounts.find(visit.site, visit.credential)
        if visit.account is None:
            raise Refusal(403, visit._("{name} has no account here.", name=visit.credential))
    elif token := visit.request.cookies.get(SESSION_COOKIE):
        visit.credential = token
        visit.account = accounts.of_session(visit.site, token)


def signed_in(
    path: str, view: View, methods: Sequence[str] = ("GET",), roles: Sequence[Role] = (Role.ADMINISTRATOR,)
) -> Route:
    """The view runs only for an account with one of `roles`, and on POST only with a good CSRF token."""

    def guarded(visit: Visit) -> Response:
        _identify(visit)
        if visit.account is None:
            wanted = None if visit.posted else quote(visit.path) + visit.here().rstrip("?")
            return visit.redirect(visit.url("/login", next=wanted, lang=visit.query("lang")))
        if visit.account.role not in roles:
            raise Refusal(403, visit._("Your account may not open this page."))
        visit.check_form()
        return view(visit)

    return public(path, guarded, methods)
