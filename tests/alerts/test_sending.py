"""The policy of alerts, with no Airflow."""

from dataclasses import replace

import pytest

from dq.alerts.observations import Outcome, of_load, of_table
from dq.alerts.sending import send_alerts
from dq.model.results import Snooze, Status, now
from tests.support.made_up import result


@pytest.fixture
def run(sqlite, monkeypatch):
    monkeypatch.setenv("DQ_ALERT_SLACK", "#a, #b")

    def run(table, scope="nightly", down=None):
        """The headline that each channel got, and the faults."""
        heard = {}

        def deliver(recipient, message):
            if recipient.address == down:
                raise ConnectionError("it is down")
            heard[recipient.address] = message.headline.removeprefix("Data quality: ")

        outcome = Outcome()
        outcome.add(*of_table(table, "t", ""))
        return heard, send_alerts(sqlite.runner(), scope, outcome, "", deliver)

    return run


def test_a_failure_and_its_recovery_are_each_sent_once_in_a_scope(run):
    assert run(result(0, "fail")) == (dict.fromkeys(["#a", "#b"], "1 failing in nightly"), [])
    assert run(result(1, "fail")) == ({}, [])
    assert run(result(1, "fail"), scope="other")[0]["#a"] == "1 failing in other"
    assert run(result(2))[0]["#a"] == "1 recovered in nightly"
    assert run(result(3)) == ({}, [])


def test_a_channel_that_is_down_stops_no_other_and_hears_the_next_time(run):
    heard, faults = run(result(0, "fail"), down="#a")
    assert (list(heard), faults) == (
        ["#b"],
        ["the alert to slack #a was not delivered: it is down"],
    )
    assert list(run(result(1, "fail"))[0]) == ["#a"]


def test_a_wrong_default_route_is_named_and_spares_the_owners(run, sqlite, monkeypatch):
    monkeypatch.setenv("DQ_ALERT_EMAIL", "nobody")
    sqlite.write("alerts.yml", "ann: {slack: '#ann'}")
    heard, faults = run(replace(result(0, "fail"), owner="ann"))
    assert list(heard) == ["#ann"]
    assert faults == ["the setting DQ_ALERT_EMAIL is wrong: 'nobody' is not a plain email address"]


def failing(**changes):
    table = result(0, changes.get("status", "fail"))
    return replace(table, checks=[replace(table.checks[0], **changes)])


def test_a_failing_check_alerts_again_when_its_unaccepted_rows_have_doubled(run):
    counts = [(10, 0), (19, 0), (25, 6), (20, 0), (39, 0), (40, 0)]
    heard = [run(failing(unexpected_count=bad, accepted_count=ok))[0] for bad, ok in counts]
    assert list(map(bool, heard)) == [True, False, False, True, False, True]


def test_a_snoozed_check_neither_warns_nor_recovers(run, monkeypatch):
    monkeypatch.setenv("DQ_ALERT_WARNINGS", "true")
    snoozed = failing(status=Status.WARN, snooze=Snooze(now().date(), "ticket 7"))
    assert run(failing())[0]
    assert run(snoozed) == ({}, [])
    assert run(result(2))[0]["#a"] == "1 recovered in nightly"
    assert [each.status for each in of_load(snoozed, "t", "")] == ["pass"]


def test_a_checks_owner_hears_of_a_file_that_it_refused():
    told = of_load(replace(failing(owner="ann"), owner="bob"), "t", "")
    assert [(each.owner, each.status) for each in told] == [("bob", "fail"), ("ann", "fail")]
