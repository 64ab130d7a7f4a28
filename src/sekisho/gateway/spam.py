"""Spam rules in the gateway. They are imported only once enabled, since they start numba."""

import threading
import time
from typing import TYPE_CHECKING

from sekisho.detect.verdict import Action, Decider, Finding, Reason
from sekisho.mail.envelope import Direction, Envelope
from sekisho.mail.message import Message
from sekisho.store import models
from sekisho.store.site import Site

if TYPE_CHECKING:
    from sekisho.spam.rules import Rules

HEADER = "X-Sekisho-Spam"
REFRESH_SECONDS = 1.0

_TAKEN_OVER = Reason(
    "spam",
    "This reads like spam. Someone else may be using the account, so an administrator decides.",
    "迷惑メールの特徴があります。アカウントが不正に使われている可能性があるため、管理者が判断します。",
)


class OutboundCheck:
    """A check for the judge. It reads no header: the examples' headers are those of inbound mail."""

    def __init__(self, site: Site) -> None:
        self._settings = site.settings.spam
        self._live = _LiveRules(site, headers=False)

    def __call__(self, envelope: Envelope, message: Message, raw: bytes) -> Finding | None:
        if not self._settings.hold_outbound or envelope.direction is Direction.INBOUND or not raw:
            return None
        rules = self._live.get()
        if rules is None or _score(rules, raw) <= rules.cut(self._settings.max_false_holds):
            return None
        # With no approvers named, only an administrator may release: the sender may be the intruder.
        return Finding(Action.HOLD, (_TAKEN_OVER,), "spam", Decider.APPROVER)


class InboundMarker:
    def __init__(self, site: Site) -> None:
        self._settings = site.settings.spam
        self._live = _LiveRules(site, headers=True)

    def headers(self, envelope: Envelope, raw: bytes) -> list[tuple[str, str]]:
        if not self._settings.mark_inbound or envelope.direction is not Direction.INBOUND:
            return []
        rules = self._live.get()
        if rules is None:
            return []
        score, cut = _score(rules, raw), rules.cut(self._settings.max_wanted_loss)
        return [(HEADER, f"{'yes' if score > cut else 'no'}; score={score:.3f}; cut={cut:.3f}")]


def retrain(site: Site) -> None:
    """The nightly job. It raises SekishoError, and leaves the old rules, if the folders cannot be used."""
    if site.settings.spam.spam_folders:
        from sekisho.spam.training import train

        train(site, site.settings.spam)


class _LiveRules:
    """The newest rules, for any number of threads."""

    def __init__(self, site: Site, headers: bool) -> None:
        self._site = site
        self._headers = headers
        self._rules: Rules | None = None
        self._version: int | None = None
        self._next_look = 0.0
        self._looking = threading.Lock()

    def get(self) -> "Rules | None":
        from sekisho.spam.training import MODEL, load_rules

        with self._looking:
            if time.monotonic() >= self._next_look:
                version = models.current_version(self._site, MODEL)
                if version != self._version:
                    self._rules = load_rules(self._site, self._headers) if version else None
                    self._version = version
                self._next_look = time.monotonic() + REFRESH_SECONDS
            return self._rules


def _score(rules: "Rules", raw: bytes) -> float:
    from sekisho.spam.text import read_text

    return float(rules.scores([read_text(raw)])[0])
