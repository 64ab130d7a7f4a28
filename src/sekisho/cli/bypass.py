"""`sekisho bypass`."""

from typing import Annotated

import typer

from sekisho.cli.context import open_site, operator
from sekisho.cli.output import local_time, print_text
from sekisho.store import bypass

app = typer.Typer()


@app.command()
def on(
    reason: Annotated[str, typer.Option(help="Why, for the audit log.")],
    minutes: Annotated[float, typer.Option(help=f"How long; at most {bypass.MAX_MINUTES}.")] = 60,
) -> None:
    """Let new mail pass unchecked, on every node. What is already held stays held."""
    started = bypass.start(open_site(), operator(), reason, minutes)
    print_text(
        f"Mail passes unchecked until {local_time(started.until)}. To end it sooner: sekisho bypass off"
    )


@app.command()
def off() -> None:
    """Check mail again."""
    print_text("Mail is checked again." if bypass.stop(open_site(), operator()) else "The bypass was not on.")
