"""Visits the pages without a browser."""

from selectolax.lexbor import LexborHTMLParser
from starlette.testclient import TestClient

from sekisho.store import accounts
from sekisho.web.app import create_app

PASSWORD = "correct horse battery"


def visitor(site, peer="127.0.0.1", **options):
    return TestClient(create_app(site), client=(peer, 50000), **options)


def select(response, selector):
    return LexborHTMLParser(response.text).css(selector)


def submit(client, path, action=None, **fields):
    """Opens the page at `path` and posts `fields` with its CSRF token, to the same path by default."""
    token = select(client.get(path), "input[name=csrf]")[0].attributes["value"]
    return client.post(action or path, data={"csrf": token, **fields})


def signed_in(site, name="admin", role=accounts.Role.ADMINISTRATOR):
    """A client that has logged in to a new account."""
    accounts.add(site, name, role, PASSWORD)
    client = visitor(site)
    submit(client, "/login", name=name, password=PASSWORD)
    return client


def sign_in_browser(page, address, name="admin"):
    page.goto(f"{address}/login")
    page.fill("[name=name]", name)
    page.fill("[name=password]", PASSWORD)
    page.click("main button")
