"""Each fault strikes during a run. `surviving` holds what must be true afterwards."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mid_run import (
    assert_only_checked_tables_are_green,
    checking_city,
    results,
    results_in_bucket,
    surviving,
    tries,
)
from tests.support.stacks import CHECKS, CITY, TABLES, run_id_in

pytestmark = [pytest.mark.docker, pytest.mark.faults]

SITE = "great_expectations/uncommitted/data_docs/local_site"


def start(stack, *services):
    stack.compose("up", "--wait", "--no-deps", *services)


@pytest.mark.parametrize("service", ["mysql", "minio"])
def test_a_server_is_killed_and_stays_down_for_the_rest_of_the_run(stack, service):
    with surviving(stack) as hit:
        try:
            with checking_city(stack) as run_id:
                stack.compose("kill", service)
            stack.wait(run_id)
        finally:
            start(stack, service)
        hit(run_id)
    local = {
        str(path.relative_to(stack.folder / SITE)) for path in (stack.folder / SITE).rglob("*.*")
    }
    assert local == {key for key in stack.pages() if not key.startswith("task-logs/")}


@pytest.mark.parametrize(
    "service", ["postgres", "airflow-scheduler", "airflow-webserver", "airflow-dag-processor"]
)
def test_a_part_of_airflow_is_killed_and_comes_back(stack, service):
    with surviving(stack) as hit:
        with checking_city(stack) as run_id:
            stack.compose("kill", service)
        time.sleep(20)
        start(stack, service)
        hit(run_id)


def test_the_container_that_runs_the_tasks_is_made_anew(stack):
    with surviving(stack) as hit:
        with checking_city(stack) as run_id:
            start(stack, "--force-recreate", "airflow-scheduler")
        hit(run_id)
    assert stack.tasks(run_id)[CITY]["try_number"] == 2


def test_the_local_site_runs_out_of_space(stack):
    def in_scheduler(script, **options):
        return stack.compose("exec", "-T", "airflow-scheduler", "sh", "-c", script, **options)

    stack.set(DQ_SITE_DIR="/small/site")
    try:
        stack.make("up")
        with surviving(stack) as hit:
            with checking_city(stack) as run_id:
                assert "No space left" in in_scheduler("cat /dev/zero >/small/filler", ok=False)
            stack.wait(run_id)
            assert "No space left on device" in stack.log(run_id, CITY)
            assert in_scheduler("grep -rL -e '</html>' -e revision /small/site; true") == ""
            in_scheduler("rm /small/filler")
            hit(run_id)
        local = set(in_scheduler("find /small/site -type f -printf '%P\\n'").split())
        assert local == {key for key in stack.pages() if not key.startswith("task-logs/")}
    finally:
        stack.set(DQ_SITE_DIR=None)
        stack.make("up")


def test_twenty_runs_triggered_at_once_each_keep_their_results(stack):
    with ThreadPoolExecutor(20) as pool:
        runs = list(pool.map(lambda _: stack.trigger(), range(20)))
    assert [stack.wait(run_id, 1800) for run_id in runs] == ["success"] * 20
    assert results(stack).keys() >= {(run_id, table) for run_id in runs for table in TABLES}
    assert results_in_bucket(stack) == len(tries(stack))


def test_a_lost_env_locks_nothing_out(stack):
    env = stack.folder / ".env"
    saved = env.rename(env.with_name("saved"))
    try:
        assert "Restore .env" in stack.make("up", ok=False)
        assert not env.exists()
    finally:
        saved.rename(env)
    stack.make("run")


def test_monstrous_suites_are_refused_and_hide_nothing_else(stack):
    aliases = "a0: &a0 [x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
    )
    with (
        stack.suite("huge", "# padding\n" * 10_000_000),
        stack.suite("deep", "checks: " + "[" * 1000 + "]" * 1000),
        stack.suite("aliases", aliases),
    ):
        run_id = run_id_in(stack.make("run", ok=False))
        tasks = stack.tasks(run_id)
        for name in ("huge", "deep", "aliases"):
            task = f"task_world_db_{name}_checkpoint"
            assert (tasks[task]["state"], tasks[task]["try_number"]) == ("failed", 1)
            assert "the limit of" in stack.log(run_id, task)
        assert {tasks[task]["state"] for task in CHECKS} == {"success"}
        assert_only_checked_tables_are_green(stack, run_id)
