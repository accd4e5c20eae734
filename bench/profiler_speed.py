"""python -m bench.profiler_speed SERVER_URL [ROWS ...] times dq profile beside a plain read."""

import sys
import time

import sqlalchemy as sa

from bench import tools


def plain_read(url, database):
    address = sa.make_url(url).set(drivername="mysql+pymysql", database=database)
    with sa.create_engine(address, poolclass=sa.NullPool).connect() as connection:
        started = time.perf_counter()
        streaming = connection.execution_options(stream_results=True)
        for _ in streaming.exec_driver_sql("SELECT * FROM orders").partitions(500):
            pass
        return time.perf_counter() - started


def main(url, *sizes):
    for rows in map(int, sizes or (100_000, 1_000_000)):
        database = tools.orders(url, rows)
        read = plain_read(url, database)
        command = [tools.DQ, "profile", "bench.orders"]
        profiled = tools.in_project(command, url, database, {"checks": [{"row_count": 1}]})
        print(
            f"{rows:>10,} rows: {profiled.seconds:.1f} s, {profiled.seconds / read:.1f} times "
            f"a plain read, in {profiled.megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
