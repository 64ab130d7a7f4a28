"""`sekisho init`."""

from typing import Annotated

import typer

from sekisho.cli.context import place
from sekisho.cli.output import print_text
from sekisho.store.site import Site


def init(
    domain: Annotated[
        list[str],
        typer.Option(
            metavar="NAME", help="One of your own mail domains; its subdomains count too. Repeatable."
        ),
    ],
    language: Annotated[str, typer.Option(help="The language of reasons and notices: en or ja.")] = "en",
    monitor: Annotated[bool, typer.Option("--monitor", help="Start in monitor mode: hold nothing.")] = False,
) -> None:
    """Create the home folder and a commented configuration, readable by this user alone."""
    mode = "monitor" if monitor else "enforce"
    site = Site.create(place.get().home, domain, place.get().config, language=language, mode=mode)
    site.engine.dispose()
    print_text(f"Wrote {site.config}\nNext, learn from your sent mail: sekisho train PATH")
