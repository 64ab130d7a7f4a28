"""One hold with its message, and the decision on it. The confirmation page and the console share it."""

from dataclasses import dataclass

from starlette.responses import Response

from sekisho.detect.verdict import RecipientVerdict
from sekisho.gateway import holds as decisions
from sekisho.gateway.holds import Actor, AlreadyDecided, NotAllowed
from sekisho.mail.limits import Limits
from sekisho.mail.reader import read_message
from sekisho.store import holds
from sekisho.store.holds import WAITING, HeldRecipient, Hold, State, UnknownHold
from sekisho.web.visit import Refusal, Visit

MAX_SHOWN = 100_000  # characters of the body, and as many of all attachments together
MAX_NOTE = 500


@dataclass(frozen=True, slots=True)
class Choice:
    """A held recipient, and what this visitor may do about them."""

    recipient: HeldRecipient
    verdict: RecipientVerdict
    may_send: bool
    may_cancel: bool


def find(visit: Visit, hold_id: str) -> Hold:
    try:
        return holds.get(visit.site, hold_id)
    except UnknownHold:
        raise Refusal(404, visit._("This hold is not on record.")) from None


def respond(visit: Visit, hold: Hold, actor: Actor) -> Response:
    if visit.posted:
        return _decide(visit, hold, actor)
    raw = decisions.view(visit.site, hold.id, actor)
    message = None if raw is None else read_message(raw, Limits.of_site(visit.site.settings))
    choices = [_choice(actor, hold, recipient, raw is not None) for recipient in hold.recipients]
    return visit.render("hold.html", hold=hold, message=message, choices=choices, limit=MAX_SHOWN)


def _choice(actor: Actor, hold: Hold, recipient: HeldRecipient, has_content: bool) -> Choice:
    is_waiting = recipient.state in WAITING
    can_be_sent = is_waiting or (recipient.state is State.REFUSED and has_content)
    return Choice(
        recipient,
        RecipientVerdict.from_json(recipient.verdict),
        may_send=can_be_sent and decisions.may_release(actor, hold, recipient),
        may_cancel=is_waiting and decisions.may_cancel(actor, hold, recipient),
    )


def _decide(visit: Visit, hold: Hold, actor: Actor) -> Response:
    back = visit.url(visit.path)
    # Boxes carry positions, which never change; a browser might not return an odd address as it got it.
    positions = set(visit.fields("recipient"))
    ticked = [r.address for position, r in enumerate(hold.recipients) if str(position) in positions]
    decision, note = visit.field("decision"), visit.field("note")[:MAX_NOTE]
    if not ticked or decision not in ("send", "cancel"):
        return visit.redirect(back, problem=visit._("Nothing was changed. Tick a recipient first."))
    try:
        if decision == "cancel":
            decisions.cancel(visit.site, hold.id, actor, ticked, note=note)
            return visit.redirect(back, done=visit._("Cancelled. They will not get this message."))
        hold = decisions.approve(visit.site, hold.id, actor, ticked, note=note)
    except NotAllowed:
        problem = visit._("Nothing was changed. Someone else must decide for a recipient that you ticked.")
        return visit.redirect(back, problem=problem)
    except AlreadyDecided:
        problem = visit._("Nothing was changed. A recipient that you ticked has already been decided.")
        return visit.redirect(back, problem=problem)
    states = {recipient.state for recipient in hold.recipients if recipient.address in ticked}
    if State.REFUSED in states:
        return visit.redirect(back, problem=visit._("The mail server refused a recipient; see below."))
    if State.RELEASING in states:
        return visit.redirect(
            back, done=visit._("Approved. It goes out as soon as the mail server takes it.")
        )
    return visit.redirect(back, done=visit._("The message has been sent."))
