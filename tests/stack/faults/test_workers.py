import pytest

from tests.support.mid_run import checking_city, surviving
from tests.support.stacks import CHECKS, CITY, run_id_in

pytestmark = [pytest.mark.docker, pytest.mark.faults]


@pytest.fixture(scope="module")
def first_run(stack):
    try:
        yield run_id_in(stack.make("up", "WORKERS=3"))
    finally:
        stack.make("up", "WORKERS=0")
    assert not stack.containers().keys() & {"airflow-worker", "valkey"}


def workers(stack):
    """Their containers' short ids, which are their host names too."""
    return set(stack.compose("ps", "--format", "{{.ID}}", "airflow-worker").split())


def test_tasks_run_on_the_workers_and_their_logs_outlive_them(stack, first_run):
    assert len(workers(stack)) == 3
    assert not (stack.folder / "great_expectations/uncommitted/data_docs/local_site").exists()
    assert {stack.tasks(first_run)[task]["hostname"] for task in CHECKS} <= workers(stack)
    stack.compose("stop", "airflow-worker")
    stack.compose("rm", "--force", "airflow-worker")
    try:
        logs = f"task-logs/dag_id=great_expectations_dag/run_id={first_run}"
        assert stack.pages() >= {f"{logs}/task_id={task}/attempt=1.log" for task in CHECKS}
        assert "world_db.city: warn: " in stack.log(first_run, CITY)
        assert "world_db" in stack.api.get("/data-quality/").raise_for_status().text
    finally:
        stack.compose("up", "--wait", "--no-deps", "airflow-worker")


def test_the_queue_asks_for_its_password(stack, first_run):
    ping = ["exec", "-T", "valkey", "env", "-u", "REDISCLI_AUTH", "valkey-cli", "ping"]
    assert "NOAUTH" in stack.compose(*ping)
    assert stack.settings["VALKEY_PASSWORD"] not in stack.compose("logs")


def test_a_worker_is_killed_and_another_takes_its_task(stack, first_run):
    try:
        with surviving(stack) as hit:
            with checking_city(stack) as run_id:
                killed = stack.tasks(run_id)[CITY]["hostname"]
                stack.call("docker", "kill", killed)
            hit(run_id)
        assert stack.tasks(run_id)[CITY]["hostname"] in workers(stack) - {killed}
    finally:
        stack.compose("up", "--wait", "--no-deps", "airflow-worker")


def test_the_queue_is_killed_and_comes_back(stack, first_run):
    with surviving(stack) as hit:
        with checking_city(stack) as run_id:
            stack.compose("kill", "valkey")
        stack.compose("up", "--wait", "--no-deps", "valkey")
        hit(run_id)
