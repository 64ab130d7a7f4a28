"""One training: import, learn what is new, check the result, and make it live."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sekisho.detect.model import Model, basis
from sekisho.detect.progress import MATURE_LESSONS, MODEL
from sekisho.detect.record import DAY
from sekisho.detect.train.cycles import LONGEST_DAYS
from sekisho.detect.train.examples import Letter
from sekisho.detect.train.forgetting import erase
from sekisho.detect.train.importing import import_archives, require_sent_mail
from sekisho.detect.train.learning import MOST_DONORS, Mail, advance
from sekisho.detect.train.pool import Pool, pool
from sekisho.errors import SekishoError
from sekisho.mail.sent import Summary
from sekisho.store import audit, corpus, decisions, models
from sekisho.store.leases import lease
from sekisho.store.site import Site

# A rebuild costs as much as the first training, so it waits until this share is out of order or expired.
REBUILD_SHARE = 0.1
COLLAPSE = 0.6  # a model that catches less than this share of what the live one did is refused
_LISTING = np.dtype([("key", "S32"), ("date", "f8"), ("external", "?")])
Pairs = set[tuple[str, str]]  # of message key and recipient


@dataclass(frozen=True, slots=True)
class TrainingReport:
    summary: Summary = field(default_factory=Summary)
    learned: int = 0  # messages, in this training
    expired: int = 0  # erased from the corpus for their age
    rebuilt: bool = False
    version: int | None = None  # None if the live model was left as it is


def train(
    site: Site, paths: Sequence[str | Path] = (), rebuild: bool = False, force: bool = False
) -> TrainingReport:
    """A failure leaves the live model as it was, and keeps what was imported for the next time.

    A configured archive that cannot be read raises only after all else is learned and live.
    """
    with lease(site, "training"), pool(site.settings.training) as workers:
        batch, summary, faults = _open_batch(site), Summary(), []
        if named := list(map(str, paths)):
            import_archives(site, named, batch, workers, summary)
            require_sent_mail(named, summary, site.settings)
        for path in site.settings.training.archives:
            whole = path if "://" in path else str(site.home / Path(path).expanduser())
            try:
                import_archives(site, [whole], batch, workers, summary)
            except SekishoError as error:
                faults.append(str(error))
        report = _update(site, workers, batch, rebuild, force)
    if faults:
        raise SekishoError(f"training.archives: {'; '.join(faults)}; all other mail was learned")
    return replace(report, summary=summary)


def forget(site: Site, names: Sequence[str], actor: str) -> int:
    """Erases them, rebuilds the model and drops the one before. Returns how many messages were touched."""
    with lease(site, "training"), pool(site.settings.training) as workers:
        batch = _open_batch(site)
        changed = erase(site, names, batch)
        audit.record(site, actor, "forget", detail=f"{len(names)} names, {changed} messages")
        # Also when nothing changed: the model may know more than the corpus still holds.
        _update(site, workers, batch, rebuild=True, force=True)
        models.drop_previous(site, MODEL)
    return changed


def _open_batch(site: Site) -> int:
    learned = max((info.meta.get("batch", 0) for info in models.versions(site, MODEL)), default=0)
    return corpus.next_batch(site, learned)


def _update(site: Site, workers: Pool, batch: int, rebuild: bool, force: bool) -> TrainingReport:
    settings = site.settings
    expired = corpus.erase_older(site, settings.training.keep_days * DAY)
    withheld, approved, cancelled = (
        decisions.withheld(site),
        decisions.approvals(site),
        decisions.cancelled(site),
    )
    stored = None if rebuild else _usable(site)
    model = Model.from_stored(stored, settings) if stored else Model.empty(settings)
    before = stored.meta if stored else {"batch": 0, "stale": 0}
    listing = np.fromiter(corpus.listing(site, before["batch"]), _LISTING)
    earlier: Pairs = set(map(tuple, json.loads(stored.arrays["withheld"].tobytes()))) if stored else set()
    late = listing["date"] / DAY < model.memory.tables.days.max(initial=-np.inf) - 2 * LONGEST_DAYS
    stale = before["stale"] + expired + int(late.sum()) if stored else 0
    if stored and (
        stale > REBUILD_SHARE * model.messages
        or late[-1:].any()  # the last message learned is the model's "now"
        or _were_learned(site, {pair for pair in cancelled if _masked(pair) not in earlier}, before["batch"])
    ):
        return replace(_update(site, workers, batch, True, force), expired=expired)

    masked = set(map(_masked, withheld))
    overdue = _overdue(site, earlier - masked, before["batch"])
    if not (len(listing) or overdue or (stored is None and models.current_version(site, MODEL))):
        return TrainingReport(expired=expired)
    # One hasty approval must not outweigh the people who caught the same typo.
    votes = Counter(address for _, address in approved) - Counter(address for _, address in cancelled)
    mail = _mail(site, listing, before["batch"], withheld, approved, overdue)
    new = advance(replace(model, vouched=frozenset(votes)), mail, settings, workers)
    meta = new.meta() | {"basis": basis(settings), "batch": batch, "stale": stale}
    if not force:
        _check(site, meta)
    pairs = np.frombuffer(json.dumps(sorted(masked)).encode(), np.uint8)
    version = models.publish(site, MODEL, new.arrays() | {"withheld": pairs}, meta)
    audit.record(site, "sekisho", "train", detail=f"version {version}, {new.messages} messages")
    return TrainingReport(Summary(), new.messages - model.messages, expired, stored is None, version)


def _usable(site: Site) -> models.StoredModel | None:
    """The live model, unless it is damaged or was learned under other settings."""
    try:
        stored = models.load(site, MODEL)
    except SekishoError:
        return None
    return stored if stored and stored.meta.get("basis") == basis(site.settings) else None


def _masked(pair: tuple[str, str]) -> tuple[str, str]:
    """The model notes what it left out, but must not hold an address that was never to be learned."""
    return pair[0], corpus.digest(pair[1])


def _were_learned(site: Site, pairs: Pairs, batch: int) -> bool:
    """The copy in a Sent folder may be imported while the message itself still waits in the MTA's queue."""
    by_key = _by_key(pairs)
    return any(
        sightings and addresses.intersection(Letter(sightings).record().addresses)
        for addresses, sightings in zip(by_key.values(), corpus.fetch(site, list(by_key), batch), strict=True)
    )


def _overdue(site: Site, released: Pairs, batch: int) -> list[tuple[float, Letter]]:
    """The dates and letters of recipients who were left out as undecided, and have been released since."""
    by_key, found = _by_key(released), []
    keys = [key for key, seen in zip(by_key, corpus.fetch(site, list(by_key), batch), strict=True) if seen]
    for key, sightings in zip(keys, corpus.fetch(site, keys), strict=True):
        record = Letter(sightings).record()
        others = frozenset(a for a in record.addresses if corpus.digest(a) not in by_key[key])
        found.append((record.date, Letter(sightings, others, True)))
    return sorted(found, key=lambda each: each[0])


def _mail(
    site: Site,
    listing: np.ndarray[Any, Any],
    after_batch: int,
    withheld: Pairs,
    approved: Pairs,
    overdue: list[tuple[float, Letter]],
) -> Mail:
    """The listed messages, after the overdue ones."""
    refused, vouched = _by_key(withheld), _by_key(approved)

    def fetch(start: int, end: int) -> list[Letter]:
        keys = listing["key"][max(start - len(overdue), 0) : max(end - len(overdue), 0)].astype(str).tolist()
        return [letter for _, letter in overdue[start:end]] + [
            Letter(sightings, frozenset(refused.get(key, ())), key in vouched)
            for key, sightings in zip(keys, corpus.fetch(site, keys), strict=True)
        ]

    first = listing["date"][0] if len(listing) else np.inf
    return Mail(
        np.concatenate([np.minimum([date for date, _ in overdue], first), listing["date"]]),
        np.concatenate([np.zeros(len(overdue), bool), listing["external"]]),
        fetch,
        [Letter([data]) for data in corpus.latest(site, after_batch, MOST_DONORS)],
    )


def _by_key(pairs: Pairs) -> dict[str, set[str]]:
    found = defaultdict(set)
    for key, address in sorted(pairs):
        found[key].add(address)
    return dict(found)


def _check(site: Site, meta: dict[str, Any]) -> None:
    known = models.versions(site, MODEL)
    live = known[0].meta if known else {}
    caught, had = meta["caught"] or 0, live.get("caught") or 0
    if live.get("studied", 0) >= MATURE_LESSONS and caught < COLLAPSE * had:
        raise SekishoError(
            f"the new model catches {caught:.0%} of simulated mistakes in recent mail, against {had:.0%} "
            "for the live one, which stays; see whether the wrong mail was imported, or accept the new model "
            "with `train --force`"
        )
