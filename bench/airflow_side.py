"""What parsing the DAG file costs, and how many rows a dated suite reads."""

import datetime as dt
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import sqlalchemy as sa

from bench.tools import HERE, execute
from dq.model.results import Run
from dq.project.folder import Project
from dq.project.settings import Settings
from tests.support.running import check_table

TABLES = 200
PARSE = """
import runpy, sys, time
started = time.process_time()
from airflow.sdk import DAG, BaseOperator
imported = time.process_time()
runpy.run_path(sys.argv[1])
print(imported - started, time.process_time() - imported)
"""

DAYS, ROWS_A_DAY = 500, 1000
FIRST_DAY = dt.date(2020, 1, 1)
DATED_TABLE = f"""
CREATE DATABASE IF NOT EXISTS bench_days; USE bench_days; DROP TABLE IF EXISTS orders;
CREATE TABLE orders (id INT PRIMARY KEY, ordered_at DATETIME, total INT, INDEX (ordered_at));
INSERT INTO orders
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 999)
SELECT day.n * 1000 + o.n, TIMESTAMP('{FIRST_DAY}') + INTERVAL day.n DAY + INTERVAL o.n MINUTE, o.n
FROM numbers day, numbers o WHERE day.n < {DAYS} AND o.n < {ROWS_A_DAY};
ANALYZE TABLE orders
"""
CONDITIONS = [
    "ordered_at >= '{{ yesterday_ds }}' AND ordered_at < '{{ ds }}'",
    "DATE(ordered_at + INTERVAL 1 DAY) = '{{ ds }}'",
    "TRUE",
]


def parsing(_):
    """the DAG file of a source with 200 tables, in CPU time"""
    with tempfile.TemporaryDirectory() as folder:
        suites = {f"t{number}": "columns: {id: [unique]}" for number in range(TABLES)}
        _write_project(Path(folder), "sqlite://", suites)
        command = [sys.executable, "-c", PARSE, HERE.parent / "airflow/dags/quality.py"]
        environment = os.environ | {"GE_ROOT_DIR": folder, "AIRFLOW_HOME": folder}
        rounds = [
            map(float, subprocess.check_output(command, env=environment, cwd=folder).split()[-2:])
            for _ in range(5)
        ]
    airflow, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"  importing Airflow: {airflow:.2f} s; then the DAG file: {ours:.2f} s")


def one_day(url):
    """rows that the server reads for a suite with a dated `where`"""
    execute(url, DATED_TABLE)
    address = sa.make_url(url).set(database="bench_days").render_as_string(hide_password=False)
    print(f"  {DAYS * ROWS_A_DAY:,} rows, {ROWS_A_DAY:,} a day")
    for condition in CONDITIONS:
        suite = f'where: "{condition}"\ncolumns: {{total: [not_null, {{between: [0, 999]}}]}}'
        with tempfile.TemporaryDirectory() as folder:
            _write_project(Path(folder), address, {"orders": suite})
            result, read = _check_counting_rows(Path(folder), FIRST_DAY + dt.timedelta(100))
        print(
            f"  {result.row_count:7,} checked, {read:7,} read, {result.seconds:.2f} s: {condition}"
        )


def _check_counting_rows(root, day):
    """Checks a project's one suite. The count is the server's own, for the check's session."""
    read = []

    def count(connection, _):
        with connection.cursor() as cursor:
            cursor.execute("SHOW SESSION STATUS LIKE 'Handler_read%'")
            read.extend(int(value) for _, value in cursor)

    project = Project.read(root)
    (suite,) = project.suites
    sa.event.listen(sa.Pool, "close", count)
    try:
        result = check_table(Settings(root=root), suite, Run.by_hand(day))
    finally:
        sa.event.remove(sa.Pool, "close", count)
    return result, sum(read)


def _write_project(root, url, suites):
    (root / "sources.yml").write_text(f"db: {{url: '{url}'}}")
    (root / "expectations/db").mkdir(parents=True)
    for name, text in suites.items():
        (root / f"expectations/db/{name}.yml").write_text(text)
