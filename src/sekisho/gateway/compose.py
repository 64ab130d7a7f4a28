"""Words a notice and makes a message of it. Other people's text stays text, on one line."""

import time
from email.header import Header
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import formatdate, make_msgid
from functools import cache
from typing import TYPE_CHECKING

from sekisho.text.safe import one_line

if TYPE_CHECKING:
    from jinja2 import Environment

TAG = "[Sekisho]"
_LONGEST_VALUE = 900  # RFC 5322 2.1.1 limits a line to 998
_LONGEST_SUBJECT = 160


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("sekisho.gateway", "notice_texts"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        finalize=lambda value: _clip(one_line(str(value)), _LONGEST_VALUE),
    )
    environment.filters["time"] = lambda epoch: time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(epoch))
    return environment


def word(template: str, language: str, **values: object) -> tuple[str, str]:
    """The subject, which is a template's first line, and the text."""
    subject, _, text = _templates().get_template(f"{template}.{language}.txt").render(values).partition("\n")
    return subject, text.replace("\n\n\n", "\n\n")


def compose(author: str, recipient: str, subject: str, text: str, original: bytes | None = None) -> bytes:
    is_plain = text.isascii() and all(len(line) < 998 for line in text.split("\n"))
    body = MIMEText(text, "plain", "us-ascii" if is_plain else "utf-8")
    message: MIMEText | MIMEMultipart = body
    if original:
        # Not message/rfc822, which may not be encoded (RFC 2046 5.2.1), as 8-bit text or long lines need.
        file = MIMEApplication(original)
        file.add_header("Content-Disposition", "attachment", filename="message.eml")
        message = MIMEMultipart(_subparts=[body, file])
    subject = _clip(f"{TAG} {one_line(subject)}", _LONGEST_SUBJECT)
    # Text that looks like an encoded word is encoded, or the reader would decode it (RFC 2047 6.1).
    charset = "us-ascii" if subject.isascii() and "=?" not in subject else "utf-8"
    message["Subject"] = Header(subject, charset, header_name="Subject").encode()
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid("sekisho", author.rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"  # RFC 3834 5
    message["X-Auto-Response-Suppress"] = "All"  # the same, for Exchange
    # Addresses may be UTF-8 (RFC 6532), which the library would turn into encoded words.
    head = f"From: Sekisho <{author}>\r\nTo: <{one_line(recipient)}>\r\n".encode()
    return head + message.as_bytes(policy=compat32.clone(linesep="\r\n"))


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
