"""How far a site's model has come. It reads no arrays, so `status` and the console stay quick."""

from enum import StrEnum
from typing import Any

from sekisho.store import models
from sekisho.store.site import Site

MODEL = "detector"
FIRST_LESSONS = 40  # external messages studied before the combiner starts
MATURE_LESSONS = 1000


class Stage(StrEnum):
    KEYWORDS = "keywords"  # no combiner: keywords, rules, mistyped domains and the plainest cases
    YOUNG = "young"  # too little mail to measure the budget, so only the clearest cases are held
    MATURE = "mature"


def stage_of(studied: int) -> Stage:
    return (
        Stage.MATURE
        if studied >= MATURE_LESSONS
        else Stage.YOUNG
        if studied >= FIRST_LESSONS
        else Stage.KEYWORDS
    )


def model_status(site: Site) -> dict[str, Any]:
    known = models.versions(site, MODEL)
    meta = known[0].meta if known else {}
    studied = meta.get("studied", 0)
    return {
        "version": known[0].version if known else None,
        "trained_at": known[0].published_at if known else None,
        "previous_version": known[1].version if len(known) > 1 else None,
        "bytes": known[0].size if known else 0,
        "detector": site.settings.detector,
        "stage": stage_of(studied).value,
        "messages": meta.get("messages", 0),
        "organizations": meta.get("organizations", 0),
        "studied": studied,
        "mature_at": MATURE_LESSONS,
        "hold_budget": site.settings.detection.hold_percent / 100,
        "flag_budget": site.settings.detection.flag_percent / 100,
        "simulated_caught": meta.get("caught"),
    }
