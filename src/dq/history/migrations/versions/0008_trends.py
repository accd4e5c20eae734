"""The front page's rollups, filled from the last 90 days of results."""

import datetime as dt
import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

# From the last day before the 90, with which the first of them is compared.
_CHECKS = sa.text("""
    SELECT r.revision, r.day, r.data_day, r.checked_at, c.check_id, c.status,
        CASE WHEN c.position = 0 THEN r.document END AS result,
        CASE WHEN c.status <> 'pass' THEN c.document END AS broken
    FROM results r JOIN check_results c ON c.revision = r.revision
    WHERE r.source = :source AND r.suite = :suite AND NOT r.of_refused_load AND r.day >= coalesce(
        (SELECT max(day) FROM results WHERE source = :source AND suite = :suite AND day < :start),
        :start
    )
    ORDER BY r.day, coalesce(r.data_day, r.day), r.checked_at, r.revision, c.position
""").bindparams(sa.bindparam("start", type_=sa.Date))


def upgrade() -> None:
    days = op.create_table(
        "check_days",
        *_place(),
        sa.Column("passed", sa.Integer, nullable=False),
        sa.Column("checked", sa.Integer, nullable=False),
        sa.Index("check_days_by_suite", "source", "suite", "day"),
    )
    changes = op.create_table(
        "check_changes",
        *_place(),
        sa.Column("check_id", sa.Text, nullable=False),
        sa.Column("new_rows", sa.Integer, nullable=False),
        sa.Column("mended_after", sa.Double),
        sa.Index("check_changes_by_suite", "source", "suite", "checked_at"),
        sa.Index("check_changes_by_kind", "mended_after", "checked_at"),
    )
    for source, suite in op.get_bind().execute(sa.text("SELECT source, suite FROM suites")).all():
        _fill(days, changes, {"source": source, "suite": suite})


def _place() -> Iterator[sa.Column[Any]]:
    yield sa.Column("source", sa.Text, nullable=False)
    yield sa.Column("suite", sa.Text, nullable=False)
    yield sa.Column("day", sa.Date, nullable=False)
    yield sa.Column("checked_at", sa.DateTime, nullable=False)
    yield sa.Column("owner", sa.Text, nullable=False)


def _fill(days: sa.Table, changes: sa.Table, suite: dict[str, Any]) -> None:
    query = _CHECKS.columns(day=sa.Date, data_day=sa.Date, checked_at=sa.DateTime)
    start = dt.datetime.now(dt.UTC).date() - dt.timedelta(days=90)
    rows = op.get_bind().execute(query, suite | {"start": start})
    last_of_day, changed = {}, []
    before: dict[str, dict[str, Any]] = {}
    for _, group in groupby(rows, lambda row: row.revision):
        first, *_ = checks = list(group)
        owner = json.loads(first.result).get("owner") or ""
        place = suite | {"day": first.day, "checked_at": first.checked_at, "owner": owner}
        passed = sum(not check.broken for check in checks)
        last_of_day[first.day] = place | {"passed": passed, "checked": len(checks)}
        day = first.data_day or first.checked_at.date()
        at = dt.datetime.combine(day, first.checked_at.time(), dt.UTC)
        for check in checks:
            change = place | {"check_id": check.check_id, "new_rows": 0, "mended_after": None}
            since = before.get(check.check_id, {}).get("failing_since")
            if check.broken and check.check_id not in before:
                changed.append(change)
            elif since and not check.broken:
                seconds = (at - dt.datetime.fromisoformat(since)).total_seconds()
                changed.append(change | {"mended_after": max(0, seconds)})
        before = {check.check_id: json.loads(check.broken) for check in checks if check.broken}
    op.bulk_insert(days, list(last_of_day.values()))
    op.bulk_insert(changes, changed)
