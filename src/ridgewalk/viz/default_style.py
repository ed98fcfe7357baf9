"""Animations and pages have a fixed look, which a user's dark, large or LaTeX type would break."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import style

# Matplotlib's settings are global. Of two threads within `style.context`, the later one would take
# the defaults for the user's, and leave them in place.
_lock = threading.RLock()

if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it lacks
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@contextmanager
def default_style() -> Iterator[None]:
    with _lock, style.context("default"):
        yield
