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


def titles(result):
    return {check.title: check.status for check in result.checks}


def test_a_rule_runs_beside_a_check_of_its_kind(sqlite):
    sqlite.write("rules/r.yml", "applies_to: {}\nchecks: [not_null: c, sql: SELECT 1]")
    own = "checks: [not_null: {column: c, severity: warning}, sql: SELECT 1 WHERE 0]"
    assert titles(sqlite.check(own)) == {
        "c: not_null": "warn",
        "sql": "pass",
        "c: not_null (rules/r.yml)": "fail",
        "sql (rules/r.yml)": "fail",
    }
    assert titles(sqlite.check("columns: {c: [not_null]}")) == {
        "c: not_null": "fail",
        "sql": "fail",
    }


def test_two_rules_run_beside_each_other_and_each_keeps_its_accepted_rows(sqlite):
    for name, column in (("a", "z"), ("b", "c"), ("c", "id")):
        rule = f"applies_to: {{has_column: {column}}}\nchecks: [sql: SELECT {column} FROM t]"
        sqlite.write(f"rules/{name}.yml", rule)
    assert titles(sqlite.check("")) == {"sql (rules/b.yml)": "fail", "sql (rules/c.yml)": "fail"}
    sqlite.dq("accept", "db.t", "--check", "sql (rules/c.yml)", "--reason", "known")
    assert titles(sqlite.check("")) == {"sql (rules/b.yml)": "fail", "sql (rules/c.yml)": "pass"}
    assert sqlite.lint() == []


def test_only_its_name_or_except_sets_a_rule_aside_and_the_report_says_so(sqlite):
    rule = "applies_to: {except: other}\ncolumns: {c: [not_null: {name: filled}]}"
    sqlite.write("rules/r.yml", rule)
    assert sqlite.check("columns: {id: [not_null: {name: filled}]}").status == "fail"
    result = sqlite.check("columns: {c: [not_null: {name: filled, mostly: 0.5}]}")
    assert (result.status, result.notes) == (
        "pass",
        ["the suite's own check takes the place of c: filled in rules/r.yml"],
    )
    sqlite.table("c INT", [None], "other")
    sqlite.suite("checks: [row_count: 1]", "other")
    assert run(sqlite, record=True).success
    pages = "".join(path.read_text() for path in sqlite.settings.site_dir.rglob("*.html"))
    assert "The `except` of rules/r.yml leaves this table out" in pages


@pytest.mark.parametrize("name", ["ordres", "no_suite", "first"])
def test_a_table_that_a_rule_names_outright_must_have_a_suite(sqlite, name):
    sqlite.table("id INT", [1], "orders")
    sqlite.suite("checks: [not_null: id]")
    sqlite.suite("table: orders\nchecks: [not_null: id]", "first")
    sqlite.write("rules/r.yml", "applies_to: {tables: [t, Orders, 'x*']}\nchecks: [unique: id]")
    assert (sqlite.lint(), run(sqlite).errors) == ([], [])
    sqlite.write("rules/r.yml", f"applies_to: {{tables: [t, {name}]}}\nchecks: [unique: id]")
    (fault,) = sqlite.lint()
    assert f"no suite is of the table {name!r}" in str(fault)
    done = sqlite.dq("check", "db.t")
    assert (done.returncode, name in done.stdout + done.stderr) == (2, True)
    sqlite.write("f.csv", "id\n1\n")
    assert sqlite.dq("load", "f.csv", "db.orders").returncode == 2


@pytest.mark.parametrize(
    ("value", "told"),
    [
        (None, "is empty"),
        (" ", "is empty"),
        ("${LEAST:-1}", "is not filled in within `vars`"),
        (["a", "${B}"], "is not filled in within `vars`"),
    ],
)
def test_a_variable_that_is_empty_or_unfilled_is_an_error(sqlite, value, told):
    sqlite.source(vars={"least": value})
    check = {"between": {"column": "id", "min_value": "{{ vars.least }}", "max_value": 9}}
    assert told in sqlite.check({"checks": [check]}).error
    check = {"references": {"column": "id", "to": "t.id", "to_where": "{{ vars.least }}"}}
    assert told in sqlite.check({"checks": [check]}).error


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
