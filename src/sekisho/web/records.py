"""What has happened: the audit log, and mail that was delivered in spite of a doubt."""

from collections.abc import Iterator
from itertools import islice

from starlette.responses import Response, StreamingResponse

from sekisho.store import audit, traffic
from sekisho.web.pages import signed_in
from sekisho.web.paging import fetch_page
from sekisho.web.visit import Visit


def _audit(visit: Visit) -> Response:
    return visit.render("audit.html", page=fetch_page(visit, audit.page, hold_id=visit.query("hold")))


def _in_blocks(lines: Iterator[str]) -> Iterator[str]:
    """Each piece of a streamed response costs a trip to a thread."""
    while block := "".join(islice(lines, 500)):
        yield block


def _export(visit: Visit) -> Response:
    search, hold_id = visit.query("q"), visit.query("hold")
    audit.record(visit.site, visit.user, "exported", detail=f"{hold_id} {search}".strip()[:200])
    lines = audit.csv_lines(audit.entries(visit.site, search=search, hold_id=hold_id))
    headers = {"Content-Disposition": 'attachment; filename="sekisho-audit.csv"'}
    return StreamingResponse(_in_blocks(lines), headers=headers, media_type="text/csv")


def _monitor(visit: Visit) -> Response:
    monitored = {"monitored": True, "flagged": False}.get(visit.query("kind"))
    return visit.render("monitor.html", page=fetch_page(visit, traffic.flagged, monitored=monitored))


ROUTES = [signed_in("/audit", _audit), signed_in("/audit.csv", _export), signed_in("/monitor", _monitor)]
