"""Where import and training run: in this process, on every core or on Dask, with the same result."""

import gc
import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from threading import Thread
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from sekisho.errors import SekishoError
from sekisho.settings.detection import TrainingSettings

T = TypeVar("T")
Job = tuple[Any, ...]
Round = deque[Future[bytes]]
WORTH_STARTING = 12  # jobs; fewer are done before a new process has imported its libraries
CLUSTER_ROUND = 128  # jobs
MAPPED_FROM = "100K"  # smaller arrays are copied for each job
ATTEMPTS = 3
CONNECT_SECONDS = 10


class Pool:
    """`faults` are the errors by which a cluster tells that it lost a job; with them, jobs go to Dask."""

    def __init__(self, processes: int = 1, faults: tuple[type[BaseException], ...] = ()) -> None:
        self._processes, self._faults, self._started = processes, faults, False
        self._rounds = ThreadPoolExecutor(1)

    def map(self, function: Callable[..., T], jobs: Iterable[Job], here: bool = False) -> Iterator[T]:
        """In order. The workers start at once and stay at most two rounds ahead, so that memory stays flat.

        `here` keeps the jobs on this machine, whose processes map large arrays instead of copying them.
        """
        jobs = iter(jobs)
        if self._faults and not here:
            backend, size = "dask", CLUSTER_ROUND
        else:
            first = list(islice(jobs, WORTH_STARTING))
            jobs = chain(first, jobs)
            self._started |= len(first) == WORTH_STARTING
            if self._processes == 1 or not self._started:
                return (function(*job) for job in jobs)
            backend, size = "loky", 16 * max(self._processes, 3)
        rounds = (self._start(function, some, backend) for some in chunks(jobs, size))
        return _collected(next(rounds, deque()), rounds)

    def in_threads(self, function: Callable[..., T], jobs: Iterable[Job]) -> list[T]:
        """For a few long jobs that let go of the GIL."""
        return list(Parallel(self._processes, "threading")(delayed(function)(*job) for job in jobs))

    def close(self) -> None:
        """After a failure, a round that has not begun is dropped."""
        self._rounds.shutdown(wait=False, cancel_futures=True)

    def _start(self, function: Callable[..., Any], jobs: list[Job], backend: str) -> Round:
        results: Round = deque(Future() for _ in jobs)
        self._rounds.submit(self._run, function, deque(zip(jobs, results, strict=True)), backend)
        return results

    def _run(
        self, function: Callable[..., Any], left: deque[tuple[Job, Future[bytes]]], backend: str
    ) -> None:
        lost: tuple[type[BaseException], ...] = (BrokenExecutor, *self._faults)
        options: dict[str, Any] = {"n_jobs": -1}
        if backend == "loky":
            options = {"n_jobs": self._processes, "max_nbytes": MAPPED_FROM}
            options |= {"initializer": _end_with, "initargs": (os.getpid(),)}
        failure: BaseException
        for _ in range(ATTEMPTS):
            try:
                with parallel_config(backend, **options):
                    calls = [delayed(_packed)(function, *job) for job, _ in left]
                    for result in Parallel(batch_size=1, return_as="generator")(calls):
                        left.popleft()[1].set_result(result)
                return
            except lost as error:
                cause = "it may have run out of memory" if backend == "loky" else repr(error)[:200]
                failure = SekishoError(
                    f"training lost a worker {ATTEMPTS} times ({cause}); imported mail is kept"
                )
            except BaseException as error:
                failure = error
                break
        for _, result in left:
            result.set_exception(failure)


def _end_with(parent: int) -> None:
    """A worker whose parent is killed would wait for ever to hand in its result."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _packed(function: Callable[..., Any], *arguments: Any) -> bytes:
    """joblib's own pickler calls Python for each object, which can take as long as the job."""
    with _rare_collections():
        return pickle.dumps(function(*arguments), pickle.HIGHEST_PROTOCOL)


def _collected(first: Round, later: Iterator[Round]) -> Iterator[Any]:
    while first:
        following = next(later, deque())
        while first:
            yield pickle.loads(first.popleft().result())
        first = following


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Training keeps many small objects and makes few cycles, so the usual pace of looking is waste."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def pool(settings: TrainingSettings) -> Iterator[Pool]:
    processes = settings.processes or cpu_count()
    with _rare_collections(), _cluster(settings) as faults, closing(Pool(processes, faults)) as workers:
        yield workers


@contextmanager
def _cluster(settings: TrainingSettings) -> Iterator[tuple[type[BaseException], ...]]:
    """Connects to Dask, if there is one, and gives its `faults`."""
    if settings.dask is None:
        yield ()
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise SekishoError("training.dask needs Dask; in the checkout, run: pip install '.[dask]'") from None
    with ExitStack() as stack:
        try:
            stack.enter_context(Client(settings.dask, timeout=CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise SekishoError(f"cannot reach the Dask scheduler at {settings.dask}: {error}") from None
        yield KilledWorker, CommClosedError, CancelledError, TimeoutError


def chunks(items: Iterable[T], most: int, weigh: Callable[[T], int] = lambda _: 1) -> Iterator[list[T]]:
    chunk: list[T] = []
    weight = 0
    for item in items:
        chunk.append(item)
        weight += weigh(item)
        if weight >= most:
            yield chunk
            chunk, weight = [], 0
    if chunk:
        yield chunk
