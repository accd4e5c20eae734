"""Whether the last period's figure is unusual: by the odds of it, and by its size."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from math import exp, log, sqrt

import numpy as np

from dq.checks.usual.figures import Figure
from dq.checks.usual.memory import AS_BEFORE, COUNT, EXCUSED, Memory, Past
from dq.checks.usual.window import Floats, Rows, Window
from dq.model.baseline import RUNS_TO_LEARN, Band, Baseline, Change, Reading
from dq.model.figures import Figures
from dq.model.row_ids import RowId

FEWEST_ROWS = 20
# In Cohen's h: 8% to 18% is the least change of a share, and 8% to 50% a gross one.
_LEAST_CHANGE, _GROSS_CHANGE = 0.3, 1.0
_LEAST_POINTS, _GROSS_POINTS = 0.05, 0.1
_LEAST_FOLD, _GROSS_LOSS, _GROSS_GAIN = 1.7, 3, 6
_OLDEST = 14
"""So many periods tell what was usual before a fault that has lasted."""
_BELOW_ALL, _BARELY_MILD = 1.5, 0.99


@dataclass(frozen=True)
class Verdict:
    id: RowId
    figure: Figure | None
    """None for the number of rows."""
    series: Floats
    """Of each period, the last first."""
    usual: float
    band: Band
    size: float
    """Of the change: 0 if it is usual, and from 1 on it is gross."""
    is_excused: bool = False
    """It would be worse, but for an accepted change or the youth of its rows."""

    @property
    def column(self) -> str | None:
        return self.figure.column if self.figure else None

    @property
    def rank(self) -> tuple[bool, float]:
        """The worst first. Any other change makes values new, and tells more."""
        return bool(self.figure and self.figure.is_novelty(self.band)), -self.size

    @property
    def change(self) -> Change:
        """What would be accepted."""
        last = float(self.series[0])
        if not self.figure:
            return Change(times=(last + 1) / (self.usual + 1))
        rise = last - self.usual
        return Change(times=exp(min(rise, 99))) if self.figure.fold else Change(plus=rise)


@dataclass(frozen=True)
class Judge:
    """A fault does not become usual: the periods of one that has lasted are not compared with."""

    window: Window
    memory: Memory

    def of_count(self) -> Verdict | None:
        counts, past, at = (
            np.array(self.window.counts, float),
            self.memory.of(COUNT),
            self.memory.at,
        )
        quiet = np.sort(counts[-_OLDEST:])[min(len(counts), _OLDEST) // 7]
        periods = self._compared(past, counts, lambda count: count * _GROSS_LOSS < quiet)
        readings = [Reading(self._end_of(period), counts[period]) for period in reversed(periods)]
        alike = [each for each in readings if each.at.weekday() == at.weekday()]
        baseline, rows = Baseline(at, readings, alike[-2:]), float(counts[0])
        if not (band := baseline.band(1) or past.band_on(at)):
            return None
        usual = max(baseline.expected if len(periods) >= RUNS_TO_LEARN else sum(band) / 2, 0)
        if len(periods) >= RUNS_TO_LEARN:
            # The band of a noisy count starts at 0, far below any day that it has had.
            lowest = min(_range(np.array(baseline.on_like_days)).low, usual)
            band = Band(max(band.low, lowest / _BELOW_ALL), band.high)
        if past.broken and max(usual, rows) < FEWEST_ROWS:
            return None  # A closed day shows no mend.

        def size(nearest: float) -> float:
            fold = (max(rows, nearest) + 1) / (min(rows, nearest) + 1)
            # A count is at least as noisy as chance makes it.
            is_odd = fold >= _LEAST_FOLD and 2 * abs(sqrt(rows) - sqrt(nearest)) > 5
            gross = _GROSS_GAIN if rows > nearest else _GROSS_LOSS
            return log(fold, gross) if is_odd and not band.low <= rows <= band.high else 0

        level = max((usual + 1) * past.accepted.times - 1, 0) if past.accepted else usual
        left = size(_nearest(rows, usual, level))
        shown = Band(max(band.low, 0), band.high)
        return Verdict(COUNT, None, counts, usual, shown, left, size(usual) > left)

    def of_figure(self, figure: Figure, rows: Rows, among: int) -> Verdict | None:
        """`among` is how many figures are looked at, each of which chance may move."""
        series, sizes = rows.by_period(figure.of_rows)
        series[sizes < FEWEST_ROWS] = np.nan
        if np.isnan(last := float(series[0])):
            return None
        past, oldest = self.memory.of(figure.id), _range(series[~np.isnan(series)][-_OLDEST:])
        periods = self._compared(past, series, lambda each: _change(figure, each, *oldest) >= 1)
        learned = _range(series[periods]) if len(periods) >= RUNS_TO_LEARN else None
        if not (band := self._held(figure, past, last) or learned):
            return None
        usual = _nearest(float(np.median(series[periods] if learned else band)), *band)
        spread = float(np.nanstd(figure.of_rows[rows.periods == 0])) if figure.fold else 1
        by_chance = sqrt(2 * log(among + 50)) * spread / sqrt(sizes[0])
        low, high = (_scaled(figure, each) for each in band)

        def size(nearest: float) -> float:
            at, moved = _scaled(figure, last), _scaled(figure, nearest) - _scaled(figure, usual)
            beyond = max(0 if figure.may_only_rise else low + moved - at, at - high - moved)
            change = _change(figure, last, nearest, nearest)
            if beyond <= max(by_chance, (high - low) / 2) or not _is_large(figure, last, nearest):
                return 0
            may_be_gross = beyond > high - low and not figure.is_novelty(band)
            return change if may_be_gross else min(change, _BARELY_MILD)

        level = usual + (past.accepted.plus + log(past.accepted.times) if past.accepted else 0)
        left = size(_nearest(last, usual, level))
        return Verdict(figure.id, figure, series, usual, band, left, size(usual) > left)

    def reading(self, verdict: Verdict) -> Figures | None:
        """For the history. A column's figure that has always been usual needs none."""
        if verdict.size:
            offset = self._offset(verdict.figure)
            return Figures(None, verdict.size, *(float(each) + offset for each in verdict.band))
        past = self.memory.of(verdict.id)
        if verdict.is_excused:
            return EXCUSED
        return AS_BEFORE if past.broken or past.level or not verdict.figure else None

    def _held(self, figure: Figure, past: Past, last: float) -> Band | None:
        """The band that it has missed stands until it is back."""
        if not (past.broken and (band := past.broken.band)):
            return None
        low, high = (each - self._offset(figure) for each in band)
        # Or it was stored under another secret.
        return Band(low, high) if abs(low - last) < 100 else None

    def _offset(self, figure: Figure | None) -> float:
        """Its column may be sensitive, or be marked so later."""
        return self.memory.digests.offset(figure.id) if figure and figure.is_of_values else 0

    def _end_of(self, period: int) -> dt.datetime:
        return self.memory.at - period * self.window.step

    def _compared(self, past: Past, series: Floats, is_gross: Callable[[float], bool]) -> list[int]:
        """The earlier periods that show what is usual."""
        periods = [n for n in range(1, len(series)) if not np.isnan(series[n])]
        lasting = len(list(takewhile(is_gross, series[periods]))) if is_gross(series[0]) else 0
        if len(periods) - lasting >= RUNS_TO_LEARN:
            periods = periods[lasting:]
        half = self.window.step / 2
        periods = [n for n in periods if not past.was_unusual(self._end_of(n) + half)]
        since = [n for n in periods if past.level and self._end_of(n) + half >= past.level.at]
        return since if len(since) >= RUNS_TO_LEARN else periods


def _nearest(value: float, *ends: float) -> float:
    return min(max(value, min(ends)), max(ends))


def _range(series: Floats) -> Band:
    """Without the odd day at either end. A weekday that differs stays in, as it comes again."""
    ordered, odd = np.sort(series), len(series) // 15
    return Band(float(ordered[odd]), float(ordered[-1 - odd]))


def _scaled(figure: Figure, value: float) -> float:
    """A share, so that chance moves it as much near 0 as near a half."""
    return value if figure.fold else 2 * float(np.arcsin(sqrt(_nearest(value, 0, 1))))


def _is_large(figure: Figure, value: float, usual: float) -> bool:
    if figure.fold:
        return abs(value - usual) >= figure.fold.least
    is_far = _change(figure, value, usual, usual) >= _LEAST_CHANGE / _GROSS_CHANGE
    return is_far and abs(value - usual) >= _LEAST_POINTS


def _change(figure: Figure, value: float, low: float, high: float) -> float:
    """How far it is from the range, where 1 is gross. So is a share that becomes all, or none."""
    nearest = _nearest(value, low, high)
    distance = abs(_scaled(figure, value) - _scaled(figure, nearest))
    if figure.fold:
        return distance / figure.fold.gross
    is_total = value in {0, 1} and abs(value - nearest) >= _GROSS_POINTS
    return float(distance / _GROSS_CHANGE + is_total)
