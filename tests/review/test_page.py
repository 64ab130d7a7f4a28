from support.collection import EVIDENCE, records, write_table
from support.console import PASSWORD, select, sign_in_browser, signed_in, visitor

from sekisho.store import accounts
from sekisho.store.accounts import Role


def form(page):
    return {each.attributes["name"]: each.attributes["value"] for each in select(page, "#decide input")}


def test_the_page_needs_a_login(site, case):
    for path in ("/review", "/review/case", "/review/case/original?row=0"):
        assert visitor(site).get(path).url.path == "/login"


def test_a_reload_keeps_the_document_and_a_second_reviewer_gets_another(site, case, review):
    sato, kato = (signed_in(site, name, Role.REVIEWER) for name in ("sato", "kato"))
    first = form(sato.get("/review/case"))
    other = form(kato.get("/review/case"))
    assert other["row"] != first["row"]
    kato.post("/review/case", data={**other, "action": "relevant"})
    assert form(sato.get("/review/case"))["row"] == first["row"]
    refused = sato.post("/review/case", data={**first, "row": other["row"], "action": "irrelevant"})
    assert "Their decision stands" in refused.text
    for wrong in ({"row": "120"}, {"row": "-1"}, {"action": "sample"}, {"csrf": ""}):
        assert sato.post("/review/case", data={**first, "action": "relevant", **wrong}).is_client_error
    assert review("status", "case", "--json").json[0]["read"] == 3


def test_text_stays_text_and_the_original_is_a_download(site, review, tmp_path):
    odd = {"id": "<i>", "title": "<b>bold</b>", "text": "<script>zebra</script>", "label": 0}
    review("create", "調査", write_table(tmp_path / "t.csv", [odd, *records()]), "--search", "zebra")
    client = signed_in(site)
    page = client.get(select(client.get("/review"), "td a")[0].attributes["href"])
    assert not select(page, "article script, article b, article i")
    assert select(page, "article pre")[0].text() == odd["text"]
    download = client.get(select(page, "article a")[0].attributes["href"])
    assert download.headers["content-disposition"].startswith("attachment")
    assert download.json()["text"] == odd["text"]


def test_an_administrator_draws_a_sample_with_no_marks_and_may_cancel_it(site, case):
    client = signed_in(site)
    page = client.post("/review/case", data={**form(client.get("/review/case")), "action": "sample"})
    assert "Validation sample" in page.text
    assert not select(page, "mark")
    page = client.post("/review/case", data={**form(page), "action": "cancel"})
    assert "Validation sample" not in page.text
    assert not select(page, "#recall")


def test_one_key_decides_and_one_undoes_in_a_browser(site, case, review, chromium, serve_pages):
    review("label", "case", "--relevant", "d8", "--relevant", "d16", "--relevant", "d24")
    accounts.add(site, "sato", Role.REVIEWER, PASSWORD)
    page = chromium.new_page()
    sign_in_browser(page, serve_pages(site), "sato")
    page.click("td a")

    def press(key):
        page.wait_for_load_state()
        with page.expect_navigation():
            page.keyboard.press(key)
        return page.inner_text("#progress")

    first = page.get_attribute("article", "data-id")
    assert set(page.locator("mark").all_inner_texts()) & set(EVIDENCE)
    assert press("r") == "5 relevant in 6 read, of 120"
    assert press("i") == "5 relevant in 7 read, of 120"
    assert len(page.get_attribute("polyline", "points").split()) == 8
    press("u")
    assert press("u") == "4 relevant in 5 read, of 120"
    assert page.get_attribute("article", "data-id") == first
