"""Compilation of hot loops. Importing this starts numba, which is slow: light commands must not."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numpy.typing import NDArray

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T", bound=np.generic)
_COMPILED_PACKAGES = ("detect", "learn", "spam", "text")


def jit(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return _compiled(function, True)


def inner_jit(function: Callable[P, R]) -> Callable[P, R]:
    """For a step of a hot loop that makes no array: numba then counts no references to its arguments."""
    return _compiled(function, False)


def _compiled(function: Callable[P, R], allocates: bool) -> Callable[P, R]:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": allocates}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable, as for a user without a home: compile at each start
        compiled._cache = _Cache(function)
    return cast("Callable[P, R]", compiled)


def read_only(array: NDArray[T]) -> NDArray[T]:
    """A view like a mapped file's, or numba would compile each loop twice, for the two kinds of array."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        """Numba watches only a function's own file, though it builds in code and constants from others."""
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._cache_file._source_stamp = self._cache_file._source_stamp, _state_of_sources()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own sets up the whole compiler, and scipy, before it loads: a third of a short command."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


@cache
def _state_of_sources() -> int:
    paths = (path for name in _COMPILED_PACKAGES for path in (Path(__file__).parent / name).rglob("*.py"))
    return hash(frozenset((file.st_mtime_ns, file.st_size) for file in map(Path.stat, paths)))
