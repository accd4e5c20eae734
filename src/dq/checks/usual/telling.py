"""What `usual` found, in words, points for a chart, and rows."""

from dataclasses import replace
from math import exp, isnan

import numpy as np

from dq.checks.base.finding import Suspects
from dq.checks.usual.figures import Figure
from dq.checks.usual.judging import Verdict
from dq.checks.usual.window import Rows, Window
from dq.checks.usual.youth import Youth
from dq.model.results import Unusual
from dq.model.wording import counted

_NEARLY_ALL = 0.8


def unusual(verdict: Verdict, window: Window, youth: Youth | None) -> Unusual:
    figure, rows = verdict.figure, youth and youth.rows

    def point(value: float) -> float:
        if figure:
            value = exp(min(value - verdict.usual, 99)) if figure.fold else 100 * value
        return float(f"{value:.4g}") if figure else round(value)

    if figure and rows:
        words = _of_figure(verdict, figure, rows)
        unit = "times the usual" if figure.fold else "% of the rows"
    else:
        period, count = window.scope.arguments["period"], counted(window.counts[0], "row")
        words = f"the last {period} has", count, None, f"{verdict.usual:,.0f}"
        unit = "rows"
    return Unusual(
        verdict.column,
        *words,
        verdict.size >= 1,
        unit,
        [None if isnan(each) else point(each) for each in reversed(verdict.series)],
        (point(verdict.band.low), point(verdict.band.high)),
        (window.end_of(len(verdict.series) - 1).date(), window.end.date()),
        figure.value if figure else None,
    )


def suspects(verdict: Verdict, window: Window, youth: Youth | None) -> Suspects:
    """The last rows that have the change's trait, or else those since it began."""
    figure, rows, table = verdict.figure, youth and youth.rows, window.scope.batch.table
    # A field's name may be sensitive too, so its document stands for it.
    columns = [window.time.name, *([table.column(figure.column).declared.name] if figure else [])]
    aged = [*table.primary_key, *(youth.aged if youth else ())]
    last, count = window.within(0), window.counts[0]
    found = Suspects(count, last, columns, window.is_within, sum(window.counts), aged)
    if not (figure and rows):
        return found
    if not (figure.condition and verdict.series[0] > verdict.usual):
        age = _age(verdict, figure, rows)
        share = (rows.ages[rows.periods == 0] <= age).mean()
        since = window.is_from(window.before_end(age))
        return replace(found, count=round(count * share), condition=last & since)
    share = (figure.of_rows[rows.periods == 0] == 1).mean()
    found = replace(found, count=round(count * share), condition=last & figure.condition())
    # Rows of the same age compare best.
    return replace(found, among=last, judged=count) if share < _NEARLY_ALL else found


def _of_figure(
    verdict: Verdict, figure: Figure, rows: Rows
) -> tuple[str, str, str | None, str | None]:
    age = _age(verdict, figure, rows)
    changed, first = (rows.ages <= age) & ~np.isnan(figure.of_rows), rows.window.before_end(age)
    is_today = first.date() == rows.window.end.date()
    since = f"{first:%H:%M}" if is_today else f"{first:%Y-%m-%d %H:%M}"
    mean = float(figure.of_rows[changed].mean())
    if figure.fold:
        times = float(f"{exp(min(mean - verdict.usual, 99)):.2g}")
        return f"is {times:,.15g} times", f"{figure.trait} as usual", since, None
    # A sample's count would mislead.
    is_whole = len(rows.ages) == sum(rows.window.counts)
    count = f"{changed.sum():,} " if is_whole else ""
    share = {0.0: "none of the", 1.0: "all"}.get(mean, f"{_percent(mean)} of the")
    return figure.trait, f"in {share} {count}rows", since, _percent(verdict.usual)


def _age(verdict: Verdict, figure: Figure, rows: Rows) -> float:
    """Of the change: that of the newest rows that together stand furthest from the usual."""
    known = np.flatnonzero(~np.isnan(figure.of_rows))
    newest_first = known[np.argsort(rows.ages[known], kind="stable")]
    last = verdict.series[0]
    gains = (figure.of_rows[newest_first] - (verdict.usual + last) / 2) * np.sign(
        last - verdict.usual
    )
    # A share that has become all or none began after the last row that is otherwise.
    if not figure.fold and last in {0, 1}:
        gains = np.where(gains < 0, -np.inf, gains)
    return float(rows.ages[newest_first[np.cumsum(gains).argmax()]])


def _percent(share: float) -> str:
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"
