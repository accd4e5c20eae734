"""A file as rows and columns of text."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dq.files.text import File
from dq.project.suites.file_options import FileOptions


class _EmptyText(str):
    __slots__ = ()


EMPTY_TEXT = _EmptyText()
"""Empty text, in a file that can say so. Any other empty cell is a missing value."""


REPEATED_HEADER, TOTALS = NOT_DATA = "repeats the header", "is a row of totals, not of data"


class BrokenRow(NamedTuple):
    """A row that does not fit the columns."""

    line: int
    cause: str
    fields: Sequence[str]


@dataclass
class Chunk:
    """Some rows, each with the line on which it starts."""

    lines: list[int] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    broken: list[BrokenRow] = field(default_factory=list)
    bytes_read: int = 0

    @cached_property
    def _columns(self) -> list[tuple[str, ...]]:
        return list(zip(*self.rows, strict=True))

    def numbered(self) -> Iterator[tuple[int, list[str]]]:
        return zip(self.lines, self.rows, strict=True)

    def column(self, position: int) -> Sequence[str]:
        return self._columns[position] if self.rows else ()


class FileTable(ABC):
    """It can be read any number of times, and only a chunk is in memory."""

    names: list[str]
    separator: str | None = None
    has_empty_text = False
    """Whether the file tells empty text from a missing value."""

    def __init__(self, file: File, options: FileOptions) -> None:
        self.file, self.options = file, options

    @abstractmethod
    def chunks(self) -> Iterator[Chunk]: ...

    def holds_json(self, position: int) -> bool:
        """Whether the cells that were read are the file's own objects and arrays."""
        return False

    @abstractmethod
    def read_as_json(self, position: int) -> None:
        """From now on, this column's cells are JSON documents."""

    def distinct(self, position: int) -> Iterator[set[str]]:
        """A column's values, a chunk at a time."""
        return (set(chunk.column(position)) for chunk in self.chunks())
