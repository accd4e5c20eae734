"""One sheet of an Excel workbook. Each row becomes a line of CSV, so the same rules hold."""

import datetime as dt
import posixpath
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

from dq.files.delimited import Delimited
from dq.files.errors import BadFile, setting
from dq.files.table import BrokenRow, Chunk
from dq.files.text import File
from dq.model.scales import time_text
from dq.project.suites.file_options import FileOptions

MAX_UNPACKED = 250_000_000
MAX_CELLS = 10_000_000

_ROWS_AT_A_TIME = 2000
_FILLED = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')
_CELL = rb'<(?:\w+:)?c\s(?=[^>]*?\br="([A-Z]+[0-9]+)")'
_FORMULA = rb"[^>]*>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[\w:]+>)\s*"
_NOTHING, _ZERO = rb"<(?:\w+:)?v\s*(?:/>|></[\w:]+>)", rb"<(?:\w+:)?v>0</"
_END = rb"</(?:\w+:)?c>"
# The library reads these as empty cells. Only a formula of text can give empty text.
_NO_VALUE = re.compile(
    rb'%s(?:[^>]*\bt="e"|%s%s|(?![^>]*\bt="str")%s%s)' % (_CELL, _FORMULA, _END, _FORMULA, _NOTHING)
)
# What a program saves that works out no formula, and asks Excel to do so.
_PLACEHOLDER = re.compile(rb"%s%s(?:%s|%s)" % (_CELL, _FORMULA, _ZERO, _NOTHING))
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell\s[^>]*?\bref="(([A-Z]+)([0-9]+):[A-Z]+([0-9]+))"')
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError)


class Workbook(Delimited):
    def __init__(self, path: Path, options: FileOptions, expected: Collection[str]) -> None:
        as_written = {"separator": ",", "quote": "double", "escape": "none"}
        self._sheet = _Sheet(path, options)
        super().__init__(self._sheet, options.model_copy(update=as_written), expected)
        self.separator = None

    def chunks(self) -> Iterator[Chunk]:
        """A merged value may be each row's, as a name is, or only one's, as an amount is."""
        merged = self._sheet.merged
        for chunk in super().chunks():
            sound = Chunk(broken=chunk.broken, bytes_read=chunk.bytes_read)
            for line, row in chunk.numbered():
                if line in merged:
                    cause = f"has the merged cells {merged[line]}; unmerge them, and fill each"
                    sound.broken.append(BrokenRow(line, cause, row))
                else:
                    sound.lines.append(line)
                    sound.rows.append(row)
            yield sound


class _Sheet(File):
    def __init__(self, path: Path, options: FileOptions) -> None:
        self._name, self._mark = options.sheet, options.decimal_mark or "."
        super().__init__(path)

    def _prepare(self) -> int:
        try:
            with zipfile.ZipFile(self.path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                    raise BadFile(f"it unpacks to over {MAX_UNPACKED:,} bytes; save it as CSV")
                book = _related(archive, "")["officeDocument"]
                contents = ElementTree.fromstring(archive.read(book))
                parts = _sheets(contents, _related(archive, book))
                name = self._chosen(list(parts))
                cells = archive.read(parts[name])
            _refuse_unreadable(cells, contents)
            with CalamineWorkbook.from_path(self.path) as opened:
                rows = opened.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
        except _DAMAGE:
            raise BadFile("it is damaged, has a password, or is not an .xlsx workbook") from None
        self.merged = dict(_merged(cells, rows))
        """By line, the cells that share a value there."""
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


def _related(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """Where in the archive the parts are that one links to, by each link's id and by its kind."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        key: posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/")
        for link in links
        for key in (link.attrib["Id"], posixpath.basename(link.get("Type", "")))
    }


def _sheets(book: ElementTree.Element, related: dict[str, str]) -> dict[str, str]:
    return {
        sheet.attrib["name"]: related[link]
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _merged(cells: bytes, rows: Sequence[Sequence[object]]) -> Iterator[tuple[int, str]]:
    for name, letters, top, bottom in _MERGED.findall(cells):
        first, column = int(top), _number_of(letters)
        value = [cell for row in rows[first - 1 : first] for cell in row[column - 1 : column]]
        if value and value != [""]:
            for line in range(first, min(int(bottom), len(rows)) + 1):
                yield line, name.decode()


def _number_of(column: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**n for n, letter in enumerate(reversed(column)))


def _refuse_unreadable(cells: bytes, book: ElementTree.Element) -> None:
    is_stale = any(
        each.get("fullCalcOnLoad") in {"1", "true"} or each.get("calcOnSave") in {"0", "false"}
        for each in book.iterfind("{*}calcPr")
    )
    if found := _NO_VALUE.search(cells) or (is_stale and _PLACEHOLDER.search(cells)):
        raise BadFile(
            f"cell {found[1].decode()} holds an error, or a formula with no saved result; open the "
            "workbook in a spreadsheet program, and save it"
        )
    # The library sets memory aside for every cell up to the furthest one.
    last_column, height = b"", 0
    for found in _FILLED.finditer(cells):
        last_column, height = max(last_column, found[1].rjust(8)), max(height, int(found[2]))
    width = _number_of(last_column.strip())
    if width * height > MAX_CELLS:
        raise BadFile(f"its sheet spans over {MAX_CELLS:,} cells; save it as CSV")
