import random
from email.message import EmailMessage

import numpy as np
import pytest
from support.spam import mail

from sekisho.spam.markup import without_markup
from sekisho.spam.text import MAX_BODY_CHARACTERS, Text, read_text
from sekisho.spam.tokens import AT_SIGNS, AT_SPACES, Tokens, Vocabulary


def words(text, kinds=AT_SPACES, **options):
    tokens = Tokens.of([text], kinds, **options)
    return [tokens.phrase(k, k + 1) for k in range(len(tokens.hashes))]


def body(raw):
    return words(read_text(raw).without_headers())


def test_words_split_two_ways():
    text = Text(b"to: a", b"", b"Free!!! $5")
    assert words(text) == ["to:", "a", "Free!!!", "$5"]
    assert words(text, AT_SIGNS, header_pairs=True) == ["to", "to:", ":", ": a", "a", "Free", "!!!", "$", "5"]


def test_case_does_not_make_another_word_but_the_zone_does():
    known = Vocabulary.of(Tokens.of([Text(b"", b"", b"free !!!")], AT_SIGNS))
    numbers = known.numbers(Tokens.of([Text(b"free", b"", b"FREE free !!!!!! other")], AT_SIGNS))
    assert (numbers == len(known) - 1).tolist() == [True, False, False, False, True]
    assert numbers[1] == numbers[2] != numbers[3]


def test_every_known_word_gets_its_own_number():
    def tokens(numbers):
        return Tokens.of([Text(b"", b"", b" ".join(b"%d" % n for n in numbers))], AT_SPACES)

    known = Vocabulary.of(tokens(range(5000)))
    numbers = known.numbers(tokens(range(10_000)))
    assert len(np.unique(numbers[:5000])) == 5000
    assert ((numbers == len(known) - 1) == (np.arange(10_000) >= 5000)).all()


@pytest.mark.parametrize(
    ("html", "visible"),
    [
        ("<P>one</P><p>two&nbsp;three", "one two three"),
        ("vi<!-- x > y -->agra", "viagra"),
        ("<STYLE>p {a: b}</STYLE><script>if (a<b) c</script>text", "text"),
        ('<a href="https://shop.example/buy?id=1">here</a>', "shop.example here"),
        ("1 < 2 and 3 > 2", "1 < 2 and 3 > 2"),
        (" " * 50_000 + "padded", "padded"),
        ("text<!-- never closed", "text"),
        ("text<", "text<"),
    ],
    ids=range(8),
)
def test_markup(html, visible):
    assert without_markup(html, 100).strip() == visible


@pytest.mark.parametrize("charset", ["iso-2022-jp", "shift_jis", "euc-jp"])
def test_japanese_reads_the_same_in_each_character_set(charset):
    assert body(mail("spam", 1, "ja", charset)) == body(mail("spam", 1, "ja"))


def test_japanese_is_split_into_words_across_a_wrapped_line():
    assert body("\n★無料登\n録ＦＲＥＥ".encode()) == ["★", "無料", "登録", "free"]


def test_a_raw_shift_jis_subject():
    raw = "Subject: 無料で登録できます\nContent-Type: text/plain; charset=shift_jis\n\n".encode("cp932")
    assert body(raw)[:3] == ["無料", "で", "登録"]


def test_line_ends_do_not_matter():
    raw = b"Received: from a\n\tby b; Mon, 4 Jan 2021 09:00:00 +0900\n" + mail("ham", 1, "ja")
    assert words(read_text(raw.replace(b"\n", b"\r\n"))) == words(read_text(raw))


def test_marks_of_other_filters_and_dates_are_not_read():
    marks = b"X-Spam-Flag: YES\nX-Sekisho-Spam: yes\nStatus: RO\nDate: Mon, 4 Jan 2021 09:00:00 +0900\n"
    assert read_text(marks + mail("spam", 1)) == read_text(mail("spam", 1))
    assert read_text(b"Received: from a by b; Mon, 4 Jan 2021\n\n").route == b"received: from a by b"


def test_the_alternative_that_is_shown_comes_first_and_attachments_are_names():
    message = EmailMessage()
    message.set_content("harmless " * MAX_BODY_CHARACTERS)
    message.add_alternative("<b>&#99;asino</b>", subtype="html")
    assert body(bytes(message))[0] == "casino"
    message.clear_content()
    message.set_content("see")
    message.add_attachment(b"MZ", "application", "octet-stream", filename="prize.exe")
    assert body(bytes(message)) == ["see", "prize.exe"]


@pytest.mark.parametrize(
    "raw",
    [
        b"Content-Type: multipart/mixed; boundary=never\n\ncasino",
        b"Content-Transfer-Encoding: base64\n\ncasino !!! =",
        b"Content-Type: text/html\n\ncasino &#" + b"9" * 6000 + b";",
        b"Content-Type: text/plain; charset=nonsense\n\ncasino \xff\xfe",
        b"Content-Type: text/nonsense\n\ncasino",
        b"Content-Type: message/rfc822\n\n" * 2000 + b"\ncasino",
    ],
    ids=range(6),
)
def test_broken_mail_is_read_as_far_as_it_can_be(raw):
    text = read_text(raw)
    assert text.body.strip()
    assert b"casino" in text.body or raw.count(b"rfc822") > 1


def test_damage_never_raises_and_the_text_stays_bounded():
    rng = random.Random(0)
    for number in range(300):
        raw = bytearray(mail("spam", number, "ja", rng.choice(["utf-8", "iso-2022-jp", "shift_jis"])))
        for _ in range(8):
            raw[rng.randrange(len(raw))] = rng.randrange(256)
        assert words(read_text(bytes(raw)))
    assert len(read_text(b"\n" + b"word " * 1_000_000).body) <= MAX_BODY_CHARACTERS
