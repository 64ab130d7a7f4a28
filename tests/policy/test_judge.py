import json
import time
from dataclasses import replace

import pytest

from sekisho.detect.judge import Judge
from sekisho.detect.verdict import Action, Assessment, Decider, Finding, Reason, Verdict
from sekisho.gateway import holds, upkeep
from sekisho.gateway.holds import Actor
from sekisho.mail.envelope import Direction
from sekisho.mail.message import Attachment, Mailbox, Obstacle, Unreadable
from sekisho.store.holds import State, get

KATO = "kato@beta.example"
SATO = Actor("sato@example.co.jp")
ADMIN = Actor("cli:root", is_administrator=True)
DOUBT = Assessment(
    0.9, Action.HOLD, (Reason("content-mismatch", "Odd.", "不自然です。"),), "kato@alpha.example"
)
LOCKED = (Unreadable("plans.zip", Obstacle.ENCRYPTED),)


def codes(verdict):
    return [reason.code for reason in verdict.reasons]


@pytest.mark.parametrize(
    "fields",
    [
        {"subject": "【社外秘】計画"},
        {"body": "これは部外秘です"},
        {"other_text": "For INTERNAL USE\nONLY"},
        {"attachments": (Attachment("極秘.pdf", "application/pdf", 1, "00"),)},
        {"attachments": (Attachment("a.pdf", "application/pdf", 1, "00", "社 外 秘"),)},
    ],
)
def test_a_keyword_holds_external_recipients_for_an_approver(office, fields):
    inside, outside = office.verdicts("ito@sub.example.co.jp", "Kato@Beta.Example", **fields)
    assert (inside.action, inside.organization, inside.risk) == (Action.DELIVER, "internal", 0)
    assert (outside.address, outside.action, outside.risk) == (KATO, Action.HOLD, 1)
    assert (outside.decider, codes(outside)) == (Decider.APPROVER, ["confidential-keyword"])


def test_disclaimers_hold_nothing(office):
    body = (
        "This e-mail is confidential and privileged, for the use of the intended recipient only.\n"
        "本メールには機密情報・秘密情報が含まれている場合があります。無断での転送・開示を禁じます。"
    )
    assert office.verdict(body=body).action is Action.DELIVER


def test_named_partners_may_have_marked_content(make_office):
    office = make_office(
        organizations={"Law Firm": ["law.example"]},
        policy={"keyword_partners": ["law firm", "ito@bank.example"]},
    )
    recipients = ("a@tokyo.law.example", "ito@bank.example", "other@bank.example", "a@outlaw.example")
    assert [v.action for v in office.verdicts(*recipients, body="社外秘")] == ["deliver"] * 2 + ["hold"] * 2


def test_internal_and_inbound_mail_is_not_examined(office, make_office, detector):
    assert office.verdict("ito@example.co.jp", body="社外秘").action is Action.DELIVER
    forwarded = {"body": "社外秘", "direction": Direction.INBOUND, "sender": "ueda@gamma.example"}
    assert office.verdict(**forwarded).action is Action.DELIVER
    assert detector.calls == 0
    strict = make_office(policy={"check_forwarded": True})
    assert strict.verdict(**forwarded).action is Action.HOLD


def test_an_approval_counts_at_once_for_that_sender_recipient_and_thread(office, detector):
    detector.assessments = {KATO: DOUBT, "ueda@beta.example": DOUBT}
    holds.approve(office.site, office.hold(KATO).id, SATO)
    again = office.verdict(subject="Re: Plans")
    assert (again.action, again.risk, again.suggestion) == (Action.DELIVER, 0.9, None)
    assert office.verdict(subject="Prices").action is Action.HOLD
    assert office.verdict(sender="ito@example.co.jp").action is Action.HOLD
    assert office.verdict("ueda@beta.example").action is Action.HOLD


def test_an_approval_lifts_nothing_but_doubt_about_the_recipient(office, detector):
    holds.approve(office.site, office.hold(KATO, body="社外秘").id, ADMIN)
    assert office.verdict(body="社外秘").decider is Decider.APPROVER
    assert office.verdict(unreadable=LOCKED).action is Action.HOLD
    detector.assessments = {KATO: Assessment(0.9, Action.HOLD, (Reason("wrong-attachment", "", ""),))}
    assert office.verdict().action is Action.HOLD


@pytest.mark.parametrize(
    ("obstacle", "to_familiar"),
    [
        (Obstacle.DAMAGED, "hold"),
        (Obstacle.LIMIT, "hold"),
        (Obstacle.ENCRYPTED, "flag"),
        (Obstacle.UNSUPPORTED, "flag"),
        (Obstacle.SCAN, "flag"),
    ],
)
def test_unreadable_content_is_never_called_clean(office, detector, obstacle, to_familiar):
    detector.familiar = {KATO}
    familiar, stranger = office.verdicts(KATO, "a@new.example", unreadable=(Unreadable("x.pdf", obstacle),))
    assert (familiar.action, stranger.action) == (to_familiar, "hold")
    assert codes(familiar) == codes(stranger) == ["unreadable"]
    assert "x.pdf" in stranger.reasons[0].en


def test_the_action_for_unreadable_content_is_a_setting(make_office):
    office = make_office(policy={"unreadable": {"encrypted": "reject"}})
    assert office.verdict(unreadable=LOCKED).action is Action.REJECT


@pytest.mark.parametrize(
    ("decide", "fate"), [(holds.approve, State.RELEASED), (holds.cancel, State.CANCELLED)]
)
def test_the_password_shares_the_fate_of_its_file(office, detector, decide, fate):
    file = office.hold(KATO, unreadable=LOCKED)
    assert office.verdict("ueda@beta.example").action is Action.DELIVER
    assert office.verdict(sender="ito@example.co.jp").action is Action.DELIVER
    detector.assessments = {KATO: DOUBT}
    password = office.hold(KATO, subject="Next", body="x7Gk2")
    upkeep.run_due(office.site)
    assert not office.sink.to(KATO)
    decide(office.site, file.id, SATO)
    upkeep.run_due(office.site)
    assert get(office.site, password.id).recipients[0].state is fate
    assert len(office.sink.to(KATO)) == (2 if fate is State.RELEASED else 0)
    assert office.verdict(subject="Later").follows is None


def test_a_follow_up_with_its_own_question_is_not_released_with_the_file(office):
    file = office.hold(KATO, unreadable=LOCKED)
    assert office.verdict(body="社外秘").follows is None
    assert office.verdict(unreadable=LOCKED).follows is None
    assert Judge(office.site, batch=True).judge_message(*office.letter(KATO)).recipients[0].follows == file.id


def test_a_doubted_follow_up_is_not_released_by_the_end_of_a_delay(make_office, detector):
    office = make_office(policy={"rules": [{"name": "wait", "action": "delay", "minutes": 5}]})
    detector.familiar = {KATO}
    file = office.hold(KATO, unreadable=LOCKED)
    assert office.verdict().follows == file.id
    detector.assessments = {KATO: DOUBT}
    assert (office.verdict().follows, office.verdict().decider) == (None, Decider.SENDER)


def test_later_mail_waits_only_if_it_mentions_a_password(office, monkeypatch):
    file = office.hold(KATO, unreadable=LOCKED)
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert office.verdict(body="明日の会議の件").action is Action.DELIVER
    assert office.verdict(body="パスワードは x7Gk2 です").follows == file.id


def test_a_crowd_in_to_and_cc_is_held_without_changing_risk(office, detector):
    crowd = [f"customer{n}@gmail.com" for n in range(15)]
    detector.assessments = {crowd[0]: Assessment(0.25)}
    *outside, inside = office.verdicts(*crowd, "ito@example.co.jp")
    assert {(v.action, v.rule, v.decider) for v in outside} == {("hold", "bcc-meant", "sender")}
    assert (outside[0].risk, outside[1].risk, inside.action) == (0.25, 0, "deliver")
    for recipients, fields in [
        (crowd[:14], {}),
        (crowd, {"to": (), "bcc": tuple(map(Mailbox, crowd))}),
        (crowd, {"subject": "Re: Party"}),
        ([f"person{n}@beta.example" for n in range(30)], {}),
    ]:
        envelope, message = office.letter(*recipients)
        assert office.judge.judge_message(envelope, replace(message, **fields)).action is Action.DELIVER


def test_the_whole_message_can_wait(make_office, detector):
    office = make_office(policy={"hold_whole_message": True})
    recipients = (KATO, "a@alpha.example", "ito@example.co.jp")
    assert {v.action for v in office.verdicts(*recipients)} == {Action.DELIVER}
    detector.assessments = {KATO: DOUBT}
    held = office.verdicts(*recipients)
    assert {v.action for v in held} == {Action.HOLD}
    assert [codes(v) for v in held] == [["content-mismatch"], ["held-with-others"], ["held-with-others"]]


def test_an_outside_check_is_lifted_by_no_rule_and_no_colleague(make_office):
    spam = Finding(Action.HOLD, (Reason("spam", "Spam.", "迷惑メール"),), "spam", Decider.APPROVER)
    policy = {
        "rules": [{"name": "all", "action": "deliver"}],
        "groups": {"all": {"members": ["example.co.jp"], "approvers": ["boss@example.co.jp"]}},
    }
    verdict = make_office(checks=[lambda *_: spam], policy=policy).verdict()
    assert (verdict.action, verdict.decider, verdict.approvers) == ("hold", "approver", ())


def test_a_verdict_survives_storage(make_office, detector):
    detector.assessments = {KATO: DOUBT}
    rule = {
        "name": "r",
        "action": "approve",
        "approvers": ["a@example.co.jp"],
        "deputies": ["b@example.co.jp"],
    }
    verdict = Verdict(make_office(policy={"rules": [rule]}).verdicts(KATO, "ito@example.co.jp"))
    assert Verdict.from_json(json.loads(json.dumps(verdict.to_json()))) == verdict
