"""The rows that cannot be loaded."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dq.files.table import FileTable
from dq.load.outcome import TooManyRejects
from dq.model.results import MAX_SAMPLES, Samples
from dq.model.wording import counted

MAX_SOUGHT = 1000
"""A load that will be refused looks for no more bad rows than this."""

_NAMED_IN_A_MESSAGE = 5
_SHOWN_LENGTH = 1000
# A spreadsheet that expects another separator starts a cell after each of those, too.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+@-])(?![+-][0-9.,]+\Z)""")


class Fault(NamedTuple):
    columns: tuple[str, ...]
    cause: str

    def at(self, line: int) -> str:
        names = ", ".join(self.columns)
        place = f", column{'s' * (len(self.columns) > 1)} {names}" if names else ""
        return f"line {line}{place}: {self.cause}"


class Rejects:
    """Keeps lines and causes. The rows are read from the file again when they are wanted."""

    def __init__(self, file: FileTable) -> None:
        self._file = file
        self.faults: dict[int, Fault] = {}
        self._shared: dict[Fault, Fault] = {}
        self.rows_read = 0
        self.all_read = False

    def __len__(self) -> int:
        return len(self.faults)

    def add(self, line: int, fault: Fault) -> None:
        self.faults.setdefault(line, self._shared.setdefault(fault, fault))
        # Until all is read, the most rows that the file's bytes have room for.
        rows = self.rows_read if self.all_read else self._file.file.size // 2
        if len(self) > MAX_SOUGHT and len(self) > self._file.options.max_rejects * rows:
            raise TooManyRejects(f"the search ended there; {self.describe()}")

    def refuse_if_too_many(self) -> None:
        share = self._file.options.max_rejects
        if len(self) > share * self.rows_read:
            limit = f"more than the {float(share * 100):g}% that `max_rejects` allows; "
            raise TooManyRejects(f"{limit if share else ''}{self.describe()}")

    def describe(self) -> str:
        lines = sorted(self.faults)[:_NAMED_IN_A_MESSAGE]
        more = [f"and {counted(len(self) - len(lines), 'more row')}"] * (len(self) > len(lines))
        return "; ".join([*(self.faults[line].at(line) for line in lines), *more])

    def samples(self) -> Samples:
        rows = []
        for line, fault, fields in islice(self._rows(), min(MAX_SAMPLES, len(self))):
            cells = dict(zip(self._file.names, fields, strict=False))
            value = ", ".join(cells.get(name, "") for name in fault.columns)[:_SHOWN_LENGTH]
            rows.append([line, ", ".join(fault.columns), fault.cause, value])
        return Samples(["line", "column", "cause", "value"], rows, keys=1)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        private = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        # The byte-order mark tells a spreadsheet that this is UTF-8.
        with os.fdopen(private, "w", encoding="utf-8-sig", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(map(_as_text, ["dq_line", "dq_column", "dq_cause", *self._file.names]))
            for line, (columns, cause), fields in self._rows():
                writer.writerow(map(_as_text, [str(line), ", ".join(columns), cause, *fields]))

    def _rows(self) -> Iterator[tuple[int, Fault, Sequence[str]]]:
        for batch in self._file.chunks():
            rows: dict[int, Sequence[str]] = dict(zip(batch.lines, batch.rows, strict=True))
            rows |= {row.line: row.fields for row in batch.broken}
            for line in sorted(rows.keys() & self.faults.keys()):
                yield line, self.faults[line], rows[line]


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return _FORMULA.sub(r"\1'", cell)
