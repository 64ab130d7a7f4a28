"""The administrator's list of holds, with search and decisions on many at once."""

from starlette.responses import Response

from sekisho.gateway import holds as decisions
from sekisho.gateway.holds import Actor, AlreadyDecided, NotAllowed
from sekisho.store import holds
from sekisho.store.holds import State, UnknownHold
from sekisho.web.hold import find, respond
from sekisho.web.pages import signed_in
from sekisho.web.paging import PAGE_SIZE, fetch_page
from sekisho.web.visit import Refusal, Visit


def _queue(visit: Visit) -> Response:
    if visit.posted:
        return _decide_ticked(visit)
    shown = visit.query("state")
    state = next((state for state in State if state == shown), None)
    page = fetch_page(visit, holds.page, waiting=shown != "all", state=state)
    return visit.render("queue.html", page=page, waiting=holds.count_waiting(visit.site))


def _decide_ticked(visit: Visit) -> Response:
    back = visit.url("/queue") + visit.here(tick=None).rstrip("?")
    ticked, decision = visit.fields("hold"), visit.field("decision")
    if len(ticked) > PAGE_SIZE:
        raise Refusal(413, visit._("This form is too large."))
    if not ticked or decision not in ("send", "cancel"):
        return visit.redirect(back, problem=visit._("Nothing was changed. Tick a message first."))
    actor, left = Actor(visit.user, is_administrator=True), 0
    for hold_id in ticked:
        try:
            if decision == "send":
                # `serve` sends them, so that a slow relay cannot keep the page waiting fifty times over.
                decisions.approve(visit.site, hold_id, actor, wait=False)
            else:
                decisions.cancel(visit.site, hold_id, actor)
        except (AlreadyDecided, NotAllowed, UnknownHold):
            left += 1
    count = len(ticked) - left
    done = (
        visit._("Messages approved: {count}.", count=count)
        if decision == "send"
        else visit._("Messages cancelled: {count}.", count=count)
    )
    problem = visit._("Left as they were: {count} (already decided, or your own mail).", count=left)
    return visit.redirect(back, done if count else "", problem if left else "")


def _hold(visit: Visit) -> Response:
    hold = find(visit, visit.request.path_params["id"])
    return respond(visit, hold, Actor(visit.user, is_administrator=True))


ROUTES = [signed_in("/queue", _queue, ("GET", "POST")), signed_in("/queue/{id}", _hold, ("GET", "POST"))]
