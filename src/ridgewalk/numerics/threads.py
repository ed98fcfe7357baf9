"""A thread per core with BLAS held to one thread: faster on blocks than BLAS's own threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  SciPy brings its own BLAS, which must be loaded to be found
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADED_SIDE = 700  # on larger matrices, BLAS's own threads pay
THREADED_LAPACK_SIDE = 3000
THREADED_EIGEN_SIDE = 300  # for a kernel's eigenvectors they pay from here

_lock = threading.Lock()
_holders = 0  # how many are within `serial_blas`
_allowed = 1
_this_thread = threading.local()

if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it lacks
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )

# glibc returns freed memory to the system, so that each block's temporaries fault their pages in
# again, until it has seen a larger allocation freed. This untouched one halves some passes' time.
np.empty(30 << 20, np.uint8)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many the user allowed it.

    The limit is the process's with OpenBLAS, but each thread's own with MKL or OpenMP. Either way
    it is right for a thread to lower only the limits that it finds above one, and restore those.
    """
    global _allowed, _holders
    if getattr(_this_thread, "holds", False):  # asking the libraries takes tens of microseconds
        yield _allowed
        return
    with _lock:
        counts = [(library, library.num_threads) for library in _blas().lib_controllers]
        if not _holders:
            _allowed = min(count for _, count in counts) if counts else os.cpu_count() or 1
        threaded = [(library, count) for library, count in counts if count > 1]
        for library, _ in threaded:
            library.set_num_threads(1)
        _holders += 1
    try:
        _this_thread.holds = True
        yield _allowed
    finally:
        _this_thread.holds = False
        with _lock:
            for library, count in threaded:
                library.set_num_threads(count)
            _holders -= 1


def at_most(threads: int) -> AbstractContextManager[object]:
    """Hold BLAS, and so our own pools, to so many threads. −1 is all cores, −2 all but one."""
    threads = threads if threads > 0 else max((os.cpu_count() or 1) + 1 + threads, 1)
    with _lock:
        above = [each.filepath for each in _blas().lib_controllers if each.num_threads > threads]
        limit: AbstractContextManager[object] = _blas().select(filepath=above).limit(limits=threads)
    return limit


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
            pending.append(pool.submit(serial_blas()(function), item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def one_ahead(items: Iterator[Item]) -> Generator[Item]:
    """Make the next item, and no more, while the caller works on this one. None ends them."""
    fetch = partial(copy_context().run, lambda: next(items, None))  # under NumPy's error state
    with ThreadPoolExecutor(max_workers=1) as helper:
        following = helper.submit(fetch)
        while (item := following.result()) is not None:
            following = helper.submit(fetch)
            yield item


def blas_for(size: int, most: int = THREADED_SIDE) -> AbstractContextManager[object]:
    """For algebra on matrices of this side. On modest ones BLAS's threads only wait for each other,
    the more so as NumPy and SciPy each have their own."""
    return serial_blas() if 32 <= size <= most else nullcontext()


def lapack_for(size: int, least: int = 32) -> AbstractContextManager[object]:
    """For one of SciPy's factorisations just after one of NumPy's products, whose threads spin on
    for a while. Until it takes longer than that, it is several times quicker on one thread.
    Below the `least` size, the routine starts no threads anyway."""
    return serial_blas() if least <= size <= THREADED_LAPACK_SIDE else nullcontext()
