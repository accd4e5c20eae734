import datetime as dt

import pytest
import sqlalchemy as sa

from dq.engine.grouping import MAX_GROUPS
from dq.model.results import Run, now
from dq.model.wording import finding, sentence
from dq.project.folder import Project
from tests.support.loading import loaded, refusal, rows
from tests.support.running import accept_all, check_table, publish
from tests.support.stored import held_by

DATED = "where: \"'{{ ds }}' > '2000'\"\n"


def checked(db, day=1):
    project, run = Project.read(db.root), Run.by_hand(dt.date(2026, 3, day))
    return check_table(db.settings, project.suites[0], run)


def run_on(db, day, **stores):
    db.table("store VARCHAR(9), c INT", [(s, 7) for s, rows in stores.items() for _ in range(rows)])
    (result,) = publish(db.settings, checked(db, day))
    return result.checks[-1]


def names(check):
    return [row[0] for row in check.samples.rows] if check.samples else []


def test_one_silent_store_among_500_is_named_by_one_query(any_db):
    ages = {store: 72 if store == 321 else 1 for store in range(500)}
    rows = [(s, f"{now() - dt.timedelta(hours=age):%F %T}Z") for s, age in ages.items()]
    any_db.table("store INT, sold VARCHAR(30)", rows)
    queries = []

    def note(connection, cursor, statement, *_):
        queries.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        (check,) = any_db.check("columns: {sold: [fresh: {max_age: 1d, by: store}]}").checks
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert (check.title, finding(check)) == ("sold: fresh by store", "1 bad group")
    assert (names(check), round(check.samples.rows[0][1]), check.checked_count) == ([321], 72, 500)
    assert "".join(sentence(check)).startswith("For each store, the newest sold must")
    # The lock monitor's probes quote our queries, and read no row.
    assert sum("MAX(" in query and "SELECT EXISTS" not in query for query in queries) == 1


def test_groups_compare_exactly_and_null_is_one(any_db):
    rows = [("a", 1, 1), ("A", 1, 2), ("a ", 1, 3), (None, 1, 2), (None, 1, 2), ("a", 2, 5)]
    any_db.table("s VARCHAR(9), n INT, c INT", rows)
    check = any_db.one("expect_column_sum_to_be_between", max_value=1, by=["s", "n"])
    found = {tuple(row[:3]) for row in check.samples.rows}
    assert found == {("A", 1, 2), ("a ", 1, 3), (None, 1, 4), ("a", 2, 5)}


@pytest.mark.parametrize(
    ("figure", "limit"),
    [
        *[("min", 2), ("max", 2), ("mean", 2), ("stdev", 2), ("unique_value_count", 1)],
        *[("proportion_of_unique_values", 0.9), ("proportion_of_non_null_values", 0.9)],
    ],
)
def test_each_aggregate_is_judged_for_each_group(any_db, figure, limit):
    any_db.table("s INT, c INT", [(1, 1), (1, 1), (1, None), (2, 10), (2, 20)])
    check = any_db.one(f"expect_column_{figure}_to_be_between", max_value=limit, by="s")
    assert names(check) == [2]


def test_a_group_that_lost_its_rows_stays_broken(sqlite):
    sqlite.suite(DATED + "checks: [row_count: {min_value: 1, by: store}]")
    assert run_on(sqlite, 2, north=1, south=1).status == "pass"
    assert run_on(sqlite, 1, north=1).status == "pass"
    found = [run_on(sqlite, day, north=1) for day in (3, 3, 4, 5, 6, 7, 8, 20, 21)]
    assert [names(check) for check in found] == [["south"]] * 9
    assert [check.new_count for check in found[:3]] == [1, 0, 0]


def test_broken_groups_are_accepted_new_and_fixed_like_rows(sqlite):
    sqlite.suite("checks: [row_count: {min_value: 2, by: store}]")
    run_on(sqlite, 1, north=2, south=1, west=2)
    run_on(sqlite, 1, north=2, south=1)
    result = checked(sqlite)
    accept_all(sqlite, result.run.date)
    assert run_on(sqlite, 1, north=2, south=1).status == "pass"
    check = run_on(sqlite, 1, north=1, south=2)
    assert (check.status, check.accepted_count) == ("fail", 1)
    assert (check.new_count, check.fixed_count) == (1, 1)


@pytest.mark.parametrize(("of", "last"), [("row_count", 2), ("growth", 60)])
def test_steady_learns_for_each_group(sqlite, of, last):
    sqlite.suite(f"checks: [steady: {{of: {of}, by: store}}]")
    for day in (1, 2, 3):
        check = run_on(sqlite, day, big=900 * day, small=20 * day)
    assert (check.status, check.note) == ("pass", "still learning for 2 groups")
    assert names(run_on(sqlite, 4, big=3600, small=last, new=5)) == ["small"]


@pytest.mark.parametrize("marked_from", [1, 2])
def test_a_sensitive_group_is_missed_but_never_shown_or_stored(sqlite, marked_from):
    for day, stores in enumerate([{"zanzibar": 1, "quebec": 2}, {"quebec": 2}, {"quebec": 2}], 1):
        mark = "sensitive: store\n" if day >= marked_from else ""
        sqlite.suite(mark + "checks: [row_count: {min_value: 2, by: store}]")
        check = run_on(sqlite, day, **stores)
    assert (check.unexpected_count, check.new_count, list(check.hidden)) == (1, 0, ["store"])
    kept = [*sqlite.settings.site_dir.rglob("*.html"), *sqlite.root.rglob("*history*")]
    stored = b"".join(held_by(path) for path in kept if path.is_file())
    assert b"group_figures" in stored
    assert b"zanzibar" not in stored
    assert b"quebec" not in stored


def test_the_figures_of_a_sensitive_column_are_hidden(sqlite):
    sqlite.suite(
        "{sensitive: c, columns: {c: [expect_column_max_to_be_between: {max_value: 1, by: store}]}}"
    )
    assert run_on(sqlite, 1, north=1).samples.rows == [["north", "out of bounds"]]


def test_too_many_groups_are_refused(any_db):
    any_db.table("c INT", range(MAX_GROUPS + 1))
    (check,) = any_db.check("checks: [row_count: {min_value: 1, by: c}]").checks
    assert "at most 2,000 groups" in check.error


def test_with_no_group_at_all_the_rule_still_judges(sqlite):
    (check,) = sqlite.check("checks: [row_count: {min_value: 1, by: id, where: id < 0}]").checks
    assert check.status == "fail"


@pytest.mark.parametrize(
    "check",
    [
        "not_null: {column: id, by: id}",
        "steady: {query: SELECT 1, by: id}",
        "expect_column_median_to_be_between: {column: id, min_value: 1, by: id}",
    ],
)
def test_other_kinds_refuse_it(sqlite, check):
    assert "takes no `by`" in sqlite.check(f"checks: [{check}]").error


@pytest.mark.parametrize(
    ("declared", "path", "values"),
    [
        ("DATE", "", ["2026-03-01", "2026-03-02"]),
        ("TIMESTAMP NULL", "", ["2026-03-01 10:00:00", "2026-03-01 11:00:00"]),
        ("DECIMAL(5, 2)", "", ["1.50", "2.00"]),
        ("BOOLEAN", "", [True, False]),
        ("JSON", ".s", ['{"s": "a"}', '{"s": 1}']),
    ],
)
def test_a_group_of_any_type_is_known_again_and_missed(any_db, declared, path, values):
    any_db.suite(f"checks: [row_count: {{min_value: 1, by: c{path}}}]")
    for some in (values, values[:1]):
        any_db.table(f"c {declared}", some)
        ((check,),) = (result.checks for result in publish(any_db.settings, checked(any_db)))
    assert (check.error, check.unexpected_count, check.checked_count) == (None, 1, 2)


def test_a_load_that_would_empty_a_group_is_refused(sqlite):
    sqlite.table("id INT PRIMARY KEY, store TEXT", [])
    sqlite.suite("checks: [row_count: {min_value: 1, by: store}, steady: growth]")
    loaded(sqlite, "id,store\n1,north\n2,south\n")
    refusal(sqlite, "id,store\n1,north\n2,north\n")
    assert rows(sqlite, "store") == [("north",), ("south",)]


@pytest.mark.parametrize(
    ("where", "is_deleted"),
    [("store <> 'south'", True), ("store <> 'south'", False), ("c < 2", False)],
)
def test_a_group_that_a_new_where_leaves_out_is_not_gone_and_others_are(any_db, where, is_deleted):
    db = any_db
    db.table("store VARCHAR(9), c INT", [("north", 1), ("south", 2), ("west", 1)])
    db.suite("checks: [row_count: {min_value: 1, by: store}]")
    publish(db.settings, checked(db))
    db.sql(f"DELETE FROM t WHERE store = 'west' OR store = 'south' AND {is_deleted}")
    db.suite({"where": where, "checks": [{"row_count": {"min_value": 1, "by": "store"}}]})
    assert names(checked(db).checks[0]) == ["west"]


def test_a_group_whose_rows_all_leave_the_same_where_is_gone(sqlite):
    sqlite.table("store VARCHAR(9), c INT", [("north", 1), ("south", 1)])
    sqlite.suite("checks: [row_count: {min_value: 1, by: store, where: c < 2}]")
    publish(sqlite.settings, checked(sqlite))
    sqlite.sql("UPDATE t SET c = 2 WHERE store = 'south'")
    assert names(checked(sqlite).checks[0]) == ["south"]


def test_a_where_leaves_a_group_out_by_its_columns_collation(server):
    server.table("store VARCHAR(9) COLLATE utf8mb4_bin", ["north", "SOUTH"])
    server.suite("checks: [row_count: {min_value: 1, by: store, where: store <> 'south'}]")
    publish(server.settings, checked(server))
    server.sql("DELETE FROM t WHERE store = 'SOUTH'")
    assert names(checked(server).checks[0]) == ["SOUTH"]


def test_a_where_that_needs_its_table_rules_no_group_out(postgres):
    postgres.table("store TEXT", ["north", "south"])
    where = f"{postgres.name}.t.store <> 'z'"
    postgres.suite({"checks": [{"row_count": {"min_value": 1, "by": "store", "where": where}}]})
    publish(postgres.settings, checked(postgres))
    postgres.sql("DELETE FROM t WHERE store = 'south'")
    assert names(checked(postgres).checks[0]) == ["south"]
