"""Work that must grow no faster than the job, by counts that a busy machine does not change."""

import resource
import subprocess
from pathlib import Path

import sqlalchemy as sa

from bench import tools

DATABASE = "bench_growth"
SAMPLE = 100
ROWS = "WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {}) "


def _anew(url, script):
    fresh = f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE}; USE {DATABASE};"
    tools.execute(url, fresh + script)


def _counted(url, name):
    address = sa.make_url(url).set(drivername="mysql+pymysql")
    with sa.create_engine(address, poolclass=sa.NullPool).connect() as connection:
        counters = connection.execute(sa.text("SHOW GLOBAL STATUS LIKE :name"), {"name": name})
        return sum(int(count) for _, count in counters)


def _cpu_seconds(project, *arguments):
    folder, environment = project
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([tools.DQ, *arguments], cwd=folder, env=environment, capture_output=True)
    assert done.returncode in {0, 1}, done.stderr.decode()[-2000:]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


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
    """Milliseconds of dq's CPU time for each table, without start-up."""
    for tables in (200, 2000):
        names = ["t" + "".join(chr(97 + int(digit)) for digit in f"{n:04}") for n in range(tables)]
        script = "".join(
            f"""CREATE TABLE {name} (id INT PRIMARY KEY, {parent}_id INT, email VARCHAR(40))
            {ROWS.format(5)} SELECT n AS id, n AS {parent}_id, CONCAT(n, '@example.com') AS email
            FROM s;"""
            for name, parent in zip(names, [names[-1], *names], strict=False)
        )
        _anew(url, script)
        with tools.project(url, DATABASE, {"checks": [{"row_count": 1}]}, names[0]) as project:
            start_up = _cpu_seconds(project, "profile", f"bench.{names[0]}")
            Path(project[0], "expectations", "bench", f"{names[0]}.yml").unlink()
            spent = {"profile": _cpu_seconds(project, "profile", "bench")}
            added = (f"ALTER TABLE {DATABASE}.{name} ADD note TEXT;" for name in names[::10])
            tools.execute(url, "".join(added))
            for command in ("profile bench --update", "lint", "coverage"):
                spent[command] = _cpu_seconds(project, *command.split())
            each = {command: (seconds - start_up) / tables for command, seconds in spent.items()}
            one, more = (
                _cpu_seconds(project, "check", "--no-report", *(f"bench.{n}" for n in names[:end]))
                for end in (1, SAMPLE + 1)
            )
            each["check"] = (more - one) / SAMPLE
        print(f"{tables:>5,} tables:", ", ".join(f"{c} {1000 * s:.0f}" for c, s in each.items()))
