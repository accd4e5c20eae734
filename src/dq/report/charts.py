"""Lays out figures over time, for the template to draw as SVG."""

import datetime as dt
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from dq.history import Point, Summary
from dq.history.trends import PERIOD, Tally, Trend
from dq.model import wording
from dq.model.results import Status, Unusual, now

WIDTH, HEIGHT = 420, 120
LEFT, RIGHT, TOP, BOTTOM = 58, 410, 10, 96


class Dot(NamedTuple):
    x: float
    y: float
    status: Status
    when: str
    value: str


class Chart(NamedTuple):
    marks: list[Dot]
    bounds: list[str]
    """SVG paths."""
    band: str
    """An SVG path over what lies between two bounds."""
    ticks: list[tuple[float, str]]
    first: str
    last: str

    @property
    def overhang(self) -> int:
        """The room that long labels need, left of the drawing."""
        return max(0, 7 * max(len(label) for _, label in self.ticks) + 6 - LEFT)

    @property
    def line(self) -> str:
        return " ".join(f"{mark.x},{mark.y}" for mark in self.marks)


def chart(points: Sequence[Point], runs: Sequence[Summary], from_zero: bool) -> Chart | None:
    """`runs` are the oldest first. Each has its own place, so a missed one leaves a gap."""
    by_revision = {point.revision: point for point in points if _is_finite(point.figure)}
    if not by_revision:
        return None
    step = (RIGHT - LEFT) / len(runs)
    placed = [
        (round(LEFT + step * (index + 0.5), 1), by_revision[run.revision], run.result)
        for index, run in enumerate(runs)
        if run.revision in by_revision
    ]
    # Only the latest bounds set the scale: those of a check that was learning are far apart.
    latest = placed[-1][1]
    figures = [
        n for n in (*(p.figure for _, p, _ in placed), latest.low, latest.high) if n is not None
    ]
    figures = [*filter(_is_finite, figures), *([0, 1] if from_zero else [])]
    low, high = min(figures), max(figures)

    def y(figure: float | None) -> float:
        share = ((figure or 0) - low) / (high - low) if high > low else 0.5
        return round(BOTTOM - min(max(share, 0), 1) * (BOTTOM - TOP), 1)

    def bound(side: str) -> str:
        levels = ((x, getattr(point, side)) for x, point, _ in placed)
        in_sight = ((x, n) for x, n in levels if _is_finite(n) and low <= n <= high)
        return "".join(f"M{x - step / 2:.1f} {y(n)}h{step:.1f}" for x, n in in_sight)

    spans = [(x, p.low, p.high) for x, p, _ in placed if _is_finite(p.low) and _is_finite(p.high)]
    return Chart(
        marks=[
            Dot(x, y(p.figure), p.status, wording.when(result), wording.figure(p.figure))
            for x, p, result in placed
        ],
        bounds=[path for path in (bound("low"), bound("high")) if path],
        band="".join(
            f"M{x - step / 2:.1f} {y(low)}h{step:.1f}V{y(high)}h-{step:.1f}z"
            for x, low, high in spans
        ),
        ticks=[(y(figure), label) for figure, label in _labels(low, high).items()],
        first=wording.when(runs[0].result) if len(runs) > 1 else "",
        last=wording.when(runs[-1].result),
    )


def by_day(trend: Trend) -> Chart | None:
    """The share of checks that passed, on each day of two periods. It never starts above 90%."""
    days = [now().date() - dt.timedelta(days=ago) for ago in reversed(range(2 * PERIOD))]
    if not trend.days:
        return None
    days = days[min(days.index(min(trend.days)), PERIOD) :]
    low = min(0.9, *(math.floor((each.share or 0) * 10) / 10 for each in trend.days.values()))
    step = (RIGHT - LEFT) / len(days)
    marks = [
        Dot(
            round(LEFT + step * (index + 0.5), 1),
            round(BOTTOM - ((tally.share or 0) - low) / (1 - low) * (BOTTOM - TOP), 1),
            Status.PASS if tally.passed == tally.checked else Status.FAIL,
            str(day),
            f"{percent(tally)}, {tally.passed:,} of {tally.checked:,}",
        )
        for index, day in enumerate(days)
        if (tally := trend.days.get(day))
    ]
    return Chart(
        marks, [], "", [(TOP, "100%"), (BOTTOM, f"{low:.0%}")], str(days[0]), str(days[-1])
    )


def by_period(unusual: Unusual) -> Chart:
    """The periods that `usual` compared, over the band of what is usual."""
    known = [(n, point) for n, point in enumerate(unusual.points) if point is not None]
    figures = [0, *unusual.bounds, *(point for _, point in known)]
    low, high, step = min(figures), max(figures), (RIGHT - LEFT) / len(unusual.points)
    (first, last), latest = unusual.days, len(unusual.points) - 1
    broken = Status.FAIL if unusual.is_gross else Status.WARN

    def y(figure: float) -> float:
        return round(BOTTOM - (figure - low) / (high - low or 1) * (BOTTOM - TOP), 1)

    marks = [
        Dot(
            round(LEFT + step * (n + 0.5), 1),
            y(point),
            broken if n == latest else Status.PASS,
            str(first + (last - first) * n / latest),
            wording.figure(point),
        )
        for n, point in known
    ]
    bottom, top = map(y, unusual.bounds)
    return Chart(
        marks,
        bounds=[f"M{LEFT} {each}H{RIGHT}" for each in (bottom, top)],
        band=f"M{LEFT} {bottom}H{RIGHT}V{top}H{LEFT}z",
        ticks=[(y(figure), label) for figure, label in _labels(low, high).items()],
        first=str(first),
        last=str(last),
    )


def percent(tally: Tally) -> str:
    """Rounded down, so that only a clean record reads 100%."""
    return f"{tally.passed * 1000 // tally.checked / 10:g}%" if tally.checked else "–"  # noqa: RUF001


def _is_finite(figure: float | None) -> bool:
    return figure is not None and math.isfinite(figure)


def _labels(*figures: float) -> dict[float, str]:
    """With as few digits as tell them apart."""
    for digits in range(4, 18):
        labels = {figure: _short(figure, digits) for figure in figures}
        if len(set(labels.values())) == len(labels):
            break
    return labels


def _short(figure: float, digits: int) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(figure) < size * 1000 and digits < 7:
            return f"{figure / size:,.{digits}g}{suffix}"
    digits = max(digits, 6) if 1e4 <= abs(figure) < 1e6 else digits
    return wording.figure(Decimal(f"{figure:.{digits}g}"))
