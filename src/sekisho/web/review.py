"""The review page: one document at a time, one key for each decision."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from urllib.parse import quote

from starlette.responses import Response

from sekisho.review import decisions
from sekisho.review.decisions import Progress
from sekisho.review.desk import Desk
from sekisho.review.export import file_name
from sekisho.review.marks import SHOWN_CHARACTERS, marked
from sekisho.store import review_labels, reviews
from sekisho.store.accounts import Role
from sekisho.store.reviews import Review
from sekisho.store.site import Site
from sekisho.web.pages import signed_in
from sekisho.web.visit import Refusal, Visit

_CHART_WIDTH, _CHART_HEIGHT = 240, 130
_SAMPLING: dict[str, Callable[[Site, Review], object]] = {
    "sample": decisions.draw_sample,
    "cancel": decisions.cancel_sample,
}
_opening = threading.Lock()


@dataclass(frozen=True, slots=True)
class Chart:
    points: str
    width: int = _CHART_WIDTH
    height: int = _CHART_HEIGHT


def list_reviews(visit: Visit) -> Response:
    listed = [(review, decisions.progress(visit.site, review)) for review in reviews.every(visit.site)]
    return visit.render("reviews.html", reviews=listed)


def read(visit: Visit) -> Response:
    review = _review(visit)
    if visit.posted:
        return visit.redirect(visit.url(f"/review/{quote(review.name)}"), problem=_act(visit, review))
    state = decisions.progress(visit.site, review)
    handout = _desk(visit, review).current(review, visit.user, state)
    return visit.render(
        "review.html",
        review=review,
        state=state,
        recall=state.recall,
        handout=handout,
        marked=marked,
        most=SHOWN_CHARACTERS,
        chart=_chart(state),
        sample_size=decisions.suggested_sample_size(visit.site, state),
    )


def original(visit: Visit) -> Response:
    review = _review(visit)
    (document,) = reviews.read(visit.site, review, [_row(visit, review, visit.query("row"))], False)
    copy = document.copies[0]
    # Always a download, so that a document's own HTML never runs here. The name follows RFC 6266 4.3.
    disposition = f"attachment; filename*=UTF-8''{quote(file_name(copy))}"
    content = reviews.original(visit.site, review, document.row, copy)
    return Response(
        content, media_type="application/octet-stream", headers={"Content-Disposition": disposition}
    )


def _act(visit: Visit, review: Review) -> str:
    """Returns what went wrong, if anything."""
    action = visit.field("action")
    if visit.field("review") != review.key:
        return visit._("This review was created anew. Nothing was saved.")
    if action in ("relevant", "irrelevant"):
        said = {_row(visit, review, visit.field("row")): action == "relevant"}
        if not review_labels.decide(visit.site, review.key, visit.user, said, overrule=False):
            return visit._("Somebody else decided that document meanwhile. Their decision stands.")
    elif action == "undo":
        if review_labels.undo(visit.site, review.key, visit.user) is None:
            return visit._("You have no decision to take back.")
    elif action in _SAMPLING and visit.account and visit.account.role == Role.ADMINISTRATOR:
        _SAMPLING[action](visit.site, review)
        review_labels.release(visit.site, review.key, visit.user)
    else:
        raise Refusal(400, visit._("This request is not valid."))
    return ""


def _review(visit: Visit) -> Review:
    for review in reviews.every(visit.site):
        if review.name == visit.request.path_params["name"]:
            return review
    raise Refusal(404, visit._("There is no such review."))


def _row(visit: Visit, review: Review, text: str) -> int:
    if not (text.isdecimal() and len(text) < 12 and int(text) < review.size):
        raise Refusal(404, visit._("There is no such document."))
    return int(text)


def _desk(visit: Visit, review: Review) -> Desk:
    """One for each review, for as long as the server runs and the review exists."""
    state = visit.request.app.state
    with _opening:
        desks: dict[str, Desk] = getattr(state, "desks", {})
        if review.key not in desks:
            living = {each.key for each in reviews.every(visit.site)}
            desks = {key: desk for key, desk in desks.items() if key in living}
            state.desks = desks = {**desks, review.key: Desk(visit.site, review)}
        return desks[review.key]


def _chart(state: Progress) -> Chart:
    found = [0, *accumulate(map(int, state.labels.values()))]
    places = [*range(0, state.read, state.read // _CHART_WIDTH + 1), state.read]
    across, up = _CHART_WIDTH / max(state.read, 1), _CHART_HEIGHT / max(found[-1], 1)
    return Chart(" ".join(f"{at * across:.1f},{_CHART_HEIGHT - found[at] * up:.1f}" for at in places))


ROUTES = [
    signed_in("/review", list_reviews, roles=tuple(Role)),
    signed_in("/review/{name}", read, ("GET", "POST"), roles=tuple(Role)),
    signed_in("/review/{name}/original", original, roles=tuple(Role)),
]
