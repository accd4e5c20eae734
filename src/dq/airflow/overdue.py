"""Finds the tables that should have been checked by now."""

import datetime as dt

from airflow.settings import TIMEZONE

from dq.history import History, Present
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.project.folder import Project
from dq.project.schedule import FALLBACK_SCHEDULE, next_time

# Time for a run to wait its turn, to retry and to finish.
GRACE = dt.timedelta(hours=1)


def overdue(
    project: Project, history: History, now: dt.datetime, only: SuiteId | None = None
) -> set[SuiteId]:
    presents = {only: Present.of(history, only)} if only else Present.of_all(history)

    def last_result(suite: SuiteId) -> dt.datetime | None:
        present = presents.get(suite)
        return present.as_of(project.is_checked_elsewhere(suite)) if present else None

    def missed(schedule: str | None, since: dt.datetime | None) -> bool:
        if schedule is None or since is None:
            return False
        try:
            return next_time(schedule, since.astimezone(TIMEZONE)) + GRACE < now
        except DqError:
            return missed(FALLBACK_SCHEDULE, since)

    if project.problems and not project.sources:
        # sources.yml is broken, so nothing is being checked.
        return {each for each in presents if missed(FALLBACK_SCHEDULE, last_result(each))}
    return {
        suite.id
        for suite in project.suites
        if only in {None, suite.id}
        and missed(
            project.sources[suite.source].schedule_of(suite.name),
            last_result(suite.id) or dt.datetime.fromtimestamp(suite.path.lstat().st_mtime, dt.UTC),
        )
    }
