"""Turns a column's cells into values that its field holds unchanged, or says why not."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

import msgspec

from dq.db.schema import FLOATS, NUMBERS, Declared, Family
from dq.db.writer import Values
from dq.files.dates import Dates, read_time
from dq.files.errors import Ambiguous, BadValue
from dq.files.numbers import Numbers, is_shortened
from dq.files.table import EMPTY_TEXT, FileTable
from dq.model.cells import bytes_of
from dq.model.names import loosely
from dq.model.scales import EVERY_DIGIT, as_number, time_text
from dq.model.wording import counted

_TRUTHS = {"true": "1", "yes": "1", "t": "1", "y": "1", "false": "0", "no": "0", "f": "0", "n": "0"}
_DAY = (
    r"[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:[01][1-9]|10|2[0-8])"
    r"|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
)
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
_SHORTENED = "has lost its last digits to a spreadsheet's E+ notation; export it in full"
_FLOAT_DIGITS = 15
_LONGEST_TIME = dt.timedelta(hours=838, minutes=59, seconds=59)


def _all_are(pattern: str) -> Callable[[str], object]:
    return re.compile(rf"(?:(?:{pattern}|)\n)*+").fullmatch


class Converter:
    """Most batches are plain already, which one pattern over the whole column shows."""

    def __init__(self, field: Declared, file: FileTable, position: int, needs_value: bool) -> None:
        self.field, self.position = field, position
        self._file, self._needs_value = file, needs_value
        self._numbers = Numbers(file, position, field.decimals)
        self._dates = Dates(file, position)
        if field.family is Family.JSON:
            file.read_as_json(position)

    def convert(self, cells: Sequence[str]) -> tuple[Values, dict[int, str]]:
        """The values, and by index the cause for each cell that has none."""
        causes: dict[str, str] = {}
        values: Values | None = self._as_plain(cells)
        if values is None:
            converted = {cell: self._one(cell, causes) for cell in set(cells)}
            values = [converted[cell] for cell in cells]
        faults = {n: causes[c] for n, c in enumerate(cells) if c in causes} if causes else {}
        if not all(values):
            values = self._with_nulls(values, cells)
            if self._needs_value:
                empty = (n for n, value in enumerate(values) if value is None)
                faults = dict.fromkeys(empty, "is empty, and the column needs a value") | faults
        return values, faults

    def doubts(self, cell: str) -> bool:
        try:
            self._one(cell, {})
        except Ambiguous:
            return True
        return False

    def _with_nulls(self, values: Values, cells: Sequence[str]) -> Values:
        field = self.field
        if not field.holds_empty_text:
            return [value or None for value in values]
        # Where the file has one sign for both, it is the one that the column can hold.
        is_null = self._file.has_empty_text or field.nullable or self._needs_value
        return [
            value or (None if is_null and cell is not EMPTY_TEXT and cell != r"\x" else "")
            for value, cell in zip(values, cells, strict=True)
        ]

    def _as_plain(self, cells: Sequence[str]) -> Values | None:
        field = self.field
        if field.family is Family.TEXT and not (field.becomes_number or field.members):
            fits = field.max_length is None or max(map(len, cells), default=0) <= field.max_length
            return cells if fits and "E+" not in "".join(cells) else None
        text = "\n".join(cells) + "\n"
        if self._is_plain is None or text.count("\n") != len(cells):
            return None
        if field.family not in NUMBERS:
            return cells if not self._file.options.date_format and self._is_plain(text) else None
        mark = "," if "," in text else "."
        if mark in text and self._file.options.decimal_mark not in {None, mark}:
            return None
        if not self._is_plain(pointed := text.replace(",", ".")):
            return None
        if mark == "," and "." in text:
            return None
        if field.decimals not in range(3) and re.search(r"[.][0-9]{3}\n", pointed):
            with suppress(Ambiguous):
                if self._numbers.is_decimal_mark(mark):
                    return pointed.split("\n")[:-1]
            return None
        return cells if mark == "." else pointed.split("\n")[:-1]

    @cached_property
    def _is_plain(self) -> Callable[[str], object] | None:
        """Tells lines that surely fit the field. Others may, too."""
        field = self.field
        if field.family is Family.DATE:
            return _all_are(_DAY)
        if field.family is Family.DATETIME:
            fraction = r"(?:[.][0-9]{6})?" if field.decimals == 6 else ""
            return _all_are(f"{_DAY} {_CLOCK}{fraction}")
        if field.family not in NUMBERS:
            return None
        low, high = field.limits or (-1, None)
        digits = len(str(high)) - 1 if high else 9 if field.digits is None else field.digits
        decimals = 6 if field.decimals is None else field.decimals
        if field.family in FLOATS and field.decimals is None:
            decimals = 20
        elif field.becomes_number and decimals:
            decimals = min(decimals, 6)
            digits = min(digits, _FLOAT_DIGITS - decimals)
        if low > 0 or not digits:
            return None
        fraction = f"(?:[.][0-9]{{1,{decimals}}})?" if decimals else ""
        return _all_are(f"{'-?' if low else ''}[0-9]{{1,{digits}}}{fraction}")

    def _one(self, cell: str, causes: dict[str, str]) -> str | None:
        keeps_spaces = self.field.family in {Family.TEXT, Family.BINARY} and not self.field.members
        if not cell or (cell.isspace() and not keeps_spaces):
            return ""
        try:
            return self._read(cell)
        except BadValue as error:
            causes[cell] = str(error)
        except OverflowError:
            causes[cell] = "is out of range"
        return None

    def _read(self, cell: str) -> str:
        match self.field.family:
            case Family.EXACT | Family.FLOAT | Family.DOUBLE:
                return self._number(cell)
            case Family.DATE | Family.DATETIME:
                return self._moment(cell)
            case Family.TIME:
                return self._time(cell)
            case Family.TEXT if self.field.is_enum:
                return self._member(cell)
            case Family.TEXT if self.field.is_set:
                return ",".join(map(self._member, cell.split(",")))
            case Family.BINARY:
                return self._hex(cell)
            case Family.JSON:
                return _json(cell)
        return self._text(cell)

    def _text(self, cell: str) -> str:
        field = self.field
        as_typed = map(loosely, self._file.options.text_columns)
        if "E+" in cell and is_shortened(cell) and loosely(field.name) not in as_typed:
            raise BadValue(f"{_SHORTENED}, or list the column in `text_columns`")
        if field.max_length is not None and len(cell) > field.max_length:
            raise BadValue(
                f"is too long: the column holds {counted(field.max_length, 'character')}"
            )
        number = as_number(cell.strip()) if field.becomes_number else None
        if number is not None and cell != str(
            int(number) if number == int(number) else float(number)
        ):
            raise BadValue(f"would become a number in a column of type {field.type}")
        return cell

    def _number(self, cell: str) -> str:
        field = self.field
        if field.is_boolean and (truth := _TRUTHS.get(cell.strip().lower())):
            return truth
        if field.family not in FLOATS and is_shortened(cell):
            raise BadValue(_SHORTENED)
        number = self._numbers.read(cell)
        text = f"{number.normalize(EVERY_DIGIT):f}"
        whole, _, fraction = text.lstrip("-0").partition(".")
        if field.decimals == 0 and fraction:
            raise BadValue("is not a whole number")
        if field.decimals is not None and len(fraction) > field.decimals:
            raise BadValue(f"has too many decimals: the column holds {field.decimals}")
        if field.limits and not field.limits[0] <= number <= field.limits[1]:
            raise BadValue("is out of range: the column holds {:,} to {:,}".format(*field.limits))
        if len(whole) > (308 if field.digits is None else field.digits):
            raise BadValue("is out of range: it has too many digits for the column")
        if field.family in FLOATS:
            return repr(float(number))
        is_integer = not fraction and abs(number) < 2**63
        if field.becomes_number and not is_integer and Decimal(repr(float(number))) != number:
            raise BadValue(f"has more digits than the {_FLOAT_DIGITS} that SQLite keeps")
        return text

    def _moment(self, cell: str) -> str:
        moment = self._dates.read(cell)
        if self.field.family is Family.DATE:
            if moment.time() != dt.time():
                raise BadValue("has a time of day, and the column holds only dates")
            return str(moment.date())
        self._fit_seconds(moment.microsecond)
        return str(moment.astimezone(dt.UTC) if moment.tzinfo else moment)

    def _time(self, cell: str) -> str:
        time = read_time(cell)
        if abs(time) > _LONGEST_TIME:
            raise OverflowError
        self._fit_seconds(time.microseconds)
        return time_text(time)

    def _fit_seconds(self, microseconds: int) -> None:
        decimals = self.field.decimals
        if decimals is not None and microseconds % 10 ** (6 - decimals):
            raise BadValue(f"has too many decimals of a second: the column holds {decimals}")

    def _member(self, cell: str) -> str:
        """The server would also take a member's number for the member."""
        members = self.field.members
        alike = [member for member in members if member.casefold() == cell.strip().casefold()]
        if cell not in members and len(alike) != 1:
            raise BadValue("is not one of the column's choices")
        return cell if cell in members else alike[0]

    def _hex(self, cell: str) -> str:
        digits, length = bytes_of(cell).hex(), self.field.max_length
        if length and len(digits) > 2 * length:
            raise BadValue(f"is too long: the column holds {counted(length, 'byte')}")
        if length and len(digits) < 2 * length and self.field.type.startswith("binary"):
            raise BadValue(f"is too short: the column holds exactly {counted(length, 'byte')}")
        return digits


def _json(cell: str) -> str:
    try:
        msgspec.json.decode(cell, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        raise BadValue("is not JSON") from None
    return cell
