"""Airflow with no server: DAGs run in this process, on SQLite."""

import atexit
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import pytest

PROJECT = Path(__file__).parents[2]

# Airflow reads these as it is imported. A developer's own Airflow must be left alone.
home = Path(tempfile.mkdtemp(prefix="dq-airflow-"))
atexit.register(shutil.rmtree, home)
for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[name]
os.environ.update(AIRFLOW_HOME=str(home), AIRFLOW__CORE__LOAD_EXAMPLES="false")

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
        """Runs a DAG. The run's `tasks` and `tries` say how each task ended, and on which try."""
        run = self.dags()[dag_id].test(**options)
        run.tasks = {task.task_id: task.state for task in run.get_task_instances()}
        run.tries = {task.task_id: task.try_number for task in run.get_task_instances()}
        return run

    def results(self, run):
        from dq.history import History
        from dq.settings import Settings

        with History.open(Settings.from_env()) as history:
            return {result.suite: result for result in history.results(run_id=run.run_id)}


@pytest.fixture(scope="session")
def airflow_database():
    from airflow.utils.db import upgradedb

    upgradedb()


@pytest.fixture
def workspace(airflow_database, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("DQ_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GE_ROOT_DIR", str(tmp_path))
    monkeypatch.setenv("DQ_AIRFLOW_URL", "http://airflow.test")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return Workspace(tmp_path)


@pytest.fixture
def read_log(capfd, caplog):
    """Airflow logs through both structlog, which prints, and the standard library."""
    caplog.set_level("INFO")
    return lambda: "".join([*capfd.readouterr(), caplog.text])
