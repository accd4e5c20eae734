"""Rules that hold a figure to its own history."""

import datetime as dt
import math
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from dq.checks import aggregates
from dq.checks.base.arguments import Arguments
from dq.checks.base.finding import Finding, Measuring, Observed, Rule, observing
from dq.checks.base.registry import Cost, kind
from dq.checks.base.scope import Scope
from dq.checks.queries import is_select, runnable, traced_columns
from dq.model.baseline import RUNS_TO_LEARN, Baseline
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.figures import GROWTH, UNGROUPED, FigureHistory, Figures
from dq.model.scales import as_number
from dq.project.suites.syntax import IN_ANY_CASE, Options, ShortName, SqlPart

LEARNING = "still learning"
_DAY = dt.timedelta(days=1)
_DAYS_TO_STALL = 3


class _Steady(Options):
    column: str | None = None
    of: Annotated[Literal["row_count", "growth", "null_share", "mean", "sum"], IN_ANY_CASE] = Field(
        "row_count", exclude=True
    )
    query: str | None = Field(
        None, description="A SELECT of one number. {batch} stands for the table."
    )

    @model_validator(mode="after")
    def _has_a_column_if_it_needs_one(self) -> Self:
        of_table = self.of in {"row_count", "growth"}
        if self.query is not None and (self.column is not None or "of" in self.model_fields_set):
            raise ValueError(
                "a steady `query` belongs under `checks`, and takes no `of` or `column`"
            )
        if self.column is not None and of_table:
            raise ValueError("say what of the column is steady: null_share, mean or sum")
        if self.column is None and not of_table:
            raise ValueError(f"a steady {self.of} needs a `column`")
        return self

    def chosen_kind(self) -> str:
        figure = self.of if self.query is None else "query"
        return f"expect_{'table' if self.column is None else 'column'}_{figure}_to_be_steady"


def _check_no_query(arguments: Arguments) -> None:
    if arguments.get("query") is not None:
        raise DqError("it takes no `query`; write `steady: {query: ...}`")


def _check_query(arguments: Arguments) -> None:
    if not is_select(arguments.get("query") or ""):
        raise DqError("the query must be a SELECT of one number")


def _steady(name: str, figure: str, title: str, **more: Any) -> Callable[[Rule], Rule]:
    short = ShortName("steady", _Steady, "A figure is in line with its history.")
    sentence = f"{figure} must be in line with its history"
    more = {"check": _check_no_query, "takes_by": True} | more
    return kind(name, sentence, "of", short=short, title=title, portable=True, learns=True, **more)


@_steady("expect_table_row_count_to_be_steady", "The row count", "steady row count")
def row_count(scope: Scope) -> Measuring:
    (rows,) = yield (scope.count(),)
    return _judge(scope, Fraction(rows), unit=1)


@_steady(GROWTH, "The number of rows added in a day", "steady growth")
def growth(scope: Scope) -> Measuring:
    (rows,) = yield (scope.count(),)
    assert scope.past
    finding = _judge_growth(scope, scope.past, rows)
    observed = replace(finding.observed, unit="rows a day", basis=rows)
    return _remembered(replace(finding, observed=observed), rows)


def _judge_growth(scope: Scope, past: FigureHistory, rows: int) -> Finding:
    earlier = [
        total
        for total in past.totals
        if total.at.date() < past.at.date() and past.at - total.at >= _DAY / 2
    ]
    if not earlier:
        return Finding(True, note=f"{LEARNING}, with no earlier day to count from")
    last_day = [total for total in earlier if total.at.date() == earlier[-1].at.date()]
    days = (past.at.date() - last_day[0].at.date()).days
    before = min(last_day, key=lambda total: abs(past.at - days * _DAY - total.at))
    added, hours = rows - int(before.value), round((past.at - before.at) / _DAY * 24)
    # At an unusual hour, rows that come in a daily batch fit the one, and a trickle the other.
    rates = Fraction(added, days), Fraction(added * 24, hours)
    may_shrink = any(each.value < 0 and not each.side for each in past.readings)
    findings = [_judge(scope, round(rate, 2), 1, may_shrink) for rate in dict.fromkeys(rates)]
    finding = max(findings, key=lambda each: each.success)
    if stalled := _days_stalled(past, rows):
        # With zero out of its bounds, the stall does not become usual.
        low, high = finding.observed.bounds or (None, None)
        observed = replace(finding.observed, bounds=(max(low or 0, 1), max(high or 0, 1)))
        note = f"no rows were added in {stalled} days"
        return replace(finding, success=False, observed=observed, note=note)
    return finding


def _days_stalled(past: FigureHistory, rows: int) -> int | None:
    """Of a table that used to grow on most days. Where days differ much, its band takes in zero."""
    since = past.at.date()
    for total in reversed(past.totals):
        if total.value != rows:
            break
        since = total.at.date()
    readings = (r for r in past.readings if all(level.at < r.at for level in past.levels))
    grew = {each.at.date(): each.value > 0 for each in readings if each.at.date() <= since}
    days = (past.at.date() - since).days
    return days if days >= _DAYS_TO_STALL and sum(grew.values()) > len(grew) * 2 / 3 else None


def _remembered(finding: Finding, rows: int | None = None) -> Finding:
    """With what later results learn from."""
    value, bounds = finding.observed.value, finding.observed.bounds
    figures = Figures(rows, None if value is None else float(value), *bounds or ())
    return replace(finding, figures={UNGROUPED: figures})


@_steady(
    "expect_table_query_to_be_steady",
    "The number given by {query}",
    "steady query",
    sql={"query": SqlPart.QUERY},
    check=_check_query,
    takes_by=False,
    cost=Cost.QUERY,
)
def query(scope: Scope) -> Measuring:
    yield ()
    names, rows = scope.db.first_rows(runnable(scope), 2)
    if len(names) > 1 or len(rows) > 1:
        several = "columns" if len(names) > 1 else "rows"
        raise DqError(f"the query must give one number, and gives several {several}")
    (origins,) = traced_columns(scope, names)
    _refuse_if(scope.batch.policy.why_of(origins))
    if not rows or rows[0][0] is None:
        return Finding(False, note=aggregates.NO_VALUES, observed=Observed(origins=origins))
    if (number := as_number(rows[0][0])) is None:
        raise DqError("the query must give one number, and its value is not a number")
    finding = _judge(scope, Fraction(number))
    return replace(finding, observed=replace(finding.observed, origins=origins))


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
    _refuse_if(scope.batch.policy.why(scope.column.name))
    return scope


def _refuse_if(why: str | None) -> None:
    if why:
        raise DqError(
            f"a sensitive column's figures are not stored, so they have no history ({why})"
        )


def _judge(scope: Scope, figure: Fraction, unit: float = 0, signed: bool = False) -> Finding:
    return _remembered(_against_its_band(scope, figure, unit, signed))


def _against_its_band(scope: Scope, figure: Fraction, unit: float, signed: bool) -> Finding:
    assert scope.past
    baseline = Baseline.of(scope.past.readings, scope.past.at, scope.past.levels)
    shown = plain(figure if figure.denominator == 1 else float(f"{float(figure):.8g}"))
    learned = baseline.band(unit)
    learning = f"{LEARNING}, from {len(baseline.readings)} of {RUNS_TO_LEARN} runs so far"
    band = learned or baseline.rough_band(
        float(abs(figure) if unit and not signed else figure), unit
    )
    if band is None:
        return observing(True, shown, learning)
    low = float(Context(4, ROUND_FLOOR).create_decimal(repr(band.low)))
    high = float(Context(4, ROUND_CEILING).create_decimal(repr(band.high)))
    if unit and not signed:
        # A count or a share of rows is never negative.
        low = max(low, 0)
    if unit == 1:
        low, high = math.ceil(low), math.floor(high)
    changes = {UNGROUPED: baseline.change_to(float(figure), band)}
    finding = Finding(True, observed=Observed(shown, bounds=(low, high)), changes=changes)
    if not low <= shown <= high:
        return finding.failing(f"{'lower' if shown < low else 'higher'} than usual")
    note = None if learned else learning
    is_wide = figure and any(low <= figure * by <= high for by in (0.5, 2))
    if learned and is_wide and not baseline.is_settled:
        note = f"{LEARNING} its rhythm, so its band is wide"
    return replace(finding, note=note)
