import re

import pytest

from sekisho.errors import SekishoError
from sekisho.settings import Settings
from sekisho.settings.loader import load_settings, with_database
from sekisho.settings.template import commented_settings

CLEAN = """\
domains:
  - example.co.jp
  - xn--r8jz45g.jp
language: ja
organizations:
  no: [alpha.example, ceo@gmail.com]
holds:
  expire_days: 14
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "sekisho.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(tmp_path / "sekisho.yaml")

    return load


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\t\u3000\n"),
        CLEAN.replace("  ", "\u3000").replace("- ", "-\u3000"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace(": ", "："),
        CLEAN.replace("ja\n", "ja\u3000# 日本語\n"),
        CLEAN.replace("14", "１４").replace(": ja", ": ＪＡ"),
        CLEAN.replace("example.co.jp", "'@Example.CO.JP.'").replace("ceo@gmail", "CEO＠GMail"),
        CLEAN.replace("example.co.jp", "ｅｘａｍｐｌｅ。co。jp").replace("xn--r8jz45g", "例え"),
        "---\n" + CLEAN + "retention:\nadministrator:\n",
    ],
)
def test_files_as_people_save_them(load, saved):
    settings = load(saved)
    assert settings == load(CLEAN)
    assert settings.domains == ("example.co.jp", "xn--r8jz45g.jp")
    assert settings.organizations == {"no": ("alpha.example", "ceo@gmail.com")}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "domains: name your own"),
        ("domain: a.example", "line 1: domain: no such setting; did you mean domains?"),
        (CLEAN + "  expire_day: 3", "line 9: holds.expire_day: no such setting; did you mean expire_days?"),
        (CLEAN + "mail_days: 3", "did you mean retention.mail_days?"),
        (CLEAN + "language: en", "line 9: language was already set on line 4"),
        (CLEAN + "mode: enforced", "line 9: mode: should be 'enforce' or 'monitor', not 'enforced'"),
        (CLEAN.replace("14", "two weeks"), "line 8: holds.expire_days: should be a valid number"),
        (CLEAN.replace("14", "nan"), "holds.expire_days: should be a finite number"),
        ("domains: a.example, b.example", "domains: write several items in brackets"),
        ("domains: [a.example、b.example]", "domains[1]: 'a.example、b.example' is not a domain"),
        ("domains:\n\t- a.example", "line 2: found character '\\t'"),
        ("domains: a.example\nlanguage:ja\nmode: monitor", "line 2: could not find expected ':'"),
        ("domains: a.example\norganizations: {a: [x.example], b: [X.example]}", "x.example is in both"),
        (CLEAN + "database: mysql://x", "database: write a URL like"),
        ("- a.example", "expected 'key: value' lines"),
        ((CLEAN + "# 設定").encode("cp932"), "save it as UTF-8"),
        ("domains: &a [*a]", "more than 20 levels"),
        pytest.param("domains: " + "[" * 5000, "more than 20 levels", id="deep"),
        pytest.param("#" * (5 << 20), "larger than 4 MB", id="large"),
    ],
)
def test_a_wrong_setting_names_the_file_the_key_and_the_fix(load, content, complaint):
    with pytest.raises(SekishoError) as failure:
        load(content)
    assert re.fullmatch(r"/.*/sekisho\.yaml.+", str(failure.value))
    assert complaint in str(failure.value)


def test_the_commented_file_means_the_defaults_and_each_line_can_be_switched_on(load):
    text = commented_settings({"domains": ["example.co.jp"]})
    assert load(text) == Settings(domains=["example.co.jp"])
    everything = load(re.sub(r"(?m)^( *)#(?! [^ ]|$)", r"\1", text))
    assert everything.administrator == "mail-admin@example.co.jp"
    assert everything.holds == load(text).holds


@pytest.mark.parametrize(
    "text", [CLEAN, CLEAN + "#database: old\ndatabase:\n", "---\n" + CLEAN + "#database: x"]
)
def test_the_database_is_set_in_any_layout(load, tmp_path, text):
    url = r"postgresql://u:p\1#x@127.0.0.1/d"
    expected = load(text).model_copy(update={"database": url})
    assert load(with_database(tmp_path / "sekisho.yaml", url)) == expected
