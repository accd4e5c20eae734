import datetime as dt
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dq.model.results import Status, now
from dq.project.settings import Settings
from dq.runner import Runner
from tests.support.alert_servers import SLACK_TOKEN, smtp_server, webhook
from tests.support.servers import free_port

PEOPLE = "task_shop_people_checkpoint"
BREAK = "INSERT INTO people VALUES (1, 'a private name')"
HEAL = "DELETE FROM people WHERE name <> 'Ann'"


@pytest.fixture
def mailbox(workspace, monkeypatch):
    with smtp_server() as mailbox:
        monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", mailbox.connection)
        monkeypatch.setenv("DQ_ALERT_EMAIL", "data@example.com")
        yield mailbox


def test_a_failure_is_told_once_then_daily_then_when_it_recovers(workspace, slack, monkeypatch):
    workspace.run()
    assert slack.take() == []

    workspace.sql(BREAK)
    run = workspace.run()
    assert (run.state, run.tasks["alert"]) == ("failed", "success")
    began = workspace.results(run)["people"].broken[0].failing_since
    line = (
        f"Failing: shop.people, id: unique: 2 bad rows (2 new) (since {began:%Y-%m-%d %H:%M} UTC)"
    )
    first = slack.only_post()
    assert line in first
    assert "<http://airflow.test/plugin/data-quality/" in first
    assert "a private name" not in first

    workspace.run()
    assert slack.take() == []

    tomorrow = now() + dt.timedelta(hours=23, minutes=58)
    monkeypatch.setattr("dq.alerts.sending.now", lambda: tomorrow)
    workspace.run()
    assert line.replace("2 new", "2 known") in slack.only_post()

    workspace.sql(HEAL)
    assert workspace.run().state == "success"
    assert "Recovered: shop.people, id: unique" in slack.only_post()
    workspace.run()
    assert slack.take() == []


def test_owners_have_routes_and_only_those_who_ask_hear_warnings(workspace, slack, mailbox):
    workspace.write(
        "alerts.yml",
        """
        vets: {slack: "#vets", warnings: true}
        staff: {email: [a@example.com, b@example.com]}
        """,
    )
    warning = "{length: {min_value: 20, severity: warning}}"
    workspace.suite("pets", f"owner: vets\ncolumns: {{name: [{warning}]}}")
    workspace.suite("people", f"owner: staff\ncolumns: {{id: [unique], name: [{warning}]}}")
    workspace.sql(BREAK)
    workspace.run()

    ((channel, text),) = slack.take()
    assert (channel, "Warning: shop.pets" in text, "people" in text) == ("#vets", True, False)
    mails = mailbox.take()
    assert [recipients for recipients, _ in mails] == [["a@example.com"], ["b@example.com"]]
    assert mails[0][1]["Subject"] == "Data quality: 1 failing in shop_quality"
    assert "id: unique: 2 bad rows" in mails[0][1].get_body().get_content()

    workspace.suite("pets", "owner: vets\ncolumns: [")
    workspace.run()
    ((channel, text),) = slack.take()
    assert (channel, "Could not check: shop.pets" in text) == ("#vets", True)


def test_a_table_that_cannot_be_checked_is_told_in_other_words_and_is_no_recovery(workspace, slack):
    workspace.sql(BREAK)
    workspace.run()
    slack.take()

    workspace.sql("ALTER TABLE people RENAME TO away")
    workspace.run()
    text = slack.only_post()
    assert "Could not check: shop.people" in text
    assert "Failing" not in text
    assert "Recovered" not in text

    workspace.sql(f"ALTER TABLE away RENAME TO people; {HEAL}")
    workspace.run()
    assert "Recovered: shop.people, id: unique" in slack.only_post()


def test_a_task_that_timed_out_is_told_and_gets_an_error_result(workspace, slack):
    workspace.dag_file("""
        from datetime import timedelta
        from dq.airflow.dags import quality_dags
        quality_dags(default_args={"execution_timeout": timedelta(microseconds=1), "retries": 0})[
            0
        ].get_task("alert").execution_timeout = None
    """)
    run = workspace.run()
    assert run.state == "failed"
    assert "Could not check: shop.people" in slack.only_post()
    assert workspace.results(run)["people"].status is Status.ERROR


def test_a_problem_in_the_project_is_told_and_so_is_its_end(workspace, slack):
    workspace.write("expectations/stray.yml", "")
    workspace.run()
    assert "a suite belongs in the folder of its source" in slack.only_post()
    (workspace.root / "expectations/stray.yml").unlink()
    workspace.run()
    assert "Resolved" in slack.only_post()


def test_an_empty_table_recovers_when_it_has_rows(workspace, slack):
    workspace.sql("DELETE FROM people")
    workspace.run()
    assert "Failing: shop.people, has rows" in slack.only_post()
    workspace.sql("INSERT INTO people VALUES (1, 'Ann')")
    workspace.run()
    assert "Recovered: shop.people, has rows" in slack.only_post()


def test_deleting_a_failing_check_is_no_recovery(workspace, slack):
    workspace.sql(BREAK)
    workspace.run()
    slack.take()
    workspace.suite("people", "columns: {name: [not_null]}")
    workspace.run()
    assert "No longer checked: shop.people, id: unique" in slack.only_post()


def test_a_hundred_failures_with_odd_names_fit_and_stay_text(workspace, slack, mailbox):
    name = "<!channel> <b>x</b>\r\nBcc: other@example.com " + "&" * 300
    checks = [{"row_count": {"min_value": 9, "name": f"{n} {name}"}} for n in range(100)]
    workspace.suite("people", json.dumps({"checks": checks}))
    assert workspace.run().tasks["alert"] == "success"

    text = slack.only_post()
    assert "100 failing" in text
    assert "And 85 more" in text
    assert "&lt;!channel&gt;" in text
    assert "<!channel>" not in text
    ((recipients, mail),) = mailbox.take()
    assert (recipients, mail["Bcc"]) == (["data@example.com"], None)
    assert mail.get_body().get_content().count("&lt;b&gt;x") == 100


def test_a_failed_delivery_is_retried_is_red_and_stops_no_other(
    workspace, slack, mailbox, read_log
):
    workspace.sql(BREAK)
    slack.refusals_left = 3
    run = workspace.run()
    assert (run.tasks["alert"], run.tries["alert"]) == ("failed", 3)
    assert (len(slack.take()), len(mailbox.take())) == (0, 1)
    assert SLACK_TOKEN not in read_log()

    slack.refusals_left = 1
    run = workspace.run()
    assert (run.tasks["alert"], run.tries["alert"]) == ("success", 2)
    assert (len(slack.take()), len(mailbox.take())) == (1, 0)


def test_a_rate_limited_post_waits_as_long_as_slack_asks(workspace, slack):
    workspace.sql(BREAK)
    slack.retry_after = 2
    run = workspace.run()
    assert (run.tasks["alert"], run.tries["alert"], slack.rate_limited) == ("success", 1, 1)
    assert "Failing: shop.people" in slack.only_post()


def test_an_undelivered_recovery_makes_a_red_run(workspace, slack):
    workspace.sql(BREAK)
    workspace.run()
    workspace.sql(HEAL)
    slack.refusals_left = 3
    run = workspace.run()
    assert (run.state, run.tasks[PEOPLE]) == ("failed", "success")


def test_broken_routes_are_told_on_the_default_route(workspace, slack):
    workspace.write("alerts.yml", "staff:\n  slack: #staff\n")
    workspace.suite("people", "owner: staff\ncolumns: {id: [unique]}")
    workspace.sql(BREAK)
    assert workspace.run().tasks["alert"] == "failed"
    text = slack.only_post()
    assert "alerts.yml:2: slack: it has no value" in text
    assert "Failing: shop.people" in text


def test_a_history_that_is_down_is_still_told(workspace, slack, monkeypatch):
    workspace.write("a-file", "not a database, though long enough to be taken for one")
    monkeypatch.setenv("DQ_HISTORY_URL", f"sqlite:///{workspace.root}/a-file")
    run = workspace.run()
    assert (run.state, run.tasks["alert"]) == ("failed", "failed")
    assert "Could not check: shop.people" in slack.take()[0][1]


def test_with_no_channel_the_message_goes_to_the_log(workspace, read_log):
    workspace.sql(BREAK)
    workspace.run()
    assert "Failing: shop.people, id: unique: 2 bad rows" in read_log()


def test_a_trial_alert_reaches_every_route_and_names_the_one_that_fails(workspace, slack, mailbox):
    workspace.write("alerts.yml", "vets: {slack: '#vets'}")
    slack.refusals_left = 1
    command = [sys.executable, "-m", "dq.airflow.alerts"]
    trial = subprocess.run(command, capture_output=True, text=True, cwd=workspace.root)
    assert trial.returncode == 1
    assert "the alert to slack #data was not delivered" in trial.stderr
    assert [channel for channel, _ in slack.take()] == ["#vets"]
    assert len(mailbox.take()) == 1


def test_a_url_hears_of_a_run_and_a_trial_and_only_the_run_beats(workspace, monkeypatch):
    with webhook() as hook:
        monkeypatch.setenv("DQ_ALERT_URL", f"json://{hook.place}/secret")
        monkeypatch.setenv("DQ_HEARTBEAT_URL", f"http://{hook.place}/beat")
        workspace.sql(BREAK)
        assert workspace.run().tasks["alert"] == "success"
        command = [sys.executable, "-m", "dq.airflow.alerts"]
        trial = subprocess.run(command, capture_output=True, text=True, cwd=workspace.root)
    assert [post["type"] for post in hook.posts] == ["failure", "info"]
    assert hook.beats == ["/beat"]
    assert "Sent to url json://" in trial.stdout
    assert "secret" not in trial.stdout + trial.stderr


def test_the_command_reaches_slack_where_airflow_is_installed(workspace, slack):
    workspace.sql(BREAK)
    command = [Path(sys.executable).with_name("dq"), "check", "--alert", "--format", "json"]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=workspace.root)
    assert (ended.returncode, json.loads(ended.stdout)["errors"]) == (1, [])
    assert "1 failing in dq check" in slack.only_post()


SQL_CHECK = """
from airflow.providers.common.sql.operators.sql import SQLColumnCheckOperator
from airflow.sdk import DAG
from dq.airflow.alerts import alert_on

with DAG("sql"):
    mapping = {"n": {"null_check": {"equal_to": 0}, "max": {"leq_to": 9}}}
    check = SQLColumnCheckOperator(task_id="small", conn_id="db", table="t", column_mapping=mapping)
    alert_on(check)
"""


def test_a_sql_check_operator_tells_bad_data_from_a_lost_connection(
    workspace, slack, mariadb, monkeypatch
):
    workspace.dag_file(SQL_CHECK)
    mariadb.sql("CREATE TABLE t AS SELECT 987654321 AS n")
    monkeypatch.setenv("AIRFLOW_CONN_DB", mariadb.connection())
    assert workspace.run("sql").state == "failed"
    text = slack.only_post()
    assert "Failing: task small: n.max: not as expected" in text
    assert "987654321" not in text

    monkeypatch.setenv("AIRFLOW_CONN_DB", mariadb.connection(port=free_port()))
    assert workspace.run("sql").state == "failed"
    assert "Could not check: task small" in slack.only_post()

    monkeypatch.setenv("AIRFLOW_CONN_DB", mariadb.connection())
    mariadb.sql("UPDATE t SET n = 1")
    assert workspace.run("sql").state == "success"
    assert "Recovered: task small" in slack.only_post()


LOADING = """
from airflow.sdk import DAG
from dq.airflow.alerts import alert_on
from dq.airflow.loading import LoadFileOperator

with DAG("load"):
    alert_on(LoadFileOperator(task_id="load", source="shop", suite="people", filepath="in/f.csv"))
"""


def test_a_refused_file_is_told_to_both_owners_and_not_again_once_a_good_one_came(
    workspace, slack, monkeypatch
):
    from dq.airflow.alerts.tasks import Ended, alert
    from dq.airflow.loading import LoadFileOperator

    monkeypatch.setattr("dq.load.inbox.Inbox.is_ready", lambda *_: True)
    workspace.dag_file(LOADING)
    workspace.write("alerts.yml", "ann: {slack: '#ann'}")
    workspace.suite("people", "columns: {id: [unique: {owner: ann}]}")
    workspace.write("in/f.csv", "id,name\n1,a\n1,b\n")
    refused = workspace.results(workspace.run("load"))["people"]
    told = dict(slack.take())
    assert all("the file was refused; id: unique" in told[each] for each in ("#data", "#ann"))
    workspace.write("in/f.csv", "id,name\n1,a\n")
    workspace.run("load")
    assert ["Recovered" in text for _, text in slack.take()] == [True, True]

    cleared = LoadFileOperator(task_id="load", source="shop", suite="people", filepath="in/f.csv")
    assert alert(Runner(Settings.from_env(), refused.run), [Ended(cleared, "failed", None)]) == []
    assert slack.take() == []


def test_each_try_links_to_its_own_result(workspace, read_log):
    workspace.write("sources.yml", f"shop: {{url: 'mysql://dq@127.0.0.1:{free_port()}/shop'}}")
    run = workspace.run()
    pages = set(re.findall(r"Report: \S+/validations/shop/people/(\S+?html)", read_log()))
    assert len(pages) == run.tries[PEOPLE] > 1
