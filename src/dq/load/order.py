"""The server checks keys row by row, so some changes must be written before others."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from dq.db.schema import ForeignKey, Index
from dq.db.writer import Select, same_key
from dq.load.changes import Changes, RowChange
from dq.load.outcome import Refused
from dq.load.staging import refers

Step = tuple[RowChange | Index, list[int]]
"""Changes, by number, and what to do: write them, or take their values out of a unique key."""


class _Wait(NamedTuple):
    first: int
    then: int
    reason: Index | ForeignKey


def first_steps(changes: Changes, references: list[ForeignKey]) -> list[Step]:
    """Covers the changes that others wait for. The rest may follow in any order."""
    waits, kinds = _waits(changes, references)
    steps = _peel(waits, kinds)
    # What is left waits in a circle, as when two rows swap a unique value.
    swaps: dict[Index, set[int]] = defaultdict(set)
    for wait in list(waits):
        if isinstance(wait.reason, Index):
            swaps[wait.reason].add(wait.first)
            waits.remove(wait)
    steps += [(unique, sorted(givers)) for unique, givers in swaps.items()]
    steps += _peel(waits, kinds)
    for wait in waits:
        assert isinstance(wait.reason, ForeignKey)
        raise Refused(
            f"rows that come or go refer to each other in a circle, which the server's checks "
            f"forbid; load them with {', '.join(wait.reason.child.columns)} empty first"
        )
    return steps


def _peel(waits: set[_Wait], kinds: dict[int, RowChange]) -> list[Step]:
    """Takes out the waits that can be met, and gives the steps that meet them."""
    pending, followers = Counter(wait.then for wait in waits), defaultdict(list)
    for wait in waits:
        followers[wait.first].append(wait)
    ready = [number for number in followers if not pending[number]]
    steps: list[Step] = []
    while ready:
        for kind in RowChange:
            if numbers := [number for number in ready if kinds[number] is kind]:
                steps.append((kind, numbers))
        met, ready = [wait for number in ready for wait in followers[number]], []
        waits.difference_update(met)
        for wait in met:
            pending[wait.then] -= 1
            if not pending[wait.then] and wait.then in followers:
                ready.append(wait.then)
    return steps


def _waits(
    changes: Changes, references: list[ForeignKey]
) -> tuple[set[_Wait], dict[int, RowChange]]:
    db, live = changes.staging.db, changes.staging.live
    found = [
        (number, tuple(other), reason, goes_first)
        for query, reason, goes_first in _pairs(changes, references)
        for number, *other in db.run(query)
    ]
    if not found:
        return set(), {}
    # MySQL reads a temporary table only once in a query, so the other side is looked up here.
    numbers: dict[tuple[Any, ...], int] = {}
    kinds = {}
    for query, rows in (
        (sa.select(changes.number), changes.table),
        (changes.rows(live, RowChange.CHANGED), live),
    ):
        key = (rows.c[name] for name in changes.key.columns)
        for number, kind, *values in db.run(query.add_columns(changes.kind, *key)):
            numbers[tuple(values)], kinds[number] = number, RowChange(kind)
    waits = {
        _Wait(number, other, reason) if goes_first else _Wait(other, number, reason)
        for number, values, reason, goes_first in found
        if (other := numbers.get(values, number)) != number
    }
    return waits, kinds


def _pairs(
    changes: Changes, references: list[ForeignKey]
) -> Iterator[tuple[Select, Index | ForeignKey, bool]]:
    """Queries for a change and another row's key, the reason, and whether the change is first."""
    staging, key = changes.staging, changes.key
    live, staged = staging.live, staging.staged
    old, new = live.alias("dq_old"), staged.alias("dq_new")

    def beside(query: Select, other: sa.FromClause, on: sa.ColumnElement[bool]) -> Select:
        return query.join(other, on).add_columns(*(other.c[name] for name in key.columns))

    arriving = changes.rows(staged, RowChange.CHANGED, RowChange.NEW)
    for unique in staging.plan.other_keys:
        holders = staging.live_by(unique, staged, *key.columns).alias("dq_old")
        taken = beside(arriving, holders, same_key(unique, holders, staged))
        yield taken.where(~changes.to(holders)), unique, False
    for each in references:
        if each.is_to_itself:
            needed = beside(arriving, new, refers(each, staged, new))
            yield needed.where(~sa.exists().where(refers(each, staged, old))), each, False
            left = beside(
                changes.rows(live, RowChange.GONE, RowChange.CHANGED), old, refers(each, live, old)
            )
            yield left.where(~sa.exists().where(refers(each, live, new))), each, True
