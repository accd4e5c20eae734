"""Triggers a DAG through Airflow's REST API, waits, and prints the results.

scripts/run feeds this to the web server's container, so that the host needs no Python.
"""

import argparse
import datetime as dt
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx

from dq.history import HistoryStore
from dq.model.errors import DqError, did_you_mean
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.report import terminal

T = TypeVar("T")
PATIENCE_SECONDS = 90
PUBLIC_URL = os.environ["DQ_AIRFLOW_URL"].rstrip("/")

airflow = httpx.Client(
    base_url=f"http://localhost:8080{urlsplit(PUBLIC_URL).path}", timeout=60, trust_env=False
)


def call(method: str, path: str, **options: Any) -> Any:
    return airflow.request(method, f"/api/v2/{path}", **options).raise_for_status().json()


def listed(path: str, key: str) -> list[Any]:
    found: list[Any] = []
    while page := call("GET", path, params={"offset": len(found), "limit": 100})[key]:
        found += page
    return found


def wait_for(find: Callable[[], T | None], seconds: float = PATIENCE_SECONDS) -> T | None:
    deadline = time.monotonic() + seconds
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(1)
    return found


def dag_of(source: str) -> str | None:
    """With no source named, the first one's."""
    project = Project.read(Settings.from_env().root)
    if project.problems and not project.sources:
        sys.exit(f"Error: {project.problems[0]}")
    if source and source not in project.sources:
        hint = did_you_mean(source, project.sources)
        sys.exit(f"Error: sources.yml has no source {source!r}{hint}")
    if source in project.only_copies:
        sys.exit(f"Error: source {source} has no suites and no DAG: it is only compared with")
    return next((s.dag_id for s in project.checked_sources if source in {"", s.name}), None)


def log_in() -> None:
    login = {"username": "demo_user", "password": os.environ["AIRFLOW_ADMIN_PASSWORD"]}
    response = airflow.post("/auth/token", json=login)
    if response.status_code == httpx.codes.UNAUTHORIZED:
        sys.exit("Error: Airflow refuses demo_user. Set AIRFLOW_ADMIN_PASSWORD in .env anew.")
    token = response.raise_for_status().json()["access_token"]
    airflow.headers["Authorization"] = f"Bearer {token}"


def require_healthy(part: str) -> None:
    """Gives it the time to restart."""
    if not wait_for(lambda: call("GET", "monitor/health")[part]["status"] == "healthy"):
        sys.exit(f"Error: Airflow's {part} is down. See 'make logs'; 'make up' starts it.")


def freshly_parsed(dag_id: str) -> Any:
    """The DAG as its files say now. An older parse might lack a new suite, and pass without it."""
    asked = time.time()
    requested = set()

    def is_fresh(dag: Any) -> bool:
        ended = dt.datetime.fromisoformat(dag["last_parsed_time"]).timestamp()
        return ended - (dag["last_parse_duration"] or 0) > asked

    def find() -> Any:
        dags = {dag["dag_id"]: dag for dag in listed("dags", "dags")}
        # A DAG that Airflow doesn't know yet may come from any file.
        for dag in [dags[dag_id]] if dag_id in dags else dags.values():
            parse = dag["fileloc"], dag["last_parsed_time"]
            if not is_fresh(dag) and parse not in requested:
                requested.add(parse)
                airflow.put(f"/api/v2/parseDagFile/{dag['file_token']}")
        return dags[dag_id] if dag_id in dags and is_fresh(dags[dag_id]) else None

    if dag := wait_for(find):
        return dag
    for error in listed("importErrors", "import_errors"):
        trace = error["stack_trace"].replace("/opt/airflow/dags/", "airflow/dags/")
        print(f"{error['filename']}:\n{trace}", file=sys.stderr)
    known = ", ".join(dag["dag_id"] for dag in listed("dags", "dags"))
    sys.exit(f"Error: Airflow has no DAG {dag_id!r}. It has: {known or 'none'}.")


def run_path(dag_id: str, run_id: str) -> str:
    return f"dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"


def tasks_of(dag_id: str, run_id: str) -> list[Any]:
    return listed(f"{run_path(dag_id, run_id)}/taskInstances", "task_instances")


def require_success(dag_id: str, run_id: str, tasks: list[Any]) -> None:
    if call("GET", run_path(dag_id, run_id))["state"] == "failed":
        names = ", ".join(task["task_id"] for task in tasks if task["state"] == "failed")
        page = f"{PUBLIC_URL}/dags/{dag_id}/runs/{quote(run_id, safe='')}"
        sys.exit(f"The run failed in: {names}\nTheir logs: {page}")


def show(dag_id: str, run_id: str, tasks: list[Any]) -> None:
    """The run's results, or for a run that left none, how its tasks ended."""
    results = []
    # Scheduled runs of different DAGs share their ids.
    with suppress(DqError), HistoryStore(Settings.from_env()).open() as history:
        results = history.results(run_id=run_id, dag_id=dag_id)
    if results:
        terminal.show_results(sorted(results, key=lambda result: (result.id, result.attempt)))
    else:
        for task in sorted(tasks, key=lambda task: task["end_date"] or ""):
            print(f"{task['state'] or 'not run':<16}{task['task_id']}", flush=True)


def run(dag_id: str) -> None:
    log_in()
    require_healthy("dag_processor")
    if freshly_parsed(dag_id)["is_paused"]:
        sys.exit(f"Error: {dag_id} is paused, so a run would never start. Unpause it in Airflow.")

    run_id = call("POST", f"dags/{dag_id}/dagRuns", json={"logical_date": None})["dag_run_id"]
    print(f"Running {dag_id} ({run_id}).", file=sys.stderr)
    while call("GET", run_path(dag_id, run_id))["state"] not in {"success", "failed"}:
        require_healthy("scheduler")
        time.sleep(1)

    tasks = tasks_of(dag_id, run_id)
    show(dag_id, run_id, tasks)
    require_success(dag_id, run_id, tasks)
    if any(task["operator"] == "LoadFileOperator" and task["state"] == "skipped" for task in tasks):
        print("The run found no file to load.", file=sys.stderr)
        show_run_before(dag_id, run_id)
    else:
        print("The run succeeded.", file=sys.stderr)


def show_run_before(dag_id: str, run_id: str) -> None:
    """A run that was already waiting takes the file, so its outcome is the file's."""
    started = call("GET", run_path(dag_id, run_id))["start_date"]
    query = {"end_date_lte": started, "order_by": "-end_date", "limit": 1}
    for before in call("GET", f"dags/{dag_id}/dagRuns", params=query)["dag_runs"]:
        earlier_id, ended = before["dag_run_id"], before["end_date"][:19].replace("T", " ")
        print(f"The run before it ({earlier_id}) ended at {ended} UTC:", file=sys.stderr)
        tasks = tasks_of(dag_id, earlier_id)
        show(dag_id, earlier_id, tasks)
        require_success(dag_id, earlier_id, tasks)


def check_once(sources: list[str]) -> None:
    """Checks the tables of these sources that have no result yet."""
    settings = Settings.from_env()
    with HistoryStore(settings).open() as history:
        checked = history.suites()
    suites = Project.read(settings.root).suites
    if new := [
        str(each.id) for each in suites if each.source in sources and each.id not in checked
    ]:
        sys.exit(subprocess.run(["dq", "check", *new]).returncode)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--dag", default="")
    parser.add_argument("--source", default="")
    parser.add_argument("--if-any", action="store_true", help="succeed if there is no source yet")
    parser.add_argument("--check-once", nargs="*", default=[], metavar="SOURCE")
    asked = parser.parse_args()
    if not (dag_id := asked.dag or dag_of(asked.source)):
        print("Add a source to great_expectations/sources.yml.", file=sys.stderr)
        sys.exit(0 if asked.if_any else 1)
    try:
        run(dag_id)
    except httpx.HTTPError as error:
        sys.exit(f"Error: Airflow's API failed, so the run's outcome is unknown: {error}")
    if asked.check_once:
        check_once(asked.check_once)


if __name__ == "__main__":
    main()
