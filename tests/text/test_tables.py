import pytest

from sekisho.errors import SekishoError
from sekisho.text.tables import open_table


def cells(path, *expected):
    return [list(row.cells.values()) for row in open_table(path, expected).rows()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp932", "utf-16"])
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("title", ["", "調査一覧\r\n\r\n", "調査一覧|\r\n|\r\n"])
@pytest.mark.parametrize("expected", [(), ("id", "本文")])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, encoding, separator, title, expected):
    text = title + 'ID|本文\r\n1|"見積, ""至急"";\n髙橋"\r\n|\r\n\r\n2| 会議 \r\n3\r\n'
    (tmp_path / "t.csv").write_bytes(text.replace("|", separator).encode(encoding))
    assert cells(tmp_path / "t.csv", *expected) == [["1", '見積, "至急";\n髙橋'], ["2", "会議"], ["3", ""]]


def test_column_names_forgive_case_and_width_and_an_unknown_one_lists_the_real_ones(tmp_path):
    (tmp_path / "t.csv").write_text("Record ID,Ｔｅｘｔ\n1,a\n", encoding="utf-8")
    table = open_table(tmp_path / "t.csv")
    assert (table.column("record_id"), table.find("body", "text")) == ("Record ID", "Ｔｅｘｔ")
    with pytest.raises(SekishoError, match="no column 'body'; its columns are: Record ID, Ｔｅｘｔ"):
        table.column("body")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,text\n1,a\n2,b,c\n", "line 3: more cells"),
        ('id,text\n1,"never closed\n2,b\n', "line 2: .*quote"),
    ],
)
def test_a_fault_is_named_instead_of_losing_rows(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(SekishoError, match=cause):
        cells(tmp_path / "t.csv", "id", "text")
