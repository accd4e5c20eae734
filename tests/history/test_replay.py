"""A history from before incidents gets those that it would have had."""

import datetime as dt
from dataclasses import replace

import sqlalchemy as sa
from pydantic import SecretStr

from dq.history import HistoryStore
from dq.history.alerts import sent_by_recipient
from dq.history.readings import ReadingHistory
from dq.history.trends import trends
from dq.model.results import Run, now
from tests.support import old_history
from tests.support.made_up import dated, result
from tests.support.on_call import T
from tests.support.running import record


def counting(day, status, bad, accepted):
    made = result(day, status, "accepting")
    return replace(
        made, checks=[replace(made.checks[0], unexpected_count=bad, accepted_count=accepted)]
    )


STORY = [
    *(result(380 + n, each) for n, each in enumerate(["pass", "warn", "fail", "error", "pass"])),
    result(386),
    replace(result(390, "error"), checks=[], error="it is down"),
    result(391, "fail"),
    replace(result(392, "fail"), of_refused_load=True),
    result(393, "fail"),
    *(dated(result(day, "fail", "daily")) for day in (395, 396)),
    replace(dated(result(394, "fail", "daily")), checked_at=result(397).checked_at),
    counting(370, "fail", 300, 0),
    counting(399, "fail", 303, 300),
]


def everything(history):
    return sorted(history.incidents.open() + history.incidents.ended(None, 99), key=str)


def test_the_migration_finds_what_recording_does(history_settings, sqlite, tmp_path):
    with HistoryStore(
        sqlite.settings.model_copy(update={"history_url": _url(tmp_path)})
    ).open() as new:
        record(new, STORY)
        expected, trend = everything(new), trends(new.connection)
    with old_history.at_revision(history_settings.history_url.get_secret_value(), "0007") as old:
        old_history.store(old, STORY)
        told = {"title": "db.t, c: not_null", "at": "2026-01-01 00:00:00"}
        old.execute(
            sa.text(
                "INSERT INTO alerts VALUES ('d', 'log', 'mine', 'c', :title, 'fail', :at, :at, 1)"
            ),
            told,
        )
    with HistoryStore(history_settings).open() as history:
        assert everything(history) == expected
        assert trends(history.connection) == trend
        (sent,) = sent_by_recipient(history, "d")["log"]
        incidents = history.connection.exec_driver_sql(
            "SELECT incident, table_name, trouble, ending FROM incident_history"
        ).all()
        checks = history.connection.exec_driver_sql(
            "SELECT check_title, status, figure FROM check_history "
            "WHERE table_name = 'accepting' ORDER BY checked_at"
        ).all()
    assert (sent.key, "t", "bad data", None) in incidents
    assert sorted((*each[1:3], each.ending or "") for each in incidents) == [
        ("accepting", "bad data", ""),
        ("accepting", "bad data", "accepted"),
        ("daily", "bad data", ""),
        ("t", "bad data", ""),
        ("t", "bad data", "recovered"),
        ("t", "could not check", "checked again"),
        ("t", "could not check", "recovered"),
        ("t", "load", ""),
    ]
    assert checks == [("c: not_null", "fail", 300), ("c: not_null", "fail", 3)]


def _url(folder):
    return SecretStr(f"sqlite:///{folder}/new.db")


def test_since_reaches_past_results_that_were_pruned(history_settings):
    kept, began = result(399, "fail"), result(300).checked_at
    with old_history.at_revision(history_settings.history_url.get_secret_value(), "0007") as old:
        old_history.store(
            old, [replace(kept, checks=[replace(kept.checks[0], failing_since=began)])]
        )
    with HistoryStore(history_settings).open() as history:
        assert [each.since for each in history.incidents.open()] == [began]


def test_a_level_that_steady_had_settled_on_stands(history_settings):
    days = [(100, 95)] * 10 + [(50, 95)] * 5 + [(50, 45)] * 2
    with old_history.at_revision(history_settings.history_url.get_secret_value(), "0013") as old:
        old.exec_driver_sql("INSERT INTO steady_checks VALUES (1, 'db', 't', 'c')")
        for n, (figure, low) in enumerate(days, 1):
            values = f"1, '2026-03-{n:02}', '01:00:00.000000', {n}, {figure}, {low}, {low + 10}"
            old.exec_driver_sql(f"INSERT INTO readings VALUES ({values})")
    with HistoryStore(history_settings).open() as history:
        past = ReadingHistory(history.connection, T).past("c", Run("r", dt.date(2026, 4, 1)), now())
    assert [(each.value, each.side) for each in past] == [(50, 0)] * 17
