"""What publishing costs as the tables and their history grow, on SQLite and a local site."""

import datetime as dt
import statistics
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import sqlalchemy as sa

from dq.history import HistoryStore
from dq.model.results import Run, now
from dq.project.settings import Settings
from dq.report import publishing
from dq.report.front import FrontPage
from dq.report.sites import LocalSite
from tests.support.checking import SqliteDatabase
from tests.support.running import publish

HOURS, TABLES, BLOCK = 365 * 24, 20, 4096
SAMPLED = 15
SUITE = {
    "columns": {
        name: ["not_null", "unique", {"between": {"min_value": 0, "max_value": 1_000_000}}]
        for name in ("order_id", "customer_id", "store_id", "quantity", "total")
    }
}


def as_all_grows(_):
    """a run of 200 and of 2,000 tables, and a year of hourly results"""
    for tables in (200, 2_000):
        _one_run(tables)
    _a_year("every check passes", [(1,) * 5])
    _a_year("three checks fail on the same 20 rows", [(-n, -n, -n, n, n) for n in range(1, 21)])


def _one_run(tables):
    with _project(tables, [(1,) * 5]) as (settings, result):
        publish(settings, *(result(table, 1) for table in range(tables)))
        front = _cost(settings)
        tasks = [_cost(settings, result(t, 0), front=FrontPage.IN_TURNS) for t in range(SAMPLED)]
        task = {key: statistics.median(each[key] for each in tasks) for key in front}
        print(f"  {tables:,} tables\n    a task: {_said(task)}\n    the front page: {_said(front)}")


def _a_year(case, rows):
    """Of one table, because a table's pages do not depend on another's."""
    print(f"  {case}")
    with _project(1, rows) as (settings, result):
        hours = iter(range(HOURS, 0, -1))
        for age, count in (("a day", 20), ("a year", HOURS - 60)):
            with HistoryStore(settings).open() as history, history.locked():
                # As they are, since comparing each with the one before would take minutes.
                for each in (result(0, next(hours)) for _ in range(count)):
                    history._insert(each, history._next_number(each.id))
            publish(settings)
            # As many as fill a page.
            costs = [_cost(settings, result(0, next(hours))) for _ in range(20)]
            mean = {key: statistics.mean(each[key] for each in costs) for key in costs[0]}
            print(f"    one result after {age}: {_said(mean)}")
        sizes = [path.stat().st_size for path in settings.site_dir.rglob("*.html")]
        blocks = sum(-(-size // BLOCK) * BLOCK for size in sizes)
        print(f"    a year of {TABLES} tables: {len(sizes) * TABLES:,} pages, ", end="")
        print(f"{sum(sizes) * TABLES / 1e6:.0f} MB, or {blocks * TABLES / 1e6:.0f} MB in blocks")


@contextmanager
def _project(tables, rows):
    """Its settings, and a table's result of so many hours ago. The table grows every hour."""
    with tempfile.TemporaryDirectory() as folder:
        project = SqliteDatabase(Path(folder))
        project.table(", ".join(f"{name} INT" for name in SUITE["columns"]), rows)
        checked, start = project.check(SUITE), now()
        (project.root / "expectations/db/t.yml").unlink()
        for table in range(tables):
            project.suite(SUITE, f"t{table}")

        def result(table, hours):
            at, size = start - dt.timedelta(hours=hours), 2_000_000 - hours
            return replace(
                checked,
                table=f"t{table}",
                suite=f"t{table}",
                row_count=size,
                checks=[replace(c, row_count=size, checked_count=size) for c in checked.checks],
                run=Run(f"scheduled__{at.isoformat(timespec='seconds')}", at.date(), "db_quality"),
                checked_at=at,
            )

        yield Settings(root=project.root, airflow_url="http://localhost:8080"), result


def _cost(settings, *results, **options):
    cost = Counter(queries=0, kB=0, seconds=0, locked=0)
    write, update = LocalSite.write, publishing.update_sites

    def writing(site, address, content):
        cost["kB"] += len(content.encode()) / 1000
        write(site, address, content)

    def updating(*given):
        started = time.process_time()
        update(*given)
        cost["locked"] = time.process_time() - started

    def asking(*_):
        cost["queries"] += 1

    sa.event.listen(sa.Engine, "before_cursor_execute", asking)
    with (
        patch.object(LocalSite, "write", writing),
        patch.object(publishing, "update_sites", updating),
    ):
        started = time.process_time()
        publish(settings, *results, **options)
        cost["seconds"] = time.process_time() - started
    sa.event.remove(sa.Engine, "before_cursor_execute", asking)
    return cost


def _said(cost):
    return (
        f"{cost['queries']:.0f} queries, {cost['kB']:,.0f} kB, "
        f"{cost['seconds']:.3f} s of CPU, {cost['locked']:.3f} of them for pages"
    )
