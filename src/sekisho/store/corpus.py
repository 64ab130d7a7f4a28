"""The dated, compact record of each message learned. The model can be rebuilt from it.

A row is one sighting of a message. The MTA may hand a message over in several parts, each for some of its
recipients, so one key may have several rows; they are learned as one message.

"batch + 0" in a query keeps the planner from the index on batch, which matches nearly every row.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import xxhash
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    Table,
    Text,
    func,
    select,
)

from sekisho.mail.organizations import Organizations
from sekisho.store.database import JOURNAL, batches, insert, metadata
from sekisho.store.site import Site

corpus = Table(
    "corpus",
    metadata,
    Column("key", Text, primary_key=True),
    Column("audience", Text, primary_key=True),  # a digest of the recipients
    Column("batch", Integer, index=True),  # the training that first saw it; NULL until then
    Column("date", Double, nullable=False, index=True),
    Column("external", Boolean, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
imports = Table(
    "imports",
    metadata,
    Column("origin", Text, primary_key=True),  # a digest of an archive file's name and state
    Column("position", BigInteger, nullable=False),
)
# So that an archive read again does not bring back what was forgotten. Digests only, since it is forgotten.
tombstones = Table(
    "tombstones",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("until", Double, nullable=False),
    info=JOURNAL,
)
_ERASED_AT_ONCE = 500  # small transactions, so that holds do not wait
NEWEST_IGNORED = 100  # so that a few wrong dates cannot make a whole archive look expired


class Learnable(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def date(self) -> float: ...
    @property
    def addresses(self) -> Sequence[str]: ...
    def encode(self) -> bytes: ...


class Sighting(NamedTuple):
    key: str
    audience: str
    date: float
    external: bool
    data: bytes

    @classmethod
    def of(cls, record: Learnable, organizations: Organizations) -> "Sighting":
        audience = xxhash.xxh3_64_hexdigest("\n".join(sorted(record.addresses)).encode(errors="replace"))
        external = not all(map(organizations.is_internal, record.addresses))
        return cls(record.key, audience, record.date, external, record.encode())


def add(site: Site, records: Iterable[Learnable]) -> None:
    """For mail that passed the gateway. The next training learns it."""
    organizations = Organizations.of_site(site.settings)
    sightings = [Sighting.of(record, organizations) for record in records]
    with site.engine.begin() as connection:
        _insert(connection, sightings, None)


def add_imported(site: Site, sightings: Sequence[Sighting], batch: int, positions: Mapping[str, int]) -> int:
    """Stores them together with how far their archives have been read. Returns how many messages are new."""
    keys = {sighting.key for sighting in sightings}
    with site.engine.begin() as connection:
        for some in batches(list(keys)):
            keys.difference_update(connection.scalars(select(corpus.c.key).where(corpus.c.key.in_(some))))
        _insert(connection, sightings, batch)
        if positions:
            statement = insert(connection, imports)
            connection.execute(
                statement.on_conflict_do_update(
                    index_elements=["origin"], set_={"position": statement.excluded.position}
                ),
                [{"origin": origin, "position": position} for origin, position in positions.items()],
            )
    return len(keys)


def positions(site: Site) -> dict[str, int]:
    with site.engine.connect() as connection:
        return {row.origin: row.position for row in connection.execute(select(imports))}


def next_batch(site: Site, learned: int = 0) -> int:
    """Opens a training's batch, which takes in what the gateway has added since the last.

    `learned` is the last batch that a model knows, whose rows may all have been erased since.
    """
    with site.engine.connect() as connection:
        batch: int = max(connection.scalar(select(func.max(corpus.c.batch))) or 0, learned) + 1
        waiting = connection.scalars(select(corpus.c.key).where(corpus.c.batch.is_(None))).all()
    for some in batches(waiting, _ERASED_AT_ONCE):
        with site.engine.begin() as connection:
            connection.execute(
                corpus.update().where(corpus.c.key.in_(some), corpus.c.batch.is_(None)).values(batch=batch)
            )
    return batch


def listing(site: Site, after_batch: int) -> Iterator[tuple[str, float, bool]]:
    """Key, date and whether it is external, for each message first seen after that batch, oldest first."""
    earlier = corpus.alias()
    date = func.min(corpus.c.date)
    query = select(corpus.c.key, date, func.max(corpus.c.external.cast(Integer))).where(
        corpus.c.batch > after_batch
    )
    if after_batch:
        seen = select(earlier.c.key).where(earlier.c.key == corpus.c.key, earlier.c.batch + 0 <= after_batch)
        query = query.where(~seen.exists())
    with site.engine.connect() as connection:
        found = connection.execution_options(yield_per=10_000).execute(
            query.group_by(corpus.c.key).order_by(date, corpus.c.key)
        )
        yield from ((key, when, bool(external)) for key, when, external in found)


def fetch(site: Site, keys: Sequence[str], last_batch: int | None = None) -> list[list[bytes]]:
    """For each key, the data of its sightings, all or up to that batch."""
    found: dict[str, list[bytes]] = {key: [] for key in keys}
    query = select(corpus.c.key, corpus.c.data).order_by(corpus.c.key, corpus.c.audience)
    if last_batch is not None:
        query = query.where(corpus.c.batch + 0 <= last_batch)
    with site.engine.connect() as connection:
        for some in batches(keys):
            for key, data in connection.execute(query.where(corpus.c.key.in_(some))):
                found[key].append(data)
    return list(found.values())


def latest(site: Site, batch: int, count: int) -> list[bytes]:
    """The data of the newest rows up to that batch."""
    query = (
        select(corpus.c.data).where(corpus.c.batch + 0 <= batch).order_by(corpus.c.date.desc(), corpus.c.key)
    )
    with site.engine.connect() as connection:
        return list(connection.scalars(query.limit(count))) if batch else []


def digest(name: str) -> str:
    return xxhash.xxh3_128_hexdigest(name.encode(errors="replace"))


def note_forgotten(site: Site, until: Mapping[str, float]) -> None:
    with site.engine.begin() as connection:
        connection.execute(tombstones.delete().where(tombstones.c.digest.in_(until)))
        connection.execute(
            tombstones.insert(), [{"digest": key, "until": when} for key, when in until.items()]
        )


def forgotten(site: Site) -> dict[str, float]:
    with site.engine.connect() as connection:
        return {row.digest: row.until for row in connection.execute(select(tombstones))}


def replace(site: Site, keys: Sequence[str], sightings: Sequence[Sighting], batch: int) -> None:
    with site.engine.begin() as connection:
        for some in batches(keys):
            connection.execute(corpus.delete().where(corpus.c.key.in_(some)))
        _insert(connection, sightings, batch)


def erase_older(site: Site, seconds: float) -> int:
    """Erases what is that much older than the newest mail, and says how many rows that was."""
    recent = select(corpus.c.date).order_by(corpus.c.date.desc()).offset(NEWEST_IGNORED).limit(1)
    with site.engine.connect() as connection:
        newest = connection.scalar(recent) or 0
        keys = connection.scalars(select(corpus.c.key).where(corpus.c.date < newest - seconds)).all()
    for some in batches(keys, _ERASED_AT_ONCE):
        replace(site, some, [], 0)
    return len(keys)


def _insert(connection: Connection, sightings: Sequence[Sighting], batch: int | None) -> None:
    if sightings:
        rows = [sighting._asdict() | {"batch": batch} for sighting in sightings]
        connection.execute(insert(connection, corpus).on_conflict_do_nothing(), rows)
