import base64
import binascii
import random
from datetime import UTC, datetime

import pytest
from support.documents import HEAD, PNG, STAMP, containers, multipart, part, with_file

from sekisho.mail import isolation
from sekisho.mail.limits import Limits
from sekisho.mail.message import Mailbox, Obstacle
from sekisho.mail.reader import read_message

JIS = STAMP.encode("iso-2022-jp")


def word(label, data):
    return b"=?%b?B?%b?=" % (label, base64.b64encode(data))


def obstacles(raw, **limits):
    return [each.obstacle for each in read_message(raw, Limits(**limits)).unreadable]


def test_an_ordinary_message_is_read_without_a_child_process(monkeypatch):
    monkeypatch.setattr(isolation, "_take_child", None)
    forms = multipart(
        b"\r\nplain\r\ntext", b"Content-Type: text/html\r\n\r\n<p>a</p>b<b>c</b>", kind="alternative"
    )
    logo = b"Content-Type: image/png\r\nContent-ID: <1>\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    message = read_message(
        b"From: Sato <Sato@Example.co.jp>\r\nTo: a@b.example\r\nTo: c@b.example\r\nBcc: d@b.example\r\n"
        b"Subject: RE: Fwd:  New\r\n plan\r\nDate: Thu, 1 Jan 2026 09:00:00 JST\r\nMessage-Id: <3@x>\r\n"
        b"References: <1@x>\r\nIn-Reply-To: <2@x>\r\n"
        + multipart(forms, logo + base64.b64encode(PNG), part("a.txt", b"note"), boundary=b"=_b2")
    )
    assert message.sender == Mailbox("sato@example.co.jp", "Sato")
    assert message.recipients == ("a@b.example", "c@b.example", "d@b.example")
    assert (message.topic, message.references) == ("new plan", ("<1@x>", "<2@x>"))
    assert message.date == datetime(2026, 1, 1, tzinfo=UTC)
    assert (message.body, message.other_text, message.unreadable) == ("plain\ntext", "a\nbc", ())
    assert [(a.name, a.text, a.inline) for a in message.attachments] == [
        ("unnamed.png", "", True),
        ("a.txt", "note", False),
    ]


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        (
            b'"Kato, Jiro" <k@b.example>; Mori, A <m@b.example>',
            [("k@b.example", "Kato, Jiro"), ("m@b.example", "Mori, A")],
        ),
        (
            b"team: k@b.example (Kato), a..b.@docomo.ne.jp;",
            [("k@b.example", "Kato"), ("a..b.@docomo.ne.jp", "")],
        ),
        (b"undisclosed-recipients:;, <Undisclosed-Recipient:;>", []),
        (b'"x@y.example" <k@b.example>', [("k@b.example", "x@y.example")]),
        (JIS + b" <k@b.example>", [("k@b.example", STAMP)]),
        (word(b"utf-8", b"a, <b@c>") + b" <k@b.example>", [("k@b.example", "a, <b@c>")]),
        ("加藤@例え.jp".encode(), [("加藤@xn--r8jz45g.jp", "")]),
    ],
)
def test_address_lists(field, expected):
    assert [(box.address, box.name) for box in read_message(b"To: " + field + b"\n\n").to] == expected


@pytest.mark.parametrize(
    ("label", "data", "text"),
    [
        ("ISO-2022-JP", b"\x1b$B-!-j|b\x1b(I1\x1b(B", "①㈱髙ｱ"),
        ("iso-2022-jp", b"\x0e12\x0f \xb1\xb2 " + JIS + JIS, f"ｱｲ ｱｲ {STAMP}{STAMP}"),
        ("Shift_JIS", "①㈱髙ｱ～".encode("cp932"), "①㈱髙ｱ～"),
        ("cp932", STAMP.encode("cp932") + b"\xf8\x9f", f"{STAMP}\ue63e"),  # with docomo's emoji for sunshine
        ("euc-jp", STAMP.encode("euc_jp"), STAMP),
        ("iso-2022-jp", STAMP.encode("cp932"), STAMP),
        ("utf-8", b"x" * 500 + STAMP.encode("cp932"), "x" * 500 + STAMP),
        ("iso-8859-1", STAMP.encode(), STAMP),
        ("us-ascii", JIS, STAMP),
        ("no-such", STAMP.encode("euc_jp"), STAMP),
        ("", "élan Müller don’t".encode("cp1252"), "élan Müller don’t"),
        ("koi8-r", "секрет".encode("koi8-r"), "секрет"),
    ],
    ids=range(12),
)
def test_character_sets_as_they_are_really_labelled(label, data, text):
    assert read_message(b"Content-Type: text/plain; charset=%b\n\n%b" % (label.encode(), data)).body == text


@pytest.mark.parametrize(
    "subject",
    [
        word(b"ISO-2022-JP", "社".encode("iso-2022-jp"))
        + b"\r\n "
        + word(b"ISO-2022-JP", "外秘".encode("iso-2022-jp")),
        word(b"utf-8", STAMP.encode()[:4]) + b" " + word(b"utf-8", STAMP.encode()[4:]),
        word(b"cp932", STAMP.encode("cp932")),
        b"=?utf-8?q?=E7=A4=BE=E5=A4=96?=" + "秘".encode(),
        STAMP.encode("cp932"),
        JIS,
    ],
)
def test_subjects(subject):
    assert read_message(b"Subject: " + subject + b"\r\n\r\n").subject == STAMP


@pytest.mark.parametrize(
    "naming",
    [
        b'filename="%b.txt"' % word(b"ISO-2022-JP", JIS),
        b"filename*=ISO-2022-JP'ja'%1B%24B%3CR30Hk%1B%28B.txt",
        b"filename*1*=%BE%E5%A4%96%E7%A7%98;\r\n filename*0*=utf-8''%E7%A4; filename*2=\".txt\"",
        b'FileName="%b.txt"' % STAMP.encode("cp932"),
        b'filename="%b.txt"' % JIS,
    ],
)
def test_file_names(naming):
    (file,) = read_message(
        HEAD + multipart(b"Content-Disposition: attachment; %b\r\n\r\nx" % naming)
    ).attachments
    assert file.name == f"{STAMP}.txt"


@pytest.mark.parametrize(
    "content",
    [
        b"Content-Type: multipart/mixed; boundary=absent\n\n" + STAMP.encode(),
        b"Content-Type: multipart/mixed\n\n" + STAMP.encode(),
        multipart(b"\r\nhello") + STAMP.encode(),
        multipart(b"\r\nhello", STAMP.encode()).removesuffix(b"--=_b--\r\n"),
        multipart(
            b"\r\nhello", b"Content-Type: text/html\r\n\r\n<i hidden>" + STAMP.encode(), kind="alternative"
        ),
        STAMP.encode() + b" with no empty line before it",
        b"stray line\nContent-Transfer-Encoding: base64\n\n" + base64.b64encode(STAMP.encode()),
        b"Content-Type: text/plain; format=flowed; delsp=yes\n\n" + "社 \n外秘".encode(),
        b"Content-Transfer-Encoding: quoted-printable\n\n=E7=A4= \n=BE=E5=A4=96=E7=A7=98",
        b"Content-Transfer-Encoding: base64\n\nYQ==\n" + base64.b64encode(STAMP.encode() + b"!").rstrip(b"="),
        b"\nbegin 644 a.txt\n%b`\nend\n" % binascii.b2a_uu(STAMP.encode()),
        b"Content-Type: text/html\n\n" + b"<p>x" * 6000 + "<ruby>社<rt>しゃ</rt></ruby>外秘".encode(),
    ],
    ids=range(12),
)
def test_no_odd_structure_hides_text(content):
    message = read_message(HEAD + content)
    assert STAMP in "".join((message.body, message.other_text, *(file.text for file in message.attachments)))
    assert message.unreadable == ()


@pytest.mark.parametrize(
    ("content", "obstacle"),
    [
        (b"Content-Transfer-Encoding: base64\n\nYWJj\n*?*!\n", Obstacle.DAMAGED),
        (multipart(part("a.txt", b"abc")).replace(b'"=_b"', b"other"), Obstacle.DAMAGED),
        (b"Content-Type: message/partial; number=2\n\nYWJj", Obstacle.DAMAGED),
        (multipart(b"\r\nVersion: 1", kind="encrypted"), Obstacle.ENCRYPTED),
        (b"\n-----BEGIN PGP MESSAGE-----\n\nhQEM\n", Obstacle.ENCRYPTED),
        (multipart(*[b"\r\nx"] * 10_000), Obstacle.LIMIT),
        (
            b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(1000)),
            Obstacle.LIMIT,
        ),
        (b"Content-Type: message/rfc822\n\n" * 1000, Obstacle.LIMIT),
        (b"X-Long: " + b"x" * 2**20 + b"\n\nbody", Obstacle.LIMIT),
    ],
    ids=range(9),
)
def test_what_cannot_be_inspected_is_said(content, obstacle):
    assert obstacles(HEAD + content) == [obstacle]


def test_a_message_over_the_size_limit_keeps_its_header():
    message = read_message(with_file("a.txt", bytes(5000)), Limits(message_bytes=1000))
    assert (message.subject, message.unreadable[0].obstacle) == ("Plans", Obstacle.LIMIT)


@pytest.mark.parametrize("identifier", [b"Message-ID: <1@x>\r\n", b""])
def test_the_key_is_the_same_on_the_wire_and_in_the_sent_folder(identifier):
    raw = identifier + HEAD + b"\r\nHello\r\n"
    key = read_message(b"Received: by mail\r\n" + raw).key
    assert read_message(b"Bcc: a@b.example\n" + raw.replace(b"\r", b"")).key == key
    assert read_message(raw.replace(b"Plans", b"Other")).key != key


@pytest.mark.parametrize(
    ("head", "automatic", "bulk"),
    [
        (b"Subject: Automatic replies are off\nAuto-Submitted: no", False, False),
        (b"Auto-Submitted: auto-replied", True, True),
        (b"Auto-Submitted: auto-generated", False, True),
        (b"Content-Type: multipart/report; report-type=disposition-notification", True, False),
        (b"From: MAILER-DAEMON@example.co.jp", True, False),
        ("Subject: 自動応答: 会議".encode(), True, False),
        (b"From: a@b.example\nContent-Type: text/calendar; method=REPLY", True, False),
        (b"List-Id: <news.example>", False, True),
    ],
)
def test_mail_that_programs_made(head, automatic, bulk):
    message = read_message(head + b"\n\nx")
    assert (message.automatic, message.bulk) == (automatic, bulk)


def test_mangled_mail_never_raises_and_gives_only_valid_text():
    rng = random.Random(3)
    samples = [raw for raw in containers().values() if len(raw) < 1500]
    splinters = [
        b"=?",
        b"?=",
        b"\x1b$B",
        b"\xff",
        b"\0",
        b'"',
        b"<",
        b";",
        b"\n",
        b"*0*=",
        b"=?utf-7?q?+2AA-?=",
        b"\nDate: 1 Jan 1 99:0 +9999",
    ]
    for _ in range(1500):
        raw = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(raw))
            raw[at : at + rng.randint(0, 4)] = rng.choice(splinters)
        message = read_message(bytes(raw))
        "".join(
            (message.subject, message.body, *(file.name + file.text for file in message.attachments))
        ).encode()
        assert len(message.key) == 32
