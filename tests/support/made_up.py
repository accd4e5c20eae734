"""Results that no database had to give."""

import datetime as dt
from dataclasses import replace

from dq.model.results import CheckResult, Run, Status, TableResult, now

START = now() - dt.timedelta(days=400)


def result(day, status="pass", suite="t", run_id=None):
    """A result of one check, `day` days after START."""
    at = START + dt.timedelta(days=day)
    check = CheckResult(
        id="c",
        title="c: not_null",
        expectation="expect_column_values_to_not_be_null",
        status=Status(status),
        unexpected_count=None if status == "error" else int(status != "pass"),
        error="it broke" if status == "error" else None,
    )
    return TableResult(
        source="db",
        table=suite,
        suite=suite,
        status=check.status,
        row_count=10,
        checks=[check],
        run=Run(run_id or f"scheduled__{at.isoformat()}", at.date(), "a_dag"),
        checked_at=at,
    )


def dated(made):
    """As of a suite that picks its rows by the run's date."""
    return replace(made, dated=True, where=f"day = '{made.run.date}'")
