"""Where import and training run: in this process, on every core or on Dask, with the same result."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from sekisho.errors import SekishoError
from sekisho.settings.detection import TrainingSettings

T = TypeVar("T")
WORTH_STARTING = 12  # jobs; fewer are done before a new process has imported its libraries
CLUSTER_ROUND = 256  # jobs
ATTEMPTS = 3


class Pool:
    """`faults` are the errors by which a cluster tells that it lost a job; with them, jobs go to Dask."""

    def __init__(self, processes: int = 1, faults: tuple[type[BaseException], ...] = ()) -> None:
        self._processes, self._faults, self._started = processes, faults, False

    def map(
        self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], here: bool = False
    ) -> Iterator[T]:
        """In order, with only a few jobs under way at a time, so that memory stays flat.

        `here` keeps them on this machine, whose processes map large arrays instead of copying them.
        """
        jobs = iter(jobs)
        if self._faults and not here:
            backend, processes, size = "dask", -1, CLUSTER_ROUND
        else:
            first = list(islice(jobs, WORTH_STARTING))
            jobs = chain(first, jobs)
            self._started |= len(first) == WORTH_STARTING
            if self._processes == 1 or not self._started:
                yield from (function(*job) for job in jobs)
                return
            backend, processes, size = "loky", self._processes, 16 * max(self._processes, 4)
        # joblib runs ahead of a slow consumer without limit, so it is given one round of jobs at a time.
        failures = 0
        while waiting := deque(islice(jobs, size)):
            while waiting:
                try:
                    parallel = Parallel(processes, backend, return_as="generator", batch_size=1)
                    for result in parallel([delayed(function)(*job) for job in waiting]):
                        waiting.popleft()
                        yield result
                except (BrokenExecutor, *self._faults) as error:
                    if (failures := failures + 1) == ATTEMPTS:
                        cause = "it may have run out of memory" if backend == "loky" else repr(error)[:200]
                        raise SekishoError(
                            f"training lost a worker {ATTEMPTS} times ({cause}); imported mail is kept"
                        ) from None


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
        raise SekishoError("training.dask needs Dask: pip install 'sekisho[dask]'") from None
    with ExitStack() as stack:
        try:
            stack.enter_context(Client(settings.dask, timeout=10))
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
