"""Rules on how many rows and values there are, and on which values."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import sqlalchemy as sa

from dq.checks.aggregates import NO_VALUES, judge_figure
from dq.checks.base.arguments import Bounds, check_filled_set, check_set
from dq.checks.base.common import count_bad, is_member, members_by_view, readings
from dq.checks.base.finding import Finding, Measuring, Observed, TableRows, none_is_bad, observing
from dq.checks.base.registry import Cost, Reach, aggregate, kind
from dq.checks.base.scope import ONE, Scope, is_not_true
from dq.db.table import select
from dq.model.cells import plain
from dq.model.results import MAX_SAMPLES
from dq.model.wording import counted
from dq.project.suites.syntax import ShortName

_of_set = partial(kind, lone="value_set", check=check_set)


@aggregate(
    "expect_table_row_count_to_be_between",
    "The row count must be {bounds}",
    short=ShortName("row_count", Bounds, "The row count is within bounds."),
    portable=True,
)
@kind(
    "expect_table_row_count_to_equal",
    "The row count must be {value}",
    "value",
    portable=True,
    takes_by=True,
)
def row_count(scope: Scope) -> Measuring:
    (rows,) = yield (scope.count(),)
    return judge_figure(scope, rows)


@kind(
    "expect_table_row_count_to_equal_other_table",
    "The row count must equal that of {other_table_name}",
    "other_table_name",
    other_table="other_table_name",
    portable=True,
)
def same_row_count(scope: Scope) -> Measuring:
    other = scope.batch.lens.of(scope.db.table(scope.arguments["other_table_name"]))
    (ours,) = yield (scope.count(),)
    ((theirs,),) = scope.db.rows(sa.select(sa.func.count()).select_from(other.sql))
    note = None if ours == theirs else f"{counted(ours, 'row')}, and {other.name} has {theirs:,}"
    return observing(ours == theirs, {"self": ours, "other": theirs}, note)


@aggregate(
    "expect_column_proportion_of_non_null_values_to_be_between",
    "The share of rows in which {column} is not NULL must be {bounds}",
    portable=True,
)
def share_not_null(scope: Scope) -> Measuring:
    rows, values = yield scope.count(), scope.count_values(scope.column)
    return judge_figure(scope, Fraction(values, rows) if rows else None)


@aggregate(
    "expect_column_unique_value_count_to_be_between",
    "The number of distinct values of {column} must be {bounds}",
    cost=Cost.QUERY,
)
def distinct_count(scope: Scope) -> Measuring:
    (distinct,) = yield (_count_distinct(scope),)
    return judge_figure(scope, distinct or None)


@aggregate(
    "expect_column_proportion_of_unique_values_to_be_between",
    "The share of distinct values in {column} must be {bounds}",
    cost=Cost.QUERY,
)
def share_distinct(scope: Scope) -> Measuring:
    distinct, values = yield _count_distinct(scope), scope.count_values(scope.column)
    return judge_figure(scope, Fraction(distinct, values) if values else None)


@_of_set(
    "expect_column_distinct_values_to_be_in_set",
    "{column} must hold only {value_set}",
    reach=Reach.ROW,
)
def only_listed(scope: Scope) -> Measuring:
    return _distinct_values(scope, no_others=True, all_there=False)


@_of_set(
    "expect_column_distinct_values_to_contain_set",
    "{column} must hold each of {value_set}",
    check=check_filled_set,
)
def all_listed(scope: Scope) -> Measuring:
    return _distinct_values(scope, no_others=False, all_there=True)


@_of_set(
    "expect_column_distinct_values_to_equal_set",
    "{column} must hold each of {value_set}, and nothing else",
)
def exactly_listed(scope: Scope) -> Measuring:
    return _distinct_values(scope, no_others=True, all_there=True)


def _distinct_values(scope: Scope, *, no_others: bool, all_there: bool) -> Measuring:
    column = scope.column
    good = is_member(scope, column, scope.arguments["value_set"])
    others, values = yield count_bad(scope, good, column.present), scope.count_values(column)
    if not values:
        return Finding(False, note=NO_VALUES)
    finding = Finding(True)
    if no_others:
        condition = column.present & is_not_true(good)
        finding = Finding(not others, TableRows(others, values, none_is_bad, condition=condition))
    if all_there and (absent := _absent_members(scope)):
        finding = replace(finding, observed=Observed({"absent": plain(absent[:MAX_SAMPLES])}))
        return finding.failing(f"{counted(len(absent), 'listed value')} absent")
    return finding


@_of_set(
    "expect_column_most_common_value_to_be_in_set",
    "The most common value of {column} must be one of {value_set}[ties_okay?, and may be tied]",
    cost=Cost.QUERY,
)
def most_common(scope: Scope) -> Measuring:
    yield ()
    column = scope.column
    member = sa.case((is_member(scope, column, scope.arguments["value_set"]), ONE))
    key, is_listed, shown = scope.for_sorting(
        column.key, member, column.shown, where=column.present
    ).c
    size, listed = sa.func.count(), sa.func.max(is_listed)
    groups = select(size, listed, sa.Function("MIN", shown))
    groups = groups.group_by(key).prefix_with(scope.db.grouping_hint)
    rows = scope.db.rows(groups.order_by(size.desc(), listed.desc()).limit(MAX_SAMPLES))
    top = [row for row in rows if row[0] == rows[0][0]]
    if not top:
        return Finding(False, note=NO_VALUES)
    note = None if top[0][1] else "another value is the most common"
    if len(top) > 1 and not scope.arguments["ties_okay"]:
        note = "several values are the most common"
    observed = [column.show(row[2]) for row in top]
    return observing(note is None, observed, note)


def _count_distinct(scope: Scope) -> sa.ColumnElement[int]:
    return sa.func.count(scope.only(scope.column.key).distinct())


def _absent_members(scope: Scope) -> list[Any]:
    column = scope.column
    members = [member for member in scope.arguments["value_set"] if member is not None]
    found = {
        ((read, scale), read.read(scale, fetched))
        for (read, scale), listed in members_by_view(scope, column, members).items()
        for (fetched,) in scope.db.rows(scope.select(read.on(scale)).where(listed).distinct())
    }
    return [m for m in members if found.isdisjoint(readings(scope, column, m).items())]
