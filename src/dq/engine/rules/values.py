"""Rules on each value of one column."""

from typing import Any

import sqlalchemy as sa

from dq.db.column import Column, Sql
from dq.engine.rules.common import (
    bounded_scale,
    each_row,
    each_value,
    is_member,
    is_within,
    row_verdict,
    shared_scale,
)
from dq.engine.scope import Measuring, Rule, Scope, is_not_true
from dq.model.errors import DqError
from dq.model.patterns import NOT_BLANK, from_like
from dq.model.scales import Scale


def not_null(scope: Scope) -> Measuring:
    rows, values = yield scope.count(), scope.count_values(scope.column)
    return row_verdict(scope, rows - values, rows, bad_rows=scope.column.missing)


def null(scope: Scope) -> Measuring:
    rows, values = yield scope.count(), scope.count_values(scope.column)
    return row_verdict(scope, values, rows, bad_rows=scope.column.present)


def not_blank(scope: Scope) -> Measuring:
    column = scope.column
    # Bytes that spell no text are not blank either.
    good = sa.func.coalesce(column.matches(NOT_BLANK), column.value.is_not(None), type_=sa.Integer)
    return (yield from each_row(scope, good, sa.true()))


def between(scope: Scope) -> Measuring:
    column = scope.column
    written = scope.arguments["min_value"], scope.arguments["max_value"]
    scale = bounded_scale(column, written)
    low, high = (
        None if bound is None else column.literal(scale, scope.bound(scale, bound))
        for bound in written
    )
    return (yield from each_value(scope, is_within(column.on(scale), low, high, scope.arguments)))


def length(scope: Scope) -> Measuring:
    def limit(key: str) -> Sql | None:
        bound = scope.bound(Scale.NUMBER, scope.arguments.get(key, scope.arguments.get("value")))
        return None if bound is None else sa.literal_column(f"{bound:f}")

    good = is_within(scope.column.length, limit("min_value"), limit("max_value"), scope.arguments)
    return (yield from each_value(scope, good))


def in_set(scope: Scope) -> Measuring:
    return (
        yield from each_value(scope, is_member(scope, scope.column, scope.arguments["value_set"]))
    )


def not_in_set(scope: Scope) -> Measuring:
    member = is_member(scope, scope.column, scope.arguments["value_set"])
    return (yield from each_value(scope, is_not_true(member)))


def matches(scope: Scope) -> Measuring:
    combine = sa.and_ if scope.arguments.get("match_on") == "all" else sa.or_
    return (yield from each_value(scope, combine(*_matching(scope.column, scope.arguments))))


def matches_none(scope: Scope) -> Measuring:
    any_matches = sa.or_(*_matching(scope.column, scope.arguments))
    return (yield from each_value(scope, sa.not_(any_matches)))


def references(scope: Scope) -> Measuring:
    parent = _parent(scope)
    scale = shared_scale(scope.column, parent)
    return (yield from each_value(scope, scope.db.is_among(scope.column, parent, scale)))


def _matching(column: Column, arguments: dict[str, Any]) -> list[Sql]:
    def listed(key: str) -> list[str]:
        return [arguments[key]] if key in arguments else arguments.get(f"{key}_list", [])

    likes = [from_like(like, arguments.get("escape")) for like in listed("like_pattern")]
    return [column.matches(pattern) for pattern in listed("regex") + likes]


def _parent(scope: Scope) -> Column:
    """`to` is table.column or schema.table.column, and either may go on into a JSON field."""
    parts = scope.arguments["to"].split(".")
    if len(parts) < 2:
        raise DqError("write `to` as table.column")
    in_schema = len(parts) > 2 and not scope.db.describe(parts[0], None)
    end = 2 if in_schema else 1
    return scope.db.table(".".join(parts[:end])).aliased("dq_parent").column(".".join(parts[end:]))


_VALUES = "expect_column_values_to_"
RULES: dict[str, Rule] = {
    f"{_VALUES}not_be_null": not_null,
    f"{_VALUES}be_null": null,
    f"{_VALUES}not_be_blank": not_blank,
    f"{_VALUES}be_between": between,
    f"{_VALUES}be_in_set": in_set,
    f"{_VALUES}not_be_in_set": not_in_set,
    f"{_VALUES}have_a_parent": references,
    "expect_column_value_lengths_to_be_between": length,
    "expect_column_value_lengths_to_equal": length,
    **{
        f"{_VALUES}{verb}_{patterns}": rule
        for verb, rule in {"match": matches, "not_match": matches_none}.items()
        for patterns in ("regex", "regex_list", "like_pattern", "like_pattern_list")
    },
}
