"""The figures that `steady` learns from, which outlive the pruning of their results."""

import datetime as dt
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from dq.history.distinct import highest
from dq.history.documents import figures_of
from dq.history.schema import readings, results, steady_checks
from dq.model.baseline import DAYS_KEPT, RUNS_TO_LEARN, Band, Reading
from dq.model.figures import Remembered
from dq.model.names import SuiteId
from dq.model.results import Run, TableResult

_STORED = readings.c


@dataclass(frozen=True)
class ReadingHistory:
    """Of one suite. Growth and checks with `by` learn from `GroupHistory` instead."""

    connection: sa.Connection
    suite: SuiteId

    def past(self, check: str, run: Run, at: dt.datetime) -> list[Reading]:
        """Of other runs, the oldest first: all that a `Baseline` for this moment would use."""
        if (steady_id := self._ids().get(check)) is None:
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
        return [
            Reading(
                dt.datetime.combine(day, time, dt.UTC),
                figure,
                None if low is None else Band(low, high),
            )
            for _, day, time, _, figure, low, high in found
        ]

    def record(self, result: TableResult, remembered: Remembered, number: int) -> None:
        ids, time = self._ids(), result.checked_at.astimezone(dt.UTC).time()
        for check in {check.id: check for check in result.checks}.values():
            if check.id not in remembered.learning or check.by or check.id in remembered.figures:
                continue
            _, figure, low, high = figures_of(check)
            if figure is None:
                continue
            if check.id not in ids:
                self.connection.execute(
                    steady_checks.insert(), self._whose | {"check_id": check.id}
                )
                ids = self._ids()
            row = (ids[check.id], result.run.date, time, number, figure, low, high)
            self.connection.execute(readings.insert().values(row))

    def forget(self, run: Run, number: int) -> None:
        """The readings of a try that another has followed."""
        of_try = readings.delete().filter_by(run_date=run.date, number=number)
        self.connection.execute(of_try.where(_STORED.steady_id.in_(self._ids().values())))

    def prune(self, before: dt.datetime) -> None:
        for steady_id in self._ids().values():
            of_check = _STORED.steady_id == steady_id
            days = highest(_STORED.run_date, of_check, up_to=before.date(), count=DAYS_KEPT + 1)
            if first := self.connection.scalar(sa.func.min(days.c.value).select()):
                self.connection.execute(readings.delete().where(of_check, _STORED.run_date < first))

    def keep_only(self, checks: Collection[str]) -> None:
        others = [steady_id for check, steady_id in self._ids().items() if check not in checks]
        self.connection.execute(readings.delete().where(_STORED.steady_id.in_(others)))
        self.connection.execute(steady_checks.delete().where(steady_checks.c.id.in_(others)))

    @property
    def _whose(self) -> dict[str, str]:
        return {"source": self.suite.source, "suite": self.suite.name}

    def _ids(self) -> dict[str, int]:
        query = sa.select(*steady_checks.c["check_id", "id"]).filter_by(**self._whose)
        return {row.check_id: row.id for row in self.connection.execute(query)}
