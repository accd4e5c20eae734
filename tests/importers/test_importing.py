"""Imports on each database. test_oracle.py holds the verdicts to the tools themselves."""

import datetime as dt
from collections import Counter

import pytest

from dq.importers import import_tests
from dq.model.errors import FileError
from dq.model.results import Run, now
from dq.project.folder import Project
from tests.importers.oracle.cases import read_cases
from tests.support.checking import DAY, REPOSITORY
from tests.support.running import check_table

GX_SUITE = {
    "name": "t",
    "expectations": [{"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "id"}}],
}


def bring(db, text):
    project = Project.read(db.root)
    return import_tests([db.write("theirs.yml", text)], project, project.sources["db"])


def verdict(db, text):
    assert [str(left) for left in bring(db, text).left] == []
    project = Project.read(db.root)
    assert db.lint() == []
    (suite,) = project.suites
    result = check_table(db.settings, suite, Run.by_hand(DAY))
    suite.path.unlink()
    assert [each.error for each in (result, *result.checks) if each.error] == []
    return result.status


def dbt(test):
    return f"models: [{{name: t, columns: [{{name: c, data_tests: [{test}]}}]}}]"


def soda(line):
    return f"checks for t:\n  - {line}"


def fill(db):
    rows = [(1, "a"), (1, "a"), (1, None), (4, "x@y.org"), (None, None), (None, "n/a")]
    db.table("c INT, s VARCHAR(20)", rows)
    db.table("id INT, s VARCHAR(20)", [(1, "a"), (4, "b")], name="parents")


DBT = {
    "not_null": "fail",
    "not_null: {config: {severity: WARN}}": "warn",
    "not_null: {config: {where: s = 'a'}}": "pass",
    "not_null: {config: {where: s = 'none'}}": "pass",
    "not_null: {config: {error_if: '>2'}}": "warn",
    "not_null: {config: {error_if: '>=2'}}": "fail",
    "not_null: {config: {error_if: '>5', warn_if: '>2'}}": "pass",
    "unique": "fail",
    "unique: {config: {severity: warn, owner: ['@shop']}}": "warn",
    "unique: {where: c IS NULL OR c = 4}": "pass",
    "unique: {error_if: '>1', warn_if: '>1'}": "pass",
    "unique: {column_name: c + 1}": "fail",
    "accepted_values: {arguments: {values: [1, 4]}}": "pass",
    "accepted_values: {values: ['1'], quote: false}": "fail",
    "accepted_values: {values: [4], error_if: '>1'}": "warn",
    "{test_name: accepted_values, values: [4]}": "fail",
    "relationships: {to: ref('parents'), field: id}": "pass",
    "dbt_utils.relationships_where: {to: ref('parents'), field: id, to_condition: id > 1}": "fail",
    "dbt_utils.expression_is_true: {expression: '> 0'}": "pass",
    "dbt_utils.expression_is_true: {expression: '> 1 -- why'}": "fail",
    "dbt_utils.accepted_range: {min_value: 1}": "pass",
    "dbt_utils.accepted_range: {min_value: 1, inclusive: false}": "fail",
    "dbt_utils.accepted_range: {max_value: 2 + 2}": "pass",
    "dbt_utils.not_constant": "pass",
    "dbt_utils.at_least_one: {group_by_columns: [s]}": "fail",
    "dbt_utils.not_null_proportion: {at_least: 0.6}": "pass",
    "dbt_utils.not_null_proportion: {at_least: 0.1, at_most: 0.6}": "fail",
    "dbt_utils.not_empty_string: {column_name: s}": "pass",
    "dbt_expectations.expect_column_values_to_be_in_set: {value_set: [1, 4]}": "fail",
    "dbt_expectations.expect_column_values_to_not_be_in_set: {value_set: [2]}": "pass",
    "dbt_expectations.expect_column_max_to_be_between: {max_value: 4, strictly: true}": "fail",
    "dbt_expectations.expect_column_max_to_be_between: {max_value: 0, row_condition: c>9}": "pass",
}
SODA = {
    "row_count > 6": "fail",
    "row_count between 6 and 7": "pass",
    "row_count between (6 and 7": "fail",
    "row_count not between 1 and 5": "pass",
    "row_count same as parents": "fail",
    "row_count: {warn: when > 5, fail: when = 0}": "warn",
    "missing_count(c) < 2": "fail",
    "missing_count(c) <= 2": "pass",
    "missing_count(c) = 3": "fail",
    "missing_count(s) < 3: {missing values: [n/a]}": "fail",
    "missing_count(c) = 0: {filter: s = 'a'}": "pass",
    "missing_percent(c) <= 33.33%": "pass",
    "missing_percent(c) < 33.33": "fail",
    "missing_percent(c) > 33": "pass",
    "invalid_count(c) = 0: {valid min: 1, valid max: 4}": "pass",
    "invalid_count(s) = 0: {valid values: [a, x@y.org], missing values: [n/a]}": "pass",
    "invalid_count(s) <= 2: {valid min length: 2, invalid values: [n/a]}": "fail",
    "invalid_count(s) = 0: {valid format: email, filter: c = 4}": "pass",
    "invalid_percent(s) <= 50 %: {valid format: email}": "pass",
    "invalid_percent(s) < 50 %: {valid regex: '\\.org$'}": "fail",
    "duplicate_count(c) = 0": "fail",
    "duplicate_count(c) < 2": "pass",
    "duplicate_count(c) = 1": "pass",
    "duplicate_count(c, s) = 0: {filter: s IS NULL}": "pass",
    "duplicate_percent(c) < 17": "pass",
    "avg(c) > 1.75": "fail",
    "max_length(s) = 7": "pass",
    "values in (c) must exist in parents (id)": "pass",
    "values in (c, s) must exist in parents (id, s)": "fail",
    "failed rows: {fail condition: c > 4}": "pass",
    "failed rows: {fail condition: c = 1, warn: when > 0, fail: when > 3}": "warn",
    "failed rows: {fail condition: c = 1, fail: when >= 3}": "fail",
    "failed rows: {fail query: SELECT * FROM t WHERE c = 1, warn: when > 3}": "pass",
    "failed rows: {fail query: SELECT * FROM t WHERE c = 4}": "fail",
    "spread = 3: {spread expression: MAX(c) - MIN(c)}": "pass",
    "most < 4: {most query: SELECT MAX(id) FROM parents}": "fail",
    "schema: {warn: {when required column missing: [c, d]}}": "warn",
}


@pytest.mark.parametrize(("written", "cases"), [(dbt, DBT), (soda, SODA)], ids=["dbt", "soda"])
def test_a_test_keeps_its_verdict(any_db, written, cases):
    fill(any_db)
    assert {case: verdict(any_db, written(case)) for case in cases} == cases


def equality(arguments, key_tests="[unique, not_null]"):
    test = f"dbt_utils.equality: {{compare_model: ref('u'), {arguments}}}"
    return f"models: [{{name: t, tests: [{test}], columns: [{{name: id, tests: {key_tests}}}]}}]"


def reconciliation(line, keys="key columns: [id]", source="db", where="null"):
    return f"""
        reconciliation Copy:
          datasets:
            source: {{dataset: t, datasource: {source}, filter: {where}}}
            target: {{dataset: u, datasource: {source}}}
          checks: [{line}: {{{keys}}}]"""


def test_comparisons_become_same_as(sqlite):
    sqlite.table("id INT, c INT, d INT", [(1, 1, None), (2, 2, 2)])
    sqlite.table("id INT, c INT, d INT", [(1, 1, None), (2, 2, 3)], name="u")
    cases = {
        equality(""): "fail",
        equality("compare_columns: [id, c]"): "pass",
        equality("exclude_columns: [d]"): "pass",
        equality("exclude_columns: [d], where: id = 1"): "fail",
        reconciliation("rows diff < 1"): "fail",
        reconciliation("rows diff <= 1"): "pass",
        reconciliation("rows diff = 0", where="id = 1"): "fail",
        reconciliation(
            "rows diff = 0", "key columns: [id], source columns: [c], target columns: [c]"
        ): "pass",
    }
    assert {case: verdict(sqlite, case) for case in cases} == cases


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (equality("", key_tests="[unique]"), "needs a key"),
        (equality("compare_columns: [c]"), "needs a key"),
        (equality("precision: 2"), "precision"),
        (reconciliation("rows diff < 5%"), "no check is known"),
        (reconciliation("rows diff = 0", source="other"), "neither datasource is named db"),
        (
            reconciliation("rows diff = 0", "key columns: [id], source columns: [c]"),
            "by their names",
        ),
    ],
)
def test_a_comparison_that_means_something_else_is_left(sqlite, text, cause):
    (left,) = bring(sqlite, text).left
    assert cause in str(left)


def test_an_empty_table_fails_only_a_test_of_its_size(sqlite):
    sqlite.table("c INT", [])
    assert verdict(sqlite, dbt("not_null, unique")) == "pass"
    assert verdict(sqlite, dbt("dbt_utils.at_least_one")) == "fail"
    assert verdict(sqlite, soda("missing_percent(c) < 5")) == "pass"
    assert verdict(sqlite, soda("row_count > 0")) == "fail"


def test_freshness_is_inherited_and_has_two_levels(sqlite):
    sqlite.table("seen DATETIME", [])
    sqlite.sql("INSERT INTO t VALUES (datetime('now', '-3 hours'))")
    source = """
        sources:
          - name: app
            loaded_at_field: seen
            freshness: {warn_after: {count: 2, period: hour}, error_after: {count: 1, period: hour}}
            tables:
              - name: log
                identifier: t
                config: {freshness: {error_after: {count: 1, period: day}}}
              - {name: static, freshness: null}
    """
    assert verdict(sqlite, source) == "warn"
    assert verdict(sqlite, soda("freshness(seen) < 2h50m")) == "fail"
    assert verdict(sqlite, soda("freshness(seen): {warn: when > 1h, fail: when > 1d}")) == "warn"


def test_sodas_filters_configurations_and_loops_apply(sqlite):
    fill(sqlite)
    filtered = "filter t [some]: {where: c = 1}\nchecks for t [some]: [row_count = 3]"
    assert verdict(sqlite, filtered) == "pass"
    configured = "configurations for t: {valid values for c: [1]}\n" + soda("invalid_count(c) = 0")
    assert verdict(sqlite, configured) == "fail"
    each = "for each dataset T: {datasets: [t, old, exclude o%], checks: [row_count = 6]}"
    assert verdict(sqlite, each) == "pass"


def test_a_ref_follows_an_alias(sqlite):
    fill(sqlite)
    child = dbt("relationships: {to: ref('p'), field: id}")
    assert verdict(sqlite, child + "\nseeds: [{name: p, config: {alias: parents}}]") == "pass"


def test_text_stays_text(sqlite):
    sqlite.table("s TEXT", ["${HOME}", "{{ ds }}"])
    assert (
        verdict(sqlite, soda("invalid_count(s) = 0: {valid values: ['${HOME}', '{{ ds }}']}"))
        == "pass"
    )
    assert verdict(sqlite, soda("""row_count = 1: {filter: "s = '{{ ds }}'"}""")) == "pass"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (dbt("our_macro"), "our_macro: no check is known"),
        (dbt("not_null: {where: \"d > {{ var('d') }}\"}"), "where holds Jinja"),
        (dbt("not_null: {config: {enabled: false}}"), "it is disabled"),
        (dbt("not_null: {enabled: no}"), "it is disabled"),
        (dbt("relationships: {to: \"source('a', 'b')\", field: c}"), "where the source a has b"),
        (dbt("not_null: {config: {fail_calc: sum(c)}}"), "fail_calc"),
        (dbt("not_null: {error_if: '=3'}"), "no upper limit"),
        (dbt("accepted_values"), "values: missing"),
        (dbt("dbt_utils.accepted_range: {min_value: 2, max_value: 1}"), "is above"),
        (soda("row_count > 0: {filter: 'd = ${DAY}'}"), "the variable ${DAY}"),
        (soda("failed rows: {fail condition: c = 1, filter: c > 0}"), "applies no filter"),
        (soda("duplicate_count(c) = 0: {filter: c = 1 OR c = 2}"), "put it in brackets"),
        (soda("change for row_count < 5"), "no check is known"),
        (soda("invalid_count(c) = 0"), "could never fail"),
        (soda("invalid_count(c) = 0: {valid regex: '[[:alpha:]]'}"), "[:"),
        ("for each dataset T: {datasets: [a%], checks: [row_count > 0]}", "names no one table"),
    ],
)
def test_what_cannot_be_carried_over_is_listed(sqlite, text, reason):
    imported = bring(sqlite, f"# one\n{text}")
    (left,) = imported.left
    assert f"theirs.yml:{2 + text.count(chr(10))}: " in str(left)
    assert reason in str(left)
    assert (imported.carried, imported.written) == (0, {})


@pytest.mark.parametrize(
    "mine",
    [
        "columns: {C: [not_null]}  # mine\n",
        "# mine\r\ncolumns:\r\n  c:\r\n    - not_null\r\nchecks:\r\n  - not_null: s\r\n",
        "columns:\n  c: not_null  # mine\n",
        "checks: [not_null: c]  # mine\n",
        "columns:\nchecks:\n  - not_null: c  # mine\n",
    ],
)
def test_it_adds_to_the_tables_own_suite_and_nothing_twice(sqlite, mine):
    fill(sqlite)
    path = sqlite.suite(mine)
    theirs = dbt("not_null, unique, dbt_utils.not_constant, not_null: {column_name: rowid}")
    imported = bring(sqlite, theirs)
    assert (imported.left, imported.written) == ([], {path: 3})
    assert "# mine" in path.read_text() and sqlite.lint() == []
    again = bring(sqlite, theirs)
    assert (again.carried, again.written) == (4, {})


@pytest.mark.parametrize("holder", ["rules/r.yml", "expectations/db/t.yml"])
def test_an_imported_check_takes_no_title_under_which_rows_are_accepted(sqlite, holder):
    sqlite.table("id INT PRIMARY KEY, c INT", [(1, -1), (2, 1)])
    sqlite.suite("")
    applies_to = "applies_to: {}\n" * holder.startswith("rules")
    sqlite.write(holder, f"{applies_to}columns: {{c: [between: {{min_value: 0}}]}}")
    assert sqlite.dq("accept", "db.t", "--reason", "old").returncode == 0
    assert bring(sqlite, dbt("dbt_utils.accepted_range: {max_value: 5}")).carried == 1
    (table,) = sqlite.check_all().tables
    assert sorted(check.accepted_count or 0 for check in table.checks) == [0, 1]
    assert table.status == "pass"


@pytest.mark.parametrize(
    ("name", "mine", "way_out"),
    [
        ("t.yml", "where: id > 1\nchecks: [not_null: id]", "move its `where` to its checks"),
        ("t.yml", "table: u\nchecks: [not_null: id]", "is the suite of u"),
        ("t.json", GX_SUITE, "is JSON"),
    ],
)
def test_no_check_is_written_where_a_run_of_its_table_would_skip_it(sqlite, name, mine, way_out):
    sqlite.write(f"expectations/db/{name}", mine)
    sqlite.suite("table: t\ncolumns: {c: [not_null]}", "t_imported")
    imported = bring(sqlite, dbt("not_null"))
    assert (imported.carried, imported.written) == (0, {})
    assert way_out in str(*imported.left)


def test_a_check_of_another_suite_stands_for_no_test(sqlite):
    sqlite.suite("checks: [not_null: id]")
    sqlite.suite("table: t\ncolumns: {c: [not_null]}", "t_imported")
    bring(sqlite, dbt("not_null"))
    assert sqlite.dq("check", "db.t").returncode == 1


def test_once_a_json_suite_is_renamed_the_import_takes_its_name(sqlite):
    sqlite.write("expectations/db/t_gx.json", GX_SUITE | {"meta": {"table": "t"}})
    bring(sqlite, dbt("not_null"))
    assert [sqlite.dq("check", name).returncode for name in ("db.t", "db.t_gx")] == [1, 0]


def test_two_tables_whose_names_differ_in_case_share_no_file(sqlite):
    imported = bring(sqlite, "checks for t: [row_count > 0]\nchecks for T: [row_count > 1]")
    assert imported.carried == 1
    assert "another table's suite has the name T" in str(*imported.left)


def test_the_command_says_where_a_verdict_may_differ(sqlite):
    sqlite.write("schema.yml", equality(""))
    printed = sqlite.dq("import", "schema.yml", "db").stdout.splitlines()
    (line,) = (line for line in printed if line.startswith("May differ"))
    assert "schema.yml:1: dbt_utils.equality: same_as also fails on a repeated row" in line


def test_a_time_in_the_future_is_fresh_as_in_the_tools(any_db):
    any_db.table("c DATETIME", ["2020-01-01 00:00:00", "2999-01-01 00:00:00"])
    assert verdict(any_db, soda("freshness(c) < 1d")) == "pass"


def test_two_collations_that_the_server_cannot_compare_name_the_way_out(server):
    server.table("c VARCHAR(9) COLLATE utf8mb4_general_ci", ["a"])
    server.table("k VARCHAR(9) COLLATE utf8mb4_unicode_ci", ["a"], name="p")
    error = server.one("references", to="p.k", use_collation=True).error
    assert "utf8mb4_unicode_ci" in error and "take out `use_collation`" in error
    assert server.one("references", to="p.k").status == "pass"
    server.table("k VARCHAR(9) COLLATE utf8mb4_bin", ["a"], name="p")
    assert server.one("references", to="p.k", use_collation=True).status == "pass"


@pytest.mark.parametrize("name", ["soda", "dbt", "dbt_packages"])
def test_the_manual_has_the_oracles_figures(name):
    marks = Counter(case.mark for case in read_cases(name))
    row = f"| {marks.total()} | {marks[None]} | {marks['listed']} | {marks['differs']} |"
    assert row in (REPOSITORY / "docs/importing.md").read_text("utf-8")


def test_a_file_with_no_tests_stops_no_other(sqlite):
    sqlite.write("exposures.yml", "exposures: [{name: board}]")
    sqlite.write("schema.yml", dbt("unique"))
    done = sqlite.dq("import", "exposures.yml", "schema.yml", "db")
    assert "Passed over: exposures.yml" in done.stdout and "1 of 1" in done.stdout


def test_a_contract_of_soda_4_is_called_what_it_is(sqlite):
    with pytest.raises(FileError, match="contract of Soda 4"):
        bring(sqlite, "dataset: shop/t\nchecks: [row_count: {}]")


def test_sodas_lists_add_up_across_files(sqlite):
    sqlite.table("c TEXT", ["n/a", "none", "Oslo"])
    files = {
        "checks.yml": soda("missing_count(c) = 2: {missing values: [none]}"),
        "more.yml": "configurations for t: {missing values for c: [n/a]}",
    }
    project, paths = Project.read(sqlite.root), [sqlite.write(*each) for each in files.items()]
    assert import_tests(paths, project, project.sources["db"]).carried == 1
    assert sqlite.check_all().status == "pass"


def test_in_soda_a_date_is_as_old_as_the_end_of_its_day(db):
    db.table("c DATE", [str(now().date() - dt.timedelta(days=2))])
    assert verdict(db, soda("freshness(c) < 2d1m")) == "pass"
    assert verdict(db, soda("freshness(c) < 23h")) == "fail"


def test_a_dbt_source_keeps_its_schema(server):
    server.table("c INT", [1])
    text = "sources: [{name: raw, %s tables: [{name: t, columns: [{name: c, tests: [unique]}]}]}]"
    for schema, table in {"": "raw.t", "schema: b,": "b.t", f"schema: {server.name},": "t"}.items():
        (path,) = bring(server, text % schema).written
        runner = server.runner()
        assert runner.suite(runner.project.suites[0]).table == table
        path.unlink()


def test_what_else_a_dbt_file_holds_is_listed(server):
    text = """
        models:
          - {name: t, config: {schema: marts}, columns: [{name: c, tests: [unique]}]}
          - {name: u, columns: [{name: c, constraints: [{type: not_null}]}]}
        unit_tests: [{name: sums, model: u}]"""
    imported = bring(server, text)
    causes = ["in the schema marts", "constraint: ", "unit test: "]
    assert all(cause in str(left) for cause, left in zip(causes, imported.left, strict=True))
    assert not imported.written


COLLATED = {
    dbt("accepted_values: {values: [test]}"): "c NOT IN ('test')",
    dbt("dbt_utils.not_accepted_values: {values: [test]}"): "c IN ('test')",
    dbt("accepted_values: {values: [1, yes, TEST]}"): "c NOT IN ('1', 'True', 'TEST')",
    dbt("relationships: {to: ref('p'), field: k}"): "c NOT IN (SELECT k FROM p)",
    dbt("unique"): "c IN (SELECT c FROM t GROUP BY c HAVING COUNT(*) > 1)",
    soda("invalid_count(c) = 0: {valid regex: '^t.st'}"): "c NOT RLIKE '^t.st'",
    soda("invalid_count(c) = 0: {invalid regex: '^t.st'}"): "c RLIKE '^t.st'",
}


@pytest.mark.parametrize("collation", ["utf8mb4_general_ci", "utf8mb4_bin"])
def test_text_compares_as_the_server_does(server, collation):
    server.table(f"c VARCHAR(9) COLLATE {collation}", ["TEST", "TÉST "])
    server.table(f"k VARCHAR(9) COLLATE {collation}", ["test"], name="p")
    theirs = {
        text: "fail" if server.sql(f"SELECT 1 FROM t WHERE {bad}") else "pass"
        for text, bad in COLLATED.items()
    }
    assert {text: verdict(server, text) for text in COLLATED} == theirs
    assert set(theirs.values()) == {"pass", "fail"}


def test_dbt_quotes_numbers_and_reads_yes_as_true(any_db):
    any_db.table("c VARCHAR(9)", ["01", "True"])
    assert verdict(any_db, dbt("accepted_values: {values: [1, 'True']}")) == "fail"
    assert verdict(any_db, dbt("accepted_values: {values: ['01', yes]}")) == "pass"


def test_dbt_finds_no_match_in_null_on_postgres_alone(any_db):
    any_db.table("c VARCHAR(9)", ["a", None])
    text = dbt("dbt_expectations.expect_column_values_to_match_regex: {regex: a}")
    assert verdict(any_db, text) == ("fail" if any_db.kind == "postgres" else "pass")


def test_a_type_may_have_the_standards_name(any_db):
    any_db.table("c VARCHAR(9)", ["a"])
    of_type = "dbt_expectations.expect_column_values_to_be_of_type: {column_type: %s}"
    assert verdict(any_db, dbt(of_type % "character varying")) == "pass"
    assert verdict(any_db, dbt(of_type % "character")) == "fail"


def test_tests_on_a_whole_model(any_db):
    fill(any_db)
    count = "expect_table_row_count_to_equal_other_table: {compare_model: ref('parents'), %s}"
    cases = {
        count % "row_condition: s = 'a'": "fail",
        count % "row_condition: s = 'none'": "pass",
        count % "row_condition: s = 'a', compare_row_condition: id > 0": "pass",
        "expression_is_true: {expression: c > 0}": "pass",
        "expression_is_true: {expression: SUM(c) = 7}": "pass",
        "expression_is_true: {expression: SUM(c) = 7, group_by_columns: [s]}": "fail",
        "expression_is_true: {expression: c, test_condition: < 4}": "fail",
    }
    model = "models: [{name: t, tests: [dbt_expectations.%s]}]"
    assert {case: verdict(any_db, model % case) for case in cases} == cases


def test_a_tables_name_cannot_leave_the_folder(sqlite):
    (path,) = bring(sqlite, "checks for ../../up: [row_count > 0]").written
    assert path.parent == sqlite.root / "expectations" / "db"


@pytest.mark.parametrize("text", ["", "services: {}", "models: 3", "models: [{columns: []}]"])
def test_another_kind_of_file_is_refused(sqlite, text):
    with pytest.raises(FileError, match=r"theirs\.yml"):
        bring(sqlite, text)


def test_the_command_says_what_it_did(sqlite):
    sqlite.write("schema.yml", dbt("unique, our_macro"))
    done = sqlite.dq("import", "schema.yml", "db")
    wrote, left, total = done.stdout.splitlines()
    assert wrote.endswith("t.yml: 1 new check")
    assert left.startswith("Not carried over: schema.yml:1: our_macro: ")
    assert (total, done.returncode) == ("Carried over 1 of 2 tests", 0)


@pytest.mark.parametrize("text", [dbt("unique"), soda("duplicate_count(c, n) = 0")])
def test_unique_ignores_case_where_the_server_does(db, text):
    db.table("c VARCHAR(9), n INT", [("a", 1), ("A", 1)])
    repeated = db.sql("SELECT c FROM t GROUP BY c HAVING COUNT(*) > 1")
    assert verdict(db, text) == ("fail" if repeated else "pass")


def test_a_source_that_borrows_suites_imports_into_their_folder(sqlite):
    sqlite.write(
        "sources.yml", {"main": {"url": sqlite.url}, "db": {"url": sqlite.url, "suites": "main"}}
    )
    (path,) = bring(sqlite, dbt("not_null")).written
    assert path == sqlite.root / "expectations" / "main" / "t.yml"


def test_a_rule_that_may_not_apply_stands_for_no_test(sqlite):
    sqlite.suite("checks: [not_null: id]")
    sqlite.write("rules/r.yml", "applies_to: {has_column: other}\ncolumns: {c: [not_null]}")
    assert list(bring(sqlite, dbt("not_null")).written.values()) == [1]


@pytest.mark.parametrize("declared", ["VARCHAR(9)", "ENUM('1', 'junk', 'OK')"])
def test_by_the_collation_a_word_is_still_no_number(server, declared):
    server.table(f"c {declared}", ["junk", "OK", "1"])
    (check,) = server.check(
        "columns: {c: [in_set: {value_set: [0, 1, 2, ok], use_collation: true}]}"
    ).checks
    assert check.samples.rows == [["junk"]]
