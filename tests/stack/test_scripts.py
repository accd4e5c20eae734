"""The steps of `make up` that need no running stack."""

import json
import socket
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.fernet import Fernet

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


def test_make_alone_lists_the_targets(checkout):
    listed = {line.split()[1] for line in checkout.make().splitlines()}
    assert listed >= {"up", "run", "break", "heal", "down", "logs", "reset", "demo", "test"}


def test_each_checkout_gets_its_own_secrets_once(checkout):
    checkout.call("scripts/write-env")
    first = checkout.settings
    checkout.call("scripts/write-env")
    assert checkout.settings == first
    assert all(first.values())
    assert (checkout.folder / ".env").stat().st_mode & 0o777 == 0o600
    assert Fernet(first["AIRFLOW_FERNET_KEY"]).encrypt(b"a valid key")

    (checkout.folder / ".env").unlink()
    checkout.call("scripts/write-env")
    secrets = [name for name in first if name.endswith(("PASSWORD", "SECRET", "SECRET_KEY"))]
    assert len({env[name] for env in (first, checkout.settings) for name in secrets}) == 2 * len(
        secrets
    )


@pytest.mark.parametrize("name", ["world_x.sql", "world_x-db.tar.gz"])
def test_world_x_comes_from_a_file_or_a_url(checkout, downloads, tmp_path, name):
    for place in (str(tmp_path), downloads):
        checkout.call("scripts/fetch-world-x", "sample")
        checkout.call("scripts/fetch-world-x", f"{place}/{name}")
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
    assert "Wrote new secrets" in checkout.call("scripts/write-env")


@pytest.mark.docker
def test_every_service_is_private_and_has_no_added_rights(checkout):
    checkout.call("scripts/write-env")
    services = json.loads(checkout.compose("config", "--format", "json"))["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    for service in services.values():
        assert service["cap_drop"] == ["ALL"]
        assert "cap_add" not in service
        assert service["logging"]["options"]["max-size"]


@pytest.mark.docker
def test_a_dump_that_reaches_past_world_x_fails_the_seed_for_good(checkout):
    checkout.choose_ports()
    checkout.call("scripts/write-env")
    (checkout.folder / "bad.sql").write_bytes(DUMP + b"CREATE DATABASE elsewhere;\n")
    checkout.call("scripts/fetch-world-x", "bad.sql")
    try:
        assert "Access denied for user 'seed'" in checkout.compose("run", "--rm", "mysql", ok=False)
        checkout.compose("up", "--wait", "mysql", ok=False)
        assert "first start did not finish" in checkout.compose("logs", "mysql")
    finally:
        checkout.compose("down", "--volumes", "--timeout", "1")
