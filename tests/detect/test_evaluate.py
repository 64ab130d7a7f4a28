import random
import re
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

import numpy as np
import pytest
from support.prose import examples, text

from sekisho.detect.evaluate.outcomes import REAL, Outcomes
from sekisho.detect.evaluate.replay import RULES, Tally, replay
from sekisho.detect.evaluate.report_words import Words
from sekisho.detect.evaluate.schedule import Schedule
from sekisho.detect.record import DAY
from sekisho.detect.train.slips import KINDS
from sekisho.errors import SekishoError
from sekisho.settings import Settings

SETTINGS = Settings(domains=["example.co.jp"])
TOPICS = ["alpha.example", "beta.example", "gamma.example", "kato@gmail.com"]
HOSTILE = "<script>alert(1)</script> \x1b[2J"


def daily(count, each_day=20):
    return [(i // each_day * DAY, e) for i, e in enumerate(examples(TOPICS, count, random.Random(0)))]


def write_archive(path, count, domains=("example.co.jp", *TOPICS[:3]), hours=3, slip=None):
    rng = random.Random(0)
    with path.open("wb") as mbox:
        for i in range(count):
            domain = domains[i % len(domains)]
            message = EmailMessage()
            message["From"] = f"{rng.choice(['sato', 'ito'])}@example.co.jp"
            message["To"] = "kato@alpah.example" if i == slip else f"kato@{domain}"
            message["Date"] = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=hours * i)
            message["Message-ID"] = f"<{i}@example.co.jp>"
            message["Subject"] = HOSTILE if i == slip else text(domain, rng, 4)
            message.set_content(text(domain, rng))
            mbox.write(b"From - Mon Jan  1 00:00:00 2024\n" + bytes(message) + b"\n")
    return path


def test_pairs_are_counted_as_the_paper_does():
    result = replay(daily(400), SETTINGS, Schedule(10 * DAY, 2, 4), 2)
    assert (result.classes, result.sizes, result.messages) == ((*TOPICS[:2], "ω"), (90, 90, 180), 160)
    for rule in RULES:
        assert (result.tally(rule).sent, result.tally(rule).unsent) == (160, 320)
        assert result.tally(rule).recall > 0.95
        assert result.tally(rule).fallout < 0.25


def test_a_cycle_is_judged_before_it_is_learned():
    result = replay(daily(40), SETTINGS, Schedule(0, 1, 2), 3)
    assert result.tally("paper", slice(1)) == Tally(60, 60, 20, 20)
    assert result.tally("paper", slice(1, 2)).fallout < 0.2


def test_a_class_without_any_mail_is_not_counted():
    mail = [(date, each) for date, each in daily(80) if each.organizations != ("kato@gmail.com",)]
    assert (
        replay(mail, SETTINGS, Schedule(DAY, 1, 2), 3).tally("paper", classes=slice(-1, None)).recall is None
    )


def test_later_mail_changes_no_earlier_result():
    mail = daily(400)
    swapped = [(date, type(e)(mail[i - 1][1].content, e.organizations)) for i, (date, e) in enumerate(mail)]
    one, other = (
        replay(m, SETTINGS, Schedule(10 * DAY, 2, 5), 2) for m in (mail, mail[:280] + swapped[280:])
    )
    np.testing.assert_array_equal(one.counts[:, :2], other.counts[:, :2])
    assert other.tally("best", slice(2, 3)).fallout > 0.4


def test_the_default_schedule_fits_the_archive():
    year = [day * DAY for day in range(365)]
    assert Schedule.fitting(year, None, None, 16) == Schedule(252 * DAY + 1, 7, 16)
    short = Schedule.fitting(year[:12], None, None, 16)
    assert (short.cycle(year[3]) < 0, short.cycle(year[4]), short.cycle(year[11])) == (True, 0, 15)
    wrong_clock = [*sorted(year * 4), 9000 * DAY]
    assert Schedule.fitting(wrong_clock, None, None, 16).cycle(year[-1]) == 15
    assert Schedule.fitting(year, 350 * DAY, None, 16).cycles == 3
    with pytest.raises(SekishoError, match="same date"):
        Schedule.fitting([5.0] * 10, None, None, 16)


def test_shares_are_cut_on_real_mail_and_ties_pass():
    risks = np.array([*np.arange(100) / 100, 0.985, 0.98, 0.5, 1.0])
    outcomes = Outcomes(np.array([REAL] * 100 + ["a", "a", "a", "b"]), risks, risks > 0.9)
    assert [outcomes.share(kind, 0.01) for kind in (REAL, "a", "b", None)] == pytest.approx(
        [0.01, 1 / 3, 1, 2 / 3]
    )
    assert outcomes.share("a") == pytest.approx(2 / 3)


def test_a_rare_kind_does_not_sway_the_mean():
    kinds = np.array([REAL] * 5 + ["common"] * 30 + ["rare"])
    assert Outcomes(kinds, np.zeros(36), kinds == "common").share(None) == 1


def test_every_kind_of_mistake_has_a_name_in_both_languages():
    assert all(Words("en")[kind] != Words("ja")[kind] for kind in KINDS)


def test_the_command_reports_and_leaves_the_site_alone(site, cli, tmp_path):
    archive = write_archive(tmp_path / "sent.mbox", 900, slip=885)
    before = {path: path.read_bytes() for path in site.home.rglob("*") if path.is_file()}
    done = cli("--home", site.home, "evaluate", "--json", "--cycles", 2, "--organizations", 3, archive)
    (result,) = done.json
    report = site.home / "reports" / "evaluation.html"
    assert {p: p.read_bytes() for p in site.home.rglob("*") if p.is_file() and p != report} == before
    assert result["overall"]["paper"]["recall"] > 0.9
    assert sorted(row["organization"] for row in result["organizations"]) == [*TOPICS[:3], "ω"]
    assert result["detectors"]["combined"]["mean"]["at_false_holds"]["0.05"] > 0.8
    assert result["detectors"]["cascade"]["real"]["count"] == result["messages"]
    assert "kato@alpah.example" in [suspect["address"] for suspect in result["suspects"]]
    page = report.read_text()
    assert page.count("<svg") == 3
    assert "&lt;script&gt;" in page
    assert not re.search(r'<script|\b(src|href)="[^#]', page)
    assert report.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("domains", [TOPICS[:1], ["gmail.com"], TOPICS[:2]])
def test_a_tiny_archive_in_japanese(make_site, cli, tmp_path, domains):
    archive, report = write_archive(tmp_path / "sent.mbox", 3, domains), tmp_path / "評価.html"
    done = cli("--home", make_site(language="ja").home, "evaluate", archive, "--report", report)
    assert done.status == 0
    assert "論文の規則" in done.out
    assert "過剰検出率" in report.read_text()


@pytest.mark.parametrize(
    ("archive", "options", "cause"),
    [
        ({"count": 0}, [], "no sent mail"),
        ({"count": 9, "hours": 0}, [], "same date"),
        ({"count": 9, "domains": ["example.co.jp"]}, [], "no message has an outside recipient"),
        ({"count": 12}, ["--start", "2030-01-01"], "between 2024-01-01 and 2024-01-02"),
        ({"count": 9}, ["--start", "April"], "not a date"),
        ({"count": 9}, ["--report", "sent.mbox"], "must name an .html file"),
        ({"count": 9}, ["--report", "missing/report.html"], "cannot write"),
        ({"count": 9}, ["missing.mbox"], "missing.mbox"),
    ],
)
def test_bad_input_is_one_clear_line(site, cli, tmp_path, monkeypatch, archive, options, cause):
    monkeypatch.chdir(tmp_path)
    done = cli("--home", site.home, "evaluate", write_archive(tmp_path / "sent.mbox", **archive), *options)
    assert (done.status, done.out) == (1, "")
    assert cause in done.err.splitlines()[-1]
    assert not list(site.home.glob("reports/*"))


def test_undated_mail_is_refused_and_not_replayed_by_the_time_of_reading(site, cli, tmp_path):
    path = write_archive(tmp_path / "sent.mbox", 9)
    path.write_bytes(re.sub(rb"(?m)^Date: .*\n", b"", path.read_bytes()))
    done = cli("--home", site.home, "evaluate", path)
    assert (done.status, "usable Date" in done.err) == (1, True)
