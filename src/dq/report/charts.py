"""Lays out a check's figures over time, for the template to draw as SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dq.history import Point, Summary
from dq.model import wording
from dq.model.results import Status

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
    figures = [n for _, p, _ in placed for n in (p.figure, p.low, p.high) if n is not None]
    figures = [*filter(_is_finite, figures), *([0, 1] if from_zero else [])]
    low, high = min(figures), max(figures)

    def y(figure: float | None) -> float:
        share = ((figure or 0) - low) / (high - low) if high > low else 0.5
        return round(BOTTOM - share * (BOTTOM - TOP), 1)

    def bound(side: str) -> str:
        levels = ((x, getattr(point, side)) for x, point, _ in placed)
        return "".join(f"M{x - step / 2:.1f} {y(n)}h{step:.1f}" for x, n in levels if _is_finite(n))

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
    for size, suffix in ((1e9, "B"), (1e6, "M")):
        if size <= abs(figure) < size * 1000 and digits < 7:
            return f"{figure / size:,.{digits}g}{suffix}"
    return f"{figure:,.{max(digits, 6) if 1e4 <= abs(figure) < 1e6 else digits}g}"
