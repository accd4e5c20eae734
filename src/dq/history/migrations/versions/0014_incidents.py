"""Incidents, built from the stored results, and views of both for people to query."""

import datetime as dt
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from dq.history.packing import labels_of
from dq.history.replay import replay

revision = "0014"
down_revision = "0013"

_DAYS_TO_SETTLE = 5
_OF_RESULT = """r.source, r.suite AS table_name, r.run_id, r.attempt, r.run_date, r.checked_at,
    r.of_refused_load, r.is_partial"""
_CHECK_HISTORY = {
    "sqlite": f"""
        CREATE VIEW check_history AS
        SELECT {_OF_RESULT},
            json_extract(t.labels, '$[' || c.key || '][0]') AS check_title,
            json_extract(t.labels, '$[' || c.key || '][1]') AS column_name,
            json_extract(t.labels, '$[' || c.key || '][2]') AS severity,
            json_extract(t.labels, '$[' || c.key || '][3]') AS owner,
            coalesce(json_extract(c.value, '$[1]'), 'pass') AS status,
            json_extract(c.value, '$[0]') AS figure,
            json_extract(c.value, '$[2]') AS low, json_extract(c.value, '$[3]') AS high
        FROM results r JOIN templates t ON t.id = r.template_id, json_each(r.figures) c
    """,
    "postgresql": f"""
        CREATE VIEW check_history AS
        SELECT {_OF_RESULT},
            c.label ->> 0 AS check_title, c.label ->> 1 AS column_name,
            c.label ->> 2 AS severity, c.label ->> 3 AS owner,
            coalesce(c.its ->> 1, 'pass') AS status, (c.its ->> 0)::float8 AS figure,
            (c.its ->> 2)::float8 AS low, (c.its ->> 3)::float8 AS high
        FROM results r JOIN templates t ON t.id = r.template_id, ROWS FROM (
            json_array_elements(t.labels::json), json_array_elements(r.figures::json)
        ) AS c (label, its)
    """,
}
_INCIDENT_HISTORY = """
    CREATE VIEW incident_history AS
    SELECT id AS incident, source, suite AS table_name, title AS check_title, owner, trouble,
        status, coalesce(failing_since, broken_since) AS since, broken_since,
        seen_at AS last_seen_at, bad_rows, ended_at, ending, reason
    FROM incidents
"""


def upgrade() -> None:
    texts = ("source", "suite", "trouble", "check_id", "title", "status")
    times = ("opened_at", "broken_since", "worsened_at", "seen_at")
    op.create_table(
        "incidents",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("owner", sa.Text),
        sa.Column("dated", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.DateTime, nullable=False) for name in times),
        sa.Column("failing_since", sa.DateTime),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("bad_rows", sa.BigInteger),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("ending", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Index("incidents_by_suite", "source", "suite", "ended_at"),
        sa.Index("incidents_by_end", "ended_at"),
    )
    flags = ("suites", "is_retired"), ("results", "is_ahead"), ("results", "is_partial")
    for table, flag in flags:
        op.add_column(table, sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false()))
    op.drop_table("check_changes")
    op.alter_column("alerts", "check_id", new_column_name="key")
    op.add_column("alerts", sa.Column("pager_key", sa.Text, nullable=False, server_default=""))
    _label_templates()
    op.execute(_CHECK_HISTORY[op.get_bind().dialect.name])
    op.execute(_INCIDENT_HISTORY)
    _move_old_levels("readings", ["steady_id"], "time", "DELETE FROM readings")
    _move_old_levels(
        "group_figures",
        ["source", "suite", "check_id", "group_id"],
        "checked_at",
        "UPDATE group_figures SET figure = NULL, low = NULL, high = NULL",
    )
    # It runs today's rules, and so needs today's tables.
    context.config.attributes.setdefault("at_head", []).append(replay)


def _label_templates() -> None:
    op.add_column("templates", sa.Column("labels", sa.Text))
    connection = op.get_bind()
    for template in connection.execute(sa.text("SELECT id, result, checks FROM templates")).all():
        connection.execute(
            sa.text("UPDATE templates SET labels = :labels WHERE id = :id"),
            {"id": template.id, "labels": labels_of(template._asdict())},
        )


def _move_old_levels(table: str, series: list[str], time: str, forget: str) -> None:
    """`steady` used to take days of outliers for a new level. Where it did, that level stands."""
    connection, keys = op.get_bind(), ", ".join(series)
    query = sa.text(f"""
        SELECT {keys}, run_date, figure, low, high FROM {table}
        WHERE figure IS NOT NULL ORDER BY {keys}, run_date, {time}
    """).columns(run_date=sa.Date)
    each_series = groupby(connection.execute(query), lambda row: row[: len(series)])
    moves = [(key, move) for key, rows in each_series for move in _settlings([*rows])]
    whose = " AND ".join(f"{name} = :{name}" for name in series)
    earlier = f"{whose} AND run_date < :first"
    for key, move in moves:
        for statement in (
            f"{forget} WHERE {earlier} AND figure NOT BETWEEN low AND high",
            f"UPDATE {table} SET figure = figure * :times + :plus WHERE {earlier}",
            f"UPDATE {table} SET low = NULL, high = NULL WHERE {whose} AND run_date <= :last",
        ):
            connection.execute(sa.text(statement), dict(zip(series, key, strict=True)) | move)


def _settlings(readings: Sequence[sa.Row[Any]]) -> Iterator[dict[str, Any]]:
    """Each spell of outliers after which the band had moved to them, and how far."""

    def side(row: sa.Row[Any]) -> int:
        return 0 if row.low is None else int(row.figure > row.high) - int(row.figure < row.low)

    spells = [(which, [*rows]) for which, rows in groupby(readings, side)]
    for (which, outliers), (then, (after, *_)) in pairwise(spells):
        days = sorted({row.run_date.isoformat() for row in outliers})
        if not which or then or after.low is None or len(days) < _DAYS_TO_SETTLE:
            continue
        pairs = [(row.figure, (row.low + row.high) / 2) for row in outliers]
        move = {"first": days[0], "last": days[-1], "times": 1.0, "plus": 0.0}
        if all(row.low > 0 and row.figure >= 0 for row in outliers):
            move["times"] = median(figure / expected for figure, expected in pairs)
        else:
            move["plus"] = median(figure - expected for figure, expected in pairs)
        # After a mend, the band is still where it was on the same day a week before.
        week_before = after.run_date - dt.timedelta(days=7)
        old = next(
            (row for row in readings if row.run_date == week_before and row.high), outliers[-1]
        )
        if not old.low <= (after.low + after.high) / 2 <= old.high:
            yield move
