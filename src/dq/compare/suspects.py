"""Tells a fault in the copy from lag, by how a difference fares when its row is read again."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import inf
from typing import NamedTuple

from dq.compare.matching import Difference

# A flag that is set and cleared all the time may look stuck twice, but hardly so many times.
QUIET_READS = 6

Trait = int | str
"""The place of a cell that differs, or else how the row is missing or extra."""


class _Trace(NamedTuple):
    original: int
    copy: int
    """The hashes of the values that were last seen."""
    former: tuple[tuple[int, float], ...] = ()
    """The original's earlier ones, each with when it was found replaced."""
    original_moved_at: float = -inf
    copy_moved_at: float = -inf
    has_followed: bool = False
    """The copy was seen to take a value that the original had had within the lag."""

    def then(self, later: "_Trace", at: float, lag: float) -> "_Trace":
        trace = self
        if later.original != self.original:
            former = (*self.former, (self.original, at))
            trace = trace._replace(original=later.original, former=former, original_moved_at=at)
        if later.copy != self.copy:
            follows = any(
                value == later.copy and at - until <= lag for value, until in trace.former
            )
            has_followed = self.has_followed or follows
            trace = trace._replace(copy=later.copy, copy_moved_at=at, has_followed=has_followed)
        return trace


class Suspects:
    def __init__(self, differences: Iterable[Difference], key_cells: int, lag: float) -> None:
        self._key_cells, self._lag = key_cells, lag
        self._spellings: dict[bytes, set[tuple[bytes, ...]]] = {}
        self._traces = dict(self._traced(differences))
        self._reads = deque([-inf], maxlen=QUIET_READS + 1)
        self.cleared = 0

    def __len__(self) -> int:
        return len(self._traces)

    @property
    def keys(self) -> list[Sequence[bytes]]:
        """As either side spells them."""
        return [spelling for key in self._traces for spelling in self._spellings[key]]

    @property
    def has_moved(self) -> bool:
        return bool(self.cleared) or any(
            max(trace.original_moved_at, trace.copy_moved_at) > -inf for trace in self._each()
        )

    @property
    def has_original_just_moved(self) -> bool:
        return any(trace.original_moved_at == self._reads[-1] for trace in self._each())

    @property
    def are_in_flux(self) -> bool:
        return any(map(self._is_in_flux, self._each()))

    @property
    def unjudged(self) -> int:
        """How many rows have a cell that keeps changing, and was never seen to agree."""
        return sum(
            any(self._is_in_flux(trace) and not trace.has_followed for trace in traces.values())
            for traces in self._traces.values()
        )

    def update(self, differences: Iterable[Difference], at: float) -> bool:
        """Takes in a later read. Returns whether the copy got anywhere."""
        before, self._traces = self._traces, {}
        self._reads.append(at)
        for key, now in self._traced(each for each in differences if each.key in before):
            if traces := dict(_followed(before[key], now, at, self._lag)):
                self._traces[key] = traces
        self.cleared += len(before) - len(self)
        return len(self) < len(before) or any(trace.copy_moved_at == at for trace in self._each())

    def confirmed(self, differences: Iterable[Difference]) -> Iterator[Difference]:
        """Of the last read, what has differed all along."""
        for each in differences:
            traces = self._traces.get(each.key, {})
            lasting = {trait for trait, trace in traces.items() if not self._is_in_flux(trace)}
            if changed := [place for place in each.changed if place in lasting]:
                yield each._replace(changed=changed)
            elif str(each) in lasting:
                yield each

    def _each(self) -> Iterator[_Trace]:
        return (trace for traces in self._traces.values() for trace in traces.values())

    def _is_in_flux(self, trace: _Trace) -> bool:
        """Both sides were written lately, so the copy may be right about a moment that none saw."""
        lately = min(self._reads[0], self._reads[-1] - self._lag)
        return min(trace.original_moved_at, trace.copy_moved_at) > lately

    def _traced(
        self, differences: Iterable[Difference]
    ) -> Iterator[tuple[bytes, dict[Trait, _Trace]]]:
        for key, group in groupby(differences, lambda each: each.key):
            traces: dict[Trait, _Trace] = {}
            for each in group:
                rows = [row for row in (each.original, each.copy) if row]
                spellings = (tuple(row[: self._key_cells]) for row in rows)
                self._spellings.setdefault(key, set()).update(spellings)
                for place in each.changed:
                    traces[place] = _Trace(hash(rows[0][place]), hash(rows[1][place]))
                if not each.changed:
                    traces[str(each)] = _Trace(0, 0)
            yield key, traces


def _followed(
    before: dict[Trait, _Trace], now: dict[Trait, _Trace], at: float, lag: float
) -> Iterator[tuple[Trait, _Trace]]:
    """A cell that was equal in an earlier read has been copied well, whatever it is now."""
    was_on_one_side = any(isinstance(trait, str) for trait in before)
    for trait, trace in now.items():
        if old := before.get(trait):
            yield trait, old.then(trace, at, lag)
        elif was_on_one_side or isinstance(trait, str):
            # It may be a write on its way.
            yield trait, trace._replace(original_moved_at=at, copy_moved_at=at)
