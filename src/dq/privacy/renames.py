"""Which columns and tables may be sensitive ones under another name."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from dq.db.capacity import family_of
from dq.model.marks import ANY, Certainty, Mark, overlap, table_key
from dq.model.renames import later_places
from dq.model.results import Origin, Shape
from dq.privacy.policy import Policy, Privacy
from dq.privacy.written import Links, TableId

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


def may_be_renamed(old: Columns, new: Columns) -> bool:
    """Whether one table may have become the other: each column is still there, or may be."""
    kept = [name for name in old if name in new or any(successors(name, old, new))]
    return len(kept) > len(old) * 2 / 3 and len(old.keys() & new.keys()) >= len(old) // 2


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

    Not every rename is recorded, and erasing cannot be undone. So a table that has gone is taken
    only for one like it that has come since, and a column only for one of its `successors`.
    """

    def __init__(self, privacy: Privacy, shapes: Mapping[str, Sequence[Shape]]) -> None:
        """`shapes` are by source, the oldest first."""
        self._privacy = privacy
        self._tables: dict[TableId, list[Shape]] = defaultdict(list)
        self._missing: dict[TableId, bool] = {}
        for source, each in shapes.items():
            for shape in each:
                place = TableId(source, table_key(shape.table))
                self._missing[place] = shape.is_missing
                if shape.columns:
                    self._tables[place].append(shape)

    def marks(self) -> Iterator[Mark]:
        for old, shapes in self._tables.items():
            yield from self._carried_back(old, old)
            for origin in {origin for shape in shapes for origin in _origins(shape)}:
                yield from self._of_recorded(old.source, origin)
            if self._missing[old] or not self._privacy.files.has_suite(old):
                for new in self._may_be(old, shapes[-1].at):
                    if may_be_renamed(shapes[-1].columns, self._tables[new][0].columns):
                        yield from self._carried_back(old, new)

    def of_query(self, source: str, origin: Origin, at: dt.datetime) -> Iterator[Mark]:
        """On a column that a query then showed, and of which no shape tells."""
        yield from self._of_recorded(source, origin)
        shapes = self._tables.get(TableId(source, table_key(origin.table)))
        if not shapes:
            reasons = [self._policy(new).why(origin.column) for new in self._came_since(source, at)]
        elif not any(overlap(origin.column, name) for shape in shapes for name in shape.columns):
            reasons = [self._policy(TableId(source, table_key(origin.table))).why(ANY)]
        else:
            return
        for reason in filter(None, reasons):
            yield _former(TableId(source, origin.table), origin.column, reason)

    def _of_recorded(self, source: str, origin: Origin) -> Iterator[Mark]:
        policy = Policy(self._privacy, source, origin.table, Links(), least=Certainty.SURE)
        if reason := policy.why_of(later_places(self._privacy.project.renames, source, origin)):
            yield _former(TableId(source, origin.table), origin.column, reason)

    def _carried_back(self, old: TableId, new: TableId) -> Iterator[Mark]:
        policy, shapes = self._policy(new), self._tables[old]
        columns = [
            shape.columns for shape in (shapes if old == new else shapes + self._tables[new])
        ]
        for number, shape in enumerate(shapes if policy.why(ANY) else ()):
            for column in shape.columns:
                names = [] if old == new else [column]
                if column not in columns[-1]:
                    names += later_names(column, columns[number:])
                if reason := next(filter(None, map(policy.why, names)), None):
                    yield _former(TableId(old.source, shape.table), column, reason)

    def _policy(self, place: TableId) -> Policy:
        table = self._tables[place][-1].table
        return Policy(self._privacy, place.source, table, Links(), least=Certainty.SURE)

    def _may_be(self, old: TableId, at: dt.datetime) -> list[TableId]:
        """In a renamed source, a table that has kept its name is no other."""
        late = self._came_since(old.source, at)
        named = {TableId(new.source, old.table) for new in late if new.source != old.source}
        if named := set(filter(self._privacy.files.has_suite, named)):
            return [new for new in late if new in named]
        return late

    def _came_since(self, source: str, at: dt.datetime) -> list[TableId]:
        """The tables of the source, or if that is gone, of the sources that have come since."""
        late = [place for place, shapes in self._tables.items() if shapes[0].at > at]
        if source in self._privacy.project.sources:
            return [place for place in late if place.source == source]
        older = {place.source for place in self._tables.keys() - late}
        return [place for place in late if place.source not in older]


def _origins(shape: Shape) -> Iterator[Origin]:
    for column in shape.columns:
        yield from (Origin(shape.table, column), *shape.origins.get(column, ()))


def _former(place: TableId, column: str, reason: str) -> Mark:
    return Mark(*place, column, Certainty.SURE, f"{reason}, and may have had this name")
