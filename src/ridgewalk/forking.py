"""Polars' threads do not survive a fork, and a child that needs them would wait for ever."""

import os
import sys
import threading

from ridgewalk.errors import InputError

PROBE_SECONDS = 4

_imported_by = os.getpid()
_polars_owner: int | None = None  # the process in which Polars is known to have its threads


def check_polars() -> None:
    """Before work on a table: refuse if this process was forked after Polars had started."""
    global _polars_owner
    if _polars_owner is None and (not _forked() or _polars_answers()):
        _polars_owner = os.getpid()
    if _polars_owner != os.getpid():
        _polars_owner = _polars_owner or os.getppid()
        raise InputError(
            "This process was forked after Polars had started, so it cannot read tables. Use the "
            "'spawn' start method, as in multiprocessing.get_context('spawn').Pool()."
        )


def _forked() -> bool:
    processes = sys.modules.get("multiprocessing")
    child = processes is not None and processes.parent_process() is not None
    by_fork = child and processes is not None and processes.get_start_method(True) == "fork"
    return by_fork or os.getpid() != _imported_by


def _polars_answers() -> bool:
    """The parent may have used Polars by itself, which only a trial can show."""
    import polars as pl

    trial = threading.Thread(target=pl.read_csv, args=[b"a,b\n1,2\n"], daemon=True)
    trial.start()
    trial.join(PROBE_SECONDS)
    return not trial.is_alive()
