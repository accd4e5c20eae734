"""What rules are built from."""

import operator
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

import sqlalchemy as sa

from dq.checks.base.arguments import allows_bad_rows
from dq.checks.base.finding import Finding, Measuring, TableRows
from dq.checks.base.scope import ONE, KeysUnless, Scope, is_not_true
from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.model.scales import (
    HAS_OFFSET,
    MOMENT_PATTERN,
    Scale,
    as_datetime,
    in_full,
    in_utc,
    is_off_calendar,
    scale_of,
)

View: TypeAlias = tuple[Column, Scale]

_WITH_OFFSET = rf"^(?=.*{HAS_OFFSET}){MOMENT_PATTERN}\Z"


def row_verdict(
    scope: Scope, bad: int, checked: int, condition: Sql | None = None, **evidence: Any
) -> Finding:
    """The verdict on so many bad rows, which allows for `mostly` and `max_bad_rows`."""
    passes_with = partial(scope.gx.passes_rows, checked=checked)
    return Finding(
        passes_with(bad), TableRows(bad, checked, passes_with, condition=condition, **evidence)
    )


def count_bad(scope: Scope, good: Sql, checked: Sql) -> Sql:
    """A checked row is bad unless it is known to be good: NULL is no excuse."""
    return sa.func.count(scope.only(sa.case((good, sa.null()), (checked, ONE))))


def each_row(scope: Scope, good: Sql, checked: Sql) -> Measuring:
    return _each(scope, good, checked, scope.count(checked))


def each_value(scope: Scope, good: Sql) -> Measuring:
    """Like `each_row`, over the rows in which the column is not NULL."""
    return _each(scope, good, scope.column.present, scope.count_values(scope.column))


def _each(scope: Scope, good: Sql, checked: Sql, count: Sql) -> Measuring:
    """Listing the bad rows' keys counts them too, and saves a second pass to find them."""
    counting = partial(count_bad, scope, good, checked)
    is_fine = scope.excused(good, checked)
    if (key := scope.batch.listable_key) is None:
        keys = None
        bad, total = yield counting(), count
    elif allows_bad_rows(scope.arguments):
        # It expects many bad rows, which would leave the other checks no room.
        bad, total, listed = yield counting(), count, scope.db.listing(key, [is_fine])
        (keys,) = scope.db.listed(listed, 1) or (None,)
    else:
        keys, total = yield KeysUnless(is_fine), count
        (bad,) = (yield (counting(),)) if keys is None else (len(keys),)
    return row_verdict(scope, bad, total, sa.and_(checked, is_not_true(good)), keys=keys)


def beside(
    rule: Measuring, counts: list[Sql]
) -> Generator[Sequence[Sql], Sequence[Any], tuple[Finding, Sequence[int]]]:
    """Runs the rule, and takes `counts` in its first pass."""
    first = yield (*counts, *next(rule))
    answer = first[len(counts) :]
    try:
        while True:
            answer = yield rule.send(answer)
    except StopIteration as done:
        return done.value, first[: len(counts)]


def not_ignored(scope: Scope) -> Sql:
    """The rows that `ignore_row_if` leaves to be checked."""
    present = [column.present for column in scope.columns]
    match scope.arguments["ignore_row_if"]:
        case "both_values_are_missing" | "all_values_are_missing":
            return sa.true() if any(c.never_null for c in scope.columns) else sa.or_(*present)
        case "either_value_is_missing" | "any_value_is_missing":
            return sa.and_(*present)
    return sa.true()


def with_bounds(scope: Scope, bounds: Sequence[object]) -> tuple[Column, Scale, list[Any]]:
    """The column as it compares with these bounds, their scale, and the bounds on that scale."""
    column, given = scope.column, [bound for bound in bounds if bound is not None]
    # Text is read as whatever its bounds are.
    scale = scale_of(given) if column.scale is Scale.TEXT else column.scale
    if scale is Scale.MOMENT and column.holds_instants and all(map(in_utc, given)):
        return column.in_utc, scale, [in_utc(bound) for bound in bounds]
    if scale is Scale.NUMBER and column.scale is Scale.TEXT:
        column = column.reaching([scope.bound(scale, bound) for bound in given])
    return column, scale, [scope.bound(scale, bound) for bound in bounds]


def shared_scale(a: Column, b: Column) -> Scale:
    return b.scale if a.scale is Scale.TEXT else a.scale


def aligned(a: Column, b: Column) -> tuple[Column, Column, Scale]:
    """Two columns as they compare with each other, and the scale on which they do."""
    scale = shared_scale(a, b)
    if scale is Scale.MOMENT and a.holds_instants and b.holds_instants:
        return a.in_utc, b.in_utc, scale
    return a, b, scale


def comparable(a: Column, b: Column) -> tuple[Sql, Sql]:
    a, b, scale = aligned(a, b)
    return a.on(scale), b.on(scale)


def is_within(value: Sql, low: Sql | None, high: Sql | None, arguments: dict[str, Any]) -> Sql:
    above = operator.gt if arguments.get("strict_min") else operator.ge
    below = operator.lt if arguments.get("strict_max") else operator.le
    if low is not None and high is not None and (above, below) == (operator.ge, operator.le):
        return value.between(low, high)
    limits = ((above, low), (below, high))
    return sa.and_(*(compare(value, limit) for compare, limit in limits if limit is not None))


def readings(scope: Scope, column: Column, member: object) -> dict[View, Any]:
    """The values that equal a member of a set, by the way in which the column is read for each."""
    if member is None:
        return {}
    if column.scale is Scale.TEXT:
        return _text_readings(scope, column, member)
    if column.scale is Scale.MOMENT:
        if is_off_calendar(member):
            return {(column.dates_in_full, Scale.TEXT): in_full(str(member)).encode()}
        if column.holds_instants and (instant := in_utc(member)):
            return {(column.in_utc, Scale.MOMENT): instant}
    if (value := scope.typed(column.scale, member)) is not None:
        return {(column, column.scale): value}
    if column.may_hold(str(member)):
        return {(column, Scale.TEXT): str(member).encode()}
    return {}


def misfit(scope: Scope) -> str | None:
    """Names a member of the check's set that can be no value of its column."""
    singles = [[member] for member in scope.arguments.get("value_set") or []]
    for members in scope.arguments.get("value_pairs_set") or singles:
        for column, member in zip(scope.columns, members, strict=False):
            if member is not None and not readings(scope, column, member):
                declared = f"{column.name} is {column.declared.type}"
                return f"{str(member)!r} is not {column.scale.value}, and {declared}"
    return None


def _text_readings(scope: Scope, column: Column, member: object) -> dict[View, Any]:
    found: dict[View, Any] = {}
    is_boolean = isinstance(member, bool)
    if isinstance(member, str | bool):
        found[column, Scale.TEXT] = (str(member).lower() if is_boolean else str(member)).encode()
    if not isinstance(member, str) and not (is_boolean and column.family is Family.JSON):
        found[column, Scale.NUMBER] = scope.bound(Scale.NUMBER, member)
    if as_datetime(member) and (instant := in_utc(member)):
        found[column.in_utc, Scale.MOMENT] = instant
    return found


def members_by_view(scope: Scope, column: Column, members: Iterable[object]) -> dict[View, Sql]:
    """For each way in which the column is read, whether its value is one of the members."""
    literals = defaultdict(list)
    for member in members:
        for (read, scale), value in readings(scope, column, member).items():
            literals[read, scale].append(read.literal(scale, value))
    return {(read, scale): read.on(scale).in_(listed) for (read, scale), listed in literals.items()}


def is_member(scope: Scope, column: Column, members: Sequence[object]) -> Sql:
    if scope.arguments.get("use_collation") and column.has_collation:
        # Beside a number, the server would read any text as one, and an ENUM as its place.
        texts = [sa.literal(each) for each in members if isinstance(each, str)]
        others = members_by_view(scope, column, (e for e in members if not isinstance(e, str)))
        return sa.or_(column.stored.in_(texts), *others.values())
    return sa.or_(sa.false(), *members_by_view(scope, column, members).values())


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
    instants = above(a.in_utc.on(Scale.MOMENT), b.in_utc.on(Scale.MOMENT))
    zoned = a.matches(_WITH_OFFSET) & b.matches(_WITH_OFFSET)
    return sa.case((zoned, instants), *spelled, else_=above(a.on(scale), b.on(scale)))
