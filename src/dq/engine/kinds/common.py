"""What rules are built from."""

import operator
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.engine.scope import ONE, Finding, Measuring, Scope, is_not_true
from dq.model.scales import Scale, scale_of


def row_verdict(scope: Scope, bad: int, checked: int, **evidence: Any) -> Finding:
    """GX's verdict on so many bad rows, which allows for `mostly`."""
    return Finding(scope.gx.passes_rows(bad, checked), bad, checked, **evidence)


def count_bad(scope: Scope, good: Sql, checked: Sql) -> Sql:
    """A checked row is bad unless it is known to be good: NULL is no excuse."""
    return sa.func.count(scope.only(sa.case((good, sa.null()), (checked, ONE))))


def each_row(scope: Scope, good: Sql, checked: Sql) -> Measuring:
    bad, total = yield count_bad(scope, good, checked), scope.count(checked)
    return row_verdict(scope, bad, total, bad_rows=sa.and_(checked, is_not_true(good)))


def each_value(scope: Scope, good: Sql) -> Measuring:
    """Like `each_row`, over the rows in which the column is not NULL."""
    present = scope.column.present
    bad, total = yield count_bad(scope, good, present), scope.count_values(scope.column)
    return row_verdict(scope, bad, total, bad_rows=sa.and_(present, is_not_true(good)))


def not_ignored(scope: Scope) -> Sql:
    """The rows that `ignore_row_if` leaves to be checked."""
    present = [column.present for column in scope.columns]
    match scope.arguments["ignore_row_if"]:
        case "both_values_are_missing" | "all_values_are_missing":
            return sa.true() if any(c.never_null for c in scope.columns) else sa.or_(*present)
        case "either_value_is_missing" | "any_value_is_missing":
            return sa.and_(*present)
    return sa.true()


def bounded_scale(column: Column, bounds: Iterable[object]) -> Scale:
    """Text is read as whatever its bounds are."""
    if column.scale is not Scale.TEXT:
        return column.scale
    return scale_of([bound for bound in bounds if bound is not None])


def shared_scale(a: Column, b: Column) -> Scale:
    return b.scale if a.scale is Scale.TEXT else a.scale


def comparable(a: Column, b: Column) -> tuple[Sql, Sql]:
    if a.declared.zoned and b.declared.zoned:
        return a.instant, b.instant
    scale = shared_scale(a, b)
    return a.on(scale), b.on(scale)


def is_within(value: Sql, low: Sql | None, high: Sql | None, arguments: dict[str, Any]) -> Sql:
    above = operator.gt if arguments.get("strict_min") else operator.ge
    below = operator.lt if arguments.get("strict_max") else operator.le
    if low is not None and high is not None and (above, below) == (operator.ge, operator.le):
        return value.between(low, high)
    limits = ((above, low), (below, high))
    return sa.and_(*(compare(value, limit) for compare, limit in limits if limit is not None))


def readings(scope: Scope, column: Column, member: object) -> dict[Scale, Any]:
    """The values of `column` that equal a member of a set."""
    if member is None:
        return {}
    if column.scale is not Scale.TEXT:
        value = scope.typed(column.scale, member)
        return {} if value is None else {column.scale: value}
    if isinstance(member, bool):
        as_number = (
            {}
            if column.family is Family.JSON
            else {Scale.NUMBER: scope.typed(Scale.NUMBER, member)}
        )
        return {Scale.TEXT: str(member).lower().encode()} | as_number
    scale = Scale.TEXT if isinstance(member, str) else Scale.NUMBER
    return {scale: scope.typed(scale, member)}


def members_by_scale(scope: Scope, column: Column, members: Iterable[object]) -> dict[Scale, Sql]:
    """For each scale that members are on, whether the column's value is one of them."""
    literals = defaultdict(list)
    for member in members:
        for scale, value in readings(scope, column, member).items():
            literals[scale].append(column.literal(scale, value))
    return {scale: column.on(scale).in_(literals[scale]) for scale in literals}


def is_member(scope: Scope, column: Column, members: Iterable[object]) -> Sql:
    return sa.or_(sa.false(), *members_by_scale(scope, column, members).values())


def is_above(a: Column, b: Column, or_equal: bool) -> Sql:
    """Two texts compare as the numbers or dates that they spell. A number and a word do not."""
    above = operator.ge if or_equal else operator.gt
    scale = shared_scale(a, b)
    if scale is not Scale.TEXT:
        return above(*comparable(a, b))  # type: ignore[no-any-return]
    spelled = [
        (sa.or_(a.on(on).is_not(None), b.on(on).is_not(None)), above(a.on(on), b.on(on)))
        for on in (Scale.NUMBER, Scale.MOMENT, Scale.TIME)
    ]
    return sa.case(*spelled, else_=above(a.on(scale), b.on(scale)))
