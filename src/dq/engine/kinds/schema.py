"""Rules that the schema answers."""

import re
from functools import partial

from dq.engine.kinds.aggregates import judge_figure
from dq.engine.kinds.arguments import (
    Arguments,
)
from dq.engine.kinds.registry import bounded, kind
from dq.engine.scope import Finding, Measuring, Scope
from dq.model.errors import DqError

_SYNONYMS = {
    "integer": "int",
    "numeric": "decimal",
    "dec": "decimal",
    "real": "double",
    "double precision": "double",
    "double_precision": "double",
    "bool": "tinyint(1)",
    "boolean": "tinyint(1)",
}


_kind = partial(kind, portable=True)


@bounded(
    "expect_table_column_count_to_be_between",
    "The number of columns must be {bounds}",
    portable=True,
)
@_kind("expect_table_column_count_to_equal", "The number of columns must be {value}", "value")
def column_count(scope: Scope) -> Measuring:
    yield ()
    _need_every_column(scope)
    return judge_figure(scope, len(scope.batch.table.declared))


@_kind("expect_column_to_exist", "{column} must exist[column_index?, at index {column_index}]")
@_kind(
    "expect_table_columns_to_match_ordered_list",
    "The columns must be {column_list}, in this order",
    "column_list",
)
@_kind(
    "expect_table_columns_to_match_set",
    "The columns must [exact_match?be|include] {column_set}",
    "column_set",
)
def column_names(scope: Scope) -> Measuring:
    yield ()
    arguments = scope.arguments
    expected = arguments.get("column_list") or arguments.get("column_set") or []
    expected = [arguments["column"]] if "column" in arguments else [str(name) for name in expected]
    # Column names ignore letter case, so GX is given them as the user spelled them.
    spelled = {name.lower(): name for name in expected}
    actual = [spelled.get(c.name.lower(), c.name) for c in scope.batch.table.declared]
    exact = "column" not in arguments and arguments.get("exact_match", True)
    if exact or arguments.get("column_index") is not None or not set(expected) <= set(actual):
        _need_every_column(scope)
    if scope.gx.passes({"table.columns": actual}):
        return Finding(True, observed_value=None if "column" in arguments else actual)
    differences = {
        "missing": [name for name in expected if name not in actual],
        "not listed": [name for name in actual if exact and name not in expected],
    }
    note = "; ".join(f"{what}: {', '.join(names)}" for what, names in differences.items() if names)
    return Finding(False, observed_value=actual, note=note or "the columns are in another order")


def _need_every_column(scope: Scope) -> None:
    if scope.batch.table.is_partly_granted:
        raise DqError("this login sees only some of the columns; grant it SELECT on the table")


def _check_types(arguments: Arguments) -> None:
    if not arguments["type_list"]:
        raise DqError("type_list is empty")


@_kind("expect_column_type_to_be", "{column} must be of type {type_}", "type_")
@_kind("expect_column_values_to_be_of_type", "{column} must be of type {type_}", "type_")
@_kind(
    "expect_column_values_to_be_in_type_list",
    "{column} must be of one of the types {type_list}",
    "type_list",
    check=_check_types,
)
def column_type(scope: Scope) -> Measuring:
    yield ()
    if scope.column.path:
        raise DqError("a JSON field has no declared type; check the document with a JSON schema")
    declared = scope.column.declared.type
    wanted = scope.arguments.get("type_list") or [scope.arguments["type_"]]
    success = any(_is_of_type(declared, str(name)) for name in wanted)
    observed = re.sub(r"^[^(]*|[^)]*$", lambda words: words[0].upper(), declared)
    note = None if success else f"its type is {observed.partition('(')[0]}"
    return Finding(success, observed_value=observed, note=note)


def _is_of_type(declared: str, wanted: str) -> bool:
    """VARCHAR is any VARCHAR; a size, or UNSIGNED, counts only where it is asked for."""
    name, size, traits = _parts(declared)
    wanted_name, wanted_size, wanted_traits = _parts(wanted)
    return name == wanted_name and wanted_size in {"", size} and wanted_traits <= traits


def _parts(written: str) -> tuple[str, str, set[str]]:
    pattern = r"(double precision|\w*)\s*(\(.*\))?(.*)"
    match = re.fullmatch(pattern, written.lower().strip(), re.DOTALL)
    assert match
    name, bracket, size = _SYNONYMS.get(match[1], match[1]).partition("(")
    return name, (match[2] or bracket + size).replace(" ", ""), set(match[3].split())
