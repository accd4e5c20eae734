"""Triggers a DAG through Airflow's REST API, waits, and prints the results.

scripts/run feeds this to the web server's container, so that the host needs no Python.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

T = TypeVar("T")
PARSE_SECONDS = 90

airflow = httpx.Client(base_url="http://localhost:8080", timeout=60, trust_env=False)


def call(method: str, path: str, **options: Any) -> Any:
    return airflow.request(method, path, **options).raise_for_status().json()


def wait_for(find: Callable[[], T | None], seconds: float = float("inf")) -> T | None:
    deadline = time.monotonic() + seconds
    while (found := find()) is None and time.monotonic() < deadline:
        time.sleep(1)
    return found


def log_in() -> None:
    login = {"username": "demo_user", "password": os.environ["AIRFLOW_ADMIN_PASSWORD"]}
    response = airflow.post("/auth/token", json=login)
    if response.status_code == httpx.codes.UNAUTHORIZED:
        sys.exit("Error: Airflow refuses demo_user. Set AIRFLOW_ADMIN_PASSWORD in .env anew.")
    token = response.raise_for_status().json()["access_token"]
    airflow.headers["Authorization"] = f"Bearer {token}"


def require_healthy() -> None:
    health = call("GET", "/api/v2/monitor/health")
    for part in ("scheduler", "dag_processor"):
        if health[part]["status"] != "healthy":
            sys.exit(f"Error: Airflow's {part} is down. See 'make logs'; 'make up' starts it.")


def freshly_parsed(dag_id: str) -> Any:
    """The DAG as its files say now. An older parse might lack a new suite, and pass without it."""

    def find() -> Any:
        response = airflow.get(f"/api/v2/dags/{quote(dag_id, safe='')}")
        return None if response.status_code == 404 else response.raise_for_status().json()

    def find_newer() -> Any:
        dag = find()
        return (
            dag if dag["is_stale"] or dag["last_parsed_time"] != old["last_parsed_time"] else None
        )

    if old := wait_for(find, PARSE_SECONDS / 2):
        airflow.put(f"/api/v2/parseDagFile/{old['file_token']}")
        dag = wait_for(find_newer, PARSE_SECONDS)
        if dag and not dag["is_stale"]:
            return dag
    for error in call("GET", "/api/v2/importErrors")["import_errors"]:
        print(f"{error['filename']}:\n{error['stack_trace']}", file=sys.stderr)
    known = ", ".join(dag["dag_id"] for dag in call("GET", "/api/v2/dags")["dags"])
    sys.exit(f"Error: Airflow has no DAG {dag_id!r}. It has: {known or 'none'}.")


def main(dag_id: str) -> None:
    log_in()
    require_healthy()
    if freshly_parsed(dag_id)["is_paused"]:
        sys.exit(f"Error: {dag_id} is paused, so a run would never start. Unpause it in Airflow.")

    runs = f"/api/v2/dags/{dag_id}/dagRuns"
    run_id = call("POST", runs, json={"logical_date": None})["dag_run_id"]
    run = f"{runs}/{quote(run_id, safe='')}"
    print(f"Running {dag_id} ({run_id}).", file=sys.stderr)

    def final_state() -> str | None:
        require_healthy()
        state = call("GET", run)["state"]
        return state if state in {"success", "failed"} else None

    state = wait_for(final_state)
    subprocess.run(["dq", "history", "--run", run_id])
    if state == "failed":
        failed = call("GET", f"{run}/taskInstances", params={"state": "failed"})["task_instances"]
        names = ", ".join(task["task_id"] for task in failed)
        page = os.environ["DQ_AIRFLOW_URL"] + run.replace("/api/v2", "").replace("dagRuns", "runs")
        sys.exit(f"The run failed in: {names}\nTheir logs: {page}")
    print("The run succeeded.", file=sys.stderr)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except httpx.HTTPError as error:
        sys.exit(f"Error: Airflow's API failed: {error}")
