"""Each group's count of rows, which outlives the pruning of its result."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from dq.history.distinct import highest
from dq.history.schema import group_figures
from dq.model.baseline import DAYS_KEPT, Reading
from dq.model.figures import DAYS_MISSED, UNGROUPED, Expected, Remembered
from dq.model.names import SuiteId
from dq.model.results import TableResult, on_day
from dq.model.row_ids import RowId, digest
from dq.project.suites.placeholders import without_dates

_STORED = group_figures.c


def picked_by(of_suite: str | None, of_check: str | None, date: dt.date) -> str:
    """Stands for their `where`s, on any day."""
    text = without_dates(f"{of_suite} {of_check}", date)
    return digest(["where"], [" ".join(text.split())])[:8]


@dataclass(frozen=True)
class GroupHistory:
    """Of one suite."""

    connection: sa.Connection
    suite: SuiteId

    def lately(self, check: str, day: dt.date, picked_by: str) -> dict[RowId, Expected]:
        """The groups that had rows or were missed on this day, or on the last ones before it."""
        first = self._first_of_last(DAYS_MISSED, _STORED.day, check, day - dt.timedelta(days=1))
        is_alike = sa.case((_STORED.picked_by != picked_by, 0), else_=1)
        query = (
            sa.select(_STORED.group_id, sa.func.max(_STORED.day), sa.func.max(is_alike))
            .where(self._of(check), _STORED.day.between(first, day))
            .group_by(_STORED.group_id)
        )
        seen = self.connection.execute(query)
        return {group: Expected(last_day, bool(alike)) for group, last_day, alike in seen}

    def totals(self, check: str, at: dt.datetime) -> dict[RowId, list[Reading]]:
        """The oldest first. A group that was missed has none to grow from."""
        first = self._first_of_last(DAYS_KEPT + 1, _STORED.run_date, check, at.date())
        query = (
            sa.select(*_STORED["group_id", "run_date", "checked_at", "total"])
            .where(self._of(check), _STORED.run_date.between(first, at.date()))
            .where((_STORED.total > 0) | (_STORED.group_id == UNGROUPED))
            .order_by(_STORED.run_date, _STORED.checked_at)
        )
        totals = defaultdict(list)
        for group, day, checked_at, total in self.connection.execute(query):
            totals[group].append(Reading(on_day(day, checked_at), total))
        return dict(totals)

    def record(self, result: TableResult, remembered: Remembered) -> None:
        """A group keeps its last count of each hour, or of each day unless it learns."""
        checked_at = result.checked_at.astimezone(dt.UTC)
        for check in result.checks:
            figures = remembered.figures.get(check.id, {}).items()
            if not (groups := {group: e.total for group, e in figures if e.total is not None}):
                continue
            place = {
                "source": self.suite.source,
                "suite": self.suite.name,
                "check_id": check.id,
                "day": result.data_day or checked_at.date(),
                "run_date": result.run.date,
                "hour": checked_at.hour if check.id in remembered.learning else 0,
            }
            replaced = group_figures.delete().filter_by(**place)
            self.connection.execute(replaced.where(_STORED.group_id.in_(groups)))
            picking = picked_by(result.where, check.where, result.run.date)
            self.connection.execute(
                group_figures.insert().values(**place, checked_at=checked_at, picked_by=picking),
                [{"group_id": group, "total": total} for group, total in groups.items()],
            )

    def checks(self) -> list[str]:
        """The ids of those that have figures."""
        return list(self.connection.scalars(highest(_STORED.check_id, self._of()).select()))

    def prune(self, before: dt.datetime) -> None:
        for check in self.checks():
            first = self._first_of_last(DAYS_KEPT + 1, _STORED.run_date, check)
            is_old = (_STORED.run_date < first) & (_STORED.checked_at < before)
            self.connection.execute(group_figures.delete().where(self._of(check), is_old))

    def hide(self, hidden: Callable[[RowId], RowId]) -> None:
        """Rewrites the ids that tell a sensitive value."""
        change = group_figures.update().where(self._of())
        query = sa.select(_STORED.group_id).where(self._of()).distinct()
        groups = self.connection.scalars(query).all()
        telling = {group: name for group in groups if (name := hidden(group)) != group}
        names = list(telling)
        # No index finds a group, so each pass over the figures rewrites many.
        for start in range(0, len(names), 500):
            some = {name: telling[name] for name in names[start : start + 500]}
            renamed = sa.case(some, value=_STORED.group_id)
            self.connection.execute(
                change.where(_STORED.group_id.in_(some)).values(group_id=renamed)
            )

    def _of(self, check: str | None = None) -> sa.ColumnElement[bool]:
        of_suite = (_STORED.source == self.suite.source) & (_STORED.suite == self.suite.name)
        return of_suite & (_STORED.check_id == check) if check else of_suite

    def _first_of_last(
        self, count: int, day: sa.ColumnElement[dt.date], check: str, up_to: dt.date | None = None
    ) -> dt.date:
        days = highest(day, self._of(check), up_to=up_to, count=count)
        return self.connection.scalar(sa.func.min(days.c.value).select()) or up_to or dt.date.min
