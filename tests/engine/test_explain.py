"""`dq check --explain`, and the times of queries."""

import datetime as dt
import json
import os
import pty
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from dq.engine.dry_run import Withholding
from tests.support.checking import REPOSITORY, connect
from tests.support.running import publish

SUITE = """
    columns:
      c:
        - between: {min_value: 0}
        - unique
        - references: p.id
        - expect_column_median_to_be_between: {min_value: 0}
        - expect_column_value_z_scores_to_be_less_than: {threshold: 3, double_sided: true}
        - expect_column_mean_to_be_between: {min_value: 0, by: g}
      g: [expect_column_values_to_be_json_parseable, expect_column_values_to_be_dateutil_parseable]
      at: [fresh: 2h, expect_column_min_to_be_between: {min_value: 2020-01-01}]
    checks:
      - sql: {name: above, query: "SELECT id FROM {batch} WHERE c > (SELECT AVG(c) FROM t)"}
      - sql: {name: summed, query: "SELECT * FROM (SELECT SUM(c) AS s FROM t) x WHERE s < 0"}
      - holds: c < (SELECT MAX(c) + 1 FROM t)
      - steady: row_count
"""
INCREMENTAL = "incremental: at\ncolumns: {c: [between: {min_value: 0}]}\n"


def fill(db, count=2000):
    start = dt.datetime(2024, 1, 1)
    rows = [(7000 + n, n - 1, "a", str(start + dt.timedelta(days=n / 8))) for n in range(count)]
    db.table("id INT PRIMARY KEY, c INT, g VARCHAR(9), at DATETIME", rows)
    db.table("id INT PRIMARY KEY", range(50), "p")
    if db.kind != "sqlite":
        db.sql("ANALYZE t" if db.kind == "postgres" else "ANALYZE TABLE t")


def explained(db, suite, is_full=False):
    db.suite(suite)
    runner = db.runner(is_full=is_full)
    return runner.explain(runner.project.select_one("db.t"))


@pytest.fixture
def sent():
    """Each statement that reaches a database."""
    statements = []

    def note(statement, **_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "after_cursor_execute", note, named=True)
    yield statements
    sa.event.remove(sa.Engine, "after_cursor_execute", note)


@pytest.fixture
def rows_read(monkeypatch):
    """By MySQL's own count, around each estimate."""
    counts, running = [], Withholding.running

    def counting(self, *arguments):
        status = "SHOW SESSION STATUS WHERE variable_name LIKE 'Handler_read%'"
        counts.append(sum(int(value) for _, value in self._db.run(status)))
        return running(self, *arguments)

    monkeypatch.setattr(Withholding, "running", counting)
    return counts


def test_each_check_has_its_queries_and_none_is_run(any_db, sent):
    fill(any_db)
    found = explained(any_db, SUITE)
    assert found.errors == []
    assert not [s for s in sent for q in found.queries if s.endswith(q.sql) and "EXPLAIN" not in s]
    assert not (any_db.root / "uncommitted").exists()
    checks = any_db.check(SUITE).checks
    assert {title for q in found.queries for title in q.checks} == {c.title for c in checks}
    first, *later = found.queries
    assert not first.depends_on_answers
    for words in ("HAVING", "LIMIT 2 OFFSET 0|LIMIT 0, 2"):
        having = [q for q in later if any(word in q.sql for word in words.split("|"))]
        assert [(len(q.checks), q.depends_on_answers) for q in having] == [(1, True)], words


def test_several_connections_are_explained_and_timed(server):
    fill(server, 5)
    server.source(connections=2)
    suite = "columns: {c: [unique], g: [unique]}"
    served = [query.checks for query in explained(server, suite).queries]
    assert sorted(served) == [["c: unique"]] * 2 + [["g: unique"]] * 2
    assert sorted(each.checks for each in server.check(suite).queries) == [[0], [1]]


def test_the_estimate_is_of_the_rows_read(any_db):
    fill(any_db)
    (query,) = explained(any_db, "where: c = 5\ncolumns: {g: [not_null]}").queries
    (read,) = query.estimate.reads
    assert (read.table, "scan" in read.how.lower()) == ("t", True)
    assert read.rows is None if any_db.kind == "sqlite" else 1500 < read.rows < 2500


def test_planning_runs_no_subquery_view_or_stored_function(server, rows_read):
    fill(server, 10_000)
    server.sql("CREATE VIEW v AS SELECT SUM(c) AS s FROM t")
    server.sql("CREATE FUNCTION f() RETURNS INT DETERMINISTIC RETURN (SELECT MAX(c) FROM t)")
    server.url = server.root_url
    server.source()
    more = """\
      - sql: {name: view, query: SELECT s FROM v WHERE s < 0}
      - sql: {name: function, query: SELECT id FROM t WHERE id = f()}
      - sql: {name: looked up, query: SELECT id FROM t WHERE id = (SELECT MAX(c) FROM t)}
      - sql: {name: last, query: SELECT id FROM t WHERE id < 0}
    """
    found = explained(server, SUITE + more)
    assert found.errors == []
    assert rows_read[-1] - rows_read[0] < 10_000
    notes = {query.checks[0]: query.estimate.note for query in found.queries}
    assert "the view v" in notes["view"]
    assert "a stored function" in notes["function"]
    assert "a subquery" in notes["summed"]


def test_postgres_plans_no_query_with_a_function_that_it_would_call(postgres):
    fill(postgres, 5)
    postgres.sql(
        "CREATE FUNCTION f() RETURNS INT STABLE AS 'BEGIN RAISE $$ran$$; END' LANGUAGE plpgsql"
    )
    found = explained(postgres, "checks: [sql: SELECT id FROM t WHERE id = f()]")
    assert found.errors == []
    assert "a stored function" in found.queries[-1].estimate.note


def test_a_plugins_first_query_is_shown_and_not_run(db, sent):
    fill(db, 5)
    db.write(
        "plugins/mine.py",
        """
        from great_expectations.expectations.expectation import ColumnAggregateExpectation

        class ExpectColumnMeanToSuitUs(ColumnAggregateExpectation):
            metric_dependencies = ("column.mean",)

            def _validate(self, metrics, runtime_configuration=None, execution_engine=None):
                return {"success": metrics["column.mean"] > 0}
        """,
    )
    suite = "columns: {c: [expect_column_mean_to_suit_us]}"
    found = explained(db, suite)
    assert found.errors == []
    assert "anon_1" in found.queries[-1].sql
    assert not [s for s in sent if "anon_1" in s and not ("EXPLAIN" in s or "LIMIT 0" in s)]
    (times,) = db.check(suite).queries
    assert len(times.ms) > 1


def test_an_incremental_run_is_explained_without_its_keys(any_db):
    fill(any_db)
    any_db.sql("CREATE INDEX by_time ON t (at)")
    assert "no earlier result" in explained(any_db, INCREMENTAL).notes[0]
    publish(any_db.settings, any_db.check(INCREMENTAL))
    found = explained(any_db, INCREMENTAL)
    assert found.notes[0] == "1 check would read only the rows that changed or were bad"
    assert "IN (/* 1 key */)" in found.queries[-1].sql
    assert "2024-09-06 20:00:00" in found.queries[-1].sql
    assert "7000" not in repr(found)
    assert "2024-" not in repr(explained(any_db, INCREMENTAL, is_full=True))
    assert "2024-" not in repr(explained(any_db, INCREMENTAL + "sensitive: [at]"))


def test_the_newest_time_is_not_sought_by_a_scan(db, sent):
    fill(db, 5)
    publish(db.settings, db.check(INCREMENTAL))
    sent.clear()
    newest, narrowed = explained(db, INCREMENTAL).queries
    assert "max(" in newest.sql
    assert "/* 1 key */" in narrowed.sql
    assert not [
        s
        for s in sent
        if "max(" in s and '"t"' in s.replace("`", '"') and not ("EXPLAIN" in s or "LIMIT 0" in s)
    ]


def test_a_check_that_cannot_run_is_named_and_spares_the_rest(any_db):
    fill(any_db, 5)
    found = explained(any_db, "checks: [holds: nope > 1, not_null: c, not_null: gone]")
    assert [error.split(":")[0] for error in found.errors] == ["nope > 1", "gone"]
    assert [query.checks for query in found.queries] == [["c: not_null"]]


def test_a_refused_login_is_tried_once(server, monkeypatch):
    server.url = server.url.replace("reader:reader", "reader:wrong")
    server.source()
    for name in "ab":
        server.suite("checks: [not_null: c]", name)
    runner, tries, connect = server.runner(), [], sa.Engine.connect
    monkeypatch.setattr(sa.Engine, "connect", lambda engine: tries.append(1) or connect(engine))
    found = list(map(runner.explain, runner.project.suites))
    assert ["Access denied" in table.errors[0] for table in found] == [True, True]
    assert len(tries) == 1


def test_a_check_that_is_not_due_has_no_query(sqlite):
    suite = "checks: [unique: {column: c, every: 1d}]"
    publish(sqlite.settings, sqlite.check(suite))
    found = explained(sqlite, suite)
    assert "c: unique: it is not due" in found.notes[0]
    assert not [query for query in found.queries if query.checks]


def test_it_gives_way_to_an_alter(server, monkeypatch):
    fill(server, 5)
    running, altered = Withholding.running, threading.Event()

    def alter():
        with connect(sa.make_url(server.root_url)) as connection:
            connection.query(f"ALTER TABLE {server.name}.t ADD d INT")
        altered.set()

    def dawdling(self, *arguments):
        if self.queries and not altered.is_set():
            threading.Thread(target=alter).start()
            assert altered.wait(30)
        return running(self, *arguments)

    monkeypatch.setattr(Withholding, "running", dawdling)
    found = explained(server, "columns: {c: [unique]}")
    assert (altered.is_set(), found.errors, len(found.queries)) == (True, [], 2)


def test_the_command_prints_sql_and_leaves_no_trace(sqlite):
    shutil.copytree(REPOSITORY / "great_expectations/plugins", sqlite.root / "plugins")
    sqlite.source(actions=[{"type": "append_to_file", "path": str(sqlite.root / "acted")}])
    sqlite.suite("checks: [not_null: c, same_as: db.t]")
    done = sqlite.dq("check", "--explain")
    assert done.returncode == 0, done.stderr
    assert sqlite.sql(done.stdout[: done.stdout.index(";\n")])
    assert "same as db.t: it scans both tables" in done.stdout
    assert not {"acted", "uncommitted"} & {path.name for path in sqlite.root.iterdir()}
    sqlite.suite("checks: [not_null: gone]")
    done = sqlite.dq("check", "--explain", "--format", "json")
    assert done.returncode == 2
    assert "no column 'gone'" in json.loads(done.stdout)["tables"][0]["errors"][0]


def test_a_result_times_each_query_by_the_checks_that_it_served(any_db):
    fill(any_db, 5)
    any_db.sql("CREATE VIEW u AS SELECT * FROM t")
    result = any_db.check("columns: {c: [not_null, unique]}\nchecks: [same_as: db.u]")
    served = {tuple(result.checks[n].title for n in q.checks): len(q.ms) for q in result.queries}
    assert served == {("c: not_null", "c: unique"): 1, ("c: unique",): 1, ("same as db.u",): 1}


def test_the_page_does_not_blame_one_check_for_a_shared_pass(sqlite):
    counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)"
    slow = f"({counting} SELECT MAX(i) FROM n) > 0"
    checks = [{"holds": slow}, {"not_null": "id"}]
    checks.append({"sql": {"name": "<own>", "query": f"SELECT 1 WHERE NOT {slow}"}})
    publish(sqlite.settings, sqlite.check({"checks": checks}))
    pages = (path.read_text() for path in sqlite.settings.site_dir.rglob("*.html"))
    (section,) = (page.partition("Slowest checks")[2] for page in pages if "Slowest" in page)
    assert "3 checks together" in section
    assert section.count("&lt;own&gt;") == 2


@pytest.mark.parametrize(
    ("command", "words"),
    [(["check", "--no-report"], "0:00:0"), (["profile", "db"], "db: t (1 of 1), step 3 of 3")],
)
def test_progress_is_shown_on_a_terminal_only(sqlite, command, words):
    sqlite.suite("checks: [not_null: id]")
    ours, theirs = pty.openpty()
    environment = os.environ | {"GE_ROOT_DIR": str(sqlite.root), "TERM": "xterm"}
    dq = Path(sys.executable).with_name("dq")
    shown = b""
    with subprocess.Popen([dq, *command], env=environment, stderr=theirs, cwd=sqlite.root):
        os.close(theirs)
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as screen:
            while more := screen.read(4096):
                shown += more
    assert words in shown.decode()
    assert "0:00:0" not in sqlite.dq(*command, FORCE_COLOR="1").stderr
