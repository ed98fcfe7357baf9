"""A thread per core with BLAS held to one thread: faster on blocks than BLAS's own threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  SciPy brings its own BLAS, which must be loaded to be found
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_allowed = 1


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many the user allowed it.

    The limit is global, so it is counted: the last of several overlapping fits lifts it.
    """
    global _holders, _allowed
    with _lock:
        if _holders == 0:
            counts = [library.num_threads for library in _blas().lib_controllers]
            _allowed = min(counts, default=os.cpu_count() or 1)
            _limit.enter_context(_blas().limit(limits=1))
        _holders += 1
    try:
        yield _allowed
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()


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
