"""Text that the way into its column has damaged."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import Field

from dq.checks.base.arguments import EachValue
from dq.checks.base.common import each_value, row_verdict
from dq.checks.base.finding import Measuring
from dq.checks.base.registry import Cost, kind, row_kind
from dq.checks.base.scope import Scope, is_not_true
from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.model.errors import DqError
from dq.model.garbling import GARBLED
from dq.project.suites.syntax import ShortName

# MySQL gives up on a pattern after some 100,000 letters with accents.
_SEARCHED = 20_000
_NEAR = 4
# A hash, a UUID, a number or a time is as long as its column by design.
_CODE = "^[0-9a-fA-FTZ :./+-]+$"


class _NotTruncated(EachValue):
    width: int | None = Field(None, ge=2, description="In characters. Default: the column's.")


@row_kind(
    "expect_column_values_to_not_be_garbled",
    "{column} must hold no text that was decoded wrongly",
    short=ShortName("not_garbled", EachValue, "No text is encoded twice, or has lost characters."),
    cost=Cost.PATTERN,
)
def not_garbled(scope: Scope) -> Measuring:
    return (yield from each_value(scope, is_not_true(is_garbled(scope.column))))


def is_garbled(column: Column) -> Sql:
    is_short = (column.declared.max_length or _SEARCHED) < _SEARCHED
    return (column if is_short else column.start(_SEARCHED)).matches(GARBLED)


@kind(
    "expect_column_values_to_not_be_truncated",
    "The values of {column} must not pile up at [width?{width} characters|its width]",
    short=ShortName("not_truncated", _NotTruncated, "Values don't pile up at the column's width."),
)
def not_truncated(scope: Scope) -> Measuring:
    column, width = scope.column, scope.arguments["width"]
    if not (width or column.declared.max_length):
        if column.family is not Family.TEXT:
            raise DqError(f"{column.name} is {column.declared.type}; give a `width`")
        (values,) = yield (scope.count_values(column),)
        note = f"{column.name} has no width to cut text off at; give a `width`, or drop the check"
        return row_verdict(scope, 0, values, sa.false()).noting(note)
    conditions = by_length(column, width)
    values, *counts = yield (scope.count_values(column), *map(scope.count, conditions))
    return row_verdict(scope, cut_off(counts), values, conditions[0])


def by_length(column: Column, width: int | None = None) -> list[Sql]:
    """Picks the values that fill the width, those of them with a space, those near it, and all."""
    size, step = (column.length, 1) if width else column.size
    full = (width or column.declared.max_length or 0) - step + 1
    is_full = size.between(full, full + step - 1) & is_not_true(column.start(99).matches(_CODE))
    has_space = is_full & column.start(99).matches(" [^ ]")
    return [is_full, has_space, size.between(full - _NEAR * step, full - 1), column.length > 0]


def cut_off(counts: Sequence[int]) -> int:
    """The values that fill the width, if they are far more than at each length just short of it."""
    full, with_space, near, filled = counts
    is_format = full == filled or (full >= 0.9 * filled and with_space < full / 2)
    each = near / _NEAR
    return full if full >= 2 * each + 4 * each**0.5 + 3 and not is_format else 0
