"""Compilation of hot loops. Importing this starts numba, which is slow: light commands must not."""

from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def jit(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable, as for a user without a home: compile at each start
        compiled.enable_caching()
    return cast("Callable[P, R]", compiled)
