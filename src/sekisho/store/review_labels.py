"""What was said of a review's documents. People's decisions and the model's labels never share a table."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import JSON, Boolean, Column, Connection, Double, Integer, Table, Text, func, select

from sekisho.store.database import TRANSIENT, MailText, batches, insert, metadata, take_turns
from sekisho.store.site import Site

# A log: a change of mind adds a row, and undo only marks one.
decisions = Table(
    "review_decisions",
    metadata,
    Column("review", Text, primary_key=True),
    Column("turn", Integer, primary_key=True, autoincrement=False),
    Column("row", Integer, nullable=False),
    Column("relevant", Boolean, nullable=False),
    Column("reviewer", MailText, nullable=False),
    Column("at", Double, nullable=False),
    Column("undone_at", Double),
)
predictions = Table(
    "review_predictions",
    metadata,
    Column("review", Text, primary_key=True),
    Column("row", Integer, primary_key=True, autoincrement=False),
    Column("probability", Double, nullable=False),
)
claims = Table(
    "review_claims",
    metadata,
    Column("review", Text, primary_key=True),
    Column("row", Integer, primary_key=True, autoincrement=False),
    Column("reviewer", MailText, nullable=False),
    Column("until", Double, nullable=False),
    info=TRANSIENT,
)
samples = Table(
    "review_samples",
    metadata,
    Column("review", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("drawn_at", Double, nullable=False),
    Column("rows", JSON, nullable=False),
    Column("read_before", JSON, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Decision:
    turn: int
    row: int
    relevant: bool
    reviewer: str
    at: float
    undone_at: float | None


@dataclass(frozen=True, slots=True)
class Sample:
    number: int
    drawn_at: float
    rows: list[int]
    read_before: list[int]  # it was drawn from all the other rows


def labels(site: Site, key: str) -> dict[int, bool]:
    """The decisions in force, by row, in the order in which the documents were first decided."""
    query = select(decisions.c.row, decisions.c.relevant).filter_by(review=key, undone_at=None)
    with site.engine.connect() as connection:
        return dict(connection.execute(query.order_by(decisions.c.turn)).all())


def log(site: Site, key: str) -> list[Decision]:
    query = select(*list(decisions.c)[1:]).filter_by(review=key).order_by(decisions.c.turn)
    with site.engine.connect() as connection:
        return [Decision(*row) for row in connection.execute(query)]


def decide(site: Site, key: str, reviewer: str, said: Mapping[int, bool], overrule: bool = True) -> bool:
    """All or nothing. Without `overrule`, False if somebody else has decided one of them."""
    with site.engine.begin() as connection:
        take_turns(connection)
        standing = _standing(connection, key, list(said))
        if not overrule and any(who != reviewer for who, _ in standing.values()):
            return False
        last = connection.scalar(select(func.max(decisions.c.turn)).where(decisions.c.review == key)) or 0
        changes = [(row, label) for row, label in said.items() if standing.get(row) != (reviewer, label)]
        for turn, (row, relevant) in enumerate(changes, last + 1):
            entry = {"turn": turn, "row": row, "relevant": relevant, "reviewer": reviewer, "at": time.time()}
            connection.execute(decisions.insert(), {"review": key, **entry})
        for some in batches(list(said)):
            connection.execute(claims.delete().where(claims.c.review == key, claims.c.row.in_(some)))
    return True


def undo(site: Site, key: str, reviewer: str) -> int | None:
    """Takes back this reviewer's latest decision, gives them that document again, and returns its row."""
    query = select(decisions.c.turn, decisions.c.row).filter_by(review=key, reviewer=reviewer, undone_at=None)
    with site.engine.begin() as connection:
        take_turns(connection)
        latest = connection.execute(query.order_by(decisions.c.turn.desc()).limit(1)).first()
        if latest is None:
            return None
        chosen = decisions.update().where(decisions.c.review == key, decisions.c.turn == latest.turn)
        connection.execute(chosen.values(undone_at=time.time()))
        _assign(site, connection, key, reviewer, [latest.row])
    return int(latest.row)


def claim(site: Site, key: str, reviewer: str, wanted: Iterable[int], count: int, keep: bool) -> list[int]:
    """The first `count` of the `wanted` rows that nobody has decided and nobody else has.

    With `keep`, rows that the reviewer already has come first. Their other claims end.
    """
    with site.engine.begin() as connection:
        take_turns(connection)
        query = select(claims.c.row, claims.c.reviewer).where(
            claims.c.review == key, claims.c.until > time.time()
        )
        held = dict(connection.execute(query.order_by(claims.c.row)).all())
        chosen = [row for row, who in held.items() if who == reviewer][:count] if keep else []
        kept = set(chosen)
        free = (row for row in wanted if held.get(row, reviewer) == reviewer and row not in kept)
        while len(chosen) < count and (some := list(islice(free, 500))):
            decided = _standing(connection, key, some)
            chosen += [row for row in some if row not in decided][: count - len(chosen)]
        _assign(site, connection, key, reviewer, chosen)
    return chosen


def release(site: Site, key: str, reviewer: str) -> None:
    with site.engine.begin() as connection:
        _assign(site, connection, key, reviewer, [])


def add_sample(site: Site, key: str, rows: list[int], read_before: list[int]) -> None:
    with site.engine.begin() as connection:
        take_turns(connection)
        last = connection.scalar(select(func.max(samples.c.number)).where(samples.c.review == key)) or 0
        drawn = {"number": last + 1, "drawn_at": time.time(), "rows": rows, "read_before": read_before}
        connection.execute(samples.insert(), {"review": key, **drawn})


def cancel_sample(site: Site, key: str, number: int) -> None:
    """It stays, empty, so that the report still counts it."""
    with site.engine.begin() as connection:
        connection.execute(samples.update().filter_by(review=key, number=number).values(rows=[]))


def latest_sample(site: Site, key: str) -> Sample | None:
    query = select(*list(samples.c)[1:]).filter_by(review=key).order_by(samples.c.number.desc()).limit(1)
    with site.engine.connect() as connection:
        row = connection.execute(query).first()
    return None if row is None else Sample(*row)


def set_predictions(site: Site, key: str, probabilities: Mapping[int, float]) -> None:
    with site.engine.begin() as connection:
        connection.execute(predictions.delete().where(predictions.c.review == key))
    for some in batches(sorted(probabilities), 10_000):
        with site.engine.begin() as connection:
            rows = [{"review": key, "row": row, "probability": probabilities[row]} for row in some]
            connection.execute(insert(connection, predictions).on_conflict_do_nothing(), rows)


def predicted(site: Site, key: str) -> dict[int, float]:
    query = select(predictions.c.row, predictions.c.probability).filter_by(review=key)
    with site.engine.connect() as connection:
        return dict(connection.execute(query).all())


def _standing(connection: Connection, key: str, rows: list[int]) -> dict[int, tuple[str, bool]]:
    """Who made the decision in force on each of these rows, and what it is."""
    query = select(*decisions.c["row", "reviewer", "relevant"]).filter_by(review=key, undone_at=None)
    return {
        row: (reviewer, relevant)
        for some in batches(rows)
        for row, reviewer, relevant in connection.execute(
            query.where(decisions.c.row.in_(some)).order_by(decisions.c.turn)
        )
    }


def _assign(site: Site, connection: Connection, key: str, reviewer: str, rows: list[int]) -> None:
    now = time.time()
    ended = (claims.c.reviewer == reviewer) | (claims.c.until <= now)
    connection.execute(claims.delete().where(claims.c.review == key, ended))
    until = now + 60 * site.settings.review.claim_minutes
    if rows:
        claimed = [{"review": key, "row": row, "reviewer": reviewer, "until": until} for row in rows]
        connection.execute(insert(connection, claims).on_conflict_do_nothing(), claimed)
