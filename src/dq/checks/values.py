"""Rules on each value of one column."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from dq.checks.base.arguments import (
    Arguments,
    Bounds,
    Collated,
    EachValue,
    Scalar,
    check_filled_set,
    check_set,
)
from dq.checks.base.common import (
    each_row,
    each_value,
    is_member,
    is_within,
    misfit,
    row_verdict,
    with_bounds,
)
from dq.checks.base.finding import Measuring, Rule
from dq.checks.base.registry import Cost, Reach, always, bounded, row_kind
from dq.checks.base.scope import Scope, is_not_true
from dq.db.column import Column, Sql
from dq.model.errors import DqError
from dq.model.patterns import NOT_BLANK, check_pattern, from_like
from dq.model.scales import Scale, in_full, is_off_calendar
from dq.project.suites.syntax import ShortName

NOT_NULL = "expect_column_values_to_not_be_null"

_bounded = partial(bounded, reach=Reach.ROW, on_changes=always)


class _Between(EachValue, Bounds):
    pass


class _InSet(EachValue, Collated):
    value_set: list[Scalar]


@row_kind(
    NOT_NULL,
    "{column} must not be NULL",
    short=ShortName("not_null", EachValue, "No value is NULL."),
    is_proved=lambda scope: scope.column.never_null,
    portable=True,
)
def not_null(scope: Scope) -> Measuring:
    if scope.column.never_null:
        (rows,) = yield (scope.count(),)
        return row_verdict(scope, 0, rows)
    finding = yield from each_row(scope, scope.column.present, sa.true())
    # Only bad rows get a query, in which this reads better.
    return finding.with_rows(condition=scope.column.missing) if finding.bad_count else finding


@row_kind(
    "expect_column_values_to_be_null", "{column} must be NULL", portable=True, asks_for_null=True
)
def null(scope: Scope) -> Measuring:
    rows, values = yield scope.count(), scope.count_values(scope.column)
    return row_verdict(scope, values, rows, scope.column.present)


@row_kind(
    "expect_column_values_to_not_be_blank",
    "{column} must not be NULL, empty or only white space",
    short=ShortName("not_blank", EachValue, "No value is NULL, empty or only white space."),
    cost=Cost.PATTERN,
    portable=True,
)
def not_blank(scope: Scope) -> Measuring:
    column = scope.column
    # Bytes that spell no text are not blank either.
    good = sa.func.coalesce(column.matches(NOT_BLANK), column.value.is_not(None), type_=sa.Integer)
    return (yield from each_row(scope, good, sa.true()))


@_bounded(
    "expect_column_values_to_be_between",
    "{column} must be {bounds}",
    short=ShortName("between", _Between, "Each value is within bounds."),
)
def between(scope: Scope) -> Measuring:
    written = scope.arguments["min_value"], scope.arguments["max_value"]
    column, scale, bounds = with_bounds(scope, written)
    if any(map(is_off_calendar, written)):
        column, scale = column.dates_in_full, Scale.TEXT
        bounds = [bound and in_full(bound).encode() for bound in bounds]
    low, high = (None if bound is None else column.literal(scale, bound) for bound in bounds)
    return (yield from each_value(scope, is_within(column.on(scale), low, high, scope.arguments)))


@_bounded(
    "expect_column_value_lengths_to_be_between",
    "The length of {column} must be {bounds}",
    short=ShortName("length", _Between, "Each length is within bounds."),
)
@row_kind("expect_column_value_lengths_to_equal", "The length of {column} must be {value}", "value")
def length(scope: Scope) -> Measuring:
    def limit(key: str) -> Sql | None:
        bound = scope.bound(Scale.NUMBER, scope.arguments.get(key, scope.arguments.get("value")))
        return None if bound is None else sa.literal_column(f"{bound:f}")

    good = is_within(scope.column.length, limit("min_value"), limit("max_value"), scope.arguments)
    return (yield from each_value(scope, good))


@row_kind(
    "expect_column_values_to_be_in_set",
    "{column} must be one of {value_set}",
    "value_set",
    short=ShortName("in_set", _InSet, "Each value is in a list."),
    check=check_set,
    beyond_gx=("use_collation",),
)
def in_set(scope: Scope) -> Measuring:
    return (
        yield from each_value(scope, is_member(scope, scope.column, scope.arguments["value_set"]))
    )


@row_kind(
    "expect_column_values_to_not_be_in_set",
    "{column} must be none of {value_set}",
    "value_set",
    check=check_filled_set,
    beyond_gx=("use_collation",),
)
def not_in_set(scope: Scope) -> Measuring:
    if cause := misfit(scope):
        raise DqError(f"{cause}, so it could never be found")
    members = scope.arguments["value_set"]
    good = is_not_true(is_member(scope, scope.column, members))
    if None in members:
        return (yield from each_row(scope, scope.column.present & good, sa.true()))
    return (yield from each_value(scope, good))


class _Matches(EachValue, Collated):
    regex: str


def _check_patterns(arguments: Arguments) -> None:
    # That is GX's default, which any value matches.
    if arguments.get("regex") == "(?s).*":
        raise DqError("regex is missing")
    for key in ("regex_list", "like_pattern_list"):
        if key in arguments and not arguments[key]:
            raise DqError(f"{key} is empty")
    for pattern in _listed(arguments, "regex"):
        check_pattern(pattern)


def _pattern(verb: str, key: str, words: str, **more: Any) -> Callable[[Rule], Rule]:
    name = f"expect_column_values_to_{verb}_{key}"
    sentence = "{column} must " + words + "[escape?, with the escape {escape}]"
    more["beyond_gx"] = ("use_collation",)
    return row_kind(name, sentence, key, check=_check_patterns, cost=Cost.PATTERN, **more)


@_pattern(
    "match",
    "regex",
    "match {regex}",
    short=ShortName("matches", _Matches, "Each value fits a pattern."),
)
@_pattern("match", "regex_list", "match {match_on} of {regex_list}")
@_pattern("match", "like_pattern", "be like {like_pattern}")
@_pattern("match", "like_pattern_list", "be like {match_on} of {like_pattern_list}")
def matches(scope: Scope) -> Measuring:
    combine = sa.and_ if scope.arguments.get("match_on") == "all" else sa.or_
    return (yield from each_value(scope, combine(*_matching(scope.column, scope.arguments))))


@_pattern("not_match", "regex", "not match {regex}")
@_pattern("not_match", "regex_list", "match none of {regex_list}")
@_pattern("not_match", "like_pattern", "not be like {like_pattern}")
@_pattern("not_match", "like_pattern_list", "be like none of {like_pattern_list}")
def matches_none(scope: Scope) -> Measuring:
    any_matches = sa.or_(*_matching(scope.column, scope.arguments))
    return (yield from each_value(scope, sa.not_(any_matches)))


def _listed(arguments: Arguments, key: str) -> list[str]:
    return [arguments[key]] if key in arguments else arguments.get(f"{key}_list", [])


def _matching(column: Column, arguments: Arguments) -> list[Sql]:
    escape = arguments.get("escape")
    likes = [from_like(like, escape) for like in _listed(arguments, "like_pattern")]
    patterns = _listed(arguments, "regex") + likes
    if arguments.get("use_collation") and column.collation_ignores_case:
        patterns = [f"(?i){pattern.removeprefix('(?i)')}" for pattern in patterns]
    return list(map(column.matches, patterns))
