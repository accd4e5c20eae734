"""What `usual` watches in a column. Each figure is a period's mean of a number for each row."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from math import log
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from dq.checks.usual.window import LONGEST_TEXT, Flags, Floats, Rows, Values, seconds_after
from dq.checks.usual.youth import Youth, is_stage
from dq.db.column import Sql
from dq.db.schema import Family
from dq.model.exact_json import to_json
from dq.model.garbling import GARBLED
from dq.model.names import words
from dq.model.patterns import NOT_BLANK
from dq.model.row_ids import FIGURE, RowId
from dq.model.scales import Scale

_LABELS = {"id", "uuid", "key", "code", "no", "nr", "num", "number", "ref", "zip", "version"}
_CALENDAR = {"year", "quarter", "month", "week", "weekday", "day", "date", "hour", "period"}
_PERIODS_OF_MEMORY = 7
_COMMON, _CLOSED = 0.05, 0.1
# A column with more numbers than this holds amounts, and no categories.
_MOST_CODES = 50
# By the words for it: a pattern for the start of a text.
_TRAITS = {
    "has letters beyond ASCII": r"[^\u0001-\u007f]",
    "has a question mark": r"[?]",
    "is garbled": GARBLED,
}
# No row passes through these stages on its way to another.
_FAILURE = "|".join(
    spelled
    for word in ("fail", "error", "declin", "reject", "denied", "cancel", "timeout")
    for spelled in (word, word.title(), word.upper())
)


class Fold(NamedTuple):
    """By how much a size must change to count, and to be gross. As logarithms."""

    least: float
    gross: float


_SIZE, _LENGTH, _GAP = Fold(log(1.5), log(5)), Fold(log(1.4), log(3)), Fold(log(3), log(20))


@dataclass(frozen=True)
class Figure:
    column: str
    trait: str
    """In words that follow the column's name."""
    of_rows: Floats
    """NaN where it does not apply. 1 or 0 for a share, and otherwise the logarithm of a size."""
    fold: Fold | None = None
    """Of a size."""
    condition: Callable[[], Sql] | None = None
    """Picks the rows that have the trait."""
    value: str | None = None
    """To have the trait is to have this value."""
    is_of_values: bool = False
    """Its mean gives away something of the column's values."""
    is_category: bool = False
    """It is the share of just this value."""
    may_only_rise: bool = False
    may_be_gross: bool = True

    @property
    def id(self) -> RowId:
        """A column's name as the field has it hidden, should that be sensitive."""
        if self.is_category:
            return category_id(self.column, self.value)
        return to_json({FIGURE: f"{self.column} {self.trait}"})


def category_id(column: str, value: str | None) -> RowId:
    return to_json({column: value})


def figures_of(
    values: Values, rows: Rows, youth: Youth, missed: Collection[str]
) -> Iterator[Figure]:
    """`missed` are categories that earlier runs found gone."""
    column = values.column
    is_null = np.array([cell is None for cell in values.cells])
    if column.scale is Scale.MOMENT:
        yield from _of_times(values, rows, is_null, youth)
        return
    is_settled, last_word = not youth.is_unsettled(values), "".join(words(values.name)[-1:])
    if is_settled or is_stage(values):
        yield Figure(values.name, "is NULL", _share(is_null), condition=lambda: column.missing)
    if is_stage(values) and values.lengths:
        failed = _share(_matching(values, _FAILURE), ~is_null)
        is_failure = partial(column.matches, _FAILURE)
        yield Figure(values.name, "names a failure", failed, None, is_failure, may_only_rise=True)
    if column.family in {Family.BINARY, Family.GEOMETRY, Family.TIME} or last_word in _CALENDAR:
        return
    if column.family is Family.JSON and not column.path:
        return
    if values.lengths:
        figures = _of_text(values)
    else:
        table = rows.window.scope.batch.table
        is_label = last_word in _LABELS or values.name in table.primary_key
        figures = _of_numbers(values, is_label)
    if is_settled:
        yield from figures
        yield from _of_categories(values, rows, is_null, missed)


def _share(has_it: Flags, among: Flags | None = None) -> Floats:
    return has_it.astype(float) if among is None else np.where(among, has_it, np.nan)


def _matching(values: Values, pattern: str) -> Flags:
    found = set(filter(re.compile(pattern).search, values.texts))
    return np.array(
        [cell in found for cell in values.cells] if found else [False] * len(values.cells)
    )


def _of_times(values: Values, rows: Rows, is_null: Flags, youth: Youth) -> Iterator[Figure]:
    column, time = values.column, rows.window.time
    gap = seconds_after(rows.window.end, values.cells) + rows.ages
    is_date, is_late = ~np.isnan(gap), values.name in youth.late
    nulls = youth.as_null_then(values) if is_late else is_null
    if nulls is not None:
        yield Figure(values.name, "is NULL", _share(nulls), condition=lambda: column.missing)
    yield Figure(values.name, "is no real date", _share(~is_date, ~is_null))
    if Family.DATE in {column.family, time.family}:
        return
    yield Figure(
        values.name,
        f"is before {time.name}",
        _share(gap < 0, is_date),
        condition=lambda: column.on(Scale.MOMENT) < time.on(Scale.MOMENT),
    )
    if not is_late:
        yield Figure(values.name, f"as far from {time.name}", np.log1p(np.abs(gap)), _GAP)


def _of_numbers(values: Values, is_label: bool) -> Iterator[Figure]:
    numbers = np.array([np.nan if cell is None else float(cell) for cell in values.cells])
    known, number = np.isfinite(numbers), partial(values.column.on, Scale.NUMBER)
    zero = partial(values.column.literal, Scale.NUMBER, Decimal(0))
    yield Figure(
        values.name, "is 0", _share(numbers == 0, known), condition=lambda: number() == zero()
    )
    yield Figure(
        values.name, "is negative", _share(numbers < 0, known), condition=lambda: number() < zero()
    )
    if not is_label:
        sizes = np.log(np.where(known & (numbers != 0), np.abs(numbers), np.nan))
        yield Figure(values.name, "as large", sizes, _SIZE, is_of_values=True)


def _of_text(values: Values) -> Iterator[Figure]:
    column, matching = values.column, partial(_matching, values)
    lengths = np.array([np.nan if each is None else each for each in values.lengths or ()], float)
    is_filled = matching(NOT_BLANK) | (lengths > LONGEST_TEXT)
    blank = _share(~is_filled, ~np.isnan(lengths))
    yield Figure(
        values.name, "is blank", blank, condition=lambda: column.matches(NOT_BLANK) == sa.false()
    )
    for trait, pattern in _TRAITS.items():
        share = _share(matching(pattern), is_filled)
        yield Figure(values.name, trait, share, condition=partial(column.matches, pattern))
    yield Figure(values.name, "as long", np.log(np.where(is_filled, lengths, np.nan)), _LENGTH)
    if (width := column.declared.max_length) and not column.declared.members:
        full = _share(lengths == width, is_filled)
        yield Figure(
            values.name,
            "fills its column",
            full,
            condition=lambda: column.length == width,
            may_only_rise=True,
        )


def _of_categories(
    values: Values, rows: Rows, is_null: Flags, missed: Collection[str]
) -> Iterator[Figure]:
    places: dict[Any, int] = {None: 0}
    codes = np.array([places.setdefault(cell, len(places)) for cell in values.cells])
    names, size = [str(cell) for cell in places], len(rows.window.counts)
    seen = np.bincount(rows.periods * len(names) + codes, minlength=size * len(names))
    seen = seen.reshape(size, len(names))
    seen[:, 0] = 0

    def about(code: int) -> dict[str, Any]:
        column, name = values.column, names[code]
        scale = Scale.TEXT if values.lengths or column.path else Scale.NUMBER
        if len(name) >= LONGEST_TEXT or name in {"True", "False"}:
            return {"value": name}
        written = name.encode() if scale is Scale.TEXT else Decimal(name)
        return {
            "value": name,
            "condition": lambda: column.on(scale) == column.literal(scale, written),
        }

    tops = seen.argmax(axis=1)
    top = _share(codes == tops[rows.periods], ~is_null)
    yield Figure(
        values.name,
        "has one and the same value",
        top,
        may_only_rise=True,
        **about(tops[0]) if tops[0] else {},
    )

    is_new = np.array([~seen[n + 1 : n + 1 + _PERIODS_OF_MEMORY].any(axis=0) for n in range(size)])
    new = _share(is_new[rows.periods, codes], ~is_null & (rows.periods < size - _PERIODS_OF_MEMORY))
    newest = int((seen[0] * is_new[0]).argmax())
    is_the_one = newest and seen[0, newest] >= 0.9 * (seen[0] * is_new[0]).sum()
    shares_of_new, _ = rows.by_period(new)
    # Where new values come all the time, old ones go too.
    is_closed = not (shares_of_new[1:] > _CLOSED).any()
    is_closed &= bool(values.lengths) or seen[1:].any(axis=0).sum() <= _MOST_CODES
    if is_closed:
        yield Figure(
            values.name,
            "has a new value",
            new,
            may_only_rise=True,
            may_be_gross=False,
            **about(newest) if is_the_one else {},
        )
    older = seen[size // 2 :][seen[size // 2 :].sum(axis=1) > 0]
    typical: Any = np.median(older / older.sum(axis=1, keepdims=True), axis=0) if len(older) else []
    lasting = {names[code] for code in np.flatnonzero(np.array(typical) >= _COMMON) if is_closed}
    for name in sorted({*lasting, *missed}):
        code = names.index(name, 1) if name in names[1:] else -1
        share, its = _share(codes == code, ~is_null), about(code) if code > 0 else {"value": name}
        yield Figure(values.name, "has a once common value", share, is_category=True, **its)
