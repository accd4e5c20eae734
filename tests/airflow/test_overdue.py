import datetime as dt
from dataclasses import replace

import pytest

from dq.history import HistoryStore
from dq.model.names import SuiteId
from dq.model.results import Run, Status, TableResult
from dq.project.folder import Project
from dq.project.settings import Settings
from tests.support.running import record

PEOPLE = SuiteId("shop", "people")
MONDAY_NOON = dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)


@pytest.mark.parametrize(
    ("source", "hours_later", "late"),
    [
        ("{url: x, schedule: '@daily'}", 12.9, False),
        ("{url: x, schedule: '@daily'}", 13.1, True),
        ("{url: x, schedule: '0 6 * * fri'}", 72, False),
        ("{url: x, schedule: '0 6 * * fri'}", 96, True),
        ("{url: x}", 1000, False),
        ("{url: x, schedule: dayly}", 24, True),
        ("{url: x, checked_elsewhere: {people: '@daily'}}", 13.1, True),
        ("{url: x, schedule: '@hourly', checked_elsewhere: {people: '@daily'}}", 12.9, False),
        ("{url: x, schedule: '@daily', checked_elsewhere: {people: null}}", 1000, False),
        ("[broken", 24, True),
    ],
)
def test_a_table_is_overdue_an_hour_after_a_missed_run(workspace, source, hours_later, late):
    from dq.airflow.overdue import overdue

    workspace.write("sources.yml", f"shop: {source}")
    result = TableResult.unchecked(PEOPLE, Run.by_hand(), "")
    with HistoryStore(Settings.from_env()).open() as history:
        record(history, [replace(result, status=Status.PASS, error=None, checked_at=MONDAY_NOON)])
        now = MONDAY_NOON + dt.timedelta(hours=hours_later)
        assert overdue(Project.read(workspace.root), history, now) == ({PEOPLE} if late else set())
