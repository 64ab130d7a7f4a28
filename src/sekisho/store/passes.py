"""One-time passes, by which the milter knows the gateway's own mail when the relay shows it again.

A pass is a random label in the EHLO name. It changes no byte of the message, and it is spent at MAIL FROM,
before anyone can read it in a Received header.
"""

import contextlib
import re
import secrets
import time
from collections.abc import Iterator

from sqlalchemy import Column, Float, String, Table

from sekisho.errors import SekishoError
from sekisho.store.database import TRANSIENT, metadata
from sekisho.store.site import Site

LABEL = re.compile(r"sekisho-[0-9a-f]{32}")
_LIFE_SECONDS = 3600

passes = Table(
    "passes",
    metadata,
    Column("label", String(40), primary_key=True),
    Column("expires", Float, nullable=False),
    info=TRANSIENT,
)


@contextlib.contextmanager
def issued(site: Site) -> Iterator[str]:
    label = f"sekisho-{secrets.token_hex(16)}"
    with site.engine.begin() as connection:
        connection.execute(passes.delete().where(passes.c.expires < time.time()))
        connection.execute(passes.insert().values(label=label, expires=time.time() + _LIFE_SECONDS))
    try:
        yield label
    finally:
        # The mail has gone by now, and a failure here must not make it look unsent.
        with contextlib.suppress(SekishoError):
            spend(site, label)


def spend(site: Site, greeting: str) -> bool:
    """True once for an EHLO name that starts with a pass."""
    label = LABEL.match(greeting)
    if label is None:
        return False
    with site.engine.begin() as connection:
        valid = (passes.c.label == label[0]) & (passes.c.expires >= time.time())
        return connection.execute(passes.delete().where(valid)).rowcount == 1
