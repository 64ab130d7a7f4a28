"""/metrics for Prometheus, and /health for a load balancer or a monitor."""

import asyncio
import contextlib
import json
import socket
import threading
from collections.abc import Iterator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate
from time import time

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from sekisho.errors import SekishoError
from sekisho.gateway.arrival import is_within
from sekisho.gateway.board import BUCKETS, Board
from sekisho.gateway.next_hop import probe
from sekisho.store import bypass, holds
from sekisho.store.site import Site


class _Figures(Collector):
    def __init__(self, site: Site, boards: Mapping[str, Board]) -> None:
        self._site = site
        self._boards = boards

    def collect(self) -> Iterator[Metric]:
        route = ["route"]
        messages = CounterMetricFamily("sekisho_messages", "Messages answered.", labels=[*route, "outcome"])
        seconds = HistogramMetricFamily("sekisho_judge_seconds", "Time to judge and hold.", labels=route)
        workers = GaugeMetricFamily("sekisho_workers", "Workers running.", labels=route)
        faulty = GaugeMetricFamily(
            "sekisho_workers_faulty", "Workers without model or database.", labels=route
        )
        starts = CounterMetricFamily("sekisho_worker_starts", "Workers started.", labels=route)
        for name, board in self._boards.items():
            for outcome, count in board.outcomes().items():
                messages.add_metric([name, outcome], count)
            buckets = zip(map(floatToGoString, BUCKETS), accumulate(board.buckets()), strict=True)
            seconds.add_metric([name], list(buckets), board.seconds())
            workers.add_metric([name], board.alive())
            faulty.add_metric([name], board.faulty())
            starts.add_metric([name], board.starts())
        yield from (messages, seconds, workers, faulty, starts)
        with contextlib.suppress(SekishoError):  # the counts above matter most when the database is away
            yield from self._stored()

    def _stored(self) -> Iterator[Metric]:
        site = self._site
        age = time() - (holds.oldest_waiting(site) or time())
        releasing = holds.count_recipients(site, holds.State.RELEASING)
        yield GaugeMetricFamily("sekisho_holds_waiting", "Messages on hold.", holds.count_waiting(site))
        yield GaugeMetricFamily("sekisho_oldest_hold_seconds", "Age of the oldest hold.", round(age))
        yield GaugeMetricFamily("sekisho_releases_waiting", "Approved recipients not yet relayed.", releasing)
        yield GaugeMetricFamily("sekisho_bypass", "1 during a bypass.", bool(bypass.current(site)))


def problems(site: Site, boards: Mapping[str, Board]) -> list[str]:
    found = []
    for route, board in boards.items():
        if not board.alive():
            found.append(f"no {route} worker is running")
        if board.faulty():
            found.append(f"a {route} worker cannot use the model or the database; see the log")
    if not (reply := asyncio.run(probe(site.settings.gateway))).accepted:
        found.append(reply.text)
    return found


def serve_metrics(site: Site, boards: Mapping[str, Board], listener: socket.socket) -> None:
    """Returns at once; the server runs in threads until the process ends."""
    registry = CollectorRegistry()
    registry.register(_Figures(site, boards))

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if not is_within(self.client_address[0], site.settings.gateway.peers):
                self.send_error(403, "Not listed in gateway.peers")
            elif path == "/metrics":
                self._answer(200, "text/plain; version=0.0.4; charset=utf-8", generate_latest(registry))
            elif path == "/health":
                found = problems(site, boards)
                body = json.dumps({"healthy": not found, "problems": found}) + "\n"
                self._answer(503 if found else 200, "application/json", body.encode())
            else:
                self.send_error(404, "There are /metrics and /health")

        def log_message(self, format: str, *args: object) -> None:
            pass

        def _answer(self, status: int, media_type: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = ThreadingHTTPServer(listener.getsockname(), Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    listener.setblocking(False)  # during a reload two processes wait on it
    threading.Thread(target=server.serve_forever, daemon=True).start()
