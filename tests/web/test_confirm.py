import pytest
from support.console import select, signed_in, submit, visitor
from support.held import REASON, SENDER
from support.held_mail import COLLEAGUE, doubted, link_to, make_hold, states

from sekisho.detect.verdict import Decider
from sekisho.gateway.links import Role
from sekisho.store import accounts, audit, holds

KATO, MORI, BOSS = "kato@beta.example", "mori@gamma.example", "boss@example.co.jp"
NEEDS_BOSS = doubted(MORI, decider=Decider.APPROVER, approvers=(BOSS,))


def problem(response):
    return select(response, "[role=alert]")[0].text()


def test_opening_the_link_shows_the_message_and_decides_nothing(site, sink):
    hold = make_hold(site, doubted(KATO, suggestion="kato@alpha.example"))
    client, link = visitor(site), link_to(site, hold)
    client.head(link)
    text = select(client.get(link, params={"decision": "send", "recipient": 0}), "main")[0].text()
    for shown in (
        KATO,
        REASON.en,
        "kato@alpha.example",
        COLLEAGUE,
        "Dear Kato,",
        "prices.txt",
        "price 120",
    ):
        assert shown in text
    assert REASON.ja in client.get(link, params={"lang": "ja"}).text
    assert (holds.get(site, hold.id), sink.deliveries) == (hold, [])
    assert (SENDER, "viewed") in [(entry.actor, entry.action) for entry in audit.page(site)]


@pytest.mark.parametrize(
    "form",
    [
        {"decision": "send"},
        {"decision": "cancel"},
        {"recipient": "0"},
        {"decision": "send", "recipient": ["-1", "7", "", KATO]},
    ],
)
def test_a_button_without_a_ticked_recipient_does_nothing(site, form):
    hold = make_hold(site)
    assert "Nothing was changed" in problem(submit(visitor(site), link_to(site, hold), **form))
    assert states(site, hold) == ["held"]


def test_each_recipient_is_decided_alone_and_once_and_without_cookies(site, sink):
    hold = make_hold(site, doubted(KATO), doubted(MORI))
    link = link_to(site, hold)
    csrf = select(visitor(site).get(link), "[name=csrf]")[0].attributes["value"]

    def press(decision, recipient):
        return visitor(site).post(link, data={"csrf": csrf, "decision": decision, "recipient": recipient})

    assert "has been sent" in press("send", 0).text
    assert "already been decided" in problem(press("send", 0))
    assert not select(press("cancel", 1), "[name=decision]")
    assert "already been decided" in problem(press("send", 1))
    assert states(site, hold) == ["released", "cancelled"]
    assert [delivery.recipients for delivery in sink.deliveries] == [[KATO]]


def test_altered_expired_and_foreign_links_do_nothing(site, make_site):
    hold, other = make_hold(site), make_hold(site, subject="Another")
    client, link = visitor(site), link_to(site, hold)
    form = {"decision": "send", "recipient": 0}
    spliced = link_to(site, other).rpartition(".")[0] + "." + link.rpartition(".")[2]
    refusals = {
        link[:-1]: 404,
        link[:9] + link[9].swapcase() + "A" + link[11:]: 404,
        spliced: 404,
        "/h/加藤": 404,
        link_to(make_site(), hold): 404,
        link_to(site, hold, seconds=-1): 410,
    }
    for bad, status in refusals.items():
        for response in (client.get(bad), submit(client, link, bad, **form)):
            assert response.status_code == status
            assert KATO not in response.text
    assert submit(client, link, link_to(site, other), **form).status_code == 403
    assert client.get(f"/queue/{other.id}").url.path == "/login"
    assert states(site, hold) == states(site, other) == ["held"]
    submit(client, link, hold=other.id, id=other.id, **form)
    assert (states(site, hold), states(site, other)) == (["released"], ["held"])


def test_a_sender_cannot_release_what_needs_an_approver(site, sink):
    hold = make_hold(site, NEEDS_BOSS)
    for client, path in (
        (visitor(site), link_to(site, hold)),
        (signed_in(site, SENDER), f"/queue/{hold.id}"),
    ):
        assert not select(client.get(path), "[value=send]")
        assert "Someone else must decide" in problem(submit(client, path, decision="send", recipient=0))
    assert sink.deliveries == []
    submit(visitor(site), link_to(site, hold), decision="cancel", recipient=0)
    assert states(site, hold) == ["cancelled"]


def test_an_approver_decides_only_their_own_recipients(site):
    hold = make_hold(site, doubted(KATO), NEEDS_BOSS)
    link = link_to(site, hold, BOSS, Role.APPROVER)
    submit(visitor(site), link, decision="send", recipient=[0, 1])
    assert states(site, hold) == ["held", "held"]
    submit(visitor(site), link, decision="send", recipient=1)
    assert states(site, hold) == ["held", "released"]


def test_the_page_does_not_say_sent_until_the_relay_has_it(site, sink):
    hold = make_hold(site, doubted(KATO), doubted(MORI))
    client, link = visitor(site), link_to(site, hold)
    sink.refusals[KATO] = "550 5.1.1 No such user"
    refused = submit(client, link, decision="send", recipient=0)
    assert "refused" in problem(refused)
    assert "No such user" in refused.text
    sink.stop()
    assert "as soon as" in submit(client, link, decision="send", recipient=1).text
    assert states(site, hold) == ["refused", "releasing"]


def test_a_delay_says_when_it_ends_and_can_be_cancelled(site):
    hold = make_hold(site, doubted(KATO, decider=Decider.TIMER, delay_minutes=10))
    page = visitor(site).get(link_to(site, hold)).text
    assert "Goes out by itself" in page
    assert "goes back to its sender" not in page
    submit(visitor(site), link_to(site, hold), decision="cancel", recipient=0)
    assert states(site, hold) == ["cancelled"]


def test_erased_content_leaves_the_record(site):
    hold = make_hold(site)
    submit(visitor(site), link_to(site, hold), decision="cancel", recipient=0)
    with site.engine.begin() as connection:
        connection.execute(holds.bodies.delete())
    page = visitor(site).get(link_to(site, hold)).text
    assert "no longer kept" in page
    assert KATO in page


def test_with_single_sign_on_a_forwarded_link_opens_nothing(make_site):
    site = make_site(web={"sign_on_header": "X-Email", "trusted_proxies": ["192.0.2.1"]})
    accounts.add(site, BOSS, accounts.Role.ADMINISTRATOR, None)
    accounts.add(site, COLLEAGUE, accounts.Role.REVIEWER, None)
    hold = make_hold(site, login="tanaka@example.co.jp")
    senders = link_to(site, hold)
    postmasters = link_to(site, hold, "postmaster@example.co.jp", Role.ADMINISTRATOR)

    def opens(link, person, peer="192.0.2.1"):
        return KATO in visitor(site, peer).get(link, headers={"X-Email": person}).text

    assert opens(senders, SENDER.upper())
    assert opens(senders, "tanaka@example.co.jp")
    assert opens(postmasters, BOSS)
    assert not opens(senders, COLLEAGUE)
    assert not opens(senders, "")
    assert not opens(senders, SENDER, peer="192.0.2.2")
    assert not opens(postmasters, COLLEAGUE)
    assert not opens(postmasters, "tanaka@example.co.jp")
