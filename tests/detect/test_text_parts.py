import pytest

from sekisho.detect.signals.greeting import greeted
from sekisho.detect.signals.names import COMPANY_FITS, NAME_FITS, names_of
from sekisho.detect.signals.quoting import addresses_in, split
from sekisho.text.words import normalize


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Dear Mr. Okonkwo,\nThe papers are ready.", ["okonkwo"]),
        ("Hi Astrid,", ["astrid"]),
        ("Good morning, Priya!", ["priya"]),
        ("Tom and Amy:\nsee below", ["tom", "amy"]),
        ("Carlos -\nthe truck is late", ["carlos"]),
        ("\n\n  John, the truck is late.", ["john"]),
        ("Hi all,", []),
        ("Thanks!", []),
        ("Well, that went badly.", []),
        ("The truck will be at your gate by five.", []),
        ("", []),
        ("加藤様\n\nお世話になっております。", ["加藤"]),
        ("加藤　様", ["加藤"]),
        ("森さん、お疲れさまです。", ["森"]),
        ("青葉食品株式会社\n加藤様", ["青葉", "食品", "加藤"]),
        ("株式会社北野建設 御中", ["北野", "建設"]),
        ("山田先生", ["山田"]),
        ("Kato-san,", ["kato"]),
        ("各位", []),
        ("ご担当者様", []),
        ("お疲れ様です。", []),
        ("仕様を変更しました", []),
        ("お世話になっております。加藤様にもお伝えください。", []),
    ],
)
def test_greetings(text, names):
    assert greeted(normalize(text), text) == names


@pytest.mark.parametrize(
    ("name", "address", "display_name", "fit"),
    [
        ("astrid", "astrid.berg@north.example", "", NAME_FITS),
        ("smith", "jsmith@north.example", "", NAME_FITS),
        ("bob", "robert.hale@north.example", "", NAME_FITS),
        ("加藤", "k123@north.example", "加藤 誠", NAME_FITS),
        ("northwind", "info@northwind.example", "", COMPANY_FITS),
        ("priya", "astrid.berg@north.example", "Astrid Berg", 0),
        ("森", "k123@north.example", "加藤 誠", 0),
    ],
)
def test_a_greeting_against_an_address(name, address, display_name, fit):
    assert names_of(address, display_name).greeting_fit([name]) == fit


@pytest.mark.parametrize(
    ("quote", "audience", "forwarded"),
    [
        ("On Mon, 3 Mar 2025 at 10:00, Kato <kato@a.example> wrote:\n> old words", [], False),
        ("On Mon, 3 Mar 2025 at 10:00, Kato <kato@a.example>\nwrote:\n> old words", [], False),
        (
            "-----Original Message-----\nFrom: Kato <kato@a.example>\nSent: Monday\nTo: sato@b.example\n"
            "Cc: mori@a.example\nSubject: Prices\n\nold words from ito@c.example",
            ["sato@b.example", "mori@a.example"],
            False,
        ),
        (
            "---------- Forwarded message ---------\nFrom: Kato <kato@a.example>\nTo: sato@b.example\n"
            "Subject: Prices\n\nold words",
            ["sato@b.example"],
            True,
        ),
        ("2025年3月3日(月) 10:00 加藤 <kato@a.example>:\n> old words", [], False),
        ("2025/03/03 10:00、加藤 <kato@a.example>のメール:\n\n> old words", [], False),
        ("加藤 <kato@a.example> さんは書きました:\n＞ old words", [], False),
        (
            "差出人： 加藤 <kato@a.example>\n送信日時： 2025年3月3日\n"
            "宛先： sato@b.example\n件名： 見積\n\nold words",
            ["sato@b.example"],
            False,
        ),
    ],
)
def test_quotations(quote, audience, forwarded):
    parts = split(normalize(f"New words.\n\n{quote}"))
    assert parts.fresh.strip() == "new words."
    assert "old words" in parts.quoted
    assert addresses_in(parts.author) == ["kato@a.example"]
    assert (addresses_in(parts.audience), parts.forwarded) == (audience, forwarded)


def test_a_message_that_quotes_nothing_is_all_fresh():
    text = "we ship from osaka to oslo, and 3 > 2."
    assert (split(text).fresh, split(text).quoted) == (text, "")
