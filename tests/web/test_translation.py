import re
from collections import Counter
from pathlib import Path

import pytest
import yaml
from support.console import select, visitor

import sekisho.web
from sekisho.web.translation import japanese

WEB = Path(sekisho.web.__file__).parent
SOURCE = "\n".join(path.read_text("utf-8") for pattern in ("*.py", "*.html") for path in WEB.rglob(pattern))


def test_every_text_has_its_japanese():
    texts = {match[2] for match in re.finditer(r"""\b_\(\s*(["'])(.+?)\1\s*[,)]""", SOURCE)}
    assert "Sign in" in texts
    assert texts - japanese().keys() == set()


def test_no_translation_is_unused_or_given_twice():
    catalogs = [yaml.compose(path.read_text("utf-8")) for path in (WEB / "japanese").iterdir()]
    counts = Counter(key.value for catalog in catalogs for key, _ in catalog.value)
    assert [text for text, count in counts.items() if count > 1 or text not in SOURCE] == []


def test_translations_keep_their_placeholders():
    for english, translated in japanese().items():
        assert set(re.findall(r"{(\w+)", english)) == set(re.findall(r"{(\w+)", translated)), english


@pytest.mark.parametrize(
    ("default", "accepted", "shown"),
    [("en", "ja-JP,en;q=0.5", "ja"), ("ja", "fr, en;q=0.5", "en"), ("ja", "fr", "ja")],
)
def test_the_browsers_language_comes_before_the_sites(make_site, default, accepted, shown):
    response = visitor(make_site(language=default)).get("/login", headers={"Accept-Language": accepted})
    assert select(response, "html")[0].attributes["lang"] == shown


def test_a_chosen_language_is_remembered(site):
    client = visitor(site, headers={"Accept-Language": "en"})
    client.get("/login?lang=ja")
    assert select(client.get("/login"), "h1")[0].text() == "ログイン"
