"""Sent mail of Hakone Instruments, a made-up company, for the demo, tests and benchmarks.

    company = Company(seed=1)
    write_mbox(path, company.sent_mail(count=1500, days=180))
    right = company.letter("sato", ["kato@aoba-foods.example"])
    wrong = company.letter("sato", ["kato@kitano-kensetsu.example"], about="aoba-foods.example")

The same seed and the same `now` give the same bytes.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import format_datetime, formataddr
from pathlib import Path

from sekisho.demo.cast import Client, Vocabulary, cast
from sekisho.mail.envelope import Direction, Envelope

DOMAIN = "hakone.example"
INTERNAL = "internal"
_JAPAN = timezone(timedelta(hours=9))
_WIRE = compat32.clone(linesep="\r\n")


@dataclass(frozen=True, slots=True)
class Letter:
    envelope: Envelope
    raw: bytes
    date: datetime
    message_id: str
    subject: str


@dataclass(frozen=True, slots=True)
class _Thread:
    sender: str
    to: tuple[str, ...]
    cc: tuple[str, ...]
    words: Vocabulary
    language: str
    item: str
    subject: str
    references: tuple[str, ...] = ()


class Company:
    def __init__(self, seed: int = 0, domain: str = DOMAIN, now: datetime | None = None) -> None:
        self.domain = domain
        self.now = (now or datetime.now(_JAPAN)).astimezone(_JAPAN).replace(microsecond=0)
        self.clients = {client.domain: client for client in cast().clients}
        self._random = random.Random(seed)

    def sent_mail(self, count: int = 1500, days: float = 180) -> Iterator[Letter]:
        """Rightly addressed mail of the `days` before now, oldest first. About a fifth stays inside."""
        threads: list[_Thread] = []
        for age in sorted((self._random.uniform(0, days) for _ in range(count)), reverse=True):
            if threads and self._random.random() < 0.45:
                thread = threads.pop(self._random.randrange(len(threads)))
            else:
                thread = self._usual_thread()
            letter = self._write(thread, self.now - timedelta(days=age), self._random.random() < 0.12)
            threads = [*threads[-11:], replace(thread, references=(*thread.references, letter.message_id))]
            yield letter

    def letter(
        self,
        sender: str,
        to: Sequence[str],
        cc: Sequence[str] = (),
        *,
        about: str | None = None,
        attach: bool = False,
        mark: str = "",
    ) -> Letter:
        """A new message, dated now. `sender` is a local part, such as "sato".

        `about` is the client whose business it discusses, or INTERNAL; by default the first recipient's.
        `mark` goes before the subject.
        """
        client = self.clients.get(about or to[0].partition("@")[2])
        thread = self._thread(sender, to, cc, client)
        return self._write(replace(thread, subject=mark + thread.subject), self.now, attach)

    def _usual_thread(self) -> _Thread:
        pick = self._random
        if pick.random() < 0.2:
            sender, *others = pick.sample(list(cast().staff), pick.randint(2, 4))
            return self._thread(sender, [f"{name}@{self.domain}" for name in others], (), None)
        client = pick.choices(cast().clients, [client.share for client in cast().clients])[0]
        sender = pick.choice(client.staff)
        people = [f"{name}@{client.domain}" for name in client.people]
        first = pick.choices(people, range(len(people), 0, -1))[0]
        colleagues = [f"{name}@{self.domain}" for name in client.staff if name != sender]
        cc = [address for address in people + colleagues if address != first and pick.random() < 0.25]
        return self._thread(sender, [first], cc, client)

    def _thread(self, sender: str, to: Sequence[str], cc: Sequence[str], client: Client | None) -> _Thread:
        language = client.language if client else "en" if sender in ("emma", "raj") else "ja"
        words = client or cast().internal[language]
        item, topic = self._random.choice(words.items), self._random.choice(words.topics)
        subject = f"【{topic}】{item}" if language == "ja" else f"{topic}: {item}"
        return _Thread(sender, tuple(to), tuple(cc), words, language, item, subject)

    def _name(self, address: str, language: str) -> str:
        local, _, domain = address.partition("@")
        if domain == self.domain and local in cast().staff:
            return cast().staff[local].ja if language == "ja" else cast().staff[local].en
        return self.clients[domain].people.get(local, "") if domain in self.clients else ""

    def _sentences(self, thread: _Thread, date: datetime, count: int) -> list[str]:
        day = date + timedelta(days=self._random.randint(2, 20))
        when = f"{day.month}月{day.day}日" if thread.language == "ja" else f"{day:%B} {day.day}"
        return [
            sentence.format(item=thread.item, n=self._random.randrange(100, 9900, 10), day=when)
            for sentence in self._random.sample(thread.words.sentences, count)
        ]

    def _greeting(self, thread: _Thread) -> str:
        """Greets the person for whom the text is meant, who is not always the one addressed."""
        client = thread.words if isinstance(thread.words, Client) else None
        if client is None:
            return "各位\n\nお疲れさまです。" if thread.language == "ja" else "Hi all,"
        local = thread.to[0].partition("@")[0]
        name = client.people.get(local, next(iter(client.people.values()))).split()[0]
        if thread.language == "en":
            return f"{self._random.choice(('Dear', 'Hi', 'Hello'))} {name},"
        addressee = self._random.choices(
            (f"{client.name}\n{name}様", f"{name}様", f"{client.name} 御中"), (6, 3, 1)
        )[0]
        me = cast().staff[thread.sender].ja.split()[0]
        return f"{addressee}\n\nいつもお世話になっております。箱根計測の{me}です。"

    def _body(self, thread: _Thread, date: datetime) -> str:
        pick, language, sender = self._random, thread.language, f"{thread.sender}@{self.domain}"
        lines = self._sentences(thread, date, pick.randint(1 if thread.references else 3, 4))
        lines += pick.sample(cast().courtesies[language], pick.randint(0, 2))
        closing = "よろしくお願いいたします。" if language == "ja" else "Best regards,"
        signature = f"-- \n{cast().name[language]} {self._name(sender, language)}\n{sender}"
        paragraphs = [self._greeting(thread), "\n".join(lines), closing, signature]
        if thread.references and pick.random() < 0.8:
            author = f"{self._name(thread.to[0], language)} <{thread.to[0]}>"
            quoted = "".join(f"\n> {line}" for line in self._sentences(thread, date, 2))
            paragraphs.append(f"On {date - timedelta(hours=3):%Y-%m-%d %H:%M}, {author} wrote:{quoted}")
        return "\n\n".join(paragraphs) + "\n"

    def _write(self, thread: _Thread, date: datetime, attach: bool) -> Letter:
        sender = f"{thread.sender}@{self.domain}"
        charset = cast().staff[thread.sender].charset if thread.language == "ja" else "us-ascii"
        token = f"{self._random.getrandbits(64):016x}"
        message: Message = MIMEText(self._body(thread, date), "plain", charset)
        if attach:
            file = MIMEApplication("\n".join(self._sentences(thread, date, 4)).encode())
            file.replace_header("Content-Type", "text/plain; charset=utf-8")
            name = f"{thread.item}_{date:%Y%m%d}.txt"
            file.add_header("Content-Disposition", "attachment", filename=("utf-8", "", name))
            message = MIMEMultipart(boundary=f"part-{token}", _subparts=[message, file])
        for header, addresses in (("From", (sender,)), ("To", thread.to), ("Cc", thread.cc)):
            if addresses:
                message[header] = ", ".join(
                    formataddr((self._name(a, thread.language), a)) for a in addresses
                )
        subject = f"Re: {thread.subject}" if thread.references else thread.subject
        message["Subject"] = Header(subject, charset).encode()
        message["Date"] = format_datetime(date)
        message["Message-ID"] = message_id = f"<{token}@{self.domain}>"
        if thread.references:
            message["In-Reply-To"] = thread.references[-1]
            message["References"] = " ".join(thread.references)
        recipients = thread.to + thread.cc
        inside = all(address.endswith(f"@{self.domain}") for address in recipients)
        envelope = Envelope(sender, recipients, Direction.INTERNAL if inside else Direction.OUTBOUND)
        return Letter(envelope, message.as_bytes(policy=_WIRE), date, message_id, subject)


def write_mbox(path: Path, letters: Iterable[Letter]) -> Path:
    with path.open("wb") as mbox:
        for letter in letters:
            mbox.write(f"From {letter.envelope.sender} {letter.date.ctime()}\n".encode())
            mbox.write(letter.raw.replace(b"\r\n", b"\n") + b"\n")
    return path
