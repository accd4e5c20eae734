"""Rules that hold a figure to its own history."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dq.engine.kinds import aggregates
from dq.engine.kinds.registry import kind
from dq.engine.scope import Finding, Measuring, Rule, Scope
from dq.model.baseline import RUNS_TO_LEARN
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.project.suites.syntax import IN_ANY_CASE, Options, ShortName


class _Steady(Options):
    column: str | None = None
    of: Annotated[Literal["row_count", "null_share", "mean", "sum"], IN_ANY_CASE] = Field(
        "row_count", exclude=True
    )

    @model_validator(mode="after")
    def _has_a_column_if_it_needs_one(self) -> Self:
        if self.column is not None and self.of == "row_count":
            raise ValueError("say what of the column is steady: null_share, mean or sum")
        if self.column is None and self.of != "row_count":
            raise ValueError(f"a steady {self.of} needs a `column`")
        return self

    def chosen_kind(self) -> str:
        return f"expect_{'table' if self.column is None else 'column'}_{self.of}_to_be_steady"


def _steady(name: str, figure: str, title: str) -> Callable[[Rule], Rule]:
    short = ShortName("steady", _Steady, "A figure is in line with its history.")
    sentence = f"{figure} must be in line with its history"
    return kind(name, sentence, "of", short=short, title=title, portable=True, learns=True)


@_steady("expect_table_row_count_to_be_steady", "The row count", "steady row count")
def row_count(scope: Scope) -> Measuring:
    (rows,) = yield (scope.count(),)
    return _judge(scope, Fraction(rows), unit=1)


@_steady("expect_column_null_share_to_be_steady", "The NULL share of {column}", "steady null share")
def null_share(scope: Scope) -> Measuring:
    rows, values = yield scope.count(), scope.count_values(scope.column)
    if not rows:
        return Finding(False, note=aggregates.NO_VALUES)
    return _judge(scope, Fraction(rows - values, rows), unit=1 / rows)


@_steady("expect_column_mean_to_be_steady", "The mean of {column}", "steady mean")
def mean(scope: Scope) -> Measuring:
    return (yield from aggregates.mean(_not_sensitive(scope), _judge))


@_steady("expect_column_sum_to_be_steady", "The sum of {column}", "steady sum")
def total(scope: Scope) -> Measuring:
    return (yield from aggregates.total(_not_sensitive(scope), _judge))


def _not_sensitive(scope: Scope) -> Scope:
    if why := scope.batch.sensitive.why(scope.column.name):
        raise DqError(
            f"a sensitive column's figures are not stored, so they have no history ({why})"
        )
    return scope


def _judge(scope: Scope, figure: Fraction, unit: float = 0) -> Finding:
    assert scope.baseline
    shown = plain(figure if figure.denominator == 1 else float(f"{float(figure):.8g}"))
    learned = scope.baseline.band(unit)
    learning = f"still learning, from {len(scope.baseline.readings)} of {RUNS_TO_LEARN} runs so far"
    band = learned or scope.baseline.rough_band(float(figure), unit)
    if band is None:
        return Finding(True, observed_value=shown, note=learning)
    low = float(Context(4, ROUND_FLOOR).create_decimal(repr(band.low)))
    high = float(Context(4, ROUND_CEILING).create_decimal(repr(band.high)))
    if unit:
        # A count or a share of rows is never negative.
        low = max(low, 0)
    if unit == 1:
        low, high = math.ceil(low), math.floor(high)
    note = "lower than usual" if shown < low else "higher than usual" if shown > high else None
    finding = Finding(not note, observed_value=shown, bounds=(low, high), note=note)
    is_wide = figure and any(low <= figure * by <= high for by in (0.5, 2))
    if finding.success and not learned:
        finding.note = learning
    elif finding.success and is_wide and not scope.baseline.is_settled:
        finding.note = "still learning its rhythm, so its band is wide"
    return finding
