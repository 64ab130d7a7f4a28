"""Long lists, a page at a time. Nothing is counted, so a page costs the same however long the list."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sekisho.web.visit import Visit

T = TypeVar("T")
PAGE_SIZE = 50


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    has_more: bool


def fetch_page(visit: Visit, fetch: Callable[..., Sequence[T]], **filters: object) -> Page[T]:
    """`fetch` is a query of the store that takes the site, `search`, `limit` and `offset`."""
    asked = visit.query("page")
    number = int(asked) if re.fullmatch("[1-9][0-9]{0,6}", asked) else 1
    offset = (number - 1) * PAGE_SIZE
    rows = fetch(visit.site, search=visit.query("q"), limit=PAGE_SIZE + 1, offset=offset, **filters)
    return Page(rows[:PAGE_SIZE], number, len(rows) > PAGE_SIZE)
