"""A whole database of small tables, as its user waits for it: with start-up and the report."""

import json
import statistics
import subprocess
import time
from pathlib import Path

import sqlalchemy as sa

from bench import tools

DATABASE, ROUNDS = "bench_many", 3
TABLES = [f"t{n}" for n in range(300)]
STATUSES = ["pending", "paid", "delivered", "shipped", "cancelled"]
REQUIRED = ["order_id", "customer_id", "country", "ordered_at"]
SUITE = {
    "columns": {
        **{name: ["not_null"] for name in REQUIRED},
        "order_ref": ["unique", {"length": [14, 14]}],
        "status": [{"in_set": STATUSES}],
        "quantity": [{"between": [1, 10]}],
        "amount": [{"between": {"min_value": -5}}],
    },
    "checks": [{"row_count": {"min_value": 1}}],
}
SODA = [
    *(f"missing_count({name}) = 0" for name in REQUIRED),
    "duplicate_count(order_ref) = 0",
    {"invalid_count(order_ref) = 0": {"valid length": 14}},
    {"invalid_count(status) = 0": {"valid values": STATUSES}},
    {"invalid_count(quantity) = 0": {"valid min": 1, "valid max": 10}},
    {"invalid_count(amount) = 0": {"valid min": -5}},
    "row_count > 0",
]
BROKEN = 3 * len(TABLES) // 10


def small_tables(url, soda=None):
    """dq check on 300 tables of 2,000 rows, beside Soda Core"""
    orders = f"{tools.orders(url, 2000)}.orders"
    script = [f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}; USE {DATABASE}"]
    for number, table in enumerate(TABLES):
        good = "WHERE order_id NOT IN (7, 13, 19, 1007)" if number % 10 else ""
        script += [f"CREATE TABLE {table} LIKE {orders}"]
        script += [f"INSERT INTO {table} SELECT * FROM {orders} {good}"]
    tools.execute(url, ";".join(script))
    commands = {"dq": ([tools.DQ, "check"], "FAIL bench.")}
    if soda:
        commands["Soda"] = [soda, "scan", "-d", "many", "-c", "soda.yml", "checks.yml"], "[FAILED]"
    times = {name: [] for name in commands}
    with tools.project(url, DATABASE, SUITE, TABLES[0]) as (folder, environment):
        _write(Path(folder), sa.make_url(url))
        for name, (command, failure) in [*commands.items()] * ROUNDS:
            started = time.perf_counter()
            done = subprocess.run(
                command,
                cwd=folder,
                env=environment | {"HOME": folder},
                capture_output=True,
                text=True,
            )
            times[name].append(time.perf_counter() - started)
            assert done.stdout.count(failure) == BROKEN, done.stderr
    tools.execute(url, f"DROP DATABASE {DATABASE}")
    ours, *theirs = medians = [statistics.median(each) for each in times.values()]
    print("  " + ", ".join(f"{name} {s:.1f} s" for name, s in zip(times, medians, strict=True)))
    for other in theirs:
        print(f"  dq takes {ours / other:.2f} times as long")


def _write(folder, server):
    login = {"host": server.host, "port": server.port, "username": server.username}
    login |= {"type": "mysql", "password": server.password or "", "database": DATABASE}
    files = {
        **{f"expectations/bench/{table}.yml": SUITE for table in TABLES},
        ".soda/config.yml": {"send_anonymous_usage_stats": False},
        "soda.yml": {"data_source many": login},
        "checks.yml": {f"checks for {table}": SODA for table in TABLES},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=1))
