"""Where import and training run: in this process, on every core, or on a Dask cluster. The result is the same."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from sekisho.errors import SekishoError
from sekisho.settings.detection import TrainingSettings

T = TypeVar("T")
WORTH_STARTING = 12  # jobs; fewer are done before a new process has imported its libraries


class Pool:
    def __init__(self, processes: int = 1, eager: bool = False) -> None:
        self._processes, self._started = processes, eager

    def map(self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """In order, with only a few jobs under way at a time, so that memory stays flat."""
        jobs = iter(jobs)
        first = list(islice(jobs, WORTH_STARTING))
        self._started |= len(first) == WORTH_STARTING
        jobs = chain(first, jobs)
        if self._processes == 1 or not self._started:
            yield from (function(*job) for job in jobs)
            return
        # joblib runs ahead of a slow consumer without limit, so it is given one round of jobs at a time.
        size = 16 * max(self._processes, 4)
        while some := list(islice(jobs, size)):
            parallel = Parallel(self._processes, return_as="generator", batch_size=1)
            yield from parallel(delayed(function)(*job) for job in some)


@contextmanager
def pool(settings: TrainingSettings) -> Iterator[Pool]:
    if settings.dask is None:
        yield Pool(settings.processes or cpu_count())
        return
    try:
        from distributed import Client
    except ImportError:
        raise SekishoError("training.dask needs Dask: pip install 'sekisho[dask]'") from None
    with ExitStack() as stack:
        try:
            stack.enter_context(Client(settings.dask, timeout=10))
        except (OSError, ValueError) as error:
            raise SekishoError(f"cannot reach the Dask scheduler at {settings.dask}: {error}") from None
        stack.enter_context(parallel_config(backend="dask"))
        yield Pool(-1, eager=True)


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
