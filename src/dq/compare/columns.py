"""Which column of the copy answers to which of the original's, and what they are compared as."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from math import inf
from typing import Any

from dq.compare import values
from dq.compare.request import DiffOptions, Tolerance
from dq.compare.side import Side
from dq.db.capacity import bare_type, narrowing, written_type
from dq.db.column import Column
from dq.db.row_encoding import Cell, Form
from dq.db.schema import FLOATS, Declared, Family
from dq.model.errors import DqError, did_you_mean
from dq.model.names import loosely
from dq.model.scales import Scale

_MAX_SHORT = 4096
_FORMS = {Scale.TEXT: Form.TEXT, Scale.NUMBER: Form.NUMBER, Scale.TIME: Form.TIME}
_TIMES = {Form.MOMENT, Form.INSTANT, Form.TIME}
_CODE = re.compile(rb"^(\+|-?0\d|\s)|\s$")
_CODE_OR_EXPONENT = re.compile(_CODE.pattern + rb"|\d[eE]")

Change = tuple[bytes, bytes]
"""A cell of the original, and the copy's."""


@dataclass(frozen=True)
class Pair:
    declared: tuple[Declared, Declared]
    """The original's, and the copy's."""
    form: Form
    is_key: bool
    tolerance: Tolerance | None = None

    @property
    def name(self) -> str:
        return self.declared[0].name

    @cached_property
    def read(self) -> values.Reader:
        read = values.reader(self.form)
        if self.form is Form.NUMBER and any(map(_is_single, self.declared)):
            read = values.single_precision
        elif self.form is Form.NUMBER and any(each.is_boolean for each in self.declared):
            read = values.truth
        elif self.form is Form.TEXT and any(each.type == "uuid" for each in self.declared):
            read = values.uuid
        elif self.form is Form.JSON and any(each.is_set for each in self.declared):
            read = values.members
        if not (is_code := self._is_code):
            return read
        return lambda cell: cell if is_code(cell) else read(cell)

    @cached_property
    def _is_code(self) -> Callable[[bytes], object] | None:
        """Tells text that says more than the other table's number can, as 01234 does."""
        families = {each.family for each in self.declared}
        is_padded = any("zerofill" in each.type for each in self.declared)
        if self.form is not Form.NUMBER or Family.TEXT not in families or is_padded:
            return None
        return (_CODE if families & FLOATS else _CODE_OR_EXPONENT).search

    def shown(self, cell: bytes, whole: bool = False) -> Any:
        form = Form.TEXT if self._is_code and self._is_code(cell) else self.form
        return values.shown(form, self.read(cell), whole)

    def are_same(self, one: bytes, other: bytes) -> bool:
        one, other = self.read(one), self.read(other)
        if one == other or not self.tolerance:
            return one == other
        a, b = values.magnitude(self.form, one), values.magnitude(self.form, other)
        return a is not None and b is not None and self.tolerance.allows(a, b)

    @property
    def is_long(self) -> bool:
        unbounded = {Family.TEXT, Family.BINARY, Family.JSON, Family.GEOMETRY}
        sizes = (each.max_length or inf for each in self.declared if each.family in unbounded)
        return not self.is_key and max(sizes, default=0) > _MAX_SHORT

    def column(self, side: Side) -> Column:
        return side.table.column(self.declared[side.number].name)

    def cell(self, side: Side) -> Cell:
        has_twin = self.declared[0].type == self.declared[1].type
        return Cell(self.column(side), self.form, self.is_long, has_twin, side.table.is_view)

    def who_holds_less(self, places: Sequence[str], changes: Sequence[Change]) -> Iterator[str]:
        """Why values may differ that were copied as well as they could be."""
        for place, own, other in zip(places, self.declared, self.declared[::-1], strict=True):
            step = _coarser_step(own, other, self.form)
            if step and self._may_be_rounding(Tolerance.read(step), changes):
                offer = f", and a `tolerance` of {step} would allow for that"
                yield (
                    f"{place} holds {self.name} less precisely, as {own.type}"
                    + ("" if self.is_key or self.tolerance else offer)
                )
            elif own.charset and other.charset and (loss := narrowing(written_type(other), own)):
                yield f"{place} holds {self.name} as {bare_type(written_type(own))} ({loss})"

    def _may_be_rounding(self, step: Tolerance, changes: Sequence[Change]) -> bool:
        if self.is_key:
            return all(each.decimals is not None for each in self.declared)
        # A whole step is a change, which the tolerance would hide.
        less = step._replace(amount=step.amount * Decimal("0.999999999999999"))
        lenient = replace(self, tolerance=less)
        return any(lenient.are_same(*change) for change in changes)


@dataclass(frozen=True)
class Columns:
    pairs: list[Pair]
    """In the order of a spelled row, which starts with the key."""
    unpaired: tuple[list[str], list[str]]
    """Those that only the original has, and only the copy."""

    @cached_property
    def key(self) -> list[Pair]:
        """With none, the tables are bags of rows."""
        return [pair for pair in self.pairs if pair.is_key]

    @property
    def identifying(self) -> list[Pair]:
        return self.key or self.pairs

    def cells(self, side: Side) -> list[Cell]:
        return [pair.cell(side) for pair in self.pairs]


def paired(options: DiffOptions, original: Side, copy: Side) -> Columns:
    theirs = _mapped(options, original, copy)
    answered = set(theirs.values())
    only = (
        [name for name in original.table.fields if name not in theirs],
        [name for name in copy.table.fields if name not in answered],
    )

    def named(option: str, typed: Iterable[str], among: Sequence[str] = [*theirs]) -> list[str]:
        found = _answering(typed, among)
        for name in (name for name in typed if name not in found):
            if _answering([name], [*only[0], *only[1]]):
                raise DqError(f"{option}: only one of the tables has the column {name}")
            raise DqError(f"{option}: there is no column {name!r}{did_you_mean(name, among)}")
        return list(found.values())

    ours = {other: name for name, other in theirs.items()}
    key = named(
        "key", options.key or original.primary_key or [ours.get(n, n) for n in copy.primary_key]
    )
    key = key or next((each for each in original.unique_keys if set(each) <= theirs.keys()), [])
    ignored = named("ignore", options.ignore, [*theirs, *only[0], *only[1]])
    wanted = [name for name in named("columns", options.columns) or theirs if name not in ignored]
    for side in (original, copy):
        if side.table.is_partly_granted and not options.columns:
            raise DqError(f"the login may read only part of {side.place}; name the `columns`")
    tolerances = dict(
        zip(named("tolerance", options.tolerance), options.tolerance.values(), strict=True)
    )
    if not (key or wanted):
        raise DqError(
            "the tables have no column in common to compare; `map` pairs those of two names"
        )
    if tolerances and not key:
        raise DqError("tolerance: neither table has a key; name the columns that make one in `key`")
    pairs = []
    for name in dict.fromkeys([*key, *wanted]):
        a, b = original.table.column(name), copy.table.column(theirs[name])
        form = _form((original, a), (copy, b))
        pairs.append(Pair((a.declared, b.declared), form, name in key, tolerances.get(name)))
        _check_tolerance(pairs[-1])
    left = ([] if options.columns else [n for n in names if n not in ignored] for names in only)
    return Columns(sorted(pairs, key=lambda pair: pair.is_long), (next(left), next(left)))


def _mapped(options: DiffOptions, original: Side, copy: Side) -> dict[str, str]:
    """For each of the original's columns that has one, the copy's."""
    ends = []
    for side, typed in ((original, options.map.keys()), (copy, options.map.values())):
        found = _answering(typed, side.table.fields)
        for name in (name for name in typed if name not in found):
            hint = did_you_mean(name, side.table.fields)
            raise DqError(f"map: {side.place} has no column {name!r}{hint}")
        ends.append([found[name] for name in typed])
    if len(set(ends[1])) < len(ends[1]):
        raise DqError("map: two columns are paired with the same one")
    free = [
        [n for n in side.table.fields if n not in its]
        for side, its in zip((original, copy), ends, strict=True)
    ]
    paired = dict(zip(*ends, strict=True)) | _answering(*free)
    return {name: paired[name] for name in original.table.fields if name in paired}


def _answering(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """For each name the other of the same spelling, or else of nearly the same. None twice."""
    found: dict[str, str] = {}
    for spelling in (str, str.casefold, loosely):
        taken = set(found.values())
        free = {spelling(other): other for other in others if other not in taken}
        for name in names:
            if name not in found and spelling(name) in free:
                found[name] = free.pop(spelling(name))
    return {name: found[name] for name in names if name in found}


def _form(*sides: tuple[Side, Column]) -> Form:
    columns = [column for _, column in sides]
    families = {column.family for column in columns}
    scales = {column.natural_scale for column in columns}
    # A file's types are guesses: 1234 is no number if the other file has 01234.
    if not all(side.place.source.path for side, _ in sides) and len(scales) > 1:
        scales.discard(Scale.TEXT)
    if Family.BINARY in families or families == {Family.GEOMETRY}:
        return Form.BYTES
    declared = [column.declared for column in columns]
    is_list = any(each.is_set for each in declared) and any(each.is_array for each in declared)
    if is_list or any(column.holds_json for column in columns):
        return Form.JSON
    if len(scales) > 1:
        return Form.TEXT
    if scales != {Scale.MOMENT}:
        return _FORMS[scales.pop()]
    knowing = [side.knows_zone(column) for side, column in sides]
    # Text that names no zone was written on the other table's clock.
    have_clocks = all(
        knows or side.has_clock(column)
        for knows, (side, column) in zip(knowing, sides, strict=True)
    )
    return Form.INSTANT if any(knowing) and have_clocks else Form.MOMENT


def _check_tolerance(pair: Pair) -> None:
    if not (tolerance := pair.tolerance):
        return
    if pair.is_key:
        raise DqError(f"tolerance: {pair.name} is in the key, which must match exactly")
    if pair.form not in {Form.NUMBER, *_TIMES}:
        raise DqError(f"tolerance: {pair.name} is no number or time")
    if tolerance.is_time != (pair.form in _TIMES):
        example = "1s" if pair.form in _TIMES else "0.01 or 0.001%"
        raise DqError(f"tolerance: write that of {pair.name} as in {example}")


def _is_single(column: Declared) -> bool:
    # SQLite's REAL is a double.
    return column.family is Family.FLOAT or (column.type == "real" and not column.becomes_number)


def _coarser_step(own: Declared, other: Declared, form: Form) -> str | None:
    """The least difference that `own` can hold, if `other` can hold a smaller one."""
    if form not in {Form.NUMBER, *_TIMES}:
        return None
    if _decimals(own) < _decimals(other):
        unit = "s" if form in _TIMES else ""
        return "1d" if _decimals(own) < 0 else f"{Decimal(1).scaleb(-int(_decimals(own))):f}{unit}"
    if _is_single(own) and not _is_single(other):
        return "0.00001%"
    is_longer = other.family is Family.EXACT and (other.digits or 19) + _decimals(other) > 15
    return "0.0000000000001%" if own.family in FLOATS and is_longer else None


def _decimals(column: Declared) -> float:
    # SQLite holds whatever it is given.
    if column.becomes_number:
        return inf
    if column.family is Family.DATE:
        return -1
    return inf if column.decimals is None else column.decimals
