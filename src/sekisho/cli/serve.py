"""`sekisho serve`."""

from typing import TYPE_CHECKING, Annotated

import typer

from sekisho.cli.context import open_site

if TYPE_CHECKING:
    from sekisho.gateway.roles import Post


def serve(
    proxy: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run the SMTP proxy here.")] = None,
    milter: Annotated[
        str | None, typer.Option(metavar="SOCKET", help="Run the milter on unix:PATH or inet:127.0.0.1:PORT.")
    ] = None,
    relay: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The next hop for mail, releases and notices.")
    ] = None,
    web: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Serve the web pages here.")] = None,
    metrics: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve /metrics and /health here.")
    ] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Worker processes for each route.")] = None,
) -> None:
    """Run the gateway until it is stopped. Options override the gateway section of the configuration.

    SIGTERM stops it once the mail in flight is answered, SIGHUP reloads the settings, and SIGUSR1 trains now.
    """
    site = open_site()
    from sekisho.gateway.supervisor import Supervisor

    given = {
        "proxy": proxy,
        "milter": milter,
        "relay": relay,
        "web": web,
        "metrics": metrics,
        "workers": workers,
    }
    Supervisor(site, {name: value for name, value in given.items() if value is not None}, _serve_web).run()


def _serve_web(post: "Post") -> None:
    import uvicorn

    from sekisho.web.app import server_config

    server = uvicorn.Server(server_config(post.site))
    if not post.stopping():  # from here on, uvicorn takes the signals
        server.run(sockets=[post.listeners.sockets["web"]])
