"""Lays out a check's figures over time, for the template to draw as SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dq.history import Point, Summary
from dq.model.results import Status

WIDTH, HEIGHT = 420, 120
LEFT, RIGHT, TOP, BOTTOM = 58, 410, 10, 96


class Mark(NamedTuple):
    x: float
    y: float
    status: Status
    label: str


class Chart(NamedTuple):
    marks: list[Mark]
    bounds: list[str]
    """SVG paths."""
    band: str
    """An SVG path over what lies between two bounds."""
    ticks: list[tuple[float, str]]
    first: str
    last: str

    @property
    def line(self) -> str:
        return " ".join(f"{mark.x},{mark.y}" for mark in self.marks)


def chart(points: Sequence[Point], runs: Sequence[Summary], from_zero: bool) -> Chart | None:
    """`runs` are the oldest first. Each has its own place, so a missed one leaves a gap."""
    by_revision = {point.revision: point for point in points if _is_finite(point.figure)}
    step = (RIGHT - LEFT) / len(runs)
    placed = [
        (round(LEFT + step * (index + 0.5), 1), by_revision[run.revision], run.result.checked_at)
        for index, run in enumerate(runs)
        if run.revision in by_revision
    ]
    if not placed:
        return None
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
            Mark(x, y(p.figure), p.status, f"{at:%Y-%m-%d %H:%M}: {p.figure:,.10g} ({p.status})")
            for x, p, at in placed
        ],
        bounds=[path for path in (bound("low"), bound("high")) if path],
        band="".join(
            f"M{x - step / 2:.1f} {y(low)}h{step:.1f}V{y(high)}h-{step:.1f}z"
            for x, low, high in spans
        ),
        ticks=[(y(figure), _short(figure)) for figure in sorted({low, high})],
        first=f"{runs[0].result.checked_at:%b %d, %H:%M}" if len(runs) > 1 else "",
        last=f"{runs[-1].result.checked_at:%b %d, %H:%M}",
    )


def _is_finite(figure: float | None) -> bool:
    return figure is not None and math.isfinite(figure)


def _short(figure: float) -> str:
    for size, suffix in ((1e15, None), (1e9, "B"), (1e6, "M")):
        if abs(figure) >= size:
            return f"{figure / size:,.4g}{suffix}" if suffix else f"{figure:.1e}"
    return f"{figure:,.0f}" if abs(figure) >= 1000 else f"{figure:.4g}"
