"""Finds the rows that are worth fetching: the servers sum theirs in buckets, by their keys."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Protocol, TypeVar

import sqlalchemy as sa

from dq.compare.columns import Columns
from dq.compare.side import Side, Sides
from dq.db.column import Column, Sql
from dq.db.row_encoding import ServerRowEncoder, hashed
from dq.db.schema import Family
from dq.model import progress

T = TypeVar("T")

_BUCKETS = 8192
_LEAST_WIDTH = 16
_BUCKETS_PER_SUM, _BUCKETS_PER_FETCH, _KEYS_PER_FETCH = 512, 128, 10_000
# Fetching this many rows is quicker than looking for better buckets.
_FEW_ROWS = 50_000


class Picker(Protocol):
    """Picks a side's rows. Each condition is for one query."""

    def __call__(self, side: Side) -> Sequence[Sql]: ...


def every_row(side: Side) -> Sequence[Sql]:
    return [sa.true()]


@dataclass(frozen=True)
class _ByHash:
    """Suits any key. Each query reads the whole table."""

    columns: Columns

    def row_encoder(self, side: Side) -> ServerRowEncoder:
        assert side.db.row_encoder
        row_encoder = side.db.row_encoder(self.columns.cells(side))
        assert isinstance(row_encoder, ServerRowEncoder)
        return row_encoder

    def position(self, side: Side) -> Sql:
        return self.row_encoder(side).hash_of(len(self.columns.identifying))

    def bucket(self, side: Side) -> Sql:
        return self.position(side).op("&")(_integer(_BUCKETS - 1))

    def slices(self, side: Side) -> Sequence[Sql]:
        return every_row(side)

    def in_buckets(self, side: Side, buckets: Collection[int]) -> Sequence[Sql]:
        return every_row(side) if len(buckets) == _BUCKETS else [_among(self.bucket(side), buckets)]

    def with_keys(self, side: Side, keys: Iterable[Sequence[bytes]]) -> Sequence[Sql]:
        return [_among(self.position(side), set(map(hashed, keys)))]


@dataclass(frozen=True)
class _ByRange(_ByHash):
    """For one integer key, whose index leads to a bucket's rows."""

    lowest: int
    highest: int

    @property
    def _width(self) -> int:
        return max((self.highest - self.lowest) // _BUCKETS + 1, _LEAST_WIDTH)

    def position(self, side: Side) -> Sql:
        return _key_of(side, self.columns)[0].stored

    def bucket(self, side: Side) -> Sql:
        return self.row_encoder(side).quotient(self.position(side), self._width)

    def slices(self, side: Side) -> Sequence[Sql]:
        every = range(self.lowest // self._width, self.highest // self._width + 2)
        return [self._span(side, some) for some in _batches(every, _BUCKETS_PER_SUM)]

    def in_buckets(self, side: Side, buckets: Collection[int]) -> Sequence[Sql]:
        return [
            sa.or_(*(self._span(side, run) for run in _runs(some)))
            for some in _batches(sorted(buckets), _BUCKETS_PER_FETCH)
        ]

    def with_keys(self, side: Side, keys: Iterable[Sequence[bytes]]) -> Sequence[Sql]:
        integers = sorted({int(key) for (key,) in keys})
        return [_among(self.position(side), some) for some in _batches(integers, _KEYS_PER_FETCH)]

    def _span(self, side: Side, buckets: Sequence[int]) -> Sql:
        """Division rounds towards zero, so each bucket reaches away from it."""
        first, last, reach = buckets[0], buckets[-1], self._width - 1
        low = first * self._width - (reach if first <= 0 else 0)
        high = last * self._width + (reach if last >= 0 else 0)
        return self.position(side).between(_integer(low), _integer(high))


class Summed(NamedTuple):
    scheme: _ByHash
    sums: tuple[dict[int, tuple[int, int]], dict[int, tuple[int, int]]]
    """For each side and bucket, its rows' number and the sum of their hashes."""
    differing: set[int]

    @property
    def row_counts(self) -> list[int]:
        return [sum(rows for rows, _ in side.values()) for side in self.sums]

    @property
    def to_fetch(self) -> list[int]:
        return [sum(side[b][0] for b in self.differing & side.keys()) for side in self.sums]

    def pick(self, side: Side) -> Sequence[Sql]:
        return self.scheme.in_buckets(side, self.differing) if self.differing else []

    def picker_of(self, keys: Collection[Sequence[bytes]]) -> Picker:
        return lambda side: self.scheme.with_keys(side, keys)


def summed(sides: Sides, columns: Columns) -> Summed:
    is_unique = any(_proves_key(side, columns) for side in sides)
    is_whole = not any(side.table.is_partitioned for side in sides)
    if is_unique and is_whole and (by_range := _by_range(sides, columns)):
        found = _sum(sides, by_range)
        if_even = len(found.differing) * max(found.row_counts) / _BUCKETS
        # A few far-off keys crowd all the others into a few buckets.
        if max(found.to_fetch) <= max(_FEW_ROWS, 8 * if_even):
            return found
    found = _sum(sides, _ByHash(columns))
    if columns.key and not is_unique:
        with sides.original.named():
            found.differing.update(_with_unfit_keys(sides.original, found.scheme))
    return found


def _sum(sides: Sides, scheme: _ByHash) -> Summed:
    done = [0.0, 0.0]

    def of(side: Side) -> dict[int, tuple[int, int]]:
        row_hash = scheme.row_encoder(side).hash_of(len(scheme.columns.pairs))
        query = side.select(scheme.bucket(side), sa.func.count(), sa.func.sum(row_hash))
        query = query.group_by(sa.literal_column("1"))
        sums: dict[int, tuple[int, int]] = {}
        slices = scheme.slices(side)
        for condition in slices:
            progress.tell(
                f"summing the rows, {min(done):.0%}" if slices[1:] else "summing the rows"
            )
            sums |= {b: (rows, total) for b, rows, total in side.db.rows(query.where(condition))}
            done[side.number] += 1 / len(slices)
        return sums

    ours, theirs = sums = sides.each(of)
    return Summed(scheme, sums, {b for b in ours | theirs if ours.get(b) != theirs.get(b)})


def _by_range(sides: Sides, columns: Columns) -> _ByRange | None:
    keys = [_key_of(side, columns) for side in sides]
    if columns.key[1:] or not all(_is_indexed_integer(key) for (key,) in keys):
        return None

    def ends(side: Side) -> Sequence[Any]:
        key = keys[side.number][0].stored
        return side.db.rows(side.select(sa.func.min(key), sa.func.max(key)))[0]

    found = [int(end) for side in sides.each(ends) for end in side if end is not None] or [0]
    return _ByRange(columns, min(found), max(found))


def _with_unfit_keys(side: Side, scheme: _ByHash) -> Iterator[int]:
    """The buckets of repeated and NULL keys, whose sums agree if the copy has the same fault."""
    is_null = sa.or_(*(column.missing for column in _key_of(side, scheme.columns)))
    weight = sa.case((is_null, _integer(2)), else_=_integer(1))
    rows = side.table.for_sorting(side.select(scheme.position(side), weight))
    unfit = sa.select(rows.c.c0).group_by(rows.c.c0).having(sa.func.sum(rows.c.c1) > 1)
    with side.db.streaming(unfit.prefix_with(side.db.grouping_hint)) as positions:
        yield from (position % _BUCKETS for (position,) in positions)


def _key_of(side: Side, columns: Columns) -> list[Column]:
    return [pair.column(side) for pair in columns.key]


def _proves_key(side: Side, columns: Columns) -> bool:
    key = _key_of(side, columns)
    is_whole = all(column.never_null for column in key)
    return is_whole and side.table.cannot_repeat(key, nulls_count=True)


def _is_indexed_integer(column: Column) -> bool:
    is_integer = column.family is Family.EXACT and "int" in column.declared.type
    return is_integer and column.is_indexed and column.never_null


def _integer(number: int) -> Sql:
    return sa.literal_column(str(int(number)))


def _among(value: Sql, integers: Iterable[int]) -> Sql:
    listed: Sql = sa.literal_column(f"({','.join(map(str, sorted(integers)))})")
    return sa.Grouping(value).op("IN", is_comparison=True)(listed)


def _batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _runs(ordered: Sequence[int]) -> Iterator[list[int]]:
    """Of consecutive numbers."""
    for _, run in groupby(enumerate(ordered), lambda each: each[1] - each[0]):
        yield [number for _, number in run]
