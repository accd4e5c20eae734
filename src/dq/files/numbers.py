"""Numbers as people write them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from itertools import chain

from dq.files.errors import Ambiguous, BadValue
from dq.files.table import FileTable

_MAX_LENGTH = 400
_USUAL_MARK: dict[str | None, str] = {",": ".", ";": ","}
_PLAIN_SYMBOLS = str.maketrans(
    "０１２３４５６７８９．，－\u2212\u2013\xa0\u202f\u2009\u2019",  # noqa: RUF001
    "0123456789.,---   '",
)


def _pattern(mark: str, other: str) -> str:
    grouped = "|".join(rf"[1-9][0-9]{{0,2}}(?:[{each}][0-9]{{3}})+" for each in (other, " ", "'"))
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if other == "," else ""
    digits = rf"(?:(?:[0-9]+|{grouped}{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return rf"[ \t]*(?:[+-]?{digits}(?:[eE][+-]?[0-9]{{1,3}})?|\({digits}\)|{digits}-)[ \t]*"


_WITH = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_IS_WITH = {mark: re.compile(pattern).fullmatch for mark, pattern in _WITH.items()}
_ONLY_WITH = {
    mark: re.compile(rf"^(?!{_WITH[other]}$){_WITH[mark]}$", re.MULTILINE)
    for mark, other in (".,", ",.")
}
_DIGITS_ALONE = {mark: str.maketrans(mark, ".", f"{other} \t'()+") for mark, other in (".,", ",.")}
_THREE_DIGITS = re.compile(r"[0-9]([.,])([0-9]{3})(?![0-9])")
_SHORTENED = re.compile(r"\s*-?[1-9](?:[.,]([0-9]+))?[eE]\+([0-9]{1,2})\s*")
_LONG_CODE = 8


def is_shortened(cell: str) -> bool:
    """Whether it is a long number without its last digits, as in 4.00638E+12."""
    found = _SHORTENED.fullmatch(cell)
    return found is not None and int(found[2]) > max(_LONG_CODE - 2, len(found[1] or ""))


def sure_mark(cell: str) -> str | None:
    """The decimal mark of a number that can be read in only one way."""
    marks = _marks(cell.translate(_PLAIN_SYMBOLS))
    return marks[0] if len(marks) == 1 else None


def is_number(cell: str) -> bool:
    return bool(_marks(cell.translate(_PLAIN_SYMBOLS)))


def _marks(text: str) -> list[str]:
    """The decimal marks with which the text is a number."""
    return [mark for mark, fits in _IS_WITH.items() if len(text) < _MAX_LENGTH and fits(text)]


class Numbers:
    """The numbers of one column. Its type's `decimals` and its decimal `mark` may be known."""

    def __init__(
        self, table: FileTable, position: int, decimals: int | None = None, mark: str | None = None
    ) -> None:
        self._table, self._position, self._decimals = table, position, decimals
        self._told = table.options.decimal_mark or mark

    def read(self, cell: str) -> Decimal:
        text = cell.translate(_PLAIN_SYMBOLS).strip()
        digits = text.translate(_DIGITS_ALONE[self._mark_of(text)])
        return Decimal(f"-{digits.rstrip('-')}" if text[-1] in ")-" else digits)

    def with_point(self, cell: str) -> str:
        """The cell as typed, but for a decimal comma and the points that go with it."""
        if "," in cell and self._mark_of(cell.translate(_PLAIN_SYMBOLS).strip()) == ",":
            return cell.replace(".", "").replace(",", ".")
        return cell

    def _mark_of(self, text: str) -> str:
        marks = _marks(text)
        if not marks:
            raise BadValue("is not a number")
        if self._told and self._told not in marks:
            raise BadValue(f"is not a number with the decimal mark {self._told!r}")
        if len(marks) == 1 or not ("." in text or "," in text):
            return marks[0]
        typed = "." if "." in text else ","
        return typed if self.is_decimal_mark(typed) else ".,".replace(typed, "")

    def is_decimal_mark(self, typed: str) -> bool:
        """Whether 1.234 or 1,234 is a little over one, rather than over a thousand."""
        separator = self._table.separator
        # A typed number has a point, whatever the column's text has.
        if (separator, typed, self._told) == (
            None,
            ".",
            ",",
        ) and not self._table.options.decimal_mark:
            raise _ambiguous(typed)
        if told := self._told:
            return typed == told
        if typed == "." and separator is None:
            return True
        if len(self._marks_in_use) == 1:
            return typed in self._marks_in_use
        if not self._marks_in_use:
            if typed == "." and separator == ",":
                return True
            if typed == "," and separator in {",", None} and self._decimals in range(3):
                return False
            if typed in self._marks_that_overflow:
                return False
            usual = _USUAL_MARK.get(separator)
            if self._marks_in_file == {usual}:
                return typed == usual
        raise _ambiguous(typed)

    @cached_property
    def _marks_in_use(self) -> set[str]:
        return _sure_marks(self._table.distinct(self._position))

    @cached_property
    def _marks_that_overflow(self) -> set[str]:
        """Those that would give more decimals than the column holds: 1.234 does, 5.000 does not."""
        if self._decimals is None:
            return set()
        marks = "." * (self._decimals == 0) + "," * (self._table.separator != ";")
        cells = chain.from_iterable(self._table.distinct(self._position))
        found = filter(None, map(_THREE_DIGITS.search, cells))
        return {f[1] for f in found if f[1] in marks and f[2][self._decimals :].strip("0")}

    @cached_property
    def _marks_in_file(self) -> set[str]:
        return _sure_marks(chain.from_iterable(chunk.rows) for chunk in self._table.chunks())


def _ambiguous(typed: str) -> Ambiguous:
    return Ambiguous(
        f"{typed!r} may mark decimals or thousands; "
        'set `decimal_mark` to "." or "," under `file` in the suite'
    )


def _sure_marks(chunks: Iterable[Iterable[str]]) -> set[str]:
    """The decimal marks of the numbers that can be read in only one way."""
    marks = set()
    for cells in chunks:
        text = "\n".join(cells).translate(_PLAIN_SYMBOLS)
        marks |= {mark for mark, only in _ONLY_WITH.items() if mark in text and only.search(text)}
    return marks
