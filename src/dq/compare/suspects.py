"""Tells a fault in the copy from lag, by how a difference fares when its row is read again."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dq.compare.matching import Difference

Trait = int | str
"""The place of a cell that differs, or else how the row is missing or extra."""


class _Trace(NamedTuple):
    original: int
    copy: int
    """The hashes of the values that were last seen."""
    original_moved: bool = False
    copy_moved: bool = False
    is_fresh: bool = False
    """It was first seen in the last read, so it may be a write on its way."""

    @property
    def is_in_flux(self) -> bool:
        """Then no read can tell: the copy may be right about some moment that none saw."""
        return self.is_fresh or (self.original_moved and self.copy_moved)


class Suspects:
    def __init__(self, differences: Iterable[Difference], key_cells: int) -> None:
        self._key_cells = key_cells
        self._spellings: dict[bytes, set[tuple[bytes, ...]]] = {}
        self._traces = dict(self._traced(differences))
        self.cleared = 0
        self.has_moved = False

    def __len__(self) -> int:
        return len(self._traces)

    @property
    def keys(self) -> list[Sequence[bytes]]:
        """As either side spells them."""
        return [spelling for key in self._traces for spelling in self._spellings[key]]

    @property
    def in_flux(self) -> int:
        """How many rows differ only where both sides keep changing."""
        return sum(all(t.is_in_flux for t in each.values()) for each in self._traces.values())

    def update(self, differences: Iterable[Difference]) -> bool:
        """Takes in a later read. Returns whether the copy got anywhere."""
        before, self._traces, has_advanced = self._traces, {}, False
        for key, now in self._traced(each for each in differences if each.key in before):
            traces = dict(_followed(before[key], now))
            if traces:
                self._traces[key] = traces
            for trait, trace in traces.items():
                self.has_moved |= trace.is_in_flux or trace.original_moved or trace.copy_moved
                is_new = trace.is_fresh or trace.copy != before[key][trait].copy
                has_advanced |= is_new and not (trace.original_moved and trace.copy_moved)
        self.cleared += len(before) - len(self)
        self.has_moved |= len(self) < len(before)
        return has_advanced or len(self) < len(before)

    def confirmed(self, differences: Iterable[Difference]) -> Iterator[Difference]:
        """Of the last read, what has differed all along."""
        for each in differences:
            traces = self._traces.get(each.key, {})
            lasting = {trait for trait, trace in traces.items() if not trace.is_in_flux}
            if changed := [place for place in each.changed if place in lasting]:
                yield each._replace(changed=changed)
            elif str(each) in lasting:
                yield each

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
    before: dict[Trait, _Trace], now: dict[Trait, _Trace]
) -> Iterator[tuple[Trait, _Trace]]:
    """A cell that was equal in an earlier read has been copied well, whatever it is now."""
    was_on_one_side = any(isinstance(trait, str) for trait in before)
    for trait, trace in now.items():
        if (old := before.get(trait)) is None:
            if was_on_one_side or isinstance(trait, str):
                yield trait, trace._replace(is_fresh=True)
        elif trace.copy != old.original or isinstance(trait, str):
            original_moved = old.original_moved or trace.original != old.original
            copy_moved = old.copy_moved or trace.copy != old.copy
            yield trait, _Trace(trace.original, trace.copy, original_moved, copy_moved)
