"""What a figure's own history says that it should be now."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple

RUNS_TO_LEARN = 7
RUNS_TO_SETTLE = 5
DAYS_KEPT = 56

_MAD_TO_DEVIATION = 1.4826
_DEVIATIONS = 4.0
_NARROWEST = 0.05
_WEEKS_FOR_RHYTHM = 3
_DAY = dt.timedelta(days=1)


class Band(NamedTuple):
    low: float
    high: float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


class Reading(NamedTuple):
    at: dt.datetime
    value: float
    band: Band | None = None
    """What was expected of it then."""

    @property
    def side(self) -> int:
        """1 above its band, -1 below it, 0 within."""
        if self.band is None:
            return 0
        return (self.value > self.band.high) - (self.value < self.band.low)


class Baseline(NamedTuple):
    """The readings that a figure taken `at` some moment is judged by, the oldest first."""

    at: dt.datetime
    readings: list[Reading]

    @classmethod
    def of(cls, past: Sequence[Reading], at: dt.datetime) -> "Baseline":
        return cls(at, _settled(_thinned(list(past), at)[-DAYS_KEPT:]))

    def band(self, unit: float = 0) -> Band | None:
        """None while it is still learning. `unit` is what one row adds to the figure."""
        if len(self.readings) < RUNS_TO_LEARN:
            return None
        weekday = [each for each in self.readings if each.at.weekday() == self.at.weekday()]
        days = {each.at.date() for each in self.readings}
        has_rhythm = len(days) >= 7 * _WEEKS_FOR_RHYTHM and len(weekday) >= _WEEKS_FOR_RHYTHM
        expect = _fit(self.readings, has_rhythm)
        expected = [expect(self.at)]
        if weekday and not has_rhythm and weekday[-1].at.date() != self.at.date():
            # Too early to know the week's rhythm, so being like a week ago will do too.
            expected += [
                weekday[-1].value,
                weekday[-1].value + expected[0] - expect(weekday[-1].at),
            ]
        reach = _reach(self.readings, expect, has_rhythm)
        widths = [max(reach(value), _NARROWEST * abs(value), 2 * unit) for value in expected]
        pairs = list(zip(expected, widths, strict=True))
        return Band(min(e - width for e, width in pairs), max(e + width for e, width in pairs))


def _thinned(past: list[Reading], at: dt.datetime) -> list[Reading]:
    """Once there are enough days, each gives one reading: the nearest to this time of day."""
    by_day = defaultdict(list)
    for each in past:
        if each.at.date() != at.date():
            by_day[each.at.date()].append(each)
    if len(by_day) < RUNS_TO_LEARN:
        return past

    def hours_apart(each: Reading) -> dt.timedelta:
        return abs(each.at - dt.datetime.combine(each.at.date(), at.timetz()))

    return [min(reversed(day), key=hours_apart) for day in by_day.values()]


def _settled(past: list[Reading]) -> list[Reading]:
    """Leaves outliers out, until a row of them shows a new level; then moves the rest to it."""
    kept: list[Reading] = []
    row: list[Reading] = []
    for each in past:
        row = [*row, each] if row and row[-1].side == each.side else [each]
        if not each.side:
            kept.append(each)
        elif len(row) == RUNS_TO_SETTLE:
            move = _move_to(row)
            kept, row = [*(Reading(old.at, move(old.value)) for old in kept), *row], []
    # Where hardly anything was ever usual, all of it is.
    return kept if len(kept) >= RUNS_TO_LEARN else past


def _move_to(row: list[Reading]) -> Callable[[float], float]:
    pairs = [(each.value, each.band.middle) for each in row if each.band]
    if all(value * expected > 0 for value, expected in pairs):
        ratio = median(value / expected for value, expected in pairs)
        return lambda value: value * ratio
    shift = median(value - expected for value, expected in pairs)
    return lambda value: value + shift


def _fit(readings: list[Reading], has_rhythm: bool) -> Callable[[dt.datetime], float]:
    """A straight line, times a factor for the day of the week."""
    line = _line(readings, by_weekday=has_rhythm)
    if not has_rhythm or not all(line(each.at) * line(readings[0].at) > 0 for each in readings):
        return line
    for _ in range(2):
        ratios = defaultdict(list)
        for each in readings:
            ratios[each.at.weekday()].append(each.value / (line(each.at) or 1))
        factors = {weekday: median(its) for weekday, its in ratios.items()}
        level = [Reading(r.at, r.value / f) for r in readings if (f := factors[r.at.weekday()])]
        line = _line(level or readings, by_weekday=False)
    return lambda at: line(at) * factors.get(at.weekday(), 1)


def _line(readings: list[Reading], by_weekday: bool) -> Callable[[dt.datetime], float]:
    """Theil and Sen's line: the median of the slopes between pairs of readings."""
    start = readings[0].at
    points = [((r.at - start) / _DAY, r.value, by_weekday and r.at.weekday()) for r in readings]
    slopes = [
        (y2 - y1) / (x2 - x1)
        for (x1, y1, day1), (x2, y2, day2) in combinations(points, 2)
        if x1 != x2 and day1 == day2
    ]
    slope = median(slopes or [0])
    level = median(y - slope * x for x, y, _ in points)
    # Growth over an afternoon says nothing of the day after.
    horizon = 2 * points[-1][0]
    return lambda at: level + slope * min((at - start) / _DAY, horizon)


def _reach(
    readings: list[Reading], expect: Callable[[dt.datetime], float], has_rhythm: bool
) -> Callable[[float], float]:
    """How far from an expected value a figure may lie. A quiet day varies less than a busy one."""
    pairs = [(each.value, expect(each.at)) for each in readings]
    relative = has_rhythm and all(value * expected >= 0 for value, expected in pairs)
    misses = sorted(abs(v - e) / (abs(e) if relative else 1) for v, e in pairs if e or not relative)
    # The fit runs through as many readings as it has parts, and few readings understate the spread.
    free = misses[8 if has_rhythm else 2 :] or [0]
    reach = _DEVIATIONS * _MAD_TO_DEVIATION * median(free) * (1 + 2 / len(free))
    return lambda expected: reach * (abs(expected) if relative else 1)
