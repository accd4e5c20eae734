"""What a figure's own history says that it should be now."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, takewhile
from statistics import median
from typing import NamedTuple, Self

RUNS_TO_LEARN = 7
_RUNS_TO_COMPARE = 2
# Short of ten, so that a tenfold change is caught through some noise.
_FOLD_WHILE_LEARNING = 8
_DAYS_FOR_RHYTHM = 14
DAYS_KEPT = 56

_MAD_TO_DEVIATION = 1.4826
_DEVIATIONS = 4
_NARROWEST = 0.05
_NOISIEST, _COLLAPSE = 30, 4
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


class Change(NamedTuple):
    """From one level of a figure to another."""

    times: float = 1
    plus: float = 0
    of_weekday: bool = False
    """Only its day of the week has changed, to the level of that day's last outliers."""


class NewLevel(NamedTuple):
    """A change that someone has accepted."""

    at: dt.datetime
    change: Change


class Baseline(NamedTuple):
    """The readings by which a figure taken `at` some moment is judged, the oldest first.

    No outlier is among them, however long it lasts, so a fault never becomes usual.
    """

    at: dt.datetime
    readings: list[Reading]
    alike: list[Reading]
    """Until a rhythm is known, being like these will do too."""
    held: Band | None = None
    """Once outliers have pushed most readings out, the bands that they missed go on."""
    outliers: Sequence[Reading] = ()
    """Of the last few days."""

    @classmethod
    def of(cls, past: Sequence[Reading], at: dt.datetime, levels: Sequence[NewLevel] = ()) -> Self:
        for level in levels:
            past = _moved(past, level)
        days = _by_day(past)
        earlier = [day for date, day in days.items() if date != at.date()]
        if len(earlier) < RUNS_TO_LEARN:
            return cls(at, _usual(past), _yesterday(days, at))
        # Each day now gives one reading, and today none.
        daily = [_nearest(day, at) for day in earlier[-DAYS_KEPT:]]
        readings = _usual(daily)
        outliers = [each for each in daily[-RUNS_TO_LEARN:] if each.side]
        if len(readings) < len(daily) / 2 and (daily[-1].side or not _has_rhythm(readings)):
            return cls(at, readings, [], _continued(daily, at), outliers)
        # Of two such days, either may have been a spike.
        alike = [each for each in readings if each.at.weekday() == at.weekday()]
        alike = [] if alike[2:] else [each for each in alike if at - each.at < 15 * _DAY]
        return cls(at, readings, alike, None, outliers)

    @property
    def is_settled(self) -> bool:
        """Whether it knows the week's rhythm, and has not been away for longer than it has run."""
        return _has_rhythm(self.readings) and self.at <= _horizon(self.readings)

    def band(self, unit: float = 0) -> Band | None:
        """None while it is still learning. `unit` is what one row adds to the figure."""
        if self.held or len(self.readings) < RUNS_TO_LEARN:
            return self.held
        expect = _fit(self.readings)
        reach = _reach(self.readings, expect)
        expected = [expect(self.at)]
        if self.at > _horizon(self.readings):
            expected.append(_fit(self.readings, grows_until=self.at)(self.at))
        for like in self.alike:
            expected.append(like.value + expected[0] - expect(like.at))
            if not _has_rhythm(self.readings):
                expected.append(like.value)
        spans = [(each, max(reach(each), _NARROWEST * abs(each), 2 * unit)) for each in expected]
        low, high = min(e - width for e, width in spans), max(e + width for e, width in spans)
        # However noisy, a figure that has kept well away from zero may not collapse.
        values = self.on_like_days
        if min(values) > max(_FOLD_WHILE_LEARNING * unit, max(values) / _NOISIEST):
            low = max(low, min(*values, *expected) / _COLLAPSE)
        return Band(low, high)

    @property
    def on_like_days(self) -> list[float]:
        """Its values, but for days of the week that are far quieter than this one."""
        by_weekday = defaultdict(list)
        for each in self.readings:
            by_weekday[each.at.weekday()].append(each.value)
        own = max(median(by_weekday.get(self.at.weekday(), [0])), 0)
        quiet = {
            day for day, its in by_weekday.items() if its[1:] and 0 <= max(its) < own / _COLLAPSE
        }
        return [each.value for each in self.readings if each.at.weekday() not in quiet]

    @property
    def expected(self) -> float:
        """It takes a reading."""
        if len(self.readings) < RUNS_TO_LEARN:
            return median(each.value for each in self.readings)
        return _fit(self.readings)(self.at)

    def rough_band(self, figure: float, unit: float = 0) -> Band | None:
        """While it learns, a figure of either sign must be about as large as the others."""
        sizes = [abs(each.value) for each in self.readings]
        if len(sizes) < _RUNS_TO_COMPARE or not (largest := max(*sizes, unit)):
            return None
        # A few rows may well become none.
        low = min(sizes) / _FOLD_WHILE_LEARNING if min(sizes) > _FOLD_WHILE_LEARNING * unit else 0
        high = largest * _FOLD_WHILE_LEARNING
        return Band(low, high) if figure >= 0 else Band(-high, -low)

    def change_to(self, figure: float, band: Band) -> Change:
        """What would make this figure usual. Earlier outliers like it even out its noise."""
        if not self.readings:
            return Change()
        days_ago = {(self.at.date() - each.at.date()).days for each in self.outliers}
        if 7 in days_ago and 1 not in days_ago:
            return Change(of_weekday=True)
        is_learned = len(self.readings) >= RUNS_TO_LEARN
        expect = _fit(self.readings) if is_learned else lambda _: self.readings[-1].value
        usual, reach = expect(self.at), (band.high - band.low) / 2
        pairs = [(figure, usual), *((each.value, expect(each.at)) for each in self.outliers)]
        # A ratio says little of a figure that may be zero.
        if band.low * band.high > 0 and usual and figure / usual >= 0:
            ratios = [value / expected for value, expected in pairs if expected]
            return Change(times=_typical(ratios, abs(ratios[0] * reach / usual)))
        return Change(plus=_typical([value - expected for value, expected in pairs], reach))


def _typical(changes: list[float], reach: float) -> float:
    """Of those so near the first that it stays well within its band."""
    return median(each for each in changes if abs(each - changes[0]) <= reach * 0.8)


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


def _usual(past: Sequence[Reading]) -> list[Reading]:
    return [each for each in past if not each.side][-DAYS_KEPT:]


def _continued(daily: list[Reading], at: dt.datetime) -> Band:
    """The band of a week ago, moved as far as bands have in a week, unless that is noise."""
    bands = {(at.date() - each.at.date()).days: each.band for each in daily if each.band}
    if 7 not in bands:
        return bands[min(bands)]
    last = bands[7]
    weeks = [
        (sum(band) - sum(bands[ago + 7])) / 2 for ago, band in bands.items() if ago + 7 in bands
    ]
    growth = median(weeks or [0])
    growth = growth if abs(growth) > (last.high - last.low) / 8 else 0
    return Band(last.low + growth, last.high + growth)


def _yesterday(days: dict[dt.date, list[Reading]], at: dt.datetime) -> list[Reading]:
    """Its reading at this hour. Only on the first day may an outlier show the day's rhythm."""
    readings = days.get((at - _DAY).date())
    if not readings or readings[-1].at - readings[0].at <= _DAY / 2:
        return []
    then, first = _nearest(readings, at), days[min(days)][0]
    return [then] if not then.side or then.at - first.at < _DAY else []


def _moved(past: Sequence[Reading], level: NewLevel) -> list[Reading]:
    times, plus, of_weekday = level.change
    if of_weekday:
        earlier = (each for each in past if each.at.date() < level.at.date())
        its = [each for each in earlier if each.at.weekday() == level.at.weekday()]
        adopted = [Reading(e.at, e.value) for e in takewhile(lambda e: e.side, reversed(its))]
        others = (each for each in past if each not in its)
        return sorted([*others, *adopted], key=lambda e: e.at) if adopted else list(past)
    before = (each for each in past if each.at <= level.at and not each.side)
    moved = [Reading(each.at, each.value * times + plus) for each in before]
    return moved + [each for each in past if each.at > level.at]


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
