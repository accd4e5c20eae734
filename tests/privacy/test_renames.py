"""A mark reaches what was stored under a former name, and spares the rest."""

import pytest

from dq.history import HistoryStore
from dq.model.exact_json import to_json
from tests.support.loading import load
from tests.support.stored import files_that_hold


def run(db):
    assert db.check_all(record=True).recorded


def suite(column, more=""):
    return f"{more}\ncolumns: {{{column}: [length: 1], note: [length: 1]}}"


@pytest.fixture
def shop(sqlite):
    """The values of t, u and p are in the history, and those of t in a file of rejects."""
    columns = "id INT PRIMARY KEY, email TEXT, note TEXT"
    sqlite.table(columns, [(1, "SECRET", "plain")])
    sqlite.table(columns, [(1, "OTHER", "other")], "u")
    sqlite.table("id INT, code TEXT", [(1, "QUERIED")], "p")
    sqlite.suite(suite("email"))
    sqlite.suite(suite("email", "checks: [sql: SELECT * FROM p]"), "u")
    run(sqlite)
    assert load(sqlite, "id,email,note\n1,SECRET,plain\n").rejects
    return sqlite


@pytest.mark.parametrize("renamed", ["column", "table", "source", "column table", "column source"])
@pytest.mark.parametrize("old_suite_stays", [False, True])
def test_a_mark_after_a_rename(shop, renamed, old_suite_stays):
    column, table = "email", "t"
    if "column" in renamed:
        shop.sql(f"ALTER TABLE t RENAME COLUMN email TO {(column := 'contact')}")
    if "table" in renamed:
        shop.sql(f"ALTER TABLE t RENAME TO {(table := 'people')}")
    if not old_suite_stays:
        (shop.root / "expectations/db/t.yml").unlink()
    shop.suite(suite(column, f"sensitive: {column}"), table)
    if "source" in renamed:
        shop.write("sources.yml", {"shop": {"url": shop.url}})
        (shop.root / "expectations/db").rename(shop.root / "expectations/shop")
    run(shop)
    assert files_that_hold(shop.root, "SECRET") == []
    with HistoryStore(shop.settings).open() as history:
        of_t, of_u = sorted(history.results()[-2:], key=lambda result: result.table)
    assert "plain" in to_json(of_t)
    assert "OTHER" in to_json(of_u) and "QUERIED" in to_json(of_u)
    (rejects,) = (shop.root / "uncommitted/rejects").glob("*.csv")
    assert rejects.read_text().endswith(",1,,plain\n")


def test_a_mark_reaches_a_renamed_table_that_only_a_query_showed(shop):
    shop.sql("ALTER TABLE p RENAME TO codes")
    shop.suite(suite("email"), "u")
    shop.suite("sensitive: code\ncolumns: {id: [not_null]}", "codes")
    run(shop)
    assert files_that_hold(shop.root, "QUERIED") == []


def test_a_new_sensitive_column_erases_no_old_one(shop):
    shop.sql("ALTER TABLE t ADD ssn TEXT")
    shop.suite(suite("email", "sensitive: ssn"))
    run(shop)
    with HistoryStore(shop.settings).open() as history:
        assert all("SECRET" in to_json(r) for r in history.results() if r.table == "t")


def test_a_reference_that_is_added_later_reaches_back(shop):
    shop.suite(suite("email", "sensitive: email"))
    run(shop)
    assert files_that_hold(shop.root, "OTHER")
    shop.suite("columns: {email: [references: t.email]}", "u")
    run(shop)
    assert files_that_hold(shop.root, "OTHER") == []


@pytest.mark.parametrize("trouble", ["a slip", "no table", "no suite", "no source"])
def test_a_new_marked_table_takes_nothing_from_one_that_is_unlike_it(shop, trouble):
    shop.table("id INT PRIMARY KEY, born DATE, age INT", [(1, "2000-01-01", 3)], "people")
    shop.suite("sensitive: [born, age]\ncolumns: {id: [not_null]}", "people")
    if trouble == "a slip":
        shop.suite("columns: {email: [betwen]}")
    elif trouble == "no table":
        shop.sql("DROP TABLE t")
    elif trouble == "no suite":
        (shop.root / "expectations/db/t.yml").unlink()
    else:
        shop.write("sources.yml", {"new": {"url": shop.url}})
        (shop.root / "expectations/db").rename(shop.root / "expectations/new")
    run(shop)
    with HistoryStore(shop.settings).open() as history:
        first = to_json(history.results()[-2:])
    assert all(word in first for word in ("SECRET", "plain", "OTHER", "QUERIED"))


def test_a_mark_reaches_a_renamed_column_that_only_a_query_showed(shop):
    shop.sql("ALTER TABLE p RENAME COLUMN code TO tax")
    shop.suite("sensitive: tax\ncolumns: {id: [not_null]}", "p")
    run(shop)
    assert files_that_hold(shop.root, "QUERIED") == []
