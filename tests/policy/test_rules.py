from dataclasses import replace

import pytest

from sekisho.detect.judge import Judge
from sekisho.detect.verdict import Action, Assessment, Decider, Reason
from sekisho.errors import SekishoError
from sekisho.mail.message import Attachment, Mailbox, Obstacle, Unreadable

KATO = "kato@beta.example"
DOUBT = Assessment(0.9, Action.HOLD, (Reason("content-mismatch", "Odd.", "不自然です。"),))
SALES = {
    "members": ["sato@example.co.jp"],
    "approvers": ["boss@example.co.jp"],
    "deputies": ["vice@example.co.jp"],
}


def files(*names, inline=False):
    return {"attachments": tuple(Attachment(name, "x/y", 1, "00", inline=inline) for name in names)}


@pytest.mark.parametrize(
    ("condition", "matching", "other"),
    [
        (
            {"senders": "SATO@example.co.jp"},
            {"sender": "sato+x@example.co.jp"},
            {"sender": "ito@example.co.jp"},
        ),
        ({"senders": "@hr.example.co.jp"}, {"sender": "a@hr.example.co.jp"}, {}),
        ({"groups": "Sales"}, {}, {"sender": "ito@example.co.jp"}),
        ({"recipients": "beta.example"}, {"to": "a@mail.beta.example"}, {"to": "a@notbeta.example"}),
        ({"recipients": "例え.jp"}, {"to": "a@xn--r8jz45g.jp"}, {}),
        ({"organizations": "Alpha"}, {"to": "ceo@gmail.com"}, {"to": "other@gmail.com"}),
        ({"consumer": True}, {"to": "a@gmail.com"}, {}),
        ({"keywords": "見積"}, {"body": "お見積です"}, {}),
        ({"attachments": "*.xlsx"}, files("a.zip/B.XLSX"), files("a.xlsx.pdf")),
        ({"attachments": "exe"}, files("setup.exe"), files("annexe")),
        ({"attachments": "*[draft]*"}, files("a [draft].doc"), files("a.doc")),
        ({"attachments": "*"}, files("a"), files("logo.png", inline=True)),
        ({"consumer": True, "keywords": "x1"}, {"to": "a@gmail.com", "body": "x1"}, {"body": "x1"}),
    ],
)
def test_conditions(make_office, condition, matching, other):
    office = make_office(
        organizations={"Alpha": ["alpha.example", "ceo@gmail.com"]},
        policy={"groups": {"sales": SALES}, "rules": [{"name": "mine", "action": "reject", **condition}]},
    )
    verdict = office.verdict(**matching)
    assert (verdict.action, verdict.rule) == ("reject", "mine")
    assert office.verdict(**other).action is Action.DELIVER


@pytest.mark.parametrize(
    ("rule", "alone", "with_doubt"),
    [
        ({"action": "deliver"}, ("deliver", "sender", "r"), ("deliver", "sender", "r")),
        ({"action": "flag"}, ("flag", "sender", "r"), ("hold", "sender", "detector")),
        ({"action": "delay", "minutes": 5}, ("hold", "timer", "r"), ("hold", "sender", "detector")),
        ({"action": "hold"}, ("hold", "sender", "r"), ("hold", "sender", "r")),
        ({"action": "approve"}, ("hold", "approver", "r"), ("hold", "approver", "r")),
        ({"action": "reject"}, ("reject", "sender", "r"), ("reject", "sender", "r")),
    ],
)
def test_only_deliver_overrules_the_detector(make_office, detector, rule, alone, with_doubt):
    office = make_office(policy={"rules": [{"name": "r", **rule}, {"name": "later", "action": "reject"}]})
    detector.assessments = {KATO: DOUBT}
    verdicts = office.verdicts("a@alpha.example", KATO, "ito@example.co.jp")
    assert [(v.action, v.decider, v.rule) for v in verdicts] == [
        alone,
        with_doubt,
        ("deliver", "sender", None),
    ]
    assert [v.risk for v in verdicts] == [0, 0.9, 0]


def test_deliver_lifts_a_keyword_only_by_naming_it(make_office):
    rules = [
        {"name": "audit", "recipients": "audit.example", "keywords": "社外秘", "action": "deliver"},
        {"name": "all", "action": "deliver"},
    ]
    office = make_office(policy={"rules": rules})
    assert office.verdict("a@audit.example", body="社外秘").action is Action.DELIVER
    assert office.verdict("a@audit.example", body="社外秘、極秘").action is Action.HOLD
    assert office.verdict(body="社外秘").action is Action.HOLD
    assert office.verdict(unreadable=(Unreadable("", Obstacle.DAMAGED),)).action is Action.HOLD


def test_the_sender_is_never_an_approver(make_office):
    office = make_office(policy={"groups": {"all": {**SALES, "members": ["example.co.jp"]}}})
    usual = office.verdict(body="社外秘")
    assert usual.approvers == ("boss@example.co.jp", "vice@example.co.jp")
    assert usual.deputies == ("vice@example.co.jp",)
    envelope, message = office.letter(KATO, body="社外秘")
    as_author = office.judge.judge_message(envelope, replace(message, sender=Mailbox("boss@example.co.jp")))
    for own in (
        office.verdict(body="社外秘", sender="Boss+x@example.co.jp"),
        office.verdict(body="社外秘", login="boss"),
        as_author.recipients[0],
    ):
        assert (own.decider, own.approvers, own.deputies) == (Decider.APPROVER, ("vice@example.co.jp",), ())


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        ({"rules": [{"name": "r", "action": "hold", "groups": "sails"}]}, "no group 'sails'"),
        ({"rules": [{"name": "r", "action": "hold", "organizations": "Alpah"}]}, "'Alpah' is not a name"),
        ({"rules": [{"name": "r", "action": "hold", "senders": "sales"}]}, "would match no one"),
        ({"rules": [{"name": "r", "action": "hold", "senders": "*@a.example"}]}, "would match no one"),
        ({"rules": [{"name": "r", "action": "deliver", "recipients": None}]}, "`recipients` is empty"),
        ({"rules": [{"name": "r", "action": "delay"}]}, "go together"),
        ({"rules": [{"name": "r", "action": "hold"}] * 2}, "two rules are named"),
        ({"groups": {"g": {"approvers": "a@gmail.com"}}}, "not in one of our"),
        ({"keywords": ["社外秘、極秘"]}, "several keywords"),
        ({"unreadable": {"damaged": "deliver"}}, "damaged"),
        ({"staff_file": "missing.csv"}, "cannot read"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(make_office, policy, complaint):
    with pytest.raises(SekishoError, match=complaint):
        make_office(policy=policy)


STAFF = """address,group,approver,deputy
sato@example.co.jp,Sales,,
ito@example.co.jp,Sales;Legal,Ueda <ueda@example.co.jp>,
,Sales,boss@example.co.jp,vice@example.co.jp
"""


@pytest.fixture
def staffed(make_site, detector, office):
    rule = {"name": "r", "groups": "sales", "action": "approve"}
    site = make_site(policy={"staff_file": "staff.csv", "rules": [rule]})

    def write(content):
        (site.home / "staff.csv").write_bytes(content)
        return site

    return write


def approvers(judge, office, sender):
    verdict = judge.judge_message(*office.letter(KATO, sender=f"{sender}@example.co.jp")).recipients[0]
    return [address.partition("@")[0] for address in verdict.approvers]


@pytest.mark.parametrize(
    "content",
    [
        STAFF.encode(),
        ("Staff list\r\n\r\n" + STAFF.upper().replace(",", "\t")).encode("utf-16"),
        STAFF.replace("address,group,approver,deputy", "メールアドレス,部署,承認者,代理承認者").encode(
            "cp932"
        ),
    ],
)
def test_the_staff_file(staffed, office, content):
    judge = Judge(staffed(content))
    assert approvers(judge, office, "sato") == ["boss", "vice"]
    assert approvers(judge, office, "ito") == ["ueda", "vice"]
    assert approvers(judge, office, "other") == []


def test_an_edited_staff_file_is_picked_up_unless_it_is_broken(staffed, office):
    judge = Judge(staffed(STAFF.encode()))
    staffed(STAFF.replace("boss", "director").encode())
    judge.refresh()
    assert approvers(judge, office, "sato") == ["director", "vice"]
    site = staffed(STAFF.replace("boss@example.co.jp", "Mr Boss").encode())
    judge.refresh()
    assert approvers(judge, office, "sato") == ["director", "vice"]
    with pytest.raises(SekishoError, match="line 4: 'Mr Boss' is not an address"):
        Judge(site)
