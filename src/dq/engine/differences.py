"""A comparison's differences as a check's bad rows."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from dq.checks.base.collecting import Collected
from dq.checks.base.finding import DifferenceCounts, Finding, OtherRows
from dq.checks.base.identity import Identity, RowTracker, Wanted
from dq.compare import Change, Comparison, Difference, Mismatch, Pair
from dq.db.row_encoding import BETWEEN
from dq.engine.evidence import Evidenced, weighed
from dq.model.cells import plain
from dq.model.results import Origin, Samples
from dq.model.row_ids import KIND, MAX_REMEMBERED, OF_TABLE, Judged, KnownRows
from dq.model.wording import counted, listed
from dq.privacy.policy import in_source
from dq.privacy.redacted import RedactedRows
from dq.privacy.redaction import redact_rows

# Two long texts are shown from a little before where they part.
_SHARED_START = 30
# For signs of rounding. No number or time is longer.
_CHANGES_STUDIED, _LONGEST = 100, 100
_LONG_ROW = 2**16


class _Shown(NamedTuple):
    start: list[Any]
    """Its key, and how it differs."""
    changes: dict[int, list[Any]]
    """By its place, both values of each cell that differs."""


@dataclass(frozen=True)
class Differences:
    comparison: Comparison
    memory: KnownRows

    def judged(self, passes: Callable[[int, int], bool]) -> Evidenced:
        """`passes` takes the numbers of bad rows and of all rows."""
        collected, kinds, unfit = Collected(self._tracker()), Counter[Mismatch](), Counter[str]()
        places, changes = Counter[int](), defaultdict[int, list[Change]](list)
        for count, each in enumerate(self.comparison.differences()):
            kinds[each.kind] += 1
            for place in each.changed:
                places[place] += 1
                if places[place] <= _CHANGES_STUDIED and each.original and each.copy:
                    changes[place].append(
                        (each.original[place][:_LONGEST], each.copy[place][:_LONGEST])
                    )
            if each.unfit:
                unfit[f"a {each.unfit} in {self._sides[each.kind is Mismatch.EXTRA]}"] += 1
            if count < MAX_REMEMBERED:
                collected.add(self._key(each), self._sample(each), self._judged(each))
        bad, rows = kinds.total(), self.comparison.row_counts[0]
        checked = rows + kinds[Mismatch.EXTRA]
        columns = {self._pairs[place].name: count for place, count in places.most_common()}
        counts = kinds[Mismatch.MISSING], kinds[Mismatch.EXTRA], kinds[Mismatch.CHANGED]
        differing = OtherRows(
            bad,
            checked,
            lambda bad: passes(bad, checked),
            collected=collected,
            as_samples=self._samples,
            differences=DifferenceCounts(*counts, columns),
        )
        finding = Finding(passes(bad, checked), differing, row_count=rows)
        for side, names in zip(self._sides, self.comparison.columns.unpaired, strict=True):
            if names:
                finding = finding.failing(
                    f"only {side} has {listed(names)}, which `ignore` can leave out"
                )
        notes = [f"{counted(count, 'row')} with {what}" for what, count in unfit.items()]
        finding = finding.noting(
            *notes, *self._likely_causes(kinds, changes), *self.comparison.notes
        )
        if not checked:
            finding = replace(
                finding, saw_nothing=finding.note or "neither table has a row to compare"
            )
        found = weighed(finding, collected, self.memory, differing.as_samples, is_filtered=True)
        return _with_unjudged(found, self.comparison.unjudged)

    def export(self, wanted: Wanted) -> RedactedRows:
        """A line for each row, with whole cells."""
        key = self._identifying
        others = list(enumerate(self._pairs))[len(key) :]

        def line(each: Difference) -> list[Any]:
            changed = ", ".join(self._pairs[place].name for place in each.changed)
            cells = [*self._key(each), str(each), changed or None]
            for n, pair in others:
                sides = (each.original, each.copy)
                cells += (pair.shown(row[n], whole=True) if row else None for row in sides)
            return cells

        policy = self.comparison.policy
        origins = {name: policy.origins(name) + each for name, each in self._origins.items()}
        columns = [(pair.name, origins[pair.name]) for pair in key]
        columns += [("difference", []), ("changed columns", [])]
        columns += ((f"{p.name} in {s}", origins[p.name]) for _, p in others for s in self._sides)
        return redact_rows(columns, map(line, self._wanted(wanted)), policy)

    def _wanted(self, wanted: Wanted) -> Iterator[Difference]:
        every, tracker = self.comparison.differences, self._tracker()
        skips_accepted = not wanted.accepted and (self.memory.accepted or self.memory.doubt)
        if not (skips_accepted or wanted.since):
            return every()
        found = self.judged(lambda bad, _: not bad)
        wanted.assert_known(found.finding.bad_count, self.memory)
        return (d for d in every() if wanted.includes(tracker.see(self._key(d)), found.excused))

    def _judged(self, difference: Difference) -> Judged:
        judged: dict[str, object] = {KIND: str(difference)}
        if self.memory.wants_faults and difference.original and difference.copy:
            for place in difference.changed:
                pair, sides = self._pairs[place], (difference.original, difference.copy)
                judged[pair.name] = BETWEEN.join(pair.read(side[place]) for side in sides)
        return judged

    @property
    def _pairs(self) -> list[Pair]:
        return self.comparison.columns.pairs

    @property
    def _identifying(self) -> list[Pair]:
        return self.comparison.columns.identifying

    @property
    def _sides(self) -> list[str]:
        return [str(self.comparison.request.original), str(self.comparison.request.copy)]

    @cached_property
    def _origins(self) -> dict[str, list[Origin]]:
        """What else each column's values are, in either table."""
        copy, (own, theirs) = self.comparison.request.copy, self.comparison.origins
        behind = {}
        for pair in self._pairs:
            name = pair.declared[1].name
            of_copy = [Origin(copy.table, name), *theirs.get(name, [])]
            behind[pair.name] = own.get(pair.name, []) + [
                in_source(copy.source.name, each) for each in of_copy
            ]
        return behind

    def _tracker(self) -> RowTracker:
        names = [pair.name for pair in self._identifying]
        identity = Identity(names, None if self.comparison.columns.key else OF_TABLE)
        request = self.comparison.request
        digests = request.privacy.digests_of(request.original.source.name, request.original.table)
        return RowTracker(identity, self.memory, digests)

    def _key(self, difference: Difference) -> list[Any]:
        cells = zip(self._identifying, difference.cells, strict=False)
        return [pair.shown(cell, whole=True) for pair, cell in cells]

    def _sample(self, difference: Difference) -> Sequence[Any]:
        """Most are never shown, so only one with long cells is cut down at once."""
        cells = (*(difference.original or ()), *(difference.copy or ()))
        return self._shown(difference) if sum(map(len, cells)) > _LONG_ROW else difference

    def _shown(self, difference: Difference) -> _Shown:
        changes = {place: self._both(difference, place) for place in difference.changed}
        return _Shown([*plain(self._key(difference)), str(difference)], changes)

    def _samples(self, taken: Sequence[Sequence[Any]]) -> Samples:
        shown = [e if isinstance(e, _Shown) else self._shown(Difference(*e)) for e in taken]
        key, places = self._identifying, sorted({n for each in shown for n in each.changes})
        rows = [[*each.start, *map(each.changes.get, places)] for each in shown]
        names = [*(pair.name for pair in key), "difference", *(self._pairs[n].name for n in places)]
        origins = [self._origins.get(name, []) for name in names]
        return Samples(names, rows, len(self.comparison.columns.key), origins, sides=self._sides)

    def _both(self, difference: Difference, place: int) -> list[Any]:
        assert difference.original and difference.copy
        sides = difference.original, difference.copy
        both = [self._pairs[place].shown(row[place], whole=True) for row in sides]
        if all(isinstance(value, str) for value in both):
            one, other = both
            lengths = range(1, min(len(one), len(other)) + 1)
            shared = bisect(lengths, False, key=lambda n: not one.startswith(other[:n]))
            if shared > 2 * _SHARED_START:
                both = [f"…{text[shared - _SHARED_START :]}" for text in both]
        return [plain(value) for value in both]

    def _likely_causes(
        self, kinds: Counter[Mismatch], changes: dict[int, list[Change]]
    ) -> Iterator[str]:
        # A key that lost a digit makes one row missing and another extra.
        keys_differ = kinds[Mismatch.MISSING] and kinds[Mismatch.EXTRA]
        for place, pair in enumerate(self._pairs):
            if place in changes or (pair.is_key and keys_differ):
                yield from pair.who_holds_less(self._sides, changes.get(place, []))


def _with_unjudged(found: Evidenced, count: int) -> Evidenced:
    """They are neither bad nor mended, and a pass must hold even if all of them differ."""
    if not count:
        return found
    finding, rows = found.finding, found.finding.bad_rows
    note = f"{counted(count, 'row')} kept changing in both tables, and never agreed"
    found = replace(found.noting(note), remembered=None)
    assert rows
    at_worst = rows.count - (found.accepted_count or 0) + count
    if not finding.success or (rows.passes_with and rows.passes_with(at_worst)):
        return found
    remedy = "give the busy column a `tolerance`, `ignore` it, or leave those rows out with `where`"
    return replace(found, finding=finding.failing(), doubt=f"{note}; {remedy}")
