"""Who may sign in to the pages, and their sessions."""

import hashlib
import re
import secrets
import time
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Column, Double, Row, String, Table, Text

from sekisho.errors import SekishoError
from sekisho.mail.addresses import canonical
from sekisho.store.database import TRANSIENT, insert, metadata
from sekisho.store.site import Site

MIN_PASSWORD_LENGTH = 12
MAX_NAME_LENGTH = 254

# Argon2id with 19 MiB, so that a burst of logins cannot use up the gateway's memory.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", String(16), nullable=False),
    Column("password", Text),  # its hash; none for an account that only single sign-on opens
    Column("created", Double, nullable=False),
)
sessions = Table(
    "sessions",
    metadata,
    Column("digest", String(64), primary_key=True),  # of the token, which only the browser has
    Column("name", Text, nullable=False),
    Column("expires", Double, nullable=False),
    info=TRANSIENT,
)


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    REVIEWER = "reviewer"  # document review only: never held mail


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    role: Role
    has_password: bool
    created: float


def spelling(name: str) -> str:
    """Letter case and full-width letters do not matter in a name."""
    name = unicodedata.normalize("NFKC", name[: MAX_NAME_LENGTH + 1]).strip().lower()
    return canonical(name) if "@" in name else name


def add(site: Site, name: str, role: Role, password: str | None) -> Account:
    account = Account(spelling(name), role, password is not None, time.time())
    if not re.fullmatch(rf"\w[\w.@+'-]{{0,{MAX_NAME_LENGTH - 1}}}", account.name):
        raise SekishoError(f"{name!r} cannot be a user name; use a mail address, or one word")
    hashed = None if password is None else _hash(password)
    statement = insert(site.engine, accounts).values(
        name=account.name, role=role.value, password=hashed, created=account.created
    )
    with site.engine.begin() as connection:
        if not connection.scalar(statement.on_conflict_do_nothing().returning(accounts.c.name)):
            raise SekishoError(f"the user {account.name} already exists")
    return account


def set_password(site: Site, name: str, password: str) -> None:
    """Also ends the account's sessions."""
    name = require(site, name).name
    statement = accounts.update().where(accounts.c.name == name).values(password=_hash(password))
    with site.engine.begin() as connection:
        connection.execute(statement)
        connection.execute(sessions.delete().where(sessions.c.name == name))


def remove(site: Site, name: str) -> None:
    name = require(site, name).name
    with site.engine.begin() as connection:
        connection.execute(accounts.delete().where(accounts.c.name == name))
        connection.execute(sessions.delete().where(sessions.c.name == name))


def find(site: Site, name: str) -> Account | None:
    with site.engine.connect() as connection:
        row = connection.execute(accounts.select().where(accounts.c.name == spelling(name))).first()
    return _account(row) if row else None


def require(site: Site, name: str) -> Account:
    if account := find(site, name):
        return account
    raise SekishoError(f"there is no user {name!r}; see 'sekisho users list'")


def everyone(site: Site) -> list[Account]:
    with site.engine.connect() as connection:
        return [_account(row) for row in connection.execute(accounts.select().order_by(accounts.c.name))]


def sign_in(site: Site, name: str, password: str, hours: float) -> str | None:
    """The token of a new session, if the password is right."""
    name = spelling(name)
    with site.engine.connect() as connection:
        row = connection.execute(accounts.select().where(accounts.c.name == name)).first()
    if row is None or row.password is None:
        _hasher.hash(password)  # takes as long as a check, so the time tells nobody which names exist
        return None
    try:
        _hasher.verify(row.password, unicodedata.normalize("NFKC", password))
    except VerificationError:
        return None
    token, now = secrets.token_urlsafe(), time.time()
    with site.engine.begin() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires < now))
        connection.execute(
            sessions.insert().values(digest=_digest(token), name=name, expires=now + hours * 3600)
        )
    return token


def of_session(site: Site, token: str) -> Account | None:
    statement = (
        accounts.select()
        .join(sessions, sessions.c.name == accounts.c.name)
        .where(sessions.c.digest == _digest(token), sessions.c.expires > time.time())
    )
    with site.engine.connect() as connection:
        row = connection.execute(statement).first()
    return _account(row) if row else None


def sign_out(site: Site, token: str) -> None:
    with site.engine.begin() as connection:
        connection.execute(sessions.delete().where(sessions.c.digest == _digest(token)))


def _hash(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise SekishoError(f"the password is too short; use at least {MIN_PASSWORD_LENGTH} characters")
    if not password.isprintable():
        raise SekishoError("the password holds a character that cannot be typed into the login page")
    return _hasher.hash(unicodedata.normalize("NFKC", password))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _account(row: Row[Any]) -> Account:
    return Account(row.name, Role(row.role), row.password is not None, row.created)
