"""Each released stack, upgraded in place by the steps of docs/deploying.md."""

import json
import subprocess

import pytest

from tests.support.examples import PROJECT
from tests.support.mid_run import assert_pages_are_whole, results
from tests.support.servers import missing, wait_for
from tests.support.stacks import CITY, Stack, removed_afterwards, run_id_in

pytestmark = [pytest.mark.docker, pytest.mark.faults]

RELEASES = {"0.1.0": "cc3e246", "0.2.0": "0dc2f63"}
OLD_LOG = "/opt/airflow/logs/dag_id=old/run_id=old/task_id=old/attempt=1.log"


@pytest.fixture(params=RELEASES)
def released(request, tmp_path):
    commit = RELEASES[request.param]
    archive = subprocess.run(["git", "archive", commit], cwd=PROJECT, capture_output=True)
    if archive.returncode:
        missing(f"the commit {commit}")
    folder = tmp_path / "project"
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    with removed_afterwards(Stack(folder)) as stack:
        stack.postpone_schedules()
        stack.choose_ports()
        yield stack


def running(stack):
    return {
        service: (container.id, container.attrs["State"]["StartedAt"])
        for service, container in stack.containers().items()
        if container.status == "running"
    }


def has_a_capital(stack):
    said = stack.compose("run", "--rm", "dq", "check", "world_db.country", "--format", "json")
    run, _ = json.JSONDecoder().raw_decode(said, said.index("{"))
    return next(c["status"] for c in run["tables"][0]["checks"] if c["name"] == "has a capital")


def test_an_upgrade_keeps_every_result_and_page_and_the_next_up_remakes_nothing(released):
    stack = released
    first_run = run_id_in(stack.make("up"))
    with stack.bad_rows():
        red_run = run_id_in(stack.make("run", ok=False))
    can_accept = (stack.folder / "scripts/accept").exists()
    if can_accept:
        stack.make("accept", "TABLE=world_db.country", "CHECK=has a capital", "REASON=empty")
    stack.log_in()
    scheduler = ["exec", "-T", "airflow-scheduler", "sh", "-ec"]
    stack.compose(*scheduler, f"install -D /dev/null {OLD_LOG}; touch -d '-401 days' {OLD_LOG}")
    settings, stored, pages, runs = stack.settings, results(stack), stack.pages(), stack.runs()
    first_log = stack.log(first_run, CITY)
    assert stored[red_run, "city"] == "fail" and "world_db.city" in first_log
    # No history can bring this one back.
    note = {"Bucket": "greatexpectations-s3", "Key": "note.txt"}
    stack.s3().put_object(**note, Body=b"still here")

    stack.call("rm", "-r", "src", "scripts", "airflow")
    stack.copy()
    stack.set(DQ_RETENTION_DAYS=400)
    stack.call("scripts/up", "--no-run")
    stack.log_in()
    del settings["COMPOSE_PROFILES"]
    assert stack.settings.items() >= settings.items()
    assert stack.s3().get_object(**note)["Body"].read() == b"still here"
    wait_for(lambda: stack.compose(*scheduler, f"test ! -e {OLD_LOG}; echo pruned"), 60)

    containers = running(stack)
    stack.make("up")
    assert running(stack) == containers

    assert results(stack).items() > stored.items()
    assert stack.runs().items() > runs.items()
    # 0.1.0's page for each result leaves the bucket, and Airflow still serves it.
    assert pages - stack.pages() == {key for key in pages if key.startswith("validations/")}
    assert_pages_are_whole(stack)
    served = [stack.api.get(f"/data-quality/{key}") for key in pages if key.endswith(".html")]
    assert {page.status_code for page in served} == {200}
    assert any("ATL" in page.text for page in served)
    assert stack.log(first_run, CITY) == first_log
    assert has_a_capital(stack) == ("pass" if can_accept else "warn")
