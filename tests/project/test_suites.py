import codecs
import json
from decimal import Decimal

import jsonschema
import pytest

from dq.checks import KINDS
from dq.project.folder import Project, SuiteFile
from dq.project.suites import read_suite
from dq.project.yaml_file import read_yaml
from dq.schema import suite_schema
from tests.support.checking import DAY, REPOSITORY


def read(sqlite, content):
    return read_suite(SuiteFile("db", "t", sqlite.suite(content)), DAY, KINDS)


def faults(sqlite):
    return [str(fault).removeprefix(f"{sqlite.root}/") for fault in sqlite.lint()]


def test_values_stay_as_they_were_typed(sqlite):
    suite = read(
        sqlite, "columns: {c: {in_set: [NO, yes, 00501, 2026-01-02, 0.10, 1_000, 1e3, true]}}"
    )
    values = suite.checks[0].arguments["value_set"]
    assert values == ["NO", "yes", "00501", "2026-01-02", Decimal("0.10"), 1000, 1000, True]


def test_a_lone_value_stands_for_the_main_argument(sqlite):
    suite = read(
        sqlite,
        """
        columns:
          c: [length: 3, between: [1, null], expect_column_values_to_not_match_regex: x]
        checks:
          - Not_Null: id
        """,
    )
    assert [check.arguments for check in suite.checks] == [
        {"column": "c", "min_value": 3, "max_value": 3},
        {"column": "c", "min_value": 1, "max_value": None},
        {"column": "c", "regex": "x"},
        {"column": "id"},
    ]


def test_dates_are_filled_in_and_other_braces_are_left(sqlite):
    suite = read(
        sqlite,
        """
        table: log_{{ yesterday_ds_nodash }}
        where: day = '{{ds}}'
        checks:
          - sql: SELECT '{"a":{"b":1}}', '{{ yesterday_ds }}' FROM {batch}
        """,
    )
    assert (suite.table, suite.where) == ("log_20260228", "day = '2026-03-01'")
    query = suite.checks[0].arguments["unexpected_rows_query"]
    assert query == """SELECT '{"a":{"b":1}}', '2026-02-28' FROM {batch}"""


def test_a_checks_identity_survives_a_new_bound_and_the_long_name(sqlite):
    short = read(sqlite, "columns: {c: [between: [1, 2]]}")
    long = read(sqlite, "checks: [expect_column_values_to_be_between: {column: C, max_value: 9}]")
    assert short.checks[0].id == long.checks[0].id


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(sqlite, encoding):
    path = sqlite.suite("")
    path.write_bytes(codecs.encode("columns:\r\n  c:\r\n    - in_set: [é]\r\n", encoding))
    assert read_suite(SuiteFile("db", "t", path), DAY, KINDS).checks[0].arguments["value_set"] == [
        "é"
    ]


MISTAKES = {
    "colums:\n  c: [unique]": "1: unknown key 'colums'; did you mean 'columns'?",
    "columns:\n  c: [unique]\n  c: [not_null]": "3: 'c' is repeated from line 2",
    "columns:\n  c:\n    - uniqe": "3: unknown check 'uniqe'; did you mean 'unique'?",
    "columns:\n  c:\n    - unique\n    - expect_column_values_to_be_unique": "4: c: unique is rep",
    "columns:\n  c:\n    - between:\n        min: 1": "4: unknown key 'min'",
    "columns:\n  c:\n    - between:\n      min_value: 1": "4: indent 'min_value' under between",
    "columns:\n  c:\n    - between: [9, 1]": "3: min_value 9 is above max_value 1",
    "columns:\n  c:\n    - between: {}": "3: give min_value, max_value or both",
    "columns:\n  c:\n    - between: [01/02/2026, null]": "3: the date '01/02/2026' can be read",
    "columns:\n  c:\n    - between: ['1,5', 2]": "3: bounds must be all numbers",
    "columns:\n  c:\n    - matches: '('": "3: the pattern '(' is not valid",
    "columns:\n  c:\n    - matches: '[[:alpha:]]'": "3: the pattern '[[:alpha:]]' is refused",
    'columns:\n  c:\n    - matches: "\\d"': "3: not valid YAML: found unknown escape character",
    'columns:\n  c:\n    - matches: "\\bcat"': "3: the pattern '\\x08cat' holds a backspace",
    "columns:\n  c:\n    - unique: {severity: high}": "3: severity: Input should be 'critical'",
    "columns:\n  c:\n    - unique: {row_condition: x}": "3: row_condition is not used: write the",
    "columns:\n  c:\n    - row_count: 1": "3: this row_count belongs under `checks`",
    "columns:\n  c:\n": "2: column c has no checks",
    "columns:\n\tc: [unique]": "2: not valid YAML: indent with spaces",
    "owner:\xa0us\nchecks: [unique: c]": "1: not valid YAML: type a plain space",
    "checks:\n  - steady: mean": "2: a steady mean needs a `column`",
    "columns:\n  c: [steady]": "2: say what of the column is steady",
    "where: !deleted\nchecks: [unique: c]": "1: put a value that starts with !, * or & in quotes",
    "owner: *hunter2\nchecks: [unique: c]": "1: put a value that starts with !, * or & in quotes",
    "owner: &hunter2\nchecks: [unique: c]": "1: put a value that starts with !, * or & in quotes",
    "columns:\n  c: [between: [1, 2, 3]]": "2: between takes two bounds",
    "columns:\n  c: [references: t]": "2: to: write the parent as table.column",
    "columns:\n  c: [expect_column_values_to_match_regex]": "2: regex is missing",
    "columns:\n  c: [expect_column_values_to_not_be_in_set: [null]]": "2: with no value in",
    "columns:\n  c: [expect_column_values_to_match_strftime_format: '%d%d']": "2: its arguments",
    "checks:\n  - unique": "2: column is missing",
    "checks:\n  - sql: DELETE FROM t": "2: the query must be a SELECT",
    "checks:\n  - expect_column_to_exist: {colum: c}": "2: unknown argument 'colum'; did you mean",
    "checks:\n  - expect_column_to_exists: c": "2: unknown check 'expect_column_to_exists'; did",
    "checks:\n  - expect_column_kl_divergence_to_be_less_than": "2: expect_column_kl_",
    "where: d = '{{ today }}'\nchecks: [unique: c]": "1: {{ today }} cannot be filled in",
    "table: {{ ds }}\nchecks: [unique: c]": '1: put a value that starts with { in "quotes"',
    "owner: me": "1: the suite has no checks",
    "": "1: the suite has no checks",
    "- unique": "1: expected lines of the form `key: value`",
}  # fmt: skip


@pytest.mark.parametrize(("content", "message"), MISTAKES.items())
def test_a_mistake_is_named_with_its_file_and_line(sqlite, content, message):
    sqlite.suite(content)
    (fault,) = faults(sqlite)
    assert fault.startswith(f"expectations/db/t.yml:{message}")
    assert sqlite.check(content).status == "error"


ALIASES = "\n".join(["a0: &a0 [x, x]", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40))])


@pytest.mark.parametrize(
    "content",
    ["#" * 1_000_001, "checks: " + "[" * 1000 + "]" * 1000, ALIASES, "a: &a [*a]"],
    ids=["large", "deep", "aliases", "circular"],
)
def test_a_file_past_a_limit_is_refused(sqlite, content):
    sqlite.suite(content)
    assert "the limit of" in faults(sqlite)[0]


def test_nothing_in_the_project_is_passed_over(sqlite):
    sqlite.write("sources.yml", {"db": {"url": "x"}, "idle": {"url": "x"}})
    for name in ("db/a.yml", "db/a.yaml", "db/b.YAML", "db/c.yml.txt", "bd/d.yml", "e.yml"):
        sqlite.write(f"expectations/{name}", "checks: [unique: c]")
    sqlite.write("expectations/db/README.md", "Notes.")
    project = Project.read(sqlite.root)
    assert [suite.name for suite in project.suites] == ["a", "b"]
    refused = {problem.path.name for problem in project.problems}
    assert refused == {"bd", "e.yml", "a.yml", "c.yml.txt", "idle"}


def test_the_editors_schema_is_current_and_fits_the_example_suites(sqlite):
    root = REPOSITORY / "great_expectations"
    schema = json.loads((root / "suite.schema.json").read_text())
    assert schema == suite_schema(), (
        "run: python -m dq.schema > great_expectations/suite.schema.json"
    )
    validator = jsonschema.Draft7Validator(schema)
    for suite in Project.read(root).suites:
        validator.validate(json.loads(json.dumps(read_yaml(suite.path).content, default=float)))
    for wrong in ({"colums": {}}, {"checks": ["uniqe"]}, {"checks": [{"between": {"min": 1}}]}):
        assert not validator.is_valid(wrong)
