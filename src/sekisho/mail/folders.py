"""Mail folders: how their names are spelled, and what the names of their files say."""

import base64
import re

_MAILDIR_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")  # Windows allows no colon in a name
_BOOKKEEPING = re.compile(
    r"(?:dovecot[.-].*|courier\w+|subscriptions|maildir(?:folder|size)|.*\.msf|msgFilterRules\.dat|popstate\.dat"
    r"|table_of_contents|Info\.plist|\..*|(?i:thumbs\.db|desktop\.ini))$"
)
_SUFFIXES = re.compile(r"(?:\.(?:mbox|mbx|sbd|gz|bz2|xz))+$", re.IGNORECASE)


def to_imap_name(name: str) -> str:
    """IMAP's modified UTF-7 (RFC 3501 5.1.3)."""

    def encode(run: re.Match[str]) -> str:
        return f"&{base64.b64encode(run[0].encode('utf-16-be'), b'+,').decode().rstrip('=')}-"

    return re.sub("[^ -~]+", encode, name.replace("&", "&-"))


def from_imap_name(name: str) -> str:
    def decode(run: re.Match[str]) -> str:
        return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7", "replace") if run[1] else "&"

    return re.sub("&([A-Za-z0-9+,]*)-", decode, name)


def is_bookkeeping(path: str) -> bool:
    """The indexes and settings that mail programs keep beside their messages."""
    return _BOOKKEEPING.match(path.rpartition("/")[2]) is not None


def in_maildir(path: str) -> bool:
    return path.rpartition("/")[0].rpartition("/")[2] in ("cur", "new")


def is_draft(path: str) -> bool:
    flags = _MAILDIR_FLAGS.search(path)
    return flags is not None and "D" in flags[1]


def folder_of_message(path: str) -> str:
    """The folder that a message file lies in. In Maildir++, ".INBOX.Drafts/cur/1" lies in "Drafts"."""
    parents = ["", *path.split("/")[:-1]]
    return from_imap_name(parents[-2].rpartition(".")[2]) if in_maildir(path) else parents[-1]


def folder_of_mbox(path: str) -> str:
    """Thunderbird names the file after the folder, and Apple Mail exports "Drafts.mbox/mbox"."""
    return from_imap_name(_SUFFIXES.sub("", path.removesuffix("/mbox").rpartition("/")[2]))
