import os
from functools import partial

import pytest

from dq.load import Inbox
from dq.model.results import Status, now
from tests.support.servers import free_port

DAG_FILE = """
from datetime import timedelta
from airflow.sdk import DAG
from dq.airflow.alerts import alert_on
from dq.airflow.loading import LoadFileOperator, WholeFileSensor

with DAG("load", default_args={"filepath": "inbox/p.csv", "retry_delay": timedelta(0)}):
    wait = WholeFileSensor(task_id="wait", timeout=0, soft_fail=True)
    alert_on(wait >> LoadFileOperator(task_id="load", source="shop", suite="people"))
"""
GOOD, BAD = "id,name\n2,Bo\n3,Cy\n", "id,name\n2,Bo\n2,a private name\n"


@pytest.fixture
def drop(workspace):
    workspace.dag_file(DAG_FILE)
    workspace.sql("DROP TABLE people; CREATE TABLE people (id INTEGER, name TEXT)")

    def drop(text):
        workspace.write("inbox/p.csv", text)
        os.utime(workspace.root / "inbox/p.csv", (0, 0))

    return drop


def test_a_good_file_is_loaded_once(workspace, drop):
    drop(GOOD)
    run = workspace.run("load")
    assert (run.state, run.events["shop.people"]["row_count"]) == ("success", 2)

    run = workspace.run("load")
    assert (run.state, run.tasks["load"]) == ("success", "skipped")
    assert not run.events
    assert not workspace.results(run)


def test_a_file_that_is_being_written_is_not_taken(workspace, drop, monkeypatch):
    drop(GOOD)
    monkeypatch.setattr("dq.airflow.loading.Inbox", partial(Inbox, quiet_seconds=3600))
    (workspace.root / "inbox/p.csv").touch()
    assert workspace.run("load").tasks["wait"] == "skipped"


def test_each_refused_file_is_told_and_so_is_the_next_good_one(workspace, drop, slack, read_log):
    for content in (BAD, BAD + "4,Di\n"):
        drop(content)
        run = workspace.run("load")
        assert (run.state, run.tries["load"], run.events) == ("failed", 1, {})
        text = slack.only_post()
        assert "Failing: shop.people, load at" in text
        assert "the file was refused; id: unique: 2 bad rows" in text
        assert "a private name" not in text + read_log()

    assert workspace.run("load").tasks["load"] == "skipped"
    assert slack.take() == []
    drop(GOOD)
    workspace.run("load")
    assert "Recovered: shop.people" in slack.only_post()


@pytest.mark.parametrize(("content", "state"), [(GOOD, "success"), (BAD, "failed")])
def test_a_run_that_is_cleared_is_green_only_if_it_loaded(workspace, drop, content, state):
    drop(content)
    moment = now()
    runs = [workspace.run("load", logical_date=moment, run_after=moment) for _ in range(2)]
    assert runs[0].run_id == runs[1].run_id
    assert [run.state for run in runs] == [state, state]


@pytest.mark.parametrize(("content", "state"), [(GOOD, "success"), (BAD, "failed")])
def test_a_try_that_dies_after_moving_the_file_still_counts(
    workspace, drop, monkeypatch, content, state
):
    drop(content)
    monkeypatch.setattr("dq.load.Load.summary", lambda _: 1 / 0)
    run = workspace.run("load")
    assert (run.state, run.tries["load"], bool(run.events)) == (state, 2, state == "success")


def test_a_database_that_is_down_leaves_the_file_for_the_next_run(workspace, drop, slack):
    drop(GOOD)
    workspace.write("sources.yml", f"shop: {{url: 'mysql://dq@127.0.0.1:{free_port()}/shop'}}")
    run = workspace.run("load")
    assert (run.state, run.tries["load"]) == ("failed", 3)
    assert workspace.results(run)["people"].status is Status.ERROR
    assert "Could not check: shop.people" in slack.only_post()
    assert (workspace.root / "inbox/p.csv").read_text() == GOOD
