"""The rows that cannot be loaded."""

import csv
import os
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest
from itertools import compress, count, islice, repeat
from pathlib import Path
from typing import NamedTuple

from dq.files.table import FileTable
from dq.load.outcome import TooManyRejects
from dq.model.results import MAX_SAMPLES, Samples
from dq.model.spreadsheets import ENCODING, inert
from dq.model.wording import counted

_NAMED_IN_A_MESSAGE = 5
_SHOWN_LENGTH = 1000


class Fault(NamedTuple):
    columns: tuple[str, ...]
    cause: str

    def at(self, line: int) -> str:
        names = ", ".join(self.columns)
        place = f", column{'s' * (len(self.columns) > 1)} {names}" if names else ""
        return f"line {line}{place}: {self.cause}"


class Rejected(NamedTuple):
    line: int
    fault: Fault
    fields: Sequence[str]
    is_broken: bool
    """Whether its fields may be out of step with the columns."""


class Faults(Mapping[int, Fault]):
    """By line, in order. Rows share their causes, so it takes four bytes for a line."""

    def __init__(self) -> None:
        self._kinds: list[Fault] = []
        self._number_of: dict[Fault, int] = {}
        self._by_line, self._length = array("I"), 0

    def __setitem__(self, line: int, fault: Fault) -> None:
        if fault not in self._number_of:
            self._kinds.append(fault)
            self._number_of[fault] = len(self._kinds)
        self._by_line.extend(repeat(0, line + 1 - len(self._by_line)))
        self._length += not self._by_line[line]
        self._by_line[line] = self._number_of[fault]

    def __getitem__(self, line: int) -> Fault:
        if line >= len(self._by_line) or not self._by_line[line]:
            raise KeyError(line)
        return self._kinds[self._by_line[line] - 1]

    def __iter__(self) -> Iterator[int]:
        return compress(count(), self._by_line)

    def __len__(self) -> int:
        return self._length


class Rejects:
    """Keeps lines and causes. The rows are read from the file again when they are wanted."""

    def __init__(self, file: FileTable, sensitive: Collection[str]) -> None:
        self._file, self._sensitive = file, sensitive
        self.faults = Faults()
        self.rows_read = 0

    def __len__(self) -> int:
        return len(self.faults)

    def add(self, line: int, fault: Fault) -> None:
        if line not in self.faults:
            self.faults[line] = fault

    def add_failed(self, lines: Iterable[int], fault: Fault) -> None:
        """Rows that fail a check, and may fail others too."""
        for line in lines:
            before = self.faults.get(line, fault)
            columns = tuple(dict.fromkeys(before.columns + fault.columns))
            both = Fault(columns, f"{before.cause}; {fault.cause}")
            self.faults[line] = fault if before == fault else both

    def refuse_if_too_many(self) -> None:
        share = self._file.options.max_rejects
        if len(self) > share * self.rows_read:
            limit = f"more than the {float(share * 100):g}% that `max_rejects` allows; "
            raise TooManyRejects(f"{limit if share else ''}{self.describe()}")

    def describe(self) -> str:
        lines = list(islice(self.faults, _NAMED_IN_A_MESSAGE))
        more = [f"and {counted(len(self) - len(lines), 'more row')}"] * (len(self) > len(lines))
        return "; ".join([*(self.faults[line].at(line) for line in lines), *more])

    def samples(self) -> Samples:
        rows = []
        for line, fault, fields, _ in islice(self.rows(), min(MAX_SAMPLES, len(self))):
            cells = dict(zip(self._file.names, fields, strict=False))
            value = ", ".join(cells.get(name, "") for name in fault.columns)[:_SHOWN_LENGTH]
            rows.append([line, ", ".join(fault.columns), fault.cause, value])
        return Samples(["line", "column", "cause", "value"], rows, keys=1)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        private = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(private, "w", encoding=ENCODING, newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(map(inert, ["dq_line", "dq_column", "dq_cause", *self._file.names]))
            for line, (columns, cause), fields, _ in self.rows():
                writer.writerow(
                    map(inert, [str(line), ", ".join(columns), cause, *self._shown(fields)])
                )

    def _shown(self, fields: Sequence[str]) -> Sequence[str]:
        if not self._sensitive:
            return fields
        # In a row that is out of step, a sensitive value may be in any column.
        if len(fields) != len(self._file.names):
            return []
        cells = zip(self._file.names, fields, strict=True)
        return ["" if name in self._sensitive else cell for name, cell in cells]

    def rows(self) -> Iterator[Rejected]:
        left = len(self)
        for batch in self._file.chunks():
            broken = {row.line: row.fields for row in batch.broken}
            rows = dict(batch.numbered()) | broken
            for line in sorted(filter(self.faults.__contains__, rows)):
                yield Rejected(line, self.faults[line], rows[line], line in broken)
                left -= 1
            # What follows may be the very thing that refused the file.
            if not left:
                return


def some_lines(lines: Sequence[int]) -> str:
    first = nsmallest(_NAMED_IN_A_MESSAGE, lines)
    more = f" and {len(lines) - len(first):,} more" if len(lines) > len(first) else ""
    return f"{'lines' if len(lines) > 1 else 'line'} {', '.join(map(str, first))}{more}"
