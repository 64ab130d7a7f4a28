"""Sends mail through a private Postfix, and measures what it costs the filter behind."""

import contextlib
import itertools
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.gateway_mail import Mail

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.gateway import send
from support.postfix import Postfix
from support.sink import wait_until

CLIENTS = 10
WARM_UP = 50
_DELAYS = re.compile(r"/sekisho/smtp\S* (\w+): .* delays=[\d.]+/[\d.]+/([\d.]+)/([\d.]+), .* status=sent")
_numbers = itertools.count()


def offer(
    postfix: Postfix, mail: Sequence[Mail], rate: float = 0, until: Callable[[], object] = bool
) -> float:
    """Sends each message on a new connection, and gives the seconds until Postfix has passed on the last."""
    began = time.perf_counter()

    def one(number: int) -> None:
        envelope, raw = mail[number]
        if not until():
            time.sleep(max(0, began + number / rate - time.perf_counter()) if rate else 0)
            # A header of its own, or the gateway would take a message sent again for a retry.
            reply = send(
                postfix.port, envelope.recipients, b"X-Run: %d\r\n" % next(_numbers) + raw, envelope.sender
            )
            assert reply[0] == 250, reply

    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(one, range(len(mail))))
    wait_until(lambda: not postfix.queued(), seconds=600)
    seconds, log = time.perf_counter() - began, postfix.log()
    assert "status=deferred" not in log and "status=bounced" not in log, log[-2000:]
    return seconds


def cpu_seconds(pid: int) -> float:
    """Of a process and all its descendants."""
    times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, times)) / os.sysconf("SC_CLK_TCK") + sum(
        cpu_seconds(int(child)) for child in children
    )


def cpu_for_each(postfix: Postfix, mail: Sequence[Mail], pids: Sequence[int]) -> float:
    offer(postfix, mail[:WARM_UP])
    time.sleep(1.5)
    before = sum(map(cpu_seconds, pids))
    offer(postfix, mail)
    time.sleep(1.5)  # work that is put off, such as saving what passed, counts too
    return 1000 * (sum(map(cpu_seconds, pids)) - before) / len(mail)


def delays(
    postfix: Postfix, mail: Sequence[Mail], rate: float, until: Callable[[], object] = bool
) -> list[str]:
    """Postfix's own timing of the hop through the filter, from connecting to the last reply."""
    start = len(postfix.log())
    offer(postfix, mail, rate, until)
    found = {name: 1000 * (float(c) + float(d)) for name, c, d in _DELAYS.findall(postfix.log()[start:])}
    cuts = statistics.quantiles(found.values(), n=100)
    return [str(len(found)), f"{cuts[49]:.1f}", f"{cuts[98]:.1f}"]


@contextlib.contextmanager
def started(is_ready: Callable[[], object], *commands: Sequence[object]) -> Iterator[list[int]]:
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(list(map(str, command)))) for command in commands]
        for process in processes:
            stack.callback(process.kill)  # libmilter takes five seconds to notice SIGTERM
        wait_until(is_ready)
        yield [process.pid for process in processes]
