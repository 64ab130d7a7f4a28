"""Counts our failures on each message, in files that outlive the worker that failed."""

import contextlib
import os
import time

import xxhash

from sekisho.detect.judge import Judgement
from sekisho.detect.verdict import Action, Decider, Reason, RecipientVerdict, Verdict
from sekisho.gateway.arrival import Arrival
from sekisho.mail.addresses import canonical
from sekisho.mail.message import Message
from sekisho.mail.organizations import INTERNAL, Organizations
from sekisho.store.database import DAY
from sekisho.store.site import Site

_FAILED = Reason(
    "unreadable",
    "This message could not be inspected: checking it failed each time.",
    "検査に繰り返し失敗したため、このメッセージの内容を確認できませんでした。",
)


def unread(site: Site, organizations: Organizations, arrival: Arrival) -> Judgement:
    """Holds a message without opening it. No rule has seen it, so its sender cannot release it."""
    verdicts = []
    for address in dict.fromkeys(map(canonical, arrival.envelope.recipients)):
        organization = organizations.of(address)
        if organization == INTERNAL and not site.settings.policy.hold_whole_message:
            verdicts.append(RecipientVerdict(address, organization))
        else:
            held = RecipientVerdict(
                address, organization, Action.HOLD, 1.0, (_FAILED,), decider=Decider.APPROVER
            )
            verdicts.append(held)
    return Judgement(Message(xxhash.xxh3_128_hexdigest(arrival.raw)), Verdict(tuple(verdicts)))


def fingerprint(arrival: Arrival) -> int:
    """48 bits, of sender and body only: an MTA may add a fresh Date or Message-ID at each attempt."""
    digest = xxhash.xxh3_64(arrival.envelope.sender.encode(errors="replace"))
    digest.update(memoryview(arrival.raw)[max(arrival.raw.find(b"\r\n\r\n"), 0) :])
    return digest.intdigest() >> 16


class Strikes:
    def __init__(self, site: Site) -> None:
        self._folder = site.folder("strikes")

    def count(self, message: int) -> int:
        try:
            return os.stat(f"{self._folder}/{message}").st_size  # noqa: PTH116, as pathlib triples the cost
        except FileNotFoundError:
            return 0

    def add(self, message: int) -> None:
        # On a full disk the message could not be held anyway.
        with contextlib.suppress(OSError), (self._folder / str(message)).open("ab") as file:
            file.write(b"x")

    def clear(self, message: int) -> None:
        (self._folder / str(message)).unlink(missing_ok=True)

    def clear_old(self) -> None:
        """MTAs give up on a message after five days."""
        for path in self._folder.iterdir():
            if path.stat().st_mtime < time.time() - 7 * DAY:
                path.unlink(missing_ok=True)
