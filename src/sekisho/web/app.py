"""The web application: every page, behind one set of protective headers."""

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import FormData, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sekisho.store.site import Site
from sekisho.web import confirm, login, overview, queue, records, review
from sekisho.web.pages import error_page
from sekisho.web.visit import Visit

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Referrer-Policy": "no-referrer",  # a confirmation page's address is its key
    "Cache-Control": "no-store",
}


def _protect(app: ASGIApp) -> ASGIApp:
    async def protected(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return protected


def _not_found(request: Request, error: Exception) -> Response:
    visit = Visit(request.app.state.site, request, FormData())
    return error_page(visit, 404, visit._("There is no such page."))


def create_app(site: Site) -> Starlette:
    routes: list[BaseRoute] = [
        *login.ROUTES,
        *confirm.ROUTES,
        *queue.ROUTES,
        *overview.ROUTES,
        *records.ROUTES,
        *review.ROUTES,
        Mount("/static", StaticFiles(packages=[("sekisho.web", "static")])),
    ]
    # Starlette's own redirects for a stray slash would name http://, not knowing of the proxy's TLS.
    pages = Router(routes, redirect_slashes=False)
    root = site.settings.web.root
    entrance = [Route(root, RedirectResponse(f"{root}/"))] if root else []
    app = Starlette(
        routes=[*entrance, Mount(root, pages)],
        middleware=[Middleware(_protect)],
        exception_handlers={404: _not_found},
    )
    app.state.site = site
    return app


def server_config(site: Site) -> uvicorn.Config:
    """How to serve the pages; the caller brings the listening socket."""
    return uvicorn.Config(
        create_app(site),
        proxy_headers=False,  # `peers` must see the real peer to know whom to believe
        access_log=False,  # paths hold the keys to holds
        log_config=None,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=5,
    )
