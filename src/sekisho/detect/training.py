"""One training: import, learn what is new, check the result, and make it live."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sekisho.detect.cycles import LONGEST_DAYS
from sekisho.detect.examples import Letter
from sekisho.detect.forgetting import erase
from sekisho.detect.importing import import_archives, nothing_sent
from sekisho.detect.learning import MOST_DONORS, Mail, advance
from sekisho.detect.memory import DAY
from sekisho.detect.model import Model, basis
from sekisho.detect.pool import Pool, pool
from sekisho.detect.progress import MATURE_LESSONS, MODEL
from sekisho.errors import SekishoError
from sekisho.mail.archives import read_archives
from sekisho.mail.entry import Skip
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
    summary: Summary
    learned: int  # messages, in this training
    rebuilt: bool
    version: int | None  # None if the live model was left as it is


def train(
    site: Site, paths: Sequence[str | Path] = (), rebuild: bool = False, force: bool = False
) -> TrainingReport:
    """A failure leaves the live model as it was, and keeps what was imported for the next time."""
    with lease(site, "training"), pool(site.settings.training) as workers:
        batch, named = corpus.next_batch(site), list(map(str, paths))
        configured = [
            path if "://" in path else str(site.home / Path(path).expanduser())
            for path in site.settings.training.archives
        ]
        summary = (
            import_archives(site, named + configured, batch, workers) if named or configured else Summary()
        )
        is_barren = not (summary.sent or summary.skipped[Skip.DUPLICATE] or summary.skipped[Skip.FORGOTTEN])
        if named and is_barren and (not corpus.last_batch(site) or _is_empty(named)):
            raise nothing_sent(named, summary, site.settings)
        return replace(_update(site, workers, rebuild, force), summary=summary)


def forget(site: Site, names: Sequence[str], actor: str) -> int:
    """Erases them from the corpus, rebuilds the model and drops the one before. Returns the messages touched."""
    with lease(site, "training"), pool(site.settings.training) as workers:
        changed = erase(site, names)
        audit.record(site, actor, "forget", detail=f"{len(names)} names, {changed} messages")
        # Also when nothing changed: the model may know more than the corpus still holds.
        _update(site, workers, rebuild=True, force=True)
        models.drop_previous(site, MODEL)
    return changed


def _is_empty(paths: Sequence[str]) -> bool:
    """An archive that was read before yields nothing new, but is not empty."""
    return "-" in paths or next(iter(read_archives(paths)), None) is None


def _update(site: Site, workers: Pool, rebuild: bool = False, force: bool = False) -> TrainingReport:
    settings = site.settings
    erased = corpus.erase_older(site, settings.training.keep_days * DAY)
    withheld, approved = decisions.withheld(site), decisions.approvals(site)
    stored = None if rebuild else _usable(site)
    model = Model.from_stored(stored, settings) if stored else Model.empty(settings)
    before = stored.meta if stored else {"batch": 0, "stale": 0}
    listing = np.fromiter(corpus.listing(site, before["batch"]), _LISTING)
    late = listing["date"] / DAY < model.memory.tables.days.max(initial=-np.inf) - 2 * LONGEST_DAYS
    stale = before["stale"] + erased + int(late.sum()) if stored else 0
    if stale > REBUILD_SHARE * model.messages:
        return _update(site, workers, True, force)

    earlier: Pairs = set(map(tuple, json.loads(stored.arrays["withheld"].tobytes()))) if stored else set()
    released = _by_key(earlier - withheld)
    if not (len(listing) or released or (rebuild and models.current_version(site, MODEL))):
        return TrainingReport(Summary(), 0, False, None)
    mail = _mail(site, listing, before["batch"], withheld, approved, released)
    new = advance(
        replace(model, vouched=frozenset(address for _, address in approved)), mail, settings, workers
    )
    meta = new.meta() | {"basis": basis(settings), "batch": corpus.last_batch(site), "stale": stale}
    if not force:
        _check(site, meta)
    pairs = np.frombuffer(json.dumps(sorted(withheld)).encode(), np.uint8)
    version = models.publish(site, MODEL, new.arrays() | {"withheld": pairs}, meta)
    audit.record(site, "sekisho", "train", detail=f"version {version}, {new.messages} messages")
    return TrainingReport(Summary(), new.messages - model.messages, stored is None, version)


def _usable(site: Site) -> models.StoredModel | None:
    """The live model, unless it is damaged or was learned under other settings."""
    try:
        stored = models.load(site, MODEL)
    except SekishoError:
        return None
    return stored if stored and stored.meta.get("basis") == basis(site.settings) else None


def _mail(
    site: Site,
    listing: np.ndarray[Any, Any],
    after_batch: int,
    withheld: Pairs,
    approved: Pairs,
    released: dict[str, set[str]],
) -> Mail:
    """The listed messages, after those whose recipients were still undecided at the last training."""
    refused, vouched = _by_key(withheld), _by_key(approved)
    overdue = []
    is_listed = np.isin(np.array(list(released), "S32"), listing["key"])
    keys = [key for key, listed in zip(released, is_listed, strict=True) if not listed]
    for key, sightings in zip(keys, corpus.fetch(site, keys), strict=True):
        if sightings:
            record = Letter(sightings).record()
            overdue.append(
                (record.date, Letter(sightings, frozenset(record.addresses) - released[key], True))
            )
    overdue.sort(key=lambda each: each[0])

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
            f"the new model catches {caught:.0%} of simulated mistakes in recent mail, against {had:.0%} for the "
            "live one, which stays; see whether the wrong mail was imported, or accept it with `train --force`"
        )
