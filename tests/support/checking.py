"""A throwaway project, and a throwaway database that it checks."""

import datetime as dt
import os
import secrets
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import psycopg
import pymysql
import sqlalchemy as sa

from dq.checking import check_all
from dq.checks.base.identity import Wanted
from dq.engine.lint import lint
from dq.model.exact_json import to_json
from dq.model.results import Run
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.runner import Runner
from tests.support import command
from tests.support.running import check_table

REPOSITORY = Path(__file__).parents[2]
DAY = dt.date(2026, 3, 1)


class Workspace:
    """The source is `db`, and its suite is `t` unless another is named."""

    def __init__(self, root, url):
        self.root, self.url = root, url
        self.settings = Settings(root=root)
        self.source()

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(content) if isinstance(content, str) else to_json(content), "utf-8")
        return path

    def source(self, **keys):
        self.write("sources.yml", {"db": {"url": self.url, **keys}})

    def url_with(self, option):
        return f"{self.url}{'&' if '?' in self.url else '?'}{option}"

    def suite(self, content, name="t"):
        return self.write(f"expectations/db/{name}.yml", content)

    def check(self, content, name="t"):
        self.suite(content, name)
        project = Project.read(self.root)
        (suite,) = project.select([f"db.{name}"])
        return check_table(self.settings, suite, Run.by_hand(DAY))

    def one(self, kind, **arguments):
        """The result of one check on the column c, unless other columns are named."""
        if not any(key.startswith("column") or key == "query" for key in arguments):
            arguments["column"] = "c"
        result = self.check({"checks": [{kind: arguments}]})
        assert result.error is None
        return result.checks[-1]

    def runner(self, day=DAY, is_full=False):
        return Runner(self.settings, Run.by_hand(day, is_full))

    def check_all(self, record=False):
        runner = self.runner(None)
        return check_all(runner, runner.project.suites, runner.project.problems, record=record)

    def lint(self):
        return list(lint(self.runner().privacy))

    def bad_rows(self, name, check, read, day=None):
        runner = self.runner(day)
        return runner.list_bad_rows(runner.finder("db").named(name), check, Wanted(), read)

    def start(self, *arguments, **streams):
        """`dq`, as a process that heeds Ctrl-C even where the tests' own does not."""
        return subprocess.Popen(
            [command.EXECUTABLE, *arguments],
            cwd=self.root,
            env={"GE_ROOT_DIR": str(self.root)},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **{"stderr": subprocess.PIPE} | streams,
        )

    def dq(self, *arguments, **environment):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("DQ_")}
        env = {**inherited, "GE_ROOT_DIR": str(self.root), **environment}
        return command.dq(arguments, self.root, env)


class Database(Workspace):
    def table(self, columns, rows, name="t"):
        self.sql(f"DROP TABLE IF EXISTS {name}")
        self.sql(f"CREATE TABLE {name} ({columns})")
        rows = [row if isinstance(row, tuple) else (row,) for row in rows]
        if rows:
            self.insert(name, rows)


class Folder(Workspace):
    """Its tables are CSV files, in which NULL is \\N."""

    kind = "file"

    def __init__(self, root):
        super().__init__(root, None)

    def table(self, columns, rows, name="t"):
        def cell(value):
            if isinstance(value, bytes):
                value = f"0x{value.hex()}"
            return r"\N" if value is None else '"' + str(value).replace('"', '""') + '"'

        header = [column.split()[0] for column in columns.split(", ") if "KEY (" not in column]
        lines = [header, *(map(cell, row) for row in rows)]
        (self.root / f"{name}.csv").write_bytes("\n".join(map(",".join, lines)).encode())


class SqliteDatabase(Database):
    kind = "sqlite"

    def __init__(self, root):
        self.path = root / "data.db"
        super().__init__(root, f"sqlite:///{self.path}")

    def sql(self, statement, values=()):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    def insert(self, name, rows):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.executemany(
                f"INSERT INTO {name} VALUES ({','.join('?' * len(rows[0]))})", rows
            )


class ServerDatabase(Database):
    """The tests write as root, and the project reads as a user who may only SELECT."""

    def __init__(self, root, kind, server_url):
        self.kind, self.name = kind, f"test_{secrets.token_hex(6)}"
        server = sa.make_url(server_url)
        self.cursor = connect(server).cursor()
        self.sql(f"CREATE DATABASE {self.name} CHARACTER SET utf8mb4")
        self.sql(f"USE {self.name}")
        self.root_url = server.set(database=self.name).render_as_string(hide_password=False)
        reader = server.set(username="reader", password="reader", database=self.name)
        super().__init__(root, reader.render_as_string(hide_password=False))

    def sql(self, statement, values=None):
        self.cursor.execute(statement, values)
        return list(self.cursor.fetchall())

    def insert(self, name, rows):
        self.cursor.executemany(
            f"INSERT INTO {name} VALUES ({','.join(['%s'] * len(rows[0]))})", rows
        )

    def drop(self):
        self.sql(f"DROP DATABASE {self.name}")
        self.cursor.connection.close()


class PostgresDatabase(Database):
    """Each test has a schema of its own."""

    kind = "postgres"

    def __init__(self, root, server_url):
        self.name = f"test_{secrets.token_hex(6)}"
        self.connection = psycopg.connect(server_url.replace("+psycopg", ""), autocommit=True)
        self.sql(f"CREATE SCHEMA {self.name}; SET search_path = {self.name}")
        super().__init__(root, f"{server_url}?options=-csearch_path={self.name}")

    def table(self, columns, rows, name="t"):
        for theirs, ours in {"DATETIME": "TIMESTAMP", "DOUBLE": "FLOAT8"}.items():
            columns = columns.replace(theirs, ours)
        super().table(columns, rows, name)

    def sql(self, statement, values=None):
        cursor = self.connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else []

    def insert(self, name, rows):
        places = ",".join(["%s"] * len(rows[0]))
        self.connection.cursor().executemany(f"INSERT INTO {name} VALUES ({places})", rows)

    def drop(self):
        self.sql(f"DROP SCHEMA {self.name} CASCADE")
        self.connection.close()


def connect(url):
    return pymysql.connect(
        host=url.host,
        port=url.port,
        user=url.username,
        password=url.password or "",
        autocommit=True,
        ssl_disabled="ssl_disabled" in url.query,
    )
