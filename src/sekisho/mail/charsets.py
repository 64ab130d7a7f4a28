"""Bytes to text, with the decoders that browsers use: only those know ①, ㈱ and 髙 in ISO-2022-JP."""

import binascii
import re

import fast_mail_parser

# Labels that mail uses and the WHATWG Encoding Standard lacks.
_ALIASES = (
    (re.compile(r"(x-)?(cp|ms|ibm|windows)-?9(32|43)|.*(sjis|shift.?jis).*"), "shift_jis"),
    (re.compile(r".*iso-?2022-?jp.*|(x-)?(cp|windows-)5022\d|jis"), "iso-2022-jp"),
    (re.compile(r".*euc.?jp.*|cp51932"), "euc-jp"),
    (re.compile(r"cp936"), "gbk"),
    (re.compile(r"cp949"), "euc-kr"),
    (re.compile(r"cp950"), "big5"),
    (re.compile(r"cp874"), "windows-874"),
    (re.compile(r"cp20866"), "koi8-r"),
    (re.compile(r"cp54936"), "gb18030"),
    (re.compile(r"cp65001"), "utf-8"),
)
_JIS = re.compile(rb"\x1b(?:\$[B@]|\(I)")
_EMPTY_SHIFT = re.compile(rb"\x1b[($][BJI@](?=\x1b)")  # harmless, but an error to the standard's decoder
_SHIFTED_KANA = re.compile(rb"\x0e([\x21-\x5f]+)\x0f")
_EIGHT_BIT_KANA = re.compile(rb"[\xa1-\xdf]+")
_EIGHT_BIT = re.compile(rb"[\x80-\xff]")
_JAPANESE_RUN = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e]{2,}")
_UNLABELLED = ("", "us-ascii", "ascii", "unknown-8bit", "x-unknown", "default")
_WIDE = ("utf-16", "utf-32", "utf-7", "unicode", "ucs")


def decode(data: bytes, charset: str = "", *, in_header: bool = False) -> str:
    """The text, by its label where that is usable and by charset-normalizer where not.

    That takes milliseconds, and a header may hold thousands of pieces, so it is not asked about those.
    """
    charset = charset.lower()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) and "32" not in charset:
        return data.decode("utf-16", "replace")
    if b"\x1b" in data and _JIS.search(data) and (data.isascii() or "2022" in charset):
        return _decode_jis(data)
    if not charset.startswith(_WIDE) and (charset or b"\0" not in data[:4096]):
        try:
            return data.decode("utf-8-sig" if data[:1] == b"\xef" else "utf-8")
        except UnicodeDecodeError:
            pass  # text that is valid UTF-8 is UTF-8, whatever its label
    if charset not in _UNLABELLED:
        text = _decode_as(data, _standard(charset))
        if text is not None and text.count("\ufffd") * 4 <= len(text) - len(text.encode("ascii", "ignore")):
            return text  # a few characters may be lost, such as a carrier's emoji
    return _decode_unlabelled(data, in_header)


def _standard(label: str) -> str:
    return next((name for pattern, name in _ALIASES if pattern.fullmatch(label[:40])), label)


def _decode_jis(data: bytes) -> str:
    """Windows writes half-width kana in three ways (code pages 50220 to 50222); the decoder knows one."""
    data = _SHIFTED_KANA.sub(b"\x1b(I\\1\x1b(B", data)
    if not data.isascii():
        data = _EIGHT_BIT_KANA.sub(lambda kana: b"\x1b(I%b\x1b(B" % bytes(c - 128 for c in kana[0]), data)
    return _decode_as(_EMPTY_SHIFT.sub(b"", data), "iso-2022-jp") or ""


def _decode_as(data: bytes, label: str) -> str | None:
    if not re.fullmatch(r"[\w.:-]+", label, re.ASCII):
        return None
    if label.startswith(("utf-7", "utf-32", "iso-2022-kr", "hz")):  # browsers have given these up
        try:
            return data.decode(label, "replace").encode(errors="replace").decode()  # no lone surrogates
        except LookupError:
            return None
    # fast-mail-parser offers its decoders only for the body of a message.
    head = f"Content-Type: text/plain; charset={label}\nContent-Transfer-Encoding: base64\n\n"
    try:
        return fast_mail_parser.parse_email(
            head.encode() + binascii.b2a_base64(data), strict=True
        ).text_plain[0]
    except fast_mail_parser.ParseError:
        return None


def _decode_unlabelled(data: bytes, in_header: bool) -> str:
    # charset-normalizer takes short Japanese, such as a file name or one stamped word, for something else.
    if in_header or b"\0" not in data[:4096]:
        first = _EIGHT_BIT.search(data)
        sample = data[first.start() : first.start() + 4096] if first else b""
        for label in ("utf-8", "euc_jp", "cp932"):
            text = sample.decode(label, "replace")
            if len("".join(_JAPANESE_RUN.findall(text))) > 20 * text.count("\ufffd"):
                return _decode_as(data, _standard(label)) or ""
        if in_header or len(data) < 64 or len(_EIGHT_BIT.findall(sample)) * 10 < len(data[:4096]):
            return data.decode("cp1252", "replace")
    import charset_normalizer

    guess = charset_normalizer.from_bytes(data).best()
    return str(guess) if guess else data.decode("cp1252", "replace")
