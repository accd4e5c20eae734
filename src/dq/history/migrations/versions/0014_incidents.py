"""Incidents, built from the stored results, and views of both for people to query."""

import datetime as dt
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from dq.history.packing import labels_of
from dq.history.replay import replay

revision = "0014"
down_revision = "0013"

_DAYS_TO_SETTLE = 5
_OF_RESULT = """r.source, r.suite AS table_name, r.run_id, r.attempt, r.run_date, r.checked_at,
    r.of_refused_load"""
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
    for table, flag in (("suites", "is_retired"), ("results", "is_ahead")):
        op.add_column(table, sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false()))
    op.drop_table("check_changes")
    op.alter_column("alerts", "check_id", new_column_name="key")
    op.add_column("alerts", sa.Column("pager_key", sa.Text, nullable=False, server_default=""))
    _label_templates()
    op.execute(_CHECK_HISTORY[op.get_bind().dialect.name])
    op.execute(_INCIDENT_HISTORY)
    _forget_old_levels("readings", ["steady_id"], "time", "DELETE FROM readings")
    _forget_old_levels(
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


def _forget_old_levels(table: str, series: list[str], time: str, forget: str) -> None:
    """`steady` used to take days of outliers for a new level. Where it did, that level stands."""
    connection, keys = op.get_bind(), ", ".join(series)
    query = sa.text(f"""
        SELECT {keys}, run_date, figure, low, high FROM {table}
        WHERE figure IS NOT NULL ORDER BY {keys}, run_date, {time}
    """).columns(run_date=sa.Date)
    each_series = groupby(connection.execute(query), lambda row: row[: len(series)])
    settled = [(key, days) for key, rows in each_series if (days := _last_settling([*rows]))]
    whose = " AND ".join(f"{name} = :{name}" for name in series)
    for key, (first, last) in settled:
        values = dict(zip(series, key, strict=True)) | {
            "first": first.isoformat(),
            "last": last.isoformat(),
        }
        for statement in (
            f"{forget} WHERE {whose} AND run_date < :first",
            f"UPDATE {table} SET low = NULL, high = NULL WHERE {whose} AND run_date <= :last",
        ):
            connection.execute(sa.text(statement), values)


def _last_settling(readings: Sequence[sa.Row[Any]]) -> tuple[dt.date, dt.date] | None:
    """The first and last day of outliers, after which the band had moved to them."""

    def side(row: sa.Row[Any]) -> int:
        return 0 if row.low is None else int(row.figure > row.high) - int(row.figure < row.low)

    runs = [(which, [*rows]) for which, rows in groupby(readings, side)]
    found = None
    for (which, outliers), (then, (after, *_)) in pairwise(runs):
        has_moved = (
            not then and after.low is not None and after.low <= outliers[-1].figure <= after.high
        )
        if which and has_moved and len({row.run_date for row in outliers}) >= _DAYS_TO_SETTLE:
            found = outliers[0].run_date, outliers[-1].run_date
    return found
