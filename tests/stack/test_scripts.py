"""The steps of `make up` that need no running stack."""

import json
import os
import re
import socket
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.fernet import Fernet

from dq.model.errors import DqError
from dq.project.routes import DefaultRoute
from dq.project.settings import Settings
from tests.support.examples import PROJECT

DUMP = b"CREATE TABLE city (ID int);\n"


@pytest.fixture
def downloads(tmp_path):
    """The address of a server that holds world_x-db.tar.gz, laid out as Oracle's is."""
    (tmp_path / "world_x.sql").write_bytes(b"\xef\xbb\xbf" + DUMP)
    (tmp_path / "login.html").write_text("<h1>Log in to use this network</h1>")
    with tarfile.open(tmp_path / "world_x-db.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "world_x.sql", "world_x-db/world_x.sql")
        archive.add(tmp_path / "login.html", "world_x-db/README.txt")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def seed(checkout):
    return (checkout.folder / ".cache/seed/world_x.sql").read_bytes()


def configured(checkout, *options):
    return json.loads(checkout.compose(*options, "config", "--format", "json"))["services"]


def test_make_alone_lists_the_targets(checkout):
    listed = {line.split()[1] for line in checkout.make().splitlines()}
    assert listed >= {"up", "run", "break", "heal", "down", "logs", "reset", "demo", "test"}


@pytest.mark.parametrize(
    "text",
    ["costs $50", "$(shell touch ran)", "${HOME} $$ $", "$(", 'it\'s #1, "a" `b` \\n;\nx=%) é\\'],
)
@pytest.mark.parametrize("name", ["REASON", "CHECK", "BACKUP", "PYTHON", "UPGRADE", "ANY_OTHER"])
def test_what_is_passed_to_make_reaches_the_script_as_it_was_typed(checkout, name, text):
    for script in ("accept", "lock"):
        (checkout.folder / "scripts" / script).write_text(f"#!/bin/sh\nprintenv {name}\n")
    make = partial(checkout.make, "--silent", "accept", "lock")
    assert make(f"{name}={text}") == make(**{name: text}) == f"{text}\n" * 2
    assert not (checkout.folder / "ran").exists()


def test_the_docs_name_every_setting_of_dq(checkout):
    page = (checkout.folder / "docs/settings.md").read_text()
    names = [
        field.validation_alias or f"{model.model_config['env_prefix']}{name.upper()}"
        for model in (Settings, DefaultRoute)
        for name, field in model.model_fields.items()
    ]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_each_checkout_gets_its_own_secrets_once(checkout):
    checkout.write_env()
    first = checkout.settings
    checkout.write_env()
    assert checkout.settings == first
    assert all(first.values())
    assert first["COMPOSE_PROFILES"] == "minio,mysql,postgres"
    assert (checkout.folder / ".env").stat().st_mode & 0o777 == 0o600
    assert Fernet(first["AIRFLOW_FERNET_KEY"]).encrypt(b"a valid key")

    (checkout.folder / ".env").unlink()
    checkout.write_env()
    secrets = [name for name in first if name.endswith(("PASSWORD", "SECRET", "SECRET_KEY"))]
    assert len({env[name] for env in (first, checkout.settings) for name in secrets}) == 2 * len(
        secrets
    )


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("AIRFLOW_ADMIN_PASSWORD", "airflow", "is too short, or a placeholder"),
        ("MYSQL_ROOT_PASSWORD", "'ChangeMe-before-use'", "is too short, or a placeholder"),
        ("AIRFLOW_JWT_SECRET", "airflow_jwt_secret", "is too short, or a placeholder"),
        ("DQ_S3_SECRET_KEY", "x" * 40, "is too short, or a placeholder"),
        ("HISTORY_DB_PASSWORD", "k3Jd9@x/Qm27bLp", "goes into URLs"),
        ("AIRFLOW_FERNET_KEY", "k3Jd9xQm27bLp", "is not a Fernet key"),
        ("WORKERS", "three", "must be a whole number"),
        ("AIRFLOW_PARALLELISM", "0", "must be a whole number"),
        ("DQ_RETENTION_DAYS", "a year", "must be a whole number"),
        ("DQ_AIRFLOW_URL", "dq.example.com", "must start with http"),
    ],
)
def test_a_weak_secret_or_a_wrong_setting_is_refused_by_name(checkout, name, value, cause):
    checkout.set(**{name: value})
    with pytest.raises(DqError, match=f"{name} {cause}"):
        checkout.write_env()


@pytest.mark.docker
@pytest.mark.parametrize(
    ("written", "inside"),
    [
        ("mysql://me@127.0.0.1:${MYSQL_PORT}/db", "mysql://me@mysql:3306/db"),
        ("mysql://me@localhost:3307/db", "mysql://me@mysql:3306/db"),
        ("'mysql://me@localhost:33070/db'  # mine", "mysql://me@host.docker.internal:33070/db"),
        ("mysql://me@127.0.0.1/db\r", "mysql://me@host.docker.internal/db"),
        ("mysql://me@localhost.example.com/db", "mysql://me@localhost.example.com/db"),
        ("http://127.0.0.1:${MINIO_PORT}", "http://minio:9000"),
        ("mysql://localhost:pw@db.example.com/db", "mysql://localhost:pw@db.example.com/db"),
        (
            r"""'{"url": "http://localhost", "key": "é\n #"}'""",
            r'{"url": "http://host.docker.internal", "key": "é\n #"}',
        ),
        # Compose prints each $ twice.
        ("'mysql://me:a$b@localhost:3307/db'", "mysql://me:a$$b@mysql:3306/db"),
    ],
)
def test_an_address_on_the_host_is_translated_for_the_containers(checkout, written, inside):
    checkout.set(MINE=written)
    checkout.write_env()
    environment = configured(checkout)["airflow-scheduler"]["environment"]
    assert environment["MINE"] == inside
    assert environment["DQ_AIRFLOW_URL"] == "http://localhost:8080"


@pytest.mark.docker
def test_a_service_that_is_replaced_is_left_out(checkout):
    def servers():
        checkout.write_env()
        return {name for name in configured(checkout) if not name.startswith("airflow")}

    checkout.set(DQ_S3_ENDPOINT="", DQ_S3_ACCESS_KEY="")
    assert servers() == {"mysql", "postgres"}
    assert checkout.settings["DQ_S3_SECRET_KEY"] == ""

    checkout.set(DQ_HISTORY_URL="postgresql://postgres:pw@pg.example.com/dq")
    assert servers() == {"mysql", "postgres"}
    checkout.set(AIRFLOW__DATABASE__SQL_ALCHEMY_CONN="postgresql://airflow@pg.example.com/airflow")
    assert servers() == {"mysql"}

    checkout.leave_mysql()
    checkout.set(WORLD_DB_URL="mysql://me@db.example.com/world_x", WORLD_DB_PASSWORD="short")
    assert servers() == set()


@pytest.mark.docker
def test_the_number_of_workers_is_remembered(checkout):
    checkout.write_env(WORKERS="3")
    checkout.write_env()
    worker = configured(checkout)["airflow-worker"]
    assert worker["scale"] == 3
    assert worker["environment"]["AIRFLOW__CORE__PARALLELISM"] == "12"
    writable = [volume["target"] for volume in worker["volumes"] if not volume.get("read_only")]
    assert writable == ["/opt/airflow/great_expectations/inbox"]

    checkout.write_env(WORKERS="0")
    assert not configured(checkout).keys() & {"airflow-worker", "valkey"}


def test_your_lines_and_comments_stay_in_env(checkout):
    mine = "# Mine.\nNOTE='two lines\nWORKERS=9'\nexport WORKERS = '1'  # for now\n"
    checkout.set(WORKERS=None)
    with (checkout.folder / ".env").open("a") as env:
        env.write(mine)
    checkout.write_env(WORKERS="2")
    assert (checkout.folder / ".env").read_text().endswith(mine.replace("'1'", "2"))


def test_the_image_needs_no_buildkit():
    dockerfile = (PROJECT / "airflow/Dockerfile").read_text()
    assert not re.findall(r"(?im)^(?:COPY|ADD|RUN)\s+--.*|^#\s*syntax.*|<<.*", dockerfile)


@pytest.mark.parametrize("name", ["world_x.sql", "world_x-db.tar.gz"])
def test_world_x_comes_from_a_file_or_a_url(checkout, downloads, tmp_path, name):
    for place in (str(tmp_path), downloads):
        checkout.call("scripts/fetch-world-x", "sample")
        checkout.call("scripts/fetch-world-x", f"{place}/{name}")
        assert seed(checkout) == DUMP


def test_a_colon_may_be_in_an_archives_name(checkout, downloads, tmp_path):
    (tmp_path / "world_x-db.tar.gz").rename(checkout.folder / "at-12:00.tar.gz")
    checkout.call("scripts/fetch-world-x", "at-12:00.tar.gz")
    assert seed(checkout) == DUMP


def test_the_default_download_is_cached(checkout, downloads, tmp_path):
    default = f"{downloads}/world_x-db.tar.gz"
    checkout.call("scripts/fetch-world-x", WORLD_X_DEFAULT_URL=default)
    (tmp_path / "world_x-db.tar.gz").unlink()
    checkout.call("scripts/fetch-world-x", WORLD_X_DEFAULT_URL=default)
    assert seed(checkout) == DUMP


@pytest.mark.parametrize("name", ["missing.tar.gz", "login.html"])
def test_a_failed_default_download_gives_the_sample_world_and_says_so(checkout, downloads, name):
    said = checkout.call("scripts/fetch-world-x", WORLD_X_DEFAULT_URL=f"{downloads}/{name}")
    assert "sample world" in said
    assert b"GeoNames" in seed(checkout)


@pytest.mark.parametrize("name", ["missing.sql", "missing.tar.gz", "login.html"])
def test_a_world_x_that_cannot_be_read_is_an_error(checkout, downloads, tmp_path, name):
    for place in (str(tmp_path), downloads):
        said = checkout.call("scripts/fetch-world-x", f"{place}/{name}", ok=False)
        assert f"WORLD_X={place}/{name} can't be read" in said


@pytest.mark.docker
def test_up_says_so_when_no_engine_answers(checkout, tmp_path):
    said = checkout.make("up", ok=False, DOCKER_HOST=f"unix://{tmp_path}/none.sock")
    assert "No Docker engine answers" in said
    assert not (checkout.folder / ".env").exists()


@pytest.mark.docker
def test_up_names_the_setting_of_a_port_that_is_taken(checkout):
    checkout.choose_ports()
    with socket.create_server(("127.0.0.1", int(checkout.settings["MYSQL_PORT"]))):
        assert "set MYSQL_PORT in .env" in checkout.make("up", ok=False)


@pytest.mark.docker
def test_a_lost_env_gets_no_new_secrets_until_the_data_is_reset(checkout):
    volume = f"{checkout.name}_postgres-data"
    label = f"com.docker.compose.project={checkout.name}"
    checkout.call("docker", "volume", "create", "--label", label, volume)
    try:
        assert "Restore .env" in checkout.make("up", ok=False)
        assert not (checkout.folder / ".env").exists()
        assert "Nothing was deleted" in checkout.make("reset", ok=False, typed="n\n")
        checkout.call("docker", "volume", "inspect", volume)
    finally:
        checkout.make("reset", typed="y\n")
    assert "Wrote new secrets" in checkout.call("scripts/write-env", WORKERS="2")
    assert checkout.settings["WORKERS"] == "2"
    for name in (".env", ".env.containers"):
        written = (checkout.folder / name).stat()
        assert (written.st_uid, written.st_mode & 0o777) == (os.getuid(), 0o600)


@pytest.mark.docker
def test_every_service_is_private_and_has_no_added_rights(checkout):
    checkout.write_env()
    services = configured(checkout, "--profile", "*")
    assert {"valkey", "airflow-worker", "dq"} <= services.keys()
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    for service in services.values():
        assert service["cap_drop"] == ["ALL"]
        assert not service.keys() & {"cap_add", "privileged", "network_mode", "pid"}
        assert service["user"].partition(":")[0] not in {"0", "root"}
        assert service["logging"]["options"]["max-size"]


@pytest.mark.docker
@pytest.mark.faults
def test_a_dump_that_reaches_past_world_x_fails_the_seed_for_good(checkout):
    checkout.choose_ports()
    checkout.write_env()
    (checkout.folder / "bad.sql").write_bytes(DUMP + b"CREATE DATABASE elsewhere;\n")
    checkout.call("scripts/fetch-world-x", "bad.sql")
    try:
        assert "Access denied for user 'seed'" in checkout.compose("run", "--rm", "mysql", ok=False)
        checkout.compose("up", "--wait", "mysql", ok=False)
        assert "first start did not finish" in checkout.compose("logs", "mysql")
    finally:
        checkout.compose("down", "--volumes", "--timeout", "1")


def test_the_locked_celery_suits_airflows_executor(tmp_path):
    """Workers start only in the slow tests, and a new lock must not break them unnoticed."""
    code = "import airflow.providers.celery.executors.celery_executor"
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path, check=True)
