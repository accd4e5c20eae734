"""Text that the way into its column has damaged."""

import sqlalchemy as sa
from pydantic import Field

from dq.checks.base.arguments import EachValue
from dq.checks.base.common import each_value, row_verdict
from dq.checks.base.finding import Measuring
from dq.checks.base.registry import Cost, kind, row_kind
from dq.checks.base.scope import Scope, is_not_true
from dq.model.errors import DqError
from dq.model.garbling import GARBLED
from dq.project.suites.syntax import ShortName

NEAR_WIDTH = 4
# A hash, a UUID or a number is as long as its column by design.
CODE = "^[0-9a-fA-F-]+$"


class _NotTruncated(EachValue):
    width: int | None = Field(None, ge=2, description="In characters. Default: the column's.")


@row_kind(
    "expect_column_values_to_not_be_garbled",
    "{column} must hold no text that was decoded wrongly",
    short=ShortName("not_garbled", EachValue, "No text is encoded twice, or has lost characters."),
    cost=Cost.PATTERN,
)
def not_garbled(scope: Scope) -> Measuring:
    return (yield from each_value(scope, is_not_true(scope.column.matches(GARBLED))))


@kind(
    "expect_column_values_to_not_be_truncated",
    "The values of {column} must not pile up at [width?{width} characters|its width]",
    short=ShortName("not_truncated", _NotTruncated, "Values don't pile up at the column's width."),
)
def not_truncated(scope: Scope) -> Measuring:
    column = scope.column
    if not (width := scope.arguments["width"] or column.declared.max_length):
        raise DqError(
            f"{column.name} is {column.declared.type}, with no width; give one as `width`"
        )
    is_full = sa.and_(column.length == width, is_not_true(column.matches(CODE)))
    full, near, filled, values = yield (
        scope.count(is_full),
        scope.count(column.length.between(width - NEAR_WIDTH, width - 1)),
        scope.count(column.length > 0),
        scope.count_values(column),
    )
    finding = row_verdict(scope, full if piles_up(full, near, filled) else 0, values, is_full)
    if finding.success:
        return finding
    return finding.noting(f"they have {width:,} characters, and {near:,} up to {NEAR_WIDTH} fewer")


def piles_up(full: int, near: int, filled: int) -> bool:
    """Far more than at each length just short of the width. If nearly all are, it is a format."""
    each = near / NEAR_WIDTH
    return bool(full >= 2 * each + 4 * each**0.5 + 3 and full < 0.9 * filled)
