"""Finds a CSV file's header and separator. Only a title may be passed over, never data."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from dq.files.errors import BadFile, setting
from dq.files.fields import split
from dq.files.text import MAX_LINE_LENGTH, File
from dq.model.names import loosely
from dq.project.suites.file_options import FileOptions

MAX_LINES_TO_HEADER = 100

_SEPARATORS = ",;\t|"
# A number, a date or an address. A year may well be a column's name.
_VALUE = re.compile(r"(?!(19|20)[0-9]{2}$)[-+]?[0-9][-0-9.,:/ ]*|\S+@\S+")


@dataclass(frozen=True)
class Row:
    first_line: int
    last_line: int
    separator: str
    fields: list[str]
    filled: list[str]
    known: int
    """How many of its fields are expected names."""

    @property
    def is_spaced(self) -> bool:
        """Only a header that has it throughout shows that a space is part of the separator."""
        return len(self.fields) > 1 and all(field[:1] == " " for field in self.fields[1:])

    @property
    def has_values(self) -> bool:
        return self.known <= len(self.filled) / 2 and any(map(_VALUE.fullmatch, self.filled))

    def spans(self, width: int) -> bool:
        return len(self.fields) >= width and len(self.filled) > max(1, width / 2)


def width_of(fields: list[str]) -> int:
    """How many fields there are, less the empty ones at the end."""
    return next((n for n in range(len(fields), 0, -1) if fields[n - 1].strip()), 0)


def find_header(file: File, options: FileOptions, expected: Collection[str]) -> Row:
    told, separator = options.header, options.separator
    skipped = told - 1 if isinstance(told, int) else 0
    head, known = _head(file, skipped), {loosely(name) for name in expected}
    if stated := re.fullmatch(r'"?sep=(.)"?\s*', head[0] if head else "", re.IGNORECASE):
        head, separator = ["\n", *head[1:]], separator or stated[1]
    head[:skipped] = ["\n"] * skipped
    readings = [_rows(head, each, options, known) for each in separator or _SEPARATORS]
    readings = [rows for rows in readings if rows]
    # Bare separators are a row of text to any other separator.
    if not readings or not "".join(head).strip(f'{_SEPARATORS}" \r\n'):
        raise BadFile(f"it is empty from line {skipped + 1} on" if skipped else "it is empty")
    if isinstance(told, list):
        rows = max(readings, key=lambda rows: sum(len(row.fields) == len(told) for row in rows))
        return replace(rows[0], last_line=int(bool(stated)), fields=[n.strip() for n in told])
    rows, header = max(
        ((rows, rows[0] if told else _likeliest(rows)) for rows in readings),
        key=lambda pair: _rank(*pair),
    )
    if not told:
        _refuse_if_doubtful(header, rows, [row for rows in readings for row in rows])
    return header


def _head(file: File, skipped: int) -> list[str]:
    lines, head = file.lines(), []
    for line in islice(lines, skipped + 2 * MAX_LINES_TO_HEADER):
        head.append(line)
        if lines.bytes_read > MAX_LINE_LENGTH:
            break
    return head


def _rows(head: list[str], separator: str, options: FileOptions, known: set[str]) -> list[Row]:
    reader = split(head, separator, options)
    rows, line = [], 1
    with suppress(csv.Error):
        for fields in reader:
            if filled := [field.strip().strip('"') for field in fields if field.strip()]:
                names = len(known.intersection(map(loosely, filled)))
                rows.append(Row(line, reader.line_num, separator, fields, filled, names))
            line = reader.line_num + 1
    return rows


def _usual_width(rows: list[Row]) -> int:
    """Of two widths that are as common, the greater: a title is narrower than its table."""
    widths = Counter(width_of(row.fields) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _likeliest(rows: list[Row]) -> Row:
    """The first row with the most known names."""
    usual = _usual_width(rows)
    early = [row for row in rows if row.first_line <= MAX_LINES_TO_HEADER] or rows[:1]
    return max(early, key=lambda row: (row.known, row.spans(usual), not row.has_values))


def _rank(rows: list[Row], header: Row) -> tuple[int, ...]:
    """How well a separator reads the file."""
    fitting = sum(len(row.fields) == len(header.fields) for row in rows)
    return header.known, header.spans(_usual_width(rows)), fitting, len(header.fields)


def _refuse_if_doubtful(header: Row, rows: list[Row], every_reading: list[Row]) -> None:
    first, line = rows[0], header.first_line
    remedy = f"{setting('header')} to the header's line, or to the names if there is none"
    others = [row for row in every_reading if row.first_line < line]
    if header.has_values or not _is_under_title(header, rows, others):
        if first.has_values:
            cause = f"it has no header: line {first.first_line} looks like a row of values"
        elif len(first.filled) > 1 and rows[1] is header and len(header.filled) > len(first.fields):
            cause = f"line {line} has too many fields, or is a header with rows above it"
        else:
            cause = f"line {line} looks like the header, but there seem to be rows above it"
        raise BadFile(f"{cause}; {remedy}")
    splits = any(len(row.fields) > 1 for row in every_reading if row.first_line == line)
    if len(header.fields) == 1 and splits and not header.known:
        raise BadFile(
            f"line {line} may be one name or several fields; set `separator`, or {remedy}"
        )


def _is_under_title(header: Row, rows: list[Row], others: list[Row]) -> bool:
    """`others` holds the earlier lines as each separator reads them."""
    above, below = rows[: rows.index(header)], rows[rows.index(header) + 1 :]
    if not above:
        return True
    width = width_of(header.fields)
    is_set_off = above[-1].last_line + 1 < header.first_line
    if width == 1:
        return len(above) == 1 and is_set_off
    heads_other_rows = (row for row in others if row.last_line < above[-1].first_line)
    if any(row.known > len(row.filled) / 2 for row in heads_other_rows):
        return False
    # Or else it may be a row of a file of one column, such as "Crane, Inc".
    is_padded = all(len(row.fields) >= width for row in above)
    stands_out = (is_set_off or is_padded) and not header.is_spaced
    columns = zip(*(row.fields for row in below if len(row.fields) >= width), strict=False)
    heads_values = any(all(_VALUE.fullmatch(cell.strip()) for cell in each) for each in columns)
    if not (header.known or stands_out or heads_values):
        return False
    several = [row for row in above if len(row.filled) > 1]
    if any(row.known > 1 for row in several):
        return False
    # An export's details, such as "Author, Kim", are labelled, and stand above an empty line.
    if is_set_off and all(
        len(r.filled) < width and not _VALUE.fullmatch(r.filled[0]) for r in several
    ):
        return True
    return len(several) < 2 and not any(row.spans(width) for row in several)
