"""Creating a review: the collection goes into the database, and its vectors into a model file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from sekisho.errors import SekishoError
from sekisho.mail.limits import Limits
from sekisho.progress import track
from sekisho.review.indexing import build_index
from sekisho.review.plan import Plan
from sekisho.review.rows import Columns
from sekisho.review.sources import Placed, read_collection
from sekisho.store import audit, models, reviews
from sekisho.store.reviews import Review
from sekisho.store.site import Site

_NAME = re.compile(r"\w[\w.-]{0,63}")
_BATCH_ITEMS = 2000
_BATCH_BYTES = 16 << 20


def create(site: Site, name: str, paths: Sequence[str], columns: Columns, plan: Plan, actor: str) -> Review:
    """The review appears whole or not at all."""
    if not _NAME.fullmatch(name):
        raise SekishoError(f"{name!r} cannot name a review: use up to 64 letters, digits, '-', '_' and '.'")
    # An IMAP address may hold a password.
    review = reviews.begin(site, name, [re.sub("(?<=//).*@", "", path) for path in paths], asdict(plan))
    try:
        collection = read_collection(paths, columns, Limits.of_site(site.settings))
        index = build_index(_stored(site, review, track(collection, "Loading")))
        models.publish(site, review.index_name, index.arrays(), {})
        reviews.finish(site, review, len(index))
    except BaseException:
        reviews.delete(site, review)
        raise
    audit.record(site, actor, "review-create", detail=name)
    return reviews.get(site, name)


def _stored(site: Site, review: Review, collection: Iterable[Placed]) -> Iterator[tuple[str, str]]:
    """Saves each item on its way to the index."""
    documents: list[dict[str, Any]] = []
    copies: list[dict[str, Any]] = []
    size = 0
    for position, placed in enumerate(collection):
        document, place = placed.document, {"review": review.key, "row": placed.row}
        names = ("id", "source", "sha256", "suffix", "original")
        copies.append({**place, "position": position, **{name: getattr(document, name) for name in names}})
        if placed.is_first:
            content = {name: getattr(document, name) for name in ("title", "facts", "unreadable", "text")}
            documents.append({**place, **content, "is_readable": not document.unreadable})
            yield document.indexed
        size += len(document.original) + len(document.text)
        if len(copies) >= _BATCH_ITEMS or size >= _BATCH_BYTES:
            reviews.add(site, documents, copies)
            documents, copies, size = [], [], 0
    reviews.add(site, documents, copies)
