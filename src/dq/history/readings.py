"""The figures that `steady` learns from, which outlive the pruning of their results."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from dq.history.schema import check_results, results, spared_figures
from dq.model.baseline import DAYS_KEPT, Band, Reading
from dq.model.names import SuiteId
from dq.model.results import Run, on_day

# Eight weeks of a check that runs every five minutes.
_MAX_READINGS = 16_200


def readings(connection: sa.Connection, suite: SuiteId, check_id: str, run: Run) -> list[Reading]:
    """A check's figures in the latest runs but this one, the oldest first."""
    both = sa.union_all(
        _stored().where(results.c.run_id != run.id), spared_figures.select()
    ).subquery()
    query = (
        sa.select(*both.c["run_date", "checked_at", "figure", "low", "high"])
        .filter_by(source=suite.source, suite=suite.name, check_id=check_id)
        .where(both.c.run_date <= run.date)
        .order_by(both.c.run_date.desc(), both.c.checked_at.desc())
        .limit(_MAX_READINGS)
    )
    return [
        Reading(on_day(day, at), figure, None if low is None else Band(low, high))
        for day, at, figure, low, high in reversed(connection.execute(query).all())
    ]


def spare(connection: sa.Connection, suite: SuiteId, revision: int) -> None:
    """Call it before the result is deleted."""
    is_steady = check_results.c.check_id.like('["expect%to_be_steady",%')
    figures = _stored().where(results.c.revision == revision, is_steady)
    connection.execute(spared_figures.insert().from_select(spared_figures.c.keys(), figures))
    of_suite, day = {"source": suite.source, "suite": suite.name}, spared_figures.c.run_date
    days = sa.select(day).filter_by(**of_suite).distinct().order_by(day.desc())
    if too_old := connection.scalar(days.offset(DAYS_KEPT).limit(1)):
        connection.execute(spared_figures.delete().filter_by(**of_suite).where(day <= too_old))


def spare_only(connection: sa.Connection, suite: SuiteId, check_ids: Collection[str]) -> None:
    others = spared_figures.delete().where(spared_figures.c.check_id.not_in(check_ids))
    connection.execute(others.filter_by(source=suite.source, suite=suite.name))


def _stored() -> sa.Select[*tuple[Any, ...]]:
    """In the shape of `spared_figures`."""
    query = sa.select(
        *results.c["source", "suite"],
        check_results.c.check_id,
        *results.c["run_date", "checked_at"],
        *check_results.c["figure", "low", "high"],
    ).join_from(results, check_results)
    later = results.alias()
    same_run = (
        later.c[name] == results.c[name] for name in ("run_id", "dag_id", "source", "suite")
    )
    tried_again = sa.exists().where(*same_run, later.c.attempt > results.c.attempt)
    return query.where(
        ~results.c.of_refused_load, ~tried_again, check_results.c.figure.is_not(None)
    )
