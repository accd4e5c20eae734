"""Rules on several columns of one row."""

from itertools import combinations, pairwise

import sqlalchemy as sa

from dq.db.column import Column, Sql
from dq.engine.rules.common import comparable, each_row, is_above, is_member, not_ignored
from dq.engine.scope import Measuring, Rule, Scope, is_not_true
from dq.model.scales import Scale


def equal(scope: Scope) -> Measuring:
    good = sa.and_(*(_are_equal(a, b) for a, b in pairwise(scope.columns)))
    return (yield from each_row(scope, good, not_ignored(scope)))


def greater(scope: Scope) -> Measuring:
    a, b = scope.columns
    good = is_above(a, b, bool(scope.arguments["or_equal"]))
    return (yield from each_row(scope, good, not_ignored(scope)))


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


def add_up(scope: Scope) -> Measuring:
    total = scope.bound(Scale.NUMBER, scope.arguments["sum_total"])
    return (
        yield from each_row(scope, scope.db.add_up_to(scope.columns, total), not_ignored(scope))
    )


def all_differ(scope: Scope) -> Measuring:
    pairs = combinations(scope.columns, 2)
    repeats = [(sa.or_(_are_equal(a, b), a.missing & b.missing), sa.true()) for a, b in pairs]
    return (yield from each_row(scope, is_not_true(sa.case(*repeats)), not_ignored(scope)))


def _are_equal(a: Column, b: Column) -> Sql:
    ours, theirs = comparable(a, b)
    return ours == theirs


RULES: dict[str, Rule] = {
    "expect_column_pair_values_to_be_equal": equal,
    "expect_multicolumn_values_to_be_equal": equal,
    "expect_column_pair_values_a_to_be_greater_than_b": greater,
    "expect_column_pair_values_to_be_in_set": pair_in_set,
    "expect_multicolumn_sum_to_equal": add_up,
    "expect_select_column_values_to_be_unique_within_record": all_differ,
}
