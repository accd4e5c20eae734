"""What the report says of each table, and of the project."""

import datetime as dt
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from dq.checks import KINDS
from dq.history import History, Present
from dq.history.present import Broken
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import now
from dq.project.dags import all_problems
from dq.project.folder import Project
from dq.project.idle_rules import finders_of, idle_rules
from dq.project.schedule import next_time
from dq.project.services import problems_of_routes

WORST_FIRST = ("fail", "error", "refused", "overdue", "warn", "new", "pass")
_UNSCHEDULED_LIFE = dt.timedelta(days=7)
# Only Airflow knows the schedule's time zone.
_ANY_ZONE = dt.timedelta(days=1)


@dataclass(frozen=True)
class TableState:
    suite: SuiteId
    present: Present | None
    is_overdue: bool
    is_retired: bool
    checked_at: dt.datetime | None

    @property
    def states(self) -> list[str]:
        """All that holds of the table, the worst first. It has passed only if nothing else does."""
        if self.is_retired:
            return ["retired"]
        holds = {each.incident.state for each in self.broken}
        holds.difference_update(["warn"] if holds & {"fail", "error"} else [])
        holds.update(["overdue"] if self.is_overdue else [])
        # A suite that is back has yet to be checked again.
        holds.update(["new"] if not self.present or self.present.is_retired else [])
        return [state for state in WORST_FIRST if state in holds] or ["pass"]

    @property
    def broken(self) -> list[Broken]:
        """The newest first."""
        broken = self.present.broken if self.present and not self.is_retired else []
        return newest_first(broken)


def newest_first(broken: Iterable[Broken]) -> list[Broken]:
    """Those that came within the same minute go by how bad they are."""

    def place(each: Broken) -> tuple[dt.datetime, int]:
        minute = each.incident.worsened_at.replace(second=0, microsecond=0)
        return minute, -WORST_FIRST.index(each.incident.state)

    return sorted(
        sorted(broken, key=lambda e: (e.result.id, e.incident.title)), key=place, reverse=True
    )


def table_states(
    history: History, project: Project, overdue: Collection[SuiteId] = ()
) -> list[TableState]:
    """`overdue` are those that Airflow already knows to be late."""
    presents = Present.of_all(history)
    kept = {suite.id for suite in project.suites}
    return [
        _standing(project, suite, presents.get(suite), suite in kept, suite in overdue)
        for suite in sorted({*presents, *kept})
    ]


def state_of(
    history: History, project: Project, suite: SuiteId, is_late: bool = False
) -> TableState:
    is_kept = any(each.id == suite for each in project.suites)
    return _standing(project, suite, Present.of(history, suite), is_kept, is_late)


def states_of(history: History, project: Project, suites: Collection[SuiteId]) -> list[TableState]:
    presents, kept = Present.of_all(history, suites), {suite.id for suite in project.suites}
    return [_standing(project, s, presents.get(s), s in kept, False) for s in sorted(suites)]


def _standing(
    project: Project, suite: SuiteId, present: Present | None, is_kept: bool, is_late: bool
) -> TableState:
    source = project.sources.get(suite.source)
    schedule = source.schedule_of(suite.name) if source else None
    elsewhere = project.is_checked_elsewhere(suite)
    is_stale = present is not None and _good_until(present.as_of(elsewhere), schedule) < now()
    last = [present.checked, *[present.newest] * elsewhere] if present else []
    times = (each.checked_at for each in last if each and each.checks and not each.of_refused_load)
    # A broken sources.yml hides the suites, but removes none and brings none back.
    is_retired = not is_kept if project.sources else bool(present and present.is_retired)
    return TableState(suite, present, is_stale or is_late, is_retired, max(times, default=None))


def faults_of(project: Project, tables: Collection[TableState]) -> list[str]:
    checked = [each.present.checked for each in tables if each.present and each.present.checked]
    problems = [
        *all_problems(project),
        *problems_of_routes(project.root),
        *idle_rules(project, finders_of(project, KINDS), checked),
    ]
    faults = [str(each).removeprefix(f"{project.root}/") for each in problems]
    return faults if faults or project.sources else ["sources.yml names no source"]


def _good_until(as_of: dt.datetime, schedule: str | None) -> dt.datetime:
    if schedule:
        with suppress(DqError):
            return next_time(schedule, as_of + _ANY_ZONE) + _ANY_ZONE
    return as_of + _UNSCHEDULED_LIFE
