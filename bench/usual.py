"""What `usual` costs as its table grows longer and wider."""

import time
from pathlib import Path

import sqlalchemy as sa

from bench.tools import execute, project
from dq.model.results import Run, Status
from dq.project.settings import Settings
from dq.runner import Runner

DATABASE = "bench_usual"
KINDS = (
    "IF({r} % 9, CONCAT('u', {r} % 9999), NULL)",
    "{r} % 500 / 4",
    "ELT({r} % 3 + 1, 'a', 'b', 'c')",
)
# Days, rows in each, and columns.
TABLES = {
    "a small table": (40, 2000, 15),
    "ten times the days": (400, 2000, 15),
    "ten times the rows in a day": (40, 20_000, 15),
    "ten times the columns": (40, 2000, 150),
}


def as_its_table_grows(url):
    """The time of `usual`, and the rows that the server reads for it. It needs MariaDB."""
    engine = sa.create_engine(sa.make_url(url).set(drivername="mysql+pymysql"))

    def reads():
        with engine.connect() as connection:
            counters = connection.exec_driver_sql("SHOW GLOBAL STATUS LIKE 'Handler_read%%'")
            return sum(int(count) for _, count in counters)

    first = None
    for name, size in TABLES.items():
        _build(url, *size)
        with project(url, DATABASE, {"checks": [{"usual": "created_at"}]}, "t") as (folder, _):
            rounds = []
            for _ in range(3):
                runner = Runner(Settings(root=Path(folder)), Run.by_hand())
                before, started = reads(), time.perf_counter()
                result = runner.check(runner.project.suites[0]).result
                rounds.append((time.perf_counter() - started, reads() - before))
                assert (result.status, result.checks[0].note) == (Status.PASS, None), result
        seconds, rows = sorted(rounds)[1]
        first = first or seconds
        print(f"{name:28} {seconds:5.2f} s, {seconds / first:4.1f} times, {rows:,} reads")


def _build(url, days, daily, columns):
    cells = (KINDS[n % 3].format(r=f"CRC32(MD5(seq * 999 + {n}))") for n in range(columns))
    execute(
        url,
        f"""DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}; USE {DATABASE};
        CREATE TABLE t (id INT PRIMARY KEY, created_at DATETIME, KEY (created_at))
        SELECT seq AS id,
            NOW() - INTERVAL ({days * daily} - seq) * 86400 / {daily} SECOND AS created_at,
            {", ".join(f"{cell} AS c{n}" for n, cell in enumerate(cells))}
        FROM seq_1_to_{days * daily}; ANALYZE TABLE t""",
    )
