"""Rules on a figure that sums up a column, and on each value's distance from such figures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import sqlalchemy as sa

from dq.checks.base.arguments import Arguments, check_bounds
from dq.checks.base.common import each_value, is_within, with_bounds
from dq.checks.base.finding import Finding, Measuring, TableRows, observing
from dq.checks.base.registry import Cost, aggregate, bounded, kind
from dq.checks.base.scope import Scope
from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.scales import Scale, as_number
from dq.model.wording import counted

# Arithmetic on doubles is noise past this, which would put 0.1 + 0.2 above a bound of 0.3.
_DOUBLE = Context(prec=15)

NO_VALUES = "there are no values"

Verdict = Callable[[Scope, Fraction], Finding]


def judge_figure(scope: Scope, figure: Any, **exact: Any) -> Finding:
    """GX's verdict on a figure, against the bounds as the user wrote them, or else `exact`."""
    keys = scope.arguments.keys() & {"min_value", "max_value", "value"}
    exact = exact or {key: scope.bound(Scale.NUMBER, scope.arguments[key]) for key in keys}
    success = scope.gx.passes_figure(figure, **exact)
    note = NO_VALUES if figure is None else "out of bounds"
    return observing(success, plain(figure), None if success else note)


def _summary(
    scope: Scope, scale: Scale, asked: Sequence[Sql], judge: Callable[..., Finding]
) -> Measuring:
    """Judges `asked` and the number of values, and fails on any value that isn't on `scale`."""
    column = scope.column
    values = scope.count_values(column)
    usable = values if column.always_on(scale) else sa.func.count(scope.only(column.on(scale)))
    total, count, *figures = yield (values, usable, *asked)
    finding = judge(count, *figures) if count else Finding(False, note=NO_VALUES)
    if count == total:
        return finding
    rows = TableRows(
        total - count,
        total,
        lambda bad: finding.success and not bad,
        condition=column.present & column.same(column.on(scale), sa.null()),
    )
    return replace(finding, success=False, bad_rows=rows, note=f"each value must be {scale.value}")


@aggregate("expect_column_min_to_be_between", "The minimum of {column} must be {bounds}")
def minimum(scope: Scope) -> Measuring:
    return _extreme(scope, "MIN")


@aggregate("expect_column_max_to_be_between", "The maximum of {column} must be {bounds}")
def maximum(scope: Scope) -> Measuring:
    return _extreme(scope, "MAX")


def _extreme(scope: Scope, function: str) -> Measuring:
    written = scope.arguments["min_value"], scope.arguments["max_value"]
    column, scale, (low, high) = with_bounds(scope, written)

    def judge(_: int, fetched: Any) -> Finding:
        return judge_figure(scope, column.read(scale, fetched), min_value=low, max_value=high)

    return _summary(scope, scale, [sa.Function(function, scope.only(column.on(scale)))], judge)


@aggregate("expect_column_sum_to_be_between", "The sum of {column} must be {bounds}")
def total(scope: Scope, verdict: Verdict = judge_figure) -> Measuring:
    def judge(_: int, fetched: Any) -> Finding:
        return verdict(scope, _computed(fetched))

    return _summary(scope, Scale.NUMBER, [scope.db.sum(_numbers(scope))], judge)


@aggregate("expect_column_mean_to_be_between", "The mean of {column} must be {bounds}")
def mean(scope: Scope, verdict: Verdict = judge_figure) -> Measuring:
    # Not AVG, which MySQL rounds to four more places than the column has.
    def judge(count: int, fetched: Any) -> Finding:
        return verdict(scope, _computed(fetched) / count)

    return _summary(scope, Scale.NUMBER, [scope.db.sum(_numbers(scope))], judge)


@aggregate(
    "expect_column_stdev_to_be_between", "The standard deviation of {column} must be {bounds}"
)
def stdev(scope: Scope) -> Measuring:
    def judge(count: int, fetched: Any) -> Finding:
        if count == 1:
            return Finding(False, note="one value has no standard deviation")
        return judge_figure(scope, _computed(fetched))

    return _summary(scope, Scale.NUMBER, [scope.db.stdev(_numbers(scope))], judge)


@bounded(
    "expect_column_median_to_be_between",
    "The median of {column} must be {bounds}",
    cost=Cost.RANKING,
)
def median(scope: Scope) -> Measuring:
    def judge(count: int) -> Finding:
        return judge_figure(scope, _interpolated(scope, count, Fraction(1, 2)))

    return _summary(scope, Scale.NUMBER, [], judge)


def _check_quantiles(arguments: Arguments) -> None:
    written = arguments["quantile_ranges"]
    shares, ranges = written["quantiles"], written["value_ranges"]
    if not shares or len(shares) != len(ranges) or any(len(pair) != 2 for pair in ranges):
        raise DqError("give one [min, max] in value_ranges for each of quantiles")
    if any((share := as_number(q)) is None or not 0 <= share <= 1 for q in shares):
        raise DqError("each quantile must be between 0 and 1")
    for low, high in ranges:
        check_bounds({"min_value": low, "max_value": high})


@kind(
    "expect_column_quantile_values_to_be_between",
    "The quantiles of {column} must be within their ranges: {quantile_ranges}",
    check=_check_quantiles,
    cost=Cost.RANKING,
)
def quantiles(scope: Scope) -> Measuring:
    written = scope.arguments["quantile_ranges"]
    shares, ranges = written["quantiles"], written["value_ranges"]
    column, scale, bounds = with_bounds(scope, [bound for pair in ranges for bound in pair])

    def is_in_range(value: Any, low: Any, high: Any) -> bool:
        # GX would allow a miss of 0.01%.
        return (low is None or low <= value) and (high is None or value <= high)

    def judge(count: int) -> Finding:
        ranks = [max(1, math.ceil(Fraction(str(share)) * count)) for share in shares]
        values = [_ranked(scope, column, scale, rank - 1, 1)[0] for rank in ranks]
        misses = sum(
            not is_in_range(*each) for each in zip(values, bounds[::2], bounds[1::2], strict=True)
        )
        note = f"{counted(misses, 'quantile')} out of bounds" if misses else None
        observed = plain({"quantiles": shares, "values": values})
        return observing(not misses, observed, note)

    return _summary(scope, scale, [], judge)


@kind(
    "expect_column_value_z_scores_to_be_less_than",
    "{column} must be less than {threshold} standard deviations [double_sided?from|above] its mean",
    cost=Cost.RANKING,
)
def z_scores(scope: Scope) -> Measuring:
    threshold = Fraction(str(scope.arguments["threshold"]))
    both_sides = scope.arguments["double_sided"]
    return _near_the_mean(scope, abs(threshold) if both_sides else threshold, both_sides)


@kind(
    "expect_column_values_to_not_be_outliers",
    "{column} must not be an outlier, by {multiplier} times its {method}",
    cost=Cost.RANKING,
)
def not_outliers(scope: Scope) -> Measuring:
    multiplier = Fraction(str(scope.arguments["multiplier"]))
    if scope.arguments["method"] == "std":
        return (yield from _near_the_mean(scope, multiplier, both_sides=True))
    (count,) = yield (sa.func.count(_numbers(scope)),)
    if not count:
        return (yield from _each_between(scope, None, None, strict=False))
    low, high = (_interpolated(scope, count, Fraction(n, 4)) for n in (1, 3))
    reach = multiplier * (high - low)
    return (yield from _each_between(scope, low - reach, high + reach, strict=False))


def _near_the_mean(scope: Scope, deviations: Fraction, both_sides: bool) -> Measuring:
    numbers = _numbers(scope)
    count, added, spread = yield (
        sa.func.count(numbers),
        scope.db.sum(numbers),
        scope.db.stdev(numbers),
    )
    if count < 2 or not spread:
        return (yield from _each_between(scope, None, None, strict=True))
    middle, reach = _computed(added) / count, deviations * _computed(spread)
    low = middle - reach if both_sides else None
    return (yield from _each_between(scope, low, middle + reach, strict=True))


def _each_between(
    scope: Scope, low: Fraction | None, high: Fraction | None, strict: bool
) -> Measuring:
    column = scope.column
    number = column.on(Scale.NUMBER)
    lowest, highest = (
        None if limit is None else column.literal(Scale.NUMBER, as_number(plain(limit)))
        for limit in (low, high)
    )
    good: Sql = number.is_not(None)
    if highest is not None:
        good = is_within(number, lowest, highest, {"strict_min": strict, "strict_max": strict})
    finding = yield from each_value(scope, good)
    return finding.with_rows(tells_values=True)


def _numbers(scope: Scope) -> Sql:
    return scope.only(scope.column.on(Scale.NUMBER))


def _computed(fetched: Any) -> Fraction:
    return Fraction(
        _DOUBLE.create_decimal(repr(fetched)) if isinstance(fetched, float) else Decimal(fetched)
    )


def _ranked(scope: Scope, column: Column, scale: Scale, skip: int, take: int) -> list[Any]:
    value = column.on(scale)
    order = [column.stored] if column.family is Family.FLOAT else []
    rows = list(scope.for_sorting(value, *order, where=value.is_not(None)).c)
    query = sa.select(rows[0]).order_by(rows[-1]).offset(skip).limit(take)
    return [column.read(scale, fetched) for (fetched,) in scope.db.rows(query)]


def _interpolated(scope: Scope, count: int, share: Fraction) -> Fraction:
    skip, weight = divmod(share * (count - 1), 1)
    ranked = _ranked(scope, scope.column, Scale.NUMBER, skip, 2 if weight else 1)
    values = [Fraction(value) for value in ranked]
    return values[0] + weight * (values[-1] - values[0])
