"""python -m bench.profiler URL ... measures the profiler's suites on each database.

It works on a copy: a temporary file for SQLite, and a database of its own beside a MySQL one.
"""

import argparse
import math
import random
import secrets
import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from bench import profiler_faults
from dq.checks import KINDS
from dq.model.exact_json import to_json
from dq.model.results import Run, Status
from dq.model.wording import summary
from dq.profile import Failed, profile
from dq.profile.daily import daily_series, prefix_of
from dq.project.folder import SuiteFile
from dq.project.settings import Settings
from dq.project.suites import read_suite
from dq.runner import Runner

OLDER_SHARE = 0.8


class Copy:
    def __init__(self, url, folder):
        self.folder = folder
        self.url = url.render_as_string(hide_password=False)
        engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        self.connection = engine.connect()
        self.quote = engine.dialect.identifier_preparer.quote_identifier
        self.inspector = sa.inspect(self.connection)
        self.tables, self.views = self.inspector.get_table_names(), self.inspector.get_view_names()
        self.is_sqlite = engine.name == "sqlite"

    def sql(self, statement):
        result = self.connection.exec_driver_sql(
            statement, execution_options={"no_parameters": True}
        )
        return result.all() if result.returns_rows else None

    def columns(self, table):
        return self.inspector.get_columns(table)

    def primary_key(self, table):
        return self.inspector.get_pk_constraint(table)["constrained_columns"]

    def stored(self, table):
        return ", ".join(self.quote(c["name"]) for c in self.columns(table) if "computed" not in c)

    def oldest_first(self, table):
        """By a key that counts up, or else by the first date, and then by the key."""
        types = {column["name"]: column["type"] for column in self.columns(table)}
        key = self.primary_key(table) or list(types)[:1]
        dates = [name for name in types if isinstance(types[name], sa.Date | sa.DateTime)]
        counts_up = len(key) == 1 and isinstance(types[key[0]], sa.Integer)
        return ", ".join(map(self.quote, key if counts_up else dates[:1] + key))

    def refill(self, table, source, ending=""):
        columns = self.stored(table)
        self.sql(f"DELETE FROM {self.quote(table)}")
        self.sql(
            f"INSERT INTO {self.quote(table)} ({columns}) SELECT {columns} FROM {source} {ending}"
        )

    @contextmanager
    def older(self, tables):
        for n, table in enumerate(tables):
            self.sql(f"CREATE TABLE dq_staging_{n} AS SELECT * FROM {self.quote(table)}")
            ((rows,),) = self.sql(f"SELECT COUNT(*) FROM dq_staging_{n}")
            ending = f"ORDER BY {self.oldest_first(table)} LIMIT {math.ceil(rows * OLDER_SHARE)}"
            self.refill(table, f"dq_staging_{n}", ending)
        yield
        for n, table in enumerate(tables):
            self.refill(table, f"dq_staging_{n}")
            self.sql(f"DROP TABLE dq_staging_{n}")

    def profiled(self, table):
        """A new suite, less `steady` and `fresh`, which watch time pass and not the rows."""
        root = Path(tempfile.mkdtemp(dir=self.folder))
        (root / "sources.yml").write_text(to_json({"db": {"url": self.url}}))
        self.runner = Runner(Settings(root=root), Run.by_hand())
        (outcome,) = profile(self.runner, "db", table)
        if isinstance(outcome, Failed):
            raise SystemExit(f"{table}: {outcome.error}")
        file = SuiteFile("db", outcome.path.stem, outcome.path)
        suite = read_suite(file, Run.by_hand().date, KINDS)
        kinds = [proposal.kind for proposal in outcome.draft.checks]
        pairs = zip(suite.checks, kinds, strict=True)
        return replace(suite, checks=[c for c, kind in pairs if kind not in {"steady", "fresh"}])

    def broken(self, suite, statuses=(Status.WARN, Status.FAIL, Status.ERROR)):
        result = self.runner.judge(suite).result
        if result.error:
            raise SystemExit(summary(result))
        ids = {check.id for check in result.checks if check.status in statuses}
        return [check for check in suite.checks if check.id in ids]


@contextmanager
def copied(url):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if url.drivername == "sqlite":
            copy = Copy(url.set(database=shutil.copy(url.database, name)), folder)
            for (trigger,) in copy.sql("SELECT name FROM sqlite_master WHERE type = 'trigger'"):
                copy.sql(f"DROP TRIGGER {copy.quote(trigger)}")
            yield copy
            return
        original = Copy(url.set(drivername="mysql+pymysql"), folder)
        scratch = f"dq_bench_{secrets.token_hex(4)}"
        definitions = [
            original.sql(f"SHOW CREATE TABLE {original.quote(table)}")[0][1]
            for table in original.tables + original.views
        ]
        original.sql(f"CREATE DATABASE {scratch} CHARACTER SET utf8mb4")
        try:
            original.sql(f"USE {scratch}")
            original.sql("SET foreign_key_checks = 0")
            for definition in definitions:
                original.sql(definition)
            copy = Copy(url.set(drivername="mysql+pymysql", database=scratch), folder)
            copy.sql("SET foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO'")
            for table in copy.tables:
                copy.refill(table, f"{copy.quote(url.database)}.{copy.quote(table)}")
            yield copy
        finally:
            original.sql(f"DROP DATABASE {scratch}")


def measure(copy, seed, shares, tell):
    figures = Counter()
    suites = {}
    series = daily_series(copy.tables, Run.by_hand().date)
    for table in copy.tables:
        if series.get(prefix_of(table), table) != table:
            continue
        with copy.older([table]):
            suites[table] = copy.profiled(table)
    with copy.older(copy.tables if copy.views else []):
        suites |= {view: copy.profiled(view) for view in copy.views}
    for table, suite in suites.items():
        own = copy.profiled(table)
        failing, alarms = copy.broken(own), copy.broken(suite)
        figures["own", True] += len(failing)
        figures["own", False] += len(own.checks) - len(failing)
        for check in suite.checks:
            figures["alarm", check in alarms] += 1
            figures["guess", check in alarms] += check.severity != "critical"
        for check in failing + alarms:
            tell(f"{'fails' if check in failing else 'alarm'}: {table}: {check.title}")
        quiet = replace(suite, checks=[check for check in suite.checks if check not in alarms])
        for fault in profiler_faults.plan(copy, table, random.Random(f"{seed} {table}")):
            for share in shares:
                caught = profiler_faults.is_caught(copy, quiet, fault, share)
                figures[share, caught] += 1
                figures[(share, fault.kind), caught] += 1
                if not caught and share == shares[0]:
                    tell(f"missed: {table} ({fault.table_rows}): {fault.kind} in {fault.subject}")
    return figures


def show(name, figures, shares):
    def rate(key):
        hits, total = figures[key, True], figures[key, True] + figures[key, False]
        return f"{hits} of {total} ({hits / total:.1%})" if total else "none"

    print(f"\n{name}")
    print(f"  checks that fail on their own data: {rate('own')}")
    print(f"  false alarms: {rate('alarm')}; among guesses: {rate('guess')}")
    for share in shares:
        print(
            f"  faults caught, in {f'{share:.0%} of rows' if share else 'one row'}: {rate(share)}"
        )
        for kind in profiler_faults.KINDS:
            print(f"    {kind}: {rate((share, kind))}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urls", nargs="+", type=sa.make_url, metavar="URL")
    parser.add_argument("--seed", default="1")
    parser.add_argument(
        "--shares",
        type=lambda text: [float(share) for share in text.split(",")],
        default=[0.05, 0],
        help="the shares of rows that a fault touches; 0 is one row (default: 0.05,0)",
    )
    parser.add_argument("--verbose", action="store_true", help="name each alarm and each miss")
    options = parser.parse_args()
    total = Counter()
    for url in options.urls:
        with copied(url) as copy:
            tell = print if options.verbose else lambda line: None
            figures = measure(copy, options.seed, options.shares, tell)
        show(Path(url.database).name, figures, options.shares)
        total += figures
    if len(options.urls) > 1:
        show("all", total, options.shares)


if __name__ == "__main__":
    main()
