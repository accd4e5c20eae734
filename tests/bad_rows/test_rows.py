import csv
import json

import pytest

from dq.model.errors import DqError
from dq.report.export import replacing, write_rows
from tests.support.checking import DAY


def exported(db, suite, check="x", name="t", day=None):
    db.suite(suite, name)
    path = db.root / "bad.jsonl"
    db.bad_rows(name, check, lambda found: write_rows(path, found.export().without_blanks()), day)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_each_kind_of_check_gives_its_bad_rows_whole(any_db):
    long = "x" * 3000
    any_db.table("id INT PRIMARY KEY, c TEXT, n INT", [(1, "1", 5), (2, long, 5), (3, None, 4)])
    for check, bad in {
        "not_null: {column: c, name: x}": [3],
        "length: {column: c, max_value: 5, name: x}": [2],
        "unique: {column: n, mostly: 0.1, name: x}": [1, 2],
        "unique: {column: id, name: x}": [],
        "references: {column: id, to: t.n, name: x}": [1, 2, 3],
        "expect_column_values_to_be_increasing: {column: n, name: x}": [3],
        "expect_column_values_to_be_json_parseable: {column: c, name: x}": [2],
        "sql: {query: 'SELECT * FROM {batch} WHERE n = 5', where: id > 1, name: x}": [2],
        "sql: {query: 'SELECT * FROM {batch} WHERE n = 9', name: x}": [],
    }.items():
        rows = exported(any_db, f"checks: [{check}]")
        assert sorted(row["id"] for row in rows) == bad, check
        assert all(row["c"] == long for row in rows if row["id"] == 2)


def test_no_sensitive_value_leaves_by_a_query_a_view_or_a_document(db):
    db.table("id INT PRIMARY KEY, ssn TEXT, doc JSON", [(1, "SECRET", '{"pin": "SECRET"}')])
    db.sql("CREATE VIEW v AS SELECT id, ssn AS code FROM t")
    marks = "sensitive: [ssn, doc.pin]\n"
    query = "SELECT id, LOWER(ssn) AS low, doc FROM {batch}"
    assert exported(db, f"{marks}checks: [sql: {{query: '{query}', name: x}}]") == [{"id": 1}]
    on_id = "columns: {id: [between: {min_value: 5, name: x}]}"
    assert exported(db, marks + on_id) == [{"id": 1}]
    with pytest.raises(DqError, match="none of the columns may be shown"):
        exported(db, f"{marks}checks: [sql: {{query: SELECT ssn FROM t, name: x}}]")
    db.url = getattr(db, "root_url", db.url)
    db.source()
    assert exported(db, on_id, name="v") == [{"id": 1}]


def test_a_files_rows_have_their_lines(sqlite):
    sqlite.write("sources.yml", {"db": {"path": str(sqlite.root / "in")}})
    sqlite.write("in/t.csv", "zip,n\n00501,1\n00502,-1\n")
    suite = "table: t.csv\ncolumns: {n: [between: {min_value: 0}]}"
    assert exported(sqlite, suite, "N: between") == [{"line": 3, "zip": "00502", "n": -1}]


@pytest.mark.parametrize(
    ("check", "said"),
    [("row_count", "as a whole"), ("x", "several checks"), ("c: not_nul", "did you mean")],
)
def test_a_check_that_gives_no_rows_is_an_error(sqlite, check, said):
    suite = "columns: {c: [not_null: {name: x}, not_null], id: [unique: {name: x}]}"
    with pytest.raises(DqError, match=said):
        exported(sqlite, f"{suite}\nchecks: [row_count: 9]", check)


def test_a_failed_export_leaves_the_old_file(tmp_path):
    path = tmp_path / "bad.csv"
    path.write_text("old")
    with pytest.raises(DqError, match="half"), replacing(path):
        raise DqError("half")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_accepted_and_older_rows_are_left_out_and_no_cell_is_a_formula(sqlite):
    sqlite.table("id INT PRIMARY KEY, c TEXT, n INT", [(1, "a", -1)])
    sqlite.suite("columns: {n: [between: {min_value: 0, name: x}]}")

    def rows(*options):
        done = sqlite.dq("rows", "db.t", "--check", "x", *options)
        assert done.returncode == 0, done.stderr
        return list(csv.reader(done.stdout.splitlines()))[1:]

    sqlite.dq("accept", "db.t", "--reason", "old")
    sqlite.dq("check")
    sqlite.insert("t", [(2, "=1+1", -2)])
    assert rows() == [["2", "'=1+1", "-2"]]
    assert rows("--all", "--since", "0.001s") == [["2", "'=1+1", "-2"]]
    assert rows("--all", "--since", "2020-01-01", "--output", "bad.csv") == []
    assert len((sqlite.root / "bad.csv").read_text().splitlines()) == 3
    assert (sqlite.root / "bad.csv").stat().st_mode & 0o077 == 0


def test_a_column_that_refers_to_a_sensitive_one_is_hidden_in_other_checks_too(sqlite):
    sqlite.table("email TEXT PRIMARY KEY, n INT", [("ann@example.com", -1)])
    sqlite.table("email TEXT", ["ann@example.com"], name="users")
    sqlite.suite("sensitive: [email]\nchecks: [unique: email]", name="users")
    suite = "columns: {email: [references: users.email], n: [between: {min_value: 0, name: x}]}"
    assert exported(sqlite, suite) == [{"n": -1}]
    assert sqlite.check(suite).checks[-1].samples.rows == [[-1]]


def test_a_dated_check_gives_its_days_rows_and_an_empty_day_is_not_called_good(sqlite):
    sqlite.table("id INT PRIMARY KEY, day DATE, c INT", [(1, str(DAY), -1), (2, "2020-01-01", -1)])
    suite = "where: day = '{{ ds }}'\ncolumns: {c: [between: {min_value: 0, name: x}]}"
    assert [row["id"] for row in exported(sqlite, suite, day=DAY)] == [1]
    with pytest.raises(DqError, match="no rows to check on 2026-03-02; give the run's --date"):
        exported(sqlite, suite, day=DAY.replace(day=2))
