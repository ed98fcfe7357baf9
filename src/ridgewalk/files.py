"""Writing files so that a failure never leaves a damaged one behind."""

import atexit
import os
import re
import shutil
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from ridgewalk.errors import InputError
from ridgewalk.wording import bare

StrPath = str | os.PathLike[str]

_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}

# Within `together`: the removal of its scratch files, and the destination of each finished one.
_Pending = tuple[ExitStack, dict[Path, Path]]
_pending: ContextVar[_Pending | None] = ContextVar("pending", default=None)


def same_file(a: StrPath | int, b: StrPath | int) -> bool:
    """Whether two paths or descriptors are one regular file."""
    try:
        first, second = os.stat(a), os.stat(b)  # noqa: PTH116 (a Path cannot be a descriptor)
    except OSError:
        return False
    return stat.S_ISREG(first.st_mode) and os.path.samestat(first, second)


def check_writable(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse a destination that cannot be a file, or that is one of the job's inputs.

    A file that was redirected to standard input always counts as an input.
    """
    destination, name = Path(path), bare(path)
    for source in map(Path, inputs):
        if same_file(source, destination) or source.resolve() == destination.resolve():
            raise InputError(f"Writing {name} would overwrite {bare(source)}. Choose another name.")
    if same_file(0, destination):
        raise InputError(f"Writing {name} would overwrite the standard input. Choose another name.")
    if destination.is_dir():
        raise InputError(f"Cannot write {name}: it is a folder. Give a file name.")
    if not destination.resolve().parent.is_dir():
        cause = f"the folder {bare(destination.parent)} does not exist"
        raise InputError(f"Cannot write {name}: {cause}. Create it first.")


@contextmanager
def cleanup(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` when the block ends, or at exit if the process ends first."""
    atexit.register(action)
    try:
        yield
    finally:
        action()
        atexit.unregister(action)


@contextmanager
def together() -> Iterator[_Pending]:
    """The files written in this block replace the old ones at its end: all of them, or none."""
    finished: dict[Path, Path] = {}
    with ExitStack() as removals:
        token = _pending.set((removals, finished))
        try:
            yield removals, finished
        finally:
            _pending.reset(token)
        for scratch, destination in finished.items():
            scratch.replace(destination)


@contextmanager
def output_file(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` if all goes well. A stream is written in place."""
    check_writable(path)
    try:
        with _in_place(path) or _replacing(path) as file:
            yield file
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = os.fspath(path)
        raise


def _in_place(path: StrPath) -> BinaryIO | None:
    """For a name such as /dev/stdout, its descriptor: opening it anew would undo a shell's >>."""
    given = Path(path).absolute()
    for name in map(str, (given, given.readlink() if given.is_symlink() else given)):
        if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", name):
            return open(int(numbered[1]), "wb", closefd=False)
        if name in _STREAMS:
            return open(_STREAMS[name], "wb", closefd=False)
    return given.open("wb") if given.exists() and not given.is_file() else None


@contextmanager
def _replacing(path: StrPath) -> Iterator[BinaryIO]:
    destination = Path(path).resolve()
    scratch = destination.with_name(f".ridgewalk-{uuid.uuid4().hex}")

    def remove() -> None:
        with suppress(OSError):
            scratch.unlink()

    with ExitStack() as stack:
        removals, finished = _pending.get() or stack.enter_context(together())
        removals.enter_context(cleanup(remove))
        try:
            scratch.touch()
            if destination.exists():
                shutil.copymode(destination, scratch)
            file = stack.enter_context(scratch.open("wb"))  # fails if the old file is read-only
        except OSError as error:
            raise InputError(
                f"Cannot write {bare(path)}: {error.strerror}. Choose another place."
            ) from error
        yield file
        finished[scratch] = destination


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with output_file(path) as file:
        file.write(text.encode())
