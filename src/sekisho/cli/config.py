"""`sekisho config check`."""

import asyncio
import os
from collections.abc import Iterator
from typing import Annotated

import typer

from sekisho.cli.context import open_site
from sekisho.cli.output import print_remark, print_text
from sekisho.detect.policy import Policy
from sekisho.errors import SekishoError
from sekisho.gateway.next_hop import probe
from sekisho.gateway.running import settings_in_force
from sekisho.mail.organizations import Organizations
from sekisho.store import models
from sekisho.store.database import describe
from sekisho.store.site import Site

app = typer.Typer()


@app.command()
def check(
    relay: Annotated[
        bool, typer.Option("--relay", help="Also greet the relay, with TLS and login if set. Sends no mail.")
    ] = False,
) -> None:
    """Check the settings, the files and groups that they name, the database and the live models."""
    site = open_site()
    organizations = Organizations.of_site(site.settings)
    Policy(site, organizations)
    gateway = settings_in_force(site)
    for key in ("relay_ca_file", "relay_password_file"):
        if (path := getattr(gateway, key)) and not (path.is_file() and os.access(path, os.R_OK)):
            raise SekishoError(
                f"{site.config}: gateway.{key}: cannot read {path}; give a full path to a file"
            )
    models.verify(site)
    if relay and not (reply := asyncio.run(probe(gateway))).accepted:
        raise SekishoError(f"gateway.relay: {reply}")
    for warning in _warnings(site, organizations):
        print_remark(f"warning: {warning}")
    print_text(f"{site.config} is valid, and the database {describe(site.engine)} answers.")
    if relay:
        print_text(f"The relay {gateway.relay} answers.")


def _warnings(site: Site, organizations: Organizations) -> Iterator[str]:
    settings = site.settings
    if site.folder().stat().st_mode & 0o077:
        yield f"other users can look into {site.home}; run: chmod 700 {site.home}"
    if not organizations.is_internal(settings.administrator_address):
        yield f"administrator is outside your domains, so notices go to postmaster@{settings.domains[0]}"
    if settings.holds.remind_hours and min(settings.holds.remind_hours) >= settings.holds.expire_days * 24:
        yield "holds.remind_hours all fall after holds.expire_days, so nobody is reminded"
    if settings.mode == "monitor":
        yield "mode is monitor, so nothing is held"
