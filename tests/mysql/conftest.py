"""DQ_TEST_MYSQL_URL, DQ_TEST_MARIADB_URL and DQ_TEST_POSTGRES_URL name running servers to use."""

import os

import pytest
import servers
import sqlalchemy as sa
from checking import PostgresDatabase, ServerDatabase, SqliteDatabase, connect

MYSQL = pytest.param("mysql", marks=pytest.mark.docker)
POSTGRES = pytest.param("postgres", marks=pytest.mark.docker)


def _with_reader(url):
    with servers.wait_for(lambda: connect(sa.make_url(url))) as root, root.cursor() as cursor:
        for host in ("%", "localhost"):
            cursor.execute(f"CREATE USER IF NOT EXISTS reader@'{host}' IDENTIFIED BY 'reader'")
            cursor.execute(f"GRANT SELECT ON `test\\_%`.* TO reader@'{host}'")
    return url


@pytest.fixture(scope="package")
def mysql_url():
    if url := os.environ.get("DQ_TEST_MYSQL_URL"):
        yield _with_reader(url)
        return
    options = "--performance-schema=OFF --skip-log-bin --innodb-flush-log-at-trx-commit=0"
    with servers.container("mysql:8.4", 3306, options, MYSQL_ROOT_PASSWORD="root") as port:
        yield _with_reader(f"mysql://root:root@127.0.0.1:{port}")


@pytest.fixture(scope="package")
def mariadb_url(tmp_path_factory):
    if url := os.environ.get("DQ_TEST_MARIADB_URL"):
        yield _with_reader(url)
        return
    with servers.mariadb(tmp_path_factory.mktemp("mariadb")) as port:
        yield _with_reader(f"mysql://root@127.0.0.1:{port}")


@pytest.fixture(scope="package")
def postgres_url():
    if url := os.environ.get("DQ_TEST_POSTGRES_URL"):
        yield url
        return
    with servers.postgres() as url:
        yield url


def _database(request, tmp_path):
    if request.param == "sqlite":
        return SqliteDatabase(tmp_path)
    url = request.getfixturevalue(f"{request.param}_url")
    if request.param == "postgres":
        made = PostgresDatabase(tmp_path, url)
    else:
        made = ServerDatabase(tmp_path, request.param, url)
    request.addfinalizer(made.drop)
    return made


@pytest.fixture(params=["sqlite", "mariadb", MYSQL])
def db(request, tmp_path):
    return _database(request, tmp_path)


@pytest.fixture(params=["sqlite", "mariadb", MYSQL, POSTGRES])
def any_db(request, tmp_path):
    return _database(request, tmp_path)


@pytest.fixture(params=[POSTGRES])
def postgres(request, tmp_path):
    return _database(request, tmp_path)


@pytest.fixture(params=["mariadb", MYSQL])
def server(request, tmp_path):
    return _database(request, tmp_path)
