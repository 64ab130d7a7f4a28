"""`sekisho held`: what is waiting and why, and deciding it."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any

import typer

from sekisho.cli.context import open_site, operator
from sekisho.cli.output import (
    JsonOption,
    SearchOption,
    iso_time,
    local_time,
    print_json,
    print_remark,
    print_table,
    print_text,
    summary,
)
from sekisho.detect.verdict import Decider, RecipientVerdict
from sekisho.errors import SekishoError
from sekisho.store import audit, holds
from sekisho.store.holds import WAITING, HeldRecipient, Hold, State
from sekisho.store.site import Site
from sekisho.text.safe import one_line

app = typer.Typer()

_TABLE_ROWS = 100

Ids = Annotated[list[str], typer.Argument(metavar="ID", help="As `held list` shows them.")]
Recipients = Annotated[
    list[str] | None,
    typer.Option(
        "--recipient", metavar="ADDRESS", help="Only this recipient; repeatable. Default: all who wait."
    ),
]
Note = Annotated[str, typer.Option(help="A remark for the audit log.")]


@app.command("list")
def list_holds(
    json: JsonOption = False,
    search: SearchOption = "",
    everything: Annotated[bool, typer.Option("--all", help="Include decided holds.")] = False,
    state: Annotated[
        State | None,
        typer.Option(metavar="NAME", help=f"Only those with a recipient who is: {', '.join(State)}."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, help=f"At most this many. Default: {_TABLE_ROWS} in a table, else all."
        ),
    ] = None,
    ids: Annotated[
        bool, typer.Option("--ids", help="Print only ids, for `xargs sekisho held reject`.")
    ] = False,
) -> None:
    """List the messages that are waiting, newest first."""
    site = open_site()
    states = (state,) if state else tuple(State) if everything else WAITING
    if json or ids:
        for hold in islice(holds.every(site, waiting=not everything, state=state, search=search), limit):
            if ids:
                print_text(hold.id)
            else:
                print_json(_as_json(hold, hold.having(*states), site.settings.language))
        return
    limit = limit or _TABLE_ROWS
    found = holds.page(site, waiting=not everything, state=state, search=search, limit=limit + 1)
    if not found:
        print_remark("No holds match." if search or state or everything else "Nothing is waiting.")
        return
    headings = ("ID", "HELD AT", "SENDER", "RECIPIENT", "STATE", "SUBJECT", "WHY")
    print_table(headings, _rows(found[:limit], states, site.settings.language))
    if len(found) > limit:
        print_remark(f"These are the newest {limit}. For others, use --search or --limit.")


@app.command()
def show(
    hold_id: Annotated[str, typer.Argument(metavar="ID", help="As `held list` shows it.")],
    json: JsonOption = False,
    text: Annotated[
        bool, typer.Option("--text", help="Also show the message's text. This is audited.")
    ] = False,
    raw: Annotated[
        bool, typer.Option("--raw", help="Print only the message as it came. This is audited.")
    ] = False,
) -> None:
    """Show a hold's envelope, reasons and history."""
    site = open_site()
    hold = holds.get(site, hold_id.lower())
    if raw:
        if sys.stdout.isatty():
            print_text(_view(site, hold).decode(errors="replace"))
        else:
            sys.stdout.buffer.write(_view(site, hold))
        return
    content = _content(site, hold) if text else {}
    history = list(audit.entries(site, hold_id=hold.id))[::-1]
    if json:
        events = [asdict(entry) | {"at": iso_time(entry.at)} for entry in history]
        print_json(_as_json(hold, hold.recipients, site.settings.language) | {"history": events} | content)
        return
    facts = {
        "Hold": hold.id,
        "Held at": local_time(hold.created),
        "Sender": " ".join((hold.sender or "<>", *hold.mail_options)),
        "Login": hold.login,
        "Subject": hold.subject,
        "Message-ID": hold.message_id,
        "Queue id": hold.queue_id,
        "Size": f"{hold.size:,} bytes",
        "Not held": ", ".join(hold.others),
        "Attachments": ", ".join(content.get("attachments", ())),
    }
    print_table((), [fact for fact in facts.items() if fact[1]])
    for recipient in hold.recipients:
        print_text("\n" + "\n  ".join(map(one_line, _explain(recipient, site.settings.language))))
    print_text()
    print_table((), [(local_time(e.at), e.actor, e.action, e.recipient, e.detail) for e in history])
    if text:
        print_text(f"\n{content['text']}")


@app.command()
def approve(ids: Ids, recipients: Recipients = None, note: Note = "") -> None:
    """Release held recipients. If the relay is down, the approval stands and `serve` keeps trying."""
    from sekisho.gateway.holds import approve

    _decide(approve, ids, recipients, note)


@app.command()
def reject(ids: Ids, recipients: Recipients = None, note: Note = "") -> None:
    """Cancel held recipients. The sender is told who did not get the message."""
    from sekisho.gateway.holds import cancel

    _decide(cancel, ids, recipients, note)


def _decide(act: Callable[..., Hold], ids: Sequence[str], addresses: Sequence[str] | None, note: str) -> None:
    """One hold that cannot be decided does not stop the others."""
    from sekisho.gateway.holds import Actor
    from sekisho.gateway.upkeep import follow_up

    site = open_site()
    actor = Actor(operator(), is_administrator=True)
    decided, has_failed = [], False
    for hold_id in dict.fromkeys(given.lower() for given in ids):
        try:
            before = holds.get(site, hold_id)
            after = act(site, hold_id, actor, addresses or None, note=note)
        except SekishoError as error:
            print_remark(f"sekisho: {error}")
            has_failed = True
            continue
        if not after.having(State.RELEASING):  # else the relay is down, and notices could not go either
            decided.append(hold_id)
        changed = [recipient for recipient in after.recipients if recipient not in before.recipients]
        for recipient in changed:
            if recipient.state in (State.RELEASED, State.CANCELLED):
                print_text(one_line(f"{hold_id}  {recipient.state}  {recipient.address}"))
        if unsent := [r for r in changed if r.state in (State.RELEASING, State.REFUSED)]:
            print_remark(f"sekisho: hold {hold_id}: " + "; ".join(map(_why_unsent, unsent)))
            has_failed = True
    if decided:
        follow_up(site, decided)
    if has_failed:
        raise typer.Exit(1)


def _why_unsent(recipient: HeldRecipient) -> str:
    if recipient.state is State.REFUSED:
        return f"the relay refused {recipient.address} ({recipient.reply}), and the sender is told"
    return f"{recipient.address} is approved but not yet sent ({recipient.reply}), and serve will keep trying"


def _view(site: Site, hold: Hold) -> bytes:
    from sekisho.gateway.holds import Actor, view

    raw = view(site, hold.id, Actor(operator(), is_administrator=True))
    if raw is None:
        raise SekishoError(f"the content of hold {hold.id} was erased after retention.mail_days")
    return raw


def _content(site: Site, hold: Hold) -> dict[str, Any]:
    from sekisho.mail.limits import Limits
    from sekisho.mail.reader import read_message

    message = read_message(_view(site, hold), Limits.of_site(site.settings))
    return {"text": message.body, "attachments": [attachment.name for attachment in message.attachments]}


def _rows(found: Iterable[Hold], states: Sequence[State], language: str) -> Iterator[tuple[str, ...]]:
    for hold in found:
        for recipient in hold.having(*states):
            reasons = RecipientVerdict.from_json(recipient.verdict).reasons
            is_stuck = recipient.state in (State.RELEASING, State.REFUSED)
            why = recipient.reply if is_stuck else " ".join(reason.text(language) for reason in reasons)
            who = (hold.sender or "<>", recipient.address)
            yield (hold.id, local_time(hold.created), *who, recipient.state, summary(hold.subject), why)


def _explain(recipient: HeldRecipient, language: str) -> Iterator[str]:
    verdict = RecipientVerdict.from_json(recipient.verdict)
    rule = f", rule {verdict.rule}" if verdict.rule else ""
    yield f"{recipient.address}: {recipient.state} ({verdict.organization}, risk {verdict.risk:.2f}{rule})"
    yield from (reason.text(language) for reason in verdict.reasons)
    if verdict.suggestion:
        yield f"Did you mean {verdict.suggestion}?"
    for spelling, options in recipient.spellings.items():
        if options or spelling != recipient.address:
            yield " ".join((f"RCPT TO:<{spelling}>", *options))
    when = local_time(recipient.due or 0)
    if recipient.state is State.RELEASING:
        yield f"Tried {recipient.attempts} times, next at {when}. {recipient.reply}"
    elif recipient.state is State.HELD and verdict.decider is Decider.TIMER:
        yield f"Will be sent at {when} unless it is cancelled."
    elif recipient.state is State.HELD:
        approvers = ", ".join(verdict.approvers) or "an administrator"
        yield f"Waits for {approvers if verdict.decider is Decider.APPROVER else 'the sender'} until {when}."


def _as_json(hold: Hold, recipients: Iterable[HeldRecipient], language: str) -> dict[str, Any]:
    return {
        "id": hold.id,
        "message_id": hold.message_id,
        "sender": hold.sender,
        "subject": hold.subject,
        "held_at": iso_time(hold.created),
        "expires_at": iso_time(hold.expires),
        "login": hold.login,
        "queue_id": hold.queue_id,
        "size": hold.size,
        "not_held": hold.others,
        "recipients": [
            RecipientVerdict.from_json(r.verdict).to_json(language)
            | {"state": r.state, "decided_by": r.decided_by, "attempts": r.attempts, "reply": r.reply}
            for r in recipients
        ],
    }
