"""Where import and training run: in this process, on every core or on Dask, with the same result."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from sekisho.errors import SekishoError
from sekisho.settings.detection import TrainingSettings

T = TypeVar("T")
Job = tuple[Any, ...]
WORTH_STARTING = 12  # jobs; fewer are done before a new process has imported its libraries
CLUSTER_ROUND = 128  # jobs
ATTEMPTS = 3
CONNECT_SECONDS = 10


class Pool:
    """`faults` are the errors by which a cluster tells that it lost a job; with them, jobs go to Dask."""

    def __init__(self, processes: int = 1, faults: tuple[type[BaseException], ...] = ()) -> None:
        self._processes, self._faults, self._started = processes, faults, False
        self._rounds = ThreadPoolExecutor(1)

    def map(self, function: Callable[..., T], jobs: Iterable[Job], here: bool = False) -> Iterator[T]:
        """In order. The workers stay one round of jobs ahead of the caller, so that memory stays flat.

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
                yield from (function(*job) for job in jobs)
                return
            backend, size = "loky", 16 * max(self._processes, 3)
        done: list[T] = []
        while some := list(islice(jobs, size)):
            under_way = self._rounds.submit(self._run, function, some, backend)
            yield from done
            done = under_way.result()
        yield from done

    def _run(self, function: Callable[..., T], jobs: list[Job], backend: str) -> list[T]:
        lost: tuple[type[BaseException], ...] = (BrokenExecutor, *self._faults)
        for _ in range(ATTEMPTS):
            try:
                with parallel_config(backend, n_jobs=self._processes if backend == "loky" else -1):
                    return list(Parallel(batch_size=1)(delayed(function)(*job) for job in jobs))
            except lost as error:
                cause = "it may have run out of memory" if backend == "loky" else repr(error)[:200]
        raise SekishoError(f"training lost a worker {ATTEMPTS} times ({cause}); imported mail is kept")


@contextmanager
def pool(settings: TrainingSettings) -> Iterator[Pool]:
    processes = settings.processes or cpu_count()
    if settings.dask is None:
        yield Pool(processes)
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
        yield Pool(processes, (KilledWorker, CommClosedError, CancelledError, TimeoutError))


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
