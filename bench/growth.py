"""Work that must grow no faster than the job, by counts that a busy machine does not change."""

import json
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import process_time

import sqlalchemy as sa

from bench import tools
from dq.coverage import coverage
from dq.engine.lint import lint
from dq.model.results import Run, Status
from dq.profile import Failed, profile
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.runner import Runner

DATABASE = "bench_growth"
SAMPLE = 12
ROWS = "WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {}) "


def _anew(url, script):
    fresh = f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}; USE {DATABASE};"
    tools.execute(url, fresh + script)


def _counted(url, name):
    address = sa.make_url(url).set(drivername="mysql+pymysql")
    with sa.create_engine(address, poolclass=sa.NullPool).connect() as connection:
        counters = connection.execute(sa.text("SHOW GLOBAL STATUS LIKE :name"), {"name": name})
        return sum(int(count) for _, count in counters)


def with_indexes(url):
    """Rows that the server reads for each row of the table, which nobody else may be using."""
    cases = {
        "references, to a prefix index": {"columns": {"url": [{"references": "pages.url"}]}},
        "unique, with a unique index": {"columns": {"code": ["unique"]}},
    }
    for thousands in (4, 40):
        _anew(
            url,
            f"""CREATE TABLE numbers {ROWS.format(1000)} SELECT n FROM s;
            CREATE TABLE pages (id INT PRIMARY KEY, code VARCHAR(9) UNIQUE, url VARCHAR(99),
                KEY (url(20)))
            SELECT id, id AS code, CONCAT('https://shop.example.com/p/', id) AS url FROM (
                SELECT 1000 * a.n + b.n AS id FROM numbers a, numbers b WHERE a.n <= {thousands}) i
            """,
        )
        for name, suite in cases.items():
            before = _counted(url, "Handler_read%")
            tools.in_project([tools.DQ, "check", "--no-report"], url, DATABASE, suite, "pages")
            reads = (_counted(url, "Handler_read%") - before) / thousands / 1000
            print(f"{thousands:>2},000 rows, {name}: {reads:.1f}")


def with_tables(url):
    """Milliseconds of dq's CPU time for each table."""
    for tables in (200, 2000):
        ours = [f"t{chr(97 + n)}" for n in range(SAMPLE)]
        others = [f"other{n}" for n in range(tables - SAMPLE)]
        columns = "(id INT PRIMARY KEY, ta_id INT, email VARCHAR(40))"
        rows = f"{ROWS.format(50)} SELECT n id, n ta_id, CONCAT(n, '@example.com') email FROM s"
        script = [f"CREATE TABLE {name} {columns} {rows};" for name in ours]
        _anew(url, "".join(script + [f"CREATE TABLE {name} {columns};" for name in others]))
        suite = {"sensitive": ["email"], "checks": [{"not_null": "id"}]}
        with tools.project(url, DATABASE, suite, others[0]) as (folder, _):
            for name in others:
                Path(folder, "expectations", "bench", f"{name}.yml").write_text(json.dumps(suite))
            spent = dict(_commands(url, Path(folder), ours))
        print(f"{tables:>5,} tables:", ", ".join(f"{c} {1000 * s:.1f}" for c, s in spent.items()))


def _commands(url, root, ours):
    def new_runner():
        return Runner(Settings(root=root), Run.by_hand())

    def profiled(update):
        runner, times = new_runner(), []
        runner.use(runner.source("bench").model_copy(update={"ignore": ["other*"]}))
        for outcome in profile(runner, "bench", update=update):
            assert not isinstance(outcome, Failed), outcome
            times.append(process_time())
        return _median_step(times)

    yield "profile", profiled(update=False)
    tools.execute(url, "".join(f"ALTER TABLE {DATABASE}.{name} ADD note TEXT;" for name in ours))
    yield "profile --update", profiled(update=True)

    project, times = Project.read(root), []

    runner = new_runner()
    for suite in project.select([f"bench.{name}" for name in ours]):
        assert runner.check(suite).result.status is not Status.ERROR
        times.append(process_time())
    yield "check", _median_step(times)

    started = process_time()
    assert not list(lint(new_runner().privacy))
    yield "lint", (process_time() - started) / len(project.suites)
    started = process_time()
    coverage(new_runner(), "bench")
    yield "coverage", (process_time() - started) / len(project.suites)


def _median_step(times):
    return median(later - earlier for earlier, later in pairwise(times))
