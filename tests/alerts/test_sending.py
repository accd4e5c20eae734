"""The policy of alerts, with no Airflow."""

import datetime as dt

import pytest

from dq.model.results import now
from tests.support.alert_servers import webhook


@pytest.fixture(autouse=True)
def failing(sqlite):
    sqlite.suite("columns: {c: [not_null]}")


def test_a_failure_and_its_recovery_are_each_sent_once(sqlite, on_call):
    assert [on_call.run(), on_call.run()] == [["Failing"], []]
    sqlite.sql("UPDATE t SET c = 'a'")
    assert [on_call.run(), on_call.run()] == [["Recovered"], []]


def test_an_ending_that_a_run_with_no_alert_saw_is_still_told(sqlite, on_call):
    on_call.run()
    sqlite.sql("UPDATE t SET c = 'a'")
    sqlite.check_all(record=True)
    sqlite.sql("UPDATE t SET c = NULL")
    assert on_call.run() == ["Failing", "Recovered"]


def test_a_channel_that_is_down_stops_no_other_and_hears_the_next_time(on_call, monkeypatch):
    monkeypatch.setenv("DQ_ALERT_SLACK", "#a, #b")
    on_call.down = "#a"
    on_call.run()
    assert list(on_call.heard) == ["#b"]
    assert on_call.faults == ["the alert to slack #a was not delivered: it is down"]
    on_call.down = None
    on_call.run()
    assert list(on_call.heard) == ["#a"]


def test_a_wrong_default_route_is_named_and_spares_the_owners(sqlite, on_call, monkeypatch):
    monkeypatch.setenv("DQ_ALERT_EMAIL", "nobody")
    sqlite.write("alerts.yml", "ann: {slack: '#ann'}")
    sqlite.suite("owner: ann\ncolumns: {c: [not_null]}")
    on_call.run()
    assert list(on_call.heard) == ["#ann"]
    assert on_call.faults == [
        "the setting DQ_ALERT_EMAIL is wrong: 'nobody' is not a plain email address"
    ]


def test_a_new_owner_is_told_and_so_is_the_old_one(sqlite, on_call):
    sqlite.write("alerts.yml", "ann: {slack: '#ann'}")
    on_call.run()
    sqlite.suite("columns: {c: [not_null: {owner: ann}]}")
    assert on_call.run() == ["No longer sent here"]
    assert on_call.heard["#ann"].lines[0].label == "Failing"
    assert "Owner: ann" in on_call.table_page()


def test_a_failing_check_alerts_again_when_its_rows_have_doubled(sqlite, on_call):
    def heard(count):
        sqlite.table("c TEXT", [None] * count)
        return bool(on_call.run())

    assert list(map(heard, [10, 19, 20, 39, 40])) == [True, False, True, False, True]


def test_a_snoozed_check_neither_warns_nor_recovers(sqlite, on_call, monkeypatch):
    monkeypatch.setenv("DQ_ALERT_WARNINGS", "true")
    on_call.run()
    sqlite.suite("columns: {c: [not_null: {snooze: {until: 2999-01-01, reason: soon}}]}")
    assert on_call.run() == []
    sqlite.sql("UPDATE t SET c = 'a'")
    assert on_call.run() == ["Recovered"]


def test_news_comes_before_the_reminders_and_each_line_leads_to_its_incident(
    sqlite, on_call, monkeypatch
):
    def suite(*names):
        sqlite.suite({"checks": [{"row_count": {"min_value": 9, "name": name}} for name in names]})

    old = [f"old {n}" for n in range(55)]
    with webhook() as hook:
        monkeypatch.setenv("DQ_ALERT_URL", f"json://{hook.place}")
        suite(*old)
        on_call.run()
        suite(*old, "the new one")
        monkeypatch.setattr("dq.alerts.sending.now", lambda: now() + dt.timedelta(days=1))
        on_call.run()
    post = hook.posts[-1]
    assert post["title"] == "Data quality: 56 failing (1 new) in dq check"
    *lines, rest = post["message"].splitlines()
    assert lines[0].startswith("Failing: db.t, the new one")
    assert "of 56 in all" in rest
    page = (sqlite.settings.site_dir / "tables/db/t/index.html").read_text()
    anchors = {line.partition("/tables/db/t/index.html#")[2] for line in lines}
    assert len(anchors) == len(lines)
    assert all(f'id="{anchor}"' in page for anchor in anchors)


def test_a_site_that_is_down_is_not_a_table_that_could_not_be_checked(sqlite, on_call):
    sqlite.write("uncommitted/data_docs", "a file in the folder's place")
    assert on_call.run() == ["Could not publish", "Failing"]
    (sqlite.root / "uncommitted/data_docs").unlink()
    assert on_call.run() == ["Resolved", "Failing"]
