"""Fetches rows of both tables, and matches them by their keys."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from hashlib import sha256
from itertools import groupby, repeat
from operator import itemgetter
from typing import NamedTuple

from dq.compare.buckets import Picker
from dq.compare.columns import Columns
from dq.compare.side import Side, Sides
from dq.db.row_encoding import BETWEEN, NULL, Form
from dq.db.spill import Spill
from dq.model import progress

_ROWS_BETWEEN_NEWS = 20_000
# So that most integers sort as numbers.
_KEY_WIDTH = 20


class Mismatch(StrEnum):
    MISSING = "missing"
    EXTRA = "extra"
    CHANGED = "changed"


class Unfit(StrEnum):
    """Why a row's key cannot match it with another."""

    REPEATED = "repeated key"
    NULL = "NULL key"


class Difference(NamedTuple):
    key: bytes
    original: Sequence[bytes] | None
    copy: Sequence[bytes] | None
    changed: Sequence[int] = ()
    """The places of the cells that differ."""
    unfit: Unfit | None = None

    @property
    def kind(self) -> Mismatch:
        return (
            Mismatch.CHANGED
            if self.changed
            else Mismatch.MISSING
            if self.original
            else Mismatch.EXTRA
        )

    @property
    def cells(self) -> Sequence[bytes]:
        """Of a side that has the row."""
        return self.original or self.copy or ()

    def __str__(self) -> str:
        return f"{self.kind}: {self.unfit}" if self.unfit else str(self.kind)


class Fetched:
    """It needs no database once it is made."""

    def __init__(self, sides: Sides, columns: Columns, pick: Picker, spill: Spill) -> None:
        self._columns, self._spill = columns, spill
        self._seen = [0, 0]
        self.row_counts = sides.each(lambda side: spill.add(side.number, self._rows(side, pick)))

    def differences(self) -> Iterator[Difference]:
        """In the order of their keys."""
        if sum(self.row_counts) > _ROWS_BETWEEN_NEWS:
            progress.tell("sorting the rows")
        for n, (key, rows) in enumerate(groupby(self._spill.sorted(), itemgetter(0)), 1):
            if not n % _ROWS_BETWEEN_NEWS:
                progress.tell(f"matching the rows, {min(n / max(self.row_counts), 1):.0%}")
            yield from (self._of_key if self._columns.key else _of_bag)(key, rows)

    def _rows(self, side: Side, pick: Picker) -> Iterator[tuple[bytes, bytes]]:
        assert side.db.row_encoder
        row_encoder, db = side.db.row_encoder(self._columns.cells(side)), side.db
        readers = [(pair.read, pair.form is Form.NUMBER) for pair in self._columns.identifying]
        has_long = self._columns.pairs[-1].is_long
        for condition in pick(side):
            query = side.select(*row_encoder.parts).where(condition)
            with db.streaming(query, db.rows_that_fit(query) if has_long else 1000) as rows:
                for fetched in rows:
                    row = row_encoder.row(fetched)
                    cells = zip(readers, row.split(BETWEEN, len(readers)), strict=False)
                    key = [
                        read(c).rjust(_KEY_WIDTH) if pad else read(c) for (read, pad), c in cells
                    ]
                    joined = BETWEEN.join(key)
                    yield joined if self._columns.key else sha256(joined).digest(), row
                    self._count(side)

    def _count(self, side: Side) -> None:
        self._seen[side.number] += 1
        if not self._seen[side.number] % _ROWS_BETWEEN_NEWS:
            side.db.raise_if_ended()
            progress.tell(f"fetched {sum(self._seen):,} rows")

    def _of_key(
        self, key: bytes, rows: Iterator[tuple[bytes, bytes, int, int]]
    ) -> Iterator[Difference]:
        """A key matches one row of each side, alike ones if it can. Any others are left over."""
        unfit = Unfit.NULL if NULL in key else Unfit.REPEATED
        is_matched = unfit is Unfit.NULL
        first: list[bytes | None] = [None, None]
        for _, row, *counts in rows:
            if all(counts) and not is_matched:
                is_matched, counts = True, [count - 1 for count in counts]
            for side, count in enumerate(counts):
                if count and first[side] is None:
                    first[side], count = row, count - 1
                if count:
                    yield from repeat(_left_over(key, side, row, unfit), count)
        if is_matched:
            yield from (
                _left_over(key, n, row, unfit) for n, row in enumerate(first) if row is not None
            )
        elif difference := self._between(key, *first):
            yield difference

    def _between(self, key: bytes, original: bytes | None, copy: bytes | None) -> Difference | None:
        if original is None or copy is None:
            return _left_over(key, int(original is None), original or copy or b"", None)
        ours, theirs, pairs = original.split(BETWEEN), copy.split(BETWEEN), self._columns.pairs
        changed = [
            place
            for place, (one, other) in enumerate(zip(ours, theirs, strict=True))
            if one != other and not pairs[place].are_same(one, other)
        ]
        return Difference(key, ours, theirs, changed) if changed else None


def _of_bag(key: bytes, rows: Iterator[tuple[bytes, bytes, int, int]]) -> Iterator[Difference]:
    """Equal rows, however they are spelled. One side may have more of them."""
    spellings = list(rows)
    surplus = sum(ours - theirs for *_, ours, theirs in spellings)
    return repeat(_left_over(key, int(surplus < 0), spellings[0][1], None), abs(surplus))


def _left_over(key: bytes, side: int, row: bytes, unfit: Unfit | None) -> Difference:
    cells = row.split(BETWEEN)
    return Difference(key, None if side else cells, cells if side else None, unfit=unfit)
