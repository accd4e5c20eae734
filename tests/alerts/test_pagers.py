"""Each incident opens one in the paging service, and closes it however it ends."""

import math

import pytest

from dq.alerts.message import Line, Message
from dq.alerts.sending import send_trial
from dq.project.routes import DefaultRoute
from tests.support import alert_servers
from tests.support.alert_servers import PAGER_KEY

URLS = {
    "pagerduty": f"pagerduty://routing@{PAGER_KEY}",
    "pagerduty with a key of its own": f"pagerduty://routing@{PAGER_KEY}?action=map&dedup=all",
    "opsgenie": f"opsgenie://{PAGER_KEY}?region=eu",
    "jira": f"jira://{PAGER_KEY}",
    "splunk": f"splunk://routing@{PAGER_KEY}",
}


@pytest.fixture(params=URLS)
def pager(request, sqlite, monkeypatch):
    monkeypatch.setenv("DQ_ALERT_URL", URLS[request.param])
    sqlite.table("a INT, b INT, c INT", [(None, None, None)])
    sqlite.suite("columns: {a: [not_null], b: [not_null], c: [not_null]}")
    with alert_servers.pager(monkeypatch) as server:
        yield server


def test_each_incident_pages_once_and_ends_alone(sqlite, on_call, pager):
    def still_open():
        on_call.run()
        assert on_call.faults == []
        return sorted(text.partition("db.t, ")[2][0] for text in pager.open.values())

    assert still_open() == ["a", "b", "c"]
    assert all(f"#incident-{key.removeprefix('dq-')}" in text for key, text in pager.open.items())
    sqlite.sql("INSERT INTO t SELECT * FROM t")
    assert still_open() == ["a", "b", "c"]
    sqlite.sql("UPDATE t SET a = 1")
    assert still_open() == ["b", "c"]
    on_call.accept("--check", "b: not_null")
    assert still_open() == ["c"]
    sqlite.suite("columns: {c: [not_null: {severity: warning}]}")
    assert (still_open(), pager.pages) == ([], 3)


def test_what_the_service_refused_is_sent_the_next_time(sqlite, on_call, pager):
    def after(calls):
        pager.calls_left = calls
        on_call.run()
        assert PAGER_KEY not in "".join(on_call.faults)
        return len(pager.open), ["429" in fault for fault in on_call.faults]

    assert [after(1), after(2)] == [(1, [True]), (3, [])]
    sqlite.sql("UPDATE t SET a = 1, b = 1, c = 1")
    assert [after(2), after(math.inf)] == [(1, [True]), (0, [])]


def test_a_database_that_is_down_pages_once_for_all_its_tables(sqlite, on_call, pager):
    for name in "tuv":
        sqlite.suite("table: t\nchecks: [row_count: 1]", name)
    away = sqlite.path.rename(sqlite.path.with_name("away"))
    on_call.run()
    (text,) = pager.open.values()
    assert "And 2 more like it" in text
    away.rename(sqlite.path)
    on_call.run(None, "db.t")
    assert len(pager.open) == 1
    on_call.run()
    assert (pager.open, pager.pages) == ({}, 1)


def test_a_trial_pages_and_leaves_nothing_open(pager):
    (recipient,) = DefaultRoute.from_env().recipients
    send_trial(recipient, Message("A trial", [Line("Trial", "all is well")], ""), None)
    assert (pager.open, pager.pages) == ({}, 1)
