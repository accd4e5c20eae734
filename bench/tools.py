"""Running SQL and whole processes against the clock."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pymysql
import sqlalchemy as sa
from pymysql.constants import CLIENT

from tests.support import servers

HERE = Path(__file__).parent
DQ = str(Path(sys.executable).with_name("dq"))


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def execute(url, script):
    """Returns the seconds that the script took."""
    server = sa.make_url(url)
    connection = servers.wait_for(
        lambda: pymysql.connect(
            host=server.host,
            port=server.port,
            user=server.username,
            password=server.password or "",
            autocommit=True,
            local_infile=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
        ),
        seconds=30,
    )
    with connection, connection.cursor() as cursor:
        started = time.perf_counter()
        cursor.execute(script)
        while cursor.nextset():
            pass
        return time.perf_counter() - started


def orders(url, rows):
    """Builds the table `orders` in a database of its own, and returns that database's name."""
    name = f"bench_{rows}"
    prelude = f"CREATE DATABASE IF NOT EXISTS {name}; USE {name}; SET @rows = {rows};\n"
    execute(url, prelude + (HERE / "gen.sql").read_text())
    return name


@contextmanager
def project(url, database, suite, table="orders", copy=None, **keys):
    """The folder and the environment of a new project that has this one suite."""
    with tempfile.TemporaryDirectory() as folder:
        server = sa.make_url(url).set(drivername="mysql+pymysql")
        sources = {
            source: {"url": server.set(database=name).render_as_string(hide_password=False), **keys}
            for source, name in {"bench": database, "copy": copy}.items()
            if name
        }
        Path(folder, "sources.yml").write_text(json.dumps(sources))
        path = Path(folder, "expectations", "bench", f"{table}.yml")
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(suite))
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("DQ_")}
        yield folder, inherited | {"GE_ROOT_DIR": folder, "PYTHONPATH": str(HERE.parent)}


def in_project(command, url, database, suite, table="orders", copy=None, **keys):
    with project(url, database, suite, table, copy, **keys) as (folder, environment):
        started = time.perf_counter()
        with Path(folder, "errors").open("w+") as errors:
            process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=errors
            )
            output = process.stdout.read().decode()
            _, status, usage = os.wait4(process.pid, 0)
            if os.waitstatus_to_exitcode(status) not in {0, 1} or not output:
                errors.seek(0)
                sys.exit(output[:2000] + errors.read())
        per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
        return Measured(time.perf_counter() - started, usage.ru_maxrss / per_megabyte, output)
