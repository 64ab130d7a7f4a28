"""Sends the gateway's own mail, releases and notices, to the relay."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from sekisho.errors import SekishoError
from sekisho.gateway.next_hop import NextHop, own_name
from sekisho.gateway.running import settings_in_force
from sekisho.gateway.smtp import Reply, keyword, stuff
from sekisho.store import passes
from sekisho.store.site import Site

TOTAL_SECONDS = 600  # less than holds.takeover_seconds, after which another process would send it too


def send(
    site: Site,
    sender: str,
    recipients: Sequence[str],
    raw: bytes,
    mail_options: Sequence[str] = (),
    recipient_options: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, Reply]:
    """Returns each recipient's fate, also when the relay is dead. The milter will not judge this mail.

    It writes to the database, so call it outside any transaction.
    """
    settings = settings_in_force(site)
    options = [option for option in mail_options if keyword(option) != "SIZE"]
    given = {keyword(option) for option in options}
    if "BODY" not in given and not raw.isascii():
        options.append("BODY=8BITMIME")
    if "SMTPUTF8" not in given and not "".join((sender, *recipients)).isascii():
        options.append("SMTPUTF8")

    async def transact(greeting: str) -> dict[str, Reply]:
        hop = NextHop(settings, greeting)
        try:
            reply = await hop.begin(sender, options)
            if not reply.accepted:
                return dict.fromkeys(recipients, reply)
            fates = {
                r: await hop.add(r, (recipient_options or {}).get(r, ())) for r in dict.fromkeys(recipients)
            }
            if accepted := [recipient for recipient, fate in fates.items() if fate.accepted]:
                fates.update(dict.fromkeys(accepted, await hop.finish(stuff(raw))))
            return fates
        finally:
            await hop.quit()

    try:
        # A thread of its own, since the caller's may be running an event loop.
        with passes.issued(site) as label, ThreadPoolExecutor(1) as thread:
            sending = asyncio.wait_for(transact(f"{label}.{own_name(settings)}"), TOTAL_SECONDS)
            return thread.submit(asyncio.run, sending).result()
    except TimeoutError:
        return dict.fromkeys(recipients, Reply(451, f"4.4.2 The relay {settings.relay} is too slow"))
    except SekishoError as error:
        return dict.fromkeys(recipients, Reply(451, f"4.3.0 {error}"))
