"""DISTINCT that hops along an index, where both databases would read every entry."""

from typing import Any

import sqlalchemy as sa


def highest(
    column: sa.ColumnElement[Any],
    *where: sa.ColumnElement[bool],
    up_to: object = None,
    count: int | None = None,
) -> sa.Subquery:
    """The column's distinct values, as `value`. An index must have it after those of `where`."""
    top = sa.select(column).where(*where).order_by(column.desc()).limit(1)
    first = (top if up_to is None else top.where(column <= up_to)).correlate(None)
    start = sa.select(first.scalar_subquery().label("value"), sa.literal(1).label("place"))
    hops = start.cte(recursive=True)
    below = top.where(column < hops.c.value).correlate(hops).scalar_subquery()
    hop = sa.select(below, hops.c.place + 1).where(hops.c.value.is_not(None))
    hops = hops.union_all(hop.where(hops.c.place < count) if count else hop)
    return sa.select(hops.c.value).where(hops.c.value.is_not(None)).subquery()
