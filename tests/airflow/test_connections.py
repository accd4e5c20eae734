import json
import os
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from dq.db.adapters import url_of
from dq.model.errors import DqError
from dq.project.folder import Project
from tests.support import servers

PEOPLE = "task_shop_people_checkpoint"
PASSWORD = "a$b@c%/d'#${HOME}"


@pytest.fixture
def login(workspace, mariadb):
    """An Airflow connection, with an awkward password, to a database that has the good tables."""
    user = f"u{secrets.token_hex(4)}"
    accounts = [f"{user}@'%'", f"{user}@localhost"]
    for account in accounts:
        mariadb.sql(f"CREATE USER {account} IDENTIFIED BY {mariadb.client.escape(PASSWORD)}")
        mariadb.sql(f"GRANT SELECT ON {mariadb.name}.* TO {account}")
    for table in ("people", "pets"):
        mariadb.sql(f"CREATE TABLE {table} AS SELECT 1 AS id, 'Ann' AS name")
    workspace.write("sources.yml", "shop: {conn_id: mine}")
    yield mariadb.connection(login=user, password=PASSWORD)
    mariadb.sql(f"DROP USER {', '.join(accounts)}")


@pytest.fixture
def stored(login):
    """As Airflow's UI would store it."""
    from airflow.models import Connection
    from airflow.utils.session import create_session

    with create_session() as session:
        session.add(connection := Connection(conn_id="mine", **json.loads(login)))
    yield
    with create_session() as session:
        session.delete(connection)


def dq_check(workspace, **variables):
    command = [Path(sys.executable).with_name("dq"), "check", "--format=json", "--no-report"]
    done = subprocess.run(
        command, cwd=workspace.root, env=os.environ | variables, capture_output=True, text=True
    )
    assert "a$b" not in done.stdout + done.stderr
    return done.returncode, json.loads(done.stdout)["status"]


def test_a_stored_connection_serves_a_task_and_the_command(workspace, stored, read_log):
    assert workspace.run().state == "success"
    assert "a$b" not in read_log()
    assert dq_check(workspace) == (0, "pass")


def test_a_secrets_backend_serves_the_command(workspace, login):
    workspace.write("secrets.json", json.dumps({"mine": json.loads(login)}))
    backend = {
        "AIRFLOW__SECRETS__BACKEND": "airflow.secrets.local_filesystem.LocalFilesystemBackend",
        "AIRFLOW__SECRETS__BACKEND_KWARGS": '{"connections_file_path": "secrets.json"}',
    }
    assert dq_check(workspace, **backend) == (0, "pass")


def test_a_refused_password_is_not_shown(workspace, login, slack, monkeypatch, read_log):
    monkeypatch.setenv("AIRFLOW_CONN_MINE", login.replace("a$b", "a$b-wrong"))
    run = workspace.run()
    seen = read_log() + slack.only_post() + str(workspace.results(run))
    assert (run.state, "Access denied" in seen) == ("failed", True)
    assert "-wrong" not in seen


def test_a_missing_connection_is_retried_and_named(workspace, slack):
    workspace.write("sources.yml", "shop: {conn_id: nowhere}")
    run = workspace.run()
    assert (run.state, run.tries[PEOPLE]) == ("failed", 3)
    assert "Could not check: shop.people: the conn_id 'nowhere' of source shop" in slack.only_post()


@pytest.fixture
def resolve(workspace, monkeypatch):
    from dq.airflow.connections import resolved

    def resolve(source="{conn_id: mine}", conn_type="mysql", **fields):
        connection = {"conn_type": conn_type, "host": "db", **fields}
        monkeypatch.setenv("AIRFLOW_CONN_MINE", json.dumps(connection))
        workspace.write("sources.yml", f"shop: {source}")
        return resolved(Project.read(workspace.root).sources["shop"])

    return resolve


def test_a_loader_may_be_a_connection(resolve):
    source = resolve("{url: 'mysql://reader@db', loader: {conn_id: mine}}", login="w", password="@")
    assert url_of(source).username == "reader"
    assert url_of(source.for_loading())[1:3] == ("w", "@")


@pytest.fixture(scope="module")
def tls_server(tmp_path_factory):
    """The folder and port of a server whose certificate is its own, for the name localhost."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out ca.pem"
    subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
    files = [
        f"--ssl-ca={folder}/ca.pem",
        f"--ssl-cert={folder}/ca.pem",
        f"--ssl-key={folder}/key.pem",
    ]
    with servers.mariadb(folder, *files) as port:
        yield folder, port


@pytest.mark.parametrize(
    ("host", "extra", "outcome"),
    [
        ("localhost", {"charset": "latin1"}, "encrypted"),
        ("localhost", {"ssl_mode": "DISABLED", "ssl": {"ca": "ca.pem"}}, "plain"),
        ("localhost", {"ssl_mode": "REQUIRED"}, "encrypted"),
        ("localhost", {"ssl_cert": "ca.pem", "ssl_key": "key.pem"}, "encrypted"),
        ("localhost", {"ssl_mode": "VERIFY_CA"}, "self-signed"),
        ("localhost", {"ssl_verify_cert": True}, "self-signed"),
        ("localhost", {"ssl": {"ca": "ca.pem"}}, "encrypted"),
        ("127.0.0.1", {"ssl": {"ca": "ca.pem"}}, "mismatch"),
        ("127.0.0.1", {"ssl": '{"ca": "ca.pem"}', "ssl_mode": "verify_ca"}, "encrypted"),
        ("127.0.0.1", {"ssl_ca": "ca.pem", "ssl_mode": "VERIFY_IDENTITY"}, "mismatch"),
        ("127.0.0.1", {"ssl_ca": "ca.pem", "ssl_verify_identity": False}, "encrypted"),
    ],
)
def test_tls_extras_carry_over(resolve, tls_server, monkeypatch, host, extra, outcome):
    from dq.db.mysql.driver import mysql_engine

    folder, port = tls_server
    monkeypatch.chdir(folder)
    url = url_of(resolve(host=host, port=port, login="root", extra=extra))
    try:
        with mysql_engine(url).connect() as connection:
            _, cipher = connection.exec_driver_sql("SHOW STATUS LIKE 'Ssl_cipher'").one()
        seen = "encrypted" if cipher else "plain"
    except sa.exc.OperationalError as error:
        seen = str(error)
    assert outcome in seen


def test_tls_extras_of_postgres_reach_the_driver(resolve):
    extra = {"sslmode": "verify-full", "sslrootcert": "/ca"}
    assert url_of(resolve(conn_type="postgres", extra=extra)).query == extra


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"extra": {"ssl_mode": "on"}}, "ssl_mode must be one of"),
        ({"extra": {"ssl": {"crl": "/crl"}}}, "'crl' is not supported"),
        ({"extra": {"ssl": True}}, "`ssl` must look like"),
        ({"extra": "{ssl_mode: REQUIRED}"}, "the conn_id 'mine' of source shop"),
        ({"conn_type": "slack"}, "its type is slack"),
    ],
)
def test_what_cannot_be_carried_over_is_refused(resolve, fields, cause):
    with pytest.raises(DqError, match=cause):
        resolve(**fields)


def test_a_refused_login_is_tried_by_one_task_of_a_run(workspace, login, monkeypatch):
    wrong = json.loads(login) | {"password": "wrong"}
    monkeypatch.setenv("AIRFLOW_CONN_MINE", json.dumps(wrong))
    run = workspace.run()
    results = workspace.results(run)
    assert run.state == "failed"
    assert [result.login_refused for result in results.values()] == [True, True]
    assert sorted(bool(result.seconds) for result in results.values()) == [False, True]
