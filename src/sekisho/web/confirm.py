"""The page behind the link in a notice."""

from starlette.responses import Response

from sekisho.gateway import links
from sekisho.gateway.holds import Actor
from sekisho.gateway.links import Link, LinkError, Role
from sekisho.mail.addresses import canonical
from sekisho.store import accounts
from sekisho.store.holds import Hold
from sekisho.web.hold import find, respond
from sekisho.web.pages import public, sign_on
from sekisho.web.visit import Refusal, Visit


def _is_meant_for(visit: Visit, person: str, link: Link, hold: Hold) -> bool:
    if person == canonical(link.address):
        return True
    # Nobody signs on as a shared mailbox or as postmaster, so the people behind them count.
    if link.role is Role.SENDER:
        return person == canonical(hold.login or "")
    account = accounts.find(visit.site, person) if link.role is Role.ADMINISTRATOR else None
    return account is not None and account.role is accounts.Role.ADMINISTRATOR


def _confirm(visit: Visit) -> Response:
    token = visit.request.path_params["token"]
    person = sign_on(visit) if visit.site.settings.web.sign_on_header else None
    try:
        link = links.verify(visit.site, token)
    except LinkError as error:
        if error.expired:
            raise Refusal(410, visit._("This link has expired. Nothing was changed.")) from None
        raise Refusal(404, visit._("This link is not valid. Check that all of it was copied.")) from None
    hold = find(visit, link.hold_id)
    if person and not _is_meant_for(visit, person, link, hold):
        raise Refusal(403, visit._("This link was sent to someone else."))
    actor = Actor(person or link.address, is_administrator=link.role is Role.ADMINISTRATOR)
    # No cookie is needed, since the browsers inside mail apps often keep none.
    visit.credential = f"{token} {actor.name}"
    visit.check_form()
    return respond(visit, hold, actor)


ROUTES = [public("/h/{token}", _confirm, ("GET", "POST"))]
