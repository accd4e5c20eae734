"""`same_as` in Airflow, with a copy that is an Airflow connection and has no suites."""

import datetime as dt
import json
import subprocess
import sys
from pathlib import Path

import pytest

from dq.history import HistoryStore
from dq.model.results import now
from dq.project.folder import Project
from dq.project.settings import Settings

PEOPLE = "task_shop_people_checkpoint"


@pytest.fixture(autouse=True)
def replica(workspace, mariadb, monkeypatch):
    shop = f"{{url: 'sqlite:///{workspace.root}/shop.db', schedule: '@daily'}}"
    workspace.write("sources.yml", f"replica: {{conn_id: mine, schedule: '@hourly'}}\nshop: {shop}")
    for table in ("people", "pets"):
        mariadb.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY) SELECT 1 AS id, 'Ann' AS name")
        workspace.suite(table, f"checks: [same_as: {{to: replica.{table}, lag: 0}}]")
    monkeypatch.setenv("AIRFLOW_CONN_MINE", mariadb.connection())
    return mariadb


def test_a_difference_fails_the_task_and_is_told(workspace, replica, slack):
    assert set(workspace.dags()) == {"shop_quality"}
    assert set(workspace.run().events) == {"shop.people", "shop.pets"}
    assert slack.take() == []
    (front,) = workspace.root.glob("uncommitted/data_docs/*/index.html")
    assert "replica" not in front.read_text()

    replica.sql("UPDATE people SET name = 'ANN'")
    run = workspace.run()
    assert (run.state, run.tries[PEOPLE], set(run.events)) == ("failed", 1, {"shop.pets"})
    told = slack.only_post()
    assert "Failing: shop.people" in told
    assert "same as replica.people" in told
    assert "ANN" not in told


def test_a_refused_login_is_tried_by_one_task_of_a_run(workspace, replica, monkeypatch, slack):
    def refused():
        return int(replica.sql("SHOW GLOBAL STATUS LIKE 'Access_denied_errors'")[0][1])

    monkeypatch.setenv("AIRFLOW_CONN_MINE", replica.connection(password="wrong-one"))
    before, run = refused(), workspace.run()
    assert (run.state, run.events, refused() - before) == ("failed", {}, 1)
    told = slack.only_post()
    assert ("Access denied" in told, "wrong-one" in told) == (True, False)


def test_a_missing_connection_is_retried_and_named(workspace, monkeypatch, slack):
    monkeypatch.delenv("AIRFLOW_CONN_MINE")
    run = workspace.run()
    assert (run.state, run.tries[PEOPLE]) == ("failed", 3)
    assert "the conn_id 'mine' of source replica" in slack.only_post()


def test_its_schedule_makes_nothing_overdue(workspace):
    from dq.airflow.overdue import overdue

    with HistoryStore(Settings.from_env()).open() as history:
        late = overdue(Project.read(workspace.root), history, now() + dt.timedelta(2))
    assert set(map(str, late)) == {"shop.people", "shop.pets"}


def test_make_run_passes_over_it(workspace):
    from scripts.run_dag import dag_of

    assert dag_of("") == "shop_quality"
    with pytest.raises(SystemExit, match="only compared with"):
        dag_of("replica")


def test_it_counts_for_no_coverage_until_it_is_profiled(workspace):
    def dq(*arguments):
        command = [Path(sys.executable).with_name("dq"), *arguments]
        return subprocess.run(command, cwd=workspace.root, capture_output=True, check=True).stdout

    covered = json.loads(dq("coverage", "--format=json"))
    assert ({table["source"] for table in covered["tables"]}, covered["percent"]) == ({"shop"}, 100)
    dq("profile", "replica.pets")
    assert set(workspace.dags()) == {"shop_quality", "replica_quality"}
