"""Reads a whole table into tallies, in one pass."""

import datetime as dt
from collections.abc import Callable

import sqlalchemy as sa

from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.model.scales import Scale
from dq.profile.tally import MAX_READ_LENGTH, UNREADABLE, Tally

_BATCH_ROWS, _SAMPLE_ROWS = 500, 1000


def count_rows(db: Snapshot, table: Table) -> int:
    return int(db.rows(select(sa.func.count()).select_from(table.sql))[0][0])


def scan(
    db: Snapshot,
    table: Table,
    names: list[str],
    now: dt.datetime,
    size: int,
    on_rows: Callable[[int], None],
) -> list[Tally]:
    columns = [*map(table.column, names)]
    tallies = [Tally(column, now, size // _SAMPLE_ROWS + 1) for column in columns]
    if not columns:
        return tallies
    at_a_time = max(_BATCH_ROWS // max(sum(map(_may_be_long, columns)), 1), 10)
    with db.streaming(select(*map(_as_text, columns)).select_from(table.sql), at_a_time) as result:
        for rows in result.partitions(at_a_time):
            for tally, cells in zip(tallies, zip(*rows, strict=True), strict=True):
                tally.add(cells)
            on_rows(tallies[0].rows)
    return tallies


def _may_be_long(column: Column) -> bool:
    return column.scale is Scale.TEXT and (column.declared.max_length or MAX_READ_LENGTH) > 1000


def _as_text(column: Column) -> Sql:
    """The value as a check reads it, or NULL exactly where a check sees NULL."""
    unreadable = sa.case((column.present, UNREADABLE))
    if column.family in {Family.BINARY, Family.GEOMETRY}:
        return unreadable
    if column.family is Family.JSON and not column.path:
        column = column.serialized()
    texts: list[Sql] = [column.text_up_to(MAX_READ_LENGTH)]
    if column.scale in {Scale.NUMBER, Scale.MOMENT}:
        # A file spells its dates and numbers in its own way, and PostgreSQL its booleans.
        spelled = sa.cast(column.on(column.scale), sa.Text)
        texts = [spelled] if column.always_on(column.scale) else [spelled, *texts]
    return sa.func.coalesce(*texts, unreadable)
