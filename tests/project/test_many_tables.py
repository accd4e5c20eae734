import pytest

from dq.coverage import coverage, percent
from dq.model.exact_json import to_json

KNOWN = "applies_to: {has_column: store}\ncolumns: {store: [in_set: [1]]}"


def run(db, record=False):
    return db.check_all(record)


def test_a_rule_fills_the_suites_of_tables_that_have_its_column(db):
    db.table("id INT, store INT", [(1, 1), (2, 7)])
    db.table("id INT", [1], name="other")
    db.write("rules/stores.yml", KNOWN)
    (check,) = db.check("").checks
    assert (check.unexpected_count, check.rule) == (1, "rules/stores.yml")
    assert db.check("columns: {store: [in_set: [1, 7]]}").status == "pass"
    assert db.check("checks: [not_null: id]", "other").status == "pass"
    assert "no rule fits" in db.check("", "other").error


@pytest.mark.parametrize("rule", ["a: [", "checks: [not_null: id]", "applies_to: {sources: bd}"])
def test_a_broken_rule_is_an_error_of_the_tables(sqlite, rule):
    sqlite.write("rules/r.yml", rule)
    assert "r.yml" in sqlite.check("checks: [not_null: id]").error


def test_a_rule_for_no_table_is_an_error(sqlite):
    sqlite.suite("checks: [not_null: id]")
    sqlite.write("rules/stores.yml", KNOWN)
    sqlite.write("rules/typo.yml", "applies_to: {tables: x*}\nchecks: [not_null: id]")
    assert [fault.path.name for fault in sqlite.lint()] == ["typo.yml"]
    assert ["applies to no table" in error for error in run(sqlite).errors] == [True, True]


def test_a_rule_for_no_table_is_on_the_front_page_until_it_fits(sqlite):
    sqlite.suite("checks: [not_null: id]")
    sqlite.write("rules/stores.yml", KNOWN)
    page = sqlite.settings.site_dir / "index.html"
    run(sqlite, record=True)
    assert "rules/stores.yml: the rule applies to no table" in page.read_text()
    sqlite.table("id INT, store INT", [(1, 1)])
    run(sqlite, record=True)
    assert "applies to no table" not in page.read_text()


def test_has_columns_is_stated_column_by_column(sqlite):
    (check,) = sqlite.check("checks: [has_columns: {types: {id: int, c: null}}]").checks
    assert "".join(check.statement).endswith("wider ones: id int, c.")


def test_staging_shares_suites_rules_and_marks_and_has_its_own_vars(sqlite):
    sqlite.write(
        "sources.yml",
        f"db: {{url: '{sqlite.url}', vars: {{ids: [1]}}, owner: ann}}\n"
        f"staging: {{url: '{sqlite.url}', suites: db, vars: {{ids: [1, 2, 3]}}}}",
    )
    sqlite.suite("columns: {id: [in_set: '{{ vars.ids }}']}")
    sqlite.write(
        "rules/r.yml", "applies_to: {sources: db}\nsensitive: c\ncolumns: {c: [length: 2]}"
    )
    own, staging = run(sqlite).tables
    assert (own.owner, [check.status for check in own.checks]) == ("ann", ["fail", "fail"])
    assert [check.status for check in staging.checks] == ["pass", "fail"]
    assert "00501" not in to_json([own, staging])
    assert sqlite.runner().privacy.policy("staging", "t", []).has_marks
    assert "vars.none" in sqlite.check("columns: {id: [in_set: '{{ vars.none }}']}").error


def test_coverage_counts_the_columns_that_checks_read(db):
    db.table("id INT, a INT, b INT", [])
    for name in ("log_20260301", "log_20260302"):
        db.table("id INT", [], name=name)
    db.suite("checks: [not_null: ID, holds: a > 0, expect_column_to_exist: b]")
    tables = coverage(db.runner(), "db")
    found = [(table.table, table.has_suite, table.unchecked) for table in tables]
    assert (found, percent(tables)) == ([("log_*", False, ["id"]), ("t", True, ["b"])], 50)


def test_a_new_table_with_no_suite_is_news_and_no_failure(sqlite):
    sqlite.suite("checks: [not_null: id]")
    sqlite.table("id INT", [], name="old")
    assert run(sqlite, record=True).news == []
    sqlite.table("id INT", [], name="loyalty")
    result = run(sqlite, record=True)
    assert (result.success, result.news) == (True, ["db.loyalty is a new table, and has no suite"])
    page = (sqlite.settings.site_dir / "index.html").read_text()
    assert "25% of the columns" in page
    assert "no suite:</b> loyalty<" in page
    sqlite.suite("allow_empty: true\nchecks: [not_null: id]", "loyalty")
    assert run(sqlite, record=True).news == []
