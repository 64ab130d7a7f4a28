"""Sent mail of a made-up firm of any size, in made-up words. The same arguments give the same bytes.

Clients of one trade share most of their vocabulary, each sender serves several clients, and new contacts keep
turning up. A fifth of the clients and the staff write Japanese.
"""

import random
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.utils import formatdate
from itertools import accumulate

import numpy as np

DOMAIN = "firm.example"
END = 1_750_000_000  # the date of the last message
DAYS = 365
TRADES = 12
EXTERNAL_SHARE, REPLY_SHARE, NEW_CONTACT_SHARE = 0.4, 0.55, 0.03

_SYLLABLES = [a + b + c for a in "bcdfghjklmnprstvwz" for b in "aeiou" for c in ("", "", "n", "r", "s")]
_KANJI = (
    "会社事業部品製造計画報告確認連絡資料見積納期注文契約検討対応開発設備工程管理販売価格数量予定変更調整試験結果"
    "品質保証技術情報利用方法条件内容担当営業生産物流在庫出荷請求支払経費決算材料電気機械建築土地水道医療食堂"
)
_PARTICLES = ("の", "を", "に", "は", "が", "と", "について", "です。\n", "します。\n", "、")


class Language:
    """Words drawn by Zipf's law from a vocabulary of 200,000, or of 9,000 in Japanese."""

    def __init__(self, japanese: bool, seed: int) -> None:
        self.japanese, self._random = japanese, random.Random(seed)
        self._numbers = np.random.default_rng(seed)
        size = 9000 if japanese else 200_000
        self._words = np.array([self.coin(1 + (rank > 60) + (rank > 3000)) for rank in range(size)], object)
        self._shares = np.cumsum(1 / (np.arange(size) + 2.7) ** 1.1)
        self._drawn: list[str] = []
        self.trades = [[self.coin() for _ in range(150)] for _ in range(TRADES)]
        self.names = [self.coin(2) for _ in range(600)]

    def coin(self, syllables: int = 3) -> str:
        if self.japanese:
            return "".join(self._random.choices(_KANJI, k=2))
        return "".join(self._random.choices(_SYLLABLES, k=syllables))

    def common(self, count: int) -> list[str]:
        if len(self._drawn) < count:
            draws = self._numbers.random(200_000) * self._shares[-1]
            self._drawn = self._words[self._shares.searchsorted(draws)].tolist()
        self._drawn[-count:], taken = [], self._drawn[-count:]
        return taken

    def prose(self, count: int, *themes: tuple[Sequence[str], float]) -> str:
        """Each theme is a list of words, and the share of the text that comes from it."""
        pick, found = self._random.random, self.common(count)
        for theme, share in themes:
            for _ in range(int(count * share + pick())):
                found[int(pick() * count)] = theme[int(pick() ** 2 * len(theme))]
        if self.japanese:
            return "".join(word + _PARTICLES[int(pick() * len(_PARTICLES))] for word in found[::2])
        return ".\n".join(" ".join(found[at : at + 12]) for at in range(0, count, 12)) + "."


@dataclass(eq=False)
class Person:
    name: str
    address: str
    language: Language
    clients: list["Client"] = field(default_factory=list)
    threads: list["Thread"] = field(default_factory=list)


@dataclass(eq=False)
class Client:
    name: str
    domain: str
    language: Language
    trade: int
    jargon: list[str]  # its projects, sites and part numbers
    people: list[Person] = field(default_factory=list)


@dataclass(eq=False)
class Thread:
    client: Client | None
    recipients: list[Person]
    subject: str
    theme: list[str]
    last_id: str = ""


@dataclass(frozen=True)
class Mail:
    sender: Person
    client: Client | None
    head: str
    body: str

    def raw(self, files: Sequence[tuple[str, str]] = ()) -> bytes:
        """`files` are names and texts."""
        plain = "Content-Type: text/plain; charset=utf-8\n"
        text = f"{plain}Content-Transfer-Encoding: 8bit\n\n{self.body}\n"
        if not files:
            return (self.head + text).encode()
        parts = [
            f'{plain}Content-Disposition: attachment; filename="{_encoded(name)}"\n'
            f"Content-Transfer-Encoding: 8bit\n\n{content}\n"
            for name, content in files
        ]
        joined = "".join(f"--=part\n{part}" for part in (text, *parts))
        return f'{self.head}Content-Type: multipart/mixed; boundary="=part"\n\n{joined}--=part--\n'.encode()


def _encoded(text: str) -> str:
    return text if text.isascii() else f"=?utf-8?b?{b64encode(text.encode()).decode()}?="


class Firm:
    def __init__(self, staff: int, clients: int, seed: int = 0) -> None:
        self._random = pick = random.Random(seed)
        self._latin, japanese = Language(False, seed + 1), Language(True, seed + 2)
        self.languages = (self._latin, japanese)
        tongues = [*[self._latin] * 4, japanese]
        self.staff = [self._person(tongues[at % 5], DOMAIN, str(at)) for at in range(staff)]
        self.clients = [self._client(tongues[at % 5]) for at in range(clients)]
        for at in range(max(clients, 4 * staff)):
            for helper in range(pick.randint(1, 3)):
                self.staff[(at + 5 * helper) % staff].clients.append(
                    self.clients[(at + at // clients * 5) % clients]
                )
        self._activity = list(accumulate(pick.lognormvariate(0, 0.8) for _ in self.staff))

    def sent_mail(self, count: int, days: float = DAYS) -> Iterator[Mail]:
        """Rightly addressed, oldest first."""
        pick = self._random
        for number in range(count):
            at = pick.choices(range(len(self.staff)), cum_weights=self._activity)[0]
            sender = self.staff[at]
            if sender.threads and pick.random() < REPLY_SHARE:
                thread = sender.threads.pop(pick.randrange(len(sender.threads)))
            else:
                thread = self._thread(at)
            yield self._write(
                sender, thread, f"<{number}@{DOMAIN}>", END - 86400 * days * (1 - number / count)
            )
            sender.threads = [*sender.threads[-7:], thread]

    def _person(self, language: Language, domain: str, suffix: str = "") -> Person:
        first, last = self._random.sample(range(600), 2)
        local = f"{self._latin.names[first]}.{self._latin.names[last]}{suffix}"
        return Person(
            f"{language.names[first]} {language.names[last]}".title(), f"{local}@{domain}", language
        )

    def _client(self, language: Language) -> Client:
        label = self._latin.coin(4)
        name = f"{language.coin()}{language.coin()}" if language.japanese else label.title()
        jargon = [self._latin.coin() for _ in range(12)]
        client = Client(name, f"{label}.example", language, self._random.randrange(TRADES), jargon)
        client.people = [self._person(language, client.domain) for _ in range(self._random.randint(1, 4))]
        return client

    def _thread(self, at: int) -> Thread:
        pick, sender = self._random, self.staff[at]
        team = [self.staff[(at + step) % len(self.staff)] for step in (-10, -5, -1, 1, 5, 10)]
        client = None
        if pick.random() < EXTERNAL_SHARE:
            client = sender.clients[int(pick.random() ** 2 * len(sender.clients))]
            if pick.random() < NEW_CONTACT_SHARE:
                client.people = [self._person(client.language, client.domain), *client.people[:7]]
            recipients = pick.sample(client.people, min(pick.choice((1, 1, 1, 2, 3)), len(client.people)))
            recipients += pick.sample(team, pick.choice((0, 0, 1)))
        else:
            recipients = pick.sample(team if pick.random() < 0.8 else self.staff, pick.choice((1, 1, 2, 4)))
        # Colleagues talk about the clients too.
        about = client or pick.choice(sender.clients)
        theme = pick.sample(about.jargon, 2) + pick.sample(about.language.trades[about.trade], 4)
        subject = [*recipients[0].language.common(2), *pick.sample(theme, 2)]
        return Thread(client, recipients, " ".join(subject), theme)

    def _write(self, sender: Person, thread: Thread, message_id: str, date: float) -> Mail:
        pick, first = self._random, thread.recipients[0]
        language, name = first.language, first.name.partition(" ")[0]
        lengths = [min(int(pick.lognormvariate(3.9, 0.8)) + 4, 1500) for _ in range(2)]
        paragraphs = [language.prose(lengths[0], (thread.theme, 0.06)), f"{sender.name}\n{sender.address}"]
        if pick.random() < 0.6:
            paragraphs.insert(0, f"{name}様" if language.japanese else f"Hi {name},")
        to, *cc = (f"{_encoded(each.name)} <{each.address}>" for each in thread.recipients)
        head = f"From: {sender.address}\nTo: {to}\n" + (f"Cc: {', '.join(cc)}\n" if cc else "")
        head += f"Subject: {'Re: ' * bool(thread.last_id)}{_encoded(thread.subject)}\n"
        head += f"Date: {formatdate(date)}\nMessage-ID: {message_id}\nMIME-Version: 1.0\n"
        if thread.last_id:
            head += f"In-Reply-To: {thread.last_id}\n"
            if pick.random() < 0.8:
                quoted = language.prose(2 * lengths[1], (thread.theme, 0.06)).replace("\n", "\n> ")
                paragraphs.append(f"On Monday at 10:00, {first.name} <{first.address}> wrote:\n> {quoted}")
        thread.last_id = message_id
        return Mail(sender, thread.client, head, "\n\n".join(paragraphs))
