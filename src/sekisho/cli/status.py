"""`sekisho status`."""

import time
from collections.abc import Iterator
from typing import Any

from sekisho.cli.context import open_site
from sekisho.cli.output import JsonOption, iso_time, local_time, print_json, print_table
from sekisho.detect.progress import Stage, model_status
from sekisho.gateway.running import serving, settings_in_force
from sekisho.store import bypass, holds, outbox, traffic
from sekisho.store.database import DAY, describe
from sekisho.store.holds import State
from sekisho.store.site import Site
from sekisho.store.surges import surges


def status(json: JsonOption = False) -> None:
    """Show whether the gateway runs, what waits, the last day's traffic and the model's progress."""
    facts = _facts(open_site())
    if json:
        print_json(facts)
    else:
        print_table((), _rows(facts))


def _facts(site: Site) -> dict[str, Any]:
    now = time.time()
    day = traffic.totals(site, now - DAY)
    oldest = holds.oldest_waiting(site)
    counted = ("messages", "flagged", "monitored", "held", "cancelled", "deferred", "bypassed")
    facts: dict[str, Any] = {
        "home": str(site.home),
        "database": describe(site.engine),
        "mode": site.settings.mode,
        "serve_pid": serving(site),
        "relay": settings_in_force(site).relay,
        "waiting": holds.count_waiting(site),
        "oldest_waiting": oldest and iso_time(oldest),
        "releasing": holds.count_recipients(site, State.RELEASING),
        "refused": holds.count_recipients(site, State.REFUSED),
        "notices_waiting": outbox.count_waiting(site),
        "last_24_hours": {name: day[name] for name in counted},
        "model": model_status(site),
        "bypass_until": None,
        "warnings": [surge.en for surge in surges(site, now)],
    }
    if on := bypass.current(site):
        facts["bypass_until"] = iso_time(on.until)
        facts["warnings"].append(
            f"Mail passes UNCHECKED until {local_time(on.until)} ({on.actor}: {on.reason})"
        )
    if facts["waiting"] and not facts["serve_pid"] and not site.settings.database:
        facts["warnings"].append(
            "Until serve runs, no delay ends, no hold expires and no release is retried."
        )
    return facts


def _rows(facts: dict[str, Any]) -> Iterator[tuple[str, object]]:
    process = facts["serve_pid"]
    yield "Home", facts["home"]
    yield "Database", facts["database"]
    yield "Gateway", f"running as process {process}" if process else "not running on this machine"
    yield "Mode", facts["mode"]
    yield "Relay", facts["relay"]
    oldest = f", the oldest since {facts['oldest_waiting']}" if facts["waiting"] else ""
    yield "Messages waiting", f"{facts['waiting']}{oldest}"
    for state in (State.RELEASING, State.REFUSED):
        if facts[state]:
            yield f"Recipients {state}", f"{facts[state]}; see: sekisho held list --state {state}"
    if facts["notices_waiting"]:
        yield "Notices not yet sent", facts["notices_waiting"]
    yield "Last 24 hours", ", ".join(f"{count} {name}" for name, count in facts["last_24_hours"].items())
    yield from _model_rows(facts["model"])
    for warning in facts["warnings"]:
        yield "Warning", warning


def _model_rows(model: dict[str, Any]) -> Iterator[tuple[str, object]]:
    if model["version"] is None:
        yield "Model", "none yet; run `sekisho train PATH`, or let it learn each night as mail flows"
    else:
        yield "Model", f"version {model['version']} ({model['detector']}), {local_time(model['trained_at'])}"
        yield "Learned", f"{model['messages']:,} messages, {model['organizations']:,} organizations"
    progress = f"{model['studied']:,} of {model['mature_at']:,} external messages studied"
    budget = f"aims to hold {model['hold_budget']:.1%} of external mail and flag {model['flag_budget']:.1%}"
    stages = {
        Stage.KEYWORDS: f"holds by keywords and rules and, once trained, the plainest slips ({progress})",
        Stage.YOUNG: f"holds only the clearest cases ({progress})",
        Stage.MATURE: budget,
    }
    yield "Stage", f"{model['stage']}: {stages[model['stage']]}"
