"""Tells which row a bad row is, and which of its values were judged."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence, Set, Sized
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from dq.db.column import Column, Sql
from dq.db.table import Table
from dq.model import row_ids
from dq.model.cells import MAX_CELL_LENGTH
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.results import Origin
from dq.model.row_ids import MAX_REMEMBERED, Judged, KnownRows, RowId
from dq.model.scales import Scale
from dq.privacy.digests import Digests, RowIndex


def lasting_key(table: Table) -> list[Column]:
    """The declared key. A row's number in a file, or in SQLite, changes when others do."""
    return [] if table.primary_key == [table.row_id] else table.keys


@dataclass(frozen=True)
class Identity:
    """Which values stand for a row. A kind whose bad rows are not the table's makes its own."""

    names: Sequence[str]
    digest_as: str | None = None
    """The id's one field, if the values are not a key."""
    parts: Sequence[Sql] = ()
    """Selects the values from the table."""
    places: Sequence[int] | None = None
    """Where they are in a fetched row, if not at its start."""
    lasts: bool = True
    """Whether the same values on another day are the same row. Those of a group are not."""

    @classmethod
    def of_table(cls, table: Table) -> Self:
        if key := lasting_key(table):
            return cls([column.name for column in key], parts=[_whole(column) for column in key])
        names = list(table.fields)
        return cls(names, row_ids.OF_TABLE, [table.column(name).key for name in names])

    @classmethod
    def of_query(cls, table: Table, names: Sequence[str], traced: list[list[Origin]]) -> Self:
        """The table's key, if the query selects it."""
        key = [column.name for column in lasting_key(table)]
        wanted = [[Origin(table.name, name)] for name in key]
        if key and all(origin in traced for origin in wanted):
            return cls(key, places=[traced.index(origin) for origin in wanted])
        given = {origin for each in traced for origin in each}
        is_whole = given >= {Origin(table.name, name) for name in table.fields}
        return cls(names, row_ids.OF_QUERY, lasts=is_whole)

    def fields(self, row: Sequence[Any]) -> dict[str, Any]:
        values = [row[n] for n in self.places] if self.places else row[: len(self.names)]
        if self.digest_as:
            return {self.digest_as: row_ids.digest(self.names, values)}
        return dict(zip(self.names, map(row_ids.spelled, values), strict=True))


def in_no_zone(column: Column) -> Column:
    return column.in_utc if column.declared.zoned else column


def _whole(column: Column) -> Sql:
    return column.stored if column.scale is Scale.TEXT else in_no_zone(column).shown


class JudgedColumns(NamedTuple):
    """Those whose values make up a row's fault."""

    columns: Sequence[Column]

    @property
    def parts(self) -> list[Sql]:
        return [part for c in self.columns for part in (in_no_zone(c).shown, c.key)]

    def read(self, cells: Sequence[Any]) -> Judged:
        """A column's `key` changes with its width, so it stands only for a value that is cut."""
        return {
            column.name: key if isinstance(shown, Sized) and len(shown) > MAX_CELL_LENGTH else shown
            for column, shown, key in zip(self.columns, cells[::2], cells[1::2], strict=True)
        }


class Sighting(NamedTuple):
    id: RowId
    """As it is accepted or known already, which may be as a digest."""
    first_seen: dt.datetime | None
    """None for a row that is new."""


class RowTracker:
    """Names one check's bad rows as they go by. Show it each of them once."""

    def __init__(self, identity: Identity, memory: KnownRows, digests: Digests) -> None:
        self.identity, self.memory, self.digests = identity, memory, digests
        if identity.digest_as:
            names = [digests.first.columns.in_expression(name) for name in identity.names]
            identity = replace(identity, names=names)
        self._fields = identity.fields
        self._accepted = RowIndex(memory.accepted, digests, memory.suite)
        self._known = RowIndex(memory.first_seen, digests, memory.suite)
        self._among = (
            {row_ids.TABLE: memory.table} if memory.table and not identity.digest_as else {}
        )
        if memory.day and not identity.lasts:
            self._among = {row_ids.DAY: str(memory.day)}
        self._copies: Counter[RowId] = Counter()
        self._count = 0

    def see(self, row: Sequence[Any]) -> Sighting | None:
        """None once there have been too many to remember."""
        self._count += 1
        if self._count > MAX_REMEMBERED:
            return None
        fields = self._fields(row) | self._among
        name = to_json(fields)
        self._copies[name] = copy = self._copies.get(name, 0) + 1
        if copy > 1:
            name = to_json(fields | {row_ids.COPY: copy})
        accepted, known = self._accepted.find(name), self._known.find(name)
        first_seen = self.memory.first_seen[known] if known else None
        return Sighting(accepted or known or name, first_seen)


class Wanted(NamedTuple):
    """Which of the bad rows."""

    accepted: bool = False
    since: dt.datetime | None = None
    """When they were first seen, at the earliest. A row that no run has recorded is new."""

    def includes(self, seen: Sighting | None, excused: Set[RowId]) -> bool:
        if seen is None:
            return True
        is_older = self.since and seen.first_seen and seen.first_seen < self.since
        return not is_older and (self.accepted or seen.id not in excused)

    def assert_known(self, count: int, memory: KnownRows) -> None:
        if count and memory.doubt and not self.accepted:
            raise DqError(memory.doubt)
        if self.since and count > MAX_REMEMBERED:
            raise DqError(
                f"past {MAX_REMEMBERED:,} bad rows they are only counted, "
                "so it is not known when each was first seen"
            )
