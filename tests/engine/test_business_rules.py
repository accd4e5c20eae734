"""`holds`, `references` on several columns, `unique` in any letter case, and `max_bad_rows`."""

import datetime as dt

import pytest

from dq.checks import KINDS
from dq.model.exact_json import to_json
from dq.project.folder import Project
from dq.project.suites import read_suite
from tests.support.checking import Workspace
from tests.support.loading import loaded, refusal
from tests.support.running import whole

SALES = "id INT PRIMARY KEY, net INT, tax INT, total INT, note TEXT"
SOLD = [(1, 10, 2, 12, "a"), (2, 10, 2, 7777, "b"), (3, 10, None, 10, "50%: c")]
TO_ORDERS = {"columns": ["order_id", "store"], "to": ["orders.id", "orders.store"]}


def only(db, check, **suite):
    result = db.check({"checks": [check], **suite})
    assert result.error is None
    return result.checks[-1]


def orders(db, key=", PRIMARY KEY (id, store)"):
    rows = [(1, "n", 1), (2, "s", 1), (3, "n", 0)]
    db.table(f"id INT, store VARCHAR(5), active INT{key}", rows, "orders")


def test_holds_counts_null_as_bad_and_shows_the_columns_that_it_names(any_db):
    any_db.table(SALES, SOLD)
    check = only(any_db, {"holds": "t.total = net + TAX -- not the note"})
    assert (check.status, check.unexpected_count, check.checked_count) == ("fail", 2, 3)
    assert check.note == "1 row is bad only through a NULL"
    assert check.samples.columns == ["id", "total", "net", "tax"]
    assert check.samples.rows == [[2, 7777, 10, 2], [3, 10, 10, None]]
    assert sorted(row[0] for row in any_db.sql(check.query)) == [2, 3]
    assert only(any_db, {"holds": "note NOT LIKE '%: c'"}).unexpected_count == 1
    assert only(any_db, {"holds": {"condition": "tax > 0", "mostly": 0.6}}).status == "pass"
    assert only(any_db, {"holds": {"condition": "tax > 0", "mostly": 0.7}}).status == "fail"


def test_a_wrong_condition_spares_the_other_checks(any_db):
    any_db.table(SALES, SOLD)
    result = any_db.check("checks: [holds: nett > 0, holds: net > 0, holds: SUM(net) > 0]")
    assert [check.status for check in result.checks] == ["error", "pass", "error"]


def test_holds_hides_a_sensitive_column(sqlite):
    sqlite.table(SALES, SOLD)
    check = only(sqlite, {"holds": "total = net + tax"}, sensitive=["total"])
    assert check.samples.columns == ["id", "net", "tax"]
    assert "7777" not in to_json(check)


def test_a_dated_condition_is_the_same_check_on_every_day(sqlite):
    sqlite.table("id INT PRIMARY KEY, day TEXT", [(1, "2026-03-01"), (2, "2026-03-02")])
    check = only(sqlite, {"holds": "day <=\n '{{ ds }}'"})
    assert (check.title, check.samples.rows) == ("day <= '{{ ds }}'", [[2, "2026-03-02"]])
    (file,) = Project.read(sqlite.root).suites
    assert read_suite(file, dt.date(2030, 1, 1), KINDS).checks[0].id == check.id


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id, store)"])
def test_references_on_several_columns_to_some_parents(any_db, key):
    orders(any_db, key)
    rows = [(1, 1, "n"), (2, 1, "s"), (3, 3, "n"), (4, 9, None), (5, 1, "N")]
    any_db.table("id INT PRIMARY KEY, order_id INT, store VARCHAR(5)", rows)
    check = only(any_db, {"references": TO_ORDERS})
    assert (check.samples.rows, check.checked_count) == ([[2, 1, "s"], [5, 1, "N"]], 4)
    check = only(any_db, {"references": TO_ORDERS | {"to_where": "orders.active = 1"}})
    assert [row[0] for row in check.samples.rows] == [2, 3, 5]
    assert sorted(row[0] for row in any_db.sql(check.query)) == [2, 3, 5]
    one = {"columns": ["order_id"], "to": ["orders.id"], "to_where": "store NOT LIKE 's%'"}
    check = only(any_db, {"references": one})
    assert (check.column, check.samples.rows) == ("order_id", [[4, 9]])
    of_the_child = only(any_db, {"references": TO_ORDERS | {"to_where": "order_id > 0"}})
    assert of_the_child.status == "error"


def test_a_column_that_refers_to_a_sensitive_one_is_hidden(sqlite):
    orders(sqlite)
    sqlite.suite("sensitive: store\nchecks: [not_null: id]", "orders")
    sqlite.table("order_id INT, store TEXT, PRIMARY KEY (order_id, store)", [(1, "secret")])
    result = sqlite.check({"checks": [{"references": TO_ORDERS}]})
    assert result.checks[0].samples.columns == ["order_id"]
    assert "secret" not in to_json(result.checks) + repr(whole(result).remembered.bad_rows)


@pytest.mark.parametrize("column", ["VARCHAR(20)", "TEXT"])
def test_unique_in_any_case_still_tells_accents_and_spaces(any_db, column):
    values = ["Ann", "ann", "änn", "ÄNN", "ann ", "ánn", "ΟΔΟΣ", "οδος", None, None]
    any_db.table(f"id INT PRIMARY KEY, c {column}, n INT", [(*v, 1) for v in enumerate(values)])
    assert any_db.one("unique").status == "pass"
    check = any_db.one("unique", ignore_case=True)
    assert sorted(row[0] for row in check.samples.rows) == [0, 1, 2, 3, 6, 7]
    assert len(any_db.sql(check.query)) == 6
    both = {"column_list": ["c", "n"], "ignore_case": True}
    assert any_db.one("expect_compound_columns_to_be_unique", **both).unexpected_count == 8


def test_a_primary_key_does_not_prove_it_unique_in_any_case(sqlite):
    sqlite.table("c TEXT NOT NULL PRIMARY KEY", ["a", "A"])
    assert sqlite.one("unique", ignore_case=True).unexpected_count == 2


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("holds", {"condition": "c > 1"}),
        ("unique", {"column": "c"}),
        ("sql", {"query": "SELECT * FROM {batch} WHERE c = 1"}),
        ("expect_column_values_to_not_be_in_set", {"column": "c", "value_set": [1]}),
        ("expect_column_pair_values_to_be_equal", {"column_A": "c", "column_B": "d"}),
    ],
)
def test_max_bad_rows_allows_so_many(sqlite, kind, arguments):
    sqlite.table("c INT, d INT", [(1, 0), (1, 0), (2, 2)])
    found = [only(sqlite, {kind: arguments | {"max_bad_rows": most}}) for most in (0, 1, 2)]
    assert [(c.status, c.unexpected_count) for c in found] == [("fail", 2)] * 2 + [("pass", 2)]
    assert len({check.id for check in found}) == 1


@pytest.mark.parametrize(
    ("check", "says"),
    [
        ("row_count: {min_value: 1, max_bad_rows: 1}", "unknown key 'max_bad_rows'"),
        ("expect_column_mean_to_be_between: {column: c, max_bad_rows: 1}", "unknown argument"),
        ("expect_column_values_to_be_null: {column: c, max_bad_rows: -1}", "a whole number"),
        ("not_null: {column: c, max_bad_rows: 1, mostly: 0.5}", "not both"),
        ("holds: SELECT 1", "only the condition"),
        ("references: {columns: [a, b], to: p.a}", "for each of a, b"),
        ("references: {columns: [a, b], to: [p.a, q.b]}", "of one table"),
        ("references: p.a", "either `column` or `columns`"),
    ],
)
def test_meaningless_arguments_are_refused(sqlite, check, says):
    sqlite.suite(f"checks:\n- {check}")
    (fault,) = sqlite.lint()
    assert says in str(fault)


def test_on_files(tmp_path):
    files = Workspace(tmp_path, None)
    files.write("sources.yml", {"db": {"path": "data"}})
    files.write("data/orders.csv", "id,store,active\n1,n,1\n2,s,0\n")
    files.write("data/t.csv", "order_id,store,total\n1,n,9\n2,s,10\n1,N,\n")
    checks = [
        {"holds": "total < 10"},
        {"references": TO_ORDERS | {"to_where": "active = 1"}},
        {"unique": {"column": "store", "ignore_case": True}},
    ]
    lines = [[row[0] for row in c.samples.rows] for c in files.check({"checks": checks}).checks]
    assert lines == [[3, 4], [3, 4], [2, 4]]


def test_a_load_is_judged_on_the_rows_that_the_table_will_have(db):
    db.table("id INT PRIMARY KEY, boss INT, name VARCHAR(9)", [(1, None, "Ann"), (2, 1, "Bo")])
    is_led = "boss IS NULL OR boss IN (SELECT id FROM t WHERE boss IS NULL)"
    db.suite({"checks": [{"holds": is_led}, {"unique": {"column": "name", "ignore_case": True}}]})
    loaded(db, "id,boss,name\n3,,Cy\n4,3,Di\n", "upsert")
    assert "boss IS NULL" in refusal(db, "id,boss,name\n1,3,Ann\n", "upsert")
    assert "unique" in refusal(db, "id,boss,name\n5,1,ANN\n", "upsert")
    db.suite("checks: [not_null: {column: boss, max_bad_rows: 3}]")
    loaded(db, "id,boss,name\n5,,Ed\n", "upsert")
    assert "not_null" in refusal(db, "id,boss,name\n6,,Flo\n", "upsert")


def test_a_load_may_not_take_a_parent_from_another_suites_rows(db):
    db.table("id INT PRIMARY KEY, store VARCHAR(5), active INT", [(1, "n", 1), (2, "s", 1)])
    db.table("order_id INT, store VARCHAR(5)", [(1, "n"), (7, "old")], "items")
    db.suite("checks: [not_null: id]")
    to = {"columns": ["order_id", "store"], "to": ["t.id", "t.store"]}
    db.suite({"checks": [{"references": to}]}, "items")
    assert "items" in refusal(db, "id,store,active\n1,s,1\n", "upsert")
    db.suite({"checks": [{"references": to | {"to_where": "active = 1"}}]}, "items")
    assert "items" in refusal(db, "id,store,active\n1,n,0\n", "upsert")
    loaded(db, "id,store,active\n2,s,0\n", "upsert")
