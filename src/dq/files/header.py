"""Finds a CSV file's header and separator. Only a title may be passed over, never data."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from dq.files.errors import BadFile
from dq.files.text import MAX_LINE_LENGTH, TextFile
from dq.model.names import loosely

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

    def spans(self, width: int) -> bool:
        return len(self.fields) >= width and len(self.filled) > max(1, width / 2)


def width_of(fields: list[str]) -> int:
    """How many fields there are, less the empty ones at the end."""
    return next((n for n in range(len(fields), 0, -1) if fields[n - 1].strip()), 0)


def find_header(file: TextFile, separator: str | None, expected: Collection[str]) -> Row:
    head, known = _head(file), {loosely(name) for name in expected}
    if told := re.fullmatch(r'"?sep=(.)"?\s*', head[0] if head else "", re.IGNORECASE):
        head, separator = ["\n", *head[1:]], separator or told[1]
    readings = [_rows(head, each, known) for each in separator or _SEPARATORS]
    likeliest = [_likeliest(rows) for rows in readings if rows]
    # Bare separators are a row of text to any other separator.
    if not likeliest or not "".join(head).strip(f'{_SEPARATORS}" \r\n'):
        raise BadFile("it is empty")
    _, header = max(likeliest, key=lambda pair: pair[0])
    above = [row for rows in readings for row in rows if row.first_line < header.first_line]
    if not _is_title(above, header):
        raise BadFile(
            f"line {header.first_line} looks like the header, but there seem to be rows above it; "
            "start the file with one header that has the columns' names"
        )
    if header.known <= len(header.filled) / 2 and any(map(_VALUE.fullmatch, header.filled)):
        raise BadFile(f"it has no header: line {header.first_line} looks like a row of values")
    return header


def _head(file: TextFile) -> list[str]:
    lines, head = file.lines(), []
    for line in islice(lines, 2 * MAX_LINES_TO_HEADER):
        head.append(line)
        if lines.bytes_read > MAX_LINE_LENGTH:
            break
    if head and "\0" in head[0]:
        raise BadFile("it is not text, or is UTF-16 with no byte-order mark; save it as CSV UTF-8")
    return head


def _rows(head: list[str], separator: str, known: set[str]) -> list[Row]:
    reader = csv.reader(head, delimiter=separator)
    rows, line = [], 1
    with suppress(csv.Error):
        for fields in reader:
            if filled := [field.strip().strip('"') for field in fields if field.strip()]:
                names = len(known.intersection(map(loosely, filled)))
                rows.append(Row(line, reader.line_num, separator, fields, filled, names))
            line = reader.line_num + 1
    return rows


def _likeliest(rows: list[Row]) -> tuple[tuple[int, ...], Row]:
    """The first row with the most known names, after its rank among other separators'."""
    # Of two widths that are as common, the greater: a title is narrower than its table.
    widths = Counter(width_of(row.fields) for row in rows)
    usual = max(widths, key=lambda width: (widths[width], width))
    early = [row for row in rows if row.first_line <= MAX_LINES_TO_HEADER] or rows[:1]
    best = max(early, key=lambda row: (row.known, row.spans(usual)))
    fitting = sum(len(row.fields) == len(best.fields) for row in rows)
    return (best.known, best.spans(usual), fitting, len(best.fields)), best


def _is_title(above: list[Row], header: Row) -> bool:
    """`above` holds the earlier lines as each separator reads them."""
    rows = [row for row in above if row.separator == header.separator]
    if not rows:
        return True
    width = width_of(header.fields)
    is_set_off = rows[-1].last_line + 1 < header.first_line
    if width == 1:
        return len(rows) == 1 and is_set_off
    heads_other_rows = (row for row in above if row.last_line < rows[-1].first_line)
    if any(row.known > len(row.filled) / 2 for row in heads_other_rows):
        return False
    several = [row for row in rows if len(row.filled) > 1]
    if any(row.spans(width) or row.known > 1 for row in several):
        return False
    # An export's details, such as "Author, Kim", are pairs above an empty line.
    return len(several) < 2 or (is_set_off and all(len(r.filled) == 2 < width - 1 for r in several))
