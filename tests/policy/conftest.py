import email
import email.policy
from dataclasses import replace

import pytest
from support.sink import Sink

from sekisho.detect import judge as judge_module
from sekisho.detect.judge import Judge
from sekisho.gateway import holds, upkeep
from sekisho.mail.envelope import Direction, Envelope
from sekisho.mail.message import Mailbox, Message


class ScriptedDetector:
    """Says what a test tells it to, so that the policy is tested apart from any model."""

    def __init__(self):
        self.assessments = {}
        self.familiar = set()
        self.calls = 0

    def assess(self, envelope, message):
        self.calls += 1
        return self.assessments

    def knows(self, sender, recipient):
        return recipient in self.familiar

    def refresh(self):
        pass


@pytest.fixture
def detector(monkeypatch):
    scripted = ScriptedDetector()
    monkeypatch.setattr(judge_module, "Detector", lambda site: scripted)
    return scripted


class Office:
    """A site, with short ways to judge and hold mail and to read the notices that follow."""

    def __init__(self, site, sink, checks):
        self.site = site
        self.sink = sink
        self.judge = Judge(site, checks)
        self.count = 0

    def letter(self, *to, sender="sato@example.co.jp", direction=Direction.OUTBOUND, login=None, **fields):
        self.count += 1
        subject = fields.get("subject", "Plans")
        usual = Message(
            f"{self.count:032x}",
            sender=Mailbox(sender),
            to=tuple(map(Mailbox, to)),
            subject=subject,
            topic=subject.removeprefix("Re: ").lower(),
        )
        return Envelope(sender, to, direction, login), replace(usual, **fields)

    def verdicts(self, *to, **fields):
        return self.judge.judge_message(*self.letter(*to, **fields)).recipients

    def verdict(self, to="kato@beta.example", **fields):
        return self.verdicts(to, **fields)[0]

    def hold(self, *to, **fields):
        envelope, message = self.letter(*to, **fields)
        raw = f"Message-ID: <{self.count}@example.co.jp>\r\n\r\n本文 {self.count}\r\n".encode()
        return holds.hold(self.site, envelope, raw, message, self.judge.judge_message(envelope, message))

    def notices(self, now=None):
        """Lets the gateway do what is due, and gives the new notices by recipient."""
        seen = len(self.sink.deliveries)
        upkeep.run_due(self.site, now)
        found = {}
        for delivery in self.sink.deliveries[seen:]:
            if not delivery.sender:
                (address,) = delivery.recipients
                assert address not in found
                found[address] = email.message_from_bytes(delivery.raw, policy=email.policy.default)
        return found


@pytest.fixture
def make_office(make_site, detector):
    with Sink() as sink:

        def make(checks=(), **settings):
            return Office(make_site(gateway={"relay": sink.address}, **settings), sink, checks)

        yield make


@pytest.fixture
def office(make_office):
    return make_office(web={"public_url": "https://sekisho.example.co.jp"})
