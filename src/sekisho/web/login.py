"""Signing in and out with a password."""

import re
import secrets

from starlette.responses import Response

from sekisho.store import accounts, audit, throttle
from sekisho.store.accounts import Role
from sekisho.web.pages import SESSION_COOKIE, public, signed_in
from sekisho.web.peers import client_address
from sekisho.web.visit import Visit

_BROWSER_COOKIE = "sekisho_login"  # ties the login form to one browser, before there is a session
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def _form(visit: Visit, status: int = 200, problem: str = "") -> Response:
    nobody = not accounts.everyone(visit.site)
    response = visit.render("login.html", status, problem=problem, nobody=nobody)
    visit.set_cookie(response, _BROWSER_COOKIE, visit.credential)
    return response


def _login(visit: Visit) -> Response:
    site, web = visit.site, visit.site.settings.web
    if web.sign_on_header:
        return visit.redirect(visit.url("/"))
    visit.credential = visit.request.cookies.get(_BROWSER_COOKIE) or secrets.token_urlsafe()
    visit.check_form()
    if not visit.posted:
        return _form(visit)
    name, client = accounts.spelling(visit.field("name")), client_address(visit.request, web)
    if not throttle.admit(site, name, client):
        text = visit._("Too many attempts. Wait {minutes} minutes.", minutes=throttle.WINDOW_MINUTES)
        response = _form(visit, 429, text)
        response.headers["Retry-After"] = str(throttle.WINDOW_MINUTES * 60)
        return response
    token = accounts.sign_in(site, name, visit.field("password"), web.session_hours)
    if token is None:
        # An unknown name is often a password typed into the wrong box.
        audit.record(site, name if accounts.find(site, name) else "unknown", "login-failed", detail=client)
        return _form(visit, 403, visit._("The name or the password is wrong."))
    throttle.clear(site, name, client)
    audit.record(site, name, "login", detail=client)
    wanted = visit.query("next")
    response = visit.redirect(visit.url(wanted if _OWN_PATH.fullmatch(wanted) else "/"))
    visit.set_cookie(response, SESSION_COOKIE, token)
    return response


def _logout(visit: Visit) -> Response:
    accounts.sign_out(visit.site, visit.credential)
    response = visit.redirect(visit.url("/login"), done=visit._("You have signed out."))
    visit.set_cookie(response, SESSION_COOKIE, "", 0)
    return response


def _home(visit: Visit) -> Response:
    reviewer = visit.account and visit.account.role is Role.REVIEWER
    return visit.redirect(visit.url("/review" if reviewer else "/queue"))


ROUTES = [
    public("/login", _login, ("GET", "POST")),
    signed_in("/logout", _logout, ("POST",), roles=tuple(Role)),
    signed_in("/", _home, roles=tuple(Role)),
]
