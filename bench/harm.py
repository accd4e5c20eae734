"""What an application that shares the server notices of dq."""

import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from bench import tools
from tests.support.checking import connect

SLOW = {"checks": [{"sql": "SELECT 1 FROM {batch} WHERE SHA2(REPEAT(order_ref, 400), 512) = ''"}]}
FAMILY = """
    CREATE DATABASE bench_harm; USE bench_harm;
    CREATE TABLE parent (id INT PRIMARY KEY, name VARCHAR(9))
        SELECT order_id AS id, 'old' AS name FROM {orders}.orders WHERE order_id <= 50000;
    CREATE TABLE child (
        id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id)
    );
    INSERT INTO child SELECT order_id, 1 + order_id % 50000 FROM {orders}.orders"""
READING = "SELECT 1 FROM information_schema.processlist WHERE user = 'bench_reader' AND time >= 1"


def to_the_application(url):
    """Seconds, beside a check or a profile of a million rows, and beside a load."""
    database = tools.orders(url, 1_000_000)
    tools.execute(
        url,
        "CREATE USER IF NOT EXISTS bench_reader IDENTIFIED BY 'x';"
        f"GRANT SELECT ON {database}.* TO bench_reader",
    )
    try:
        for command in ("check", "profile"):
            with _reading(url, database, command) as dq:
                print(
                    f"{_stall(url, database):5.1f}  a SELECT waits behind an ALTER and a {command}"
                )
                assert dq.wait() == 0, f"dq {command} failed after the ALTER"
        with _reading(url, database, "check") as dq:
            dq.terminate()
            started = time.perf_counter()
            while _is_reading(url):
                time.sleep(0.05)
            print(f"{time.perf_counter() - started:5.1f}  a query outlives SIGTERM")
    finally:
        tools.execute(url, "DROP USER bench_reader")
    print(
        f"{_beside_a_load(url, database):5.1f}  a write to a child waits for a load of its parent"
    )


def _beside_a_load(url, orders):
    """The load changes 100 rows of 50,000, while the application holds one of the others."""
    tools.execute(url, f"DROP DATABASE IF EXISTS bench_harm; {FAMILY.format(orders=orders)}")
    lines = (f"{n},{'old' if n % 500 else 'new'}\n" for n in range(1, 50_001))
    write = "UPDATE bench_harm.child SET parent = 5 + parent % 2 WHERE id = 1"
    with (
        tools.project(url, "bench_harm", {"columns": {"name": ["not_null"]}}, "parent") as project,
        connect(sa.make_url(url)) as application,
    ):
        folder, environment = project
        Path(folder, "parent.csv").write_text("id,name\n" + "".join(lines))
        application.begin()
        application.cursor().execute("SELECT 1 FROM bench_harm.parent WHERE id = 49999 FOR UPDATE")
        command, waits = [tools.DQ, "load", "parent.csv", "bench.parent"], []
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL
        ) as dq:
            while dq.poll() is None:
                waits.append(tools.execute(url, write))
                time.sleep(0.05)
        assert dq.returncode == 0, "dq load failed"
    tools.execute(url, "DROP DATABASE bench_harm")
    return max(waits)


@contextmanager
def _reading(url, database, command):
    """dq's process, once a query of its has run for a second."""
    reader = sa.make_url(url).set(username="bench_reader", password="x")
    with (
        tools.project(reader, database, SLOW) as (folder, environment),
        subprocess.Popen(
            [tools.DQ, command, "bench.orders"],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
        ) as dq,
    ):
        while not _is_reading(url):
            assert dq.poll() is None, f"dq {command} ended too soon"
            time.sleep(0.05)
        yield dq


def _is_reading(url):
    with connect(sa.make_url(url)) as connection, connection.cursor() as cursor:
        return cursor.execute(f"{READING} AND info LIKE '%orders%'")


def _stall(url, database):
    alter = f"ALTER TABLE {database}.orders COMMENT '{time.time()}'"
    threading.Thread(target=tools.execute, args=(url, alter)).start()
    time.sleep(0.1)
    return tools.execute(url, f"SELECT * FROM {database}.orders WHERE order_id = 1")
