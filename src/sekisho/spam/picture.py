"""Trees as one SVG picture. Each grows to the right, so that phrases have room."""

import unicodedata
from collections.abc import Sequence
from xml.sax.saxutils import escape

from sekisho.spam.explanation import LEGEND, Drawing, Node

CELL = 7.3  # the width of a narrow character
LINE = 16
PADDING = 8
GAP = 44
COLUMNS = 46  # of a phrase; the whole of a longer one is its tooltip
BOX = round(CELL * (COLUMNS + 2)) + 2 * PADDING

_STYLE = (
    "text{font:12px monospace;fill:#222}.bold{font-weight:bold}.phrase{fill:#555}"
    "path{fill:none;stroke:#777}rect{stroke:#777;fill:#f6f6f6}.spam{fill:#fbdcd7}.wanted{fill:#dcefdc}"
)


def svg(drawings: Sequence[Drawing]) -> str:
    shapes = [_text(PADDING, LINE * row, line) for row, line in enumerate(LEGEND, 1)]
    top = LINE * (len(LEGEND) + 2)
    for drawing in drawings:
        shapes.append(_text(PADDING, top, drawing.title, "bold"))
        top = _draw(drawing.root, PADDING, top + PADDING, shapes) + 2 * LINE
    width = max(2, *(_levels(drawing.root) for drawing in drawings)) * (BOX + GAP)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" '
        f'viewBox="0 0 {width} {top}">\n'
        f"<title>Spam rules</title><style>{_STYLE}</style>\n"
        '<rect width="100%" height="100%" style="fill:#fff;stroke:none"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def _levels(node: Node) -> int:
    return 1 + max((_levels(child) for _, child in node.branches), default=0)


def _draw(node: Node, left: int, top: int, shapes: list[str]) -> int:
    """Returns the lower edge of the node and all below it."""
    lines = [(node.label, "bold"), (node.counts, ""), *((f'"{phrase}"', "phrase") for phrase in node.phrases)]
    height = LINE * len(lines) + PADDING
    kind = "" if node.pattern else "spam" if node.vote > 0 else "wanted"
    shapes.append(f'<rect class="{kind}" x="{left}" y="{top}" width="{BOX}" height="{height}" rx="4"/>')
    for row, (line, style) in enumerate(lines, 1):
        shapes.append(_text(left + PADDING, top + LINE * row, line, style, COLUMNS))
    below = top
    for answer, child in node.branches:
        shapes.append(f'<path d="M{left + BOX} {top + LINE}h{PADDING}V{below + LINE}h{GAP - PADDING}"/>')
        shapes.append(_text(left + BOX + PADDING + 6, below + LINE - 4, answer))
        below = _draw(child, left + BOX + GAP, below, shapes)
    return max(below, top + height + PADDING)


def _text(x: int, y: int, text: str, style: str = "", columns: int = 200) -> str:
    text = "".join(character if character.isprintable() else "\ufffd" for character in text)
    shown, tip = text, ""
    for at, character in enumerate(text):
        columns -= 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if columns < 0:
            shown, tip = text[:at] + "…", f"<title>{escape(text)}</title>"
            break
    return f'<text class="{style}" x="{x}" y="{y}">{escape(shown)}{tip}</text>'
