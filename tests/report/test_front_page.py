"""The front page says what is broken and how things have gone, at a cost that doesn't grow."""

import datetime as dt
from dataclasses import replace

import pytest
import sqlalchemy as sa

from dq.history import HistoryStore
from dq.history.trends import Tally, trends
from dq.model.results import Snooze, now
from dq.project.folder import Project
from dq.report import pages
from dq.report.table_state import faults_of, table_states
from tests.support.made_up import dated, result
from tests.support.on_call import words
from tests.support.running import record

TODAY = 400


@pytest.fixture
def history(settings):
    with HistoryStore(settings).open() as opened:
        yield opened


def ago(days, status="pass", suite="t", table_owner=None, run_id=None, **check):
    table = result(TODAY - days, status, suite, run_id)
    return replace(table, owner=table_owner, checks=[replace(table.checks[0], **check)])


def front_page(sqlite, history):
    for suite in history.suites():
        sqlite.suite("columns: {c: [not_null]}", suite.name)
    return pages.front_page(history, table_states(history, Project.read(sqlite.root)), [])


def test_all_that_is_broken_is_listed_the_newest_first_and_today_is_never_folded(sqlite, history):
    down = replace(ago(2, "error", "down"), checks=[], error="it is down")
    carried = ago(5, "fail", "carried")
    record(
        history,
        [
            *(ago(9, "fail", f"old{n}") for n in range(3)),
            *(ago(0.5, "fail", f"today{n:02}") for n in range(22)),
            ago(0.5, "fail", "mended"),
            ago(0, "pass", "mended"),
            ago(0, "warn", "snoozed", "bob", snooze=Snooze(now().date(), "DATA-412")),
            down,
            carried,
            replace(ago(0, "fail", "carried"), checks=[carried.carry(carried.checks[0])]),
        ],
    )
    listed, _, ended = words(front_page(sqlite, history)).partition("Ended lately")
    shown, _, folded = listed.partition("5 older")
    assert shown.index("DATA-412") < shown.index("db.today00") < shown.index("db.today21")
    assert folded.index("it is down") < folded.index("db.carried") < folded.index("db.old0")
    assert f"Last seen {carried.checked_at:%Y-%m-%d}" in folded
    assert "db.mended" not in listed
    assert "Recovered c: not_null db.mended" in ended


def test_the_trend_compares_with_the_period_before_and_an_outage_is_no_pass(sqlite, history):
    statuses = {120: "fail", 50: "pass", 40: "pass", 10: "fail", 8: "fail", 7: "pass"}
    record(history, [ago(days, status, "t", "ann") for days, status in statuses.items()])
    record(history, [ago(1 + 1e-8, "error", "u"), ago(1, "pass", "u")])
    record(history, [replace(ago(0, "error", "u"), checks=[], error="it is down")])
    found = trends(history.connection)
    assert found["ann"].period(0) == (Tally(1, 3), [dt.timedelta(days=3)])
    assert found["ann"].period(1) == (Tally(2, 2), [dt.timedelta(days=70)])
    assert found[None].period(0).tally == Tally(2, 5)
    text = words(front_page(sqlite, history))
    assert "All 40% 100% 3 days 1 mended 70 days" in text
    assert f"{ago(8).checked_at.date()}: 0%, 0 of 1" in text


def test_a_recheck_of_an_old_day_invents_no_mend(history):
    record(history, [dated(ago(days, "fail")) for days in (5, 4, 3)])
    record(history, [replace(dated(ago(4, run_id="again")), checked_at=now())])
    assert trends(history.connection)[None].period(0) == (Tally(0, 3), [])


def test_its_queries_do_not_follow_the_tables_or_their_runs(sqlite, history):
    def queries_and_text():
        asked.clear()
        project = Project.read(sqlite.root)
        tables = table_states(history, project)
        page = pages.front_page(history, tables, faults_of(project, tables))
        return len(asked), words(page)

    asked = []
    sa.event.listen(history.connection, "before_execute", lambda *_: asked.append(1))
    for suite in "abc":
        sqlite.suite("columns: {c: [not_null]}", suite)
    sqlite.write("alerts.yml", "ann: {uri: x}")
    record(history, [ago(0, "fail", "a", "ann", new_count=1)])
    few, text = queries_and_text()
    assert "c: not_null db.a 1 bad row (1 new) Since" in text
    assert "alerts.yml:1: unknown key" in text
    record(history, [ago(days, "pass", suite) for suite in "bc" for days in range(25, 0, -1)])
    many, text = queries_and_text()
    assert few == many <= 9
    assert all(row in text for row in ("All 98%", "ann 0%", "No owner 100%"))
