import csv
import io

import pytest
from support.console import select, signed_in, submit
from support.held import REASON, SENDER
from support.held_mail import doubted, link_to, make_hold, states

from sekisho.gateway import upkeep
from sekisho.store import audit, bypass, traffic
from sekisho.web import paging
from sekisho.web.overview import Chart

HOSTILE = (
    '=1+1<script>alert(1)</script><img src=x onerror="alert(1)">{{7*7}}{x}\x1b[2J\u202etxt.exe\r\nBcc: x'
)


def subjects(response):
    return [link.text() for link in select(response, ".subject a")]


def flag(site, subject, monitored):
    tally = traffic.Tally()
    tally.count("messages")
    tally.flag(traffic.Flagged(SENDER, "<1@x>", subject, [doubted("kato@beta.example").to_json()], monitored))
    tally.flush(site)


def test_the_queue_is_searched_filtered_and_paged(site, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    first, *_ = (make_hold(site, subject=text) for text in ("ＡＢＣ 見積", "100% done", "third"))
    client = signed_in(site)
    newest = client.get("/queue")
    assert subjects(newest) == ["third", "100% done"]
    assert REASON.en in newest.text
    assert subjects(client.get("/queue" + select(newest, "[rel=next]")[0].attributes["href"])) == [
        first.subject
    ]
    assert subjects(client.get("/queue?q=abc 見積")) == [first.subject]
    assert subjects(client.get("/queue?q=%25")) == ["100% done"]
    assert subjects(client.get("/queue?q=' OR 1=1 --")) == []
    assert subjects(client.get("/queue?page=" + "9" * 30)) == subjects(newest)
    submit(client, f"/queue/{first.id}", decision="cancel", recipient=0, note="asked by phone")
    assert subjects(client.get("/queue?q=abc")) == []
    assert subjects(client.get("/queue?state=cancelled")) == [first.subject]
    assert "asked by phone" in client.get("/audit", params={"hold": first.id}).text


def test_bulk_actions_touch_only_ticked_holds_and_report_the_rest(site, sink):
    made = [make_hold(site, doubted(f"n{number}@beta.example")) for number in range(4)]
    ids, client = [hold.id for hold in made], signed_in(site)
    assert len(select(client.get("/queue?tick=all"), "[name=hold][checked]")) == 4
    assert "Nothing was changed" in submit(client, "/queue", decision="send").text
    assert client.post("/queue", data={"decision": "send", "hold": ids}).status_code == 403
    after = submit(client, "/queue?tick=all", decision="cancel", hold=ids[0])
    assert not select(after, "[name=hold][checked]")
    report = submit(client, "/queue", decision="send", hold=[*ids[:3], "unknown"]).text
    assert "approved: 2" in report
    assert "as they were: 2" in report
    upkeep.run_due(site)
    assert [states(site, hold) for hold in made] == [["cancelled"], ["released"], ["released"], ["held"]]
    assert [len(sink.to(f"n{number}@beta.example")) for number in range(4)] == [0, 1, 1, 0]


def test_viewing_and_exporting_are_audited(site):
    hold, client = make_hold(site), signed_in(site)
    client.get(f"/queue/{hold.id}")
    rows = list(csv.DictReader(io.StringIO(client.get("/audit.csv").content.decode("utf-8-sig"))))
    assert [(row["actor"], row["action"], row["hold"]) for row in rows[:3]] == [
        ("admin", "exported", ""),
        ("admin", "viewed", hold.id),
        ("admin", "login", ""),
    ]
    assert len(client.get("/audit.csv?q=viewed " + hold.id).text.splitlines()) == 3


def test_monitor_mode_shows_what_would_have_been_held(make_site):
    site = make_site(mode="monitor")
    flag(site, "Stopped", monitored=True)
    flag(site, "Only flagged", monitored=False)
    page = signed_in(site).get("/monitor?kind=monitored").text
    assert all(text in page for text in ("Monitor mode is on", "Stopped", "Would have been held", REASON.en))
    assert "Only flagged" not in page


def test_the_overview_counts_what_happened(site):
    client = signed_in(site)
    assert "No model" in client.get("/overview").text
    for _ in range(4):
        flag(site, "Passing", monitored=False)
    cancelled, _ = make_hold(site), make_hold(site)
    submit(client, "/queue", decision="cancel", hold=cancelled.id)
    bypass.start(site, "cli:root", "disk full", 5)
    page = client.get("/overview?days=7")
    assert [tile.text() for tile in select(page, ".tiles strong")][:4] == ["4", "2", "1", "1"]
    for chart, today in (("messages", 4), ("held", 2), ("cancelled", 1)):
        bars = [int(bar.text().split()[-1]) for bar in select(page, f".chart.{chart} title")]
        assert (len(bars), sum(bars)) == (7, today)
    assert "disk full" in page.text


@pytest.mark.parametrize(("tallest", "top"), [(0, 2), (3, 4), (9, 10), (11, 12), (100, 100), (4100, 6000)])
def test_a_charts_scale_is_round_and_holds_its_tallest_bar(tallest, top):
    assert Chart("", ["a", "b"], [0, tallest]).top == top


def test_hostile_text_stays_text(site):
    recipient = doubted('"<b>x</b>"@beta.example', suggestion=HOSTILE, rule=HOSTILE)
    hold = make_hold(site, recipient, subject=HOSTILE, body=HOSTILE, name=HOSTILE, file=HOSTILE)
    flag(site, HOSTILE, monitored=True)
    audit.record(site, HOSTILE, "viewed", recipient=HOSTILE, detail=HOSTILE)
    client = signed_in(site)
    pages = [
        client.get(path)
        for path in (link_to(site, hold), f"/queue/{hold.id}", "/queue", "/audit", "/monitor")
    ]
    for page in pages:
        assert "<script>alert(1)</script>" in select(page, "main")[0].text()
    for page in (*pages, client.get("/audit", params={"q": HOSTILE, "hold": HOSTILE})):
        assert not select(page, "script, main img, b, [onerror]")
        assert not {"\x1b", "\u202e"} & set(page.text)
    cells = [cell for row in csv.reader(io.StringIO(client.get("/audit.csv").text)) for cell in row]
    assert any("1+1" in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith("=") or {"\x1b", "\n"} & set(cell)]
    submit(client, link_to(site, hold), decision="cancel", recipient=0)
    assert states(site, hold) == ["cancelled"]
