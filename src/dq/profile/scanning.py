"""Reads a whole table into tallies: one pass for its columns, and one for their JSON fields."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Callable, Iterator

import sqlalchemy as sa

from dq.engine.databases.column import Column, Kind, Sql
from dq.engine.databases.snapshot import Snapshot, Table, select
from dq.profile.tally import MAX_READ_LENGTH, UNREADABLE, Path, Tally

_BATCH_ROWS = 500
_MAX_KEYS = 50
# Other keys cannot be written after a dot, or are data and not the names of fields.
_FIELD_NAME = re.compile(r"[^\W\d][\w-]*")


def count_rows(db: Snapshot, table: Table) -> int:
    return int(db.rows(select(sa.func.count()).select_from(table.sql))[0][0])


def scan(
    db: Snapshot, columns: list[Column], now: dt.datetime, on_rows: Callable[[int], None]
) -> list[Tally]:
    tallies = [Tally(column, now) for column in columns]
    if not columns:
        return tallies
    with db.streaming(select(*map(_as_text, columns))) as result:
        for rows in result.partitions(_BATCH_ROWS):
            for tally, cells in zip(tallies, zip(*rows, strict=True), strict=True):
                tally.add(cells)
            on_rows(tallies[0].rows)
    return tallies


def field_names(tally: Tally) -> Iterator[tuple[str, Path]]:
    """The fields of a column's documents. An object with very many keys is a map, and has none."""
    fields = tally.fields or {}
    keys = Counter(path[:-1] for path in fields)
    for path in sorted(fields):
        in_map = any(keys[path[:depth]] > _MAX_KEYS for depth in range(len(path)))
        if not in_map and all(map(_FIELD_NAME.fullmatch, path)):
            yield ".".join([tally.column.name, *path]), path


def _as_text(column: Column) -> Sql:
    unreadable = sa.case((column.present, UNREADABLE))
    if column.kind in {Kind.BINARY, Kind.GEOMETRY}:
        return unreadable
    if column.kind is Kind.JSON and not column.path:
        column = column.serialized()
    return sa.func.coalesce(sa.func.substr(column.text, 1, MAX_READ_LENGTH), unreadable)
