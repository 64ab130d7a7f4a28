"""`sekisho demo`."""

import signal
import sys
from typing import Annotated

import typer

from sekisho.cli.output import print_text


def _show(text: str) -> None:
    print_text(text)
    sys.stdout.flush()


def demo(
    web: Annotated[bool, typer.Option("--web", help="Keep running, with the web pages.")] = False,
    japanese: Annotated[bool, typer.Option("--ja", help="Tell it in Japanese.")] = False,
) -> None:
    """Show the whole job on a made-up company, in a temporary folder and on loopback."""
    from sekisho.demo.story import run_demo

    # However the demo is ended, its gateway is stopped and its folder removed.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        run_demo("ja" if japanese else "en", web, _show)
    except KeyboardInterrupt:
        if not web:
            raise
