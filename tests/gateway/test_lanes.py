import asyncio
import contextlib
import threading

import pytest

from sekisho.gateway.lanes import Lanes
from sekisho.gateway.limits import LARGE


@pytest.fixture
def lanes():
    with contextlib.closing(Lanes()) as lanes:
        yield lanes


def test_an_error_reaches_the_caller_and_the_lane_lives_on(lanes):
    with pytest.raises(ZeroDivisionError):
        lanes.run(lambda: 1 / 0, LARGE + 1)
    with pytest.raises(ZeroDivisionError):
        asyncio.run(lanes.run_async(lambda: 1 / 0, LARGE + 1))
    assert lanes.run(lambda: "done", LARGE + 1) == "done"


def test_small_jobs_pass_a_large_one_and_a_cancelled_job_is_not_run(lanes):
    go_on, ran = threading.Event(), []

    async def ask():
        slow = asyncio.create_task(lanes.run_async(go_on.wait, LARGE + 1))
        dropped = asyncio.create_task(lanes.run_async(lambda: ran.append("dropped"), LARGE + 1))
        await asyncio.sleep(0)
        await lanes.run_async(lambda: ran.append("small"))
        dropped.cancel()
        go_on.set()
        await slow
        await lanes.run_async(lambda: ran.append("large"), LARGE + 1)

    asyncio.run(ask())
    assert ran == ["small", "large"]
