"""A file's lines."""

import io
import math
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from charset_normalizer import from_bytes

from dq.files.errors import BadFile, StillWritten
from dq.model.errors import DqError

MAX_LINE_LENGTH = 4_000_000

# The strictest first: nearly any bytes are Windows-1252.
_ENCODINGS = {"utf_16": "UTF-16", "utf_8": "UTF-8", "cp1252": "Windows-1252"}
_BLOCK = 2**19


def version_of(path: Path) -> tuple[int, int, int] | None:
    """Differs after any write to the file, and is None if it is gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if path.exists() and not path.is_file():
                raise DqError(f"{path} is not a plain file")
            self.version = version_of(path)
            self.size = path.stat().st_size
            sample = self._sample()
        except OSError as error:
            raise DqError(f"{path} cannot be read: {error.strerror}") from None
        # Codes and symbols look like noise to the library's measure for prose, so that is off.
        matches = from_bytes(
            sample, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
        )
        fitting = {name for match in matches for name in match.could_be_from_charset}
        if not (codecs := [codec for codec in _ENCODINGS if codec in fitting]):
            raise BadFile("it is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8")
        self._codec = codecs[0]
        self.encoding = _ENCODINGS[self._codec]

    def lines(self) -> "Lines":
        return Lines(self, "utf_8_sig" if self._codec == "utf_8" else self._codec)

    def assert_unchanged(self) -> None:
        if version_of(self.path) != self.version:
            raise StillWritten(f"{self.path.name} changed while it was being read")

    def _sample(self) -> bytes:
        """The first line that tells encodings apart, which may lie deep in the file."""
        with self.path.open("rb") as file:
            while block := file.read(_BLOCK) + file.readline(MAX_LINE_LENGTH):
                if not block.isascii():
                    line = next(line for line in block.splitlines() if not line.isascii())
                    # An even length, so that no UTF-16 character is cut.
                    return line + b"\n" * (len(line) % 2)
        return b""


class Lines:
    """One pass over the file. `bytes_read` moves on a block at a time."""

    def __init__(self, file: TextFile, codec: str) -> None:
        self._file, self._codec = file, codec
        self.bytes_read = 0

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._blocks())

    def _blocks(self) -> Iterator[list[str]]:
        count = 0
        with self._file.path.open(encoding=self._codec, newline="") as stream:
            try:
                while block := stream.read(_BLOCK) + stream.readline(MAX_LINE_LENGTH):
                    lines = io.StringIO(block, newline="").readlines()
                    count += len(lines)
                    if len(lines[-1]) >= MAX_LINE_LENGTH:
                        raise BadFile(f"line {count} has over {MAX_LINE_LENGTH:,} characters")
                    self.bytes_read = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
                    yield lines
            except UnicodeError:
                raise BadFile(
                    f"it starts as {self._file.encoding}, and is something else after line "
                    f"{count}; save all of it as UTF-8"
                ) from None
