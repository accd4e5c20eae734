"""The registry of the kinds of check, and the sentence that each kind says."""

import subprocess
import sys
from decimal import Decimal

import pytest

from dq.checks import KINDS
from dq.engine.gx.catalogue import build, built_in_arguments
from dq.model.wording import as_text
from dq.project.folder import SuiteFile
from dq.project.suites import Check, read_suite
from tests.engine.test_catalogue import CASES
from tests.support.checking import DAY

EXAMPLES = {
    name: {key: value for key, value in failing.items() if key != "where"}
    for name, (_, failing) in CASES.items()
} | {
    "expect_column_to_be_fresh": {"column": "c", "max_age": "2h", "time_zone": "Asia/Tokyo"},
    "expect_table_rows_to_satisfy": {"condition": "a < b"},
    "expect_compound_columns_to_have_a_parent": {
        "column_list": ["a", "b"],
        "to": ["p.a", "p.b"],
        "to_where": "active",
    },
    "expect_table_row_count_to_be_steady": {},
    "expect_table_columns_to_hold_their_types": {"types": {"c": "int"}},
    "expect_table_rows_to_be_usual": {"time": "at", "period": "2h", "ignore": ["a"]},
    "expect_column_to_have_headroom": {"column": "c", "max_used": "50%", "min_days": 30},
    "expect_column_values_to_not_be_garbled": {"column": "c"},
    "expect_column_values_to_not_be_truncated": {"column": "c", "width": 9},
    "expect_table_to_have_constraints": {"primary_key": ["a"], "not_null": ["b"], "checks": ["k"]},
    "expect_table_growth_to_be_steady": {},
    "expect_table_rows_to_match_copy": {"to": "replica.t", "ignore": ["a", "b"]},
    "expect_table_query_to_be_steady": {"query": "SELECT 1"},
    **{f"expect_column_{of}_to_be_steady": {"column": "c"} for of in ("null_share", "mean", "sum")},
}


def read(db, check):
    path = db.suite(f"checks:\n  - {check}")
    return read_suite(SuiteFile("db", "t", path), DAY, KINDS).checks[0]


@pytest.mark.parametrize("name", KINDS)
def test_every_sentence_states_its_arguments(name, tmp_path):
    arguments = EXAMPLES[name]
    if "mostly" in build(Check(kind=KINDS[name], arguments=arguments), tmp_path).arguments:
        arguments = arguments | {"mostly": Decimal("0.995")}
    parts = build(Check(kind=KINDS[name], arguments=arguments), tmp_path).statement

    words, shown = "".join(parts[::2]), parts[1::2]
    assert words.endswith(".")
    assert not set(words) & set("{}[]?|$")
    for key, value in arguments.items():
        if key == "mostly":
            assert "99.5%" in shown
        elif not isinstance(value, bool) and key != "ignore_row_if":
            if key == "types":
                value = [f"{column} {written}" for column, written in value.items()]
            items = value if isinstance(value, list) else [value]
            assert {as_text(item) for item in items} <= set(shown), key


SWITCHES = [
    (name, key)
    for name, known in built_in_arguments().items()
    for key in known
    if key in {"or_equal", "strictly", "ties_okay", "double_sided", "exact_match"}
    or (key.startswith("strict_") and f"{key.removeprefix('strict_')}_value" in EXAMPLES[name])
]


@pytest.mark.parametrize(("name", "key"), SWITCHES)
def test_every_switch_changes_the_sentence(name, key, tmp_path):
    on, off = (Check(kind=KINDS[name], arguments=EXAMPLES[name] | {key: v}) for v in (True, False))
    assert build(on, tmp_path).statement != build(off, tmp_path).statement


SENTENCES = {
    "between: {column: c, max_value: 0.10}": "c must be at most 0.10.",
    "between: {column: c, min_value: 0, max_value: 9}": "c must be between 0 and 9.",
    "between: {column: c, min_value: 0, max_value: 9, strict_min: true}":
        "c must be more than 0 and at most 9.",
    "row_count: 3": "The row count must be exactly 3.",
    "not_null: {column: c, mostly: 0.9}": "c must not be NULL, in at least 90% of the rows.",
    "in_set: {column: '{x}', value_set: ['[a?b]', '', $c]}": "{x} must be one of [a?b], '', $c.",
    "matches: {column: c, regex: '^\\d{3}$'}": "c must match ^\\d{3}$.",
    "references: {column: c, to: t.id}": "c must be present in t.id.",
    "expect_column_to_exist: {column: c, column_index: 0}": "c must exist, at index 0.",
    "expect_compound_columns_to_be_unique: {column_list: [a, b], ignore_row_if: never}":
        "a, b must be unique together, even where all are NULL.",
}  # fmt: skip


@pytest.mark.parametrize(("written", "sentence"), SENTENCES.items())
def test_a_sentence_says_what_was_written(sqlite, written, sentence):
    assert "".join(build(read(sqlite, written), sqlite.root).statement) == sentence


STORED = {
    "steady": ('["expect_table_row_count_to_be_steady",[],null]', "steady row count", {}),
    "steady: {column: C, of: NULL_share}": (
        '["expect_column_null_share_to_be_steady",["c"],null]',
        "C: steady null share",
        {"column": "C"},
    ),
    **dict.fromkeys(
        ["sql: SELECT 1", "sql: {query: SELECT 1}", "unexpected_rows_expectation: SELECT 1"],
        ('["unexpected_rows_expectation",[],null]', "sql", {"unexpected_rows_query": "SELECT 1"}),
    ),
    "expect_price_to_be_between: [1, 2]": (
        '["expect_price_to_be_between",[],null]',
        "price to be between",
        {"min_value": 1, "max_value": 2},
    ),
}


@pytest.mark.parametrize(("written", "stored"), STORED.items())
def test_a_check_keeps_the_id_title_and_arguments_that_histories_hold(sqlite, written, stored):
    check = read(sqlite, written)
    assert (check.id, check.title, check.arguments) == stored


def test_the_registry_does_not_import_gx():
    program = "import sys, dq.engine.lint; assert 'great_expectations' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
