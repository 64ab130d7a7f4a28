"""Remove an address, a domain or a message from the corpus, and keep it from coming back."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

from sekisho.detect.record import Record
from sekisho.detect.train.pool import chunks
from sekisho.errors import SekishoError
from sekisho.mail.addresses import canonical, canonical_domain
from sekisho.mail.organizations import Organizations
from sekisho.progress import track
from sekisho.store import corpus, decisions
from sekisho.store.corpus import Sighting
from sekisho.store.site import Site

_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_DOMAIN = re.compile(r"[^\s@<>.]+(?:\.[^\s@<>.]+)+")


@dataclass(frozen=True, slots=True)
class Forgotten:
    """Digests of addresses, domains and Message-IDs, each with the time until which its mail is forgotten."""

    until: dict[str, float]

    def covers(self, address: str, date: float) -> bool:
        labels = address.rpartition("@")[2].split(".")
        names = (address, *(".".join(labels[at:]) for at in range(len(labels))))
        return any(self.until.get(corpus.digest(name), -inf) >= date for name in names)

    def strip(self, record: Record, organizations: Organizations) -> Record | None:
        """The same object if nothing in it is forgotten, and None if nothing of it may stay."""
        if not self.until:
            return record

        def is_gone(address: str) -> bool:
            return self.covers(address, record.date)

        def redact(text: str) -> str:
            return (
                _ADDRESS.sub(lambda found: "" if is_gone(found[0].lower()) else found[0], text)
                if "@" in text
                else text
            )

        if corpus.digest(record.message_id) in self.until or is_gone(record.sender):
            return None
        kept = tuple(entry for entry in record.recipients if not is_gone(entry.address))
        was_external = not all(map(organizations.is_internal, record.addresses))
        if not kept or (was_external and all(organizations.is_internal(entry.address) for entry in kept)):
            return None
        stripped = replace(
            record,
            recipients=kept,
            subject=redact(record.subject),
            topic=redact(record.topic),
            body=redact(record.body),
            files=tuple(file._replace(text=redact(file.text)) for file in record.files),
        )
        return record if stripped == record else stripped


def name_of(text: str, own_domains: Sequence[str]) -> str:
    """An address, a domain, or a Message-ID in its angle brackets, spelled as records spell it."""
    text = text.strip()
    if text.startswith("<") and text.endswith(">"):
        return text
    name = canonical(text) if "@" in text[1:] else canonical_domain(text.removeprefix("@"))
    if not _DOMAIN.fullmatch(name.rpartition("@")[2]):
        raise SekishoError(f"{text!r} is not an address, a domain or a Message-ID in <angle brackets>")
    if any(f".{domain}".endswith(f".{name}") for domain in own_domains):
        raise SekishoError(f"{name} covers this site's own senders, so all their mail would be forgotten")
    return name


def erase(site: Site, names: Sequence[str], batch: int) -> int:
    """From the whole corpus. Returns how many messages were changed or removed."""
    until = dict.fromkeys(map(corpus.digest, names), time.time())
    corpus.note_forgotten(site, until)
    forgotten, organizations = Forgotten(until), Organizations.of_site(site.settings)
    changed = 0
    every_key = [key for key, _, _ in corpus.listing(site, 0)]
    for keys in chunks(track(every_key, "Forgetting", len(every_key)), 2000):
        touched, remaining = [], []
        for key, sightings in zip(keys, corpus.fetch(site, keys), strict=True):
            records = list(map(Record.decode, sightings))
            stripped = [forgotten.strip(record, organizations) for record in records]
            if stripped != records:
                touched.append(key)
                remaining += [Sighting.of(record, organizations) for record in stripped if record]
        corpus.replace(site, touched, remaining, batch)
        decisions.forget(site, message_keys=touched)
        changed += len(touched)
    decisions.forget(site, recipients={a for _, a in decisions.approvals(site) if forgotten.covers(a, 0)})
    return changed
