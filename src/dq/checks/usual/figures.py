"""What `usual` watches in a column. Each figure is a period's mean of a number for each row."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from math import log
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from dq.checks.usual.memory import Memory
from dq.checks.usual.window import DAY, LONGEST_TEXT, Flags, Floats, Rows, Values, seconds_after
from dq.checks.usual.youth import Youth, is_stage
from dq.db.column import Sql
from dq.db.schema import Family
from dq.model.baseline import Band
from dq.model.exact_json import to_json
from dq.model.garbling import GARBLED
from dq.model.names import words
from dq.model.patterns import NOT_BLANK
from dq.model.row_ids import FIGURE, RowId, fields_of, is_hidden
from dq.model.scales import Scale

_LABELS = {"id", "uuid", "key", "code", "no", "nr", "num", "number", "ref", "zip", "version"}
_CALENDAR = {"year", "quarter", "month", "week", "weekday", "day", "date", "hour", "period"}
_OPAQUE = {Family.BINARY, Family.GEOMETRY, Family.TIME, Family.JSON}
_WEEK = 7
_COMMON, _CLOSED = 0.05, 0.1
# A column with more numbers than this holds amounts, and no categories.
_MOST_CODES, _MOST_REMEMBERED = 50, 500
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
    novel_from: Band | None = None
    """From a band within this, a change is something new, which may well be meant."""

    @property
    def id(self) -> RowId:
        """With the column's name as a field, by which it is hidden if that is sensitive."""
        if self.is_category:
            return _category_id(self.column, self.value)
        return to_json({self.column: None, FIGURE: self.trait})

    def is_novelty(self, band: Band) -> bool:
        start = self.novel_from
        return bool(start and start.low <= band.low and band.high <= start.high)


def _category_id(column: str, value: str | None) -> RowId:
    return to_json({column: value})


def _category_in(figure: RowId, column: str) -> str | None:
    return fields_of(figure)[column] if columns_in(figure) == [column] else None


def columns_in(figure: RowId) -> list[str]:
    """None for the number of rows, or if it is hidden."""
    return [] if is_hidden(figure) else [name for name in fields_of(figure) if name != FIGURE]


def figures_of(values: Values, youth: Youth, memory: Memory) -> Iterator[Figure]:
    column, rows, said = values.column, youth.rows, words(values.name)
    is_null = np.array([cell is None for cell in values.cells])
    if column.scale is Scale.MOMENT:
        yield from _of_times(values, rows, is_null, youth)
        return
    if is_stage(values):
        yield _nulls(values, is_null)
        yield from _of_a_stage(values, is_null) if values.lengths else ()
    if youth.is_unsettled(values):
        return
    yield _nulls(values, is_null)
    is_opaque = column.family in _OPAQUE and not column.path
    if is_opaque or (_CALENDAR.intersection(said[-1:]) and "per" not in said):
        return
    is_key = values.name in rows.window.scope.batch.table.primary_key
    yield from _of_text(values) if values.lengths else ()
    yield from _of_numbers(values, is_null, is_key or not _LABELS.isdisjoint(said[-1:]))
    yield from _of_categories(values, rows, is_null, memory)


def _nulls(values: Values, is_null: Flags) -> Figure:
    share = _share(is_null, values.is_read)
    missing = partial(getattr, values.column, "missing")
    return Figure(values.name, "is NULL", share, condition=missing, novel_from=Band(1, 1))


def _of_a_stage(values: Values, is_null: Flags) -> Iterator[Figure]:
    for trait, pattern in {"names a failure": _FAILURE, "is blank": "^ *$"}.items():
        share, matches = _matching(values, pattern), partial(values.column.matches, pattern)
        yield Figure(values.name, trait, _share(share, ~is_null), None, matches, may_only_rise=True)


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
        yield _nulls(values, nulls)
    yield Figure(values.name, "is no real date", _share(~is_date, ~is_null))
    in_days = Family.DATE in {column.family, time.family}
    if not in_days:
        yield Figure(
            values.name,
            f"is before {time.name}",
            _share(gap < 0, is_date),
            condition=lambda: column.on(Scale.MOMENT) < time.on(Scale.MOMENT),
        )
    if not is_late:
        gaps = np.log(np.abs(gap) + (DAY.total_seconds() if in_days else 1))
        yield Figure(values.name, f"as far from {time.name}", gaps, _GAP)


def _of_numbers(values: Values, is_null: Flags, is_label: bool) -> Iterator[Figure]:
    """Also of text that mostly spells numbers."""
    read = {cell: _as_number(cell) for cell in set(values.cells)}
    numbers = np.array([read[cell] for cell in values.cells])
    known, number = np.isfinite(numbers), partial(values.column.on, Scale.NUMBER)
    if known.sum() < (~is_null).sum() / 2:
        return
    zero = partial(values.column.literal, Scale.NUMBER, Decimal(0))
    yield Figure(values.name, "is no number", _share(~known, ~is_null))
    yield Figure(
        values.name, "is 0", _share(numbers == 0, known), condition=lambda: number() == zero()
    )
    yield Figure(
        values.name, "is negative", _share(numbers < 0, known), condition=lambda: number() < zero()
    )
    if not is_label:
        sizes = np.log(np.where(known & (numbers != 0), np.abs(numbers), np.nan))
        yield Figure(values.name, "as large", sizes, _SIZE, is_of_values=True)


def _as_number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _of_text(values: Values) -> Iterator[Figure]:
    column, matching = values.column, partial(_matching, values)
    lengths = np.array([np.nan if each is None else each for each in values.lengths or ()], float)
    is_filled = matching(NOT_BLANK) | (lengths > LONGEST_TEXT)
    if column.path:
        is_there = np.array([cell is not None for cell in values.cells])
        yield Figure(values.name, "is text", _share(~np.isnan(lengths), is_there))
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


def _of_categories(values: Values, rows: Rows, is_null: Flags, memory: Memory) -> Iterator[Figure]:
    places: dict[Any, int] = {None: 0}
    codes = np.array([places.setdefault(cell, len(places)) for cell in values.cells])
    names, size = [str(cell) for cell in places], len(rows.window.counts)
    # A repair may have left no row with a value that was too common.
    broken = [v for f in memory.broken if (v := _category_in(f, values.name)) is not None]
    names += sorted({*broken} - {*names[1:]})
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
    top = about(tops[0]) if tops[0] else {}
    if np.count_nonzero(tops[1:] == tops[0]) < size / 2:
        top.pop("value", None)  # Its usual share is not that of the earlier periods' commonest.
    share = _share(codes == tops[rows.periods], ~is_null)
    yield Figure(values.name, "has one and the same value", share, may_only_rise=True, **top)

    # A value may have come in the last minutes of the period before.
    is_new = np.array([~seen[n + 2 : n + 1 + _WEEK].any(axis=0) for n in range(size)])
    new = Figure(values.name, "has a new value", share, may_only_rise=True, novel_from=Band(0, 1))
    if was_broken := bool(memory.of(new.id).broken):
        is_new[0] = ~seen[-_WEEK:].any(axis=0)
    share = _share(is_new[rows.periods, codes], ~is_null & (rows.periods < size - _WEEK))
    # Where new values come all the time, old ones go too.
    is_closed = not (rows.by_period(share)[0][1:] > _CLOSED).any()
    is_closed &= bool(values.lengths) or seen[1:].any(axis=0).sum() <= _MOST_CODES
    if is_closed or was_broken:
        yield replace(new, of_rows=share)

    watched = _lasting(seen[size // 2 :], 0.5 if is_closed else 0.1)
    newcomers = is_new[0] & (seen[0] >= _COMMON * seen[0].sum()) & (seen[0] > 0) & is_closed
    watched |= set(np.flatnonzero(newcomers))
    watched |= {names.index(name, 1) for name in broken}
    if memory.has_columns and len(names) <= _MOST_REMEMBERED:
        ids = enumerate(_category_id(values.name, name) for name in names)
        watched |= {code for code, category in ids if code and memory.names(category)}
    for code in sorted(watched):
        trait = "has a new value" if is_new[0, code] and seen[0, code] else "has a certain value"
        share, start = _share(codes == code, ~is_null), Band(0, _COMMON / 5)
        yield Figure(values.name, trait, share, is_category=True, novel_from=start, **about(code))


def _lasting(seen: NDArray[np.int64], but_for: float) -> set[int]:
    """The values that are common in these periods, but for such a share of them."""
    if not len(seen := seen[seen.sum(axis=1) > 0]):
        return set()
    shares = np.quantile(seen / seen.sum(axis=1, keepdims=True), but_for, axis=0)
    return set(np.flatnonzero(shares >= _COMMON))
