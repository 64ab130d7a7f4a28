import random
import unicodedata

import pytest

from sekisho.text.hashes import hash_words
from sekisho.text.keywords import Keywords
from sekisho.text.words import normalize, words

KEYWORDS = Keywords(["社外秘", "極秘", "Internal use only", "マル秘", "NDA"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, World_2!", "hello world 2"),
        ("Ｑ３のﾚﾎﾟｰﾄをreviewします。", "q3 の レポート を review し ます"),
        ("明日の会\r\n議", "明日 の 会議"),
        ("会議\0資料" + " " * 80_000 + "確認", "会議 資料 確認"),
        ("Straße naïve हिन्दी 한국어", "strasse naïve हिन्दी 한국어"),
    ],
    ids=range(5),
)
def test_words(text, expected):
    assert words(text) == expected.split()


def test_a_huge_run_of_japanese_loses_nothing():
    assert "".join(words("ア" * 30_000)) == "ア" * 30_000


def test_normalizing_in_stretches_equals_normalizing_the_whole():
    rng = random.Random(1)
    for _ in range(3000):
        text = "".join(rng.choices("aEかハｶﾞﾟ\u3099\u0301\u0323①㈱髙、ー　\n\u1100\u1161ß", k=8))
        assert normalize(text) == unicodedata.normalize("NFKC", text).casefold()


def test_hashes_are_fixed_and_depend_on_the_word_alone():
    def reference(word):
        state = 0xCBF29CE484222325
        for byte in word.encode():
            state = (state ^ byte) * 0x100000001B3 % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    assert hash_words(["a", "", "会議"]).tolist() == [reference("a"), reference(""), reference("会議")]
    assert hash_words(["a\0b", "c"])[1] == reference("c")
    assert len(hash_words([])) == 0


@pytest.mark.parametrize(
    ("text", "keyword"),
    [
        ("【社外秘】資料", "社外秘"),
        ("社 外 秘", "社外秘"),
        ("取扱　社　外　秘　資料", "社外秘"),
        ("社\n\n外\n\n秘", "社外秘"),
        ("これは社\r\n> > 外秘です", "社外秘"),
        ("先日の打ち合わせでお渡しいたしました資料はすべて社外\n秘書類です", "社外秘"),
        ("\ufa4c\u200b外秘", "社外秘"),
        ("ﾏﾙ秘", "マル秘"),
        ("ＩＮＴＥＲＮＡＬ　ＵＳＥ　ＯＮＬＹ", "Internal use only"),
        ("for internal\n> use\xa0only.", "Internal use only"),
        ("inter-\nnal use only", "Internal use only"),
        ("I N T E R N A L   U S E   O N L Y", "Internal use only"),
        ("plan_Internal-Use_only.xlsx", "Internal use only"),
        ("これはNDAの対象", "NDA"),
    ],
)
def test_a_keyword_is_found_however_it_is_written(text, keyword):
    assert KEYWORDS.find(text) == [keyword]


@pytest.mark.parametrize(
    "text",
    [
        "北極 秘境の旅",
        "営業：積極\n秘書：山田",
        "社外 秘密保持契約",
        "社外。秘",
        "Monday's agenda",
        "ndaa and a",
        "n da",
        "It is internal. Use only this one.",
        "internal use onlyish",
    ],
)
def test_ordinary_text_is_no_hit(text):
    assert KEYWORDS.find(text) == []


def test_a_keyword_at_the_end_of_a_large_text_and_after_near_misses():
    assert KEYWORDS.find("北極 秘境。" * 50 + "会議の資料です。\n" * 200_000 + "極 秘") == ["極秘"]


def test_any_keyword_finds_itself():
    rng = random.Random(2)
    for _ in range(500):
        keyword = "".join(rng.choices("aZé秘ガ1 -_.*(\\[㊙", k=rng.randint(1, 5)))
        if keyword.strip():
            assert Keywords([keyword]).find(f"« {keyword} »") == [keyword]
