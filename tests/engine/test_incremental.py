import datetime as dt
import json
import random
from xml.etree import ElementTree

import pytest
from great_expectations.core import RunIdentifier

from dq.db.mysql.snapshot import MySqlSnapshot
from dq.db.users_sql import UsersSql
from dq.engine import previous_results
from dq.engine.gx.results import SuiteResult
from dq.engine.selection import changed_rows
from dq.history import HistoryStore
from dq.model import results
from dq.model.results import Run, Standing, Status, now
from dq.model.wording import finding, tally
from dq.project.folder import Project
from dq.report.junit import junit
from tests.support.checking import DAY, Folder
from tests.support.running import accept_all, check_table, record

START = dt.datetime(2026, 1, 1)
COLUMNS = "id INT PRIMARY KEY, c INT, updated_at DATETIME NULL"
SUITE = "incremental: updated_at\ncolumns: {c: [between: {min_value: 0}]}"


def at(hours):
    return str(START + dt.timedelta(hours=hours))


def run(db, suite=None, full=False, is_recorded=True, day=DAY):
    if suite:
        db.suite(suite)
    project = Project.read(db.root)
    result = check_table(db.settings, project.suites[0], Run.by_hand(day, full))
    if not is_recorded:
        return result
    with HistoryStore(db.settings).open() as history:
        return record(history, [result])[0]


def fill(db, rows=30):
    db.table(COLUMNS, [(n, 1, at(n)) for n in range(rows)])
    db.sql("CREATE INDEX by_time ON t (updated_at)")


@pytest.fixture
def filled(sqlite):
    fill(sqlite)
    return sqlite


def later(monkeypatch, **time):
    for module in (previous_results, changed_rows, results):
        monkeypatch.setattr(module, "now", lambda: now() + dt.timedelta(**time))


KEYS = {
    "id INT": lambda n: (n - 20,),
    "id VARCHAR(20), day DATE": lambda n: (f"é'%:\\{n % 9}", f"2026-01-{n // 9 + 1:02}"),
    "id VARBINARY(9)": lambda n: (bytes([n, 255]) if n % 2 else f"k{n}".encode(),),
}
EVERY_KIND = """
    incremental: updated_at
    columns:
      c:
        - not_null
        - between: {min_value: 0, max_bad_rows: 3}
        - in_set: {value_set: [1], where: d = 'x'}
      d: [matches: '^x', expect_column_values_to_be_json_parseable]
    checks:
      - holds: c > 0 OR LOWER(d) = 'x'
      - expect_column_values_to_be_null: c
      - unique: e
"""


@pytest.mark.parametrize("key", KEYS)
def test_incremental_runs_count_as_full_ones_do(any_db, key):
    db, chance = any_db, random.Random(f"{any_db.kind} {key}")
    names = [column.split()[0] for column in key.split(", ")]
    types = key.replace("VARBINARY(9)", "BYTEA") if db.kind == "postgres" else key
    others = "c INT, d TEXT, e VARCHAR(9), updated_at TIMESTAMP NULL"
    db.table(f"{types}, {others}, PRIMARY KEY ({','.join(names)})", [])
    db.sql("CREATE INDEX by_e ON t (e)")
    place = "?" if db.kind == "sqlite" else "%s"
    same_key = " AND ".join(f"{name} = {place}" for name in names)

    def write(n, time):
        db.sql(f"DELETE FROM t WHERE {same_key}", KEYS[key](n))
        if chance.random() < 0.8:
            values = chance.choice([1, 1, 1, 1, -1, None]), chance.choice(["x", "x", "1", None])
            db.insert(
                "t",
                [(*KEYS[key](n), *values, f"{chance.choice('eE')}{chance.randrange(40)}", time)],
            )

    for n in range(60):
        write(n, at(n))
    assert not any(check.is_incremental for check in run(db, EVERY_KIND).checks)
    for step in range(1, 4):
        for n in chance.sample(range(80), 8):
            late, on_time = at(59 + 10 * step - 10.5), at(59 + 10 * step)
            write(n, chance.choice([on_time, on_time, late, None, "2037-01-01 00:00:00"]))
        # Not every run is recorded.
        part = run(db, is_recorded=step != 2)
        whole = run(db, full=True, is_recorded=False)
        assert all(check.is_incremental for check in part.checks)
        assert [(c.status, c.unexpected_count, c.note, c.query) for c in part.checks] == [
            (c.status, c.unexpected_count, c.note, c.query) for c in whole.checks
        ]


def rows_read(server):
    counters = server.sql("SHOW GLOBAL STATUS LIKE 'Handler\\_read\\_%next'")
    return sum(int(count) for _, count in counters)


def test_the_server_reads_only_the_changes_and_the_bad_rows(server):
    fill(server, 5000)
    server.sql("UPDATE t SET c = -1 WHERE id % 500 = 0")
    server.sql("ANALYZE TABLE t")
    suite = """
        incremental: updated_at
        columns: {id: [unique], c: [between: {min_value: 0}], updated_at: [fresh: 9000d]}
    """

    run(server, suite)
    server.sql(f"UPDATE t SET c = -c, updated_at = '{at(6000)}' WHERE id < 3")
    before = rows_read(server)
    result = run(server)
    assert rows_read(server) - before < 4000
    check = result.checks[1]
    assert (check.unexpected_count, check.new_count, check.fixed_count) == (11, 2, 1)
    assert (result.row_count, check.checked_count) == (None, None)
    assert result.notes == ["3 checks read only the 14 rows that changed or were bad"]


def test_a_repeat_of_an_unchanged_row_is_found_through_its_index(server):
    server.table(COLUMNS, [(n, n, at(n)) for n in range(8000)])
    server.sql("ALTER TABLE t ADD KEY (updated_at), ADD KEY (c)")
    server.sql("ANALYZE TABLE t")
    run(server, "incremental: updated_at\ncolumns: {c: [unique]}")
    server.sql(f"INSERT INTO t VALUES (9000, 5, '{at(9000)}')")
    before = rows_read(server)
    (check,) = run(server).checks
    assert rows_read(server) - before < 4000
    assert (check.is_incremental, sorted(check.samples.rows)) == (True, [[5, 5], [9000, 5]])


def hide_a_bad_row(db):
    db.sql("UPDATE t SET c = -1 WHERE id = 0")


@pytest.mark.parametrize(
    "change",
    [
        lambda db: db.suite(SUITE.replace("0", "1")),
        lambda db: db.suite(SUITE + "\nwhere: id < 99"),
        lambda db: db.suite(SUITE.replace("0", "'{{ vars.low }}'")) and db.source(vars={"low": 1}),
        lambda db: db.sql("ALTER TABLE t ADD d INT"),
    ],
)
def test_a_change_to_the_check_or_the_table_is_judged_on_every_row(filled, change):
    run(filled, SUITE)
    hide_a_bad_row(filled)
    change(filled)
    result = run(filled)
    assert result.status is Status.FAIL
    assert "the check or the table has changed" in result.notes[0]


def test_a_table_that_takes_anothers_name_is_judged_on_every_row(any_db):
    any_db.table(COLUMNS, [(0, -1, at(0)), (1, 1, at(9))], "next")
    # The servers tell a table's age to the second. MariaDB counts it from its last renaming.
    if any_db.kind == "mysql":
        any_db.sql("DO SLEEP(1.1)")
    fill(any_db)
    run(any_db, SUITE)
    if any_db.kind == "mariadb":
        any_db.sql("DO SLEEP(1.1)")
    any_db.sql("ALTER TABLE t RENAME TO old")
    any_db.sql("ALTER TABLE next RENAME TO t")
    assert run(any_db).status is Status.FAIL


@pytest.mark.parametrize(
    "check",
    [
        "between: {column: c, min_value: 0, mostly: 0.99}",
        "unique: c",
        "references: {column: c, to: t.id}",
        "sql: SELECT * FROM {batch} WHERE c < 0",
        "expect_column_min_to_be_between: {column: c, min_value: 0}",
        "holds: updated_at < CURRENT_TIMESTAMP",
        "holds: updated_at < date('now')",
        "holds: c IN (SELECT id FROM t)",
        "not_null: {column: c, where: random() <> c}",
    ],
)
def test_a_check_that_changes_cannot_settle_reads_every_row(filled, check):
    run(filled, f"incremental: updated_at\nchecks:\n- not_null: id\n- {check}")
    result = run(filled)
    assert [check.is_incremental for check in result.checks] == [True, False]
    assert (result.row_count, result.checks[1].error) == (30, None)
    assert result.checks[1].title in result.notes[1]


@pytest.mark.parametrize(
    ("columns", "marks"), [(COLUMNS, "id"), (COLUMNS.replace(" PRIMARY KEY", ""), "")]
)
def test_bad_rows_that_cannot_be_looked_up_are_not_forgotten(sqlite, columns, marks):
    sqlite.table(columns, [(0, -1, at(0)), (1, 1, at(9))])
    run(sqlite, f"{SUITE}\nsensitive: [{marks}]")
    result = run(sqlite)
    assert result.status is Status.FAIL
    assert "cannot be looked up" in result.notes[0]


def test_past_the_limit_on_bad_rows_each_run_is_full(filled, monkeypatch):
    monkeypatch.setattr(changed_rows, "MAX_REMEMBERED", 5)
    filled.sql("UPDATE t SET c = -1 WHERE id < 6")
    run(filled, SUITE)
    (check,) = run(filled).checks
    assert (check.is_incremental, check.unexpected_count) == (False, 6)


def test_a_run_that_could_not_check_moves_no_mark(filled):
    run(filled, SUITE)
    filled.sql(f"INSERT INTO t VALUES (50, -1, '{at(50)}'), (90, 1, '{at(90)}')")
    filled.path.rename(filled.root / "away")
    assert run(filled).error
    (filled.root / "away").rename(filled.path)
    (check,) = run(filled).checks
    assert (check.is_incremental, check.unexpected_count) == (True, 1)


def test_a_zero_date_hides_nothing(server):
    fill(server)
    run(server, SUITE)
    server.sql("SET sql_mode = ''")
    server.sql("UPDATE t SET c = -1, updated_at = '0000-00-00' WHERE id = 0")
    assert run(server).checks[0].unexpected_count == 1


@pytest.mark.parametrize("asked", [True, False])
def test_a_full_run_tells_of_rows_that_the_column_hid(filled, monkeypatch, asked):
    run(filled, SUITE)
    hide_a_bad_row(filled)
    filled.sql(f"UPDATE t SET c = -1, updated_at = '{at(50)}' WHERE id = 1")
    assert run(filled).checks[0].unexpected_count == 1
    if not asked:
        later(monkeypatch, hours=23.9)
    (check,) = run(filled, full=asked).checks
    assert check.unexpected_count == 2
    assert "missed 1 bad row, so updated_at cannot be trusted" in check.note


def test_a_column_that_hid_rows_is_not_trusted_until_the_user_says_so(filled):
    run(filled, SUITE)
    hide_a_bad_row(filled)
    before = now()
    run(filled, full=True)
    filled.sql("UPDATE t SET c = -c WHERE id < 2")
    for suite in (SUITE, SUITE.replace("0", "1"), trusting(before), trusting(before)):
        result = run(filled, suite)
        assert result.checks[0].samples.rows == [[1, -1]]
        assert "give the time as `trusted_after`" in result.notes[0]
    run(filled, trusting(now()))
    assert run(filled).checks[0].is_incremental
    assert "in the future" in run(filled, trusting(now() + dt.timedelta(1))).error


def trusting(moment):
    return SUITE.replace("updated_at", f"{{column: updated_at, trusted_after: '{moment}'}}")


@pytest.mark.parametrize("where", ["", "where: updated_at < '{{ ds }}'"])
def test_an_accepted_row_that_no_run_has_read_does_not_lapse(filled, where):
    run(filled, f"{SUITE}\n{where}")
    hide_a_bad_row(filled)
    accept_all(filled, DAY)
    assert [run(filled, full=full).checks[0].accepted_count for full in (False, True)] == [1, 1]


@pytest.mark.parametrize(
    ("action", "is_written"),
    [("ON UPDATE CASCADE", True), ("ON DELETE SET NULL", True), ("ON DELETE CASCADE", False)],
)
def test_a_check_on_what_a_cascade_can_write_reads_every_row(any_db, action, is_written):
    any_db.table("id INT PRIMARY KEY", [1], "p")
    any_db.table(f"{COLUMNS}, FOREIGN KEY (c) REFERENCES p (id) {action}", [(1, 1, at(1))])
    checks = "[not_null: id, not_null: c, holds: c > 0, unique: {column: id, where: c > 0}]"
    run(any_db, f"incremental: updated_at\nchecks: {checks}")
    assert [c.is_incremental for c in run(any_db).checks] == [True] + [not is_written] * 3


def test_a_bad_row_whose_key_a_cascade_moves_does_not_pass_for_deleted(server):
    server.table("id INT PRIMARY KEY", [1, 2], "p")
    key = "FOREIGN KEY (id) REFERENCES p (id) ON UPDATE CASCADE"
    server.table(f"{COLUMNS}, {key}", [(1, -1, at(1)), (2, 1, at(9))])
    run(server, SUITE)
    server.sql("UPDATE p SET id = 7 WHERE id = 1")
    assert run(server).status is Status.FAIL


def test_keys_that_would_overflow_a_query_are_not_looked_up(server, monkeypatch):
    rows = [(f"{n:0200}", -1, at(n)) for n in range(400)]
    server.table(COLUMNS.replace("id INT", "id VARCHAR(200)"), rows)
    monkeypatch.setattr(MySqlSnapshot, "longest_query", 2**16)
    run(server, SUITE)
    (check,) = run(server).checks
    assert (check.is_incremental, check.unexpected_count) == (False, 400)


@pytest.mark.parametrize(("has_process", "newest"), [(True, 29), (False, 20)])
def test_a_table_that_was_emptied_and_refilled_is_judged_on_every_row(server, has_process, newest):
    server.source(url=server.root_url if has_process else server.url)
    fill(server)
    run(server, SUITE)
    server.sql("TRUNCATE t")
    server.insert("t", [(0, -1, at(0)), (1, 1, at(newest))])
    (check,) = run(server).checks
    assert (check.unexpected_count, check.note) == (1, None)


def test_an_emptied_table_fails_and_a_quiet_where_does_not_warn(filled):
    run(filled, SUITE.replace("0}", "0, where: id = 0}"))
    assert run(filled).status is Status.PASS
    filled.sql("DELETE FROM t WHERE id = 0")
    assert run(filled).status is Status.WARN
    filled.sql("DELETE FROM t")
    assert run(filled).status is Status.FAIL


def test_a_column_with_no_index_is_named_and_an_id_is_no_time(server):
    server.table(COLUMNS, [(1, 1, at(1))])
    assert "updated_at has no index" in run(server, SUITE).notes[-1]
    by_id = SUITE.replace("updated_at", "id")
    assert "id holds no time in the past" in run(server, by_id).notes[-1]
    server.sql("ALTER TABLE t MODIFY id INT AUTO_INCREMENT")
    assert "incremental: it needs the time" in run(server, by_id).error


def test_unix_seconds_tell_which_rows_have_changed(any_db):
    latest = int(now().timestamp()) - 600
    rows = [(n, 1, latest - 86_400 * n) for n in range(30)]
    any_db.table("id INT PRIMARY KEY, c INT, updated_at BIGINT", [*rows, (30, 1, 0)])
    assert run(any_db, SUITE).status is Status.PASS
    any_db.sql(f"UPDATE t SET c = -1, updated_at = {latest + 60} WHERE id = 9")
    any_db.sql("UPDATE t SET c = -1 WHERE id IN (20, 30)")
    (check,) = run(any_db).checks
    assert check.is_incremental and [row[0] for row in check.samples.rows] == [9, 30]


def test_a_sensitive_times_newest_value_is_not_kept(filled):
    assert run(filled, SUITE + "\nsensitive: updated_at").checks[0].watermark is None


COSTLY = "checks: [sql: {query: 'SELECT * FROM {batch} WHERE c < 0', every: 1d}]"


def test_a_costly_check_shows_its_last_result_with_its_age(filled, monkeypatch):
    first = run(filled, COSTLY)
    hide_a_bad_row(filled)
    run(filled)
    later(monkeypatch, hours=3)
    result = run(filled)
    (check,) = result.checks
    assert (check.status, check.carried.at) == (Status.PASS, first.checked_at)
    assert finding(check).startswith("not run this time; 3 hours earlier, at ")
    assert tally(result) == "1 passed earlier"
    assert ElementTree.fromstring(junit([result], [])).find(".//skipped") is not None
    assert run(filled, full=True, is_recorded=False).status is Status.FAIL
    later(monkeypatch, days=1)
    assert run(filled).status is Status.FAIL


def test_a_costly_checks_failure_stands_until_its_rows_are_accepted(filled):
    hide_a_bad_row(filled)
    run(filled, COSTLY)
    result = run(filled)
    assert (result.status, bool(result.checks[0].carried)) == (Status.FAIL, True)
    assert filled.dq("accept", "db.t", "--reason", "known").returncode == 0
    assert run(filled).status is Status.PASS


def test_an_error_or_another_days_result_never_stands(filled):
    run(filled, COSTLY.replace("c < 0", "nope"))
    assert not run(filled).checks[0].carried
    run(filled, COSTLY + "\nwhere: updated_at < '{{ ds }}'")
    assert not run(filled, day=DAY + dt.timedelta(1)).checks[0].carried


def test_a_comparison_runs_only_so_often_and_outlives_a_load(filled):
    filled.sql("CREATE TABLE u AS SELECT * FROM t WHERE id > 0")
    run(filled, "checks: [same_as: {to: db.u, lag: 0, every: 1d}]")
    (check,) = run(filled).checks
    assert (bool(check.carried), check.missing_count) == (True, 1)
    filled.write("more.csv", "id,c\n77,1\n")
    assert filled.dq("load", "more.csv", "db.t", "--mode", "upsert").returncode == 0
    (table, *_) = json.loads(filled.dq("history", "--format", "json").stdout)["tables"]
    assert (table["status"], table["checks"][-1]["missing_count"]) == ("fail", 1)


def test_a_load_resets_every_suite_of_its_table_and_each_costly_check_that_reads_it(filled):
    def bad_rows():
        return [table.checks[0].unexpected_count for table in filled.check_all(True).tables]

    filled.sql("CREATE TABLE u AS SELECT * FROM t")
    warning = SUITE.replace("0}", "0, severity: warning}")
    filled.suite(warning)
    filled.suite(f"table: t\n{warning}", "t_too")
    filled.suite("checks: [same_as: {to: db.t, lag: 0s, every: 1d}]", "u")
    assert bad_rows() == [0, 0, 0]
    filled.write("more.csv", f"id,c,updated_at\n77,-1,{at(0)}\n")
    assert filled.dq("load", "more.csv", "db.t", "--mode", "upsert").returncode == 0
    assert bad_rows() == [1, 1, 1]


def test_a_load_through_another_source_resets_a_table_too(filled):
    filled.write(
        "sources.yml", {"db": {"url": filled.url}, "w": {"url": filled.url, "ignore": "*"}}
    )
    run(filled, SUITE)
    filled.write("more.csv", f"id,c,updated_at\n77,-1,{at(0)}\n")
    assert filled.dq("load", "more.csv", "w.t", "--mode", "upsert").returncode == 0
    assert run(filled).status is Status.FAIL


def test_a_costly_check_that_reads_a_view_runs_after_any_load(filled):
    filled.table("id INT PRIMARY KEY", [1], "p")
    filled.sql("CREATE VIEW v AS SELECT * FROM p")
    run(filled, "columns: {c: [references: {to: v.id, every: 1d, severity: warning}]}")
    filled.write("p.csv", "id\n2\n")
    assert filled.dq("load", "p.csv", "db.p").returncode == 0
    assert run(filled).status is Status.WARN


def test_truncating_is_seen_in_a_partitioned_table_of_any_name(any_db):
    if any_db.kind == "sqlite":
        pytest.skip("it has neither")
    db, name = any_db, '"a-é"' if any_db.kind == "postgres" else "`a-é`"
    if db.kind == "postgres":
        db.sql(f"CREATE TABLE {name} (id INT, c INT, updated_at DATE) PARTITION BY LIST (id)")
        db.sql(f"CREATE TABLE part PARTITION OF {name} DEFAULT")
    else:
        db.sql(f"CREATE TABLE {name} ({COLUMNS}) PARTITION BY HASH (id) PARTITIONS 2")
        db.source(url=db.root_url)
    db.insert(name, [(1, 1, at(99))])
    run(db, f"table: a-é\n{SUITE}")
    db.sql(f"TRUNCATE {name}")
    db.insert(name, [(0, -1, at(0)), (1, 1, at(99))])
    assert run(db).status is Status.FAIL


def test_a_costly_check_stands_on_what_a_backfill_found_since(filled):
    run(filled, COSTLY[:-1] + ", holds: \"updated_at < '{{ ds }}'\"]")
    hide_a_bad_row(filled)
    run(filled, full=True, day=DAY - dt.timedelta(1))
    assert run(filled).checks[0].status is Status.FAIL


ODD_KEYS = {
    "sqlite": [("TEXT", "X'41'", "'b'"), ("", "1.5", "2"), ("TEXT", "'a' || char(0)", "'b'")],
    "mariadb": [("VARCHAR(9) CHARSET cp1250", "X'81'", "'b'")],
    "mysql": [("VARCHAR(9) CHARSET cp1250", "X'81'", "'b'")],
    "postgres": [("BOOLEAN", "true", "false"), ("INT[]", "'{1,2}'", "'{}'")],
}


def test_a_bad_row_whose_key_does_not_lead_back_to_it_does_not_pass_for_deleted(any_db):
    for key, bad, good in ODD_KEYS[any_db.kind]:
        any_db.table(COLUMNS.replace("id INT", f"id {key}"), [])
        any_db.sql(f"INSERT INTO t VALUES ({bad}, -1, '{at(0)}'), ({good}, 1, '{at(9)}')")
        run(any_db, SUITE)
        result = run(any_db)
        assert result.status is Status.FAIL
        assert "cannot be looked up" in result.notes[0]


@pytest.mark.parametrize("held_as", ["DATE", "VARCHAR(10)"])
def test_a_late_row_of_the_day_before_is_read_where_times_are_dates(any_db, held_as):
    any_db.table(COLUMNS.replace("DATETIME", held_as), [(1, 1, "2026-01-02")])
    run(any_db, SUITE)
    any_db.insert("t", [(2, -1, "2026-01-01")])
    (check,) = run(any_db).checks
    assert (check.is_incremental, check.unexpected_count) == (True, 1)


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
def test_what_reads_the_clock_under_another_name_reads_every_row(server):
    formulas = "age INT AS (DATEDIFF(NOW(), updated_at)), twice INT AS (age * 2), d INT AS (c + 1)"
    server.table(f"{COLUMNS}, {formulas}", [])
    server.sql(f"INSERT INTO t (id, c, updated_at) VALUES (1, 1, '{at(0)}')")
    server.sql("CREATE FUNCTION st_late(n INT) RETURNS INT NO SQL RETURN n < UNIX_TIMESTAMP()")
    server.url = server.root_url
    server.source()
    checks = "[not_null: d, not_null: age, holds: twice > 0, holds: st_late(c)]"
    run(server, f"incremental: updated_at\nchecks: {checks}")
    checks = run(server).checks
    assert [(c.is_incremental, c.error) for c in checks] == [(True, None)] + [(False, None)] * 3


@pytest.mark.parametrize(
    ("dialect", "condition"),
    [
        ("postgres", "c < 'yesterday 12:00'"),
        ("postgres", "c < $$now$$"),
        ("postgres", "c < E'now'"),
        ("postgres", "c <@ '[today,)'::daterange"),
        ("sqlite", "c IN c"),
        ("sqlite", "c < strftime('%s', 'subsec')"),
        ("mysql", "MATCH (c) AGAINST ('x')"),
    ],
)
def test_sql_that_hides_the_clock_or_other_rows_is_seen_through(dialect, condition):
    assert UsersSql("c IN ('snow', 'b')", dialect).depends_only_on(["c"], [])
    assert not UsersSql(condition, dialect).depends_only_on(["c"], [])


def test_an_action_is_told_of_no_pass_and_no_count_that_the_run_did_not_find(filled):
    hide_a_bad_row(filled)
    run(filled, f"{SUITE}\n{COSTLY[:-1]}, not_null: {{column: id, every: 1d}}]")
    between, sql = SuiteResult(run(filled), RunIdentifier("run")).results
    assert between.result == {"unexpected_count": 1, "partial_unexpected_list": [-1]}
    assert (sql.success, list(sql.meta)) == (False, ["carried_from"])


def test_a_stored_function_with_a_familiar_name_reads_every_row(postgres):
    fill(postgres)
    postgres.sql("CREATE FUNCTION st_late(INT) RETURNS BOOL AS 'SELECT true' LANGUAGE sql")
    run(postgres, "incremental: updated_at\nchecks: [not_null: c, holds: st_late(c)]")
    assert [check.is_incremental for check in run(postgres).checks] == [True, False]


def test_the_hour_that_comes_twice_hides_nothing(postgres):
    postgres.url += "%20-cTimeZone=Europe/Berlin"
    postgres.source()
    postgres.table(COLUMNS.replace("DATETIME", "TIMESTAMPTZ"), [(1, 1, "2025-10-26 02:30+02")])
    run(postgres, SUITE.replace("updated_at", "{column: updated_at, overlap: 5m}"))
    postgres.insert("t", [(2, -1, "2025-10-26 02:40+02"), (3, -1, "2025-10-26 02:10+01")])
    (check,) = run(postgres).checks
    assert (check.is_incremental, check.unexpected_count) == (True, 2)


def test_a_row_of_a_result_that_stands_is_no_longer_new(filled):
    hide_a_bad_row(filled)
    run(filled, COSTLY)
    filled.sql("UPDATE t SET c = -1 WHERE id = 1")
    assert run(filled, full=True).checks[0].samples.standings == [Standing.NEW, Standing.KNOWN]
    assert run(filled).checks[0].samples.standings == [Standing.KNOWN, Standing.KNOWN]


@pytest.mark.parametrize(
    ("written", "told"),
    [
        ("true", "incremental: name the column"),
        ("{column: c, overlap: 5}", "incremental.overlap: write a length of time"),
        ("{colum: c}", "unknown key 'incremental.colum'"),
    ],
)
def test_a_mistake_under_incremental_is_named(filled, written, told):
    assert told in run(filled, SUITE.replace("updated_at", written)).error


def test_no_result_stands_for_a_file_that_has_changed(tmp_path):
    folder = Folder(tmp_path)
    folder.write("sources.yml", {"db": {"path": str(tmp_path)}})
    folder.table("c", [(1,)])
    run(folder, "table: t.csv\nchecks: [between: {column: c, min_value: 0, every: 1d}]")
    folder.table("c", [(-1,)])
    assert run(folder).status is Status.FAIL


def test_a_result_that_stands_is_no_news_to_alerts(filled):
    def observed(result):
        return [(c.incident, c.status, c.unexpected_count, c.failing_since) for c in result.checks]

    hide_a_bad_row(filled)
    first = run(filled, COSTLY)
    filled.sql("UPDATE t SET c = 1")
    assert observed(run(filled)) == observed(first)
