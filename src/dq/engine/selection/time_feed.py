"""Tells the changed rows by a column that holds the time at which each was last written."""

import datetime as dt
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from dq.checks.base.scope import Batch
from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.db.table import select
from dq.db.timeline import Timeline
from dq.model.errors import DqError
from dq.model.results import now
from dq.model.scales import Scale

# Zero dates and the epoch stand for no time at all.
_EARLIEST = dt.datetime(1971, 1, 1)
# A smaller number is an id, a version or a date such as 20261231.
_LEAST_UNIX_TIME = dt.datetime(2001, 9, 9)
_CLOCK_CHANGE = dt.timedelta(hours=2)


@dataclass(frozen=True)
class TimeFeed:
    """Its times are in UTC if the column knows its zone, and otherwise as they are stored."""

    batch: Batch
    column: Column
    overlap: dt.timedelta

    def __post_init__(self) -> None:
        if not (self._times.is_unix or self.column.scale in {Scale.MOMENT, Scale.TEXT}):
            declared = f"{self.column.name} is {self.column.declared.type}"
            raise DqError(f"it needs the time at which a row was written, and {declared}")

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def cursor(self) -> str | None:
        """By the rows' own times, so that neither a replica's lag nor a writer's clock matters."""
        times, column = self._times, self.column
        clock = now() if times.is_unix else dt.datetime.fromisoformat(self.batch.local(now()))
        present = clock.replace(tzinfo=None)
        read = Timeline(column.in_utc) if column.declared.zoned else times
        if self._has_index:
            query = select(read.value).order_by(self._time.desc()).limit(1)
        else:
            query = select(sa.func.max(read.value))
        query = query.select_from(self.batch.table.sql).where(self._time <= times.literal(present))
        hints = {"is_lookup": self._has_index, "typical": [[times.stored(present)]]}
        found = self.batch.db.rows(query.execution_options(**hints))
        newest = read.read(found[0][0]) if found else None
        is_count = newest and times.is_unix and newest < _LEAST_UNIX_TIME
        return newest.isoformat() if newest and not is_count else None

    def since(self, cursors: Collection[str]) -> Sql:
        """A row with no time is always among them. So is one in the future."""
        assert self.cursor
        # The newest row may have been deleted, and `fresh` needs the one that is newest now.
        seen = min(map(dt.datetime.fromisoformat, (self.cursor, *cursors)))
        start = max(self._before(seen), _EARLIEST)
        bound = self._earliest_shown(start) if self.column.declared.zoned else start
        picks = [
            self._time >= self._times.literal(bound),
            self._time < self._times.literal(_EARLIEST),
        ]
        if not (self.column.never_null and self._is_typed):
            picks.append(self._time.is_(None))
        return sa.or_(*picks)

    def has_gone_back(self, cursor: str) -> bool:
        """Deleting the last few rows goes back less."""
        assert self.cursor
        newest, seen = map(dt.datetime.fromisoformat, (self.cursor, cursor))
        return newest < self._before(seen)

    @property
    def why_no_cursor(self) -> str:
        return f"{self.name} holds no time in the past"

    @property
    def why_rows_are_missed(self) -> str:
        cause = "some writes do not set it, or come later than `overlap`"
        return f"{self.name} cannot be trusted: {cause}"

    @property
    def why_slow(self) -> str | None:
        if self._has_index:
            return None
        cause = "is held as text" if self.column.is_indexed else "has no index"
        return f"{self.name} {cause}, so finding the changed rows scans the table"

    @property
    def _has_index(self) -> bool:
        return self.column.is_indexed and self._is_typed

    @property
    def _times(self) -> Timeline:
        return Timeline(self.column)

    @property
    def _is_typed(self) -> bool:
        return self.column.always_on(self._times.scale)

    @property
    def _time(self) -> Sql:
        # A cast would keep the index from being used.
        return self.column.stored if self._is_typed else self._times.value

    def _before(self, seen: dt.datetime) -> dt.datetime:
        """The earliest time that a row can have which came after one that was `seen`."""
        start = seen - min(self.overlap, seen - dt.datetime.min)
        # A date stands for all of its day, and text may hold dates.
        is_date = self.column.family is not Family.DATETIME and seen.time() == dt.time()
        return dt.datetime.combine(start.date(), dt.time()) if is_date else start

    def _earliest_shown(self, start: dt.datetime) -> dt.datetime:
        """By the server's clock from then on, which may be about to go back."""
        moments = (start.replace(tzinfo=dt.UTC) + lead for lead in (dt.timedelta(), _CLOCK_CHANGE))
        then, later = (dt.datetime.fromisoformat(self.batch.local(each)) for each in moments)
        return min(then, later - _CLOCK_CHANGE)
