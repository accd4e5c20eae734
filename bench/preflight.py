"""python -m bench.preflight SERVER_URL FILE... asks about each migration, and then runs it.

It starts from an empty database, so it tells what preflight understands, and not what it finds.
"""

import sys
from collections import Counter
from pathlib import Path

import pymysql

from bench.tools import execute, project
from dq.model.preflight import Outcome, Script
from dq.model.results import Run
from dq.preflight import preflight
from dq.project.settings import Settings
from dq.runner import Runner

DATABASE = "bench_preflight"


def main(url, *paths):
    execute(url, f"DROP DATABASE IF EXISTS {DATABASE}; CREATE DATABASE {DATABASE} CHARSET utf8mb4")
    outcomes = Counter()
    with project(url, DATABASE, {"checks": [{"row_count": 1}]}, "none") as (folder, _):
        for path in paths:
            text = Path(path).read_text()
            runner = Runner(Settings(root=Path(folder)), Run.by_hand())
            steps = preflight(runner, "bench", [Script(Path(path).name, text)])
            outcomes.update(step.outcome for step in steps)
            for step in (step for step in steps if step.outcome.exit_code):
                print(f"{step.outcome}: {step.sql[:70]}: {step.effects[0].words}")
            try:
                execute(url, f"USE {DATABASE}; DO 1; {text}" if steps else "DO 1")
            except pymysql.MySQLError as error:
                print(f"the server refused {path}: {error}")
                break
    judged = outcomes.total() - outcomes[Outcome.UNKNOWN]
    print(f"judged {judged} of {outcomes.total()}; {outcomes[Outcome.FAILS]} were said to fail")


if __name__ == "__main__":
    main(*sys.argv[1:])
