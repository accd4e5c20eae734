"""python -m bench [NAME ...] runs on a MariaDB of its own, or on the server at $BENCH_URL."""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench import (
    airflow_side,
    checks,
    diff,
    growth,
    harm,
    history,
    incremental,
    load,
    many,
    publishing,
    steady,
    usual,
    verdicts,
    why,
)
from tests.support import servers

BENCHMARKS = {
    "verdicts": verdicts.beside_gx,
    "checks": checks.beside_gx_and_sql,
    "many": many.small_tables,
    "hard": checks.hard_tables,
    "scale": checks.ten_million_rows,
    "incremental": incremental.beside_a_full_run,
    "indexes": growth.with_indexes,
    "tables": growth.with_tables,
    "harm": harm.to_the_application,
    "publishing": publishing.as_all_grows,
    "history": history.of_hourly_results,
    "load": load.beside_sql,
    "diff": diff.of_copies,
    "steady": steady.on_seeded_series,
    "usual": usual.as_its_table_grows,
    "why": why.on_planted_causes,
    "parsing": airflow_side.parsing,
    "one-day": airflow_side.one_day,
}

parser = argparse.ArgumentParser("python -m bench")
parser.add_argument("names", nargs="*", metavar="NAME")
parser.add_argument("--reladiff", metavar="COMMAND", help="for `diff` to time beside dq")
parser.add_argument("--soda", metavar="COMMAND", help="for `many` to time beside dq")
parser.add_argument("--connections", type=int, default=1, metavar="N", help="for `checks`")
parser.add_argument("--days", type=int, default=60, help="of results, for `history`")
asked = parser.parse_args()
options = {
    "diff": {"reladiff": asked.reladiff},
    "many": {"soda": asked.soda},
    "history": {"days": asked.days},
    "checks": {"connections": asked.connections},
}
names = asked.names or list(BENCHMARKS)
if unknown := set(names) - BENCHMARKS.keys():
    sys.exit(f"no benchmark is named {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")
with ExitStack() as stack:
    if not (url := os.environ.get("BENCH_URL")):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port = stack.enter_context(servers.mariadb(folder, "--innodb-buffer-pool-size=3G"))
        url = f"mysql+pymysql://root@127.0.0.1:{port}"
    for name in names:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
        BENCHMARKS[name](url, **options.get(name, {}))
