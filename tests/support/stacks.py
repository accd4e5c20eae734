"""Copies of the project, and stacks that run in them under names and ports of their own."""

import datetime as dt
import os
import re
import secrets
import shutil
import subprocess
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import boto3
import docker
import httpx
from dotenv import dotenv_values, set_key

from scripts.write_env import write_env
from tests.support.examples import PROJECT, restore_world
from tests.support.servers import free_port, wait_for

PORTS = ["AIRFLOW_PORT", "MYSQL_PORT", "POSTGRES_PORT", "MINIO_PORT", "MINIO_CONSOLE_PORT"]
DAG = "/api/v2/dags/great_expectations_dag"
TABLES = ["city", "country", "countryinfo", "countrylanguage"]
CHECKS = CITY, *OTHERS = [f"task_world_db_{table}_checkpoint" for table in TABLES]

_NOT_COPIED = shutil.ignore_patterns(
    *(".git", ".venv", ".cache", ".*_cache", ".hypothesis", "__pycache__", "tests", "uncommitted"),
    *(".env", ".env.containers", ".env.before-*", "backups", "docker-compose.override.yml"),
)


def run_id_in(output):
    return re.search(r"Running \S+ \((\S+)\)", output)[1]


def log_in(page, stack, login=None):
    name, password = login or ("demo_user", stack.settings["AIRFLOW_ADMIN_PASSWORD"])
    page.fill("#username", name)
    page.fill("#password", password)
    page.press("#password", "Enter")


class Checkout:
    """A fresh copy of the project, with none of the developer's settings or data."""

    def __init__(self, folder):
        self.folder = folder
        self.name = self.settings.get("COMPOSE_PROJECT_NAME") or f"dq-test-{secrets.token_hex(4)}"
        world_x = os.environ.get("WORLD_X") or "sample"
        own = {*dotenv_values(PROJECT / ".env.example"), "GE_ROOT_DIR", "DAG", "SOURCE"}
        prefixes = ("AIRFLOW", "AWS_", "COMPOSE_", "DQ_", "MAKE")
        self.environment = {
            **{k: v for k, v in os.environ.items() if k not in own and not k.startswith(prefixes)},
            "COMPOSE_PROJECT_NAME": self.name,
            "WORLD_X": str(PROJECT / world_x) if (PROJECT / world_x).is_file() else world_x,
        }
        if not folder.exists():
            self.copy()

    def copy(self):
        shutil.copytree(
            PROJECT, self.folder, ignore=_NOT_COPIED, copy_function=shutil.copy, dirs_exist_ok=True
        )
        restore_world(self.folder)
        self.postpone_schedules()

    def postpone_schedules(self):
        """A run at midnight would take the alerts that a test waits for."""
        hour = (dt.datetime.now(dt.UTC).hour + 12) % 24
        for pattern in ("great_expectations/sources.yml", "airflow/dags/*.py"):
            for path in self.folder.glob(pattern):
                path.write_text(path.read_text().replace("@daily", f"0 {hour} * * *"))

    def choose_ports(self):
        self.set(**{name: free_port() for name in PORTS})

    def set(self, **values):
        """Edits .env. A value of None takes its line out."""
        path = self.folder / ".env"
        if not path.exists():
            shutil.copy(self.folder / ".env.example", path)
        for name, value in values.items():
            if value is None:
                path.write_text(re.sub(rf"(?m)^{name}=.*\n", "", path.read_text()))
            else:
                set_key(path, name, str(value), quote_mode="never")

    def write_env(self, **variables):
        """What scripts/write-env does, with no image."""
        write_env(self.folder, self.environment | variables, os.getuid(), self.name, volumes=[])

    def remove_image(self):
        image = f"{self.name}-airflow"
        subprocess.run(["docker", "image", "rm", "--no-prune", image], capture_output=True)

    def leave_mysql(self):
        """Takes out every address that points at the stack's MySQL."""
        lines = dotenv_values(self.folder / ".env", interpolate=False)
        self.set(**{name: None for name, value in lines.items() if "${MYSQL_PORT}" in value})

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
    def log_in(self, **options):
        self.url = self.settings["DQ_AIRFLOW_URL"]
        # Airflow may close an idle connection just as it is used again.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.api = httpx.Client(
            base_url=self.url, timeout=120, trust_env=False, limits=limits, **options
        )
        login = {"username": "demo_user", "password": self.settings["AIRFLOW_ADMIN_PASSWORD"]}
        token = self.api.post("/auth/token", json=login).raise_for_status().json()["access_token"]
        self.api.headers["Authorization"] = f"Bearer {token}"

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def runs(self):
        runs = self.get(f"{DAG}/dagRuns?limit=100&order_by=-id")["dag_runs"]
        return {run["dag_run_id"]: run["state"] for run in runs}

    def trigger(self):
        started = self.api.post(f"{DAG}/dagRuns", json={"logical_date": None}).raise_for_status()
        return started.json()["dag_run_id"]

    def wait(self, run_id, seconds=600):
        wait_for(lambda: self.runs()[run_id] in {"success", "failed"}, seconds)
        return self.runs()[run_id]

    def tasks(self, run_id):
        tasks = self.get(f"{DAG}/dagRuns/{run_id}/taskInstances")["task_instances"]
        return {task["task_id"]: task for task in tasks}

    def log(self, run_id, task_id, attempt=None):
        attempt = attempt or self.tasks(run_id)[task_id]["try_number"]
        return str(self.get(f"{DAG}/dagRuns/{run_id}/taskInstances/{task_id}/logs/{attempt}"))

    def containers(self):
        """By service, and one for each."""
        # The `docker` package doesn't follow the client's context by itself.
        host = self.call("docker", "context", "inspect", "-f", "{{.Endpoints.docker.Host}}").strip()
        with closing(
            docker.from_env(environment={"DOCKER_HOST": host} | self.environment)
        ) as engine:
            found = engine.containers.list(
                all=True, filters={"label": f"com.docker.compose.project={self.name}"}
            )
        return {container.labels["com.docker.compose.service"]: container for container in found}

    def s3(self):
        return boto3.client(
            "s3",
            endpoint_url=self.settings["DQ_S3_ENDPOINT"],
            region_name=self.settings["DQ_S3_REGION"],
            aws_access_key_id=self.settings["DQ_S3_ACCESS_KEY"],
            aws_secret_access_key=self.settings["DQ_S3_SECRET_KEY"],
        )

    def pages(self):
        listing = self.s3().get_paginator("list_objects_v2").paginate(Bucket="greatexpectations-s3")
        return set(listing.search("Contents[].Key"))

    @contextmanager
    def stopped(self, service):
        self.compose("stop", service)
        try:
            yield
        finally:
            self.compose("up", "--wait", "--no-deps", service)

    @contextmanager
    def bad_rows(self):
        self.make("break")
        try:
            yield
        finally:
            self.make("heal")

    @contextmanager
    def suite(self, name, text):
        """A suite of world_db that Airflow has forgotten again by the time this ends."""
        path = self.folder / f"great_expectations/expectations/world_db/{name}.yml"
        path.write_text(text)
        try:
            yield path
        finally:
            path.unlink()
            self.reparse()

    def reparse(self):
        # Twice, because a parse that began before the change may end after it.
        for _ in range(2):
            old = self.get(DAG)
            self.api.put(f"/api/v2/parseDagFile/{old['file_token']}")
            wait_for(lambda old=old: self.get(DAG)["last_parsed_time"] != old["last_parsed_time"])


@contextmanager
def removed_afterwards(stack):
    try:
        yield stack
    finally:
        quietly = {"cwd": stack.folder, "env": stack.environment}
        subprocess.run(["docker", "compose", "logs", "--tail", "40"], **quietly)
        subprocess.run(["docker", "compose", "kill"], capture_output=True, **quietly)
        stack.make("reset", typed="y\n")
        stack.remove_image()


@contextmanager
def running_stack(folder, prepare=lambda stack: None):
    """With DQ_TEST_STACK set, the stack in that folder, which is started if need be and left up."""
    kept = os.environ.get("DQ_TEST_STACK")
    stack = Stack(Path(kept).resolve() if kept else folder)
    first_output = stack.folder / "first-output.txt"
    with nullcontext() if kept else removed_afterwards(stack):
        if not (stack.folder / ".env").exists():
            stack.choose_ports()
            stack.set(COMPOSE_PROJECT_NAME=stack.name, MY_SOURCE_PASSWORD="'a$b@c%/d#'")
        if not first_output.exists():
            stack.copy()
            prepare(stack)
            first_output.write_text(stack.make("up"))
        stack.first_output = first_output.read_text()
        stack.log_in()
        yield stack
