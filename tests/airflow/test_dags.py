import datetime as dt
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dq.model.results import Status
from tests.support.servers import free_port

PROJECT = Path(__file__).parents[2]
PEOPLE, PETS = "task_shop_people_checkpoint", "task_shop_pets_checkpoint"

PARSE = """
import sys
from airflow.dag_processing.dagbag import DagBag
from airflow.plugins_manager import get_plugin_info

def refuse(event, arguments):
    if event in {"socket.connect", "sqlite3.connect"}:
        raise RuntimeError(f"parsing opened a connection: {arguments}")

sys.addaudithook(refuse)
bag = DagBag(sys.argv[1])
assert not bag.import_errors, bag.import_errors
assert "data_quality" in [plugin["name"] for plugin in get_plugin_info()]
assert "great_expectations" not in sys.modules
for dag in bag.dags.values():
    assert not [task.problem for task in dag.tasks if hasattr(task, "problem")]
"""


def test_parsing_the_projects_dags_imports_no_gx_and_opens_no_connection(tmp_path):
    parsed = subprocess.run(
        [sys.executable, "-c", PARSE, PROJECT / "airflow/dags"],
        env=os.environ | {"GE_ROOT_DIR": str(PROJECT / "great_expectations")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert parsed.returncode == 0, parsed.stderr


def test_good_data_and_warnings_make_a_green_run(workspace):
    workspace.suite("pets", "columns: {name: [{length: {min_value: 9, severity: warning}}]}")
    run = workspace.run()
    assert run.state == "success"
    statuses = {name: result.status for name, result in workspace.results(run).items()}
    assert statuses == {"people": Status.PASS, "pets": Status.WARN}
    day = workspace.results(run)["pets"].run.date.isoformat()
    assert run.events == {
        "shop.people": {"table": "people", "date": day, "status": "pass", "row_count": 1},
        "shop.pets": {"table": "pets", "date": day, "status": "warn", "row_count": 1},
    }


def test_bad_data_makes_a_red_run_at_once_and_hides_no_other_table(workspace, read_log):
    workspace.sql("INSERT INTO people VALUES (1, 'a private name')")
    run = workspace.run()
    assert run.state == "failed"
    assert (run.tasks[PEOPLE], run.tries[PEOPLE]) == ("failed", 1)
    assert run.tasks[PETS] == run.tasks["alert"] == "success"
    assert list(run.events) == ["shop.pets"]
    log = read_log()
    assert "id: unique: 2 bad rows" in log
    assert "a private name" not in log


def test_a_broken_suite_is_a_red_task_that_names_its_line(workspace):
    workspace.suite("people", "columns:\n  id:\n    - not_nul\n")
    run = workspace.run()
    assert (run.tasks[PEOPLE], run.tries[PEOPLE], run.tasks[PETS]) == ("failed", 1, "success")
    assert "people.yml:3" in workspace.results(run)["people"].error


def test_a_lost_connection_is_retried_and_leaves_one_error(workspace):
    workspace.write("sources.yml", f"shop: {{url: 'mysql://dq@127.0.0.1:{free_port()}/shop'}}")
    run = workspace.run()
    assert (run.state, run.tries[PEOPLE]) == ("failed", 3)
    assert [result.status for result in workspace.results(run).values()] == [Status.ERROR] * 2
    assert not run.events


def test_a_result_that_cannot_be_published_is_not_green(workspace, monkeypatch, read_log):
    workspace.write("a-file", "")
    monkeypatch.setenv("DQ_SITE_DIR", str(workspace.root / "a-file" / "site"))
    run = workspace.run()
    assert (run.state, run.tasks[PEOPLE]) == ("failed", "failed")
    assert workspace.results(run)["people"].status is Status.PASS
    assert "Could not publish: shop.people" in read_log()
    assert not run.events


@pytest.mark.parametrize("logical_date", [dt.datetime(2024, 3, 1, 23, tzinfo=dt.UTC), None])
def test_a_suite_is_dated_by_its_run(workspace, logical_date):
    run = workspace.run(logical_date=logical_date, run_after=dt.datetime(2024, 5, 6, tzinfo=dt.UTC))
    day = dt.date(2024, 3, 1) if logical_date else dt.date(2024, 5, 6)
    assert workspace.results(run)["people"].run.date == day


def test_a_stray_folder_makes_a_red_run(workspace):
    workspace.write("expectations/shpo/people.yml", "columns: {id: [unique]}")
    run = workspace.run()
    assert (run.state, run.tasks["problem_shpo"], run.tasks[PEOPLE]) == (
        "failed",
        "failed",
        "success",
    )


def test_a_broken_sources_file_still_gives_a_scheduled_red_run(workspace):
    workspace.write("sources.yml", "shop: {ulr: x}")
    (dag,) = workspace.dags().values()
    assert (dag.dag_id, dag.schedule) == ("great_expectations_dag", "@daily")
    assert "sources.yml:1" in problems(dag)
    assert workspace.run(dag.dag_id).state == "failed"


def problems(dag):
    return "\n".join(task.problem for task in dag.tasks if task.task_id.startswith("problem_"))


def test_a_source_without_suites_is_a_problem_of_its_own_dag_only(workspace):
    workspace.write("sources.yml", "shop: {url: x}\nempty: {url: x}")
    dags = workspace.dags()
    assert "has no suites" in problems(dags["empty_quality"])
    assert not problems(dags["shop_quality"])


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ("shop: {url: x, schedule: dayly}", "'dayly' is neither a cron expression"),
        ("shop: {url: x, schedule: '0 0 31 2 *'}", "is neither a cron expression"),
        ("shop: {url: x, checked_elsewhere: {pets: dayly}}", "'dayly' is neither a cron"),
        ("shop: {url: x, checked_elsewhere: {pet: null}}", "did you mean 'pets'?"),
        ("shop: {url: x}\nb: {url: x, dag_id: shop_quality, schedule: '@daily'}", "same schedule"),
    ],
)
def test_a_bad_schedule_is_a_red_task_not_a_missing_dag(workspace, sources, cause):
    workspace.write("sources.yml", sources)
    dag = workspace.dags()["shop_quality"]
    assert cause in problems(dag)
    assert PEOPLE in dag.task_ids


def test_a_suite_that_is_checked_elsewhere_gets_no_task(workspace):
    workspace.write("sources.yml", "shop: {url: x, checked_elsewhere: {pets: '@daily'}}")
    assert set(workspace.dags()["shop_quality"].task_ids) == {PEOPLE, "alert", "all_passed"}
    workspace.write("sources.yml", "shop: {url: x, checked_elsewhere: {pets: , people: }}")
    assert not workspace.dags()


def test_a_project_with_no_source_has_a_dag_only_if_suites_are_left_behind(workspace):
    workspace.write("sources.yml", "# Nothing yet.")
    assert "no source in sources.yml" in problems(workspace.dags()["great_expectations_dag"])
    shutil.rmtree(workspace.root / "expectations")
    assert not workspace.dags()


def test_two_suites_cannot_share_a_task(workspace):
    workspace.write("sources.yml", "shop: {url: x}\nshop_a: {url: x, dag_id: shop_quality}")
    workspace.suite("a_b", "")
    workspace.write("expectations/shop_a/b.yml", "")
    assert "the same id as that of shop.a_b" in problems(workspace.dags()["shop_quality"])


def test_any_file_name_gives_a_task(workspace):
    workspace.sql('CREATE TABLE "größe {{ x }}" (id); INSERT INTO "größe {{ x }}" VALUES (1)')
    workspace.suite("größe {{ x }}", "columns: {id: [unique]}")
    run = workspace.run()
    assert run.state == "success"
    assert "größe {{ x }}" in workspace.results(run)


def test_the_operator_gates_a_dag_of_your_own(workspace):
    workspace.dag_file(
        (PROJECT / "docs/airflow.md").read_text().split("```python")[1].split("```")[0]
    )
    workspace.sql("CREATE TABLE orders AS SELECT 1 AS id")
    workspace.suite("orders", "columns: {id: [unique]}")
    assert workspace.run("orders").tasks["publish"] == "success"

    workspace.sql("INSERT INTO orders VALUES (1)")
    run = workspace.run("orders")
    assert (run.state, run.tasks["publish"]) == ("failed", "upstream_failed")


def test_a_failing_action_turns_its_task_red_at_once_and_is_alerted(workspace, slack):
    sources = workspace.root / "sources.yml"
    sources.write_text(sources.read_text().replace("url:", "actions: [{type: gone}], url:"))
    run = workspace.run()
    task = "task_shop_people_checkpoint"
    assert (run.tasks[task], run.tries[task]) == ("failed", 1)
    assert workspace.results(run)["people"].checks[0].status == "pass"
    assert "action gone" in slack.only_post()


def test_messages_name_a_project_in_the_working_folder_from_there(workspace, monkeypatch):
    """The stack relies on it to name files as the host does."""
    folder = workspace.root.name
    monkeypatch.chdir(workspace.root.parent)
    workspace.write(
        "sources.yml",
        f"""
        shop: {{url: 'sqlite:///{folder}/lost.db'}}
        files: {{path: lost, dag_id: shop_quality}}""",
    )
    workspace.suite("pets", "columns: {id: [uniqe]}")
    workspace.write("expectations/files/sales.yml", "columns: {id: [unique]}")
    errors = {name: each.error for name, each in workspace.results(workspace.run()).items()}
    assert errors["pets"].startswith(f"{folder}/expectations/shop/pets.yml:1")
    assert f"no SQLite file at {folder}/lost.db" in errors["people"]
    assert f"no folder at {folder}/lost" in errors["sales"]
