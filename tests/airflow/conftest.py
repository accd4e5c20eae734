"""Airflow with no server: DAGs run in this process, on SQLite."""

import json
import secrets
import sqlite3
from contextlib import closing
from textwrap import dedent

import pytest
import sqlalchemy as sa

from tests.support.airflow_home import home
from tests.support.alert_servers import slack_server
from tests.support.checking import connect

# The example's DAG file, without the wait between tries.
DAG_FILE = """
from datetime import timedelta
from dq.airflow.dags import quality_dags
quality_dags(default_args={"retry_delay": timedelta(0)})
"""


class Workspace:
    """A quality project with one source, `shop`, whose tables `people` and `pets` are good."""

    def __init__(self, root):
        self.root = root
        self.write("sources.yml", f"shop: {{url: 'sqlite:///{root}/shop.db', schedule: '@daily'}}")
        for table in ("people", "pets"):
            self.sql(f"CREATE TABLE {table} (id, name); INSERT INTO {table} VALUES (1, 'Ann')")
            self.suite(table, "columns: {id: [unique], name: [not_null]}")
        self.dag_file(DAG_FILE)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(dedent(text))

    def suite(self, name, text):
        self.write(f"expectations/shop/{name}.yml", text)

    def dag_file(self, text):
        (home / "dags").mkdir(exist_ok=True)
        (home / "dags" / "quality.py").write_text(dedent(text))

    def sql(self, script):
        with closing(sqlite3.connect(self.root / "shop.db")) as connection:
            connection.executescript(script)

    def dags(self):
        from airflow.dag_processing.dagbag import DagBag

        bag = DagBag()
        assert not bag.import_errors
        return bag.dags

    def run(self, dag_id="shop_quality", **options):
        """Runs a DAG. The run gets its `tasks`' states, their `tries`, and its Asset `events`."""
        run = self.dags()[dag_id].test(**options)
        run.tasks = {task.task_id: task.state for task in run.get_task_instances()}
        run.tries = {task.task_id: task.try_number for task in run.get_task_instances()}
        run.events = self._asset_events(run)
        return run

    def _asset_events(self, run):
        from airflow.models.asset import AssetEvent
        from airflow.utils.session import create_session

        query = sa.select(AssetEvent).filter_by(source_dag_id=run.dag_id, source_run_id=run.run_id)
        with create_session() as session:
            return {event.asset.name: event.extra for event in session.scalars(query)}

    def results(self, run):
        from dq.history import HistoryStore
        from dq.project.settings import Settings

        with HistoryStore(Settings.from_env()).open() as history:
            return {each.suite: each for each in reversed(history.results(run_id=run.run_id))}


@pytest.fixture
def workspace(airflow_database, tmp_path, monkeypatch):
    monkeypatch.setenv("GE_ROOT_DIR", str(tmp_path))
    monkeypatch.setenv("DQ_AIRFLOW_URL", "http://airflow.test")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return Workspace(tmp_path)


@pytest.fixture
def slack(workspace, monkeypatch):
    with slack_server() as server:
        monkeypatch.setenv("AIRFLOW_CONN_SLACK_API_DEFAULT", server.connection)
        monkeypatch.setenv("DQ_ALERT_SLACK", "#data")
        yield server


class MariaDb:
    """A database of one test's own."""

    def __init__(self, server):
        self.name = f"test_{secrets.token_hex(4)}"
        self.url = server.set(database=self.name)
        self.client = connect(server)
        self.sql(f"CREATE DATABASE {self.name}", f"USE {self.name}")

    def sql(self, *statements):
        with self.client.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall()

    def connection(self, **changes):
        """As Airflow holds it."""
        url = self.url
        login = {"login": url.username, "password": url.password, "schema": url.database}
        return json.dumps(
            {"conn_type": "mysql", "host": url.host, "port": url.port} | login | changes
        )


@pytest.fixture
def mariadb(mariadb_url):
    database = MariaDb(sa.make_url(mariadb_url))
    with database.client:
        yield database
        database.sql(f"DROP DATABASE {database.name}")


@pytest.fixture
def read_log(capfd, caplog):
    """Airflow logs through both structlog, which prints, and the standard library."""
    caplog.set_level("INFO")
    return lambda: "".join([*capfd.readouterr(), caplog.text])
