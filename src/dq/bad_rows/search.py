"""Finds the condition, or pair of them, that best tells bad rows from good ones.

Each candidate gets Fisher's exact test, with a weighted Bonferroni correction: the chance of a
false cause is split among all that could have been chosen, and simple ones get most of it. What
is left of the evidence after that also ranks them, so a second condition has to earn its place.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import log
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

FALSE_CAUSES = 0.02
"""At most this share of searches finds a cause in rows that went bad at random."""
_MAX_CAUSES = 3
_MAX_ENDS = 100
_FIRST_HALVES = 8
# A cause is worth telling if its rows are so many times as likely to be bad as the others.
_LEAST_RISK = 2
_NULL = 0

Rows = NDArray[np.bool_]
Counts = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Feature:
    """A column of the sample."""

    name: str
    values: list[Any]
    """None, and then each value once, in order."""
    codes: Counts
    """For each row, its value's place in `values`."""
    is_ordered: bool
    weight: float = 1
    """Below 1 for a column that says less than another which picks the same rows."""

    @classmethod
    def of(cls, name: str, cells: Sequence[Any], is_ordered: bool, weight: float = 1) -> Self:
        values = [None, *sorted(set(cells) - {None}, key=None if is_ordered else repr)]
        places = {value: place for place, value in enumerate(values)}
        return cls(name, values, np.array([places[cell] for cell in cells]), is_ordered, weight)


class Condition(NamedTuple):
    """The feature's code is from `low` to `high`."""

    feature: Feature
    low: int
    high: int
    cost: float
    """The logarithm of how many ways the chance of a false cause is split, to give it its part."""

    @property
    def rows(self) -> Rows:
        return (self.feature.codes >= self.low) & (self.feature.codes <= self.high)


class Cause(NamedTuple):
    conditions: tuple[Condition, ...]
    score: float
    """Minus the logarithm of its corrected p-value."""
    bad: int
    good: int
    """How many of the rows that were searched meet it."""

    @property
    def rows(self) -> Rows:
        return self.conditions[0].rows & self.conditions[-1].rows


def causes(features: Sequence[Feature], is_bad: Rows) -> Iterator[Cause]:
    """The best first. Each later one is of the rows that those before it leave."""
    left = np.ones_like(is_bad)
    for _ in range(_MAX_CAUSES):
        cause = _Search(features, is_bad & left, ~is_bad & left).best()
        if not cause or cause.score < -log(FALSE_CAUSES):
            return
        yield cause
        left &= ~cause.rows


@dataclass
class _Search:
    features: Sequence[Feature]
    bad: Rows
    good: Rows
    _log_factorial: NDArray[np.float64] = field(init=False)

    def __post_init__(self) -> None:
        self._log_factorial = np.log(np.arange(len(self.bad) + 1).clip(1)).cumsum()

    def best(self) -> Cause | None:
        singles = _ranked(found for each in self.features for found in self._narrowed(each))
        pairs = []
        for single in singles[:_FIRST_HALVES]:
            (first,) = single.conditions
            others = (each for each in self.features if each is not first.feature)
            for pair in _ranked(p for each in others for p in self._narrowed(each, first))[:2]:
                # The first half was chosen alone, and may fit better now.
                pairs += [pair, *self._narrowed(first.feature, pair.conditions[1])]
        return next(iter(_ranked(iter([*singles, *pairs]))), None)

    def _narrowed(self, feature: Feature, *given: Condition) -> Iterator[Cause]:
        """The best condition of each form on the feature, together with any that is given."""
        within = given[0].rows if given else True
        bad, good = (
            np.bincount(feature.codes[rows & within], minlength=len(feature.values))
            for rows in (self.bad, self.good)
        )
        bad_below, good_below = (np.append(0, counts.cumsum()) for counts in (bad, good))
        forms = _forms(feature, bad, good)
        for low, high, choices in forms:
            if not len(low):
                continue
            hits, misses = (below[high + 1] - below[low] for below in (bad_below, good_below))
            evidence = self._evidence(hits, misses)
            if evidence[n := evidence.argmax()] > 0:
                cost = log(len(self.features) * len(forms) * choices / feature.weight)
                conditions = (*given, Condition(feature, int(low[n]), int(high[n]), cost))
                # Single conditions get one half of the chance, and pairs the other.
                score = evidence[n] - log(2) - sum(each.cost for each in conditions)
                yield Cause(conditions, float(score), int(hits[n]), int(misses[n]))

    def _evidence(self, hits: Counts, misses: Counts) -> NDArray[np.float64]:
        """Minus the logarithm of a close upper bound on the one-sided p-value."""

        def ways(of: Any, chosen: Any) -> Any:
            factorial = self._log_factorial
            return factorial[of] - factorial[chosen] - factorial[of - chosen]

        bad, good = self.bad.sum(), self.good.sum()
        met = hits + misses
        stands_out = hits * (bad + good - met) > _LEAST_RISK * (bad - hits) * met
        exactly = ways(bad, hits) + ways(good, misses) - ways(bad + good, met)
        # Each further term of the tail is at most this share of the one before.
        ratio = (bad - hits) * misses / ((hits + 1) * (good - misses + 1))
        return np.where(stands_out, np.log1p(-ratio * stands_out) - exactly, 0)


def _forms(feature: Feature, bad: Counts, good: Counts) -> list[tuple[Counts, Counts, int]]:
    """For each form of condition, the ends that are worth trying, and how many it has in all."""
    last = len(feature.values) - 1
    seen = np.flatnonzero(bad)
    # One value, which may be NULL, or else any but NULL.
    forms = [(np.append(seen, _NULL + 1), np.append(seen, last), last + 2)]
    seen = seen[seen != _NULL]
    if feature.is_ordered and last > 2:
        # A range that could take in the next bad value at no price is not the best.
        good_up_to = good.cumsum()
        is_gap = good_up_to[seen[1:]] > good_up_to[seen[:-1] - 1]
        lows = _thinned(np.append(seen[:1], seen[1:][is_gap]))
        highs = _thinned(np.append(seen[:-1][is_gap], seen[-1:]))
        open_low = np.append(lows, np.full_like(highs, _NULL + 1))
        open_high = np.append(np.full_like(lows, last), highs)
        low, high = np.nonzero(lows[:, None] < highs)
        forms += [(open_low, open_high, 2 * last), (lows[low], highs[high], last * (last - 1) // 2)]
    return forms


def _thinned(ends: Counts) -> Counts:
    return ends[np.linspace(0, len(ends) - 1, min(len(ends), _MAX_ENDS), dtype=int)]


def _ranked(found: Iterator[Cause]) -> list[Cause]:
    return sorted(found, key=lambda cause: -cause.score)
