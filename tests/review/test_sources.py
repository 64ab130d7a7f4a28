import json
import zipfile
from email.message import EmailMessage

import pytest
from support.collection import records, write_table

from sekisho.errors import SekishoError
from sekisho.review.rows import Columns
from sekisho.review.sources import read_collection


def mail(subject, body="See the file.", **attachment):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "sato@example.co.jp", "kato@beta.example", subject
    message.set_content(body)
    if attachment:
        message.add_attachment(attachment["data"], "application", "octet-stream", filename=attachment["name"])
    return message.as_bytes()


def documents(*paths, **columns):
    return [placed.document for placed in read_collection(list(map(str, paths)), Columns(**columns))]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "evidence"
    (folder / "inner").mkdir(parents=True)
    quote = mail("Quote", name="談合.txt", data="入札価格を事前に調整する件".encode())
    (folder / "1.eml").write_bytes(quote)
    (folder / "2.eml").write_bytes(b"Received: from elsewhere\n" + quote)
    (folder / "3.eml").write_bytes(mail("Quote", name="談合.txt", data=b"another file"))
    (folder / "4.eml").write_bytes(mail("Locked", name="plan.gpg", data=b"\x85\x01\x0c\x03"))
    box = b"".join(b"From a Sat Jan  3 01:05:34 1996\n" + mail(f"Lunch {n}") + b"\n" for n in "ab")
    (folder / "inner/box.mbox").write_bytes(box)
    (folder / "inner/.memo.txt").write_text("The price list.\x1b[2J")
    (folder / "inner/dovecot.index").write_bytes(b"\0")
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 cut")
    (folder / "gone.docx").symlink_to("nowhere")
    (folder / "inner/loop").symlink_to(folder)
    return folder


def test_a_folder_gives_mail_and_documents_with_duplicates_once_and_nothing_dropped(review, folder):
    review("create", "case", folder, "--search", "入札")
    lines = review("next", "case", "--count", 99, "--json").json
    found = {line["source"].removeprefix(f"{folder}/"): line for line in lines}
    assert sorted(found) == [
        *("1.eml", "3.eml", "4.eml", "broken.pdf", "gone.docx"),
        *("inner/.memo.txt", "inner/box.mbox#1", "inner/box.mbox#2"),
    ]
    assert lines[0] is found["1.eml"]
    assert "入札価格" in lines[0]["text"]
    assert len(lines[0]["duplicates"]) == 1
    assert lines[-1] is found["gone.docx"]
    listed = {
        line["source"].removeprefix(f"{folder}/") for line in review("unreadable", "case", "--json").json
    }
    assert listed == {"4.eml", "broken.pdf", "gone.docx"}
    assert "\x1b" not in review("show", "case", found["inner/.memo.txt"]["id"]).out


def test_export_gives_back_each_copy_and_the_unreadable_byte_for_byte(review, folder, tmp_path):
    review("create", "case", folder, "--search", "入札")
    review("label", "case", "--relevant", review("next", "case", "--json").json[0]["id"])
    review("export", "case", "--output", tmp_path / "out")
    for exported, names in (("relevant", ["1.eml", "2.eml"]), ("unreadable", ["4.eml", "broken.pdf"])):
        written = [path.read_bytes() for path in sorted((tmp_path / "out" / exported).iterdir())]
        assert written == [(folder / name).read_bytes() for name in names]


def test_a_document_among_zipped_mail_is_listed(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("1.eml", mail("Lunch"))
        archive.writestr("memo.txt", "The price list.")
    message, memo = documents(tmp_path / "all.zip")
    assert message.title == "Lunch"
    assert "unpack" in memo.unreadable[0]


def test_json_lines_keep_numbers_as_they_are_written(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text(
        '\ufeff{"ID": 10, "text": "ab \\ud800"}\n\n{"ID": 1.10, "text": null}\n', encoding="utf-8"
    )
    first, second = documents(path)
    assert (first.id, second.id, second.unreadable) == ("10", "1.10", ("it has no text",))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "id,memo\n1,a\n", "--text-column; its columns are: id, memo"),
        ("t.csv", "id,text\n1,a\n1,b\n", "t.csv:3: the id '1' is already"),
        ("t.csv", "id,text\n,a\n", "line 2: id must have"),
        ("t.csv", "id,text\n", "no documents"),
        ("t.jsonl", json.dumps({"text": "a"}) + "\n[1]\n", "line 2: each line must be one JSON object"),
        ("t.jsonl", "[" * 100_000, "line 1"),
    ],
    ids=range(6),
)
def test_a_bad_table_names_its_fault(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(SekishoError, match=cause):
        documents(tmp_path / name)


@pytest.mark.parametrize(
    ("rows", "ids"),
    [
        ("Total,,2", []),
        (',合計,"1,200"', []),
        ("2,Total,7", ["2"]),
        ("2,,", ["2"]),
        ("Total,loss of cargo,1", ["Total"]),
        ("Total,,1\n3,b,0", ["Total", "3"]),
    ],
)
def test_only_a_closing_row_of_totals_is_left_out(tmp_path, caplog, rows, ids):
    (tmp_path / "t.csv").write_text(f"id,text,pages\n1,a,2\n{rows}\n", encoding="utf-8")
    assert [document.id for document in documents(tmp_path / "t.csv")] == ["1", *ids]
    assert ("line 3 is a row of totals" in caplog.text) == (not ids)


def test_a_failed_load_leaves_the_name_free(review, tmp_path):
    table = write_table(tmp_path / "t.csv")
    assert (
        "its columns are: id, title, text"
        in review("create", "a", table, "--text-column", "x", fails=True).err
    )
    assert "no such file" in review("create", "a", table, tmp_path / "missing", fails=True).err
    assert review("list", "--json").json == []
    review("create", "a", table)


@pytest.mark.parametrize("texts", [[""], ["alone"], ["", "?"], ["ab", "cd", "ef"]])
def test_a_collection_with_nothing_to_learn_from_can_still_be_read(review, tmp_path, texts):
    rows = [{**record, "title": "", "text": text} for record, text in zip(records(), texts, strict=False)]
    review("create", "case", write_table(tmp_path / "t.csv", rows), "--strategy", "mm-ms")
    for number in range(len(texts)):
        lines = review("next", "case", "--json").json
        assert len(lines) == len(texts) - number
        review("label", "case", "--irrelevant" if number else "--relevant", lines[0]["id"])
