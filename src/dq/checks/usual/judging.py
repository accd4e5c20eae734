"""Whether the last period's figure is unusual: by the odds of it, and by its size."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import log, sqrt

import numpy as np

from dq.checks.base.scope import Scope
from dq.checks.usual.figures import Figure
from dq.checks.usual.window import Floats, Rows, Window
from dq.model.baseline import RUNS_TO_LEARN, Band, Baseline, Reading
from dq.model.exact_json import to_json
from dq.model.figures import FigureHistory, Figures
from dq.model.row_ids import FIGURE, RowId, fields_of
from dq.privacy.digests import RowIndex

FEWEST_ROWS = 20
COUNT: RowId = to_json({FIGURE: "rows"})
# In Cohen's h: 8% to 18% is the least change of a share, and 8% to 50% a gross one.
_LEAST_CHANGE, _GROSS_CHANGE = 0.3, 1.0
_LEAST_POINTS, _GROSS_POINTS = 0.05, 0.1
_LEAST_FOLD, _GROSS_LOSS, _GROSS_GAIN = 1.7, 3, 6
_OLDEST = 14
"""So many periods tell what was usual before a fault that has lasted."""


@dataclass(frozen=True)
class Verdict:
    id: RowId
    figure: Figure | None
    """None for the number of rows."""
    series: Floats
    """Of each period, the last first."""
    usual: float
    band: Band
    is_unusual: bool
    is_gross: bool
    size: float
    """Of the change, where 1 is gross."""
    rows: Rows | None = None

    @property
    def column(self) -> str | None:
        return self.figure.column if self.figure else None

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """The worst first. Any other change makes values new, and tells more."""
        return not self.is_gross, bool(self.figure and not self.figure.may_be_gross), -self.size


class Judge:
    """A fault does not become usual: the periods of one that has lasted are not compared with."""

    def __init__(self, window: Window, scope: Scope) -> None:
        assert scope.past
        self._window, self._past, self._policy = window, scope.past, scope.batch.policy
        digests = self._policy.privacy.digests
        self._names = RowIndex(self._past.groups, digests, scope.memory.suite).find_all

    def of_count(self) -> Verdict | None:
        counts, past = np.array(self._window.counts, float), self._history(COUNT)
        oldest = np.sort(counts[-_OLDEST:])
        periods = self._compared(past, counts, lambda n: n * _GROSS_LOSS < oldest[len(oldest) // 7])
        readings = [Reading(self._end_of(period), counts[period]) for period in reversed(periods)]
        baseline, rows = Baseline(self._past.at, readings, []), counts[0]
        alike = [each for each in readings if each.at.weekday() == baseline.at.weekday()]
        if held := _held(past, len(periods), self._past.at):
            band, usual = held, sum(held) / 2
        elif len(readings) >= RUNS_TO_LEARN and (
            learned := baseline._replace(alike=alike[-2:]).band(1)
        ):
            band, usual = learned, max(baseline.expected, 0)
        else:
            return None
        # A count is at least as noisy as chance makes it.
        is_odd = not band.low <= rows <= band.high and 2 * abs(sqrt(rows) - sqrt(usual)) > 5
        fold = (max(rows, usual) + 1) / (min(rows, usual) + 1)
        size = log(fold) / log(_GROSS_GAIN if rows > usual else _GROSS_LOSS)
        is_unusual = is_odd and fold >= _LEAST_FOLD
        band = Band(max(band.low, 0), band.high)
        return Verdict(COUNT, None, counts, usual, band, is_unusual, is_unusual and size >= 1, size)

    def of_figure(self, figure: Figure, rows: Rows, among: int) -> Verdict | None:
        """`among` is how many figures are looked at, each of which chance may move."""
        series, sizes = rows.by_period(figure.of_rows)
        series[sizes < FEWEST_ROWS] = np.nan
        if np.isnan(last := series[0]):
            return None
        past, known = self._history(figure.id), series[~np.isnan(series)]
        oldest = _range(known[-_OLDEST:])
        periods = self._compared(past, series, lambda each: _change(figure, each, oldest) >= 1)
        if held := _held(past, len(periods)):
            band, usual = held, sum(held) / 2
        elif len(periods) >= (2 if past.levels else RUNS_TO_LEARN):
            band, usual = _range(series[periods]), float(np.median(series[periods]))
        else:
            return None
        low, high, at = (_scaled(figure, each) for each in (*band, last))
        beyond = max(0 if figure.may_only_rise else low - at, at - high)
        spread = float(np.nanstd(figure.of_rows[rows.periods == 0])) if figure.fold else 1
        by_chance = sqrt(2 * log(among + 50)) * spread / sqrt(sizes[0])
        size, width = _change(figure, last, Band(usual, usual)), high - low
        least = (
            figure.fold.least / figure.fold.gross if figure.fold else _LEAST_CHANGE / _GROSS_CHANGE
        )
        is_large = size >= least and (bool(figure.fold) or abs(last - usual) >= _LEAST_POINTS)
        is_unusual = is_large and beyond > max(by_chance, width / 2)
        is_gross = is_unusual and figure.may_be_gross and size >= 1 and beyond > width
        if len(periods) < RUNS_TO_LEARN and not held:
            is_unusual = is_gross
        return Verdict(figure.id, figure, series, usual, band, is_unusual, is_gross, size, rows)

    def remembered(self, verdict: Verdict) -> Figures | None:
        """That it is unusual, and then once that it no longer is."""
        figure = verdict.figure
        if figure and figure.is_of_values and self._policy.why(figure.column):
            return None
        if verdict.is_unusual:
            return Figures(None, float(verdict.series[0]), *map(float, verdict.band))
        return (
            Figures(None, float(verdict.series[0]))
            if _is_broken(self._history(verdict.id))
            else None
        )

    def missed_values(self, column: str) -> list[str]:
        named = ((fields_of(group), past) for group, past in self._past.groups.items())
        return [fields[column] for fields, past in named if column in fields and _is_broken(past)]

    def has_lost_sight(self, verdicts: Sequence[Verdict]) -> bool:
        """Of a figure that was unusual the last time."""
        judged = {name for each in verdicts for name in self._names(each.id)}
        others = (past for group, past in self._past.groups.items() if group not in judged)
        recent = self._past.at - 2 * self._window.step
        return any(_is_broken(past) and past.readings[-1].at > recent for past in others)

    def _history(self, figure: RowId) -> FigureHistory:
        """Since its last accepted level."""
        past = self._past.of(self._names(figure))
        readings = [r for r in past.readings if all(level.at < r.at for level in past.levels)]
        return FigureHistory(past.at, readings, levels=past.levels)

    def _end_of(self, period: int) -> dt.datetime:
        return self._past.at - period * self._window.step

    def _compared(
        self, past: FigureHistory, series: Floats, is_gross: Callable[[float], bool]
    ) -> list[int]:
        """The earlier periods that show what is usual."""
        periods = [n for n in range(1, len(series)) if not np.isnan(series[n])]
        if past.levels and past.levels[-1].at > self._end_of(len(series)):
            periods = [n for n in periods if self._end_of(n + 1) >= past.levels[-1].at]
        elif is_gross(series[0]):
            lasting = len(list(takewhile(is_gross, series[periods])))
            periods = periods[lasting:] if len(periods) - lasting >= RUNS_TO_LEARN else periods

        def was_unusual(period: int) -> bool:
            end = self._end_of(period) + self._window.step / 2
            return any(each.side for each in [r for r in past.readings if r.at <= end][-1:])

        return [period for period in periods if not was_unusual(period)]


def _is_broken(past: FigureHistory) -> bool:
    readings = [r for r in past.readings if all(level.at < r.at for level in past.levels)]
    return any(each.side for each in readings[-1:])


def _held(past: FigureHistory, periods: int, on: dt.datetime | None = None) -> Band | None:
    """The band that a fault missed, once it has left too few periods to make one of."""
    if periods >= RUNS_TO_LEARN:
        return None
    alike = (each for each in past.readings if on and each.at.weekday() == on.weekday())
    return next((each.band for each in reversed([*past.readings, *alike]) if each.band), None)


def _range(series: Floats) -> Band:
    """Without the odd day at either end. A weekday that differs stays in, as it comes again."""
    ordered, odd = np.sort(series), len(series) // 15
    return Band(float(ordered[odd]), float(ordered[-1 - odd]))


def _scaled(figure: Figure, value: float) -> float:
    """A share, so that chance moves it as much near 0 as near a half."""
    return value if figure.fold else 2 * float(np.arcsin(sqrt(min(max(value, 0), 1))))


def _change(figure: Figure, value: float, band: Band) -> float:
    """How far it is from the band, where 1 is gross. So is a share that becomes all, or none."""
    nearest = min(max(value, band.low), band.high)
    distance = abs(_scaled(figure, value) - _scaled(figure, nearest))
    if figure.fold:
        return distance / figure.fold.gross
    is_total = value in {0, 1} and abs(value - nearest) >= _GROSS_POINTS
    return distance / _GROSS_CHANGE + is_total
