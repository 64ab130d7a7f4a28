"""The parent process of `serve`: it starts, watches and replaces the children. It handles no mail."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from sekisho.errors import SekishoError
from sekisho.gateway import log, nights, roles, running
from sekisho.gateway.board import Board, Seat
from sekisho.gateway.listeners import Listeners, addresses
from sekisho.gateway.strikes import Strikes
from sekisho.settings.loader import validate_settings
from sekisho.store.site import Site

_OVERRUN_SECONDS = 5  # for a worker's other messages, once one has passed its deadline
_SILENT_SECONDS = 60  # beyond the deadline
_SHORTEST_LIFE = 1  # a child that cannot start is not restarted faster than this

Task = Callable[[roles.Post], None]


@dataclass(slots=True)
class _Child:
    role: str
    process: BaseProcess
    seat: Seat | None
    born: float = field(default_factory=time.monotonic)
    kill_at: float | None = None  # set once it has been told to stop
    is_blamed: bool = False


def with_options(site: Site, options: Mapping[str, str | int]) -> Site:
    gateway = {**site.settings.gateway.model_dump(), **options}
    checked = validate_settings({"domains": site.settings.domains, "gateway": gateway}, "serve").gateway
    return Site(site.home, site.settings.model_copy(update={"gateway": checked}), site.config)


class Supervisor:
    """SIGTERM and SIGINT stop it gracefully, SIGHUP reloads the settings, and SIGUSR1 trains now."""

    def __init__(self, site: Site, options: Mapping[str, str | int], web: Task) -> None:
        self._configured = site
        self._options = options
        self._site = with_options(site, options)
        self._web = web
        self._children: list[_Child] = []
        self._not_before: dict[str, float] = {}
        self._signals: set[int] = set()

    def run(self) -> None:
        with running.claim(self._site):
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
                signal.signal(number, lambda caught, _: self._signals.add(caught))
            log.start()
            roles.check_policy(self._site)
            self._prepare()
            self._listeners = Listeners.open(self._site.settings.gateway)
            self._addresses = addresses(self._site.settings.gateway)
            running.record_options(self._configured, self._options)
            routes = {"proxy": self._listeners.proxies, "milter": self._listeners.milter}
            self._boards = {route: Board() for route, is_served in routes.items() if is_served}
            self._fill()
            settings = self._site.settings
            log.info("serving", **self._addresses, relay=settings.gateway.relay, mode=settings.mode)
            try:
                while not self._stopping():
                    self._watch()
                    if signal.SIGHUP in self._signals:
                        self._reload()
                    self._train_if_due()
                    self._fill()
            finally:
                self._stop()

    def _stopping(self) -> bool:
        """Children inherit the handlers, and so ask the same of their own copy."""
        return signal.SIGTERM in self._signals or signal.SIGINT in self._signals

    def _prepare(self) -> None:
        roles.warm_up(self._site)
        self._strikes = Strikes(self._site)
        self._training_due = roles.first_training(self._site, datetime.now())
        if roles.is_model_outdated(self._site):
            self._signals.add(signal.SIGUSR1)
        # The collector would write to every object, and so copy the pages that workers could share.
        gc.collect()
        gc.freeze()

    def _fill(self) -> None:
        wanted = dict.fromkeys(self._boards, self._site.settings.gateway.workers)
        wanted |= {"upkeep": 1, "web": int("web" in self._addresses)}
        for role, count in wanted.items():
            if self._stopping() or time.monotonic() < self._not_before.get(role, 0):
                continue
            for _ in range(count - sum(c.role == role and c.kill_at is None for c in self._children)):
                if role in self._boards:
                    seat = self._boards[role].take()
                    self._start(role, partial(roles.work, route=role, seat=seat), seat)
                else:
                    self._start(role, self._web if role == "web" else roles.keep_up)

    def _start(self, role: str, task: Task, seat: Seat | None = None) -> None:
        process = multiprocessing.get_context("fork").Process(
            target=self._live, args=(role, task, os.getpid())
        )
        try:
            process.start()
        except OSError as error:
            log.warning("cannot start", role=role, cause=str(error))
            self._not_before[role] = time.monotonic() + _SHORTEST_LIFE
            if seat:
                seat.vacate()
        else:
            self._children.append(_Child(role, process, seat))
            log.info("started", role=role, child=process.pid)

    def _live(self, role: str, task: Task, parent: int) -> None:
        """The whole life of a child."""
        status = 1
        try:
            self._listeners.keep_only(role)
            grace = self._site.settings.gateway.stop_seconds
            threading.Thread(target=_follow_parent, args=(parent, grace), daemon=True).start()
            task(roles.Post(self._site, self._listeners, self._boards, self._stopping))
            status = 0
        except Exception as error:
            log.warning("failed", role=role, cause=log.cause(error))
        finally:
            os._exit(status)  # without waiting for a thread that may hang

    def _watch(self) -> None:
        wait([child.process.sentinel for child in self._children], timeout=0.2)
        deadline = self._site.settings.gateway.deadline_seconds
        for child in list(self._children):
            if not child.process.is_alive():
                self._bury(child)
            elif child.kill_at is not None and time.monotonic() > child.kill_at:
                child.process.kill()
            elif child.seat and not child.is_blamed:
                late = child.seat.in_hand(longer_than=deadline)
                is_silent = child.kill_at is None and child.seat.silent_seconds > deadline + _SILENT_SECONDS
                if late or is_silent:
                    # A thread cannot be stopped, so its process goes.
                    log.warning("deadline passed", role=child.role, child=child.process.pid)
                    self._blame(child, late)
                    self._retire(child, _OVERRUN_SECONDS)

    def _blame(self, child: _Child, messages: list[int]) -> None:
        child.is_blamed = True
        for message in set(messages):
            self._strikes.add(message)

    def _bury(self, child: _Child) -> None:
        self._children.remove(child)
        status = child.process.exitcode
        if child.kill_at is None and not self._stopping() and (status or child.role != "training"):
            log.warning("died", role=child.role, child=child.process.pid, status=status)
            self._not_before[child.role] = child.born + _SHORTEST_LIFE
            if child.seat:
                self._blame(child, child.seat.in_hand())
            if child.role == "training":
                roles.report_failed_training(self._site, "detector", f"it ended with status {status}")
                self._site.close()
        if child.seat:
            child.seat.vacate()
        child.process.close()

    def _retire(self, child: _Child, seconds: float) -> None:
        child.kill_at = min(time.monotonic() + seconds, child.kill_at or float("inf"))
        child.process.terminate()

    def _reload(self) -> None:
        self._signals.discard(signal.SIGHUP)
        try:
            configured = Site.open(self._site.home, self._site.config)
            site = with_options(configured, self._options)
            roles.check_policy(site)
            running.record_options(configured, self._options)
        except (SekishoError, OSError) as error:
            log.warning("reload refused; the old settings stay", cause=str(error))
            return
        if addresses(site.settings.gateway) != self._addresses:
            log.warning("listeners change only at a restart", **self._addresses)
        self._site = site
        self._prepare()
        for child in self._children:
            if child.role != "training":
                self._retire(child, site.settings.gateway.stop_seconds)
        log.info("reloaded", relay=site.settings.gateway.relay, mode=site.settings.mode)

    def _train_if_due(self) -> None:
        is_nightly = datetime.now() >= self._training_due
        if is_nightly or signal.SIGUSR1 in self._signals:
            self._signals.discard(signal.SIGUSR1)
            self._training_due = nights.next_training(self._site, datetime.now())
            if not any(child.role == "training" for child in self._children):
                self._start("training", partial(roles.train, is_nightly=is_nightly))

    def _stop(self) -> None:
        log.info("stopping")
        self._listeners.keep_only("")
        for child in self._children:
            self._retire(child, self._site.settings.gateway.stop_seconds)
        while self._children:
            self._watch()
        log.info("stopped")


def _follow_parent(parent: int, grace: float) -> None:
    """An orphan finishes its messages and goes, so that a new `serve` can have the sockets."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(grace)
    os._exit(1)
