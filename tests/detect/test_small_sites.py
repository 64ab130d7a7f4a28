"""Sites with little or odd mail, and robots."""

from dataclasses import replace

import numpy as np
import pytest
from support.sent_mail import DOMAIN, company, first_verdict, learn, note, usual_mail

from sekisho.detect.combiner import threshold
from sekisho.detect.judge import Judge
from sekisho.detect.model import Model
from sekisho.detect.progress import MODEL, model_status
from sekisho.store import models

SITES = {
    "30 messages": lambda: usual_mail(30, days=20, seed=1),
    "100 messages": lambda: usual_mail(100, seed=1),
    "300 messages": lambda: usual_mail(300, days=180),
    "one sender": lambda: [each for each in usual_mail(500) if each.envelope.sender == f"emma@{DOMAIN}"],
    "one instant": lambda: usual_mail(150, days=0),
    "no internal mail": lambda: [each for each in usual_mail(150) if each.envelope.direction == "outbound"],
    "only robots": lambda: [
        replace(each, raw=b"Precedence: bulk\r\n" + each.raw) for each in usual_mail(150)
    ],
}


def model_of(site):
    return Model.from_stored(models.load(site, MODEL), site.settings)


@pytest.mark.parametrize("kind", SITES)
def test_a_small_or_odd_site_holds_a_plain_mistake_and_not_right_mail(site, kind):
    mail = SITES[kind]()
    learn(site, mail)
    senders, judge = {letter.envelope.sender for letter in mail}, Judge(site)
    later = [each for each in usual_mail(150, days=1, seed=7) if each.envelope.sender in senders]
    assert [judge.judge(each.envelope, each.raw).verdict.action for each in later].count("hold") <= 1
    text = " ".join(company().clients["northwind-marine.example"].sentences[1:5]).format(item="gauges", n=900)
    wrong = note("emma", "priya.nair@bluepeak-labs.example", "Sea trial results", f"Dear Astrid,\n\n{text}")
    verdict = first_verdict(site, wrong)
    assert verdict.action == "hold"
    assert verdict.reasons


def test_status_says_how_far_a_site_has_come(site, cli):
    mail, seen = usual_mail(100, seed=1), [model_status(site)]
    for some in (mail[:30], mail[30:]):
        learn(site, some)
        seen.append(model_status(site))
    assert [(each["stage"], each["messages"]) for each in seen] == [
        ("keywords", 0),
        ("keywords", 30),
        ("young", 100),
    ]
    assert "young" in cli("--home", site.home, "status").out


def test_a_site_with_only_internal_mail_still_holds_a_mistyped_domain(site):
    learn(site, [each for each in usual_mail(100) if each.envelope.direction == "internal"])
    assert first_verdict(site, note("sato", "kim@delta.example")).action == "deliver"
    assert first_verdict(site, note("sato", "ito@exmaple.co.jp")).action == "hold"


def test_robots_do_not_use_up_the_peoples_budget(site, make_site):
    people = usual_mail(200)
    orders = [
        note(
            "shop",
            f"buyer{n}@gmail.com",
            f"Your order {n}",
            f"Order {n} has shipped.",
            days_ago=(300 - n) / 99,
        )
        for n in range(300)
    ]
    learn(site, people + orders)
    learn(quiet := make_site(), people)
    model = model_of(site)
    assert model.robots == {f"shop@{DOMAIN}"}
    # The thresholds for people rest on people's mail alone.
    assert len(model.combiner.robots) > 0
    assert len(model.combiner.people) == pytest.approx(len(model_of(quiet).combiner.people), rel=0.2)
    order = note("shop", "new.buyer@gmail.com", "Your order 301", "Order 301 has shipped.")
    wrong = company(1).letter("sato", ["hayashi@kitano-kensetsu.example"], about="aoba-foods.example")
    assert [first_verdict(site, each).action for each in (order, wrong)] == ["deliver", "hold"]


def test_a_person_who_sent_a_mail_merge_is_soon_a_person_again(site):
    merge = [note("sato", f"info@firm{n}x.example", "We have moved", days_ago=20) for n in range(200)]
    learn(site, merge)
    assert model_of(site).robots == {f"sato@{DOMAIN}"}
    learn(site, [note("sato", "kim@delta.example", subject) for subject in "abcdef"])
    assert model_of(site).robots == set()


@pytest.mark.parametrize("share", [0.01, 0.04])
def test_a_threshold_from_recent_mail_meets_its_budget_on_later_mail(share):
    rng = np.random.default_rng(0)
    cuts = [threshold(-np.sort(-rng.logistic(size=2000)), share) for _ in range(30)]
    later = rng.logistic(size=100_000)
    assert np.mean([np.mean(later > cut) for cut in cuts]) == pytest.approx(share, rel=0.15)
