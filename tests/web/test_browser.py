"""The pages in real Chromium."""

import re
from email import message_from_bytes, policy

import pytest
from support.console import PASSWORD, sign_in_browser
from support.gateway import Serve, send
from support.held_mail import doubted, link_to, make_hold, states
from support.postfix import Postfix, is_listening
from support.sink import free_port, wait_until

from sekisho.demo.company import Company, write_mbox
from sekisho.detect.train.training import train
from sekisho.store import accounts, audit

PHONE = {"width": 360, "height": 740}


def text_of(delivery):
    return message_from_bytes(delivery.raw, policy=policy.default).get_body().get_content()


def test_a_sender_decides_on_a_phone_behind_postfix(chromium, make_site, sink, tmp_path):
    company, port = Company(domain="example.co.jp"), free_port()
    right, released, cancelled = (
        "mori@aoba-foods.example",
        "saito@fuji-tax.example",
        "kato@kitano-kensetsu.example",
    )
    letter = company.letter("sato", [cancelled, right], [released], about="aoba-foods.example")
    sender = letter.envelope.sender
    with Postfix(sink.port, "filter") as postfix:
        gateway = {**postfix.gateway, "web": f"127.0.0.1:{port}", "workers": 1}
        site = make_site(
            language="ja",
            gateway=gateway,
            training={"processes": 1},
            web={"public_url": f"http://127.0.0.1:{port}"},
        )
        train(site, [write_mbox(tmp_path / "sent.mbox", company.sent_mail())])
        with Serve(site):
            assert send(postfix.port, letter.envelope.recipients, letter.raw, sender)[0] == 250
            notice = text_of(sink.wait_for(sender)[0])
            assert released in notice
            assert cancelled in notice
            wait_until(lambda: is_listening(port))

            page = chromium.new_page(locale="ja", viewport=PHONE, java_script_enabled=False)
            page.set_default_timeout(120_000)
            page.goto(re.search(r"http://\S+", notice)[0])
            page.click("text=選んだ宛先へ送信する")
            assert "何も変更していません" in page.inner_text("[role=alert]")
            assert not sink.to(released)
            page.check(f"label:has(strong:text-is('{released}')) input")
            page.click("text=選んだ宛先へ送信する")
            assert "送信しました" in page.inner_text("[role=status]")
            page.check(f"label:has(strong:text-is('{cancelled}')) input")
            page.click("text=選んだ宛先への送信を取り消す")
            assert page.inner_text("h1") == "確認が必要な宛先はありません"

            assert cancelled in text_of(sink.wait_for(sender, 2)[1])
            wait_until(lambda: not postfix.queued())
    assert [len(sink.to(address)) for address in (right, released, cancelled)] == [1, 1, 0]
    assert sink.to(released)[0].raw.endswith(letter.raw)


@pytest.mark.parametrize("language", ["en", "ja"])
def test_no_page_overflows_a_phone_or_breaks_the_content_policy(chromium, serve_pages, site, language):
    long = "W" * 200 + "<script>document.title='run'</script>"
    hold = make_hold(site, doubted("w" * 64 + "@beta.example"), subject=long, body=long, name=long, file=long)
    audit.record(site, long, "viewed", detail=long)
    accounts.add(site, "admin", accounts.Role.ADMINISTRATOR, PASSWORD)
    address, complaints = serve_pages(site), []
    page = chromium.new_page(locale=language, viewport=PHONE)
    page.on("console", lambda entry: complaints.append(entry.text))
    sign_in_browser(page, address)
    for path in ("/queue", f"/queue/{hold.id}", "/overview", "/monitor", "/audit", link_to(site, hold)):
        page.goto(address + path)
        assert page.url.endswith(path)
        assert page.title().endswith("Sekisho")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path
    assert complaints == []


def test_the_enter_key_decides_nothing(chromium, serve_pages, site):
    hold = make_hold(site)
    accounts.add(site, "admin", accounts.Role.ADMINISTRATOR, PASSWORD)
    page = chromium.new_page(locale="en")
    sign_in_browser(page, serve_pages(site))
    page.click("text=Quotation")
    page.check("[name=recipient]")
    page.fill("[name=note]", "checked by phone")
    page.press("[name=note]", "Enter")
    page.click("[value=send]")
    page.wait_for_selector("[role=status]")
    assert states(site, hold) == ["released"]
