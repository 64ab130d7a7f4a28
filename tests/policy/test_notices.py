import email
import email.policy
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sekisho.detect.verdict import Action, Assessment, Decider, Finding, Reason
from sekisho.gateway import holds, links, notices, outbox
from sekisho.gateway.holds import Actor
from sekisho.gateway.links import Link, LinkError, Role
from sekisho.store.outbox import count_waiting

KATO, UEDA = "kato@beta.example", "ueda@gamma.example"
SATO, BOSS, VICE, POSTMASTER = (f"{name}@example.co.jp" for name in ("sato", "boss", "vice", "postmaster"))
WEB = {"public_url": "https://sekisho.example.co.jp"}
HOUR = 3600


@pytest.fixture(autouse=True)
def doubts(detector):
    reason = Reason("content-mismatch", "This reads oddly.", "内容が合いません。")
    detector.assessments = dict.fromkeys(
        (KATO, UEDA), Assessment(0.9, Action.HOLD, (reason,), "k@alpha.example")
    )


def parse(raw):
    return email.message_from_bytes(raw, policy=email.policy.default)


def text(notice):
    return notice.get_body().get_content().replace("\r\n", "\n")


def link_in(office, notice):
    return links.verify(office.site, re.search(r"^https://\S+/h/(\S+)$", text(notice), re.MULTILINE)[1])


def skip_ahead(monkeypatch, seconds):
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + seconds)


@pytest.mark.parametrize(("language", "why"), [("en", "This reads oddly."), ("ja", "内容が合いません。")])
def test_the_sender_learns_who_why_and_what_to_do(make_office, language, why):
    office = make_office(language=language, web=WEB)
    hold = office.hold(KATO, "right@alpha.example", subject="見積の件")
    ((address, notice),) = office.notices().items()
    assert address == SATO
    assert "見積の件" in notice["Subject"]
    assert notice["Auto-Submitted"] == "auto-generated"
    assert re.search(f"(?s){KATO}.*{why}.*k@alpha.example.*right@alpha.example", text(notice))
    assert link_in(office, notice) == Link(hold.id, SATO, Role.SENDER, int(hold.expires))
    notices.held(office.site, hold)
    assert not office.notices()


def test_without_pages_the_notice_says_whom_to_ask(make_office):
    office = make_office(administrator="help@example.co.jp")
    hold = office.hold(KATO)
    assert re.search(f"(?s)write to .*help@example.co.jp.*{hold.id}", text(office.notices()[SATO]))


@pytest.mark.parametrize("sender", ["", "root", "a@outside.example", "a%outside.example@example.co.jp"])
def test_with_no_sender_to_ask_the_administrator_is_asked(make_office, sender):
    office = make_office(web=WEB, administrator="provider@outside.example")
    hold = office.hold(KATO, sender=sender)
    ((address, notice),) = office.notices().items()
    assert (address, link_in(office, notice).role) == (POSTMASTER, Role.ADMINISTRATOR)
    assert f"sekisho held approve {hold.id}" in text(notice)
    ((address, report),) = office.notices(hold.expires + 1).items()
    assert (address, list(report.iter_attachments())) == (POSTMASTER, [])


def test_approvers_are_asked_at_once_and_deputies_with_the_reminder(make_office):
    group = {"members": [SATO], "approvers": [BOSS], "deputies": [VICE]}
    office = make_office(web=WEB, policy={"groups": {"sales": group}})
    hold = office.hold(KATO, body="社外秘")
    first = office.notices()
    assert {address: link_in(office, n).role for address, n in first.items()} == {
        SATO: "sender",
        BOSS: "approver",
    }
    assert BOSS in text(first[SATO])
    reminders = office.notices(hold.created + 5 * HOUR)
    assert set(reminders) == {SATO, BOSS, VICE}
    assert not office.notices(hold.created + 6 * HOUR)
    holds.approve(office.site, hold.id, Actor(link_in(office, reminders[VICE]).address))
    assert len(office.sink.to(KATO)) == 1


def test_a_hold_that_no_one_answers_reaches_the_administrator_before_it_expires(office):
    hold = office.hold(KATO)
    told = [set(office.notices(hold.created + hours * HOUR)) for hours in (0, 5, 25, 169)]
    assert told == [{SATO}, {SATO}, {SATO}, {SATO, POSTMASTER}]


def test_an_administrator_gets_no_link_to_approve_their_own_mail(office):
    hold = office.hold(KATO, sender=POSTMASTER, body="社外秘")
    notices.held(office.site, hold)
    outbox.flush(office.site)
    tokens = [t for d in office.sink.to(POSTMASTER) for t in re.findall(r"/h/(\S+)", text(parse(d.raw)))]
    assert [links.verify(office.site, token).role for token in tokens] == [Role.SENDER]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_reports_say_exactly_who_did_not_get_the_message(make_office, language):
    office = make_office(language=language)
    hold = office.hold(KATO, UEDA, "right@alpha.example")
    office.notices()
    holds.cancel(office.site, hold.id, Actor("cli:root", True), [KATO])
    paragraphs = text(office.notices()[SATO]).split("\n\n")[2:5]
    assert [p.split("\n")[1:] for p in paragraphs] == [
        [f"  {KATO}"],
        [f"  {UEDA}"],
        ["  right@alpha.example"],
    ]
    report = office.notices(hold.expires + 1)[SATO]
    assert text(report).split("\n\n")[2].split("\n")[1:] == [f"  {UEDA}"]
    assert next(report.iter_attachments()).get_content() == holds.view(office.site, hold.id, Actor(SATO))


def test_a_refused_release_is_reported_with_the_reply(office):
    office.sink.refusals[KATO] = "550 5.1.1 No such user"
    holds.approve(office.site, office.hold(KATO).id, Actor(SATO))
    assert "No such user" in text(office.notices()[SATO])


def test_a_delay_says_when_and_is_not_reminded_of(make_office):
    office = make_office(web=WEB, policy={"rules": [{"name": "wait", "action": "delay", "minutes": 600}]})
    hold = office.hold("a@alpha.example")
    assert "unless it is cancelled" in text(office.notices()[SATO])
    assert not office.notices(hold.created + 5 * HOUR)


def test_notices_outlast_a_dead_relay_and_go_once_among_senders(office, monkeypatch):
    office.sink.stop()
    for _ in range(5):
        office.hold(KATO)
    holds.approve(office.site, (decided := office.hold(UEDA)).id, Actor(SATO), wait=False)
    notices.held(office.site, decided)
    assert not office.notices()
    assert count_waiting(office.site) == 5
    office.sink.start()
    skip_ahead(monkeypatch, 400)
    while count_waiting(office.site):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(outbox.flush, [office.site] * 4))
    assert len(office.sink.to(SATO)) == 5


def test_a_refused_notice_is_reported_to_the_administrator(office):
    office.sink.refusals[SATO] = "550 5.1.1 No such user"
    hold = office.hold(KATO)
    assert hold.id in text(office.notices()[POSTMASTER])
    office.sink.refusals[POSTMASTER] = "550 5.1.1 No such user"
    office.hold(KATO, sender="")
    assert not office.notices()
    assert count_waiting(office.site) == 0


def test_a_mailbox_that_forwards_notices_outside_starts_no_loop(office):
    subject, turns = "Plans", 0
    while office.hold(KATO, subject=subject) and (notice := office.notices().get(SATO)):
        subject, turns = f"Fwd: {notice['Subject']}", turns + 1
        assert turns < 5
    assert turns == 2


def test_one_address_gets_a_limited_number_an_hour_and_the_rest_later(make_office, monkeypatch):
    office = make_office(notices={"hourly_limit": 2})
    for _ in range(3):
        notices.held(office.site, office.hold(KATO))
    outbox.flush(office.site)
    assert (len(office.sink.to(SATO)), count_waiting(office.site)) == (2, 1)
    skip_ahead(monkeypatch, HOUR + 1)
    outbox.flush(office.site)
    assert len(office.sink.to(SATO)) == 3


def test_a_run_of_spam_makes_one_notice(make_office, detector, monkeypatch):
    skip_ahead(monkeypatch, HOUR - time.time() % HOUR)
    spam = Finding(Action.HOLD, (Reason("spam", "Spam.", "迷惑メール"),), "spam", Decider.APPROVER)
    office = make_office(checks=[lambda *_: spam])
    for _ in range(4):
        office.hold(KATO)
    assert set(office.notices()) == {SATO, POSTMASTER}


@pytest.mark.parametrize(
    "subject",
    [
        "a\r\nBcc: x@outside.example\r\n\r\nb",
        "=?utf-8?q?a=0D=0ABcc:_x?=",
        "\x1b[2J{{ 7 * 7 }}<b>",
        "x" * 5000,
    ],
)
def test_a_subject_stays_text(office, subject):
    office.hold(KATO, subject=subject)
    notice = office.notices()[SATO]
    shown = subject.replace("\r\n\r\n", " ").replace("\r\n", " ").replace("\x1b", "\\x1b")[:100]
    assert "Bcc" not in notice
    assert shown in notice["Subject"]
    assert f"Subject: {shown}" in text(notice)
    assert max(map(len, office.sink.deliveries[0].raw.split(b"\r\n"))) <= 998


def test_a_link_is_valid_only_unaltered_unexpired_and_at_its_own_site(site, make_site):
    link = Link("abc", SATO, Role.SENDER, int(time.time()) + HOUR)
    token = links.sign(site, link)
    assert links.verify(site, token) == link
    altered = [
        token[:at] + letter + token[at + 1 :]
        for at in range(len(token))
        for letter in "AB"
        if token[at] != letter
    ]
    for bad in (*altered, token[:-1], token + "z", "", "関所", links.sign(make_site(), link)):
        with pytest.raises(LinkError, match="not valid"):
            links.verify(site, bad)
    with pytest.raises(LinkError, match="expired"):
        links.verify(site, links.sign(site, Link("abc", SATO, Role.SENDER, time.time() - 1)))
