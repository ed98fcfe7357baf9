"""A stream of text that can be taken a line at a time or a block at a time."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO


class Lines:
    """Whole lines in UTF-8, ending in LF whatever the file has, without a byte-order mark.

    Blocks stay bytes, since decoding one only to encode it again takes as long as parsing it.
    """

    def __init__(self, stream: BinaryIO | io.BufferedIOBase, encoding: str | None, size: int):
        self._stream = codecs.EncodedFile(stream, "utf-8", encoding) if encoding else stream
        self._size = size
        self._unfinished = self._stream.read(3).removeprefix(codecs.BOM_UTF8)
        self._block, self._start = b"", 0
        self.position = 0

    def __iter__(self) -> Iterator[str]:
        while self._fill():
            stop = self._block.find(b"\n", self._start) + 1
            line = self._block[self._start : stop]
            self.advance(len(line))
            yield line.decode()

    def peek(self) -> bytes:
        """The next block, which is empty at the end."""
        return self._block[self._start :] if self._fill() else b""

    def advance(self, length: int) -> None:
        self._start += length
        self.position += length

    def _fill(self) -> bool:
        if self._start == len(self._block):
            block = self._read()
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            self._block, self._start = block, 0
        return bool(self._block)

    def _read(self) -> bytes:
        parts: list[bytes | memoryview] = [self._unfinished]
        while data := self._stream.read(self._size):
            # A CR at the very end may be half of a CRLF, and a short read is the last.
            stop = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            if stop and len(data) >= self._size:
                self._unfinished = data[stop:]
                return b"".join([*parts, memoryview(data)[:stop]])
            parts.append(data)
        last, self._unfinished = b"".join(parts), b""
        return last + b"\n" if last and not last.endswith(b"\n") else last
