"""Plants causes in the world and the shop, and sees whether `dq why` puts them first."""

import datetime as dt
import json
import os
import random
import re
import subprocess
from collections import Counter
from decimal import Decimal
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from bench.tools import HERE, execute, project
from dq.bad_rows.sampling import sample_of
from dq.bad_rows.search import causes
from dq.checks.base.identity import Wanted
from dq.model.results import Run
from dq.project.settings import Settings
from dq.runner import Runner

SEED = int(os.environ.get("BENCH_SEED", "1"))
TRIALS = int(os.environ.get("BENCH_TRIALS", "100"))
DATABASE = "bench_why"
TABLES = ("city", "country", "countryinfo", "countrylanguage", "customers", "orders", "event_log")
SUITE = {"columns": {"dq_ok": [{"in_set": {"value_set": [1], "name": "planted"}}]}}
LEAST_ROWS, LARGEST_SHARE = 20, 0.3


def on_planted_causes(url):
    """How often a planted cause comes first, and how often random bad rows are given one."""
    chance, right, alike, bad_rows = random.Random(SEED), Counter(), Counter(), []
    tables = _tables(url)
    for kind in ("value", "range", "time", "pair"):
        for _ in range(TRIALS):
            table, names, planted = _plant(kind, tables, chance)
            # Not all of its rows go bad, and a few others do.
            strength = chance.uniform(0.6, 1)
            bad = {n for n in sorted(planted) if chance.random() < strength}
            bad |= set(
                chance.sample(range(len(tables[table])), int(len(bad) * chance.random() / 5))
            )
            bad_rows.append(len(bad))
            found, rows = _first_cause(url, table, bad, planted)
            alike[kind] += rows >= 0.8
            right[kind] += rows >= 0.8 and found == names
        print(f"{kind:6} first {alike[kind]} of {TRIALS}, in the very columns {right[kind]}")
    false = 0
    for _ in range(4 * TRIALS):
        table = chance.choice(TABLES)
        size = len(tables[table])
        bad = chance.sample(range(size), round(3 * (size * LARGEST_SHARE / 3) ** chance.random()))
        false += bool(_first_cause(url, table, bad, set())[0])
    print(f"random rows were given a cause {false} times of {4 * TRIALS}")
    print(f"planted bad rows: {min(bad_rows)} to {max(bad_rows)}, median {np.median(bad_rows):g}")


def _tables(url):
    """Makes a numbered copy of each, and returns their rows."""
    world = os.environ.get("WORLD_X") or "sample"
    if world == "sample":
        dump = subprocess.check_output([HERE.parent / "scripts/sample-world"], text=True)
    else:
        dump = Path(world).read_text("utf-8-sig")
    dump = re.sub(r"(?im)^(USE|(DROP|CREATE) (DATABASE|SCHEMA)) .*", "", dump)
    # MariaDB allows no generated primary key.
    dump = re.sub(r"(?is)(CREATE TABLE `?countryinfo`?) \(.*?;", r"\1 (doc JSON);", dump)
    shop = (HERE.parent / "mysql-init/shop/shop.sql").read_text()
    use = f"USE {DATABASE};"
    execute(url, f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE} CHARSET utf8mb4")
    execute(url, use + dump)
    execute(url, use + re.sub(r"DELIMITER .*", "", shop).replace("END//", "END;"))
    engine, tables = sa.create_engine(_address(url), isolation_level="AUTOCOMMIT"), {}
    with engine.connect() as connection:
        days = connection.exec_driver_sql("SHOW TABLES LIKE 'event%%2%%'").scalars().all()
        events = " UNION ALL ".join(f"SELECT * FROM {day}" for day in days)
        for table in TABLES:
            source = f"({events})" if table == "event_log" else table
            connection.exec_driver_sql(
                f"CREATE TABLE of_{table} (dq_row INT PRIMARY KEY) "
                f"SELECT ROW_NUMBER() OVER () - 1 AS dq_row, 1 AS dq_ok, t.* FROM {source} t"
            )
            rows = connection.exec_driver_sql(f"SELECT * FROM of_{table} ORDER BY dq_row")
            tables[table] = [dict(_leaves(row)) for row in rows.mappings()]
    return tables


def _address(url):
    return sa.make_url(url).set(drivername="mysql+pymysql", database=DATABASE)


def _leaves(row, prefix=""):
    for name, value in row.items():
        if isinstance(value, str) and value.startswith("{"):
            value = json.loads(value)
        elif isinstance(value, str) and re.fullmatch(r"[\d-]{10}T[\d:]{8}Z", value):
            value = dt.datetime.fromisoformat(value)
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        elif not name.startswith("dq_"):
            yield prefix + name, value


def _plant(kind, tables, chance):
    """A table, the columns of a cause, and the rows that it picks."""
    while True:
        table = chance.choice(TABLES)
        rows = tables[table]
        kinds = chance.choices(["value", "range", "time"], k=2) if kind == "pair" else [kind]
        halves = [_condition(each, rows, chance) for each in kinds]
        if None in halves or len(names := {name for name, _ in halves}) < len(kinds):
            continue
        planted = set.intersection(*(picked for _, picked in halves))
        # Each half of a pair must matter.
        is_plain = kind != "pair" or all(len(half) >= 2 * len(planted) for _, half in halves)
        if is_plain and LEAST_ROWS <= len(planted) <= LARGEST_SHARE * len(rows):
            return table, names, planted


def _condition(kind, rows, chance):
    fits = {"value": object, "range": int | float | Decimal, "time": dt.date}[kind]
    row = chance.choice(rows)
    if not (names := [name for name, value in row.items() if isinstance(value, fits)]):
        return None
    name = chance.choice(names)
    cells = [each.get(name) for each in rows]
    if kind == "value":
        return name, {n for n, cell in enumerate(cells) if cell == row[name]}
    values = sorted(cell for cell in cells if cell is not None)
    low, high = sorted(chance.choices(values, k=2))
    low, high = chance.choice([(low, high), (values[0], high), (low, values[-1])])
    return name, {n for n, cell in enumerate(cells) if cell is not None and low <= cell <= high}


def _first_cause(url, table, bad, planted):
    """Its columns, and the share of its rows and the planted ones that both have."""
    execute(
        url, f"UPDATE {DATABASE}.of_{table} SET dq_ok = dq_row IN ({str(sorted(bad))[1:-1]}) = 0"
    )
    with project(url, DATABASE, SUITE, f"of_{table}") as (folder, _):
        runner = Runner(Settings(root=Path(folder)), Run.by_hand())
        (suite,) = runner.finder("bench").readable
        sample = runner.list_bad_rows(suite, "planted", Wanted(), sample_of)
    features = [each for each in sample.features() if each.name != "dq_row"]
    if not (cause := next(causes(features, sample.is_bad), None)):
        return set(), 0
    numbers = [row["dq_row"] for row in (*sample.bad, *sample.good)]
    picked = {n for n, meets in zip(numbers, cause.rows, strict=True) if meets}
    planted = planted.intersection(numbers)
    names = {condition.feature.name for condition in cause.conditions}
    return names, len(picked & planted) / len(picked | planted)
