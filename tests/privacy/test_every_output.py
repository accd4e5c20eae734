"""Each way of being sensitive, crossed with each output.

The column t.state holds the planted value. Most ways make it sensitive only after it has been
stored, so that what was written before is tried too.
"""

import ast
import logging
import re
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path
from types import NoneType
from typing import NamedTuple, get_args, get_type_hints

import pytest
from typer.testing import CliRunner

import dq
from dq.cli import app
from dq.model.errors import DqError
from dq.project.folder import Project
from dq.report import addresses, pages
from dq.report.table_state import state_of
from tests.support.alert_servers import webhook
from tests.support.checking import ServerDatabase
from tests.support.stored import held_by

PLANTED = "methadone"
SOURCE = Path(dq.__file__).parent
TABLE = "id INT PRIMARY KEY, state VARCHAR(40), total INT"
ROWS = [(n, f'"{PLANTED}"' if n < 30 else f'"{n % 2}"', n - 30) for n in range(60)]
SUITE = f"""
columns:
  total: [between: {{min_value: 0, name: positive}}]
  state:
    - length: {{max_value: 4}}
    - unique
    - in_set: {{value_set: ['"{PLANTED}"'], description: so meant}}
    - expect_column_most_common_value_to_be_in_set: [x]
checks:
  - row_count: {{max_value: 1, by: state}}
  - holds: {{condition: "state = ''", name: empty}}
  - sql: {{query: 'SELECT *, LOWER(state) AS low FROM {{batch}}', name: query}}
  - same_as: {{to: copy.t, lag: 0s, name: copied}}
"""
OF_THE_COPY = """
checks:
  - length: {column: state, max_value: 1}
  - sql: SELECT EXTRACTVALUE(1, CONCAT('~', state)) FROM {batch}
"""
COMMANDS = [
    "check --alert",
    "check db.t --format json --no-report",
    "check db.t --format junit --no-report",
    "check db.t --explain --format text",
    "check db.t --explain --format json",
    "check copy --no-report",
    "rows copy.t --check 'state: length'",
    "rows db.t --check positive",
    "rows db.t --check query --all --output out/query.jsonl",
    "rows db.t --check copied --output out/copied.csv",
    "why db.t --check positive",
    "diff db.t copy.t --lag 0 --format text --output out/diff.csv",
    "diff copy.t db.t --lag 0 --format json",
    "diff db copy --lag 0",
    "load in/failing.csv db.t --format text",
    "load in/unfit.csv db.t --format json",
    *(f"preflight in/m.sql db --format {name}" for name in ("text", "json", "junit")),
    "check db --schema-only",
    "history --format text",
    "history --format json --limit 99",
    "history --format prometheus",
    "history --run {run}",
    "accept db.t --reason old",
    "accept db.t --tidy",
    "profile db.t",
    "profile copy.t --update",
    "import in/dbt.yml db",
    *(f"coverage db --format {name}" for name in ("text", "json", "csv")),
    "lint",
    "init",
]
AFTER_RENAMING = "rename db.t.total amount"
MIGRATION = """
ALTER TABLE t ADD copied VARCHAR(40);
UPDATE t SET copied = state;
ALTER TABLE t MODIFY copied CHAR(3), ADD UNIQUE (state);
"""
DAG = """
from airflow.sdk import DAG
from dq.airflow.alerts.operator import AlertOperator
from dq.airflow.loading import LoadFileOperator
from dq.airflow.operators import CheckTableOperator

with DAG("crossing", schedule=None, default_args={"retries": 0}):
    (
        LoadFileOperator(task_id="load", source="db", suite="t", filepath="in/failing.csv")
        >> CheckTableOperator(task_id="check", source="db", suite="t", trigger_rule="all_done")
        >> AlertOperator(task_id="alert", trigger_rule="all_done")
    )
"""
ACTION = """
from typing import Literal
from great_expectations.checkpoint import ValidationAction

class Printing(ValidationAction):
    type: Literal["printing"] = "printing"

    def run(self, checkpoint_result, action_context=None):
        print([each.to_json_dict() for each in checkpoint_result.run_results.values()])
        return {}
"""


class Way(NamedTuple):
    files: dict[str, str]
    sql: str = ""
    table: str = TABLE
    reader: str = "root"


def marking(table, column, source="db", more=""):
    suite = f"table: {table}\nsensitive: [{column}]\nchecks: [row_count: {{min_value: 0}}]\n{more}"
    return {f"expectations/{source}/marking.yml": suite}


def referring(parent):
    return {"expectations/db/second.yml": f"table: t\ncolumns: {{state: [references: {parent}]}}"}


PARENT = "CREATE TABLE p (k VARCHAR(40) PRIMARY KEY) SELECT DISTINCT state AS k FROM t"
WAYS = {
    "a suite": Way(marking("t", "state")),
    "a rule": Way({"rules/r.yml": "applies_to: {}\nsensitive: [state]"}),
    "a key": Way(
        marking("t", "state"), "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (state, id)"
    ),
    "an ENUM": Way(
        marking("t", "state"),
        table=TABLE.replace("VARCHAR(40)", f"ENUM{tuple(dict.fromkeys(r[1] for r in ROWS))}"),
    ),
    "a field of it": Way(marking("t", "state.ssn")),
    "a reference": Way(marking("p", "k") | referring("p.k"), PARENT),
    "a reference to a view": Way(
        marking("p", "k") | referring("v.x"), f"{PARENT}; CREATE VIEW v AS SELECT k AS x FROM p"
    ),
    "a foreign key": Way(
        marking("p", "k"), f"{PARENT}; ALTER TABLE t ADD FOREIGN KEY (state) REFERENCES p (k)"
    ),
    "its copy": Way(marking("t", "state", "copy")),
    "a generated column": Way(
        marking("t", "g"), "ALTER TABLE t ADD g VARCHAR(40) AS (JSON_VALUE(state, '$'))"
    ),
    "a view": Way(marking("v", "x"), "CREATE VIEW v AS SELECT UPPER(state) AS x FROM t"),
    "a view that cannot be traced": Way(
        marking("v", "x"), "CREATE VIEW v AS SELECT UPPER(state) AS x FROM t", reader="reader"
    ),
}
# They erase nothing, so they hold from the start.
PRECAUTIONS = {
    "a mistyped mark": Way(marking("t", "stat")),
    "a broken mark": Way(marking("t", "state]]")),
    "a renamed table": Way(marking("formerly", "state")),
}


class Crossing:
    def __init__(self, db, copy, way, hook):
        self.db, self.way, self.hook = db, way, hook
        db.table(way.table, ROWS)
        copy.table(TABLE, [(n, state.upper(), total + 1) for n, state, total in ROWS[1:]])
        for statement in filter(None, way.sql.split("; ")):
            db.sql(statement)
        url = db.root_url if way.reader == "root" else db.url
        own = {"url": url, "loader": {"url": db.root_url}, "actions": [{"type": "printing"}]}
        db.write("sources.yml", {"db": own, "copy": {"url": copy.root_url}})
        db.write("expectations/copy/t.yml", OF_THE_COPY)
        db.write("expectations/copy/.profiled.json", {"t": ["id", "total"]})
        self.typed = {
            db.suite(SUITE),
            db.write("in/m.sql", MIGRATION),
            db.write("plugins/printing.py", ACTION),
            db.write("in/dbt.yml", "models: [{name: t, columns: [{name: id, tests: [unique]}]}]"),
        }

    def mark(self):
        for name, text in self.way.files.items():
            self.db.write(name, text)

    def deliver(self):
        cell = f'"""{PLANTED}"""'
        others = "".join(f'{n},"""0""",1\n' for n in range(30, 90))
        self.db.write("in/failing.csv", f"id,state,total\n1,{cell},-1\n{others}")
        self.db.write("in/unfit.csv", f"id,state,total\n1,{cell[:-3] * 9}\n2,x,{cell},1\n")

    def dq(self, command):
        self.deliver()
        done = CliRunner().invoke(app, shlex.split(command))
        assert isinstance(done.exception, SystemExit | DqError | None), done.exc_info
        assert "Usage:" not in done.output
        return f"{done.output} {done.exception}"

    def in_the_tab(self, result):
        """A result's own page is in no site."""
        runner = self.db.runner()
        with runner.history.open() as history:
            state = state_of(history, runner.project, result.id)
            return pages.at(addresses.last_try(result.id, result.run), history, state, None)

    def outputs(self, home, read_log):
        from airflow.dag_processing.dagbag import DagBag

        from dq.airflow.lineage import lineage_of

        result = dq.check("db.t", record=True)
        (table,) = result.tables
        yield "dq.check", repr(result)
        yield "lineage", repr(lineage_of(Project.read(self.db.root).sources["db"], table))
        yield "Airflow's tab", self.in_the_tab(table)
        (home / "dags").mkdir(exist_ok=True)
        (home / "dags" / "quality.py").write_text(DAG)
        self.deliver()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("dq.load.inbox.Inbox.is_ready", lambda *_: True)
            run = DagBag().dags["crossing"].test()
        assert run.get_task_instance("alert").state == "success"
        yield "actions and logs", read_log()
        for command in COMMANDS:
            yield command, self.dq(command.format(run=table.run.id))
        updated = self.db.root / "expectations/copy/t.yml"
        updated.rename(self.db.root / "out/updated.yml")
        yield "a new suite", self.dq("profile copy.t")
        self.db.sql("ALTER TABLE t RENAME COLUMN total TO amount")
        yield AFTER_RENAMING, self.dq(AFTER_RENAMING)
        assert self.hook.posts
        yield "alerts", repr(self.hook.posts)
        for path in self.db.root.rglob("*"):
            is_input = (
                path.relative_to(self.db.root).parts[0] == "in" and "rejects" not in path.name
            )
            if path.is_file() and path not in self.typed and not is_input:
                yield str(path.relative_to(self.db.root)), held_by(path).decode(errors="replace")


@pytest.fixture
def crossing(mariadb_url, airflow_database, tmp_path, monkeypatch, capfd, caplog):
    """Gives the outputs that hold the planted value."""
    db, copy = (ServerDatabase(tmp_path, "mariadb", mariadb_url) for _ in range(2))
    caplog.set_level(logging.INFO)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GE_ROOT_DIR", str(tmp_path))
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def read_log():
        return "".join([*capfd.readouterr(), caplog.text])

    def leaks(way, is_late=False):
        made = Crossing(db, copy, way, hook)
        if is_late:
            for command in "check", "load in/failing.csv db.t":
                made.dq(command)
            read_log()
        made.mark()
        made.dq("check" if is_late else "check db")
        outputs = made.outputs(airflow_database, read_log)
        return [name for name, text in outputs if PLANTED in text.lower()]

    with webhook() as hook:
        monkeypatch.setenv("DQ_ALERT_URL", f"json://127.0.0.1:{hook.server_port}/")
        yield leaks
    db.drop()
    copy.drop()


@pytest.mark.parametrize("way", [*WAYS, *PRECAUTIONS])
def test_no_output_holds_a_sensitive_value(crossing, way):
    assert crossing((WAYS | PRECAUTIONS)[way], is_late=way in WAYS) == []


NOT_CROSSED = {
    # They are given no result and no row.
    *("airflow/alerts/__main__.py:main", "airflow/loading.py:poke", "airflow/log_pruner.py:main"),
    *("report/pages.py:notice", "report/sites.py:_clear"),
    # They hand on what one that is crossed has made, or call one.
    *("cli/__init__.py:main", "cli/__init__.py:write", "load/attempt.py:_merge"),
    *("alerts/message.py:email_body", "alerts/alarms.py:add_unrecorded"),
    # It reads only times.
    "history/replay.py:_reach_past_pruning",
    # They move the user's own files.
    *("rename/files.py:write", "rename/rules.py:_write_copy"),
}


def test_the_crossing_finds_an_unmarked_value_and_runs_every_writer(crossing):
    with functions_called() as called:
        leaks = " | ".join(crossing(Way({})))
    for output in (
        *("dq.check", "actions and logs", "check --alert", "--explain", "rows db.t", "why db.t"),
        "preflight in/m.sql db --format text",
        *("diff db.t", "load in/", "history --run", "out/query", "out/copied", "out/diff"),
        *("history.db", ".html", "uncommitted/rejects/", ".rejects.csv", "accepted/"),
        *("out/updated.yml", "expectations/copy/t.yml", "Airflow's tab"),
    ):
        assert output in leaks
    assert set(writers()) - called == NOT_CROSSED


def test_the_crossing_has_every_command_and_format():
    for command in app.registered_commands:
        name, options = command.name or command.callback.__name__, get_type_hints(command.callback)
        typed = " ".join(each for each in (*COMMANDS, AFTER_RENAMING) if each.split()[0] == name)
        assert typed, name
        for option, kind in options.items():
            choices = get_args(kind) if option.startswith("output") else ()
            words = [
                "--output" if each is Path else f"--format {each}"
                for each in choices
                if each is not NoneType
            ]
            assert all(word in typed for word in words), (name, words)


def test_only_privacy_makes_what_writers_take():
    making = re.compile(r"\b(Redacted\w+|as_stored)\(|cast\(\W*Redacted")
    makers = {
        str(p.relative_to(SOURCE)) for p in SOURCE.rglob("*.py") if making.search(p.read_text())
    }
    assert makers == {"privacy/redacted.py", "privacy/redaction.py", "history/documents.py"}


WRITING = re.compile(
    r"(^|\.)(print|say|write|write_text|write_bytes|writerow|render|put_object|notify)$"
    r"|log\w*\.(debug|info|warning|error|exception)$"
)


def writers():
    """The functions that take what is redacted, or that print, log, send or write."""
    for path in SOURCE.rglob("*.py"):
        for function in ast.walk(ast.parse(path.read_text())):
            if isinstance(function, ast.FunctionDef):
                calls = (ast.unparse(n.func) for n in ast.walk(function) if isinstance(n, ast.Call))
                if "Redacted" in ast.unparse(function.args) or any(map(WRITING.search, calls)):
                    yield f"{path.relative_to(SOURCE)}:{function.name}"


@contextmanager
def functions_called():
    codes, called = set(), set()
    sys.settrace(lambda frame, *_: codes.add(frame.f_code))
    try:
        yield called
    finally:
        sys.settrace(None)
    ours = (code for code in codes if code.co_filename.startswith(str(SOURCE)))
    called |= {f"{Path(c.co_filename).relative_to(SOURCE)}:{c.co_name}" for c in ours}
