"""python -m bench.replay SERVER_URL FILE.csv TIME_COLUMN

Replays a real table's days against the suite that the profiler wrote, with and without an incident.
"""

import datetime as dt
import random
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd
import sqlalchemy as sa

from bench.tools import DQ, execute, project
from dq.model.results import Run, Status
from dq.model.wording import change
from dq.project.settings import Settings
from dq.runner import Runner

DATABASE, DAYS_KEPT, EVERY, TRIALS = "bench_replay", 56, 3, 6
LAST_DAY = "created_at > NOW() - INTERVAL 1 DAY"
# What each needs of a column, and its SQL.
INCIDENTS = {
    "Four rows in five are lost": ("any", "DELETE FROM t WHERE id % 5 AND {last}"),
    "A column is NULL": ("filled", "UPDATE t SET {c} = NULL WHERE {last}"),
    "A column is stuck": ("varied", "UPDATE t SET {c} = {common} WHERE {last}"),
    "Numbers are 100 times too large": ("amount", "UPDATE t SET {c} = {c} * 100 WHERE {last}"),
    "A third of a column is NULL": (
        "filled",
        "UPDATE t SET {c} = NULL WHERE id % 3 = 0 AND {last}",
    ),
    "Numbers are halved": ("amount", "UPDATE t SET {c} = {c} / 2 WHERE {last}"),
    "Text is cut in half": (
        "text",
        "UPDATE t SET {c} = LEFT({c}, CHAR_LENGTH({c}) / 2) WHERE {last}",
    ),
    "The commonest category is respelled": (
        "category",
        "UPDATE t SET {c} = CONCAT({c}, '_') WHERE {c} = {common} AND {last}",
    ),
}


def load(url, path, time):
    rows = pd.read_csv(path).convert_dtypes()
    rows["created_at"] = pd.to_datetime(rows.pop(time), utc=True).dt.tz_localize(None)
    rows = rows.sort_values("created_at", kind="stable", ignore_index=True)
    execute(url, f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE} CHARSET utf8mb4")
    engine = sa.create_engine(sa.make_url(url).set(drivername="mysql+pymysql", database=DATABASE))
    rows.to_sql("every_day", engine, index_label="id", chunksize=20_000)
    execute(url, f"ALTER TABLE {DATABASE}.every_day ADD PRIMARY KEY (id), ADD KEY (created_at)")
    return rows


def go_to(url, rows, day, then="DO 1"):
    """The table holds the days before this one, moved so that they end now."""
    shift = f"INTERVAL TIMESTAMPDIFF(SECOND, '{day}', NOW()) SECOND"
    columns = ", ".join(f"`{name}`" for name in rows.columns[:-1])
    execute(
        url,
        f"USE {DATABASE}; DROP TABLE IF EXISTS t; CREATE TABLE t LIKE every_day; "
        f"INSERT INTO t SELECT id, {columns}, created_at + {shift} FROM every_day "
        f"WHERE created_at >= '{day - dt.timedelta(DAYS_KEPT)}' AND created_at < '{day}'; {then}",
    )


def fitting(rows):
    """The columns for each need, by their values alone. A calendar's parts only repeat the time."""
    found = defaultdict(list, any=["created_at"])
    for name in rows.columns[:-1].difference(["year", "month", "day"]):
        values = rows[name].dropna()
        is_text, top = values.dtype == "string", values.value_counts(normalize=True).iloc[0]
        needs = {
            "filled": len(values) > 0.7 * len(rows),
            "varied": top < 0.6,
            "amount": not is_text and top < 0.6 and not name.lower().endswith(("id", "no")),
            "text": is_text and values.str.len().median() >= 4,
            "category": is_text and 1 < values.nunique() <= 50,
        }
        for need in filter(needs.get, needs):
            found[need].append(name)
    return found


def broken(folder):
    runner = Runner(Settings(root=Path(folder)), Run.by_hand())
    result = runner.check(runner.project.select_one("bench.t")).result
    assert result.status is not Status.ERROR, result
    found = {
        check.title: (check.status, check.note) for check in result.broken if not check.unusual
    }
    for each in (each for check in result.broken for each in check.unusual or ()):
        found[f"usual {each.column}"] = Status.FAIL if each.is_gross else Status.WARN, change(each)
    return found


def worst(found):
    return Status.worst([Status.PASS, *(status for status, _ in found)])


def main(url, path, time):
    rows, draw = load(url, path, time), random.Random(1)
    first, last = (rows.created_at.iloc[n].date() for n in (0, -1))
    days = [first + dt.timedelta(n) for n in range(DAYS_KEPT + 1, (last - first).days, EVERY)]
    with project(url, DATABASE, {}, "t") as (folder, environment):
        Path(folder, "expectations/bench/t.yml").unlink()
        go_to(url, rows, days[0] - dt.timedelta(1))
        subprocess.run([DQ, "profile", "bench.t"], cwd=folder, env=environment, check=True)
        ordinary = {}
        for day in days:
            go_to(url, rows, day)
            ordinary[day] = found = broken(folder)
            for title, (status, note) in found.items():
                print(f"{day - dt.timedelta(1)} {status} {title}: {note}", flush=True)
        statuses = Counter(worst(found.values()) for found in ordinary.values())
        print(f"Of {len(days)} days, {statuses[Status.WARN]} warn and {statuses[Status.FAIL]} fail")
        # An incident needs rows to touch.
        sizes = rows.created_at.dt.date.value_counts()
        days = [day for day in days if sizes.get(day - dt.timedelta(1), 0) >= 50]
        columns = fitting(rows)
        for name, (need, script) in INCIDENTS.items():
            outcomes = []
            for day in draw.sample(days, TRIALS) if columns[need] else []:
                column = draw.choice(columns[need])
                common = f"'{rows[column].mode()[0]}'"
                go_to(url, rows, day, script.format(c=f"`{column}`", common=common, last=LAST_DAY))
                found = broken(folder)
                new = (v for k, v in found.items() if v[0] != ordinary[day].get(k, [None])[0])
                outcomes.append(f"{column} {worst(new)}".replace("pass", "missed"))
            print(f"{name}: {', '.join(outcomes)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
