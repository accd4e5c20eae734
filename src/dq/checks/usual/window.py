"""The periods that `usual` compares, and an even sample of their rows. It takes two queries."""

import datetime as dt
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from dq.checks.base.arguments import Arguments
from dq.checks.base.scope import Scope
from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.db.timeline import Timeline
from dq.model.durations import duration
from dq.model.errors import DqError
from dq.model.results import now
from dq.model.scales import Scale
from dq.project.yaml_file import as_list

DAY = dt.timedelta(days=1)
_DAYS, _FEWEST_PERIODS = 35, 12
# Of each earlier period. The last gives five times as many.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 1000, 200, 30_000
LONGEST_TEXT, _LONGEST_DOCUMENT = 64, 10_000
_MOST_FIELDS, _MOST_LEAVES = 50, 200
_DOCUMENT = 150
"""A document may weigh as much as so many columns."""
# Other keys are data, and not the names of fields.
_FIELD_NAME = re.compile(r"[^\W\d][\w-]{0,63}")
_PRIME, _STRIDE = 10_007, 6_185

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Values:
    """Of one column or JSON field, in each row of the sample."""

    column: Column
    cells: Sequence[Any]
    lengths: Sequence[int | None] | None = None
    """Of text, whose cells are cut."""
    is_read: Flags | None = None
    """Of a field: false where its document is too long."""

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def texts(self) -> set[str]:
        return {cell for cell in self.cells if isinstance(cell, str)}


@dataclass(frozen=True)
class Rows:
    window: "Window"
    ages: Floats
    """In seconds, at the end of the last period."""
    periods: NDArray[np.int64]
    """0 for the last."""
    columns: list[Values]

    def by_period(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean of those that are not NaN, and how many they are."""
        known, size = ~np.isnan(values), len(self.window.counts)
        counts = np.bincount(self.periods[known], minlength=size).astype(float)
        sums = np.bincount(self.periods[known], values[known], size)
        return sums / np.where(counts, counts, np.nan), counts


@dataclass(frozen=True)
class Window:
    """Its times are by the clock of its column."""

    scope: Scope
    time: Column
    now: dt.datetime
    end: dt.datetime
    period: dt.timedelta
    counts: list[int]
    """Of each period, from the last back to the table's first whole one."""

    @classmethod
    def of(cls, scope: Scope) -> Self:
        time, period = (
            scope.batch.table.column(scope.arguments["time"]),
            duration(scope.arguments["period"]),
        )
        if Timeline(time).is_unix:
            clock = now().replace(tzinfo=None, microsecond=0)
        elif (zone := scope.arguments["time_zone"]) and not time.declared.zoned:
            clock = now().astimezone(ZoneInfo(zone)).replace(tzinfo=None)
        else:
            clock = dt.datetime.fromisoformat(scope.batch.local(now()))
        end = clock - duration(delay) if (delay := scope.arguments["delay"]) else clock
        if day := scope.memory.day:
            end = min(end, dt.datetime.combine(day + DAY, dt.time()))
        if time.family is Family.DATE:
            if period % DAY:
                raise DqError(f"{time.name} holds only days, so `period` must be whole days")
            end = dt.datetime.combine(end.date(), dt.time())
        size = max(_DAYS * DAY // max(period, DAY), _FEWEST_PERIODS) + 1
        return cls(scope, time, clock, end, period, [0] * size)._counted()

    @property
    def step(self) -> dt.timedelta:
        """A shorter period is compared with the same hours of the days before."""
        return max(self.period, DAY)

    @property
    def start(self) -> dt.datetime:
        return self.end_of(len(self.counts) - 1) - self.period

    def end_of(self, period: int) -> dt.datetime:
        return self.end - period * self.step

    def before_end(self, seconds: float) -> dt.datetime:
        return self.end - dt.timedelta(seconds=seconds)

    def within(self, period: int) -> Sql:
        end = self.end_of(period)
        return self.is_from(end - self.period) & ~self.is_from(end)

    def read(self) -> Rows:
        table = self.scope.batch.table
        names = watched_columns(self.scope.arguments, list(table.fields))
        watched = [table.column(name) for name in names if name != self.time.name]
        parts = [part for column in watched for part in _parts(column)]
        width = sum(_DOCUMENT if column.family is Family.JSON else 1 for column in watched)
        query = self._select(self._times.value, *parts)
        query = query.where(*self._sampled(width))
        with self.scope.db.streaming(query) as rows:
            fetched = list(rows)
        cells = iter(zip(*fetched, strict=True))
        made = map(self._times.read, next(cells)) if self._times.is_unix else next(cells)
        ages = -seconds_after(self.end, made)
        columns = [each for column in watched for each in self._values(column, cells)]
        periods = (np.ceil(ages / self.step.total_seconds()) - 1).astype(np.int64)
        columns = [each for each in columns if self.watches(each.name)]
        return Rows(self, ages, np.clip(periods, 0, len(self.counts) - 1), columns)

    def watches(self, name: str) -> bool:
        """Whether the table has this column, or the one of this field, and it is not ignored."""
        named, columns = f"{name.lower()}.", self.scope.batch.table.fields
        is_there = named.startswith(tuple(f"{column.lower()}." for column in columns))
        return not named.startswith(self._ignored) and is_there

    @cached_property
    def _ignored(self) -> tuple[str, ...]:
        """Each with a dot, as the fields within it begin."""
        columns = map(self.scope.batch.table.column, self.scope.arguments["ignore"])
        return tuple(f"{column.name.lower()}." for column in columns)

    @cached_property
    def _times(self) -> Timeline:
        return Timeline(self.time)

    def is_from(self, moment: dt.datetime) -> Sql:
        return self._times.value >= self._times.literal(moment)

    @property
    def is_within(self) -> Sql:
        if self.period < self.step:
            return sa.or_(*map(self.within, range(len(self.counts))))
        return self.is_from(self.start) & ~self.is_from(self.end)

    def _select(self, *parts: Sql) -> sa.Select[Any]:
        query = self.scope.select(*parts).where(self.is_within)
        return self.scope.db.through_index(query, self.scope.batch.table, self.time.name)

    def _by_period(self, values: Sequence[int]) -> Sql:
        starts = (self.end_of(period) - self.period for period in range(len(values)))
        literals = (sa.literal_column(str(value), sa.Integer) for value in values)
        return sa.case(*zip(map(self.is_from, starts), literals, strict=True))

    def _counted(self) -> Self:
        query = self._select(self._by_period(range(len(self.counts))), sa.func.count())
        query = query.group_by(sa.literal_column("1"))
        typical = [[period, _MOST_ROWS] for period in range(len(self.counts))]
        found = {
            row[0]: row[1] for row in self.scope.db.rows(query.execution_options(typical=typical))
        }
        size = len(self.counts)
        # The table's first rows need not fill their period.
        if found and (first := max(found)) < size - 1:
            size = max(first, 1)
        return replace(self, counts=[found.get(period, 0) for period in range(size)])

    def _sampled(self, columns: int) -> Iterator[Sql]:
        """By the key if it can be, which an index holds too, so that other rows are not read."""
        most = min(max(_MOST_CELLS // max(columns, 1), _FEWEST_ROWS), _MOST_ROWS)
        wanted = [5 * most, *[most] * (len(self.counts) - 1)]
        shares = [
            min(some / (every or 1), 1) for some, every in zip(wanted, self.counts, strict=True)
        ]
        if min(shares) == 1:
            return
        key, cuts = self.scope.batch.numeric_key, [max(round(each * _PRIME), 1) for each in shares]
        if key is not None and self.scope.batch.table.keys[0].declared.decimals in {0, None}:
            yield sa.func.abs(key % _PRIME) * _STRIDE % _PRIME < self._by_period(cuts)
        else:
            yield self.scope.db.by_chance(self._by_period(cuts) / float(_PRIME))

    def _values(self, column: Column, cells: Iterator[Sequence[Any]]) -> Iterator[Values]:
        own = next(cells)
        if column.family is Family.JSON:
            yield Values(column, [cell and True for cell in own])
            yield from self._fields(column, own)
        else:
            yield Values(column, own, next(cells) if column.family is Family.TEXT else None)

    def _fields(self, column: Column, documents: Sequence[str | None]) -> Iterator[Values]:
        fields: dict[str, dict[int, object]] = defaultdict(dict)
        for row, document in enumerate(documents):
            with suppress(TypeError, ValueError, RecursionError):
                for name, value in islice(
                    _leaves(column.name, json.loads(document or "")), _MOST_LEAVES
                ):
                    fields[name][row] = value
        common = Counter({name: len(its) for name, its in fields.items() if name != column.name})
        is_read = np.array([len(each or "") < _LONGEST_DOCUMENT for each in documents])
        for name, count in common.most_common(_MOST_FIELDS):
            is_common = count * len(self.counts) * 5 >= len(documents)
            if is_common and not self.scope.batch.policy.hides_keys_of(name):
                cells = [fields[name].get(row) for row in range(len(documents))]
                lengths = [len(cell) if isinstance(cell, str) else None for cell in cells]
                is_text = any(length is not None for length in lengths)
                field = self.scope.batch.table.column(name)
                yield Values(field, cells, lengths if is_text else None, is_read)


def watched_columns(arguments: Arguments, columns: Sequence[str]) -> list[str]:
    ignored = {name.lower() for name in as_list(arguments.get("ignore"))}
    return [name for name in columns if name.lower() not in ignored]


def seconds_after(moment: dt.datetime, cells: Iterable[Any]) -> Floats:
    """NaN for what is no date."""

    def seconds(cell: Any) -> float:
        try:
            at = cell if type(cell) is dt.datetime else dt.datetime.fromisoformat(str(cell))
        except ValueError:
            return np.nan
        return (at.replace(tzinfo=None) - moment).total_seconds()

    return np.array([seconds(cell) for cell in cells], float)


def _parts(column: Column) -> list[Sql]:
    if column.family is Family.JSON:
        return [column.serialized().text_up_to(_LONGEST_DOCUMENT)]
    if column.family is Family.TEXT:
        return [column.text_up_to(LONGEST_TEXT), column.length]
    if column.scale is Scale.MOMENT:
        # A driver may have no date for what the server holds, such as infinity.
        return [sa.cast(column.on(Scale.MOMENT), sa.Text)]
    if column.scale is Scale.NUMBER:
        return [column.on(Scale.NUMBER)]
    return [sa.case((column.present, sa.true()))]


def _leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    """A list counts as its length."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if _FIELD_NAME.fullmatch(key):
                yield from _leaves(f"{name}.{key}", inner)
    elif value is not None:
        yield name, len(value) if isinstance(value, list) else value
