"""What a column holds, where no table says so."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from enum import Enum
from functools import cached_property

from dq.files.dates import Dates
from dq.files.errors import Ambiguous, BadValue
from dq.files.numbers import Numbers, is_number, is_shortened, sure_mark
from dq.files.table import EMPTY_TEXT, FileTable
from dq.model.names import loosely
from dq.model.scales import moment_text

_TRUTHS = {"true": 1, "false": 0}
# A postcode or a phone number, whose first character a number would lose.
_CODE = re.compile(r"\s*(0[0-9]|\+[0-9 ]{7,}$)")
_BARCODE = 12
_SAMPLE = 1000


class InferredType(Enum):
    TEXT = "text"
    NUMBERS = "decimal"
    DATES = "datetime"
    TRUTHS = "boolean"


class InferredColumn:
    """A column holds what most of its cells do. `survey` sees them all before `read` sees any."""

    def __init__(self, table: FileTable, position: int) -> None:
        self.name = table.names[position]
        self._table, self._position, self._dates = table, position, Dates(table, position)
        self._marks: Counter[str | None] = Counter()
        self._is_text = loosely(self.name) in map(loosely, table.options.text_columns)
        self._has_codes = self._has_long_codes = False
        self._votes: Counter[InferredType] = Counter()
        self.has_strays = False
        """Some cells are not what the column holds."""
        self.has_long_numbers = False
        """Some have more digits than a float keeps."""
        self._has_fractions = self._has_times = False
        self.doubt: str | None = None
        """Why its cells could not be read, if they are ambiguous."""

    @property
    def holds(self) -> InferredType:
        if self._is_text or self._has_codes or not self._votes:
            return InferredType.TEXT
        return max(reversed(InferredType), key=lambda holds: self._votes[holds])

    @property
    def may_be_numbers(self) -> bool:
        """Only a cell such as 05 makes it text."""
        return self._has_codes and self._votes.most_common(1)[0][0] is InferredType.NUMBERS

    @property
    def type(self) -> str:
        """The type that a table would give it, once it has been read."""
        if self.has_strays:
            return InferredType.TEXT.value
        if self.holds is InferredType.NUMBERS and not self._has_fractions:
            return "integer"
        return (
            "date" if self.holds is InferredType.DATES and not self._has_times else self.holds.value
        )

    def survey(self, cells: Sequence[str]) -> None:
        if self._is_text or self._has_codes:
            return
        filled = [cell for cell in cells if cell.strip()]
        self._has_codes = any(map(is_number, filter(_CODE.match, filled)))
        self._has_long_codes |= any(len(cell) >= _BARCODE and cell.isdigit() for cell in filled)
        self._marks.update(sure_mark(c) if "," in c or "." in c else None for c in filled)
        self._votes.update(map(self._vote, filled[:: len(filled) // _SAMPLE + 1]))

    def read(self, cells: Sequence[str]) -> tuple[Sequence[object], Sequence[str | None]]:
        """The cells' values, and their texts. A decimal comma is a point in both."""
        if (holds := self.holds) is InferredType.TEXT:
            texts = [cell or ("" if cell is EMPTY_TEXT else None) for cell in cells]
            return texts, texts
        read = {cell: self._read(holds, cell) for cell in set(cells)}
        return [read[cell][0] for cell in cells], [read[cell][1] for cell in cells]

    @cached_property
    def _numbers(self) -> Numbers:
        """A stray 1,2 among other numbers is a fault, not a decimal comma."""
        rivals = self._marks["."] + self._marks[None] * (self._table.separator in {",", None})
        mark = None if not self._marks[","] else "," if self._marks[","] > rivals else "."
        return Numbers(self._table, self._position, mark=mark)

    def _vote(self, cell: str) -> InferredType:
        if is_number(cell):
            return InferredType.NUMBERS
        if cell.strip().lower() in _TRUTHS:
            return InferredType.TRUTHS
        return InferredType.DATES if self._dates.is_date(cell) else InferredType.TEXT

    def _read(self, holds: InferredType, cell: str) -> tuple[object, str | None]:
        if not cell.strip():
            return None, None
        try:
            if holds is InferredType.TRUTHS:
                return _TRUTHS[cell.strip().lower()], cell
            if holds is InferredType.DATES:
                return self._moment(self._dates.read(cell)), cell
            if not (self._has_long_codes and is_shortened(cell)):
                return self._number(self._numbers.read(cell)), self._numbers.with_point(cell)
        except Ambiguous as doubt:
            self.doubt = f"in column {self.name}, {doubt}"
        except (BadValue, KeyError, OverflowError):
            pass
        self.has_strays = True
        return cell, cell

    def _moment(self, moment: dt.datetime) -> str:
        if moment.tzinfo:
            moment = moment.astimezone(dt.UTC).replace(tzinfo=None)
        self._has_times |= moment.time() != dt.time()
        return moment_text(moment)

    def _number(self, number: Decimal) -> int | float:
        if "." not in f"{number:f}" and abs(number) < 2**63:
            return int(number)
        self._has_fractions = True
        self.has_long_numbers |= Decimal(repr(float(number))) != number
        return float(number)
