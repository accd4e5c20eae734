"""Rules on several columns of one row."""

from itertools import combinations, pairwise

import sqlalchemy as sa

from dq.checks.base.common import comparable, each_row, is_above, is_member, not_ignored
from dq.checks.base.finding import Measuring
from dq.checks.base.registry import row_kind
from dq.checks.base.scope import Scope, is_not_true
from dq.db.column import Column, Sql
from dq.model.scales import Scale


@row_kind("expect_column_pair_values_to_be_equal", "{column_A} must equal {column_B}")
@row_kind("expect_multicolumn_values_to_be_equal", "{column_list} must be equal", "column_list")
def equal(scope: Scope) -> Measuring:
    good = sa.and_(*(_are_equal(a, b) for a, b in pairwise(scope.columns)))
    return (yield from each_row(scope, good, not_ignored(scope)))


@row_kind(
    "expect_column_pair_values_a_to_be_greater_than_b",
    "{column_A} must be greater than [or_equal?or equal to ]{column_B}",
)
def greater(scope: Scope) -> Measuring:
    a, b = scope.columns
    good = is_above(a, b, bool(scope.arguments["or_equal"]))
    return (yield from each_row(scope, good, not_ignored(scope)))


@row_kind(
    "expect_column_pair_values_to_be_in_set",
    "{column_A} and {column_B} must be one of the pairs {value_pairs_set}",
    "value_pairs_set",
)
def pair_in_set(scope: Scope) -> Measuring:
    def is_one_of(column: Column, members: list[object]) -> Sql:
        member = is_member(scope, column, members)
        return sa.or_(member, column.missing) if None in members else member

    seconds: dict[object, list[object]] = {}
    for first, second in scope.arguments["value_pairs_set"]:
        seconds.setdefault(first, []).append(second)
    a, b = scope.columns
    pairs = [(is_one_of(a, [first]) & is_one_of(b, seconds[first]), sa.true()) for first in seconds]
    good = sa.case(*pairs) if pairs else sa.false()
    return (yield from each_row(scope, good, not_ignored(scope)))


@row_kind(
    "expect_multicolumn_sum_to_equal", "{column_list} must add up to {sum_total}", "sum_total"
)
def add_up(scope: Scope) -> Measuring:
    total = scope.bound(Scale.NUMBER, scope.arguments["sum_total"])
    return (
        yield from each_row(scope, scope.db.add_up_to(scope.columns, total), not_ignored(scope))
    )


@row_kind(
    "expect_select_column_values_to_be_unique_within_record",
    "{column_list} must all differ within a row",
    "column_list",
)
def all_differ(scope: Scope) -> Measuring:
    pairs = combinations(scope.columns, 2)
    repeats = [(sa.or_(_are_equal(a, b), a.missing & b.missing), sa.true()) for a, b in pairs]
    return (yield from each_row(scope, is_not_true(sa.case(*repeats)), not_ignored(scope)))


def _are_equal(a: Column, b: Column) -> Sql:
    ours, theirs = comparable(a, b)
    return ours == theirs
