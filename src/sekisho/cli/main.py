"""The `sekisho` command. Only the module of the command that was asked for is imported."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from sekisho.cli.context import Place, place
from sekisho.cli.output import print_remark
from sekisho.errors import SekishoError

# Name: ("module:attribute" in sekisho.cli, the line in --help). The attribute is a function or a typer.Typer.
COMMANDS = {
    "demo": ("demo:demo", "Show the whole job on a made-up company."),
    "init": ("init:init", "Create the home folder and a commented configuration."),
    "train": ("train:train", "Learn from sent mail and update the model."),
    "forget": ("train:forget", "Remove an address, domain or message from all that was learned."),
    "model": ("train:app", "List the models, or go back to the previous one."),
    "held": ("held:app", "List, show, approve and reject held mail."),
    "status": ("status:status", "Show the gateway, the holds and the model at a glance."),
    "stats": ("records:stats", "Show volume, holds and decisions for each day."),
    "flagged": ("records:flagged", "List mail that was flagged, or that monitor mode let pass."),
    "audit": ("records:audit_log", "Show or export the audit log."),
    "config": ("config:app", "Check the settings."),
    "bypass": ("bypass:app", "In an emergency, let mail pass unchecked for a while."),
    "backup": ("backup:backup", "Write the whole site to one file."),
    "restore": ("backup:restore", "Bring a site back from a backup."),
    "move": ("backup:move", "Move a SQLite site to PostgreSQL."),
    "check": ("check:check", "Judge messages and change nothing."),
    "evaluate": ("evaluate:evaluate", "Replay an archive and report how well mistakes are caught."),
    "serve": ("serve:serve", "Run the proxy, the milter and the web pages."),
    "web": ("web:web", "Run the web pages alone, as for document review."),
    "spam": ("spam:app", "Learn, apply and show readable spam rules."),
    "users": ("users:app", "Manage who may sign in to the web pages."),
    "review": ("review:app", "Find the relevant documents of a collection with the least reading."),
}


def build_app(loaded: Container[str]) -> typer.Typer:
    """Commands that are not `loaded` are only listed."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_root)
    for name, (target, summary) in COMMANDS.items():
        module, attribute = target.split(":")
        command = getattr(import_module(f"sekisho.cli.{module}"), attribute) if name in loaded else _root
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary, short_help=summary, no_args_is_help=True)
        else:
            app.command(name, short_help=summary)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Always ends by raising SystemExit."""
    # Taken out first, so that they may stand before or after the command.
    parser = argparse.ArgumentParser("sekisho", add_help=False, allow_abbrev=False)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--config", type=Path)
    options, rest = parser.parse_known_args(arguments)
    place.set(Place(options.home, options.config))
    if isinstance(sys.stdout, io.TextIOWrapper):  # cron may give a locale that has no Japanese
        sys.stdout.reconfigure(errors="backslashreplace")
    previous_mask = os.umask(0o077)
    try:
        with _quick_start() if arguments is None else nullcontext():
            app = build_app(rest[:1])
        app(rest, prog_name="sekisho")
    except SekishoError as error:
        print_remark(f"sekisho: {error}")
        sys.exit(1)
    except OSError as error:
        print_remark(f"sekisho: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        sys.exit(1)
    finally:
        os.umask(previous_mask)


@contextmanager
def _quick_start() -> Iterator[None]:
    """Around the imports of a process that is ours alone."""
    # Idle BLAS threads, one for each core, spin for 2**18 cycles instead of some 40 ms each.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Searching the modules for garbage, now and at exit, is a fifth of a short command.
    atexit.register(gc.freeze)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"sekisho {version('sekisho')}")
        raise typer.Exit


def _root(
    home: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder with all state. Default: SEKISHO_HOME, else the user's data folder.",
        ),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The settings. Default: sekisho.yaml in the home.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A mail gateway that learns from sent mail and stops misdirected mail.

    --home and --config may stand before or after any command.
    """
