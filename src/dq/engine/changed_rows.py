"""Picks the rows that an incremental run reads: those that changed, and those that were bad."""

import datetime as dt
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import sqlalchemy as sa

from dq.db.column import Column, Sql
from dq.db.errors import QueryError
from dq.db.ledger import Withheld
from dq.db.schema import Family
from dq.db.table import select
from dq.engine.identity import lasting_key
from dq.engine.scope import Batch
from dq.model.errors import DqError
from dq.model.results import now
from dq.model.rows import RowId, fields_of
from dq.model.scales import Scale, as_datetime, as_number, moment_text

# Zero dates and the epoch stand for no time at all.
_EARLIEST = dt.datetime(1971, 1, 1)
_CLOCK_CHANGE = dt.timedelta(hours=2)
_INTEGERS = re.compile(r"[-\d, ()]+")
_LOOKED_UP = {Family.EXACT, Family.TEXT, Family.BINARY, Family.DATE, Family.DATETIME}


class KeyList(sa.ColumnClause[Any]):
    inherit_cache = True

    def __init__(self, keys: Collection[str]) -> None:
        super().__init__(f"({', '.join(sorted(keys))})", is_literal=True)
        self.size = len(keys)


@dataclass(frozen=True)
class ChangedRows:
    """Its times are in UTC if the column knows its zone, and otherwise as they are stored."""

    batch: Batch
    column: Column

    def __post_init__(self) -> None:
        if self.column.scale not in {Scale.MOMENT, Scale.TEXT}:
            declared = f"{self.column.name} is {self.column.declared.type}"
            raise DqError(f"it needs the time at which a row was written, and {declared}")

    @property
    def has_index(self) -> bool:
        return self.column.is_indexed and self.column.always_on(Scale.MOMENT)

    @cached_property
    def newest(self) -> dt.datetime | None:
        """By the rows' own times, so that neither a replica's lag nor a writer's clock matters."""
        column, present = self.column, self.batch.local(now())
        is_past = self._time <= column.literal(Scale.MOMENT, present)
        read = column.in_utc if column.declared.zoned else column
        if self.has_index:
            query = select(read.on(Scale.MOMENT)).order_by(self._time.desc()).limit(1)
        else:
            query = select(sa.func.max(read.on(Scale.MOMENT)))
        query = query.select_from(self.batch.table.sql).where(is_past)
        try:
            found = self.batch.db.rows(query.execution_options(is_lookup=self.has_index))
        except Withheld:
            return as_datetime(present)
        return as_datetime(read.read(Scale.MOMENT, found[0][0])) if found else None

    def before(self, seen: dt.datetime, overlap: dt.timedelta) -> dt.datetime:
        """The earliest time that a row can have which came after one that was `seen`."""
        start = seen - min(overlap, seen - dt.datetime.min)
        # A date stands for all of its day, and text may hold dates.
        is_date = self.column.family is not Family.DATETIME and seen.time() == dt.time()
        return dt.datetime.combine(start.date(), dt.time()) if is_date else start

    def since(self, start: dt.datetime, bad_keys: Collection[str]) -> Sql:
        """A row with no time is always among them. So is one in the future."""
        start = max(start, _EARLIEST)
        bound = self._earliest_shown(start) if self.column.declared.zoned else start
        picks = [
            self._time >= self.column.literal(Scale.MOMENT, moment_text(bound)),
            self._time < self.column.literal(Scale.MOMENT, moment_text(_EARLIEST)),
        ]
        if not (self.column.never_null and self.column.always_on(Scale.MOMENT)):
            picks.append(self._time.is_(None))
        if bad_keys:
            picks.append(self._has_key_among(bad_keys))
        return sa.or_(*picks)

    def finds(self, rows: Collection[RowId]) -> bool:
        """Whether the keys of these rows, which are there now, lead back to them.

        One that doesn't would pass for deleted. An id may not tell a key's type or its bytes.
        """
        spelled = list(map(self.key_of, rows))
        if None in spelled:
            return False
        keys = set(filter(None, spelled))
        is_integer = all("int" in column.declared.type for column in self._key)
        if is_integer and all(map(_INTEGERS.fullmatch, keys)):
            return True
        found = select(*(column.stored for column in self._key)).where(self._has_key_among(keys))
        counting = select(sa.func.count()).select_from(found.distinct().subquery("dq_found"))
        try:
            return bool(self.batch.db.rows(counting)[0][0] == len(keys))
        except QueryError:
            return False

    def _earliest_shown(self, start: dt.datetime) -> dt.datetime:
        """By the server's clock from then on, which may be about to go back."""
        moments = (start.replace(tzinfo=dt.UTC) + lead for lead in (dt.timedelta(), _CLOCK_CHANGE))
        then, later = (dt.datetime.fromisoformat(self.batch.local(each)) for each in moments)
        return min(then, later - _CLOCK_CHANGE)

    def _has_key_among(self, keys: Collection[str]) -> Sql:
        key = sa.tuple_(*(column.stored for column in self._key))
        return key.op("IN", is_comparison=True)(KeyList(keys))

    def key_of(self, row: RowId) -> str | None:
        """In SQL, enough of the row's key to find it again, unless its id does not tell that."""
        fields = fields_of(row)
        values = [self._literal(column, fields.get(column.name)) for column in self._key]
        if not values or None in values:
            return None
        return f"({', '.join(map(str, values))})" if values[1:] else values[0]

    @property
    def _time(self) -> Sql:
        # A cast would keep the index from being used.
        is_typed = self.column.always_on(Scale.MOMENT)
        return self.column.stored if is_typed else self.column.on(Scale.MOMENT)

    @cached_property
    def _key(self) -> list[Column]:
        """Its first columns whose values are spelled in an id as they are stored."""

        def is_usable(column: Column) -> bool:
            return column.family in _LOOKED_UP and not column.declared.zoned

        return list(takewhile(is_usable, lasting_key(self.batch.table)))

    def _literal(self, column: Column, value: object) -> str | None:
        if value is None or (column.scale is Scale.MOMENT and not as_datetime(value)):
            return None
        text = str(value)
        if isinstance(value, int) or (
            column.family is Family.EXACT and as_number(text) is not None
        ):
            return text
        if text.startswith("0x") and column.family is Family.BINARY:
            return self.batch.db.as_typed(column.bytes_literal(text[2:]))
        return self.batch.db.as_typed(sa.literal(text))
