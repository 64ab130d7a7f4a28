"""What the trained detector holds, and what it tells the sender. The tests share one model."""

import shutil
from dataclasses import replace

import pytest
from support.held import ADMINISTRATOR
from support.sent_mail import DOMAIN, codes, company, first_verdict, judged, learn, note, usual_mail

from sekisho.demo.company import INTERNAL
from sekisho.detect.judge import Judge
from sekisho.detect.progress import model_status
from sekisho.detect.verdict import Action
from sekisho.gateway import holds
from sekisho.mail.envelope import Envelope
from sekisho.store.site import Site

AOBA, KITANO = "kato@aoba-foods.example", "kato@kitano-kensetsu.example"
NORTHWIND, BLUEPEAK = "john.miller@northwind-marine.example", "john.mills@bluepeak-labs.example"
OLGA, OLIVER = "Olga Petrov <olga.petrov@gmail.com>", "Oliver Grant <oliver.grant@gmail.com>"
LAWYER = "Ruth Adler <ruth.adler@adler-patents.example>"
HEADHUNTER = "Vera Stone <vera.stone@quietsearch.example>"
TYPO = "kato@aoba-fods.example"
PATENT = "Dear Ruth,\n\nThe patent examiner rejected claim {} for lack of novelty. Please draft our appeal."
CHOIR = "Hi Olga,\n\nChoir rehearsal number {} is in the chapel. Bring the soprano score for the requiem."
TENNIS = "Hi Oliver,\n\nI booked tennis court {} for our doubles match. Bring your racket and new balls."
JOB = "Dear Vera,\n\nMy curriculum vitae for vacancy {} is ready. My notice period is three months."
MANIFEST = """Northwind Marine: ballast tank gauges for the tanker fleet
The vessel is in dry dock in Bergen. The class surveyor and the chief engineer attend the sea trial.
Hull stress monitors, engine room probes and fuel flow meters cost 9,400 dollars a ship, freight included."""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    site = Site.create(tmp_path_factory.mktemp("trained") / "home", [DOMAIN], training={"processes": 1})
    letters = usual_mail(1500, days=180)
    letters += [note("emma", LAWYER, "Patent appeal", PATENT.format(n), days_ago=n) for n in (20, 9)]
    for n in range(3, 60, 8):
        letters += [
            note("emma", OLGA, "Choir", CHOIR.format(n), days_ago=n),
            note("emma", OLIVER, "Tennis", TENNIS.format(n), days_ago=n + 1),
            note("raj", HEADHUNTER, "Vacancy", JOB.format(n), days_ago=n + 2),
        ]
    letters += [
        company(n, days_ago=n).letter("sato", [TYPO], about="aoba-foods.example") for n in (5, 15, 25)
    ]
    letters.append(
        note("emma", NORTHWIND, "Quotation", "Dear John,\n\nAttached.", 4, [("fleet.txt", MANIFEST)])
    )
    learn(site, letters)
    yield site
    site.close()


@pytest.fixture
def copy(trained, make_site):
    """The trained site under other settings."""

    def make(**settings):
        site = make_site(**settings)
        site.close()
        trained.close()
        shutil.copytree(trained.home, site.home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.yaml"))
        return Site.open(site.home)

    return make


def actions(site, letters):
    judge = Judge(site)
    return [judge.judge(letter.envelope, letter.raw).verdict.action for letter in letters]


def right_mail():
    return [letter for letter in usual_mail(400, days=1, seed=9) if letter.envelope.direction == "outbound"]


def test_right_mail_is_delivered(trained):
    found = actions(trained, right_mail())
    assert model_status(trained)["stage"] == "mature"
    assert found.count(Action.HOLD) <= 0.015 * len(found)
    assert found.count(Action.DELIVER) >= 0.94 * len(found)


@pytest.mark.parametrize(
    ("sender", "wrong", "meant"), [("sato", KITANO, AOBA), ("emma", BLUEPEAK, NORTHWIND)], ids=["ja", "en"]
)
def test_a_well_known_recipient_is_held_for_the_wrong_content(trained, sender, wrong, meant):
    firm = meant.partition("@")[2]
    verdict = first_verdict(trained, company(1).letter(sender, [wrong], about=firm))
    assert verdict.action is Action.HOLD
    assert verdict.suggestion.endswith(f"@{firm}")
    assert any(firm in reason.en and firm in reason.ja for reason in verdict.reasons)
    right = first_verdict(trained, company(1).letter(sender, [meant]))
    assert (right.action, right.reasons) == (Action.DELIVER, ())
    assert 0 < right.risk < 0.5 < verdict.risk <= 1


def test_only_the_recipient_who_does_not_belong_is_held(trained):
    found = judged(trained, company(2).letter("sato", [AOBA], [KITANO, f"suzuki@{DOMAIN}"]))
    assert [each.action for each in found.values()] == [Action.DELIVER, Action.HOLD, Action.DELIVER]


def test_inside_talk_is_held_for_an_outsider(trained):
    verdict = judged(trained, company(3).letter("sato", [f"ito@{DOMAIN}", AOBA], about=INTERNAL))[AOBA]
    assert verdict.action is Action.HOLD
    assert "internal-content" in codes(verdict)


def test_an_organization_with_two_messages_is_protected(trained):
    assert first_verdict(trained, note("emma", LAWYER, "Patent appeal", PATENT.format(3))).action != "hold"
    elsewhere = note("emma", BLUEPEAK, "Patent appeal", PATENT.format(3))
    foreign = company(4).letter(
        "emma", ["ruth.adler@adler-patents.example"], about="northwind-marine.example"
    )
    assert actions(trained, [elsewhere, foreign]) == [Action.HOLD] * 2


def test_the_wrong_person_at_a_consumer_domain_is_held(trained):
    assert first_verdict(trained, note("emma", OLGA, "Choir", CHOIR.format(1))).action is Action.DELIVER
    verdict = first_verdict(trained, note("emma", OLIVER, "Choir", CHOIR.format(1)))
    assert (verdict.action, verdict.suggestion) == (Action.HOLD, "olga.petrov@gmail.com")
    assert "greeting-mismatch" in codes(verdict)


def test_a_first_contact_is_neither_always_held_nor_always_trusted(trained):
    body = "Dear Helen,\n\nIt was good to meet you at the fair. Could Orchard Robotics send us a catalogue?"
    assert actions(trained, [note("emma", "helen.voss@orchard-robotics.example", "Hello", body)]) != ["hold"]
    stray = company(5).letter(
        "emma", ["helen.voss@orchard-robotics.example"], about="northwind-marine.example"
    )
    verdict = first_verdict(trained, stray)
    assert verdict.action is Action.HOLD
    assert "first-contact" in codes(verdict)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (TYPO, AOBA),  # the archive has it three times
        ("kato@aoba-fooods.example", AOBA),
        ("ito@exmaple.co.jp", f"ito@{DOMAIN}"),
        ("someone@gmial.com", "someone@gmail.com"),
    ],
)
def test_a_mistyped_domain_is_held(trained, typed, meant):
    verdict = first_verdict(trained, company(6).letter("sato", [typed], about="aoba-foods.example"))
    assert (verdict.action, codes(verdict), verdict.suggestion) == (Action.HOLD, ["mistyped-domain"], meant)


def test_a_typo_is_never_suggested(trained):
    for seed in range(10):
        letter = company(seed).letter("sato", ["kato@aoba-fds.example"], about="aoba-foods.example")
        assert first_verdict(trained, letter).suggestion != TYPO


@pytest.mark.parametrize("to", [AOBA, "vera.stone@quietserch.example", "vera.stone@elsewhere.example"])
def test_reasons_reveal_no_other_persons_contacts(trained, to):
    verdict = first_verdict(trained, note("sato", to, "Vacancy", JOB.format(1)))
    assert "quietsearch" not in str(verdict.to_json())
    assert verdict.action is Action.HOLD or "elsewhere" in to


def test_the_owner_of_a_contact_is_told_of_it(trained):
    verdict = first_verdict(trained, note("raj", NORTHWIND, "Vacancy", JOB.format(1)))
    assert (verdict.action, verdict.suggestion) == (Action.HOLD, "vera.stone@quietsearch.example")


@pytest.mark.parametrize(("language", "words"), [("en", "This reads like"), ("ja", "似た内容です")])
def test_check_gives_reasons_in_the_sites_language(copy, cli, tmp_path, language, words):
    (tmp_path / "wrong.eml").write_bytes(company(1).letter("sato", [KITANO], about="aoba-foods.example").raw)
    (line,) = cli("--home", copy(language=language).home, "check", "--json", tmp_path / "wrong.eml").json
    assert any(words in reason["text"] for reason in line["recipients"][0]["reasons"])


def with_file(text):
    body = "Dear John,\n\nThe validation protocol now covers cell cultures and reagent blanks."
    to = f"John Mills <{BLUEPEAK}>, Priya Nair <priya.nair@bluepeak-labs.example>, ito@{DOMAIN}"
    return note("emma", to, "Validation protocol: incubator controllers", body, files=[("figures.txt", text)])


def test_a_wrong_attachment_is_named_and_holds_every_outsider(trained):
    *outside, colleague = judged(trained, with_file(MANIFEST.replace("9,400", "9,700"))).values()
    for verdict in outside:
        assert (verdict.action, codes(verdict)) == (Action.HOLD, ["wrong-attachment"])
        assert "figures.txt" in verdict.reasons[0].en and "figures.txt" in verdict.reasons[0].ja
    assert colleague.action is Action.DELIVER
    fitting = (
        "The absorbance peaks agree with your reference samples. Sterile batches showed no contamination."
    )
    assert actions(trained, [with_file(fitting)]) == [Action.DELIVER]


def test_an_approval_counts_at_once_for_that_sender_recipient_and_thread(copy):
    site, letter = copy(), note("emma", OLIVER, "Choir", CHOIR.format(1))
    judgement = Judge(site).judge(letter.envelope, letter.raw)
    hold = holds.hold(site, letter.envelope, letter.raw, judgement.message, judgement.verdict)
    reply = note("emma", OLIVER, "Re: Choir", CHOIR.format(2))
    assert actions(site, [reply]) == [Action.HOLD]
    holds.approve(site, hold.id, ADMINISTRATOR, wait=False)
    other_thread = note("emma", OLIVER, "Choir again", CHOIR.format(2))
    other_recipient = note("emma", NORTHWIND, "Re: Choir", CHOIR.format(2))
    assert actions(site, [reply, other_thread, other_recipient]) == [Action.DELIVER, Action.HOLD, Action.HOLD]


def test_the_budget_moves_the_thresholds_without_training(copy):
    wrong = [company(n).letter("sato", [KITANO], about="aoba-foods.example") for n in range(5)]
    assert set(actions(copy(detection={"hold_percent": 0}), wrong)) == {Action.FLAG}
    assert set(actions(copy(detection={"hold_percent": 0, "flag_percent": 0}), wrong)) == {Action.DELIVER}
    assert Action.FLAG not in actions(copy(detection={"flag_percent": 0}), right_mail() + wrong)
    # It is a ceiling: mail that looks right is not held to use it up.
    assert actions(copy(detection={"hold_percent": 20}), right_mail()).count(Action.HOLD) < 15


def test_the_papers_rule_can_be_chosen_for_the_same_model(copy):
    site = copy(detector="cascade")
    wrong = company(1).letter("sato", [KITANO], about="aoba-foods.example")
    verdict = first_verdict(site, wrong)
    assert (verdict.action, codes(verdict), verdict.suggestion) == (Action.HOLD, ["content-mismatch"], None)
    assert actions(site, [company(1).letter("sato", [AOBA])]) == [Action.DELIVER]


def test_a_thousand_recipients_each_get_a_verdict(trained):
    letter = company(1).letter("sato", [AOBA])
    crowd = (AOBA, *(f"person{n}@firm{n % 300}x.example" for n in range(999)))
    found = judged(trained, replace(letter, envelope=Envelope(letter.envelope.sender, crowd)))
    assert tuple(found) == crowd
    assert all(0 < each.risk <= 1 and (each.reasons or each.action == "deliver") for each in found.values())


@pytest.mark.parametrize("raw", [b"", b"Subject: \r\n\r\n", b"\xff" * 9000, b"\r\n" + b"a@b.example " * 9000])
@pytest.mark.parametrize("sender", ["", f"nobody@{DOMAIN}"])
def test_odd_messages_and_addresses_are_judged(trained, sender, raw):
    envelope = Envelope(sender, (AOBA, "a@[192.0.2.1]", '"a b"@x.example', "加藤@例え.example", "@x", "1@2"))
    assert all(0 < each.risk <= 1 for each in Judge(trained).judge(envelope, raw).verdict.recipients)
