import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from support import parsers
from support.documents import HEAD, STAMP, containers

from sekisho.errors import SekishoError
from sekisho.mail.formats.pieces import Blocked
from sekisho.mail.isolation import isolated, stop_children
from sekisho.mail.limits import Limits
from sekisho.mail.message import Obstacle
from sekisho.mail.reader import read_message


def child_id():
    return isolated(parsers.echo, b"", seconds=30)[0][0]


@pytest.mark.parametrize(
    ("parser", "seconds", "obstacle"),
    [
        (parsers.spin, 0.2, Obstacle.LIMIT),
        (parsers.sleep, 0.05, Obstacle.LIMIT),
        (parsers.hoard, 30, Obstacle.LIMIT),
        (parsers.crash, 30, Obstacle.DAMAGED),
    ],
)
def test_a_bad_parser_costs_one_call(parser, seconds, obstacle):
    with pytest.raises(Blocked) as caught:
        isolated(parser, b"", seconds=seconds)
    assert caught.value.obstacle is obstacle
    assert isolated(parsers.echo, b"next", seconds=30)[1] == b"next"


def test_html_that_stalls_the_real_parser_costs_only_its_message():
    raw = HEAD + b"Content-Type: text/html\r\n\r\n" + b"<div>" * 1_000_000
    assert [each.obstacle for each in read_message(raw, Limits(seconds=0.5)).unreadable] == [Obstacle.LIMIT]
    assert STAMP in read_message(containers()["letter.pdf"]).attachments[0].text


def test_a_child_is_reused_ignores_stop_signals_and_is_replaced_if_it_died_idle():
    first = child_id()
    os.kill(first, signal.SIGTERM)
    assert child_id() == first
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert child_id() != first


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda n: isolated(parsers.echo, b"%d" % n * 30_000, seconds=30)[1], range(60))
    assert list(answers) == [b"%d" % n * 30_000 for n in range(60)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_starts_a_child_of_its_own():
    ours = child_id()
    fork = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(child_id() == ours), daemon=True
    )
    fork.start()
    fork.join()
    assert (fork.exitcode, child_id()) == (0, ours)


def test_joblib_workers_read_documents():
    messages = joblib.Parallel(2)(joblib.delayed(read_message)(containers()["letter.pdf"]) for _ in range(4))
    assert all(STAMP in message.attachments[0].text for message in messages)


def test_failing_to_start_a_child_is_our_failure_and_not_the_files(monkeypatch):
    stop_children()
    monkeypatch.setattr(sys, "executable", "/nonexistent")
    with pytest.raises(SekishoError, match="cannot start"):
        read_message(containers()["letter.pdf"])
