"""What a figure's own history says that it should be now."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple, Self

RUNS_TO_LEARN = 7
_RUNS_TO_COMPARE = 2
# Short of ten, so that a tenfold change is caught through some noise.
_FOLD_WHILE_LEARNING = 8
_DAYS_FOR_RHYTHM = 14
_DAYS_TO_SETTLE = 5
DAYS_KEPT = 56

_MAD_TO_DEVIATION = 1.4826
_DEVIATIONS = 4
_NARROWEST = 0.05
_DAY = dt.timedelta(days=1)

Forecast = Callable[[dt.datetime], float]


class Band(NamedTuple):
    low: float
    high: float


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
    """The readings by which a figure taken `at` some moment is judged, the oldest first."""

    at: dt.datetime
    readings: list[Reading]
    alike: list[Reading]
    """Until a rhythm is known, being like these will do too."""

    @classmethod
    def of(cls, past: Sequence[Reading], at: dt.datetime) -> Self:
        earlier = [day for date, day in _by_day(past).items() if date != at.date()]
        if len(earlier) < RUNS_TO_LEARN:
            yesterday = _by_day(past).get((at - _DAY).date())
            all_day = yesterday and yesterday[-1].at - yesterday[0].at > _DAY / 2
            return cls(
                at, _settled(past), [_nearest(yesterday, at)] if yesterday and all_day else []
            )
        # Each day now gives one reading, and today none.
        readings = _settled([_nearest(day, at) for day in earlier[-DAYS_KEPT:]])
        week_ago = _by_day(readings).get((at - 7 * _DAY).date(), [])
        return cls(at, readings, [] if _has_rhythm(readings) else week_ago)

    @property
    def is_settled(self) -> bool:
        """Whether it knows the week's rhythm, and has not been away for longer than it has run."""
        return _has_rhythm(self.readings) and self.at <= _horizon(self.readings)

    def band(self, unit: float = 0) -> Band | None:
        """None while it is still learning. `unit` is what one row adds to the figure."""
        if len(self.readings) < RUNS_TO_LEARN:
            return None
        expect = _fit(self.readings)
        reach = _reach(self.readings, expect)
        expected = [expect(self.at)]
        if self.at > _horizon(self.readings):
            expected.append(_fit(self.readings, grows_until=self.at)(self.at))
        for like in self.alike:
            expected += [like.value, like.value + expected[0] - expect(like.at)]
        spans = [(each, max(reach(each), _NARROWEST * abs(each), 2 * unit)) for each in expected]
        return Band(min(e - width for e, width in spans), max(e + width for e, width in spans))

    def rough_band(self, figure: float, unit: float = 0) -> Band | None:
        """While it learns, a figure of either sign must be about as large as the others."""
        sizes = [abs(each.value) for each in self.readings]
        if len(sizes) < _RUNS_TO_COMPARE or not (largest := max(*sizes, unit)):
            return None
        # A few rows may well become none.
        low = min(sizes) / _FOLD_WHILE_LEARNING if min(sizes) > _FOLD_WHILE_LEARNING * unit else 0
        high = largest * _FOLD_WHILE_LEARNING
        return Band(low, high) if figure >= 0 else Band(-high, -low)


def _horizon(readings: list[Reading]) -> dt.datetime:
    """Until when their growth is trusted. That of an afternoon says little of the day after."""
    first, last = min(each.at for each in readings), max(each.at for each in readings)
    return last + (last - first)


def _by_day(readings: Sequence[Reading]) -> dict[dt.date, list[Reading]]:
    days = defaultdict(list)
    for each in readings:
        days[each.at.date()].append(each)
    return days


def _nearest(day: list[Reading], at: dt.datetime) -> Reading:
    """The one nearest in time of day."""
    then = dt.datetime.combine(day[0].at.date(), at.timetz())
    return min(reversed(day), key=lambda each: abs(each.at - then))


def _has_rhythm(readings: list[Reading]) -> bool:
    return len(_by_day(readings)) >= _DAYS_FOR_RHYTHM


def _settled(past: Sequence[Reading]) -> list[Reading]:
    """Leaves outliers out, until days of them show a new level; then moves the rest to it."""
    kept: list[Reading] = []
    row: list[Reading] = []
    for each in past:
        if row and row[-1].side != each.side:
            row = []
        (row if each.side else kept).append(each)
        if row and len({outlier.at.date() for outlier in row}) == _DAYS_TO_SETTLE:
            kept, row = [*_moved(kept[-DAYS_KEPT:], row), *row], []
    return kept[-DAYS_KEPT:]


def _moved(old: list[Reading], new: list[Reading]) -> list[Reading]:
    if not old:
        return []
    expect = _fit(old)
    pairs = [(each.value, expect(each.at)) for each in new]
    if all(expected and value / expected >= 0 for value, expected in pairs):
        ratio = median(value / expected for value, expected in pairs)
        return [Reading(each.at, each.value * ratio) for each in old]
    shift = median(value - expected for value, expected in pairs)
    return [Reading(each.at, each.value + shift) for each in old]


def _fit(readings: list[Reading], grows_until: dt.datetime | None = None) -> Forecast:
    """A straight line, times a factor for the day of the week."""
    has_rhythm = _has_rhythm(readings)
    until = grows_until or _horizon(readings)
    line = _line(readings, until, by_weekday=has_rhythm)
    if not has_rhythm or not all(line(each.at) * line(readings[0].at) > 0 for each in readings):
        return line
    for _ in range(2):
        ratios = defaultdict(list)
        for each in readings:
            ratios[each.at.weekday()].append(each.value / (line(each.at) or 1))
        factors = {weekday: median(its) for weekday, its in ratios.items()}
        level = [Reading(r.at, r.value / f) for r in readings if (f := factors[r.at.weekday()])]
        line = _line(level or readings, until, by_weekday=False)
    return lambda at: line(at) * factors.get(at.weekday(), 1)


def _line(readings: list[Reading], until: dt.datetime, by_weekday: bool) -> Forecast:
    """Theil and Sen's line, whose slope is the median of those between pairs of readings."""
    start = min(each.at for each in readings)
    points = [((r.at - start) / _DAY, r.value, by_weekday and r.at.weekday()) for r in readings]
    slopes = [
        (y2 - y1) / (x2 - x1)
        for (x1, y1, day1), (x2, y2, day2) in combinations(points, 2)
        if x1 != x2 and day1 == day2
    ]
    slope = median(slopes or [0])
    level = median(y - slope * x for x, y, _ in points)
    return lambda at: level + slope * ((min(at, until) - start) / _DAY)


def _reach(readings: list[Reading], expect: Forecast) -> Callable[[float], float]:
    """How far from an expected value a figure may lie. A quiet day varies less than a busy one."""
    has_rhythm = _has_rhythm(readings)
    pairs = [(each.value, expect(each.at)) for each in readings]
    relative = has_rhythm and all(value * expected >= 0 for value, expected in pairs)
    misses = sorted(abs(v - e) / (abs(e) if relative else 1) for v, e in pairs if e or not relative)
    # The fit runs through as many readings as it has parts, and few readings understate the spread.
    free = misses[8 if has_rhythm else 2 :] or [0]
    reach = _DEVIATIONS * _MAD_TO_DEVIATION * median(free) * (1 + 2 / len(free))
    return lambda expected: reach * (abs(expected) if relative else 1)
