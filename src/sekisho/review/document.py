"""One item of a collection, as it was read."""

import hashlib
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Document:
    source: str  # for people: "cases.csv:12", "sent.mbox#3"
    fingerprint: str  # equal for duplicates; "" for what cannot be compared
    original: bytes
    suffix: str  # for the original's file name
    id: str = ""  # a table's own; otherwise one is made from the hash
    title: str = ""
    text: str = ""  # with that of the attachments
    facts: dict[str, str] = field(default_factory=dict)  # From, To, Date and the like
    unreadable: tuple[str, ...] = ()  # what a person must open, and why
    label: str = ""  # the label column's cell, for simulations

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.original).hexdigest() if self.original else ""

    @property
    def indexed(self) -> tuple[str, str]:
        """The title and body that the ranking sees. Who wrote to whom is often the best evidence."""
        people = [self.facts[name] for name in ("From", "To", "Cc", "Bcc") if name in self.facts]
        return self.title, "\n".join([*people, self.text])


def fingerprint(*parts: str) -> str:
    """Line breaks and spacing do not matter: mail programs and spreadsheets change them."""
    joined = "\0".join(" ".join(part.split()) for part in parts)
    return hashlib.sha256(joined.encode(errors="surrogatepass")).hexdigest()[:32]
