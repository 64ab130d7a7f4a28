"""Pages are written in English; japanese/*.yaml maps each English text to its Japanese."""

from functools import cache
from importlib.resources import files

import yaml
from starlette.requests import Request

LANGUAGES = ("en", "ja")
LANGUAGE_COOKIE = "sekisho_language"


@cache
def japanese() -> dict[str, str]:
    catalog: dict[str, str] = {}
    for file in files("sekisho.web").joinpath("japanese").iterdir():
        catalog |= yaml.load(file.read_text(encoding="utf-8"), yaml.BaseLoader)
    return catalog


def translate(language: str, text: str, /, **values: object) -> str:
    """Plain text, with `{name}` filled in from `values`. Templates escape it like any other."""
    return (japanese().get(text, text) if language == "ja" else text).format(**values)


def language_of(request: Request, default: str) -> str:
    """The reader's own choice, else their browser's, else the site's."""
    # Browsers list languages in order of preference (RFC 9110 section 12.5.4).
    accepted = [tag.strip()[:2].lower() for tag in request.headers.get("accept-language", "").split(",")]
    wishes = [request.query_params.get("lang"), request.cookies.get(LANGUAGE_COOKIE), *accepted]
    return next((wish for wish in wishes if wish in LANGUAGES), default)
