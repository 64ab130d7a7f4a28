import gzip
import io
import random
import re
import shutil
import struct
import subprocess
import zipfile

import pytest
from compressed_rtf import compress
from PIL import Image
from support import outlook
from support.documents import (
    HEAD,
    PNG,
    STAMP,
    document,
    multipart,
    part,
    password_zip,
    windows_zip,
    with_file,
    zipped,
)
from support.dovecot import make_certificate

from sekisho.mail.documents import read_document
from sekisho.mail.limits import MB, Limits
from sekisho.mail.message import Obstacle
from sekisho.mail.reader import read_message

LETTER = "本文 ヘッダー フッター コメント 脚注 図形"
PLACES = {
    **{f"letter.{end}": f"{LETTER} 透かし" for end in ("docx", "doc", "odt", "rtf")},
    **{f"book.{end}": "本文 ヘッダー フッター コメント 図形 非表示 名前" for end in ("xlsx", "xls", "ods")},
    **{f"slides.{end}": "本文 ノート コメント マスター" for end in ("pptx", "ppt", "odp")},
    "letter.pdf": LETTER,
}


def texts(name, data):
    files, unreadable = read_document(name, data)
    assert unreadable == ()
    return {file.name: file.text for file in files}


def office(**parts):
    return zipped({"[Content_Types].xml": "", **parts})


def scan():
    buffer = io.BytesIO()
    Image.new("L", (60, 80)).save(buffer, "PDF")
    return buffer.getvalue()


@pytest.mark.parametrize("name", PLACES)
def test_every_place_where_a_stamp_can_be_is_read_whatever_the_file_is_called(name):
    text = texts("renamed.jpg", document(name))["renamed.jpg"]
    assert set(re.findall(rf"(\w+){STAMP}", text)) == set(PLACES[name].split())
    assert ("4200" in text.split()) == name.startswith("book")


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (
            {"word/document.xml": "<w:t>社</w:t><w:rt><w:t>しゃ</w:t></w:rt><w:t a=''>外&#31192;</w:t>"},
            STAMP,
        ),
        ({"word/document.xml": "<w:delText>社外秘</w:delText>".encode("utf-16")}, STAMP),
        ({"xl/sharedStrings.xml": "<si><t>社外秘</t><rPh sb='0'><t>シャガイヒ</t></rPh></si>"}, STAMP),
        ({"xl/worksheets/s.xml": '<c t="s"><v>7</v></c><x:is><x:t>社外秘</x:t></x:is>'}, STAMP),
        (
            {"xl/worksheets/s.xml": '<headerFooter><oddHeader>&amp;R社&amp;"A,Bold"&amp;14外秘</oddHeader>'},
            STAMP,
        ),
        (
            {"word/a.xml": "", "docProps/custom.xml": "<property><vt:lpwstr>社外秘</vt:lpwstr></property>"},
            STAMP,
        ),
        (
            {"ppt/slides/slide1.xml": "<a:t>公開</a:t>", "ppt/slideLayouts/unused.xml": "<a:t>社外秘</a:t>"},
            "公開",
        ),
    ],
)
def test_office_xml_as_microsoft_writes_it(parts, expected):
    assert texts("a", office(**parts))["a"].strip() == expected


def test_no_cell_of_a_long_sheet_is_lost_or_cut():
    values = [STAMP * (number % 7) + str(number) for number in range(20_000)] + ["long" * 20_000, STAMP]
    sheet = "".join(f'<c t="s"><v>1</v></c><c t="str"><v>{value}</v></c>' for value in values)
    assert texts("a", office(**{"xl/worksheets/s.xml": sheet}))["a"].split() == values


def test_files_embedded_in_a_document():
    packaged = (
        b"\0\0\0\0\x02\0memo.txt\0C:\\memo.txt\0\0\0\x03\0\x02\0\0\0t\0" + struct.pack("<I", 4) + b"memo"
    )
    parts = {
        "word/embeddings/chart.xlsx": document("book.xlsx"),
        "word/embeddings/object.bin": outlook.compound_file({"\x01Ole10Native": packaged}),
    }
    found = texts("a.docx", office(**parts))
    assert STAMP in found["a.docx/chart.xlsx"]
    assert found["a.docx/object.bin/memo.txt"] == "memo"


@pytest.mark.parametrize(
    "text", ["To: Kato\nFrom: Sato\nClass: 社外秘\n\nHello", "log\x01" + "line\n" * 30 + STAMP]
)
def test_text_that_looks_like_something_else_is_read_whole(text):
    assert texts("memo", text.encode()) == {"memo": text}


def test_a_pdfs_stamps_fields_and_files():
    def stream(data, more=""):
        return f"<</Length {len(data)}{more}>>stream\n{data}\nendstream"

    box = "/Rect[0 0 200 50]"
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R/Names<</EmbeddedFiles<</Names[(a)<</F(a.txt)/EF<</F 5 0 R>>>>]>>>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]/Annots[<</Subtype/Stamp{box}/AP<</N 4 0 R>>>>"
        f"<</Subtype/Widget{box}/FT/Tx/T(f)/V(typed)>>"
        f"<</Subtype/FileAttachment{box}/FS<</F(b.txt)/EF<</F 5 0 R>>>>>>]>>",
        stream("BT /F 12 Tf 5 5 Td (stamped) Tj ET", f"/Subtype/Form/BBox[0 0 200 50]{font}"),
        stream("inside"),
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    found = texts("p", f"%PDF-1.7\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode())
    assert set(found.pop("p").split()) == {"typed", "stamped"}
    assert found == {"p/a.txt": "inside", "p/b.txt": "inside"}


def test_members_are_named_by_their_path():
    found = texts("a.zip", zipped({"b.zip": windows_zip("表/一覧.txt", b"x"), "__MACOSX/._b.zip": b"\0\5"}))
    assert list(found)[:3] == ["a.zip", "a.zip/b.zip", "a.zip/b.zip/表/一覧.txt"]


@pytest.mark.parametrize(
    "properties",
    [
        {0x1009: compress(rb"{\rtf1\ansi\ansicpg932 {\*\generator x;}\'8e\'d0\'8aO\u31192?}")},
        {0x3FDE: 50220, 0x1013: b"<p>" + STAMP.encode("iso-2022-jp")},
        {0x1000: (0x1E, STAMP.encode("cp932") + b"\0")},
    ],
)
def test_the_bodies_of_outlook(properties):
    assert texts("a", outlook.winmail(properties)) == texts("a", outlook.msg(properties)) == {"a": STAMP}


@pytest.mark.parametrize(
    ("name", "data", "obstacle"),
    [
        ("a.zip", password_zip("a.txt"), Obstacle.ENCRYPTED),
        ("a.pdf", document("locked.pdf"), Obstacle.ENCRYPTED),
        (
            "a.xlsx",
            outlook.compound_file({"EncryptionInfo": b"1", "EncryptedPackage": b"2"}),
            Obstacle.ENCRYPTED,
        ),
        ("a.xls", outlook.compound_file({"Workbook": struct.pack("<HH6x", 0x2F, 6)}), Obstacle.ENCRYPTED),
        (
            "a.doc",
            outlook.compound_file({"WordDocument": struct.pack("<2xH6xH", 0xC1, 0x100)}),
            Obstacle.ENCRYPTED,
        ),
        (
            "a.odt",
            zipped({"mimetype": "", "content.xml": "?", "META-INF/manifest.xml": "encryption-data"}),
            Obstacle.ENCRYPTED,
        ),
        ("a.pdf", scan(), Obstacle.SCAN),
        ("a.7z", b"7z\xbc\xaf\x27\x1c\0\4", Obstacle.UNSUPPORTED),
        ("a.hqx", b"\r\n(This file must be converted with BinHex 4.0)", Obstacle.UNSUPPORTED),
        ("a.xdw", bytes(range(200)), Obstacle.UNSUPPORTED),
        ("a.pdf", bytes(range(200)), Obstacle.DAMAGED),
        *(
            (name, document(name)[:3000], Obstacle.DAMAGED)
            for name in ("letter.pdf", "letter.docx", "book.xls")
        ),
        ("winmail.dat", outlook.winmail(files=[("a", bytes(99))])[:-30], Obstacle.DAMAGED),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_cannot_be_inspected(name, data, obstacle):
    assert [(each.name, each.obstacle) for each in read_document(name, data)[1]] == [(name, obstacle)]


def test_a_photo_is_no_obstacle_and_a_password_zip_shows_its_names():
    assert texts("photo.png", PNG) == {"photo.png": ""}
    assert read_document("a.zip", password_zip("社外秘.xlsx"))[0][0].text == "社外秘.xlsx"


def test_one_damaged_file_does_not_hide_the_next():
    message = read_message(
        HEAD + multipart(part("a.pdf", b"%PDF-1.4 x"), part("b.docx", document("letter.docx")))
    )
    assert [each.name for each in message.unreadable] == ["a.pdf"]
    assert STAMP in message.attachments[1].text


def test_limits_hold_across_the_files_of_a_message():
    limits = Limits(expanded_bytes=3 * MB, parts=20, depth=3)
    two = zipped({"a.png": PNG + bytes(2 * MB)})
    nested = b"x"
    for _ in range(5):
        nested = zipped({"a.zip": nested})
    assert read_message(with_file("a.zip", two), limits).unreadable == ()
    for raw in (
        HEAD + multipart(part("a.zip", two), part("b.zip", two)),
        with_file("a.gz", gzip.compress(bytes(4 * MB))),
        with_file("a.zip", zipped({f"{number}.txt": "x" for number in range(30)})),
        with_file("a.zip", nested),
    ):
        assert [each.obstacle for each in read_message(raw, limits).unreadable] == [Obstacle.LIMIT]


def test_a_zip_that_lies_about_its_size_is_damaged():
    data = zipped({"a.txt": bytes(MB)}, zipfile.ZIP_DEFLATED).replace(
        struct.pack("<I", MB), struct.pack("<I", 9)
    )
    assert read_document("a.zip", data)[1][0].obstacle is Obstacle.DAMAGED


@pytest.mark.parametrize(
    ("options", "encrypted"),
    [("-sign", False), ("-sign -nodetach", False), ("-sign -nodetach -stream", False), ("-encrypt", True)],
)
def test_signed_mail_is_read_and_encrypted_mail_is_not(tmp_path, options, encrypted):
    if not shutil.which("openssl"):
        pytest.skip("needs Debian's package openssl")
    certificate, key = make_certificate(tmp_path)
    keys = [certificate] if encrypted else ["-signer", certificate, "-inkey", key]
    content = b"Content-Type: text/plain\r\n\r\n" + b"filler\r\n" * 2000 + STAMP.encode()
    made = subprocess.run(
        ["openssl", "smime", *options.split(), *keys], input=content, capture_output=True, check=True
    )
    message = read_message(HEAD + made.stdout)
    assert [each.obstacle for each in message.unreadable] == [Obstacle.ENCRYPTED] * encrypted
    assert (STAMP in message.body + message.attachments[0].text) != encrypted


@pytest.mark.parametrize("name", ["letter.doc", "letter.rtf", "letter.pdf", "book.xls", "book.ods"])
def test_mangled_documents_never_raise(name):
    rng = random.Random(name)
    for _ in range(20):
        data = bytearray(document(name))
        for _ in range(10):
            data[rng.randrange(8, len(data))] = rng.randrange(256)
        files, _ = read_document(name, bytes(data), Limits(seconds=1))
        assert (files[0].name, files[0].size) == (name, len(data))
