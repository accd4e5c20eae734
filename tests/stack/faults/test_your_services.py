"""A stack with no server of its own, set up in .env: the steps of docs/deploying.md."""

import json
import re
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pymysql
import pytest
import sqlalchemy as sa

from dq.project.settings import Settings
from dq.report.sites import S3Site
from tests.support import servers
from tests.support.stacks import Stack, log_in, removed_afterwards, run_id_in

pytestmark = [pytest.mark.docker, pytest.mark.faults]

DAG = "/api/v2/dags/mine_quality"
CA = "great_expectations/certs/ca.pem"


def docker(*arguments):
    return subprocess.check_output(["docker", *arguments], text=True).strip()


def certificate(folder):
    """One that signs itself, for the host under both of its names."""
    names = "subjectAltName=DNS:localhost,DNS:host.docker.internal"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext {names}".split()
    files = ["-keyout", folder / "key.pem", "-out", folder / "cert.pem"]
    subprocess.run([servers.program("openssl"), *request, *files], check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        airflow = HTTPConnection("127.0.0.1", self.server.airflow_port)
        airflow.request(
            self.command, self.path, body, {**self.headers, "X-Forwarded-Proto": "https"}
        )
        response = airflow.getresponse()
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.read())

    do_GET = do_POST = do_PUT = forward


@contextmanager
def reverse_proxy(airflow_port, cert, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        server.airflow_port = airflow_port
        server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://localhost:{server.server_port}/airflow"
        server.shutdown()


@contextmanager
def mariadb_on_the_host(folder, cert, key):
    """Yields its port and root's cursor."""
    # Docker Desktop brings containers to the host's 127.0.0.1. On Linux they come to the bridge.
    bridge = ["network", "inspect", "bridge", "-f", "{{(index .IPAM.Config 0).Gateway}}"]
    address = docker(*bridge) if sys.platform == "linux" else "127.0.0.1"
    tls = [f"--ssl-cert={cert}", f"--ssl-key={key}", "--require-secure-transport"]
    with servers.mariadb(folder, f"--bind-address={address}", *tls) as port:
        login = {"user": "root", "unix_socket": str(folder / "socket"), "autocommit": True}
        with servers.wait_for(lambda: pymysql.connect(**login)) as root:
            cursor = root.cursor()
            cursor.execute("CREATE DATABASE mine")
            cursor.execute("GRANT SELECT ON mine.* TO checks IDENTIFIED BY 'p@ss w$rd#'")
            cursor.execute("USE mine")
            cursor.execute("CREATE TABLE orders (id INT PRIMARY KEY, total INT)")
            cursor.execute("INSERT INTO orders SELECT seq, seq % 50 FROM seq_1_to_500")
            yield port, cursor


@contextmanager
def network_for(stack, **published_ports):
    """Gives the stack a network on which the containers behind these ports have these names."""
    network = f"{stack.name}-outside"
    containers = {
        name: docker("ps", "--quiet", "--filter", f"publish={port}")
        for name, port in published_ports.items()
    }
    docker("network", "create", network)
    try:
        for name, container in containers.items():
            docker("network", "connect", "--alias", f"{name}.test", network, container)
        override = {"networks": {"default": {"name": network, "external": True}}}
        (stack.folder / "docker-compose.override.yml").write_text(json.dumps(override))
        yield
    finally:
        for container in containers.values():
            docker("network", "disconnect", network, container)
        docker("network", "rm", network)


def replace_the_examples(stack):
    project = stack.folder / "great_expectations"
    shutil.rmtree(project / "expectations")
    shutil.rmtree(project / "rules", ignore_errors=True)
    for dag in (stack.folder / "airflow/dags").glob("*.py"):
        if dag.name != "quality.py":
            dag.unlink()
    (project / "sources.yml").write_text("mine:\n  url: ${MY_URL}\n  password: ${MY_PASSWORD}\n")
    stack.leave_mysql()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yours")
    cert, key = certificate(folder)
    stack = Stack(folder / "project")
    stack.choose_ports()
    replace_the_examples(stack)
    (stack.folder / CA).parent.mkdir()
    shutil.copy(cert, stack.folder / CA)
    with (
        servers.postgres() as postgres,
        servers.minio() as s3,
        network_for(stack, pg=sa.make_url(postgres).port, s3=sa.make_url(s3["s3_endpoint"]).port),
        mariadb_on_the_host(folder, cert, key) as (mysql_port, stack.mysql),
        reverse_proxy(int(stack.settings["AIRFLOW_PORT"]), cert, key) as public_url,
        removed_afterwards(stack),
    ):
        with sa.create_engine(postgres, isolation_level="AUTOCOMMIT").connect() as superuser:
            superuser.exec_driver_sql("CREATE DATABASE airflow")
            superuser.exec_driver_sql("CREATE DATABASE history")
        stack.bucket = S3Site(Settings(**s3)).client
        stack.bucket.create_bucket(Bucket="ours")
        stack.set(
            MY_URL=f"mysql://checks@localhost:{mysql_port}/mine?ssl_ca={CA}",
            MY_PASSWORD="'p@ss w$rd#'",
            AIRFLOW__DATABASE__SQL_ALCHEMY_CONN="postgresql+psycopg://postgres:root@pg.test/airflow",
            DQ_HISTORY_URL="postgresql://postgres:root@pg.test/history",
            DQ_AIRFLOW_URL=public_url,
            DQ_S3_ENDPOINT="",
            DQ_S3_ACCESS_KEY="",
            DQ_S3_BUCKET="ours",
            DQ_S3_PREFIX="team/quality/",
            # What AWS's own libraries read, and the one line that keeps them away from AWS.
            AWS_ACCESS_KEY_ID=s3["s3_access_key"],
            AWS_SECRET_ACCESS_KEY=s3["s3_secret_key"],
            AWS_EC2_METADATA_DISABLED="true",
            AWS_ENDPOINT_URL="http://s3.test:9000",
        )
        stack.first_output = stack.make("profile", "SOURCE=mine")
        stack.log_in(verify=ssl.create_default_context(cafile=cert))
        yield stack


def keys(stack):
    return {entry["Key"] for entry in stack.bucket.list_objects_v2(Bucket="ours")["Contents"]}


def log(stack, run_id, task):
    return str(stack.get(f"{DAG}/dagRuns/{run_id}/taskInstances/{task}/logs/1"))


def test_no_server_of_the_stacks_own_starts(stack):
    assert all(service.startswith("airflow") for service in stack.containers())


def test_profile_gives_a_database_suites_a_dag_and_a_report(stack):
    assert (
        "unique" in (stack.folder / "great_expectations/expectations/mine/orders.yml").read_text()
    )
    assert stack.get(f"{DAG}/dagRuns/{run_id_in(stack.first_output)}")["state"] == "success"
    assert "team/quality/tables/mine/orders/index.html" in keys(stack)


def test_a_server_that_the_ca_did_not_sign_is_refused(stack, tmp_path):
    trusted = (stack.folder / CA).read_bytes()
    shutil.copy(certificate(tmp_path)[0], stack.folder / CA)
    try:
        said = stack.compose("run", "--rm", "dq", "check", "--no-report", ok=False)
    finally:
        (stack.folder / CA).write_bytes(trusted)
    assert "certificate verify failed" in " ".join(said.split())


def test_an_alerts_link_leads_through_the_proxy_to_the_bad_row(stack, page):
    suite = stack.folder / "great_expectations/expectations/mine/strict.yml"
    suite.write_text("table: orders\ncolumns:\n  total:\n    - between: {max_value: 100}\n")
    stack.mysql.execute("UPDATE orders SET total = 31337 WHERE id = 1")
    try:
        run_id = run_id_in(stack.make("run", ok=False))
    finally:
        stack.mysql.execute("UPDATE orders SET total = 1 WHERE id = 1")
    alerted = re.search(r"https://[^\s'\\]+", log(stack, run_id, "alert"))[0]
    assert alerted.startswith(f"{stack.url}/plugin/data-quality/")
    page.goto(alerted)
    log_in(page, stack)
    report = page.frame_locator("iframe")
    bad_cell = report.get_by_role("cell", name=re.compile("31,?337")).first
    bad_cell.wait_for()

    checked = log(stack, run_id, "task_mine_strict_checkpoint")
    page.goto(re.search(r"Report: (https://[^\s'\\]+)", checked)[1])
    bad_cell.wait_for()


def test_rename_carries_the_checks_over_to_a_columns_new_name(stack):
    stack.mysql.execute("ALTER TABLE orders RENAME COLUMN total TO amount")
    run_id = run_id_in(stack.make("rename", "FROM=mine.orders.total", "TO=amount"))
    suite = (stack.folder / "great_expectations/expectations/mine/orders.yml").read_text()
    assert "amount:" in suite
    assert "total" not in suite
    assert stack.get(f"{DAG}/dagRuns/{run_id}")["state"] == "success"


def test_workers_keep_their_logs_under_the_prefix(stack):
    run_id = run_id_in(stack.make("up", "WORKERS=1"))
    logs = f"team/quality/task-logs/dag_id=mine_quality/run_id={run_id}"
    task = "task_mine_orders_checkpoint"
    # A worker uploads it after it has reported the task as done.
    servers.wait_for(lambda: f"{logs}/task_id={task}/attempt=1.log" in keys(stack), 60)
    assert "mine.orders: pass" in log(stack, run_id, task)
