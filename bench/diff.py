"""What comparing a table with its copy costs, as whole processes."""

import json
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

import sqlalchemy as sa

from bench.tools import DQ, execute, in_project, orders

SMALL, MILLION = 2_000, 1_000_000
ROUNDS = 3
COPY = "bench_copy"
SCATTER = """
    DELETE FROM orders WHERE order_id % 10000 = 1;
    UPDATE orders SET amount = amount + 1 WHERE order_id % 10000 = 2;
    UPDATE orders SET status = UPPER(status) WHERE order_id % 10000 = 3"""
KEYS = {"an integer key": "orders", "a text key": "by_text"}
BY_TEXT = """
    DROP TABLE IF EXISTS by_text;
    CREATE TABLE by_text (code CHAR(32) PRIMARY KEY)
    SELECT MD5(order_id) AS code, orders.* FROM orders ORDER BY 1"""


def of_copies(url, reladiff=None):
    """dq diff on a million rows, beside reladiff, and on ten times the rows"""
    beside_reladiff(url, reladiff, MILLION)
    at_ten_times_the_rows(url, MILLION)


def beside_reladiff(url, reladiff, rows):
    database, each = orders(url, rows), rows // 10_000
    cases = {
        "equal": ("DO 1", (0, 0, 0)),
        f"{3 * each} differences": (SCATTER, (each, 0, 2 * each)),
    }
    with _copy_of(url, database, "orders"):
        for name, (change, right) in cases.items():
            execute(url, f"USE {COPY}; {change}")
            ours, theirs = [], []
            for _ in range(ROUNDS):
                ours.append(_dq(url, database, "orders", right).seconds)
                if reladiff:
                    theirs.append(_reladiff(reladiff, url, database))
            dq = statistics.median(ours)
            line = f"  {name}: dq {dq:.1f} s"
            if theirs:
                other = statistics.median(theirs)
                line += f", reladiff {other:.1f} s, {other / dq:.1f} times as fast"
            print(line, flush=True)


def at_ten_times_the_rows(url, rows):
    """The time on 2,000 rows is start-up, and is taken off."""
    small, one, ten = (_extremes(url, count) for count in (SMALL, rows, 10 * rows))
    for case, start in small.items():
        before, after = one[case], ten[case]
        growth = (after.seconds - start.seconds) / (before.seconds - start.seconds)
        print(
            f"  {case}: {growth:.1f} times the time ({before.seconds:.1f} s, then "
            f"{after.seconds:.1f} s), {after.megabytes / before.megabytes:.2f} times the memory "
            f"({before.megabytes:.0f} MB, then {after.megabytes:.0f} MB)"
        )
    execute(url, f"DROP DATABASE bench_{10 * rows}")


def _extremes(url, rows):
    database, measured = orders(url, rows), {}
    execute(url, f"USE {database}; {BY_TEXT}")
    for key, table in KEYS.items():
        # With no lag, 2,000 differences are not waited for, as so many more never are.
        with _copy_of(url, database, table):
            measured[f"equal, {key}"] = _dq(url, database, table, (0, 0, 0), "--lag=0")
            execute(url, f"UPDATE {COPY}.{table} SET quantity = quantity + 1")
            measured[f"all differ, {key}"] = _dq(url, database, table, (0, 0, rows), "--lag=0")
    execute(url, f"DROP TABLE {database}.by_text")
    return measured


@contextmanager
def _copy_of(url, database, table):
    execute(
        url,
        f"""DROP DATABASE IF EXISTS {COPY}; CREATE DATABASE {COPY}; USE {COPY};
        CREATE TABLE {table} LIKE {database}.{table};
        INSERT INTO {table} SELECT * FROM {database}.{table}; ANALYZE TABLE {table}""",
    )
    try:
        yield
    finally:
        execute(url, f"DROP DATABASE {COPY}")


def _dq(url, database, table, right, *options):
    command = [DQ, "diff", f"bench.{table}", f"copy.{table}", "--format=json", *options]
    measured = in_project(
        command, url, database, {"checks": [{"same_as": f"copy.{table}"}]}, table, COPY
    )
    (check,) = json.loads(measured.output)["tables"][0]["checks"]
    got = tuple(check[f"{kind}_count"] for kind in ("missing", "extra", "changed"))
    if got != right:
        sys.exit(f"dq diff counts {got} missing, extra and changed rows, and not {right}")
    return measured


def _reladiff(command, url, database):
    def address(name):
        server = sa.make_url(url).set(drivername="mysql", database=name)
        return server.render_as_string(hide_password=False)

    tables = [address(database), "orders", address(COPY), "orders"]
    options = ["--key-columns=order_id", "--columns=%", "--stats", "--threads=2"]
    started = time.perf_counter()
    subprocess.run([command, *tables, *options], capture_output=True, check=True)
    return time.perf_counter() - started
