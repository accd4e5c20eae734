"""The front page says what is new and how things have gone, at a cost that doesn't grow."""

import datetime as dt
import re
from dataclasses import replace

import pytest
import sqlalchemy as sa

from dq.history import HistoryStore, Present, database
from dq.history.trends import Trend, trends
from dq.model.results import Snooze, now
from dq.project.folder import Project
from dq.report import pages
from dq.report.news import news_of
from dq.report.table_state import faults_of, table_states
from tests.support import old_history
from tests.support.made_up import result
from tests.support.running import record

TODAY, DAY = 400, 86_400


@pytest.fixture
def history(settings):
    with HistoryStore(settings).open() as opened:
        yield opened


def ago(days, status="pass", suite="t", table_owner=None, **check):
    table = result(TODAY - days, status, suite)
    return replace(table, owner=table_owner, checks=[replace(table.checks[0], **check)])


def test_what_got_worse_within_a_day_is_new_until_it_is_mended(history):
    snooze = Snooze(now().date(), "known")
    down = replace(ago(0.1, "error", "down"), checks=[], error="it is down")
    record(
        history,
        [
            *(ago(3, "fail", suite) for suite in ("old", "grown")),
            ago(0, "fail", "old"),
            ago(0.5, "fail", "grown", unexpected_count=303, new_count=3),
            ago(0, "fail", "grown", unexpected_count=303, new_count=0, owner="ann"),
            ago(0.5, "fail", "mended"),
            ago(0, "pass", "mended"),
            ago(0, "warn", "broke", "bob"),
            ago(0, "warn", "snoozed", snooze=snooze),
            down,
        ],
    )
    news = news_of(history, list(Present.of_all(history).values()))
    assert [(each.result.suite, each.new_rows, each.owner) for each in news] == [
        ("grown", 3, "ann"),
        ("down", 0, None),
        ("broke", 0, "bob"),
    ]
    assert news[0].since == ago(3).checked_at


def test_the_trend_counts_each_day_once_and_the_migration_finds_the_same(history, tmp_path):
    statuses = {120: "fail", 60: "pass", 10: "fail", 8: "fail", 7: "pass"}
    record(history, [ago(days, status, "t", "ann") for days, status in statuses.items()])
    record(history, [ago(1 + 1e-8, "error", "u"), ago(1, "pass", "u")])
    expected = trends(history.connection)
    assert expected["ann"] == {
        30: Trend(1, 3, [3 * DAY]),
        90: Trend(2, 4, expected["ann"][90].mends),
    }
    assert sorted(expected["ann"][90].mends) == [3 * DAY, 60 * DAY]
    assert expected[None][30] == Trend(2, 4, [3 * DAY])

    url = f"sqlite:///{tmp_path}/old.db"
    with old_history.at_revision(url, "0007") as connection:
        old_history.store(connection, history.results()[::-1])
    with database.Database(url).connect() as connection:
        migrated = trends(connection)
    for owner, spans in expected.items():
        for span, trend in spans.items():
            found = migrated[owner][span]
            assert (found.passed, found.checked) == (trend.passed, trend.checked)
            assert found.time_to_mend == trend.time_to_mend


def test_a_backfill_corrects_the_time_to_mend_and_is_no_news(history):
    def backfill(days, status):
        record(history, [replace(ago(days, status), checked_at=now(), dated=True)])
        return round(trends(history.connection)[None][30].time_to_mend / dt.timedelta(days=1))

    record(history, [replace(ago(d, s), dated=True) for d, s in [(5, "fail"), (3, "fail")]])
    assert backfill(4, "pass") == 1
    assert backfill(9, "fail") == 5
    assert news_of(history, list(Present.of_all(history).values())) == []


def test_its_queries_do_not_follow_the_tables_or_their_runs(sqlite, history):
    def queries_and_text():
        asked.clear()
        project = Project.read(sqlite.root)
        tables = table_states(history, project)
        page = pages.front_page(history, tables, faults_of(project, tables))
        return len(asked), " ".join(re.sub("<[^>]+>", " ", page).split())

    asked = []
    sa.event.listen(history.connection, "before_execute", lambda *_: asked.append(1))
    for suite in "abc":
        sqlite.suite("columns: {c: [not_null]}", suite)
    sqlite.write("alerts.yml", "ann: {uri: x}")
    record(history, [ago(0, "fail", "a", "ann", new_count=1)])
    few, text = queries_and_text()
    assert "c: not_null db.a 1 new row of 1 bad row Broken since" in text
    assert "alerts.yml:1: unknown key" in text
    record(history, [ago(days, "pass", suite) for suite in "bc" for days in range(25, 0, -1)])
    many, text = queries_and_text()
    assert few == many <= 9
    assert all(row in text for row in ("All 98% 98%", "ann 0% 0%", "No owner 100% 100%"))
