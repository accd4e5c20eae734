"""CSV, with any of the usual separators."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from dq.files.errors import BadFile
from dq.files.names import loosely, spelled_as
from dq.files.table import Batch, BrokenRow, FileTable
from dq.files.text import MAX_LINE_LENGTH, TextFile
from dq.results import counted
from dq.suite.file_options import FileOptions

MAX_LINES_TO_HEADER = 100

_SEPARATORS = ",;\t|"
_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


class _Header(NamedTuple):
    """A row that may be the header. The likeliest is the greatest."""

    known_names: int
    spans_the_table: bool
    earliness: int
    rows_that_fit: int
    last_line: int
    separator: str
    fields: list[str]


class Delimited(FileTable):
    separator: str

    def __init__(self, file: TextFile, options: FileOptions, expected: Collection[str]) -> None:
        super().__init__(file, options)
        header = _find_header(_head(file), options.separator, expected)
        self.separator, self._header = header.separator, header
        # Only a header that has it throughout shows that a space is part of the separator.
        spaced = len(header.fields) > 1 and all(f[:1] == " " for f in header.fields[1:])
        self._dialect: dict[str, Any] = {"delimiter": self.separator, "skipinitialspace": spaced}
        lines = islice(file.lines(), -header.earliness, header.last_line)
        self._typed = next(csv.reader(lines, **self._dialect))
        self._width = _width(self._typed)
        names = spelled_as(expected, self._typed[: self._width])
        self.names = [name or f"column {n}" for n, name in enumerate(names, 1)]

    def read_as_json(self, position: int) -> None:
        """A cell is the document's text already."""

    def batches(self) -> Iterator[Batch]:
        lines = self.file.lines()
        above = self._header.last_line
        reader = csv.reader(islice(lines, above, None), strict=True, **self._dialect)
        width, header = self._width, self._typed
        batch, line = Batch(), above + 1
        try:
            for row in reader:
                if row and (row[0].strip() or "".join(row).strip()):
                    if lines.bytes_read != batch.bytes_read:
                        if batch.bytes_read:
                            yield batch
                        batch = Batch(bytes_read=lines.bytes_read)
                    if (len(row) != width or row == header) and (cause := self._misfit(row)):
                        batch.broken.append(BrokenRow(line, cause, row))
                    else:
                        del row[width:]
                        batch.lines.append(line)
                        batch.rows.append(row)
                line = above + reader.line_num + 1
        except csv.Error:
            raise BadFile(
                f"line {line} has a quote that is not closed, or text after a closing quote"
            ) from None
        if batch.rows and _is_total(batch.rows[-1]):
            cause = "is a row of totals, not of data"
            batch.broken.append(BrokenRow(batch.lines.pop(), cause, batch.rows.pop()))
        yield batch

    def _misfit(self, row: list[str]) -> str | None:
        if row == self._typed:
            return "repeats the header" if self._width > 1 else None
        if len(row) < self._width or _width(row) > self._width:
            amount = "few" if len(row) < self._width else "many"
            return f"has too {amount} fields: {len(row)}, under {counted(self._width, 'name')}"
        return None


def _head(file: TextFile) -> list[str]:
    lines, head = file.lines(), []
    for line in islice(lines, 2 * MAX_LINES_TO_HEADER):
        head.append(line)
        if lines.bytes_read > MAX_LINE_LENGTH:
            break
    if head and "\0" in head[0]:
        raise BadFile("it is not text, or is UTF-16 with no byte-order mark; save it as CSV UTF-8")
    return head


def _find_header(head: list[str], separator: str | None, expected: Collection[str]) -> _Header:
    known = {loosely(name) for name in expected}
    if told := re.fullmatch(r'"?sep=(.)"?\s*', head[0] if head else "", re.IGNORECASE):
        head, separator = ["\n", *head[1:]], separator or told[1]
    rows = [
        max(candidates)
        for each in separator or _SEPARATORS
        if (candidates := list(_candidates(head, each, known)))
    ]
    # Bare separators are a row of text to any other separator.
    if not rows or not "".join(head).strip(f'{_SEPARATORS}" \r\n'):
        raise BadFile("it is empty")
    return max(rows, key=lambda row: (*row[:2], row.rows_that_fit, len(row.fields)))


def _candidates(head: list[str], separator: str, known: set[str]) -> Iterator[_Header]:
    reader = csv.reader(head, delimiter=separator)
    rows, start = [], 0
    with suppress(csv.Error):
        for fields in reader:
            if _width(fields):
                rows.append((start, reader.line_num, fields))
            start = reader.line_num
    # Of two widths that are as common, the greater: a title is narrower than its table.
    widths = Counter(_width(fields) for *_, fields in rows)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    lengths = Counter(len(fields) for *_, fields in rows)
    for start, end, fields in rows:
        if start < MAX_LINES_TO_HEADER:
            names = {loosely(field).strip('"') for field in fields} - {""}
            spans = len(fields) >= usual and len(names) > max(1, usual / 2)
            fitting = lengths[len(fields)]
            yield _Header(len(names & known), spans, -start, fitting, end, separator, fields)


def _width(fields: list[str]) -> int:
    """How many fields there are, less the empty ones at the end."""
    return next((n for n in range(len(fields), 0, -1) if fields[n - 1].strip()), 0)


def _is_total(row: list[str]) -> bool:
    label, *figures = (cell for cell in row if cell.strip())
    has_gaps = len(figures) + 1 < len(row)
    only_figures = bool(figures) and not any(map(str.isalpha, "".join(figures)))
    return bool(_TOTAL.fullmatch(label)) and has_gaps and only_figures
