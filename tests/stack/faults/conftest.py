"""One stack for the slow tests. Its DNS notes each outside name that a container asks for."""

import json
import random
import shutil

import pytest

from tests.support.examples import PROJECT
from tests.support.stacks import running_stack

SERVICES = [
    *("mysql", "postgres", "minio", "minio-init", "valkey", "airflow-init", "airflow-webserver"),
    *("airflow-dag-processor", "airflow-triggerer", "airflow-scheduler", "airflow-worker"),
    "airflow-log-pruner",
]


def prepare(stack):
    network = f"10.{random.randrange(200, 250)}.{random.randrange(256)}"
    notes = stack.folder / "dns"
    notes.mkdir(exist_ok=True)
    notes.chmod(0o777)
    shutil.copy(PROJECT / "tests/support/dns_recorder.py", notes)
    services = {name: {"dns": f"{network}.250", "depends_on": ["dns"]} for name in SERVICES}
    services["airflow-scheduler"]["tmpfs"] = "/small:size=20m,mode=1777"
    services["dns"] = {
        "image": "python:3.13-slim-trixie",
        "command": ["python", "/dns/dns_recorder.py", "/dns/asked"],
        "init": True,
        "volumes": ["./dns:/dns"],
        "networks": {"default": {"ipv4_address": f"{network}.250"}},
    }
    networks = {"default": {"ipam": {"config": [{"subnet": f"{network}.0/24"}]}}}
    override = stack.folder / "docker-compose.override.yml"
    if not override.exists():
        override.write_text(json.dumps({"services": services, "networks": networks}))


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("faults") / "project", prepare) as stack:
        yield stack
