"""A file's lines."""

import codecs
import gzip
import io
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path

from dq.files.errors import BadFile, StillWritten, setting
from dq.model.errors import DqError

MAX_LINE_LENGTH = 4_000_000
MAX_UNPACKED = 10**9

_Bytes = gzip.GzipFile | io.BufferedReader
_BLOCK = 2**19
_SIGNS = "NULL", "\\", '"', '""', '\\"'
# The longest first, because UTF-32's mark starts with UTF-16's.
_MARKS = {
    "UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "UTF-8-sig": (codecs.BOM_UTF8,),
    "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def version_of(path: Path) -> tuple[int, int, int] | None:
    """Differs after any write to the file, and is None if it is gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def split_name(path: Path) -> tuple[str, str]:
    """The stem and the suffix, of which `.csv.gz` is one."""
    stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    return stem, path.name.removeprefix(stem)


class File(ABC):
    size: int
    """Once it is unpacked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if path.exists() and not path.is_file():
                raise DqError(f"{path} is not a plain file")
            self.version = version_of(path)
            self.size = self._prepare()
        except OSError as error:
            raise DqError(f"{path} cannot be read: {error.strerror}") from None

    @abstractmethod
    def _prepare(self) -> int:
        """Returns the size."""

    @abstractmethod
    def blocks(self) -> Iterator[tuple[list[str], int]]:
        """Some lines, and how much of the size has been read with them."""

    def lines(self) -> "Lines":
        return Lines(self)

    def assert_unchanged(self) -> None:
        if version_of(self.path) != self.version:
            raise StillWritten(f"{self.path.name} changed while it was being read")


class Lines:
    """One pass over the file. `bytes_read` moves on a block at a time."""

    def __init__(self, file: File) -> None:
        self._file = file
        self.bytes_read = 0
        self.seen: set[str] = set()
        """The signs of doubt so far. Without them, no cell needs a look of its own."""

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._blocks())

    def _blocks(self) -> Iterator[list[str]]:
        for lines, bytes_read in self._file.blocks():
            self.bytes_read, text = bytes_read, "".join(lines)
            self.seen.update(sign for sign in _SIGNS if sign in text)
            yield lines


class TextFile(File):
    def __init__(self, path: Path, encoding: str) -> None:
        self._encoding = encoding
        self._is_packed = path.suffix.lower() == ".gz"
        super().__init__(path)

    def _prepare(self) -> int:
        try:
            with self._bytes() as stream:
                start = stream.read(4)
                size = stream.seek(MAX_UNPACKED + 1) if self._is_packed else stream.seek(0, 2)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise BadFile("it is cut off or damaged, or is not gzip") from None
        if self._is_packed and size > MAX_UNPACKED:
            raise BadFile(f"it unpacks to over {MAX_UNPACKED:,} bytes; unpack it first")
        self._marked = next((name for name in _MARKS if start.startswith(_MARKS[name])), None)
        return size

    def blocks(self) -> Iterator[tuple[list[str], int]]:
        count = 0
        with self._bytes() as raw, self._text(raw, "strict") as stream:
            try:
                while block := stream.read(_BLOCK) + stream.readline(MAX_LINE_LENGTH):
                    lines = io.StringIO(block, newline="").readlines()
                    if "\0" in block:
                        line = next(n for n, text in enumerate(lines, count + 1) if "\0" in text)
                        raise BadFile(
                            f"line {line} has a NUL byte, so the file is padded, damaged or not "
                            "text; if it is UTF-16 with no byte-order mark, "
                            + setting("encoding: utf-16-le")
                        )
                    count += len(lines)
                    if len(lines[-1]) >= MAX_LINE_LENGTH:
                        raise BadFile(f"line {count} has over {MAX_LINE_LENGTH:,} characters")
                    yield lines, raw.tell()
            except UnicodeError:
                raise self._undecodable() from None
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise StillWritten(f"{self.path.name} changed while it was being read") from None

    def _undecodable(self) -> BadFile:
        with (
            self._text(self._bytes(), "replace") as replaced,
            self._text(self._bytes(), "ignore") as ignored,
        ):
            try:
                pairs = enumerate(zip_longest(replaced, ignored), 1)
                line = next((n for n, (one, other) in pairs if one != other), 1)
            except UnicodeError:
                line = 1
        if self._marked:
            name = self._marked.removesuffix("-sig")
            return BadFile(f"line {line} is not {name}, as the file's byte-order mark says it is")
        return BadFile(
            f"line {line} is not {self._encoding}; save the file as UTF-8, or name its encoding: "
            f"for Excel's Western European CSV, {setting('encoding: windows-1252')}"
        )

    def _bytes(self) -> _Bytes:
        return gzip.GzipFile(self.path) if self._is_packed else self.path.open("rb")

    def _text(self, raw: _Bytes, errors: str) -> io.TextIOWrapper:
        return io.TextIOWrapper(raw, self._marked or self._encoding, errors, newline="")
