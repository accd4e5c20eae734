"""Real servers for the tests, each on a free port of 127.0.0.1 and gone afterwards."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager

import docker
import pytest
import sqlalchemy as sa

from dq.project.settings import Settings
from dq.report.sites import S3Site

_handed_out = set()


def free_port():
    """Never the same one twice, since its server may not be listening yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_for(find, seconds=300):
    """What `find` returns, once it neither raises nor finds nothing."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            found = find()
            assert found, f"gave up waiting for {find}"
            return found
        except Exception:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    return found or missing(f"{name} on PATH")


@contextmanager
def container(image, port, command=None, **environment):
    host_port = free_port()
    running = docker.from_env().containers.run(
        image, command, environment=environment, ports={port: ("127.0.0.1", host_port)}, detach=True
    )
    try:
        yield host_port
    finally:
        running.remove(force=True, v=True)


@contextmanager
def mariadb(folder, *more_options):
    port = free_port()
    options = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
    # As it starts, a server deletes the temporary tables that it finds there.
    options.append(f"--tmpdir={tempfile.mkdtemp(dir=folder)}")
    install = [program("mariadb-install-db"), *options, "--auth-root-authentication-method=normal"]
    subprocess.run([*install, "--skip-test-db"], check=True, stdout=subprocess.DEVNULL)
    serve = [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder / 'socket'}"]
    with subprocess.Popen(
        [program("mariadbd"), *options, *serve, *more_options], stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for((folder / "socket").exists, 60)
            yield port
        finally:
            server.terminate()


@contextmanager
def postgres():
    """Yields its superuser's URL."""
    with container("postgres:17", 5432, "postgres -c fsync=off", POSTGRES_PASSWORD="root") as port:
        url = f"postgresql+psycopg://postgres:root@127.0.0.1:{port}"
        wait_for(sa.create_engine(url, poolclass=sa.NullPool).connect).close()
        yield url


@contextmanager
def minio():
    """Yields the settings that reach it."""
    image = "pgsty/silo:RELEASE.2026-11-12T00-00-00Z"
    root = {"MINIO_ROOT_USER": "tests", "MINIO_ROOT_PASSWORD": "tests-secret"}
    with container(image, 9000, "server /data", MINIO_UPDATE="off", **root) as port:
        endpoint = f"http://127.0.0.1:{port}"
        keys = {"s3_endpoint": endpoint, "s3_access_key": "tests", "s3_secret_key": "tests-secret"}
        wait_for(S3Site(Settings(**keys)).client.list_buckets)
        yield keys
