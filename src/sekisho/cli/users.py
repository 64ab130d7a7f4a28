"""`sekisho users`: who may sign in to the console and the review pages."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from sekisho.cli.context import open_site, operator
from sekisho.cli.output import JsonOption, local_time, print_json, print_table, print_text
from sekisho.store import accounts, audit, throttle
from sekisho.store.accounts import Role

app = typer.Typer()
Name = Annotated[str, typer.Argument(help="The user's mail address, or one word.")]


def _ask_password() -> str:
    """Never an option, which would show in the process list and the shell's history."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")


@app.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help="A reviewer sees document review only.")] = Role.ADMINISTRATOR,
) -> None:
    """Create an account. The password is asked for, or read from standard input.

    With single sign-on there is no password, and the name is the address that the proxy gives.
    """
    site = open_site()
    account = accounts.add(site, name, role, None if site.settings.web.sign_on_header else _ask_password())
    audit.record(site, operator(), "user-added", detail=f"{account.name} ({role})")
    print_text(f"Added the {role} {account.name}.")


@app.command()
def password(name: Name) -> None:
    """Set a new password. This ends the user's sessions and lifts a lockout."""
    site = open_site()
    name = accounts.require(site, name).name
    accounts.set_password(site, name, _ask_password())
    throttle.clear(site, name)
    audit.record(site, operator(), "password-changed", detail=name)
    print_text(f"Changed the password of {name}.")


@app.command()
def remove(name: Name) -> None:
    """Delete an account and end its sessions."""
    site = open_site()
    name = accounts.require(site, name).name
    accounts.remove(site, name)
    audit.record(site, operator(), "user-removed", detail=name)
    print_text(f"Removed {name}.")


@app.command("list")
def list_users(as_json: JsonOption = False) -> None:
    """List the accounts."""
    everyone = accounts.everyone(open_site())
    if as_json:
        for account in everyone:
            print_json(asdict(account))
        return
    print_table(
        ("NAME", "ROLE", "PASSWORD", "CREATED"),
        ((a.name, a.role, "set" if a.has_password else "none", local_time(a.created)) for a in everyone),
    )
