"""The gateway behind real Postfix: CPU as a milter, throughput and delay as a content filter, and memory.

It needs root, Debian's postfix, rspamd and redis-server, and the extras `milter` and `test`.
"""

import signal
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from benchmarks import harness, rspamd
from benchmarks.gateway_load import WARM_UP, cpu_for_each, cpu_seconds, delays, offer, started
from benchmarks.gateway_mail import Kind, kinds
from sekisho.settings.gateway import Endpoint
from sekisho.settings.template import commented_settings
from sekisho.store import bypass
from sekisho.store.site import Site

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.gateway import Serve, memory_mb
from support.postfix import Postfix, is_listening
from support.sink import free_port, wait_until

ROUNDS = 3
TURN = 500  # messages
IDLE = "Stock aiosmtpd that does nothing"

Row = list[object]


def configured(kind: Kind, postfix: Postfix) -> Site:
    values = {
        "domains": kind.domains,
        "mode": kind.mode,
        "gateway": postfix.gateway,
        "training": {"archives": [str(kind.archive)]},
    }
    (kind.home / "sekisho.yaml").write_text(commented_settings(values))
    return Site.open(kind.home)


def own_mb(serve: Serve, route: str) -> float:
    return max(memory_mb(pid, "Private_Clean", "Private_Dirty") for pid in serve.children(route))


def idle_filter(postfix: Postfix) -> AbstractContextManager[list[int]]:
    proxy, relay = postfix.gateway["proxy"], postfix.gateway["relay"]
    command = [sys.executable, "-m", "benchmarks.idle_filter", proxy, relay]
    return started(partial(is_listening, Endpoint.parse(proxy).port), command, command)


def milter_rows(work: Path, postfix: Postfix, kind: Kind) -> list[Row]:
    mail, lessons, folder = kind.mail, kind.lessons, work / f"rspamd-{kind.name}"
    socket = Path(postfix.gateway["milter"].removeprefix("unix:"))
    with Serve(configured(kind, postfix)) as serve:
        ours = cpu_for_each(postfix, mail, [serve.process.pid])
        fate = "monitored" if kind.mode == "monitor" else "held"
        held = sum(len(serve.events(fate, pid=worker)) for worker in serve.children("milter"))
        note = f"{held / (len(mail) + WARM_UP):.1%} {fate}; a worker owns {own_mb(serve, 'milter'):.0f} MB"
    with rspamd.running(folder, str(socket), free_port(), lessons[::2], lessons[1::2]) as pids:
        theirs = cpu_for_each(postfix, mail, pids)
    classified = rspamd.classified(folder) / (len(mail) + WARM_UP)
    socket.unlink(missing_ok=True)
    with started(socket.exists, [sys.executable, "-m", "benchmarks.idle_milter", socket]) as pids:
        floor = cpu_for_each(postfix, mail, pids)
    return [
        [kind.name, name, f"{cost:.2f}", f"{cost / theirs:.2f}", remark]
        for name, cost, remark in (
            ("Sekisho", ours, note),
            ("rspamd and Redis", theirs, f"{classified:.0%} got a Bayes symbol"),
            ("pymilter that does nothing", floor, "one process"),
        )
    ]


def as_filter(
    ours: Postfix, theirs: Postfix, kind: Kind, rounds: int
) -> dict[str, list[tuple[float, float]]]:
    """For each filter and round, its messages a second and its CPU for each."""
    mail, site, found = kind.mail, configured(kind, ours), defaultdict(list)

    def measure(filters: dict[str, tuple[Postfix, Sequence[int]]]) -> None:
        """In turns, since Postfix's own cost drifts by more than the filters differ."""
        seconds, cpu, order = Counter(), Counter(), list(filters)
        for postfix, _ in filters.values():
            offer(postfix, mail[:WARM_UP])
        for start in range(0, len(mail), TURN):
            for name in order:
                postfix, pids = filters[name]
                cpu[name] -= sum(map(cpu_seconds, pids))
                seconds[name] += offer(postfix, mail[start : start + TURN])
                time.sleep(1)  # for work that is put off, so that it does not slow the other filter
                cpu[name] += sum(map(cpu_seconds, pids))
            order.reverse()
        for name in filters:
            found[name].append((len(mail) / seconds[name], 1000 * cpu[name] / len(mail)))

    for number in range(rounds):
        with idle_filter(theirs) as pids, Serve(site) as serve:
            measure({IDLE: (theirs, pids), "Sekisho": (ours, [serve.process.pid])})
            if number == 0:
                bypass.start(site, "benchmark", "to time the proxy alone", 60)
                time.sleep(1.5)
                measure({"Sekisho with checking bypassed, one run": (ours, [serve.process.pid])})
                bypass.stop(site, "benchmark")
    return found


def filter_rows(name: str, found: dict[str, list[tuple[float, float]]]) -> Iterator[Row]:
    for filter_name, rounds in found.items():
        rate, cost = map(statistics.median, zip(*rounds, strict=True))
        shares = [
            f"{ours / theirs:.0%}" for (ours, _), (theirs, _) in zip(found["Sekisho"], rounds, strict=False)
        ]
        yield [name, filter_name, f"{rate:.0f}", ", ".join(shares), f"{cost:.2f}"]


def delay_and_memory(postfix: Postfix, kind: Kind, rate: float) -> None:
    mail = kind.mail
    with idle_filter(postfix):
        rows = [[IDLE, *delays(postfix, mail, rate)]]
    with Serve(configured(kind, postfix)) as serve:
        offer(postfix, mail[:WARM_UP])
        rows.append(["Sekisho", *delays(postfix, mail, rate)])
        serve.process.send_signal(signal.SIGUSR1)
        (trainer,) = wait_until(lambda: serve.children("training"))
        timed = delays(postfix, mail, rate, until=lambda: not Path(f"/proc/{trainer}").exists())
        rows.append(["Sekisho, while it trains", *timed])
        assert not serve.events("training failed")
        own = own_mb(serve, "proxy")
        together = sum(
            memory_mb(pid, "Pss") for pid in (serve.process.pid, *serve.children("proxy", "upkeep"))
        )
    harness.table(
        f"Delay of {kind.name} mail at {rate:.0f} messages a second",
        ["Filter", "Messages", "Median, ms", "p99, ms"],
        rows,
    )
    harness.table(
        "Memory", ["One proxy worker's own, MB", "All of serve, MB"], [[f"{own:.0f}", f"{together:.0f}"]]
    )


def describe(kind: Kind) -> Row:
    size = statistics.fmean(len(raw) for _, raw in kind.mail)
    recipients = statistics.fmean(len(envelope.recipients) for envelope, _ in kind.mail)
    return [kind.name, len(kind.mail), f"{size / 1000:.1f}", f"{recipients:.1f}"]


def main() -> None:
    options, sink = harness.parser(__doc__).parse_args(), free_port()
    smtp_sink = ["/usr/sbin/smtp-sink", "-u", "nobody", f"127.0.0.1:{sink}", 256]
    with harness.workspace() as work, started(partial(is_listening, sink), smtp_sink):
        small, *others = every = kinds(options.data, work, options.quick)
        harness.table(
            "The mail", ["Mail", "Messages", "Mean size, KB", "Mean recipients"], map(describe, every)
        )
        with Postfix(sink, "milter") as postfix:
            harness.table(
                "As a milter",
                ["Mail", "Milter", "CPU for each message, ms", "Ratio", "Note"],
                [row for kind in every for row in milter_rows(work, postfix, kind)],
            )
        timed = "delay_logging_resolution_limit = 4\n"
        with Postfix(sink, "filter", timed) as postfix, Postfix(sink, "filter", timed) as other:
            rounds = 1 if options.quick else ROUNDS
            figures = {small.name: as_filter(postfix, other, small, rounds)}
            figures |= {kind.name: as_filter(postfix, other, kind, 1) for kind in others}
            harness.table(
                f"As a content filter; for {small.name}, the median of {rounds}",
                ["Mail", "Filter", "Messages a second", "Sekisho's share, each round", "CPU for each, ms"],
                [row for name, found in figures.items() for row in filter_rows(name, found)],
            )
            rate = statistics.median(rate for rate, _ in figures[small.name]["Sekisho"])
            delay_and_memory(postfix, small, rate / 2)


if __name__ == "__main__":
    main()
