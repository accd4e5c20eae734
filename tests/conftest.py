"""The fixtures that the tests share, and the markers that follow from using them.

DQ_TEST_MYSQL_URL, DQ_TEST_MARIADB_URL and DQ_TEST_POSTGRES_URL name running servers to use.
"""

import datetime as dt
import gc
import os
import secrets
import shutil
import subprocess
from functools import cache

import pytest
import sqlalchemy as sa

from dq.model.results import now
from dq.project.settings import Settings
from dq.report.sites import S3Site
from tests.support import airflow_home, servers
from tests.support.checking import Folder, PostgresDatabase, ServerDatabase, SqliteDatabase, connect
from tests.support.on_call import OnCall

MARKER_OF_FIXTURE = {
    "mariadb_url": "mariadb",
    "tls_server": "mariadb",
    "mysql_url": "docker",
    "postgres_url": "docker",
    "minio": "docker",
    "stack": "docker",
    "page": "browser",
}
# A fixture that chooses its server by a parameter asks for it too late to be seen.
CHOOSING_A_SERVER = ("db", "any_db", "server", "postgres", "settings", "original", "copy")
MARKER_OF_PARAMETER = {
    "mariadb": "mariadb",
    "mysql": "docker",
    "postgres": "docker",
    "postgres and s3": "docker",
}


def pytest_collection_finish():
    # As `dq` does: searching the modules of GX and Airflow for garbage takes much of the time.
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_itemcollected(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    chosen = [parameters.get(name) for name in CHOOSING_A_SERVER]
    markers = {
        *map(MARKER_OF_FIXTURE.get, item.fixturenames),
        *map(MARKER_OF_PARAMETER.get, chosen),
    }
    for marker in markers - {None}:
        item.add_marker(marker)
    item.add_marker(pytest.mark.xdist_group(_group(item, chosen)))


def _group(item, chosen):
    """The stack and MySQL are slow to start, so only a few processes start one."""
    if "stack" in item.fixturenames:
        return "stack"
    if "mysql" in chosen or "mysql_url" in item.fixturenames:
        return "mysql" if item.path.parent.name in {"load", "db", "compare"} else "another_mysql"
    return f"{item.path.parent.name}.{item.path.stem}"


@cache
def docker_answers():
    # Through a shell, so that a missing client is an exit code like any other.
    return subprocess.run("docker info", shell=True, capture_output=True).returncode == 0


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and not docker_answers():
        servers.missing("a Docker engine, and none answers")


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    """A developer's own history and bucket must be left alone."""
    for name in list(os.environ):
        if name.startswith(("DQ_", "GE_ROOT_DIR")) and not name.startswith("DQ_TEST_"):
            monkeypatch.delenv(name)


def _with_reader(url):
    with servers.wait_for(lambda: connect(sa.make_url(url))) as root, root.cursor() as cursor:
        for host in ("%", "localhost"):
            cursor.execute(f"CREATE USER IF NOT EXISTS reader@'{host}' IDENTIFIED BY 'reader'")
            cursor.execute(f"GRANT SELECT ON `test\\_%`.* TO reader@'{host}'")
    return url


@pytest.fixture(scope="session")
def mysql_url():
    if url := os.environ.get("DQ_TEST_MYSQL_URL"):
        yield _with_reader(url)
        return
    options = "--performance-schema=OFF --skip-log-bin --innodb-flush-log-at-trx-commit=0"
    with servers.container("mysql:8.4", 3306, options, MYSQL_ROOT_PASSWORD="root") as port:
        yield _with_reader(f"mysql://root:root@127.0.0.1:{port}")


@pytest.fixture(scope="session")
def mariadb_url(tmp_path_factory):
    if url := os.environ.get("DQ_TEST_MARIADB_URL"):
        yield _with_reader(url)
        return
    with servers.mariadb(
        tmp_path_factory.mktemp("mariadb"), "--innodb-flush-log-at-trx-commit=0"
    ) as port:
        yield _with_reader(f"mysql://root@127.0.0.1:{port}")


@pytest.fixture(scope="session")
def postgres_url():
    if url := os.environ.get("DQ_TEST_POSTGRES_URL"):
        yield url
        return
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def minio():
    with servers.minio() as keys:
        yield keys


@pytest.fixture
def sqlite(tmp_path):
    """A project on SQLite alone, whose table `t` has three rows."""
    made = SqliteDatabase(tmp_path)
    made.table("id INT PRIMARY KEY, c TEXT", [(1, "NO"), (2, "00501"), (3, None)])
    return made


def _database(request, tmp_path):
    tmp_path.mkdir(exist_ok=True)
    if request.param == "file":
        return Folder(tmp_path)
    if request.param == "sqlite":
        return SqliteDatabase(tmp_path)
    url = request.getfixturevalue(f"{request.param}_url")
    if request.param == "postgres":
        made = PostgresDatabase(tmp_path, url)
    else:
        # On an emulated MySQL, agreeing on TLS takes longer than most checks.
        if request.param == "mysql" and request.path.parent.name != "db":
            url += "?ssl_disabled=true"
        made = ServerDatabase(tmp_path, request.param, url)
    request.addfinalizer(made.drop)
    return made


@pytest.fixture(params=["sqlite", "mariadb", "mysql"])
def db(request, tmp_path):
    return _database(request, tmp_path)


@pytest.fixture(params=["sqlite", "mariadb", "mysql", "postgres"])
def any_db(request, tmp_path):
    return _database(request, tmp_path)


@pytest.fixture(params=["postgres"])
def postgres(request, tmp_path):
    return _database(request, tmp_path)


@pytest.fixture(params=["mariadb", "mysql"])
def server(request, tmp_path):
    return _database(request, tmp_path)


@pytest.fixture(params=["sqlite", "mariadb", "mysql", "postgres", "file"])
def original(request, tmp_path):
    return _database(request, tmp_path / "original")


@pytest.fixture(params=["sqlite", "mariadb", "mysql", "postgres", "file"])
def copy(request, tmp_path):
    return _database(request, tmp_path / "copy")


@pytest.fixture
def on_call(sqlite, monkeypatch):
    return OnCall(sqlite, monkeypatch)


@pytest.fixture
def postgres_history(postgres_url):
    """The URL of an empty database."""
    name = f"t{secrets.token_hex(6)}"
    engine = sa.create_engine(postgres_url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield f"{postgres_url}/{name}"
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite and disk", "postgres and s3"])
def settings(request, sqlite):
    """Where the history and the report of the project `sqlite` are kept."""
    sqlite.suite("checks: [not_null: c]")
    where = {"root": sqlite.root, "airflow_url": "http://airflow.test"}
    if request.param == "sqlite and disk":
        return Settings(**where)
    name = f"t{secrets.token_hex(6)}"
    s3 = request.getfixturevalue("minio") | {"s3_bucket": name, "s3_prefix": "/our reports/dq/"}
    made = Settings(**where, **s3, history_url=request.getfixturevalue("postgres_history"))
    S3Site(made).client.create_bucket(Bucket=name)
    return made


@pytest.fixture(scope="session")
def airflow_database():
    from airflow.utils.db import upgradedb

    upgradedb()
    return airflow_home.home


@pytest.fixture
def one_day():
    """For a test that takes today's date more than once: waits out the last minute of a day."""
    servers.wait_for(lambda: now().date() == (now() + dt.timedelta(minutes=1)).date())


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("google-chrome") or shutil.which("chromium")
    if not chromium:
        servers.missing("Chromium on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page = browser.new_page(ignore_https_errors=True)
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page
