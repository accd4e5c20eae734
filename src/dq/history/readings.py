"""The figures that checks learn from, which outlive the pruning of their results."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from dq.history.distinct import highest
from dq.history.schema import group_figures, readings, results, steady_checks
from dq.model.baseline import DAYS_KEPT, RUNS_TO_LEARN, Band, Reading
from dq.model.figures import UNGROUPED, Remembered
from dq.model.names import SuiteId
from dq.model.results import Run, TableResult
from dq.model.row_ids import RowId

_STORED = readings.c
_IDS = sa.select(steady_checks.c.id)


@dataclass(frozen=True)
class ReadingHistory:
    """Of one suite."""

    connection: sa.Connection
    suite: SuiteId

    def past(self, check: str, run: Run, at: dt.datetime) -> list[Reading]:
        """Of other runs, the oldest first: all that a `Baseline` for this moment would use."""
        if (steady_id := self._ids(check).get(UNGROUPED)) is None:
            return []
        tries = sa.select(results.c.number).filter_by(run_id=run.id, dag_id=run.dag_id or "")
        own = self.connection.scalars(tries.filter_by(**self._whose).order_by(results.c.attempt))
        where = _STORED.steady_id == steady_id, _STORED.number.not_in(own.all())
        days = highest(_STORED.run_date, *where, up_to=run.date, count=DAYS_KEPT + 1)
        of_day = sa.select(_STORED.time).where(*where, _STORED.run_date == days.c.value).limit(1)
        either_side = (
            of_day.where(_STORED.time <= at.time()).order_by(_STORED.time.desc()),
            of_day.where(_STORED.time > at.time()).order_by(_STORED.time),
        )
        nearest = sa.select(days, *(q.correlate(days).scalar_subquery() for q in either_side))
        times = self.connection.execute(nearest).all()
        wanted = [sa.and_(*where, _STORED.run_date <= run.date)]
        if sum(day != at.date() for day, *_ in times) >= RUNS_TO_LEARN:
            wanted = [
                sa.and_(*where, _STORED.run_date == day, _STORED.time.in_(both))
                for day, *both in times
            ]
        query = readings.select().where(sa.or_(*wanted))
        found = self.connection.execute(query.order_by(*_STORED["run_date", "number"]))
        return list(map(_reading, found))

    def of_groups(self, check: str, first: dt.date, last: dt.date) -> dict[RowId, list[Reading]]:
        """The oldest first."""
        query = (
            sa.select(readings, steady_checks.c.group_id)
            .join(steady_checks, steady_checks.c.id == _STORED.steady_id)
            .where(self._of(check), _STORED.run_date.between(first, last))
            .order_by(*_STORED["run_date", "number"])
        )
        found = defaultdict(list)
        for row in self.connection.execute(query):
            found[row.group_id].append(_reading(row))
        return dict(found)

    def record(self, result: TableResult, remembered: Remembered, number: int) -> None:
        """A group keeps its last reading of each hour."""
        time = result.checked_at.astimezone(dt.UTC).time()
        place = {"run_date": result.run.date, "time": time, "number": number}
        for check, of_groups in remembered.figures.items():
            if not (
                groups := {g: each for g, each in of_groups.items() if each.figure is not None}
            ):
                continue
            if new := groups.keys() - self._ids(check).keys():
                series = [self._whose | {"check_id": check, "group_id": group} for group in new]
                self.connection.execute(steady_checks.insert(), series)
            ids, hour = self._ids(check), dt.time(time.hour)
            if thinned := [ids[group] for group in groups if group != UNGROUPED]:
                of_hour = readings.delete().filter_by(run_date=result.run.date)
                of_hour = of_hour.where(_STORED.time.between(hour, time))
                self.connection.execute(of_hour.where(_STORED.steady_id.in_(thinned)))
            rows = [
                place | {"steady_id": ids[group], "figure": figure, "low": low, "high": high}
                for group, (_, figure, low, high) in groups.items()
            ]
            self.connection.execute(readings.insert(), rows)

    def forget(self, run: Run, number: int) -> None:
        """The readings of a try that another has followed."""
        self._delete(self._of(), _STORED.run_date == run.date, _STORED.number == number)

    def prune(self, before: dt.datetime) -> None:
        """After the groups' counts of rows are pruned, as their readings go with those."""
        is_whole = steady_checks.c.group_id == UNGROUPED
        for steady_id in self.connection.scalars(_IDS.where(self._of(), is_whole)).all():
            of_check = _STORED.steady_id == steady_id
            days = highest(_STORED.run_date, of_check, up_to=before.date(), count=DAYS_KEPT + 1)
            if first := self.connection.scalar(sa.func.min(days.c.value).select()):
                self.connection.execute(readings.delete().where(of_check, _STORED.run_date < first))
        grouped = sa.select(steady_checks.c.check_id).where(self._of(), ~is_whole).distinct()
        for check in self.connection.scalars(grouped).all():
            counted = sa.select(sa.func.min(group_figures.c.run_date))
            first = self.connection.scalar(counted.filter_by(**self._whose, check_id=check))
            first = first or before.date() - dt.timedelta(days=DAYS_KEPT)
            self._delete(self._of(check), _STORED.run_date < first)

    def keep_only(self, checks: Collection[str]) -> None:
        others = self._of() & steady_checks.c.check_id.not_in(checks)
        self._delete(others)
        self.connection.execute(steady_checks.delete().where(others))

    def hide(self, hidden: Callable[[RowId], RowId]) -> None:
        """Rewrites the ids that tell a sensitive value."""
        for series in self.connection.execute(steady_checks.select().where(self._of())).all():
            if (name := hidden(series.group_id)) != series.group_id:
                change = steady_checks.update().filter_by(id=series.id)
                self.connection.execute(change.values(group_id=name))

    @property
    def _whose(self) -> dict[str, str]:
        return {"source": self.suite.source, "suite": self.suite.name}

    def _of(self, check: str | None = None) -> sa.ColumnElement[bool]:
        whose = self._whose | ({"check_id": check} if check else {})
        return sa.and_(*(steady_checks.c[name] == value for name, value in whose.items()))

    def _ids(self, check: str) -> dict[RowId, int]:
        query = sa.select(*steady_checks.c["group_id", "id"]).where(self._of(check))
        return {row.group_id: row.id for row in self.connection.execute(query)}

    def _delete(self, series: sa.ColumnElement[bool], *where: sa.ColumnElement[bool]) -> None:
        of_series = _STORED.steady_id.in_(_IDS.where(series))
        self.connection.execute(readings.delete().where(of_series, *where))


def _reading(row: sa.Row[Any]) -> Reading:
    band = None if row.low is None else Band(row.low, row.high)
    return Reading(dt.datetime.combine(row.run_date, row.time, dt.UTC), row.figure, band)
