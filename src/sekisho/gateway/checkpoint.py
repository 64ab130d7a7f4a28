"""What becomes of one message. The proxy and the milter both ask here, and only carry out the answer."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from sekisho.detect.judge import Judge, Judgement, is_examined, without_archives
from sekisho.detect.record import Record, record_of
from sekisho.detect.verdict import Action, RecipientVerdict
from sekisho.errors import SekishoError
from sekisho.gateway import holds, log, notices
from sekisho.gateway.arrival import Arrival
from sekisho.gateway.board import Seat
from sekisho.gateway.judging import site_judge
from sekisho.gateway.lanes import Lanes
from sekisho.gateway.smtp import Reply
from sekisho.gateway.spam import InboundMarker
from sekisho.gateway.strikes import Strikes, fingerprint, unread
from sekisho.mail.addresses import canonical
from sekisho.mail.envelope import Direction, Envelope
from sekisho.mail.limits import Limits
from sekisho.mail.message import Message
from sekisho.mail.organizations import Organizations
from sekisho.mail.reader import read_message
from sekisho.store import bypass, corpus
from sekisho.store.holds import known
from sekisho.store.site import Site
from sekisho.store.traffic import Flagged, Tally

TRY_LATER = Reply(451, "4.3.0 The message cannot be checked just now; try again later")
SAMPLE = "Content-Type: text/plain; charset=utf-8\r\n\r\nA few words. 御社へお送りする資料です。\r\n".encode()
_MOST_UNLEARNED = 2000  # records kept while the database is away


@dataclass(slots=True)
class Ruling:
    deliver: tuple[str, ...] = ()  # as the envelope spells them; the others are in a hold
    refusal: Reply | None = None  # of the whole message
    headers: Sequence[tuple[str, str]] = ()
    outcome: str = "passed"  # one of board.OUTCOMES, should the message be accepted
    hold_id: str = ""
    message_id: str = ""
    doubted: tuple[RecipientVerdict, ...] = ()
    flagged: Flagged | None = None
    record: Record | None = None
    cause: str = ""
    seconds: float | None = None


class Checkpoint:
    """One for each worker, used inside `tended()`. Threads may share it."""

    def __init__(self, site: Site, route: str, seat: Seat) -> None:
        self.site = site
        self.lanes = Lanes()
        self._route = route
        self._seat = seat
        self._organizations = Organizations.of_site(site.settings)
        self._limits = Limits.of_site(site.settings)
        self._strikes = Strikes(site)
        self._marker = InboundMarker(site)
        self._tally = Tally()
        self._unlearned: deque[Record] = deque(maxlen=_MOST_UNLEARNED)
        self._judge: Judge | None = None
        self._fault = ""
        self._bypass_until = 0.0

    def examine(self, arrival: Arrival) -> Ruling:
        """Judges the message and stores any hold. Call it through `lanes`. It never raises."""
        started = time.perf_counter()
        mark = fingerprint(arrival)
        try:
            strikes = self._strikes.count(mark)
            with self._seat.judging(mark):
                ruling = self._rule(arrival, readable=strikes < self.site.settings.gateway.attempts)
            if strikes:
                self._strikes.clear(mark)
        except Exception as error:
            if not isinstance(error, SekishoError | OSError):
                self._strikes.add(mark)
            ruling = Ruling(refusal=TRY_LATER, cause=log.cause(error))
        ruling.seconds = time.perf_counter() - started
        return ruling

    def withdraw(self, ruling: Ruling, reply: Reply) -> Reply:
        """The relay refused the rest for good, so the MTA will bounce it for the held recipients too."""
        try:
            holds.withdraw(self.site, ruling.hold_id, str(reply))
        except SekishoError:
            return TRY_LATER
        return reply

    def answered(self, arrival: Arrival, ruling: Ruling, reply: Reply) -> None:
        """Counts, logs and learns, once the MTA's answer is known. It does not block."""
        outcome = ruling.outcome if reply.accepted else _refused(reply)
        self._count(outcome, ruling.seconds)
        if reply.accepted and ruling.flagged:
            self._tally.flag(ruling.flagged)
        if reply.accepted and ruling.record:
            self._unlearned.append(ruling.record)
        details = {
            "message_id": ruling.message_id[:200],
            "login": arrival.envelope.login,
            "hold": ruling.hold_id,
            "doubted": {r.address: [reason.code for reason in r.reasons] for r in ruling.doubted},
            "cause": ruling.cause,
        }
        (log.warning if outcome == "deferred" else log.info)(
            outcome,
            route=self._route,
            queue_id=arrival.queue_id,
            direction=arrival.envelope.direction,
            sender=arrival.envelope.sender,
            recipients=len(arrival.envelope.recipients),
            size=len(arrival.raw),
            **{name: value for name, value in details.items() if value},
            reply=str(reply),
            ms=round(1000 * (ruling.seconds or 0), 1),
        )

    def turned_away(self, queue_id: str, reply: Reply) -> None:
        """For a message that was refused before it could be examined."""
        self._count(_refused(reply))
        log.warning(_refused(reply), route=self._route, queue_id=queue_id, reply=str(reply))

    def beat(self) -> None:
        self._seat.beat(faulty=bool(self._fault))

    @contextlib.contextmanager
    def tended(self) -> Iterator[None]:
        """Once a second, off the path of mail: picks up a new model or a bypass, and saves what passed."""
        done = threading.Event()

        def keep_tending() -> None:
            while not done.wait(1):
                self._tend()

        self._tend()
        thread = threading.Thread(target=keep_tending, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.lanes.close()
            done.set()
            thread.join()
            self._tend()

    def _rule(self, arrival: Arrival, readable: bool) -> Ruling:
        envelope, raw = arrival.envelope, arrival.raw
        everyone = envelope.recipients
        is_inbound = envelope.direction is Direction.INBOUND
        chosen = without_archives(self.site, envelope)
        stays_inside = all(map(self._organizations.is_internal, chosen.recipients))
        if time.time() < self._bypass_until:
            with contextlib.suppress(SekishoError):
                everyone = self._not_held(arrival)
            return Ruling(everyone, outcome="bypassed")
        headers = self._marker.headers(envelope, raw) if is_inbound and readable else ()
        if is_inbound and (
            stays_inside or not is_examined(envelope, self.site.settings.policy, self._organizations)
        ):
            return Ruling(everyone, headers=headers)
        if stays_inside:
            if not readable:
                return Ruling(everyone)
            message = read_message(raw, self._limits)
            record = self._lesson(replace(chosen, direction=Direction.INTERNAL), message)
            return Ruling(everyone, message_id=message.message_id, record=record)
        if not readable:
            return self._enforce(arrival, unread(self.site, self._organizations, arrival))
        if self._judge is None:
            raise SekishoError(self._fault)
        judgement = self._judge.judge(envelope, raw)
        ruling = self._enforce(arrival, judgement)
        # A rejection leaves no decision behind that would keep its recipient out of training.
        ruling.record = None if ruling.outcome == "rejected" else self._lesson(chosen, judgement.message)
        ruling.headers = headers
        return ruling

    def _enforce(self, arrival: Arrival, judgement: Judgement) -> Ruling:
        envelope, message, verdict = arrival.envelope, judgement.message, judgement.verdict
        doubted = tuple(r for r in verdict.recipients if r.action is not Action.DELIVER)
        actions = {r.action for r in verdict.recipients}
        monitored = self.site.settings.mode == "monitor" and bool(actions & {Action.HOLD, Action.REJECT})
        outcome = "monitored" if monitored else "flagged" if doubted else "delivered"
        hold_id, rejected = "", {}
        if not monitored:
            if actions == {Action.REJECT}:
                return Ruling(refusal=_rejection(doubted), message_id=message.message_id, doubted=doubted)
            if Action.HOLD in actions:
                outcome, hold_id = "held", self._hold(arrival, judgement)
            if Action.REJECT in actions:
                outcome, rejected = "rejected", self._reject_some(arrival, judgement)
        flagged = None
        if noted := [r.to_json() for r in doubted if monitored or r.action is Action.FLAG]:
            subject = message.subject[: holds.MAX_SUBJECT]
            flagged = Flagged(
                envelope.sender, message.message_id, subject, noted, monitored, arrival.queue_id
            )
        return Ruling(
            _without(self._not_held(arrival), rejected),
            outcome=outcome,
            hold_id=hold_id,
            message_id=message.message_id,
            doubted=doubted,
            flagged=flagged,
        )

    def _hold(self, arrival: Arrival, judgement: Judgement) -> str:
        return holds.hold(
            self.site,
            arrival.envelope,
            arrival.raw,
            judgement.message,
            judgement.verdict,
            queue_id=arrival.queue_id,
            mail_options=arrival.mail_options,
            recipient_options=arrival.recipient_options,
        ).id

    def _reject_some(self, arrival: Arrival, judgement: Judgement) -> dict[str, str]:
        """One reply to DATA covers every recipient, so the sender hears of these by a notice."""
        recipients, language = judgement.verdict.recipients, self.site.settings.language
        why = {
            r.address: " ".join(reason.text(language) for reason in r.reasons)
            for r in recipients
            if r.action is Action.REJECT
        }
        delivered = [r.address for r in recipients if r.action in (Action.DELIVER, Action.FLAG)]
        notices.rejected(self.site, _retry_key(arrival), arrival.envelope, judgement.message, why, delivered)
        return why

    def _not_held(self, arrival: Arrival) -> tuple[str, ...]:
        """Whatever today's verdict, a recipient that an earlier attempt left with us is not relayed."""
        return _without(arrival.envelope.recipients, known(self.site, _retry_key(arrival)))

    def _lesson(self, envelope: Envelope, message: Message) -> Record | None:
        # Should `networks` let outside mail pass for ours, it is judged, but it still teaches nothing.
        is_ours = envelope.login or self._organizations.is_internal(envelope.sender)
        return record_of(envelope, message) if is_ours else None

    def _count(self, outcome: str, seconds: float | None = None) -> None:
        self._seat.count(outcome, seconds)
        if outcome not in ("rejected", "deferred"):
            self._tally.count("messages")
        if outcome in ("rejected", "deferred", "bypassed"):
            self._tally.count(outcome)

    def _tend(self) -> None:
        faults = []
        for step in (self._refresh, self._read_bypass, self._save):
            try:
                step()
            except Exception as error:
                faults.append(log.cause(error))
        fault = faults[0] if faults else ""
        if fault != self._fault:
            log.warning("fault" if fault else "recovered", route=self._route, cause=fault or self._fault)
        self._fault = fault

    def _refresh(self) -> None:
        self._judge = self._judge or site_judge(self.site)
        rehearse(self.site, self._judge)

    def _read_bypass(self) -> None:
        state = bypass.current(self.site)
        self._bypass_until = state.until if state else 0

    def _save(self) -> None:
        if records := [self._unlearned.popleft() for _ in range(len(self._unlearned))]:
            try:
                corpus.add(self.site, records)
            except SekishoError:
                self._unlearned.extend(records)
                raise
        self._tally.flush(self.site)


def rehearse(site: Site, judge: Judge, sample: bytes = SAMPLE) -> None:
    """Judges a sample, so that no real message waits for a model to load, or is first to find it damaged."""
    judge.refresh()
    judge.judge(Envelope(site.settings.administrator_address, ("sample@sample.invalid",)), sample)


def _without(addresses: tuple[str, ...], unwanted: Container[str]) -> tuple[str, ...]:
    return tuple(a for a in addresses if canonical(a) not in unwanted) if unwanted else addresses


def _refused(reply: Reply) -> str:
    return "rejected" if reply.permanent else "deferred"


def _retry_key(arrival: Arrival) -> str:
    return holds.retry_key(arrival.envelope, arrival.raw, arrival.queue_id)


def _rejection(rejected: Sequence[RecipientVerdict]) -> Reply:
    first, *others = rejected
    who = f"{first.address} and {len(others)} more" if others else first.address
    return Reply(550, f"5.7.1 This may not go to {who}. {' '.join(reason.en for reason in first.reasons)}")
