"""Reviews and their collections. What people and models said of the documents is in `review_labels`."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import JSON, Boolean, Column, Double, Integer, LargeBinary, Table, Text, func, select

from sekisho.errors import SekishoError
from sekisho.store import models, review_labels
from sekisho.store.database import MailText, batches, metadata, take_turns
from sekisho.store.site import Site

reviews = Table(
    "reviews",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", Text, unique=True),  # NULL once it is being deleted
    Column("size", Integer, nullable=False),  # 0 until the collection is loaded
    Column("created_at", Double, nullable=False),
    Column("paths", JSON, nullable=False),
    Column("plan", JSON, nullable=False),
)
documents = Table(
    "review_documents",
    metadata,
    Column("review", Text, primary_key=True),
    Column("row", Integer, primary_key=True, autoincrement=False),
    Column("title", MailText, nullable=False),
    Column("facts", JSON, nullable=False),
    Column("is_readable", Boolean, nullable=False),
    Column("unreadable", JSON, nullable=False),
    Column("text", MailText, nullable=False),
)
# Every item that was loaded. Duplicates are several copies of one document.
copies = Table(
    "review_copies",
    metadata,
    Column("review", Text, primary_key=True),
    Column("row", Integer, primary_key=True, autoincrement=False),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, index=True),
    Column("source", MailText, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("suffix", MailText, nullable=False),
    Column("original", LargeBinary, nullable=False),
)
_ROWS_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Review:
    key: str
    name: str
    size: int  # distinct documents
    created_at: float
    paths: list[str]
    plan: dict[str, Any]

    @property
    def index_name(self) -> str:
        return f"review-{self.key}"


@dataclass(frozen=True, slots=True)
class Copy:
    position: int
    id: str
    source: str
    sha256: str
    suffix: str


@dataclass(frozen=True, slots=True)
class StoredDocument:
    row: int
    title: str
    facts: dict[str, str]
    unreadable: list[str]
    text: str
    copies: list[Copy]

    @property
    def id(self) -> str:
        return self.copies[0].id


def begin(site: Site, name: str, paths: Sequence[str], plan: Mapping[str, Any]) -> Review:
    """Reserves the name, and clears away a load of that name that never finished."""
    review = Review(secrets.token_hex(8), name, 0, time.time(), list(paths), dict(plan))
    with site.engine.begin() as connection:
        take_turns(connection)
        if connection.scalar(select(reviews.c.size).where(reviews.c.name == name)):
            raise SekishoError(f"the review {name} already exists; choose another name, or delete it first")
        connection.execute(reviews.update().where(reviews.c.name == name).values(name=None))
        connection.execute(reviews.insert().values({c.name: getattr(review, c.name) for c in reviews.c}))
    _erase_nameless(site)
    return review


def add(
    site: Site, new_documents: Sequence[Mapping[str, Any]], new_copies: Sequence[Mapping[str, Any]]
) -> None:
    """One short transaction, so that a gateway on the same database is never kept waiting."""
    with site.engine.begin() as connection:
        for table, rows in ((documents, new_documents), (copies, new_copies)):
            if rows:
                connection.execute(table.insert(), rows)


def finish(site: Site, review: Review, size: int) -> None:
    with site.engine.begin() as connection:
        ours = reviews.update().where(reviews.c.key == review.key, reviews.c.name == review.name)
        if not connection.execute(ours.values(size=size)).rowcount:
            raise SekishoError(f"another command created or deleted the review {review.name} meanwhile")


def set_plan(site: Site, review: Review, plan: Mapping[str, Any]) -> None:
    with site.engine.begin() as connection:
        connection.execute(reviews.update().where(reviews.c.key == review.key).values(plan=dict(plan)))


def delete(site: Site, review: Review) -> None:
    with site.engine.begin() as connection:
        connection.execute(reviews.update().where(reviews.c.key == review.key).values(name=None))
    _erase(site, review)
    _erase_nameless(site)


def every(site: Site) -> list[Review]:
    query = select(reviews).where(reviews.c.name.is_not(None), reviews.c.size > 0).order_by(reviews.c.name)
    with site.engine.connect() as connection:
        return [Review(*row) for row in connection.execute(query)]


def get(site: Site, name: str) -> Review:
    found = {review.name: review for review in every(site)}
    if name not in found:
        hint = f"there are: {', '.join(found)}" if found else "make one with `sekisho review create`"
        raise SekishoError(f"there is no review named {name!r}; {hint}")
    return found[name]


def rows_of(site: Site, review: Review, ids: Sequence[str]) -> dict[str, int]:
    """Raises unless every id is known."""
    found: dict[str, int] = {}
    with site.engine.connect() as connection:
        for some in batches(ids):
            # Asked by id alone, or SQLite walks the whole review by its primary key.
            query = select(copies.c.review, copies.c.id, copies.c.row).where(copies.c.id.in_(some))
            found |= {id: row for key, id, row in connection.execute(query) if key == review.key}
    if unknown := [id for id in ids if id not in found]:
        names = ", ".join(map(repr, unknown[:10]))
        raise SekishoError(
            f"the review {review.name} has no document with the id {names}; nothing was changed"
        )
    return found


def read(site: Site, review: Review, rows: Sequence[int], with_text: bool = True) -> Iterator[StoredDocument]:
    """In the order of `rows`, in flat memory."""
    text = documents.c.text if with_text else func.substr(documents.c.text, 1, 200)
    shown = select(documents.c.row, documents.c.title, documents.c.facts, documents.c.unreadable, text)
    listed = select(copies.c.row, *copies.c["position", "id", "source", "sha256", "suffix"])
    for some in batches(rows):
        with site.engine.connect() as connection:
            chosen = shown.where(documents.c.review == review.key, documents.c.row.in_(some))
            found = {
                row: StoredDocument(row, a, b, c, d, []) for row, a, b, c, d in connection.execute(chosen)
            }
            theirs = listed.where(copies.c.review == review.key, copies.c.row.in_(some))
            for row, *copy in connection.execute(theirs.order_by(copies.c.row, copies.c.position)):
                found[row].copies.append(Copy(*copy))
        yield from (found[row] for row in some)


def original(site: Site, review: Review, row: int, copy: Copy) -> bytes:
    query = select(copies.c.original).filter_by(review=review.key, row=row, position=copy.position)
    with site.engine.connect() as connection:
        return bytes(connection.execute(query).scalar_one())


def unreadable_rows(site: Site, review: Review) -> list[int]:
    query = select(documents.c.row).filter_by(review=review.key, is_readable=False).order_by(documents.c.row)
    with site.engine.connect() as connection:
        return list(connection.scalars(query))


def count_copies(site: Site, review: Review) -> int:
    with site.engine.connect() as connection:
        return int(connection.execute(select(func.count()).where(copies.c.review == review.key)).scalar_one())


def _erase_nameless(site: Site) -> None:
    with site.engine.connect() as connection:
        nameless = connection.execute(select(reviews).where(reviews.c.name.is_(None))).all()
    for row in nameless:
        _erase(site, Review(*row))


def _erase(site: Site, review: Review) -> None:
    """In short transactions. The review's row goes last, so that an interrupted erasure is resumed."""
    for table in (documents, copies, review_labels.predictions):
        ours = table.c.review == review.key
        with site.engine.connect() as connection:
            last = connection.scalar(select(func.max(table.c.row)).where(ours)) or 0
        for end in range(_ROWS_AT_ONCE, last + _ROWS_AT_ONCE + 1, _ROWS_AT_ONCE):
            with site.engine.begin() as connection:
                connection.execute(table.delete().where(ours, table.c.row < end))
    models.remove(site, review.index_name)
    with site.engine.begin() as connection:
        for table in (review_labels.decisions, review_labels.claims, review_labels.samples):
            connection.execute(table.delete().where(table.c.review == review.key))
        connection.execute(reviews.delete().where(reviews.c.key == review.key))
