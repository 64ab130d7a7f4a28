"""Three kinds of outgoing mail for the gateway's benchmark, each with a trained site to judge it."""

import itertools
import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import harness, japanese
from sekisho.mail.archives import read_archives
from sekisho.mail.envelope import Envelope
from sekisho.mail.headers import split_header
from sekisho.mail.organizations import Organizations
from sekisho.mail.reader import read_message
from sekisho.mail.sent import envelope_of

LESSONS = 400
_ADDRESSING = re.compile(rb"^(?:from|to|cc|bcc):.*\n(?:[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)

Mail = tuple[Envelope, bytes]


@dataclass(frozen=True)
class Kind:
    name: str
    home: Path
    domains: Sequence[str]
    archive: Path  # mail that the site has yet to learn
    mail: list[Mail]
    lessons: list[bytes]  # other mail of the kind, for rspamd
    mode: str = "enforce"


def kinds(data: Path, work: Path, quick: bool) -> list[Kind]:
    small = _small(data, work, quick)
    return [small, _larger(data, work, small, quick), _japanese(data, work, quick)]


def _small(data: Path, work: Path, quick: bool) -> Kind:
    entries = read_archives([harness.unpack(data, harness.ENRON, work)])
    messages = [entry.raw for entry in itertools.islice(entries, 6000 if quick else None)]
    return _split("Enron", work, harness.ENRON_DOMAINS, messages, 500 if quick else 2000)


def _larger(data: Path, work: Path, small: Kind, quick: bool) -> Kind:
    """SpamAssassin's wanted messages, each addressed as one of the Enron messages was.

    They are strange to those recipients, and a fifth would be held. So they are judged in monitor mode.
    """
    folders = sorted(harness.unpack(data, "spamassassin.tar.xz", work).glob("*ham*"))
    messages = [entry.raw for entry in read_archives(folders) if not entry.skip]
    random.Random(0).shuffle(messages)
    mail = [
        (envelope, _on_the_wire(_readdressed(raw, envelope)))
        for (envelope, _), raw in zip(small.mail[: 200 if quick else 1000], messages[LESSONS:], strict=False)
    ]
    return replace(small, name="SpamAssassin", mail=mail, lessons=messages[:LESSONS], mode="monitor")


def _japanese(data: Path, work: Path, quick: bool) -> Kind:
    articles = harness.unpack(data, "livedoor.tar.xz", work)
    letters = japanese.letters(articles, 900 if quick else 3600, random.Random(0))
    messages = [letter.raw(str(number)) for number, letter in enumerate(letters)]
    return _split("Japanese", work, [japanese.DOMAIN], messages, 200 if quick else 1000)


def _split(name: str, work: Path, domains: Sequence[str], messages: list[bytes], most: int) -> Kind:
    """The site learns the first two thirds, and is offered what goes outside of the rest."""
    split = len(messages) * 2 // 3
    home = harness.init_site(work / name, domains)
    harness.sekisho(home, "train", harness.write_mbox(work / f"{name}-old.mbox", messages[:split]))
    archive = harness.write_mbox(work / f"{name}-new.mbox", messages[split:])
    mail = list(itertools.islice(_outbound(archive, Organizations(domains)), most))
    return Kind(name, home, domains, archive, mail, messages[split - LESSONS : split])


def _outbound(archive: Path, organizations: Organizations) -> Iterable[Mail]:
    """Those under 100 KB with an outside recipient."""
    for entry in read_archives([archive]):
        envelope = envelope_of(entry, read_message(entry.raw))
        is_plain = all(re.fullmatch(r"\w[\w.+-]*@([a-z0-9]+[.-])+[a-z]+", a) for a in envelope.recipients)
        is_internal = all(map(organizations.is_internal, envelope.recipients))
        if is_plain and len(entry.raw) < 100_000 and not is_internal:
            yield envelope, _on_the_wire(entry.raw)


def _readdressed(raw: bytes, envelope: Envelope) -> bytes:
    end = split_header(raw)[1]
    recipients = ",\n ".join(envelope.recipients)
    return (
        f"From: {envelope.sender}\nTo: {recipients}\n".encode() + _ADDRESSING.sub(b"", raw[:end]) + raw[end:]
    )


def _on_the_wire(raw: bytes) -> bytes:
    return re.sub(rb"\r?\n", b"\r\n", raw)
