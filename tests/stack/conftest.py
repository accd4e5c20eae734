"""One stack for all of these tests, in a copy of the project, with a name and ports of its own."""

import datetime as dt
import os
import secrets
import shutil
import subprocess
import time
from pathlib import Path

import boto3
import docker
import httpx
import pytest
from alert_servers import free_ports
from dotenv import dotenv_values

PROJECT = Path(__file__).parents[2]
PORTS = ["AIRFLOW_PORT", "MYSQL_PORT", "POSTGRES_PORT", "MINIO_PORT", "MINIO_CONSOLE_PORT"]
DAG = "/api/v2/dags/great_expectations_dag"


def wait_for(find, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, f"gave up waiting for {find}"
        time.sleep(1)
    return found


class Checkout:
    """A fresh copy of the project, with none of the developer's settings or data."""

    def __init__(self, folder):
        self.folder = folder
        self.name = f"dq-test-{secrets.token_hex(4)}"
        ignored = (PROJECT / ".gitignore").read_text().split()
        ignore = shutil.ignore_patterns(".git", ".*_cache", *(Path(line).name for line in ignored))
        shutil.copytree(PROJECT, folder, ignore=ignore)

        world_x = os.environ.get("WORLD_X") or "sample"
        own = {*dotenv_values(PROJECT / ".env.example"), "GE_ROOT_DIR", "DAG"}
        prefixes = ("AIRFLOW", "COMPOSE_", "DQ_", "MAKE")
        self.environment = {
            **{k: v for k, v in os.environ.items() if k not in own and not k.startswith(prefixes)},
            "COMPOSE_PROJECT_NAME": self.name,
            "WORLD_X": str(PROJECT / world_x) if (PROJECT / world_x).is_file() else world_x,
        }

    def choose_ports(self):
        settings = (self.folder / ".env.example").read_text()
        defaults = dotenv_values(self.folder / ".env.example")
        for name, port in zip(PORTS, free_ports(len(PORTS)), strict=True):
            settings = settings.replace(f"\n{name}={defaults[name]}\n", f"\n{name}={port}\n")
        (self.folder / ".env").write_text(settings)

    @property
    def settings(self):
        return dotenv_values(self.folder / ".env")

    def call(self, *command, ok=True, typed="", **variables):
        """Runs a command as a user would. Returns all that it printed."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment | variables,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
        )
        assert (done.returncode == 0) == ok, f"{command} gave {done.returncode}:\n{done.stdout}"
        return done.stdout

    def make(self, *targets, **options):
        return self.call("make", *targets, **options)

    def compose(self, *arguments, **options):
        return self.call("docker", "compose", *arguments, **options)


class Stack(Checkout):
    def log_in(self):
        self.url = self.settings["DQ_AIRFLOW_URL"]
        self.api = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        login = {"username": "demo_user", "password": self.settings["AIRFLOW_ADMIN_PASSWORD"]}
        token = self.api.post("/auth/token", json=login).raise_for_status().json()["access_token"]
        self.api.headers["Authorization"] = f"Bearer {token}"

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def runs(self):
        return {run["dag_run_id"]: run["state"] for run in self.get(f"{DAG}/dagRuns")["dag_runs"]}

    def trigger(self):
        started = self.api.post(f"{DAG}/dagRuns", json={"logical_date": None}).raise_for_status()
        return started.json()["dag_run_id"]

    def wait(self, run_id):
        wait_for(lambda: self.runs()[run_id] in {"success", "failed"}, 600)
        return self.runs()[run_id]

    def wait_until_no_task(self, task_id):
        wait_for(lambda: self.api.get(f"{DAG}/tasks/{task_id}").status_code == 404)

    def tasks(self, run_id):
        tasks = self.get(f"{DAG}/dagRuns/{run_id}/taskInstances")["task_instances"]
        return {task["task_id"]: task for task in tasks}

    def log(self, run_id, task_id):
        attempt = self.tasks(run_id)[task_id]["try_number"]
        return str(self.get(f"{DAG}/dagRuns/{run_id}/taskInstances/{task_id}/logs/{attempt}"))

    def containers(self):
        engine = docker.from_env(environment={"DOCKER_HOST": self.docker_host()} | self.environment)
        found = engine.containers.list(
            all=True, filters={"label": f"com.docker.compose.project={self.name}"}
        )
        return {container.labels["com.docker.compose.service"]: container for container in found}

    def docker_host(self):
        """The `docker` package doesn't follow the client's context by itself."""
        return self.call("docker", "context", "inspect", "-f", "{{.Endpoints.docker.Host}}").strip()

    def s3(self):
        return boto3.client(
            "s3",
            endpoint_url=self.settings["DQ_S3_ENDPOINT"],
            region_name=self.settings["DQ_S3_REGION"],
            aws_access_key_id=self.settings["DQ_S3_ACCESS_KEY"],
            aws_secret_access_key=self.settings["DQ_S3_SECRET_KEY"],
        )

    def pages(self):
        listing = self.s3().list_objects_v2(Bucket="greatexpectations-s3")
        return {entry["Key"] for entry in listing["Contents"]}


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "project")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("stack") / "project")
    stack.choose_ports()
    with (stack.folder / ".env").open("a") as settings:
        settings.write("MY_SOURCE_PASSWORD='a$b@c%/d#'\n")
    # A run at midnight would take the alerts that a test waits for.
    hour = (dt.datetime.now(dt.UTC).hour + 12) % 24
    sources = stack.folder / "great_expectations/sources.yml"
    sources.write_text(sources.read_text().replace("@daily", f"0 {hour} * * *"))
    try:
        stack.first_output = stack.make("up")
        stack.log_in()
        yield stack
    finally:
        print(stack.compose("logs", "--tail", "40"))
        stack.compose("down", "--volumes", "--timeout", "1")
        subprocess.run(["docker", "image", "rm", "--no-prune", f"{stack.name}-airflow"])
