"""What an incremental run costs, beside a full one."""

import json
import subprocess
import sys
import time

import sqlalchemy as sa

from bench.checks import CHECKS, MILLION
from bench.tools import DQ, execute, orders, project
from tests.support.checking import connect

ON_ROWS = [
    {check["type"]: {"name": str(n), **check["kwargs"]}}
    for n, check in enumerate(CHECKS)
    if "unexpected_count" in check["right"]["2000"]
    and "unique" not in check["type"]
    and "mostly" not in check["kwargs"]
]
WITH_TIMES = """
    ALTER TABLE orders ADD updated_at TIMESTAMP NOT NULL DEFAULT NOW() ON UPDATE NOW();
    UPDATE orders SET updated_at = ordered_at;
    ALTER TABLE orders ADD KEY (updated_at); ANALYZE TABLE orders"""
A_THOUSAND_CHANGES = f"""
    UPDATE orders SET quantity = 99 WHERE order_id % 2000 = 500 AND order_id <= {MILLION};
    UPDATE orders SET customer_id = 1 WHERE order_id % 4000 = 7 AND order_id <= {MILLION};
    DELETE FROM orders WHERE order_id % 4000 = 11 AND order_id <= {MILLION}"""
# The rows beyond the first million are all good, so that only the table's size differs.
NO_MORE_BAD_ROWS = f"""
    DELETE FROM orders WHERE order_id > {MILLION} AND (order_id % 1000 = 7 OR order_id % 2000 = 11
      OR order_id % 5000 = 13 OR order_id % 10000 = 17 OR order_id % 4000 = 23
      OR order_id % 25000 = 29)"""


def beside_a_full_run(url):
    """the checks on rows, after a thousand changes to a million rows and to ten million"""
    for rows in (MILLION, 10 * MILLION):
        database = orders(url, rows)
        execute(url, f"USE {database}; {NO_MORE_BAD_ROWS}; {WITH_TIMES}")
        with project(url, database, {"incremental": "updated_at", "checks": ON_ROWS}) as place:
            _check(url, *place)
            execute(url, f"USE {database}; {A_THOUSAND_CHANGES}")
            read, seconds, counts = _check(url, *place)
            full_read, full_seconds, full_counts = _check(url, *place, "--full")
        execute(url, f"DROP DATABASE {database}")
        if counts != full_counts:
            sys.exit(f"the counts are {counts}, and in a full run {full_counts}")
        print(
            f"  {rows:,} rows: {read:,} reads in {seconds:.1f} s, against {full_read:,} in "
            f"{full_seconds:.1f} s, or {read / full_read:.2%}"
        )


def _check(url, folder, environment, *options):
    before, started = _rows_read(url), time.perf_counter()
    command = [DQ, "check", "--format=json", *options]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    seconds = time.perf_counter() - started
    counts = [check["unexpected_count"] for check in json.loads(done.stdout)["tables"][0]["checks"]]
    return _rows_read(url) - before, seconds, counts


def _rows_read(url):
    with connect(sa.make_url(url)) as connection, connection.cursor() as cursor:
        cursor.execute(r"SHOW GLOBAL STATUS LIKE 'Handler\_read\_%'")
        return sum(int(count) for _, count in cursor.fetchall())
