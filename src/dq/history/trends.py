"""Rollups that are kept as results are recorded, so that the front page reads no old result."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import sqlalchemy as sa

from dq.history.order import day_of
from dq.history.schema import check_changes, check_days
from dq.model.names import SuiteId
from dq.model.results import Status, TableResult, now, on_day

SPANS = (30, 90)
"""In days, with today."""


@dataclass
class Trend:
    passed: int = 0
    checked: int = 0
    mends: list[float] = field(default_factory=list)
    """How many seconds each mended check had been broken."""

    @property
    def time_to_mend(self) -> dt.timedelta | None:
        return dt.timedelta(seconds=median(self.mends)) if self.mends else None


def roll_up(connection: sa.Connection, result: TableResult, before: TableResult | None) -> None:
    """Call it again when another result comes before this one."""
    if not result.checks or result.of_refused_load:
        return
    suite = {"source": result.source, "suite": result.suite}
    day, at = day_of(result), result.checked_at
    too_old = now() - dt.timedelta(days=max(SPANS))
    for table in (check_days, check_changes):
        # Apart, because no index serves their OR.
        for outdated in (table.c.checked_at == at, table.c.checked_at < too_old):
            connection.execute(table.delete().filter_by(**suite).where(outdated))
    place = suite | {"day": day, "checked_at": at}
    if changes := [place | change for change in _changes(result, before)]:
        connection.execute(check_changes.insert(), changes)

    of_day = sa.select(sa.func.max(check_days.c.checked_at)).filter_by(**suite, day=day)
    if (connection.scalar(of_day) or at) <= at:
        connection.execute(check_days.delete().filter_by(**suite, day=day))
        owners = [(c.owner or result.owner or "", c.status) for c in result.checks]
        passed = Counter(owner for owner, status in owners if status is Status.PASS)
        rows = [
            place | {"owner": owner, "passed": passed[owner], "checked": checked}
            for owner, checked in Counter(owner for owner, _ in owners).items()
        ]
        connection.execute(check_days.insert(), rows)


def trends(connection: sa.Connection) -> dict[str | None, dict[int, Trend]]:
    """For each owner and span. None stands for all owners, and "" for nobody."""
    found: dict[str | None, dict[int, Trend]] = defaultdict(lambda: {n: Trend() for n in SPANS})
    days, changes = check_days.c, check_changes.c
    sums = sa.select(days.owner, sa.func.sum(days.passed), sa.func.sum(days.checked))
    mends = sa.select(changes.owner, changes.mended_after).where(changes.mended_after.is_not(None))
    for span in SPANS:
        start = now().date() - dt.timedelta(days=span)
        for owner, passed, checked in connection.execute(
            sums.where(days.day > start).group_by(days.owner)
        ):
            for each in (None, owner):
                found[each][span].passed += passed
                found[each][span].checked += checked
        for owner, seconds in connection.execute(mends.where(changes.day > start)):
            for each in (None, owner):
                found[each][span].mends.append(seconds)
    return dict(found)


def worsened_since(
    connection: sa.Connection, start: dt.datetime
) -> dict[tuple[SuiteId, str], dict[dt.date, int]]:
    """The checks that broke or got new bad rows, with those rows' count for each day of data."""
    changes = check_changes.c
    key = changes.source, changes.suite, changes.check_id, changes.day
    query = (
        sa.select(*key, sa.func.sum(changes.new_rows))
        .where(changes.checked_at > start, changes.mended_after.is_(None))
        .group_by(*key)
    )
    found: dict[tuple[SuiteId, str], dict[dt.date, int]] = defaultdict(dict)
    for source, suite, check_id, day, rows in connection.execute(query):
        found[SuiteId(source, suite), check_id][day] = rows
    return dict(found)


def _changes(result: TableResult, before: TableResult | None) -> Iterator[dict[str, Any]]:
    earlier = {check.id: check for check in before.checks} if before else {}
    at = on_day(result.data_day, result.checked_at) if result.data_day else result.checked_at
    for check in result.checks:
        was = earlier.get(check.id)
        change = {"check_id": check.id, "owner": check.owner or result.owner or ""}
        if check.status is Status.PASS:
            if was and was.failing_since:
                seconds = max(0, (at - was.failing_since).total_seconds())
                yield change | {"new_rows": 0, "mended_after": seconds}
        elif (
            check.new_count
            or not was
            or was.status.rank < check.status.rank
            or (check.failing_since and not was.failing_since)
        ):
            yield change | {"new_rows": check.new_count or 0, "mended_after": None}
