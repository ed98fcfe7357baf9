"""A thread per core with BLAS held to one thread: faster on blocks than BLAS's own threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  SciPy brings its own BLAS, which must be loaded to be found
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADED_SIDE = 700  # on larger matrices, BLAS's own threads pay

_limiting = threading.Lock()
_allowed = 1

# glibc returns freed memory to the system, so that each block's temporaries fault their pages in
# again, until it has seen a larger allocation freed. This untouched one halves some passes' time.
np.empty(30 << 20, np.uint8)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many the user allowed it.

    The limit is global, so of several overlapping fits only the first sets and lifts it.
    """
    global _allowed
    if not _limiting.acquire(blocking=False):
        yield _allowed
        return
    try:
        counts = [library.num_threads for library in _blas().lib_controllers]
        _allowed = min(counts, default=os.cpu_count() or 1)
        with _blas().limit(limits=1):
            yield _allowed
    finally:
        _limiting.release()


def threaded_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order, with only a few items in memory at a time."""
    remaining = iter(items)
    first = list(islice(remaining, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    with serial_blas() as workers, ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in chain(first, remaining):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def blas_for(size: int) -> AbstractContextManager[object]:
    """For algebra on matrices of this side. On modest ones BLAS's threads only wait for each other,
    the more so as NumPy and SciPy each have their own."""
    return serial_blas() if 32 <= size <= THREADED_SIDE else nullcontext()
