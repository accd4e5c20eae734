"""The hard cases of tests/engine/verdicts.json, put to dq and to unmodified GX."""

import json
import math
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import sqlalchemy as sa

from bench.tools import DQ, HERE, execute

ON_MARIADB = {"utf8mb4_0900_bin": "utf8mb4_nopad_bin", "c->>'$.a'": "JSON_VALUE(c, '$.a')"}


def beside_gx(url):
    """Right verdicts on small tables where one easily goes wrong."""
    server = sa.make_url(url).set(drivername="mysql+pymysql")
    with sa.create_engine(server, poolclass=sa.NullPool).connect() as connection:
        version = connection.scalar(sa.text("SELECT VERSION()"))
    text = (HERE.parent / "tests/engine/verdicts.json").read_text("utf-8")
    for theirs, ours in ON_MARIADB.items() if "MariaDB" in version else ():
        text = text.replace(theirs, ours)
    cases = json.loads(text)
    prefix = f"bench_{secrets.token_hex(4)}"
    names = [f"{prefix}_{number}" for number in range(len(cases))]
    try:
        for case, name in zip(cases, names, strict=True):
            prelude = [f"CREATE DATABASE {name} CHARACTER SET utf8mb4", f"USE {name}"]
            execute(url, ";\n".join([*prelude, *case["setup"]]))
            case["url"] = server.set(database=name).render_as_string(hide_password=False)
        answers = {"dq": _of_dq(cases), "Stock GX": _of_gx(cases)}
    finally:
        execute(url, ";".join(f"DROP DATABASE IF EXISTS {name}" for name in names))
    for tool, got in answers.items():
        wrong = [case for case in cases if not _is_right(case["right"], got[case["id"]])]
        print(f"{tool}: {len(cases) - len(wrong)} of {len(cases)} right on {version}")
        for case in wrong:
            shown = {key: got[case["id"]].get(key) for key in case["right"]}
            print(f"  {case['id']}: {shown}, not {case['right']}")


def _is_right(right, got):
    figures = {key: value for key, value in right.items() if key != "status"}
    return got["status"] in right["status"] and _same(figures, got)


def _same(right, got):
    if isinstance(right, dict) and isinstance(got, dict):
        return all(_same(value, got.get(key)) for key, value in right.items())
    if isinstance(right, list) and isinstance(got, list):
        return len(right) == len(got) and all(map(_same, right, got))
    if isinstance(right, float) and isinstance(got, int | float):
        return math.isclose(right, got, rel_tol=1e-7)
    return right == got


def _of_dq(cases):
    with tempfile.TemporaryDirectory() as folder:
        sources = {case["id"]: {"url": case["url"]} for case in cases}
        Path(folder, "sources.yml").write_text(json.dumps(sources))
        for case in cases:
            path = Path(folder, "expectations", case["id"], "t.yml")
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps({"allow_empty": True, "checks": [case["check"]]}))
        command = [DQ, "check", "--no-report", "--format", "json"]
        environment = os.environ | {"GE_ROOT_DIR": folder}
        output = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE).stdout
    tables = json.loads(output)["tables"]
    return {table["source"]: (table["checks"] or [table])[0] for table in tables}


def _of_gx(cases):
    """In a process that has never imported dq."""
    command = [sys.executable, HERE / "stock_gx_verdicts.py"]
    done = subprocess.run(command, input=json.dumps(cases), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])
