import io
import time

import pytest
from support.console import PASSWORD, select, signed_in, submit, visitor

from sekisho.errors import SekishoError
from sekisho.store import accounts, throttle
from sekisho.store.accounts import Role

CONSOLE = ["/queue", "/queue/0123456789ab", "/overview", "/monitor", "/audit", "/audit.csv"]
SIGN_ON = {"sign_on_header": "X-Forwarded-Email", "trusted_proxies": ["192.0.2.1"]}


def is_signed_in(client):
    return client.get("/", follow_redirects=False).headers["location"] == "/queue"


def later(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + seconds)


@pytest.mark.parametrize("path", CONSOLE)
def test_the_console_needs_an_administrator(site, path):
    assert visitor(site).get(path).url.path == "/login"
    assert signed_in(site, "reader", Role.REVIEWER).get(path).status_code == 403


def test_a_new_site_has_no_account_and_says_how_to_make_one(site):
    client = visitor(site)
    response = submit(client, "/login", name="admin", password="admin")
    assert response.status_code == 403
    assert "sekisho users add" in response.text
    assert not is_signed_in(client)


def test_login_returns_to_the_page_that_was_asked_for(site):
    accounts.add(site, "Admin@Example.co.jp", Role.ADMINISTRATOR, PASSWORD)
    client = visitor(site)
    login = client.get("/audit", params={"q": "加藤"}).url
    response = submit(client, login, name=" ａｄｍｉｎ@example.co.jp", password=PASSWORD)
    assert (response.url.path, response.url.params["q"]) == ("/audit", "加藤")


@pytest.mark.parametrize(
    "target", ["//other.example", "https://other.example", "/%5Cother.example", "/%09/x"]
)
def test_login_leads_to_no_other_site(site, target):
    accounts.add(site, "admin", Role.ADMINISTRATOR, PASSWORD)
    client = visitor(site, follow_redirects=False)
    assert submit(client, f"/login?next={target}", name="admin", password=PASSWORD).headers["location"] == "/"


def test_guessing_is_throttled_without_locking_the_owner_out(site, monkeypatch):
    accounts.add(site, "admin", Role.ADMINISTRATOR, PASSWORD)
    guesser = visitor(site, "192.0.2.9")
    for attempt in range(throttle.PER_NAME_AND_CLIENT):
        guesser.headers["X-Forwarded-For"] = f"198.51.100.{attempt}"
        assert submit(guesser, "/login", name="admin", password="wrong").status_code == 403
    assert submit(guesser, "/login", name="ADMIN", password=PASSWORD).status_code == 429
    assert submit(visitor(site), "/login", name="admin", password=PASSWORD).url.path == "/queue"
    later(monkeypatch, throttle.WINDOW_MINUTES * 60 + 1)
    assert submit(guesser, "/login", name="admin", password=PASSWORD).url.path == "/queue"


def test_changing_names_or_clients_does_not_escape_the_throttle(site):
    assert sum(throttle.admit(site, f"user{n}", "one") for n in range(30)) == throttle.PER_CLIENT
    assert sum(throttle.admit(site, "admin", f"client{n}") for n in range(60)) == throttle.PER_NAME


def test_clients_behind_a_trusted_proxy_are_throttled_apart(make_site):
    site = make_site(web={"trusted_proxies": ["127.0.0.1"]})
    for _ in range(throttle.PER_NAME_AND_CLIENT):
        throttle.admit(site, "admin", "192.0.2.9")

    def attempt(forwarded):
        client = visitor(site, headers={"X-Forwarded-For": forwarded})
        return submit(client, "/login", name="admin", password="wrong").status_code

    assert attempt("198.51.100.1, 192.0.2.9") == 429
    assert attempt("192.0.2.10") == 403


def test_forms_need_the_visitors_own_token(site):
    client, other = signed_in(site), signed_in(site, "other")
    foreign = select(other.get("/queue"), "input[name=csrf]")[0].attributes["value"]
    for form in ({}, {"csrf": foreign}, {"csrf": "加藤"}):
        assert client.post("/logout", data=form).status_code == 403
    assert visitor(site).post("/login", data={"name": "admin", "password": PASSWORD}).status_code == 403
    client.headers["Sec-Fetch-Site"] = "cross-site"
    assert submit(client, "/queue", "/logout").status_code == 403
    assert is_signed_in(client)


@pytest.mark.parametrize("ending", ["logout", "password", "removal", "age"])
def test_a_session_ends(site, monkeypatch, ending):
    client = signed_in(site)
    copy = visitor(site, cookies=dict(client.cookies))
    assert is_signed_in(copy)
    match ending:
        case "logout":
            submit(client, "/queue", "/logout")
        case "password":
            accounts.set_password(site, "admin", "another long password")
        case "removal":
            accounts.remove(site, "admin")
            accounts.add(site, "admin", Role.ADMINISTRATOR, PASSWORD)
        case "age":
            later(monkeypatch, 8 * 3600 + 1)
    assert not is_signed_in(copy)


@pytest.mark.parametrize("path", ["/login", "/missing", "/static/style.css", "/h/altered"])
def test_every_answer_has_the_protective_headers(site, path):
    headers = visitor(site).get(path).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["referrer-policy"] == "no-referrer"


def test_pages_lie_under_the_public_path_with_secure_cookies(make_site):
    site = make_site(web={"public_url": "https://portal.example.co.jp/sekisho/"})
    accounts.add(site, "admin", Role.ADMINISTRATOR, PASSWORD)
    client = visitor(site, base_url="https://portal.example.co.jp")
    response = submit(client, client.get("/sekisho/audit").url, name="admin", password=PASSWORD)
    assert response.url.path == "/sekisho/audit"
    assert {"Secure", "HttpOnly", "Path=/sekisho"} <= set(
        response.history[0].headers["set-cookie"].split("; ")
    )
    assert client.get("/sekisho").url.path == "/sekisho/queue"
    assert client.get("/sekisho/queue/").status_code == 404
    for node in select(response, "link, nav a"):
        assert client.get(node.attributes["href"]).status_code == 200


def test_odd_requests_are_refused_plainly(site):
    client = signed_in(site)
    assert client.post("/login", content=b"a" * 300_000).status_code == 413
    assert client.post("/login", content=b"\xff\xfe=%ff&&=").status_code == 403
    assert client.get("/queue?q=%00").status_code == 400


def test_single_sign_on_is_believed_only_from_the_proxy(make_site):
    site = make_site(web=SIGN_ON)
    accounts.add(site, "admin@example.co.jp", Role.ADMINISTRATOR, PASSWORD)
    admin = ("X-Forwarded-Email", "Admin@example.co.jp")

    def status(peer, *headers):
        return visitor(site, peer).get("/queue", headers=list(headers)).status_code

    assert status("192.0.2.1", admin) == status("::ffff:192.0.2.1", admin) == 200
    assert status("127.0.0.1", admin, ("X-Forwarded-For", "192.0.2.1")) == 403
    assert status("192.0.2.1") == 403
    assert status("192.0.2.1", ("X-Forwarded-Email", "sato@example.co.jp")) == 403
    assert status("192.0.2.1", admin, ("X-Forwarded-Email", "sato@example.co.jp")) == 403
    assert visitor(site).post("/login", data={"name": admin[1], "password": PASSWORD}).status_code == 403


@pytest.mark.parametrize(
    ("web", "named"),
    [
        ({"sign_on_header": "X-Email"}, "trusted_proxies"),
        ({"sign_on_header": "X-Email", "trusted_proxies": ["0.0.0.0/0"]}, "trusted_proxies"),
        ({"public_url": "sekisho.example.co.jp"}, "public_url"),
    ],
)
def test_unsafe_settings_are_refused(make_site, web, named):
    with pytest.raises(SekishoError, match=named):
        make_site(web=web)


def test_the_users_command(site, cli, monkeypatch):
    def users(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return cli("--home", site.home, "users", *arguments)

    assert "too short" in users("add", "mori", typed="short\n").err
    assert "cannot be a user name" in users("add", "a\x1b[2J", typed=PASSWORD).err
    assert users("add", "mori", "--role", "reviewer", typed=f"\ufeff{PASSWORD}\r\n").status == 0
    assert accounts.sign_in(site, "mori", PASSWORD, 1)
    assert "already exists" in users("add", "Mori", typed=PASSWORD).err
    assert [(user["name"], user["role"]) for user in users("list", "--json").json] == [("mori", "reviewer")]
    assert users("password", "mori", typed="another long password").status == 0
    assert not accounts.sign_in(site, "mori", PASSWORD, 1)
    assert users("remove", "mori").status == 0
    assert "no user" in users("remove", "mori").err
