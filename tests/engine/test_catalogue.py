"""Each of GX's expectations passes good data and fails bad data, or is refused."""

import shutil
from decimal import Decimal

import pytest

from dq.checks import KINDS
from dq.engine.gx.catalogue import built_in_arguments
from tests.support.examples import WORLD

COLUMNS = "id INT PRIMARY KEY, n INT, m INT, s VARCHAR(20), day VARCHAR(20), doc TEXT, empty_ INT"
ROWS = [
    (1, 1, 1, "ab", "2026-01-31", '{"k": 1}', None),
    (2, 2, 2, "ab", "2026-02-01", '{"k": 2}', None),
    (3, 3, 3, "Ab", "2026-02-02", '{"k": 3}', None),
    (4, 50, 50, "cd", "2026-02-03", '{"k": 4}', None),
]
N, S, DAY, DOC = ({"column": name} for name in ("n", "s", "day", "doc"))
PAIR, LIST = {"column_A": "n", "column_B": "m"}, {"column_list": ["n", "m"]}
NAMES = [column.split()[0] for column in COLUMNS.split(", ")]


def exactly(figure, **more):
    return more | {"min_value": figure, "max_value": figure}


def figure(right, column=N):
    return exactly(right, **column), exactly(right + Decimal("0.000001"), **column)


def quantile(value):
    return N | {"quantile_ranges": {"quantiles": [0.5], "value_ranges": [[value, value]]}}


def schema(highest):
    return DOC | {"json_schema": {"properties": {"k": {"maximum": highest}}}}


def either(key, passes, fails, base=S):
    return base | {key: passes}, base | {key: fails}


# For each expectation, arguments with which it passes and arguments with which it fails.
CASES = {
    "column_distinct_values_to_be_in_set": either(
        "value_set", ["ab", "Ab", "cd", "x"], ["ab", "cd"]
    ),
    "column_distinct_values_to_contain_set": either("value_set", [1, "50"], [1, 4], N),
    "column_distinct_values_to_equal_set": either(
        "value_set", ["ab", "Ab", "cd"], ["ab", "Ab", "cd", "CD"]
    ),
    "column_max_to_be_between": figure(50),
    "column_mean_to_be_between": figure(14),
    "column_median_to_be_between": figure(Decimal("2.5")),
    "column_min_to_be_between": (exactly("31 Jan 2026", **DAY), exactly("2026/02/01", **DAY)),
    "column_most_common_value_to_be_in_set": either("value_set", ["ab"], ["Ab"]),
    "column_pair_values_a_to_be_greater_than_b": (PAIR | {"or_equal": True}, PAIR),
    "column_pair_values_to_be_equal": (PAIR, PAIR | {"column_B": "id"}),
    "column_pair_values_to_be_in_set": either(
        "value_pairs_set",
        [[1, 1], [2, 2], [3, 3], [50, 50]],
        [[1, 2], [2, 1], [3, 3], [50, 50]],
        PAIR,
    ),
    "column_proportion_of_non_null_values_to_be_between": figure(0, {"column": "empty_"}),
    "column_proportion_of_unique_values_to_be_between": figure(Decimal("0.75"), S),
    "column_quantile_values_to_be_between": (quantile(2), quantile(2.00001)),
    "column_stdev_to_be_between": either("min_value", 24.01, 24.02, N),
    "column_sum_to_be_between": figure(56),
    "column_to_exist": ({"column": "N"}, N | {"column_index": 0}),
    "column_type_to_be": either("type_", "varchar(20)", "VARCHAR(21)"),
    "column_unique_value_count_to_be_between": figure(3, S),
    "column_value_lengths_to_be_between": either("min_value", 2, 2.5),
    "column_value_lengths_to_equal": either("value", 2, 3),
    "column_value_z_scores_to_be_less_than": either(
        "threshold", 1.5, 1.4, N | {"double_sided": True}
    ),
    "column_values_to_be_between": either("max_value", "2026-02-03", "2026-02-02T23:00:00Z", DAY),
    "column_values_to_be_dateutil_parseable": (DAY, S),
    "column_values_to_be_decreasing": ({"column": "empty_"}, N),
    "column_values_to_be_in_set": either("value_set", ["ab", "Ab", "cd"], ["ab", "cd"]),
    "column_values_to_be_in_type_list": either("type_list", ["TEXT", "INTEGER"], ["TEXT"], N),
    "column_values_to_be_increasing": (DAY | {"strictly": True}, S),
    "column_values_to_be_json_parseable": (DOC, S),
    "column_values_to_be_null": ({"column": "empty_"}, N),
    "column_values_to_be_of_type": either("type_", "INTEGER", "BIGINT", N),
    "column_values_to_be_unique": (N, S),
    "column_values_to_have_a_parent": either("to", "t.m", "t.doc.k", N),
    "column_values_to_match_json_schema": (schema(4), schema(3.5)),
    "column_values_to_match_like_pattern": either("like_pattern", "__", "_"),
    "column_values_to_match_like_pattern_list": either(
        "like_pattern_list", ["%b", "c%"], ["a%", "c%"]
    ),
    "column_values_to_match_regex": either("regex", "[bd]$", "^[a-z]"),
    "column_values_to_match_regex_list": either(
        "match_on", "any", "all", S | {"regex_list": ["b", "c"]}
    ),
    "column_values_to_match_strftime_format": either(
        "strftime_format", "%Y-%m-%d", "%Y-%d-%m", DAY
    ),
    "column_values_to_not_be_blank": (S, {"column": "empty_"}),
    "column_values_to_not_be_in_set": either("value_set", ["AB"], ["Ab"]),
    "column_values_to_not_be_null": (N, {"column": "doc.absent"}),
    "column_values_to_not_be_outliers": either("method", "std", "iqr", N),
    "column_values_to_not_match_like_pattern": either(
        "like_pattern", "a!%", "a%", S | {"escape": "!"}
    ),
    "column_values_to_not_match_like_pattern_list": either(
        "like_pattern_list", ["C%", "a"], ["x", "%d%"]
    ),
    "column_values_to_not_match_regex": either("regex", "B", "A"),
    "column_values_to_not_match_regex_list": either("regex_list", ["B", "C"], ["B", "c"]),
    "compound_columns_to_be_unique": (LIST, {"column_list": ["s", "empty_"]}),
    "multicolumn_sum_to_equal": either("mostly", 0.25, 0.26, LIST | {"sum_total": 100}),
    "multicolumn_values_to_be_equal": (LIST, {"column_list": ["n", "m", "id"]}),
    "select_column_values_to_be_unique_within_record": (
        {"column_list": ["n", "s", "empty_"]},
        LIST,
    ),
    "table_column_count_to_be_between": figure(7, {}),
    "table_column_count_to_equal": either("value", 7, 6, {}),
    "table_columns_to_match_ordered_list": either("column_list", NAMES, NAMES[::-1], {}),
    "table_columns_to_match_set": either("exact_match", False, True, {"column_set": ["ID"]}),
    "table_row_count_to_be_between": figure(4, {}),
    "table_row_count_to_equal": either("value", 4, 5, {}),
    "table_row_count_to_equal_other_table": either(
        "where", "n > 0", "n > 1", {"other_table_name": "t"}
    ),
}
CASES = {f"expect_{name}": case for name, case in CASES.items()} | {
    "unexpected_rows_expectation": either(
        "unexpected_rows_query", *(f"SELECT * FROM {{batch}} WHERE n > {n}" for n in (50, 49)), {}
    )
}


def test_these_cases_cover_the_catalogue():
    elsewhere = {"expect_column_to_be_fresh", *(name for name in KINDS if KINDS[name].learns)}
    elsewhere |= {"expect_table_rows_to_satisfy", "expect_compound_columns_to_have_a_parent"}
    elsewhere |= {"expect_table_columns_to_hold_their_types", "expect_table_rows_to_match_copy"}
    elsewhere |= {"expect_column_values_to_not_be_garbled", "expect_column_to_have_headroom"}
    elsewhere |= {"expect_column_values_to_not_be_truncated", "expect_table_to_have_constraints"}
    elsewhere |= {"expect_table_rows_to_be_usual"}
    assert CASES.keys() == built_in_arguments().keys() - elsewhere


def test_each_expectation_tells_good_data_from_bad(any_db):
    any_db.table(COLUMNS.replace("TEXT", "JSON") if any_db.kind == "postgres" else COLUMNS, ROWS)
    suite = [
        {kind: {"name": status, **arguments}}
        for kind, case in CASES.items()
        for status, arguments in zip(("pass", "fail"), case, strict=True)
    ]
    checks = any_db.check({"checks": suite}).checks

    assert len(checks) == len(suite)
    assert [
        (c.expectation, c.name, c.error, c.error_detail) for c in checks if c.status != c.name
    ] == []
    for check in checks:
        assert "".join(check.statement), check.expectation
        if check.status == "fail" and check.unexpected_count:
            assert len(check.samples.rows) == check.unexpected_count, check.expectation
            assert len(any_db.sql(check.query)) == check.unexpected_count, check.query


def test_the_example_plugin_finds_cut_off_text_in_columns_and_json_fields(db):
    shutil.copytree(WORLD / "great_expectations/plugins", db.root / "plugins")
    rows = [(1, "Ho (North)", '{"k": "(a"}'), (2, "Ho (Nor", '{"k": "(a)"}'), (3, None, None)]
    db.table("id INT PRIMARY KEY, c VARCHAR(20), doc JSON", rows)
    kind = "expect_column_values_to_have_balanced_brackets"

    check = db.one(kind)
    assert (check.status, check.unexpected_count, check.checked_count) == ("fail", 1, 2)
    assert check.samples.rows == [[2, "Ho (Nor"]]
    assert [row[0] for row in db.sql(check.query)] == [2]
    assert db.one(kind, column="doc.k").samples.rows == [[1, "(a"]]
    assert db.one(kind, where="id <> 2").status == "pass"


@pytest.fixture
def plugins(db):
    db.write(
        "plugins/mine.py",
        """
        import great_expectations.expectations as gxe
        import sqlalchemy as sa
        from great_expectations.execution_engine import SqlAlchemyExecutionEngine
        from great_expectations.expectations.expectation import ColumnAggregateExpectation
        from great_expectations.expectations.metrics import (
            ColumnAggregateMetricProvider, column_aggregate_partial)

        class ExpectUpperCase(gxe.ExpectColumnValuesToMatchRegex):
            regex: str = "^[A-Z]+$"

        class Span(ColumnAggregateMetricProvider):
            metric_name = "column.span"

            @column_aggregate_partial(engine=SqlAlchemyExecutionEngine)
            def _sqlalchemy(cls, column, **kwargs):
                return sa.func.max(column) - sa.func.min(column)

        class ExpectSpanBelow(ColumnAggregateExpectation):
            limit: int
            metric_dependencies = ("column.span",)

            def _validate(self, metrics, runtime_configuration=None, execution_engine=None):
                span = metrics["column.span"]
                return {"success": 1 / self.limit and span < self.limit,
                        "result": {"observed_value": span}}
        """,
    )
    db.write("plugins/broken.py", "import nothing_of_that_name")


def test_plugins_of_other_shapes_work_and_a_crash_stays_in_its_check(db, plugins):
    db.table("c VARCHAR(9), n INT", [("AB", 1), ("ab", 5), ("CD", 100)])
    result = db.check(
        """
        where: n < 100
        columns:
          c: [expect_upper_case, expect_something_else]
          n:
            - expect_span_below: {limit: 5}
            - expect_span_below: {limit: 4, name: tighter}
            - expect_span_below: {limit: 0, name: crashes}
        """
    )
    assert [check.status for check in result.checks] == ["fail", "error", "pass", "fail", "error"]
    assert "broken.py:1: ModuleNotFoundError" in result.checks[1].error
    assert result.checks[2].observed_value == 4
    assert result.checks[4].error == "the expectation raised ZeroDivisionError"
