"""Which bad rows are new, fixed, known or accepted."""

import datetime as dt

import pytest
import sqlalchemy as sa

from dq.history import HistoryStore
from dq.history.schema import bad_rows
from dq.model.results import Run, now
from dq.model.wording import finding
from dq.project.folder import Project
from tests.support import running
from tests.support.checking import DAY
from tests.support.loading import load, loaded
from tests.support.running import check_table, publish, record, whole
from tests.support.stored import held_by

POSITIVE = "columns: {c: [between: {min_value: 0, name: positive}]}"
NEXT_DAY = DAY + dt.timedelta(1)


def checked(db, day=DAY):
    project = Project.read(db.root)
    return check_table(db.settings, project.suites[0], Run.by_hand(day))


def recorded(db, day=DAY):
    with HistoryStore(db.settings).open() as history:
        return record(history, [checked(db, day)])[0].checks[-1]


def accept_all(db):
    return running.accept_all(db, DAY)


def counts(check):
    return check.status, check.accepted_count, check.new_count, check.fixed_count


def stored(db):
    with HistoryStore(db.settings).open() as history:
        return history.connection.scalars(sa.select(bad_rows.c.row)).all()


@pytest.mark.parametrize("key", ["id INT PRIMARY KEY", "id VARCHAR(9) PRIMARY KEY", "id INT"])
def test_every_kind_tells_a_new_row_from_accepted_ones(any_db, key):
    db = any_db
    db.table(f"{key}, c VARCHAR(9), d INT", [(n, f"x{n // 2}", None) for n in range(100, 160)])
    on_c = [
        "unique",
        {"matches": "^y"},
        "expect_column_values_to_be_json_parseable",
        {"expect_column_distinct_values_to_be_in_set": ["y"]},
    ]
    queries = [{"sql": {"name": c, "query": f"SELECT {c} FROM t"}} for c in ("id", "d")]
    db.suite({"columns": {"c": on_c, "d": ["not_null"]}, "checks": queries})
    accept_all(db)
    (before,) = publish(db.settings, checked(db))
    assert [counts(check) for check in before.checks] == [("pass", 60, 0, 0)] * 7

    db.insert("t", [(900, "x50", None)])
    (after,) = publish(db.settings, checked(db))
    assert [counts(check) for check in after.checks] == [("fail", 60, 1, 0)] * 7
    for check in after.checks:
        assert check.samples.standings[:2] == ["new", "accepted"]
        assert check.samples.columns[0] != "id" or int(check.samples.rows[0][0]) == 900


def test_only_changes_are_stored_and_a_mended_row_that_breaks_again_is_new(db):
    db.table("id INT PRIMARY KEY, c INT", [(n, -1 if n < 300 else 1) for n in range(400)])
    db.suite(POSITIVE)
    assert counts(recorded(db)) == ("fail", 0, 300, 0)
    accept_all(db)
    db.sql("UPDATE t SET c = -c WHERE id IN (1, 2, 3, 301, 302, 303)")
    assert finding(recorded(db)) == "3 bad rows (3 new, 3 fixed), and 297 accepted"
    assert len(stored(db)) == 303

    with HistoryStore(db.settings).open() as history, history.locked():
        history.prune(now())
    assert len(stored(db)) == 300
    db.sql("UPDATE t SET c = -c WHERE id IN (1, 301, 302, 303)")
    assert counts(recorded(db)) == ("fail", 297, 1, 3)
    assert counts(recorded(db)) == ("fail", 297, 0, 0)
    assert len(accept_all(db).read_text().splitlines()) == 298
    assert counts(recorded(db)) == ("pass", 298, 0, 0)


def test_keys_of_any_type_stay_apart(server):
    columns = "b VARBINARY(4), at TIMESTAMP(6), n DECIMAL(30, 20), s VARCHAR(9), c INT"
    first = (b"\xff", "2026-01-01 00:00:00.000001", "1.00000000000000000001", 'é"\n', -1)
    others = (b"\xfe", "2026-01-01 00:00:00.000002", "1.00000000000000000002", "e")
    server.table(f"{columns}, PRIMARY KEY (b, at, n, s)", [first])
    server.suite(POSITIVE)
    assert '"n":"1.00000000000000000001"' in accept_all(server).read_text()
    server.insert("t", [(*first[:n], other, *first[n + 1 :]) for n, other in enumerate(others)])
    assert counts(recorded(server)) == ("fail", 1, 4, 0)


def test_mostly_is_judged_on_the_rows_that_are_not_accepted(sqlite):
    sqlite.table("id INT PRIMARY KEY, c INT", [(n, -1 if n < 5 else 1) for n in range(10)])
    sqlite.suite("columns: {c: [between: {min_value: 0, mostly: 0.9}]}")
    accept_all(sqlite)
    for row, status in ((5, "pass"), (6, "fail")):
        sqlite.sql(f"UPDATE t SET c = -1 WHERE id = {row}")
        assert counts(recorded(sqlite)) == (status, 5, 1, 0)


def test_accepted_rows_excuse_no_other_fault(sqlite):
    sqlite.table("id INT PRIMARY KEY, c TEXT", [(1, "x"), (2, "50")])
    checks = [
        {"expect_column_max_to_be_between": [0, 9]},
        {"expect_column_distinct_values_to_equal_set": ["50", "absent"]},
        {"expect_column_min_to_be_between": [0, 99]},
    ]
    sqlite.suite({"columns": {"c": checks}})
    accept_all(sqlite)
    assert [check.status for check in checked(sqlite).checks] == ["fail", "fail", "pass"]


def test_an_error_changes_nothing(sqlite):
    sqlite.table("id INT PRIMARY KEY, c INT", [(1, -1)])
    sqlite.suite(POSITIVE)
    accept_all(sqlite)
    recorded(sqlite)
    sqlite.sql("ALTER TABLE t RENAME c TO d")
    assert counts(recorded(sqlite)) == ("error", None, None, None)
    sqlite.sql("ALTER TABLE t RENAME d TO c")
    assert counts(recorded(sqlite)) == ("pass", 1, 0, 0)


def test_a_row_that_left_a_dated_where_is_not_fixed_and_a_backfill_disturbs_nothing(sqlite):
    rows = [(1, str(DAY), -1), (2, str(NEXT_DAY), -1), (3, str(NEXT_DAY), 1)]
    sqlite.table("id INT PRIMARY KEY, day DATE, c INT", rows)
    sqlite.suite(f"where: day = '{{{{ ds }}}}'\n{POSITIVE}")
    accept_all(sqlite)
    assert counts(recorded(sqlite)) == ("pass", 1, 0, 0)
    assert counts(recorded(sqlite, NEXT_DAY)) == ("fail", 0, 1, 0)
    assert counts(recorded(sqlite)) == ("pass", 1, 0, 0)
    assert counts(recorded(sqlite, NEXT_DAY)) == ("fail", 0, 0, 0)
    sqlite.sql("UPDATE t SET c = 1 WHERE id = 2")
    assert counts(recorded(sqlite, NEXT_DAY)) == ("pass", 0, 0, 1)


def test_a_key_of_one_days_table_is_not_that_of_the_next(sqlite):
    for day in (DAY, NEXT_DAY):
        sqlite.table("id INT PRIMARY KEY, c INT", [(1, -1)], name=f"t_{day:%Y%m%d}")
    sqlite.suite(f"table: t_{{{{ ds_nodash }}}}\n{POSITIVE}")
    accept_all(sqlite)
    assert [recorded(sqlite, day).status for day in (DAY, NEXT_DAY)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("columns", "next_day"), [("store", "fail"), ("id AS n, store", "pass"), ("*", "pass")]
)
def test_what_a_dated_query_finds_is_accepted_on_other_days_only_if_it_is_a_row(
    sqlite, columns, next_day
):
    key = "" if columns == "*" else "PRIMARY KEY"
    sqlite.table(f"id INT {key}, day DATE, store INT", [(1, str(DAY), 5)])
    query = f"SELECT {columns} FROM {{batch}}"
    sqlite.suite({"where": "day <= '{{ ds }}'", "checks": [{"sql": query}]})
    accept_all(sqlite)
    assert [recorded(sqlite, day).status for day in (DAY, NEXT_DAY)] == ["pass", next_day]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT c, COUNT(id) AS id FROM t GROUP BY c HAVING COUNT(id) > 1",
        "SELECT * FROM (SELECT c, COUNT(id) AS n FROM t GROUP BY c) g WHERE n > 1",
    ],
)
def test_a_figure_made_from_the_key_is_not_the_key(sqlite, query):
    sqlite.table("id INT PRIMARY KEY, c TEXT", [(1, "a"), (2, "a"), (3, "b")])
    sqlite.suite({"checks": [{"sql": query}]})
    accept_all(sqlite)
    assert recorded(sqlite).status == "pass"
    sqlite.sql("UPDATE t SET c = 'b' WHERE id = 2")
    assert counts(recorded(sqlite)) == ("fail", 0, 1, 1)


def test_no_row_is_lost_when_the_shared_pass_has_no_room_for_the_keys(server):
    rows = [(10**19 + n, -1, None if n == 49_999 else 1) for n in range(50_000)]
    server.table("id BIGINT UNSIGNED PRIMARY KEY, c INT, d INT", rows)
    result = server.check("columns: {c: [between: {min_value: 0}], d: [not_null]}")
    on_c, on_d = (whole(result).remembered.bad_rows[check.id].ids for check in result.checks)
    assert (len(set(on_c)), on_d) == (50_000, [f'{{"id":{rows[-1][0]}}}'])


def test_past_the_limit_rows_are_only_counted(db):
    db.table("id INT PRIMARY KEY, c INT", [(10**9, -1)])
    db.suite(POSITIVE)
    accept_all(db)
    recorded(db)
    db.insert("t", [(10**9 + n, -1) for n in range(1, 100_001)])
    check = recorded(db)
    assert (check.unexpected_count, *counts(check)) == (100_001, "fail", None, None, None)
    assert "only counted" in check.note
    assert (len(check.samples.rows), len(stored(db))) == (20, 1)
    db.sql(f"DELETE FROM t WHERE id > {10**9}")
    assert counts(recorded(db)) == ("pass", 1, None, None)


def test_marking_a_key_reaches_back_and_keeps_its_rows_accepted(sqlite):
    rows = [("ann@example.com", -1), ("bob@example.com", -1)]
    sqlite.table("email TEXT PRIMARY KEY, c INT", rows)
    sqlite.suite(POSITIVE)
    path = accept_all(sqlite)
    sqlite.sql("UPDATE t SET c = 1 WHERE email LIKE 'bob%'")
    publish(sqlite.settings, checked(sqlite))

    sqlite.suite(f"sensitive: [email]\n{POSITIVE}")
    assert counts(publish(sqlite.settings, checked(sqlite))[0].checks[0]) == ("pass", 1, 0, 0)
    assert b"@example" not in held_by(sqlite.root / "uncommitted/history.db")
    (fault,) = sqlite.lint()
    assert "tells a sensitive value" in str(fault)
    sqlite.sql("UPDATE t SET c = -1")
    assert counts(recorded(sqlite)) == ("fail", 1, 1, 0)
    accept_all(sqlite)
    assert "@example" not in path.read_text()
    sqlite.suite(POSITIVE)
    assert counts(recorded(sqlite)) == ("pass", 2, 0, 0)


def test_a_key_that_refers_to_a_sensitive_column_is_hidden_too(sqlite):
    sqlite.table("email TEXT PRIMARY KEY", ["ann@example.com"])
    sqlite.table("email TEXT", ["bob@example.com"], name="users")
    sqlite.suite("columns: {email: [references: users.email]}")
    sqlite.suite("sensitive: [email]\nchecks: [unique: email]", name="users")
    written = accept_all(sqlite).read_text()
    assert counts(recorded(sqlite)) == ("pass", 1, 0, 0)
    assert "ann@" not in written + "".join(stored(sqlite))


def test_a_files_rows_stay_accepted_when_they_move(sqlite):
    sqlite.write("sources.yml", {"db": {"path": str(sqlite.root / "files")}})
    sqlite.write("files/t.csv", "name,c\na,-1\nb,1\n")
    sqlite.suite(POSITIVE)
    accept_all(sqlite)
    sqlite.write("files/t.csv", "name,c\nz,-1\nb,1\na,-1\n")
    assert counts(recorded(sqlite)) == ("fail", 1, 1, 0)


@pytest.mark.parametrize("mode", ["replace", "upsert"])
def test_a_load_honours_accepted_rows_and_rejects_only_the_others(db, mode):
    db.table("id INT PRIMARY KEY, c INT", [(1, -1), (2, 5)])
    query = "checks: [sql: 'SELECT id FROM {batch} WHERE c < 0']"
    db.suite(f"{POSITIVE}\n{query}")
    accept_all(db)
    loaded(db, "id,c\n1,-1\n2,6\n", mode)
    refused = load(db, "id,c\n1,-1\n2,-6\n", mode)
    assert not refused.loaded
    assert [line[0] for line in refused.rejects.read_text().splitlines()[1:]] == ["3"]


def test_a_load_of_a_table_with_no_key_refuses_one_more_like_an_accepted_row(db):
    db.table("name VARCHAR(9), c INT", [("a", -1)])
    db.suite(POSITIVE)
    accept_all(db)
    loaded(db, "name,c\nb,1\na,-1\n")
    assert not load(db, "name,c\na,-1\na,-1\n").loaded


def test_lint_finds_what_is_wrong_with_accepted_rows(sqlite):
    def faults():
        return [str(fault).removeprefix(str(path)) for fault in sqlite.lint()]

    sqlite.suite("columns: {c: [not_null]}")
    path = accept_all(sqlite)
    assert faults() == []
    sqlite.suite(POSITIVE)
    assert faults() == [":1: the suite has no check 'c: not_null'"]
    path.write_text(f"{path.read_text()}<<<<<<< HEAD\n")
    assert faults()[0].startswith(":2: is not as `dq accept` writes it")
    assert checked(sqlite).status == "error"
    path = path.rename(path.with_name("gone.jsonl"))
    assert faults()[0].startswith(": belongs to no suite")


def test_the_command_needs_no_history_and_says_what_it_cannot_accept(sqlite):
    sqlite.suite("columns: {c: [not_null]}\nchecks: [row_count: {min_value: 9}]")
    done = sqlite.dq("accept", "db.t", "--reason", "legacy")
    assert (done.returncode, done.stdout) == (2, "c: not_null: accepted 1 row\n")
    assert "row_count has no rows that can be accepted" in done.stderr
    assert [check.status for check in checked(sqlite).checks] == ["pass", "fail"]
    assert not (sqlite.root / "uncommitted").exists()


def test_the_remedy_for_a_key_that_was_marked_later_accepts_nothing_more(sqlite):
    sqlite.table("email TEXT PRIMARY KEY, c INT", [("ann@example.com", -1)])
    sqlite.suite(POSITIVE)
    path = accept_all(sqlite)
    sqlite.insert("t", [("bob@example.com", -1)])
    sqlite.suite(f"sensitive: [email]\n{POSITIVE}")
    (fault,) = sqlite.lint()
    assert sqlite.dq(*str(fault).split("`")[1].split()[1:]).returncode == 0
    assert "@example" not in path.read_text()
    assert counts(recorded(sqlite)) == ("fail", 1, 1, 0)
