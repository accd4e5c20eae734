"""An acceptance is of one fault: these values, in this row."""

import csv
import datetime as dt
import json

import pytest

from dq.checking import check_all
from dq.db.errors import QueryError
from dq.db.snapshot import Snapshot
from tests.support.checking import DAY
from tests.support.loading import load, loaded
from tests.support.running import accept_all
from tests.support.stored import files_that_hold

POSITIVE = "columns: {c: [between: {min_value: 0}]}"
NEXT_DAY = DAY + dt.timedelta(1)


def run(db, day=DAY):
    runner = db.runner(day)
    return check_all(runner, runner.project.suites[:1], [], record=True).tables[0].checks


def unaccepted(db, day=DAY):
    return [check.error or check.unaccepted_count for check in run(db, day)]


def without_faults(path):
    """As version 1 of the format had them."""
    lines = map(json.loads, path.read_text().splitlines())
    kept = ({key: line[key] for key in ("check", "row", "reason", "at")} for line in lines)
    path.write_text("".join(f"{json.dumps(line)}\n" for line in kept))


@pytest.mark.parametrize("key", ["INT", "VARCHAR(9)"])
def test_every_kind_tells_another_value_and_overlooks_other_columns(any_db, key):
    db, long = any_db, "x" * 2000
    db.table(f"id {key} PRIMARY KEY, c TEXT, note TEXT", [(1, long, "a"), (2, long, "a")])
    checks = [
        "unique: c",
        "matches: {column: c, regex: ^y}",
        "references: {column: c, to: t.note}",
        "holds: c = 'y'",
        "expect_column_values_to_be_json_parseable: c",
        "sql: {name: key, query: \"SELECT id FROM {batch} WHERE c LIKE 'x%'\"}",
        "sql: {name: all, query: \"SELECT * FROM {batch} WHERE c <> ':y'\"}",
    ]
    db.suite("checks:" + "".join(f"\n- {check}" for check in checks))
    accept_all(db, DAY)
    db.sql("UPDATE t SET note = 'b'")
    assert unaccepted(db) == [0] * 7
    db.sql(f"UPDATE t SET c = '{long}z'")
    assert unaccepted(db) == [2] * 7


def test_a_wider_column_holds_the_same_fault(server):
    server.table("id INT PRIMARY KEY, c DECIMAL(4, 1), d VARCHAR(5)", [(1, -1.5, "é")])
    server.suite("columns: {c: [between: {min_value: 0}], d: [length: 2]}")
    accept_all(server, DAY)
    server.sql("ALTER TABLE t MODIFY c DECIMAL(12, 4), MODIFY d TEXT")
    assert unaccepted(server) == [0, 0]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT t.id FROM {batch} t JOIN u ON u.t = t.id WHERE u.qty < 0",
        "SELECT t.id FROM t, u WHERE t = t.id AND qty < 0 -- the last",
        "SELECT t.id, SUM(qty) AS n FROM t JOIN u ON u.t = t.id GROUP BY t.id",
        "SELECT id, c AS amount FROM {batch} WHERE id IN (SELECT t FROM u)",
        "SELECT id, CURRENT_TIMESTAMP AS at FROM {batch} WHERE c < 0",
        "SELECT 1 AS one FROM {batch} WHERE c < 0",
        "SELECT t.id AS id FROM t JOIN (SELECT t id, qty FROM u) v ON qty < v.id ORDER BY id",
        "SELECT t.id, COALESCE(SUM(qty), CAST(0 AS DECIMAL)), CURRENT_DATE FROM t, u GROUP BY t.id",
    ],
)
def test_a_query_is_bound_to_what_it_names_and_not_to_the_clock(any_db, query):
    db = any_db
    db.table("id INT PRIMARY KEY, c INT, note TEXT", [(1, -1, "a")])
    db.table("t INT, qty INT, name TEXT", [(1, -1, "a")], "u")
    db.suite({"where": "id > 0" if "JOIN" in query else None, "checks": [{"sql": query}]})
    path = accept_all(db, DAY)
    assert "CURRENT_TIME" not in query or "#found" not in path.read_text()
    db.sql("UPDATE t SET note = 'b'")
    db.sql("UPDATE u SET name = 'b'")
    assert unaccepted(db) == [0]
    db.sql("UPDATE t SET c = -99")
    db.sql("UPDATE u SET qty = -99")
    assert unaccepted(db) == [1]


def test_a_query_is_bound_to_another_row_of_its_own_table(sqlite):
    sqlite.table("id INT PRIMARY KEY, parent INT, cap INT", [(1, 2, 10), (2, None, 9)])
    query = "SELECT a.id FROM {batch} a JOIN {batch} b ON b.id = a.parent WHERE b.cap < a.cap"
    sqlite.suite({"checks": [{"sql": query}]})
    accept_all(sqlite, DAY)
    assert unaccepted(sqlite) == [0]
    sqlite.sql("UPDATE t SET cap = -99 WHERE id = 2")
    assert unaccepted(sqlite) == [1]


def test_an_age_that_a_query_tests_is_no_part_of_its_fault(server):
    server.table("id INT PRIMARY KEY, c DATETIME", [(1, "2026-01-01")])
    ages = "SELECT id, TIMESTAMPDIFF(MICROSECOND, c, NOW(6)) AS age FROM {batch}"
    server.suite({"checks": [{"sql": f"WITH x AS ({ages}) SELECT id, age FROM x WHERE age > 0"}]})
    accept_all(server, DAY)
    assert unaccepted(server) == [0]


@pytest.mark.parametrize(
    ("name", "edited", "left"),
    [(None, "id  <  2", 0), (None, "id <= 1", 1), ("n", "id <= 1", 0), ("n", "c = 'NO'", 1)],
)
def test_only_a_name_carries_rows_over_to_another_query(sqlite, name, edited, left):
    def suite(condition):
        sqlite.suite({"checks": [{"sql": {"name": name, "query": f"SELECT * FROM t {condition}"}}]})

    suite("WHERE id < 2")
    accept_all(sqlite, DAY)
    suite(f"WHERE {edited}")
    assert unaccepted(sqlite) == [left]


def test_a_difference_is_accepted_as_it_is(sqlite):
    sqlite.table("id INT PRIMARY KEY, c TEXT", [(1, "no"), (2, "501"), (3, "x")], "u")
    sqlite.suite("checks: [same_as: {to: db.u, lag: 0s}]")
    accept_all(sqlite, DAY)
    assert unaccepted(sqlite) == [0]
    sqlite.sql("DELETE FROM u WHERE id = 1")
    sqlite.sql("UPDATE u SET c = '5' WHERE id = 2")
    assert unaccepted(sqlite) == [2]
    listed = sqlite.dq("rows", "db.t", "--check", "same as db.u").stdout
    assert [row[0] for row in csv.reader(listed.splitlines()[1:])] == ["1", "2"]


@pytest.mark.parametrize("check", ["c: between", "sql"])
def test_rows_and_loads_blame_only_the_row_that_got_worse(db, check):
    db.table("id INT PRIMARY KEY, c INT", [(1, -1), (2, -2)])
    db.suite(f"{POSITIVE}\nchecks: [sql: 'SELECT id FROM {{batch}} WHERE c < 0']")
    accept_all(db, DAY)
    loaded(db, "id,c\n1,-1\n2,-2\n3,3\n")
    refused = load(db, "id,c\n1,-1\n2,-99\n")
    assert [line[0] for line in refused.rejects.read_text().splitlines()[1:]] == ["3"]
    db.sql("UPDATE t SET c = -99 WHERE id = 2")
    listed = db.dq("rows", "db.t", "--check", check).stdout
    assert [line[0] for line in listed.splitlines()[1:]] == ["2"]


def test_a_row_of_a_dated_suite_is_accepted_on_its_own_day(sqlite):
    sqlite.table("id INT PRIMARY KEY, day DATE, c INT", [(1, str(DAY), -1)])
    sqlite.suite(f"where: day <= '{{{{ ds }}}}'\n{POSITIVE}")
    accept_all(sqlite, DAY)
    assert unaccepted(sqlite, NEXT_DAY) == [0]
    sqlite.sql(f"UPDATE t SET day = '{NEXT_DAY}'")
    assert unaccepted(sqlite, NEXT_DAY) == [1]


def test_a_backfill_lapses_no_row_that_has_moved_to_another_day(sqlite):
    sqlite.table("id INT PRIMARY KEY, day DATE, c INT", [(1, str(DAY), -1), (2, str(DAY), 1)])
    sqlite.suite(f"where: day = '{{{{ ds }}}}'\n{POSITIVE}")
    run(sqlite)
    sqlite.sql(f"UPDATE t SET day = '{NEXT_DAY}' WHERE id = 1")
    accept_all(sqlite, NEXT_DAY)
    assert [unaccepted(sqlite, day) for day in (DAY, NEXT_DAY)] == [[0], [0]]


NO_SALES = "NOT EXISTS (SELECT 1 FROM sales WHERE store = id AND day = '{{ ds }}')"


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    "suite",
    [
        {
            "table": "sales",
            "where": "day = '{{ ds }}'",
            "checks": [{"row_count": {"min_value": 1, "by": "store"}}],
        },
        {"checks": [{"sql": f"SELECT id FROM {{batch}} WHERE {NO_SALES}"}]},
        {"checks": [{"holds": f"NOT {NO_SALES}"}]},
        {"where": f"id = 1 OR {NO_SALES}", "checks": [{"holds": "id = 1"}]},
    ],
)
def test_a_store_is_excused_for_its_holiday_alone(sqlite, suite, is_old):
    days = [DAY + dt.timedelta(n) for n in range(4)]
    rows = [(1, str(day)) for day in days] + [(2, str(day)) for day in days[::2]]
    sqlite.table("id INT PRIMARY KEY", [1, 2])
    sqlite.table("store INT, day DATE", rows, "sales")
    sqlite.suite(suite)
    run(sqlite)
    path = accept_all(sqlite, NEXT_DAY)
    if is_old:
        without_faults(path)
    assert [unaccepted(sqlite, day) for day in days[1:]] == [[0], [0], [1]]
    assert is_old or unaccepted(sqlite, NEXT_DAY) == [0]


def test_a_load_honours_what_a_dated_query_accepted_on_another_day(sqlite):
    sqlite.table("id INT PRIMARY KEY, day DATE, c INT", [(1, str(NEXT_DAY), -1)])
    sqlite.suite({"checks": [{"sql": "SELECT id FROM t WHERE day = '{{ ds }}' AND c < 0"}]})
    accept_all(sqlite, NEXT_DAY)
    loaded(sqlite, f"id,day,c\n1,{NEXT_DAY},-1\n")
    assert not load(sqlite, f"id,day,c\n1,{NEXT_DAY},-2\n").loaded


def test_a_load_holds_a_line_that_names_no_fault_to_the_table_as_it_is(db):
    db.table("id INT PRIMARY KEY, c INT", [(1, -1)])
    db.suite(POSITIVE)
    without_faults(accept_all(db, DAY))
    assert not load(db, "id,c\n1,-99\n").loaded
    loaded(db, "id,c\n1,-1\n2,2\n")


def test_rows_with_one_sensitive_value_do_not_look_alike(sqlite):
    sqlite.table("id INT PRIMARY KEY, c TEXT", [(1, "flu "), (2, "flu ")])
    sqlite.suite("sensitive: c\ncolumns: {c: [length: 3]}")
    one, other = map(json.loads, accept_all(sqlite, DAY).read_text().splitlines())
    assert (one["fault"] != other["fault"], unaccepted(sqlite)) == (True, [0])


def test_a_group_is_accepted_with_its_figure_though_time_passes(sqlite, monkeypatch):
    sqlite.table("store TEXT, c INT, at DATETIME", [("south", -1, "2026-01-01 00:00:00")])
    checks = {"at": [{"fresh": {"max_age": "1d", "by": "store"}}]}
    checks["c"] = [{"expect_column_sum_to_be_between": {"min_value": 0, "by": "store"}}]
    sqlite.suite({"columns": checks})
    accept_all(sqlite, DAY)
    monkeypatch.setattr("dq.checks.fresh.now", lambda: dt.datetime(2099, 1, 1, tzinfo=dt.UTC))
    assert unaccepted(sqlite) == [0, 0]
    sqlite.sql("UPDATE t SET c = -99, at = '2025-01-01 00:00:00'")
    assert unaccepted(sqlite) == [1, 1]


@pytest.mark.parametrize("binding", [["check"], ["accept", "db.t", "--tidy"]])
def test_a_line_that_names_no_fault_takes_the_first_that_is_seen(sqlite, binding):
    sqlite.table("id INT PRIMARY KEY, c INT", [(1, -1)])
    sqlite.suite(POSITIVE)
    without_faults(accept_all(sqlite, DAY))
    assert (sqlite.lint(), sqlite.dq(*binding).returncode) == ([], 0)
    sqlite.sql("UPDATE t SET c = -99")
    assert unaccepted(sqlite) == [1]
    sqlite.sql("UPDATE t SET c = -1")
    assert unaccepted(sqlite) == [0]


def test_the_digest_of_a_value_that_is_marked_later_takes_the_secret(sqlite):
    checks = "columns: {c: [length: 2, not_null]}"
    sqlite.suite(checks)
    path = accept_all(sqlite, DAY)
    written = path.read_text()
    digest = json.loads(written.splitlines()[0])["fault"]["c"]
    without_faults(path)
    run(sqlite)
    assert files_that_hold(sqlite.root, digest)

    sqlite.suite(f"sensitive: c\n{checks}")
    assert (unaccepted(sqlite), files_that_hold(sqlite.root, digest)) == ([0, 0], [])
    path.write_text(written)
    assert "--tidy" in str(*sqlite.lint())
    sqlite.dq("accept", "db.t", "--tidy")
    assert (digest in path.read_text(), sqlite.lint(), unaccepted(sqlite)) == (False, [], [0, 0])
    # A NULL tells nothing, so only the other line needs the secret.
    (sqlite.root / "uncommitted/digest-secret").unlink()
    assert [check.status for check in run(sqlite)] == ["error", "pass"]


def test_a_check_that_does_not_fit_the_table_accepts_no_other(sqlite):
    sqlite.suite("columns: {c: [not_null]}")
    sqlite.write("rules/r.yml", "applies_to: {has_column: z}\ncolumns: {z: [not_null: {name: n}]}")
    done = sqlite.dq("accept", "db.t", "--check", "n", "--reason", "old")
    assert (done.returncode, "does not fit db.t" in done.stderr) == (2, True)
    assert not (sqlite.root / "accepted").exists()


@pytest.mark.parametrize("key", ["INT", "VARCHAR(9)"])
@pytest.mark.parametrize(("more", "status"), [([], "error"), ([(2, -1)], "fail")])
def test_rows_that_cannot_be_listed_fail_only_if_too_many(db, monkeypatch, key, more, status):
    def killed_unless_it_counts(self, query, *options):
        if "count(" not in str(query) and 'FROM "t"' in str(query):
            raise QueryError("the query was killed")
        return streaming(self, query, *options)

    db.table(f"id {key} PRIMARY KEY, c INT", [(1, -1)])
    db.suite("checks: [holds: c >= 0]")
    accept_all(db, DAY)
    db.insert("t", [*more, (3, 3)])
    streaming = Snapshot.streaming
    monkeypatch.setattr(Snapshot, "streaming", killed_unless_it_counts)
    (check,) = run(db)
    assert check.status == status
    assert "could not be listed" in (check.error or check.note)
