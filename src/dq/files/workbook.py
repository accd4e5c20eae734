"""One sheet of an Excel workbook. Each row becomes a line of CSV, so the same rules hold."""

import datetime as dt
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

from dq.files.delimited import Delimited
from dq.files.errors import BadFile, setting
from dq.files.text import File
from dq.model.scales import time_text
from dq.project.suites.file_options import FileOptions

MAX_UNPACKED = 250_000_000
MAX_CELLS = 10_000_000

_ROWS_AT_A_TIME = 2000
_FILLED = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')
# The library reads both as empty cells.
_NO_VALUE = re.compile(
    rb'<(?:\w+:)?c\s(?=[^>]*?\br="([A-Z]+[0-9]+)")(?:[^>]*\bt="e"|(?![^>]*\bt="str")[^>]*>'
    rb"<f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>)"
)
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError)


class Workbook(Delimited):
    def __init__(self, path: Path, options: FileOptions, expected: Collection[str]) -> None:
        as_written = {"separator": ",", "quote": "double", "escape": "none"}
        super().__init__(_Sheet(path, options), options.model_copy(update=as_written), expected)
        self.separator = None


class _Sheet(File):
    def __init__(self, path: Path, options: FileOptions) -> None:
        self._name, self._mark = options.sheet, options.decimal_mark or "."
        super().__init__(path)

    def _prepare(self) -> int:
        try:
            with zipfile.ZipFile(self.path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                    raise BadFile(f"it unpacks to over {MAX_UNPACKED:,} bytes; save it as CSV")
                parts = _parts(archive)
                name = self._chosen(list(parts))
                cells = archive.read(parts[name])
            _refuse_unreadable(cells)
            with CalamineWorkbook.from_path(self.path) as book:
                rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
        except _DAMAGE:
            raise BadFile("it is damaged, has a password, or is not an .xlsx workbook") from None
        # A table may start to the right of column A.
        columns = enumerate(zip(*rows, strict=True))
        left = next((n for n, column in columns if any(cell != "" for cell in column)), 0)
        self._lines = [self._line(n, row[left:]) for n, row in enumerate(rows, 1)]
        return sum(map(len, self._lines))

    def blocks(self) -> Iterator[tuple[list[str], int]]:
        lines, read = iter(self._lines), 0
        while block := list(islice(lines, _ROWS_AT_A_TIME)):
            read += sum(map(len, block))
            yield block, read

    def _chosen(self, names: list[str]) -> str:
        if self._name in names or (self._name is None and len(names) == 1):
            return self._name or names[0]
        cause = f"no sheet named {self._name}" if self._name else "several sheets"
        raise BadFile(f"it has {cause}; {setting('sheet')} to one of: {', '.join(names)}")

    def _line(self, number: int, row: Collection[object]) -> str:
        texts = (self._text(number, cell).replace('"', '""') for cell in row)
        return ",".join(text and f'"{text}"' for text in texts) + "\n"

    def _text(self, line: int, cell: object) -> str:
        match cell:
            case bool():
                return str(cell).lower()
            case int() | float() if 1e15 <= abs(cell) < 1e25:
                raise BadFile(
                    f"line {line} has a number of over 15 digits, whose last ones a workbook "
                    "does not keep; store the column as text"
                )
            case int() | float():
                # Past the 15 digits that Excel shows is only the noise of binary fractions.
                return f"{Decimal(f'{cell:.15g}'):f}".replace(".", self._mark)
            case dt.timedelta():
                return time_text(cell)
        return str(cell)


def _parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Where in the archive each sheet is."""
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    return {
        sheet.attrib["name"]: "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _refuse_unreadable(cells: bytes) -> None:
    if found := _NO_VALUE.search(cells):
        raise BadFile(f"cell {found[1].decode()} holds an error, or a formula with no saved result")
    # The library sets memory aside for every cell up to the furthest one.
    last_column, height = b"", 0
    for found in _FILLED.finditer(cells):
        last_column, height = max(last_column, found[1].rjust(8)), max(height, int(found[2]))
    letters = reversed(last_column.strip())
    width = sum((letter - ord("A") + 1) * 26**n for n, letter in enumerate(letters))
    if width * height > MAX_CELLS:
        raise BadFile(f"its sheet spans over {MAX_CELLS:,} cells; save it as CSV")
