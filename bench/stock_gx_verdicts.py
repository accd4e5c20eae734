"""Reads verdict cases from standard input, and prints what unmodified GX answers to each."""

import json
import sys

import great_expectations as gx
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

QUERY = "unexpected_rows_expectation"


def in_gx_words(kind, arguments):
    """Where GX has no such check, its user would write a query."""
    column = arguments.get("column")
    match kind:
        case "not_null":
            return "expect_column_values_to_not_be_null", arguments
        case "in_set":
            return "expect_column_values_to_be_in_set", arguments
        case "sql":
            query = arguments["query"]
        case "not_blank":
            query = f"SELECT * FROM {{batch}} WHERE {column} IS NULL OR {column} NOT REGEXP '\\\\S'"
        case "references":
            table, key = arguments["to"].split(".")
            query = (
                f"SELECT * FROM t WHERE {column} IS NOT NULL AND NOT EXISTS "
                f"(SELECT 1 FROM {table} AS parent WHERE parent.{key} = t.{column})"
            )
        case _:
            return kind, arguments
    return QUERY, {"unexpected_rows_query": query}


def answer(source, case):
    ((kind, arguments),) = case["check"].items()
    if where := arguments.pop("where", None):
        asset = source.add_query_asset("t", query=f"SELECT * FROM t WHERE {where}")
    else:
        asset = source.add_table_asset("t", table_name="t")
    kind, arguments = in_gx_words(kind, arguments)
    suite = gx.ExpectationSuite("t", [ExpectationConfiguration(kind, arguments)])
    (result,) = asset.add_batch_definition_whole_table("all").get_batch().validate(suite).results
    # A crash is described under the name of the metric that crashed.
    if result.exception_info.get("raised_exception", True):
        return {"status": "error"}
    figures = result.to_json_dict()["result"]
    if kind == QUERY:
        figures["unexpected_count"] = figures["observed_value"]
    if figures.get("element_count") == 0:
        figures["unexpected_count"] = 0
    return figures | {"status": "pass" if result.success else "fail"}


answers = {}
for case in json.load(sys.stdin):
    context = gx.get_context(mode="ephemeral")
    source = context.data_sources.add_sql("db", connection_string=case["url"])
    try:
        answers[case["id"]] = answer(source, case)
    except Exception:
        answers[case["id"]] = {"status": "error"}
    source.get_engine().dispose()
print(json.dumps(answers))
