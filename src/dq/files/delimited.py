"""CSV, with any of the usual separators."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice

from dq.files.errors import BadFile, setting
from dq.files.fields import (
    EMPTY_QUOTES,
    ESCAPED_NULL,
    marking_empty_quotes,
    quotes_missing_values,
    split,
)
from dq.files.header import find_header, width_of
from dq.files.names import spelled_as
from dq.files.table import EMPTY_TEXT, REPEATED_HEADER, TOTALS, BrokenRow, Chunk, FileTable
from dq.files.text import File
from dq.model.wording import counted
from dq.project.suites.file_options import FileOptions

_AS_MYSQL_ESCAPES = re.compile(r"(?:[^\\]|\\[tn0\\])*+")
_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)
_LINES_TO_TELL = 1000
_DATABASE_NULLS = frozenset({"NULL", r"\N"})


class Delimited(FileTable):
    def __init__(self, file: File, options: FileOptions, expected: Collection[str]) -> None:
        super().__init__(file, options)
        self._header = header = find_header(file, options, expected)
        self.separator = header.separator
        self._typed = header.fields
        if header.is_spaced:
            lines = islice(file.lines(), header.first_line - 1, header.last_line)
            self._typed = next(split(lines, header.separator, options, spaced=True))
        self._width = width_of(self._typed)
        names = spelled_as(expected, self._typed[: self._width])
        self.names = [name or f"column {n}" for n, name in enumerate(names, 1)]
        nulls = options.nulls or []
        self._is_export = not _DATABASE_NULLS.isdisjoint(nulls)
        self.has_empty_text = self._is_export and "" not in nulls
        head = islice(file.lines(), header.first_line - 1, header.last_line + _LINES_TO_TELL)
        is_plain = options.quote != "none" and options.escape != "backslash" and "" not in nulls
        # As PostgreSQL does.
        self._quotes_empty_text = (
            is_plain
            and self._width > 1
            and not (
                header.is_spaced or quotes_missing_values([*head], header.separator, self._width)
            )
        )

    def read_as_json(self, position: int) -> None:
        """A cell is the document's text already."""

    def chunks(self) -> Iterator[Chunk]:
        lines, above = self.file.lines(), self._header.last_line
        below: Iterator[str] = islice(lines, above, None)
        separator = self._header.separator
        if self._quotes_empty_text:
            below = marking_empty_quotes(below, separator)
        reader = split(below, separator, self.options, self._header.is_spaced, strict=True)
        width, header = self._width, self._typed if above else None
        keeps_blanks = self.has_empty_text
        chunk, line = Chunk(), above + 1
        try:
            for row in reader:
                if '""' in lines.seen and self._quotes_empty_text:
                    row = list(map(_unmarked, row))
                if keeps_blanks and width == 1:
                    row = row or [""]
                # Under one name, "" is how programs write a missing value.
                if row and (
                    row[0].strip()
                    or "".join(row).strip()
                    or (width, row) == (1, [""])
                    or (len(row) == width and (keeps_blanks or any(c is EMPTY_TEXT for c in row)))
                ):
                    if lines.bytes_read != chunk.bytes_read:
                        if chunk.bytes_read:
                            yield self._settled(chunk, lines.seen)
                        chunk = Chunk(bytes_read=lines.bytes_read)
                    if (len(row) != width or row == header) and (cause := self._misfit(row)):
                        fields = [cell.replace(ESCAPED_NULL, r"\N") for cell in row]
                        chunk.broken.append(BrokenRow(line, cause, fields))
                    else:
                        del row[width:]
                        chunk.lines.append(line)
                        chunk.rows.append(row)
                line = above + reader.line_num + 1
        except csv.Error:
            remedy = (
                f"if a backslash escapes a quote, {setting('escape: backslash')}"
                if '\\"' in lines.seen and not self.options.escape
                else f"if quotes are part of the text, {setting('quote: none')}"
            )
            cause = f"line {line} has a quote that is not closed, or text after a closing quote"
            raise BadFile(f"{cause}; {remedy}") from None
        self._settled(chunk, lines.seen)
        if chunk.rows and width > 1 and _is_total(chunk.rows[-1]):
            chunk.broken.append(BrokenRow(chunk.lines.pop(), TOTALS, chunk.rows.pop()))
        yield chunk

    def _misfit(self, row: list[str]) -> str | None:
        if row == self._typed:
            return REPEATED_HEADER if self._width > 1 else None
        if len(row) < self._width or width_of(row) > self._width:
            amount = "few" if len(row) < self._width else "many"
            return f"has too {amount} fields: {len(row)}, under {counted(self._width, 'name')}"
        return None

    def _settled(self, chunk: Chunk, seen: set[str]) -> Chunk:
        """Reads the NULLs, unless a row can be read in two ways."""
        options, separator = self.options, self._header.separator
        is_tsv = separator == "\t" or ".tsv" in self.file.path.name.lower()
        if options.nulls is None and seen & {"NULL", "\\"}:
            words = _DATABASE_NULLS | {ESCAPED_NULL}
            if line := next((n for n, row in chunk.numbered() if not words.isdisjoint(row)), None):
                raise BadFile(
                    rf"line {line} has a cell that may be text or a missing value; set "
                    r"`nulls: ['\N']` or `nulls: ['NULL']` under `file` in the suite, or "
                    "`nulls: []` for text. MySQL's exports also need `escape: backslash`"
                )
        if is_tsv and not options.escape and "\\" in seen:
            for line, row in chunk.numbered():
                if any(self._may_be_escaped(cell) for cell in row if "\\" in cell):
                    raise BadFile(
                        f"line {line} has a backslash, which may be an escape; "
                        f"{setting('escape: backslash')}, or `escape: none`"
                    )
        if (is_tsv or separator == "|") and not options.quote and '"' in seen:
            for line, row in chunk.numbered():
                if any(self._may_be_rows(cell) for cell in row if "\n" in cell or "\r" in cell):
                    raise BadFile(
                        f"a quote on line {line} joins lines that may be rows of their own; "
                        f"{setting('quote: none')}, or `quote: double` if they are one field"
                    )
        if options.nulls or (options.escape == "backslash" and "\\" in seen):
            chunk.rows = [list(map(self._cell, row)) for row in chunk.rows]
        return chunk

    def _may_be_escaped(self, cell: str) -> bool:
        return cell != r"\N" if self._is_export else bool(_AS_MYSQL_ESCAPES.fullmatch(cell))

    def _may_be_rows(self, cell: str) -> bool:
        is_escaped = self.options.escape == "backslash"
        return not is_escaped and cell.count(self._header.separator) >= self._width - 1

    def _cell(self, cell: str) -> str:
        if not cell:
            return EMPTY_TEXT if self.has_empty_text else cell
        # Where backslashes escape, a cell that still reads \N was written \\N.
        if cell == r"\N" and self.options.escape == "backslash":
            return cell
        cell = cell.replace(ESCAPED_NULL, r"\N")
        return "" if cell in (self.options.nulls or ()) else cell


def _unmarked(cell: str) -> str:
    return EMPTY_TEXT if cell == EMPTY_QUOTES else cell.replace(EMPTY_QUOTES, '"')


def _is_total(row: list[str]) -> bool:
    label, *figures = [cell for cell in row if cell.strip()] or [""]
    has_gaps = len(figures) + 1 < len(row)
    only_figures = bool(figures) and not any(map(str.isalpha, "".join(figures)))
    return bool(_TOTAL.fullmatch(label)) and has_gaps and only_figures
