"""`sekisho check`: what the gateway would do with a message."""

import os
from collections import Counter
from typing import Annotated

import typer

from sekisho.cli.context import open_site
from sekisho.cli.output import JsonOption, print_json, print_remark, print_text
from sekisho.detect.verdict import Action, Decider, RecipientVerdict, Verdict
from sekisho.errors import SekishoError
from sekisho.gateway.judging import site_judge
from sekisho.mail.archives import read_archives
from sekisho.mail.entry import Entry, Skip
from sekisho.mail.envelope import Direction, Envelope
from sekisho.mail.headers import mailboxes
from sekisho.mail.limits import Limits
from sekisho.mail.message import Message, Obstacle, Unreadable
from sekisho.mail.reader import read_message
from sekisho.mail.sent import envelope_of
from sekisho.text.safe import one_line

_JAPANESE = {
    "deliver": "配送",
    "flag": "記録して配送",
    "hold": "保留",
    "reject": "拒否",
    "risk {:.2f}": "リスク {:.2f}",
    "rule: {}": "ルール: {}",
    "the sender decides": "送信者が判断",
    "approval by {}": "承認者: {}",
    "an administrator": "管理者",
    "sent after {:g} min": "{:g}分後に送信",
    "Did you mean {}?": "{} の間違いではありませんか。",
}


def check(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Messages, archives, folders or -.")],
    json: JsonOption = False,
    sender: Annotated[
        str | None, typer.Option("--from", metavar="ADDRESS", help="The envelope sender. Default: From.")
    ] = None,
    to: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="An envelope recipient; repeatable. Default: To, Cc and Bcc."),
    ] = None,
    direction: Annotated[Direction, typer.Option(help="The way the mail travels.")] = Direction.OUTBOUND,
) -> None:
    """Judge messages as the gateway would, and change nothing. The status is 0 whatever the verdicts."""
    recipients = tuple(address for value in to or () for address in _addresses(value, "--to"))
    if sender is not None:
        sender = "" if sender in ("", "<>") else _addresses(sender, "--from")[0]
    site = open_site()
    language = site.settings.language
    limits = Limits.of_site(site.settings)
    entries = read_archives(paths, limits=limits)
    judge = site_judge(site, batch=True)
    actions: Counter[Action] = Counter()
    for entry in entries:
        if entry.skip:
            print_remark(f"{entry.source}: {entry.skip}{f': {entry.detail}' if entry.detail else ''}")
            if entry.skip is Skip.NOT_MAIL:
                continue
        message = _unread(entry) if entry.skip else read_message(entry.raw, limits)
        known = envelope_of(entry, message)
        envelope = Envelope(
            known.sender if sender is None else sender, recipients or known.recipients, direction
        )
        verdict = judge.judge_message(envelope, message, entry.raw)
        action = verdict.action
        if not envelope.recipients:
            print_remark(f"{entry.source}: no recipients were found, so none was judged; name them with --to")
            action = Action.HOLD if message.unreadable else action  # what was not read is not called clean
        actions[action] += 1
        if json:
            fields = {"message_id": message.message_id, "source": entry.source, **verdict.to_json(language)}
            print_json(fields | {"action": action.value})
        else:
            print_text(_report(entry.source, action, message, verdict, language))
    if not actions:
        raise SekishoError(f"no messages were found in {', '.join(paths)}")
    if not json and actions.total() > 1:
        print_text(", ".join(f"{_say(action, language)} {actions[action]}" for action in Action))


def _addresses(value: str, option: str) -> list[str]:
    # A header's value is its bytes, one character each.
    found = [box.address for box in mailboxes(os.fsencode(value).decode("latin-1"), "utf-8")]
    if not found or not all("@" in address.strip("@") for address in found):
        raise SekishoError(f"{option} {value!r} is not an address; write it like sato@example.co.jp")
    return found


def _unread(entry: Entry) -> Message:
    obstacle = Obstacle.LIMIT if entry.skip is Skip.TOO_LARGE else Obstacle.DAMAGED
    return Message("0" * 32, unreadable=(Unreadable("", obstacle, entry.detail),))


def _say(words: str, language: str, *values: object) -> str:
    return (_JAPANESE[words] if language == "ja" else words).format(*values)


def _report(source: str, action: Action, message: Message, verdict: Verdict, language: str) -> str:
    lines = [f"{source}: {_say(action, language)}  {message.subject}".rstrip()]
    for recipient in verdict.recipients:
        notes = "; ".join(_notes(recipient, language))
        lines.append(f"  {_say(recipient.action, language):7} {recipient.address} ({notes})")
        lines += [f"          {reason.text(language)}" for reason in recipient.reasons]
        if recipient.suggestion:
            lines.append(f"          {_say('Did you mean {}?', language, recipient.suggestion)}")
    return "\n".join(map(one_line, lines))


def _notes(recipient: RecipientVerdict, language: str) -> list[str]:
    notes = [recipient.organization, _say("risk {:.2f}", language, recipient.risk)]
    if recipient.rule:
        notes.append(_say("rule: {}", language, recipient.rule))
    if recipient.action is not Action.HOLD:
        return notes
    if recipient.decider is Decider.TIMER:
        return [*notes, _say("sent after {:g} min", language, recipient.delay_minutes)]
    if recipient.decider is Decider.APPROVER:
        approvers = ", ".join(recipient.approvers) or _say("an administrator", language)
        return [*notes, _say("approval by {}", language, approvers)]
    return [*notes, _say("the sender decides", language)]
