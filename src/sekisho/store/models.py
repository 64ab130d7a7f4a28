"""Versioned sets of arrays, mapped into memory and swapped atomically.

The database says which version is live and how its file is laid out. On PostgreSQL it also holds the
file's bytes, and each node's models folder is only a cache.
"""

import mmap
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash
from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    Row,
    Table,
    Text,
    bindparam,
    select,
)

from sekisho.errors import SekishoError
from sekisho.store.database import TRANSIENT, is_shared, metadata, take_turns
from sekisho.store.files import private_file
from sekisho.store.site import Site

if TYPE_CHECKING:
    from numpy.typing import NDArray

KEPT_VERSIONS = 2
_ALIGNMENT = 64
_CHUNK_BYTES = 4 << 20
_STRAY_SECONDS = 3600

models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("turn", Integer, nullable=False),  # the highest is live
    Column("published_at", Double, nullable=False),
    Column("digest", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("layout", JSON, nullable=False),
    Column("meta", JSON, nullable=False),
)
chunks = Table(
    "model_chunks",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
    info=TRANSIENT,  # a backup holds the files instead
)
_newest_first = select(models).where(models.c.name == bindparam("name")).order_by(models.c.turn.desc())
_live_version = _newest_first.with_only_columns(models.c.version).limit(1)


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    version: int
    published_at: float
    size: int
    meta: dict[str, Any]


@dataclass(frozen=True, slots=True)
class StoredModel:
    version: int
    meta: dict[str, Any]
    arrays: "Mapping[str, NDArray[Any]]"


def publish(site: Site, name: str, arrays: "Mapping[str, NDArray[Any]]", meta: Mapping[str, Any]) -> int:
    """Makes a new version live. `meta` must be JSON."""
    layout, pieces = _lay_out(arrays)
    checksum = xxhash.xxh3_128()
    for piece in pieces:
        checksum.update(piece)
    digest = checksum.hexdigest()
    with private_file(path_of(site, digest)) as file:
        file.writelines(pieces)
        size = file.tell()
    with site.engine.begin() as connection:
        take_turns(connection)
        older = connection.execute(_newest_first, {"name": name}).all()
        version: int = max((row.version for row in older), default=0) + 1
        connection.execute(
            models.insert().values(
                name=name,
                version=version,
                turn=older[0].turn + 1 if older else 1,
                published_at=time.time(),
                digest=digest,
                size=size,
                layout=layout,
                meta=dict(meta),
            )
        )
        retired = older[KEPT_VERSIONS - 1 :]
        connection.execute(
            models.delete().where(models.c.name == name, models.c.version.in_(r.version for r in retired))
        )
        share(site, connection)
    _sweep(site, {row.digest for row in retired})
    return version


def current_version(site: Site, name: str) -> int | None:
    with site.engine.connect() as connection:
        version: int | None = connection.scalar(_live_version, {"name": name})
        return version


def versions(site: Site, name: str) -> list[ModelInfo]:
    """The live version, then the one before. Reads no arrays and does not import numpy."""
    return [ModelInfo(name, r.version, r.published_at, r.size, r.meta) for r in _rows(site, name)]


def load(site: Site, name: str, version: int | None = None) -> StoredModel | None:
    import numpy as np

    row = next((row for row in _rows(site, name) if version in (None, row.version)), None)
    if row is None:
        return None
    data = mapped_file(site, row)
    arrays = {
        key: np.ndarray(shape, np.lib.format.descr_to_dtype(kind), data, offset)
        for key, (kind, shape, offset) in row.layout.items()
    }
    return StoredModel(row.version, row.meta, arrays)


def restore_previous(site: Site, name: str) -> int:
    """Swaps the live version and the one before, so a second call undoes the first."""
    rows = _rows(site, name)
    if len(rows) < 2:
        raise SekishoError(f"there is no earlier {name} model to restore")
    live, previous = rows[:2]
    mapped_file(site, previous)
    with site.engine.begin() as connection:
        chosen = models.update().where(models.c.name == name, models.c.version == previous.version)
        connection.execute(chosen.values(turn=live.turn + 1))
    return int(previous.version)


def drop_previous(site: Site, name: str) -> None:
    """Erases all but the live version, for when the earlier one knows what had to be forgotten."""
    _erase(site, name, kept=1)


def remove(site: Site, name: str) -> None:
    _erase(site, name, kept=0)


def _erase(site: Site, name: str, kept: int) -> None:
    with site.engine.begin() as connection:
        take_turns(connection)
        earlier = connection.execute(_newest_first, {"name": name}).all()[kept:]
        connection.execute(
            models.delete().where(models.c.name == name, models.c.version.in_(r.version for r in earlier))
        )
        share(site, connection)
    _sweep(site, {row.digest for row in earlier})


def verify(site: Site) -> None:
    """Raises SekishoError if a live model is damaged."""
    with site.engine.connect() as connection:
        live = {row.name: row for row in connection.execute(select(models).order_by(models.c.turn))}
    for row in live.values():
        mapped_file(site, row)


def path_of(site: Site, digest: str) -> Path:
    return site.folder("models") / f"{digest}.arrays"


def mapped_file(site: Site, row: Row[Any]) -> mmap.mmap:
    """The checked bytes of one row of `models`."""
    path = path_of(site, row.digest)
    data = _map_if_intact(path, row.digest)
    if data is None and is_shared(site.engine):
        _fetch(site, row.digest)
        data = _map_if_intact(path, row.digest)
    if data is None:
        raise SekishoError(
            f"version {row.version} of the {row.name} model ({path}) is damaged or cannot be read; "
            "train again, or restore the previous model or a backup"
        )
    return data


def share(site: Site, connection: Connection) -> None:
    """Makes PostgreSQL hold the bytes of exactly the listed models, taking new ones from this node."""
    if not is_shared(connection):
        return
    listed = select(models.c.digest)
    connection.execute(chunks.delete().where(chunks.c.digest.not_in(listed)))
    for digest in connection.scalars(listed.except_(select(chunks.c.digest))).all():
        with path_of(site, digest).open("rb") as file:
            for position, data in enumerate(iter(lambda: file.read(_CHUNK_BYTES), b"")):
                connection.execute(chunks.insert(), {"digest": digest, "position": position, "data": data})


def _rows(site: Site, name: str) -> list[Row[Any]]:
    with site.engine.connect() as connection:
        return list(connection.execute(_newest_first, {"name": name}))


def _lay_out(arrays: "Mapping[str, NDArray[Any]]") -> tuple[dict[str, Any], list[Any]]:
    import numpy as np

    layout = {}
    pieces: list[Any] = [b"sekisho arrays 1\n".ljust(_ALIGNMENT)]
    offset = _ALIGNMENT
    for key, array in arrays.items():
        if array.dtype.hasobject:
            raise TypeError(f"the array {key} holds Python objects")
        layout[key] = (np.lib.format.dtype_to_descr(array.dtype), array.shape, offset)
        padding = bytes(-array.nbytes % _ALIGNMENT)
        pieces += [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, padding]
        offset += array.nbytes + len(padding)
    return layout, pieces


def _map_if_intact(path: Path, digest: str) -> mmap.mmap | None:
    checksum = xxhash.xxh3_128()
    try:
        with path.open("rb") as file:
            # Read, not hashed through the map, so that pages nobody uses stay out of this process.
            while block := file.read(1 << 18):
                checksum.update(block)
            if checksum.hexdigest() == digest:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError:
        pass
    return None


def _fetch(site: Site, digest: str) -> None:
    query = select(chunks.c.data).where(chunks.c.digest == digest).order_by(chunks.c.position)
    with site.engine.connect() as connection, private_file(path_of(site, digest)) as file:
        file.writelines(connection.execution_options(yield_per=1).scalars(query))
    _sweep(site, set())


def _sweep(site: Site, retired: set[str]) -> None:
    """A young file that is not listed may be one that another process is about to publish."""
    with site.engine.connect() as connection:
        listed = set(connection.scalars(select(models.c.digest)))
    for path in site.folder("models").iterdir():
        with suppress(FileNotFoundError):
            is_stray = path.stat().st_mtime < time.time() - _STRAY_SECONDS
            if path.stem not in listed and (path.stem in retired or is_stray):
                path.unlink()
