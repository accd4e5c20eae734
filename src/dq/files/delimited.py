"""CSV, with any of the usual separators."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from dq.files.errors import BadFile
from dq.files.header import find_header, width_of
from dq.files.names import spelled_as
from dq.files.table import BrokenRow, Chunk, FileTable
from dq.files.text import MAX_LINE_LENGTH, TextFile
from dq.model.wording import counted
from dq.project.suites.file_options import FileOptions

_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


class Delimited(FileTable):
    separator: str

    def __init__(self, file: TextFile, options: FileOptions, expected: Collection[str]) -> None:
        super().__init__(file, options)
        header = find_header(file, options.separator, expected)
        self.separator, self._header = header.separator, header
        # Only a header that has it throughout shows that a space is part of the separator.
        spaced = len(header.fields) > 1 and all(f[:1] == " " for f in header.fields[1:])
        self._dialect: dict[str, Any] = {"delimiter": self.separator, "skipinitialspace": spaced}
        lines = islice(file.lines(), header.first_line - 1, header.last_line)
        self._typed = next(csv.reader(lines, **self._dialect))
        self._width = width_of(self._typed)
        names = spelled_as(expected, self._typed[: self._width])
        self.names = [name or f"column {n}" for n, name in enumerate(names, 1)]

    def read_as_json(self, position: int) -> None:
        """A cell is the document's text already."""

    def chunks(self) -> Iterator[Chunk]:
        lines = self.file.lines()
        above = self._header.last_line
        reader = csv.reader(islice(lines, above, None), strict=True, **self._dialect)
        width, header = self._width, self._typed
        chunk, line = Chunk(), above + 1
        try:
            for row in reader:
                # Under one name, "" is how programs write a missing value.
                if row and (row[0].strip() or "".join(row).strip() or (width, row) == (1, [""])):
                    if lines.bytes_read != chunk.bytes_read:
                        if chunk.bytes_read:
                            yield chunk
                        chunk = Chunk(bytes_read=lines.bytes_read)
                    if (len(row) != width or row == header) and (cause := self._misfit(row)):
                        chunk.broken.append(BrokenRow(line, cause, row))
                    else:
                        del row[width:]
                        chunk.lines.append(line)
                        chunk.rows.append(row)
                line = above + reader.line_num + 1
        except csv.Error:
            raise BadFile(
                f"line {line} has a quote that is not closed, or text after a closing quote"
            ) from None
        if chunk.rows and width > 1 and _is_total(chunk.rows[-1]):
            cause = "is a row of totals, not of data"
            chunk.broken.append(BrokenRow(chunk.lines.pop(), cause, chunk.rows.pop()))
        yield chunk

    def _misfit(self, row: list[str]) -> str | None:
        if row == self._typed:
            return "repeats the header" if self._width > 1 else None
        if len(row) < self._width or width_of(row) > self._width:
            amount = "few" if len(row) < self._width else "many"
            return f"has too {amount} fields: {len(row)}, under {counted(self._width, 'name')}"
        return None


def _is_total(row: list[str]) -> bool:
    label, *figures = (cell for cell in row if cell.strip())
    has_gaps = len(figures) + 1 < len(row)
    only_figures = bool(figures) and not any(map(str.isalpha, "".join(figures)))
    return bool(_TOTAL.fullmatch(label)) and has_gaps and only_figures
