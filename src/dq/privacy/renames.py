"""Which columns and tables may be sensitive ones under another name."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from dq.db.capacity import family_of
from dq.model.marks import ANY, Certainty, Mark, is_pattern, overlap, table_key
from dq.model.results import Shape
from dq.privacy.policy import Policy, Privacy
from dq.privacy.written import Links, Place

Columns = Mapping[str, str | None]
"""The type of each, in the table's order."""


def later_names(column: str, shapes: Sequence[Columns]) -> list[str]:
    """What the column may be called in a table's last shape, having gone from an earlier one."""
    names: set[str] = set()
    for before, after in pairwise(shapes):
        followed = [name for name in before if name in names or overlap(name, column)]
        gone = [name for name in followed if name not in after]
        names |= {new for name in gone for new in successors(name, before, after)}
    return [name for name in shapes[-1] if name in names]


def successors(column: str, before: Columns, after: Columns) -> Iterator[str]:
    """The new columns that have its kind of type, or stand in its place before an old one."""
    old, now = [name.lower() for name in before], [name.lower() for name in after]
    following = next((name for name in old[old.index(column.lower()) + 1 :] if name in now), None)
    for name, next_name in zip(after, [*now[1:], ANY], strict=True):
        types = before[column], after[name]
        is_alike = None in types or len({family_of(each or "") for each in types}) == 1
        if name.lower() not in old and (is_alike or next_name == following):
            yield name


class FormerNames:
    """Carries the marks back to what stored results call their columns, tables and sources.

    Nothing records a rename. So a column that has gone may be any sensitive one that has come
    since, and a table that is no longer checked may be any that has come since.
    """

    def __init__(self, privacy: Privacy, shapes: Mapping[str, Sequence[Shape]]) -> None:
        """`shapes` are by source, the oldest first."""
        self._privacy = privacy
        self._tables: dict[Place, list[Shape]] = defaultdict(list)
        for source, each in shapes.items():
            for shape in each:
                self._tables[Place(source, table_key(shape.table))].append(shape)

    def marks(self) -> Iterator[Mark]:
        for place, shapes in self._tables.items():
            table = shapes[-1].table
            if self._is_checked(place):
                yield from self._as_later(place, place)
                continue
            at = max((shape.at for shape in shapes if shape.columns), default=shapes[-1].at)
            sources = self._sources_now(place.source)
            same = [Place(each, place.table) for each in sources - {place.source}]
            if not (later := [each for each in same if self._privacy.files.has_suite(each)]):
                yield from self.by_name(Place(place.source, table), at)
                later = [p for p in self._tables if p.source in sources and self._came_after(p, at)]
            for each in {place, *later}:
                yield from self._as_later(place, each)

    def is_known(self, place: Place) -> bool:
        return Place(place.source, table_key(place.table)) in self._tables

    def by_name(self, place: Place, at: dt.datetime) -> Iterator[Mark]:
        """On a table that was last seen then, those of the tables that have come since."""
        sources = self._sources_now(place.source)
        for mark, _, _ in self._privacy.written:
            marked = Place(mark.source, table_key(mark.table))
            is_later = mark.source in sources and self._came_after(marked, at)
            if is_later and mark.certainty is Certainty.SURE and not is_pattern(mark.table):
                yield _former(place, mark.column, mark.reason)

    def _as_later(self, old: Place, new: Place) -> Iterator[Mark]:
        """On the old table, if it is the new one."""
        shapes = [shape for shape in self._tables.get(new, []) if shape.columns]
        now = shapes[-1].columns if shapes else {}
        table = (shapes or self._tables[old])[-1].table
        policy = Policy(self._privacy, new.source, table, Links(), least=Certainty.SURE)
        for shape in self._tables[old] if policy.why(ANY) else ():
            gained = next(filter(None, map(policy.why, now.keys() - shape.columns.keys())), None)
            for column in shape.columns:
                kept = policy.why(column) if old != new else None
                if reason := kept or (column not in now and gained):
                    yield _former(Place(old.source, shape.table), column, reason)

    def _is_checked(self, place: Place) -> bool:
        """A suite whose table is gone ends with no columns."""
        return bool(self._tables[place][-1].columns) and self._privacy.files.has_suite(place)

    def _came_after(self, place: Place, at: dt.datetime) -> bool:
        return all(shape.at > at for shape in self._tables.get(place, []) if shape.columns)

    def _sources_now(self, source: str) -> set[str]:
        sources = self._privacy.project.sources
        return {source} if source in sources else set(sources)


def _former(place: Place, column: str, reason: str) -> Mark:
    return Mark(*place, column, Certainty.SURE, f"{reason}, and may have had this name")
