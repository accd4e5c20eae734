"""Rules on how many rows and values there are, and on which values."""

from fractions import Fraction
from typing import Any

import sqlalchemy as sa

from dq.engine.rules.aggregates import NO_VALUES, judge_figure
from dq.engine.rules.common import count_bad, is_member, members_by_scale, readings
from dq.engine.scope import ONE, Finding, Measuring, Rule, Scope, is_not_true
from dq.model.cells import plain
from dq.model.results import MAX_SAMPLES
from dq.model.wording import counted


def row_count(scope: Scope) -> Measuring:
    (rows,) = yield (scope.count(),)
    return judge_figure(scope, rows)


def same_row_count(scope: Scope) -> Measuring:
    other = scope.db.table(scope.arguments["other_table_name"])
    (ours,) = yield (scope.count(),)
    ((theirs,),) = scope.db.rows(sa.select(sa.func.count()).select_from(other.sql))
    note = None if ours == theirs else f"{counted(ours, 'row')}, and {other.name} has {theirs:,}"
    return Finding(ours == theirs, observed_value={"self": ours, "other": theirs}, note=note)


def share_not_null(scope: Scope) -> Measuring:
    rows, values = yield scope.count(), scope.count_values(scope.column)
    return judge_figure(scope, Fraction(values, rows) if rows else None)


def distinct_count(scope: Scope) -> Measuring:
    (distinct,) = yield (_count_distinct(scope),)
    return judge_figure(scope, distinct or None)


def share_distinct(scope: Scope) -> Measuring:
    distinct, values = yield _count_distinct(scope), scope.count_values(scope.column)
    return judge_figure(scope, Fraction(distinct, values) if values else None)


def _distinct_values(*, no_others: bool, all_there: bool) -> Rule:
    def rule(scope: Scope) -> Measuring:
        column = scope.column
        good = is_member(scope, column, scope.arguments["value_set"])
        others, values = yield count_bad(scope, good, column.present), scope.count_values(column)
        if not values:
            return Finding(False, note=NO_VALUES)
        finding = Finding(True)
        if no_others:
            finding = Finding(not others, others, values)
            finding.bad_rows = column.present & is_not_true(good)
        if all_there and (absent := _absent_members(scope)):
            finding.success, finding.note = False, f"{counted(len(absent), 'listed value')} absent"
            if not scope.is_sensitive:
                finding.observed_value = {"absent": plain(absent[:MAX_SAMPLES])}
        return finding

    return rule


def most_common(scope: Scope) -> Measuring:
    yield ()
    column = scope.column
    listed = sa.func.max(sa.case((is_member(scope, column, scope.arguments["value_set"]), ONE)))
    size = sa.func.count()
    groups = scope.select(size, listed, sa.Function("MIN", column.shown)).where(column.present)
    groups = groups.group_by(column.key).prefix_with(scope.db.grouping_hint)
    rows = scope.db.rows(groups.order_by(size.desc(), listed.desc()).limit(MAX_SAMPLES))
    top = [row for row in rows if row[0] == rows[0][0]]
    if not top:
        return Finding(False, note=NO_VALUES)
    note = None if top[0][1] else "another value is the most common"
    if len(top) > 1 and not scope.arguments["ties_okay"]:
        note = "several values are the most common"
    observed = None if scope.is_sensitive else [column.show(row[2]) for row in top]
    return Finding(note is None, observed_value=observed, note=note)


def _count_distinct(scope: Scope) -> sa.ColumnElement[int]:
    return sa.func.count(scope.only(scope.column.key).distinct())


def _absent_members(scope: Scope) -> list[Any]:
    column = scope.column
    members = [member for member in scope.arguments["value_set"] if member is not None]
    found = {
        (scale, column.read(scale, fetched))
        for scale, listed in members_by_scale(scope, column, members).items()
        for (fetched,) in scope.db.rows(scope.select(column.on(scale)).where(listed).distinct())
    }
    return [m for m in members if found.isdisjoint(readings(scope, column, m).items())]


_DISTINCT = "expect_column_distinct_values_to_"
RULES: dict[str, Rule] = {
    "expect_table_row_count_to_be_between": row_count,
    "expect_table_row_count_to_equal": row_count,
    "expect_table_row_count_to_equal_other_table": same_row_count,
    "expect_column_proportion_of_non_null_values_to_be_between": share_not_null,
    "expect_column_unique_value_count_to_be_between": distinct_count,
    "expect_column_proportion_of_unique_values_to_be_between": share_distinct,
    f"{_DISTINCT}be_in_set": _distinct_values(no_others=True, all_there=False),
    f"{_DISTINCT}contain_set": _distinct_values(no_others=False, all_there=True),
    f"{_DISTINCT}equal_set": _distinct_values(no_others=True, all_there=True),
    "expect_column_most_common_value_to_be_in_set": most_common,
}
