"""The rows that cannot be loaded."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest
from itertools import compress, count, islice, repeat
from pathlib import Path
from typing import NamedTuple

from dq.db.table import Table
from dq.files.table import FileTable
from dq.load.outcome import TooManyRejects
from dq.model.results import MAX_SAMPLES, Samples
from dq.model.wording import counted
from dq.privacy.policy import Policy
from dq.privacy.redaction import redact_rows
from dq.report.export import replacing, write_rows
from dq.report.rejects import columns_of_rejects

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


class RowFaults(Mapping[int, Fault]):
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

    def __init__(self, file: FileTable, target: Table, policy: Policy) -> None:
        self._file, self._target, self._policy = file, target, policy
        self.faults = RowFaults()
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
        table = self._policy.table
        columns = columns_of_rejects(self._file.names, [(table, self._target.fields)])
        rows = (
            [line, ", ".join(fault.columns), fault.cause, *fields]
            for line, fault, fields, _ in self.rows()
        )
        with replacing(path) as draft:
            write_rows(draft, redact_rows(columns, rows, self._policy))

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
