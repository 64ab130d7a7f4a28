"""What each child process of `serve` does."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import uvloop

from sekisho.detect.policy import Policy
from sekisho.detect.progress import MODEL
from sekisho.errors import SekishoError
from sekisho.gateway import log, nights, notices, spam, upkeep
from sekisho.gateway.board import Board, Seat
from sekisho.gateway.checkpoint import SAMPLE, Checkpoint, rehearse
from sekisho.gateway.judging import site_judge
from sekisho.gateway.listeners import Listeners
from sekisho.gateway.metrics import serve_metrics
from sekisho.gateway.proxy import Proxy
from sekisho.gateway.strikes import Strikes
from sekisho.mail.organizations import Organizations
from sekisho.store import models
from sekisho.store.leases import LeaseTaken
from sekisho.store.site import Site

# HTML and attachments have code of their own, which takes seconds to compile the first time.
_FULL_SAMPLE = b"\r\n--part\r\n".join(
    (
        b"Content-Type: multipart/mixed; boundary=part\r\n",
        SAMPLE,
        SAMPLE.replace(b"text/plain", b"text/html"),
        b"Content-Disposition: attachment; filename=notes.txt\r\n" + SAMPLE,
    )
)


@dataclass(frozen=True, slots=True)
class Post:
    """All that a child is given."""

    site: Site
    listeners: Listeners
    boards: Mapping[str, Board]
    stopping: Callable[[], bool]


def check_policy(site: Site) -> None:
    """Raises for what only an edit can mend, such as a missing staff file."""
    Policy(site, Organizations.of_site(site.settings))


def warm_up(site: Site) -> None:
    """Loads the code and dictionaries in the parent. Workers then share them, and start in milliseconds."""
    try:
        rehearse(site, site_judge(site), _FULL_SAMPLE)
    except SekishoError as error:
        log.warning("fault", cause=str(error))
    finally:
        site.close()  # a connection must not cross a fork


def work(post: Post, route: str, seat: Seat) -> None:
    checkpoint = Checkpoint(post.site, route, seat)
    with checkpoint.tended():
        if route == "milter" and post.listeners.milter:
            post.listeners.milter.serve(checkpoint, post.stopping)
        else:
            uvloop.run(Proxy(checkpoint).serve(post.listeners.proxies, post.stopping))


def keep_up(post: Post) -> None:
    """Releases, notices, expiry and alerts; and the metrics, which must answer while workers are busy."""
    if listener := post.listeners.sockets.get("metrics"):
        serve_metrics(post.site, post.boards, listener)
    fault = ""
    while not post.stopping():
        try:
            upkeep.run_due(post.site)
            fault = ""
        except SekishoError as error:
            if str(error) != fault:
                log.warning("upkeep failed", cause=str(error))
            fault = str(error)
        for _ in range(5):
            time.sleep(0 if post.stopping() else 0.2)


def first_training(site: Site, now: datetime) -> datetime:
    """Now, if `serve` was not running at the last `training.at`."""
    with contextlib.suppress(SekishoError), contextlib.closing(site):  # a connection must not cross a fork
        if nights.was_night_missed(site, now):
            return now
    return nights.next_training(site, now)


def is_model_outdated(site: Site) -> bool:
    """Whether another version of Sekisho made the live model. Outside mail waits until it is rebuilt."""
    with contextlib.suppress(SekishoError), contextlib.closing(site):
        if known := models.versions(site, MODEL):
            from sekisho.detect.model import is_outdated  # it starts numba

            return is_outdated(known[0].meta)
    return False


def train(post: Post, is_nightly: bool) -> None:
    """A failure leaves the old model in force, and the administrator is told."""
    from sekisho.detect.train.training import train as train_detector

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    _give_way_to_mail()
    site = post.site
    Strikes(site).clear_old()
    if is_nightly and not nights.take_night(site, datetime.now()):
        return
    for name, retrain in (("detector", train_detector), ("spam", spam.retrain)):
        started = time.monotonic()
        try:
            retrain(site)
        except LeaseTaken as taken:
            log.info("training skipped", model=name, cause=str(taken))
        except Exception as error:
            report_failed_training(site, name, log.cause(error))
        else:
            log.info("trained", model=name, seconds=round(time.monotonic() - started, 1))


def _give_way_to_mail() -> None:
    os.nice(19)
    # Linux may share CPU among sessions first, and then niceness does not yield to the MTA: see sched(7).
    with contextlib.suppress(OSError):
        os.setsid()
        Path("/proc/self/autogroup").write_text("10")


def report_failed_training(site: Site, name: str, cause: str) -> None:
    log.warning("training failed", model=name, cause=cause)
    with contextlib.suppress(SekishoError):
        notices.alert(
            site,
            f"training-{name}",
            f"Training failed ({name}), and the old model stays in force: {cause}",
            f"学習（{name}）に失敗しました。以前のモデルを使い続けます: {cause}",
        )
