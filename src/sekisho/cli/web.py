"""`sekisho web`."""

import contextlib
from typing import Annotated

import typer

from sekisho.cli.context import open_site
from sekisho.cli.output import print_remark
from sekisho.errors import SekishoError
from sekisho.gateway.listeners import listen
from sekisho.settings.gateway import Endpoint

_DEFAULT = "127.0.0.1:8025"


def web(
    address: Annotated[
        str | None, typer.Argument(metavar="HOST:PORT", help=f"Default: gateway.web, else {_DEFAULT}.")
    ] = None,
) -> None:
    """Serve the web pages alone, until stopped. It takes no mail and does nothing by the clock.

    A gateway site uses `serve --web` instead.
    """
    site = open_site()
    try:
        address = str(Endpoint.parse(address or site.settings.gateway.web or _DEFAULT))
    except ValueError as error:
        raise SekishoError(str(error)) from None
    import uvicorn

    from sekisho.web.app import server_config

    server = uvicorn.Server(server_config(site))
    with listen("web", address) as listener, contextlib.suppress(KeyboardInterrupt):
        print_remark(f"The pages are at http://{address}{site.settings.web.root}/ until you press Ctrl-C.")
        server.run(sockets=[listener])
