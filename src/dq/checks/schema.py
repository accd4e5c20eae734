"""Rules that the schema answers."""

from functools import partial

from dq.checks.aggregates import judge_figure
from dq.checks.base.finding import Measuring, observing
from dq.checks.base.registry import Reach, always, bounded, kind
from dq.checks.base.scope import Scope
from dq.model.errors import DqError

_kind = partial(kind, portable=True, reads_values=False, on_changes=always)


@bounded(
    "expect_table_column_count_to_be_between",
    "The number of columns must be {bounds}",
    portable=True,
    reach=Reach.ROW,
    on_changes=always,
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
    naming_columns=("column_set",),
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
        return observing(True, None if "column" in arguments else actual)
    differences = {
        "missing": [name for name in expected if name not in actual],
        "not listed": [name for name in actual if exact and name not in expected],
    }
    note = "; ".join(f"{what}: {', '.join(names)}" for what, names in differences.items() if names)
    return observing(False, actual, note or "the columns are in another order")


def _need_every_column(scope: Scope) -> None:
    if scope.batch.table.is_partly_granted:
        raise DqError("this login sees only some of the columns; grant it SELECT on the table")
