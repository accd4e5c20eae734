"""How often `steady` cries wolf, and how often it catches a halved or doubled day."""

import datetime as dt
import random
from collections.abc import Callable, Iterable, Iterator

from dq.model.baseline import Baseline, Reading

START = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
WEEK = [1.0, 1.1, 1.1, 1.05, 0.9, 0.45, 0.35]
DAYS = 90

Shape = Callable[[dt.datetime, int], float]
SHAPES: dict[str, Shape] = {
    "flat": lambda at, day: 1000,
    "growing by 20 a day": lambda at, day: 1000 + 20 * day,
    "growing by 1% a day": lambda at, day: 1000 * 1.01**day,
    "weekly": lambda at, day: 1000 * WEEK[at.weekday()],
    "weekly and growing": lambda at, day: (1000 + 10 * day) * WEEK[at.weekday()],
    "closed on Sundays": lambda at, day: 1000 * (at.weekday() != 6),
}


def series(shape: Shape, noise: float, seed: int, days: int = DAYS) -> list[Reading]:
    rng = random.Random(seed)
    moments = [START + dt.timedelta(days=seed % 7 + day) for day in range(days)]
    return [
        Reading(at, round(shape(at, day) * rng.gauss(1, noise))) for day, at in enumerate(moments)
    ]


def judged(readings: Iterable[Reading]) -> Iterator[Reading]:
    past: list[Reading] = []
    for each in readings:
        past.append(each._replace(band=Baseline.of(past, each.at).band(unit=1)))
        yield past[-1]


def rates(shape: Shape, noise: float, seeds: Iterable[int]) -> tuple[float, float, float]:
    """False alarms; and faults caught, in the first two weeks and after them."""
    alarms, early, late = [], [], []
    for seed in seeds:
        for day, each in enumerate(judged(series(shape, noise, seed))):
            if each.band:
                alarms.append(bool(each.side))
            if each.band and each.value:
                caught = (each._replace(value=each.value * by).side for by in (0.5, 2))
                (early if day < 14 else late).extend(map(bool, caught))
    return tuple(sum(flags) / len(flags) for flags in (alarms, early, late))


def on_seeded_series(_: str) -> None:
    """50 series of 90 days for each shape and noise"""
    print("| Series | Noise | False alarms | Caught, days 8 to 14 | Caught, later |")
    print("|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        for noise in (0.02, 0.05):
            false, early, late = rates(shape, noise, range(100, 150))
            print(f"| {name} | {noise:.0%} | {false:.2%} | {early:.1%} | {late:.1%} |")
