"""A column that any suite marks is hidden from all of the source's results, old ones too."""

import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from dq.history import HistoryStore
from dq.model.exact_json import to_json
from tests.support.loading import load
from tests.support.running import publish
from tests.support.stored import files_that_hold

MARKING = "table: t\nsensitive: [SSN, pay]\ncolumns: {id: [not_null]}"
LEAKING = """
    columns:
      ssn: [matches: '^[0-9]+$']
      pay: [expect_column_max_to_be_between: {max_value: 1}]
    checks: [sql: 'SELECT id, UPPER(ssn) AS found FROM {batch}']
"""


def people(db):
    db.table("id INT PRIMARY KEY, ssn VARCHAR(20), pay INT", [(7, "SECRET", 987654)])
    db.table("id INT PRIMARY KEY, note VARCHAR(20)", [(7, "plain")], "u")


QUERIES = {
    "SELECT * FROM t": ["id"],
    "SELECT id, UPPER(SSN) AS note FROM t; -- ssn; too": ["id"],
    "SELECT u.id, t.ssn AS id, note FROM {batch} JOIN t ON t.id = u.id": ["id", "note"],
    "SELECT * FROM t JOIN u USING (id)": ["id", "note"],
    "SELECT id, note FROM u UNION ALL SELECT id, ssn FROM t": ["id"],
    "WITH u (a, b) AS (SELECT ssn, id FROM t) SELECT * FROM u": ["b"],
    "SELECT note, (SELECT MAX(ssn) FROM t) AS m FROM u": ["note"],
    "SELECT id, (SELECT t.ssn FROM u) AS m FROM t": ["id"],
    "SELECT id, (SELECT ssn FROM u) AS m FROM t": ["id"],
    "SELECT x.* FROM (SELECT id, ssn AS note FROM t) AS x": ["id"],
    "SELECT COUNT(*) AS n, SUM(pay) AS total FROM t": ["n"],
    "SELECT id AS ssn, ssn AS id, LOWER(ssn) AS low FROM t": ["ssn"],
    "SELECT id, (SELECT x FROM (SELECT 1 AS ssn, t.ssn AS x FROM t) q) AS z FROM u": ["id"],
    "WITH RECURSIVE r AS (SELECT ssn FROM t) SELECT * FROM r": None,
}


def test_a_query_shows_only_the_columns_that_derive_from_nothing_sensitive(any_db):
    people(any_db)
    any_db.suite(MARKING, "marking")
    checks = [{"sql": {"name": query, "query": query}} for query in QUERIES]
    result = any_db.check({"checks": checks}, "u")
    assert {c.name: c.error or (c.samples and c.samples.columns) for c in result.checks} == QUERIES
    assert result.checks[0].hidden == {"ssn": "t.SSN is sensitive", "pay": "t.pay is sensitive"}
    assert "cannot be traced" in result.checks[-1].hidden["ssn"]
    assert "SECRET" not in to_json(result)


def test_an_alias_does_not_pass_for_the_outer_column_of_its_name(sqlite):
    people(sqlite)
    query = "SELECT id, (SELECT x FROM (SELECT 1 AS ssn, ssn AS x) q) AS z FROM t"
    result = sqlite.check({"sensitive": ["ssn"], "checks": [{"sql": query}]})
    assert result.checks[0].samples.rows == [[7]]


def test_a_load_hides_what_another_suite_marks(sqlite):
    people(sqlite)
    sqlite.suite(MARKING, "marking")
    sqlite.suite("checks: [sql: 'SELECT * FROM {batch} WHERE id > 7']")
    for rows, shown in {"8,SECRET,1": "  8", "8,x,SECRET": "pay"}.items():
        done = sqlite.dq("load", sqlite.write("t.csv", f"id,ssn,pay\n{rows}\n"), "db.t")
        assert (done.returncode, "SECRET" in done.stdout + done.stderr) == (1, False)
        assert shown in done.stdout and "is sensitive" in done.stdout
    assert files_that_hold(sqlite.root, "SECRET") == []


def test_a_view_hides_what_it_takes_from_a_sensitive_column(any_db):
    people(any_db)
    any_db.sql("CREATE VIEW v AS SELECT id, LOWER(ssn) AS code FROM t")
    any_db.suite(MARKING, "marking")
    result = any_db.check("columns: {code: [length: 1]}\nchecks: [sql: SELECT * FROM v]", "v")
    assert [list(check.hidden)[-1] for check in result.checks] == ["code", "code"]
    assert "secret" not in to_json(result)


def test_a_view_that_can_be_read_is_traced(db):
    people(db)
    db.sql("CREATE VIEW v AS SELECT id, LOWER(ssn) AS code FROM t")
    db.source(url=getattr(db, "root_url", db.url))
    db.suite(MARKING, "marking")
    assert db.check("checks: [sql: SELECT * FROM v]", "v").checks[0].samples.rows == [[7]]


def test_a_mark_on_a_view_reaches_its_table_other_views_and_their_history(any_db):
    db = any_db
    people(db)
    db.source(url=getattr(db, "root_url", db.url))
    db.sql("CREATE VIEW inner_v AS SELECT id, ssn AS tax FROM t")
    db.sql("CREATE VIEW v AS SELECT id, UPPER(tax) AS code FROM inner_v")
    db.sql("CREATE VIEW w AS SELECT id, ssn AS other FROM t")
    suites = {
        "t": "columns: {ssn: [length: 1]}",
        "w": "columns: {other: [length: 1]}",
        "u": "checks: [sql: SELECT * FROM t]",
    }
    publish(db.settings, *(db.check(suite, name) for name, suite in suites.items()))
    assert files_that_hold(db.root, "SECRET")
    db.suite("sensitive: code", "v")
    results = [db.check(suite, name) for name, suite in suites.items()]
    assert "SECRET" not in to_json(results)
    assert results[-1].checks[0].samples.rows == [[7, 987654]]
    publish(db.settings, results[-1])
    assert files_that_hold(db.root, "SECRET") == []


def test_a_mark_on_a_view_holds_for_the_other_commands(db):
    people(db)
    db.sql("CREATE VIEW v AS SELECT id, ssn FROM t")
    db.table("id INT PRIMARY KEY, ssn VARCHAR(20), pay INT", [(7, "SECRET2", 1)], "twin")
    db.suite("sensitive: ssn", "v")
    outcome = load(db, f"id,ssn,pay\n7,{'SECRET' * 4},1\n")
    assert outcome.rejects
    assert "SECRET" not in to_json(outcome.result) + outcome.rejects.read_text()
    db.suite("columns: {ssn: [length: 1]}")
    for command in ("rows", "db.t", "--check", "ssn: length"), ("diff", "db.twin", "db.t"):
        done = db.dq(*command)
        assert "ssn is sensitive" in " ".join((done.stdout + done.stderr).split())
        assert "SECRET" not in done.stdout


def test_a_generated_column_and_a_child_are_as_sensitive_as_their_origin(any_db):
    db, tail = any_db, "tail VARCHAR(9) GENERATED ALWAYS AS (SUBSTR(ssn, 2)) STORED"
    db.sql(f"CREATE TABLE t (id INT, ssn VARCHAR(9), pay INT, {tail})")
    db.sql("INSERT INTO t (id, ssn) VALUES (1, 'xSECRET')")
    db.table("id INT PRIMARY KEY, c VARCHAR(9)", [(1, "SECRET")], "u")
    db.suite(MARKING, "marking")
    results = [
        db.check("columns: {tail: [length: 1]}"),
        db.check("columns: {c: [references: t.ssn]}", "u"),
    ]
    assert [result.status for result in results] == ["fail", "fail"]
    assert "SECRET" not in to_json(results)


@pytest.mark.parametrize(
    ("suite", "table", "column", "is_hidden"),
    [
        ("table: shop.T_{{ ds_nodash }}\nsensitive: ssn", "t_20250101", "SSN", True),
        ("table: t_{{ ds_nodash }}\nsensitive: ssn", "t_archive", "ssn", False),
        ("sensitive:\n- doc.ssn\ncolumns: {{{", "shop.t", "doc", True),
        ("sensitive:\n- doc.ssn\ncolumns: {{{", "t", "doc.name", False),
        ("sensitive: [Unit Price]", "t.csv", "unit_price", True),
        ("owner: &a ssn\nsensitive: [*a]", "t", "ssn", True),
        ("{table: u, sensitive: [ssn]}", "u", "ssn", True),
        ("table: u\nsensitive: [ssn", "u", "any", True),
        ("columns:\n  id: [not_null]\n  ssn:\n    sensitive: true", "t", "ssn", True),
        ("sensitve: [ssn]", "t", "ssn", True),
        ("owner: me\n table: u\nsensitive: [ssn]", "u", "ssn", True),
        ("description: nothing sensitive\ncolumns: {sensitive: [not_null]}", "t", "id", False),
    ],
)
def test_marks_are_found_however_they_are_written(sqlite, suite, table, column, is_hidden):
    sqlite.suite(suite)
    assert bool(sqlite.runner().privacy.policy("db", table, []).why(column)) == is_hidden


def test_marking_reaches_back_at_a_run_of_another_table(sqlite, settings):
    people(sqlite)
    leaked = sqlite.check(LEAKING)
    # As the first release stored it.
    old = [
        replace(c, samples=c.samples and replace(c.samples, origins=None)) for c in leaked.checks
    ]
    publish(settings, replace(leaked, checks=old))
    publish(settings, sqlite.check(LEAKING))
    assert files_that_hold(sqlite.root, "SECRET")

    sqlite.suite(f"{MARKING}\nchecks: [broken", "marking")
    publish(settings, sqlite.check("columns: {id: [not_null]}", "u"))
    assert files_that_hold(sqlite.root, "SECRET", "987654", "987,654") == []
    with HistoryStore(settings).open() as history:
        kept, revision = history.results([leaked.id]), history.state()[1]
        series = history.series(history.recent(leaked.id, 9))
    assert [result.checks[0].samples.rows for result in kept] == [[[7]], [[7]]]
    assert [point.figure for point in series[leaked.checks[1].id]] == [None, None]

    publish(settings, sqlite.check("columns: {id: [not_null]}", "u"))
    with HistoryStore(settings).open() as history:
        assert history.state()[1] == revision + 1


def test_marking_reaches_free_pages_and_copies_that_were_set_aside(sqlite):
    people(sqlite)
    publish(sqlite.settings, sqlite.check(LEAKING))
    history = sqlite.root / "uncommitted/history.db"
    history.unlink()
    publish(sqlite.settings, sqlite.check(LEAKING))
    with closing(sqlite3.connect(history)) as connection:
        connection.executescript(
            "PRAGMA secure_delete = 0; CREATE TABLE pruned AS SELECT a.* "
            "FROM results a, check_results b, check_results c; DROP TABLE pruned"
        )
    sqlite.suite(MARKING, "marking")
    publish(sqlite.settings, sqlite.check(LEAKING))
    assert files_that_hold(sqlite.root, "SECRET") == []


def test_the_history_and_the_site_are_private_and_stay_their_owners(sqlite):
    people(sqlite)
    folder = sqlite.root / "uncommitted"
    places = [folder / "history.db", sqlite.settings.site_dir]
    folder.mkdir()
    if os.getuid() == 0:
        os.chown(folder, 50000, 0)
    publish(sqlite.settings, sqlite.check(LEAKING))
    for place in places:
        place.chmod(0o755)
    publish(sqlite.settings, sqlite.check(LEAKING))
    found = {(path.stat().st_mode & 0o077, path.stat().st_uid) for path in folder.rglob("*")}
    assert found == {(0, folder.stat().st_uid)}


def test_a_reference_through_a_view_is_hidden_like_its_parent(db):
    people(db)
    db.sql("CREATE VIEW v AS SELECT ssn AS tax FROM t")
    db.suite(MARKING, "marking")
    (check,) = db.check("columns: {note: [references: v.tax]}", "u").checks
    assert (check.samples.rows, list(check.hidden)) == ([[7]], ["note"])


def test_a_column_that_the_login_cannot_read_may_be_marked(server):
    people(server)
    login = f"{server.name}@'%'"
    server.sql(f"CREATE USER {login}")
    try:
        server.sql(f"GRANT SELECT (id, pay) ON t TO {login}")
        server.source(url=server.url.replace("reader:reader", server.name))
        assert server.check(MARKING).error is None
        assert "under `sensitive`" in server.check(MARKING.replace("pay", "payy")).error
    finally:
        server.sql(f"DROP USER {login}")


def test_a_column_that_is_generated_from_a_field_goes_with_that_field_alone(server):
    generated = ", ".join(
        f"{n} VARCHAR(9) AS (JSON_UNQUOTE(JSON_EXTRACT(doc, '$.{n}')))" for n in "ab"
    )
    server.sql(f"CREATE TABLE t (doc JSON, {generated})")
    server.sql("""INSERT INTO t (doc) VALUES ('{"a": "SECRET", "b": "plain"}')""")
    for mark in "a", "doc.a":
        result = server.check(f"sensitive: {mark}\nchecks: [sql: 'SELECT * FROM {{batch}}']")
        assert result.checks[0].samples.rows == [["plain"]]


def test_a_type_is_shown_without_its_members(server):
    server.table("c ENUM('SECRET')", ["SECRET"])
    result = server.check("sensitive: c\ncolumns: {c: [expect_column_values_to_be_of_type: INT]}")
    assert result.status == "fail" and "SECRET" not in to_json(result)


@pytest.mark.parametrize(("marked", "checked"), [("t", "part"), ("part", "t")])
def test_a_partition_holds_the_values_of_its_table(postgres, marked, checked):
    postgres.sql("CREATE TABLE t (id INT, ssn TEXT) PARTITION BY LIST (id)")
    postgres.sql("CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 'SECRET')")
    postgres.suite("sensitive: ssn\ncolumns: {id: [not_null]}", marked)
    result = postgres.check("checks: [sql: 'SELECT * FROM {batch}']", checked)
    assert result.checks[0].samples.rows == [[1]]


def test_lint_points_to_values_in_suites_and_accepted_rows_that_a_run_found_sensitive(sqlite):
    sqlite.table("k TEXT PRIMARY KEY", ["a"], "p")
    sqlite.table("k TEXT PRIMARY KEY REFERENCES p (k)", ["a"])
    suite = "columns: {k: [in_set: [b]]}"
    sqlite.suite(suite)
    assert sqlite.dq("accept", "db.t", "--reason", "old").returncode == 0
    sqlite.suite("sensitive: k\ncolumns: {k: [in_set: {value_set: [a], description: ok}]}", "p")
    publish(sqlite.settings, sqlite.check(suite))
    accepted, listed = map(str, sqlite.lint())
    assert "--tidy" in accepted and "t.yml:1: k: in_set lists values" in listed
