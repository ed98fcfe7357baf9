"""Writing files so that a failure never leaves a damaged one behind."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ridgewalk.errors import InputError

StrPath = str | os.PathLike[str]


def check_writable(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse a destination that cannot be a file, or that is one of the job's inputs."""
    destination = Path(path)
    for source in map(Path, inputs):
        linked = source.exists() and destination.exists() and source.samefile(destination)
        if linked or source.resolve() == destination.resolve():
            raise InputError(f"Writing {path} would overwrite {source}. Choose another name.")
    if destination.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not destination.resolve().parent.is_dir():
        cause = f"the folder {destination.parent} does not exist"
        raise InputError(f"Cannot write {path}: {cause}. Create it first.")


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if all goes well."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device is written in place
        yield Path(path)
        return
    destination = Path(path).resolve()
    scratch = destination.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        scratch.touch()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    try:
        if destination.exists():
            shutil.copymode(destination, scratch)
        yield scratch
        scratch.replace(destination)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
