"""The text of an HTML page, with a line for each block."""

import re

_BLOCKS = re.compile(
    r"<(?=br\b|/?(?:p|div|tr|li|dt|dd|h[1-6]|hr|table|blockquote|pre|title|section|article|header|footer)\b)",
    re.IGNORECASE,
)
_CELLS = re.compile(r"<(?=t[dh]\b)", re.IGNORECASE)
_PREFORMATTED = re.compile(r"<pre\b|white-space: ?pre", re.IGNORECASE)
_PICTURES = re.compile(r"data:image/[\w.+-]{1,20};base64,[\w+/=]++")


def html_text(html: str) -> str:
    """Inline tags leave no gap, so "社<b>外</b>秘" stays one word. Hidden text and picture captions count."""
    from selectolax.lexbor import LexborHTMLParser

    html = _PICTURES.sub("", html)
    if not _PREFORMATTED.search(html):
        html = html.replace("\n", " ")
    tree = LexborHTMLParser(_CELLS.sub(" <", _BLOCKS.sub("\n<", html)))
    tree.strip_tags(["script", "style", "rt", "rp"])
    text = tree.root.text() if tree.root else ""
    captions = [picture.attributes.get("alt") or "" for picture in tree.css("img[alt]")]
    lines = (" ".join(line.split()) for line in (*text.split("\n"), *captions))
    return "\n".join(line for line in lines if line)
