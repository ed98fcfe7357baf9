"""From names, patterns and folders to files, and from a file's first bytes to its reader."""

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from ridgewalk.errors import InputError
from ridgewalk.tables.chunk import Source
from ridgewalk.tables.io.delimited import DelimitedFile, unreadable
from ridgewalk.tables.io.frames import ParquetFile
from ridgewalk.tables.io.workbook import Worksheet
from ridgewalk.tables.options import Format
from ridgewalk.wording import bare, quoted

_NOT_DATA = ("_SUCCESS", "_metadata", "_common_metadata")  # left beside a table's parts
_UNREAD = {
    rb"BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf|Rar!\x1a": "a compressed binary file",
    rb"ARROW1\0|FEA1\0": "a binary Arrow or Feather file",
    rb"SQLite format 3\0": "a binary SQLite database",
    rb"<stata_dta>|\$FL[23]@|HEADER RECORD\*": "a binary Stata, SPSS or SAS file",
    rb"%PDF-": "a binary PDF file",
}


class File:
    """A file as it was found. A pipe is copied to a `spool`, so that it can be read again.

    With `hive`, the folders above it that are named column=value are its `partition`.
    """

    def __init__(self, name: str, *, hive: bool) -> None:
        self.label, self.path = "standard input" if name == "-" else bare(name), Path(name)
        folders = takewhile(lambda part: "=" in part[1:], self.path.parts[-2::-1] if hive else ())
        pairs = (folder.replace("__HIVE_DEFAULT_PARTITION__", "") for folder in folders)
        self.partition = [tuple(map(unquote, pair.split("=", 1))) for pair in pairs][::-1]
        self.spool = name == "-" or not self.path.is_file()
        try:
            if self.spool:
                with nullcontext(sys.stdin.buffer) if name == "-" else self.path.open("rb") as pipe:
                    self.path = self._copy(pipe)
            self.path = self.path.absolute()
            self._stamp = self._read_stamp()
            with self.path.open("rb") as file:
                self._magic, self.size = file.read(16), self._stamp[0]
        except OSError as error:
            raise InputError(f"Cannot read {self.label}: {error.strerror}.") from error

    def _copy(self, pipe: BinaryIO) -> Path:
        try:
            folder = tempfile.TemporaryDirectory(prefix="ridgewalk-")
            weakref.finalize(self, folder.cleanup)
            with (path := Path(folder.name, "input")).open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        except OSError as error:
            raise InputError(
                f"Cannot copy {self.label} to the temporary folder: {error.strerror}. Set TMPDIR "
                "to a folder with room, or give a file."
            ) from error
        return path

    def open(self, format: Format) -> Source:
        magic, path, label = self._magic, self.path, self.label
        if magic[:5] == b"PAR1\x15" or (magic[:4] == b"PAR1" and path.suffix.lower() == ".parquet"):
            return ParquetFile(path, label)
        if magic[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return Worksheet(path, label, format)
        for pattern, what in _UNREAD.items():
            if re.match(pattern, magic):
                raise unreadable(label, what)
        return DelimitedFile(path, label, format, gzipped=magic[:2] == b"\x1f\x8b")

    def changed(self) -> bool:
        return not self.path.exists() or self._read_stamp() != self._stamp

    def _read_stamp(self) -> tuple[int, int, int]:
        """A program can set the time of the last write back, but not the time of any change."""
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def find_files(patterns: Iterable[str]) -> list[File]:
    names = [name for pattern in patterns for name in _expand(pattern)]
    return [File(name, hive=len(names) > 1 or name.endswith(".parquet")) for name in names]


def _expand(name: str) -> list[str]:
    if name == "-" or os.path.exists(name):  # noqa: PTH110 (Path.exists raises on a long name)
        return _parquet_files(name) if name != "-" and Path(name).is_dir() else [name]
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise InputError(
            f"{bare(name)} is a URL, and ridgewalk fetches nothing. Download the file first."
        )
    if matches := sorted(glob.glob(os.path.expanduser(name), recursive=True)):  # noqa: PTH111, PTH207
        data = [match for match in matches if Path(match).name not in _NOT_DATA] or matches
        return list(dict.fromkeys(file for match in data for file in _expand(match)))
    raise InputError(f"There is no file {quoted(name, 400)}. Check the name and the folder.")


def _parquet_files(folder: str) -> list[str]:
    """In order, with part 2 before part 10. Writers keep their own files under . and _ names."""
    found = glob.glob("**/*.parquet", root_dir=folder, recursive=True)  # noqa: PTH207
    names = [name for name in found if not re.search(r"(^|/)_[^=/]*(/|$)", name)]
    names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    if files := [str(path) for name in names if (path := Path(folder, name)).is_file()]:
        return files
    raise InputError(
        f"{bare(folder)} is a folder without Parquet files. Give a file, or a pattern such "
        f"as {bare(folder)}/*.csv."
    )
