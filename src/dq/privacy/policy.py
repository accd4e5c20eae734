"""What the marks reach, and so what a table may show.

A column is sensitive if it is marked, or holds the values of one that is: it refers to that one, is
made of it, or is its copy.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from operator import attrgetter
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from dq.model import row_ids
from dq.model.marks import ANY, Certainty, Mark, bare_name, is_pattern, overlap, table_key
from dq.model.renames import FirstNames
from dq.model.results import Origin, Shape, TableResult
from dq.privacy.digests import Digests
from dq.privacy.written import CheckLike, Links, TableId, Written, WrittenMark
from dq.project.folder import compared_with

T = TypeVar("T")
MadeOf = Mapping[str, list[Origin]]
RulesColumns = dict[tuple[str, Path, str], bool]
"""By source, rule and column, whether one of the rule's tables has it."""

_OF_ANOTHER_SOURCE = re.compile(r"([\w-]+):(.+)", re.DOTALL)


class Recall(Protocol):
    """What earlier runs learned of a source. `History` is one."""

    def shapes(self, source: str) -> Sequence[Shape]:
        """The oldest first."""

    def found_marks(self, source: str) -> Sequence[Mark]: ...


class _ByTable(Generic[T]):
    def __init__(self) -> None:
        self._kept: dict[tuple[str, str | None], list[tuple[Mark, T]]] = defaultdict(list)

    def add(self, mark: Mark, item: T) -> None:
        key = None if is_pattern(mark.table) else table_key(mark.table)
        self._kept[mark.source, key].append((mark, item))

    def patterns(self, source: str) -> list[T]:
        return [item for _, item in self._kept.get((source, None), [])]

    def on(self, place: TableId) -> list[T]:
        named = self._kept.get((place.source, table_key(place.table)), [])
        patterns = self._kept.get((place.source, None), [])
        return [item for mark, item in (*named, *patterns) if mark.is_on(place.table)]


class Privacy:
    """All that is known of a project's sensitive columns. A run reads it once, and adds to it."""

    def __init__(self, files: Written, digests: Digests, history: Recall) -> None:
        self.files, self.project, self._digests = files, files.project, digests
        self._history = history
        self.shapes, self._found_earlier = cache(history.shapes), cache(history.found_marks)
        self.written: list[WrittenMark] = []
        self.found: list[Mark] = []
        """Those that follow from the written ones."""
        self._known: set[Mark] = set()
        self.columns: dict[TableId, list[str]] = {}
        self.made_of: dict[TableId, MadeOf] = {}
        """Of the tables that a database has described, by source and key."""
        self.resolved_sources: set[str] = set()
        self.rules_columns: RulesColumns = {}
        self._written, self._marks = _ByTable[WrittenMark](), _ByTable[Mark]()
        self._surest: dict[str, Certainty] = {}
        self.links, self.as_last_seen = cache(files.links), cache(self._as_last_seen)
        self.write(self.files.marks())

    def recall(self) -> None:
        """Adds what earlier runs found in the databases, for one who asks none."""
        for source in list(self._surest):
            self.add(self._found_earlier(source))

    def fork(self) -> "Privacy":
        """To which marks can be added that hold only for what is stored."""
        forked = Privacy(self.files, self._digests, self._history)
        forked.add(self.found)
        return forked

    def write(self, marks: Iterable[WrittenMark]) -> None:
        for each in marks:
            self.written.append(each)
            self._written.add(each.mark, each)
            self._take(each.mark)

    def add(self, found: Iterable[Mark]) -> None:
        self.found += filter(self._take, found)

    def _take(self, mark: Mark) -> bool:
        """Whether it is new."""
        if mark in self._known:
            return False
        self._known.add(mark)
        self._marks.add(mark, mark)
        surest = self._surest.get(mark.source, mark.certainty)
        self._surest[mark.source] = max(surest, mark.certainty)
        return True

    def digests_of(self, source: str, table: str) -> Digests:
        return self._digests.under(FirstNames.of(self.project.renames, source, table))

    def written_on(self, place: TableId) -> list[WrittenMark]:
        return self._written.on(place)

    def written_patterns(self, source: str) -> list[WrittenMark]:
        return self._written.patterns(source)

    def marks_on(self, place: TableId) -> list[Mark]:
        return self._marks.on(place)

    def columns_of(self, place: TableId) -> list[str]:
        """As this run or the last one saw them, if any did."""
        key = table_key(place.table)
        if known := self.columns.get(TableId(place.source, key)):
            return known
        seen = (s.columns for s in reversed(self.shapes(place.source)) if table_key(s.table) == key)
        return list(next(filter(None, seen), ()))

    def _as_last_seen(self, place: TableId) -> tuple[list[Mark], MadeOf]:
        """The marks found on a table, and what it is made of, where its database is not at hand."""
        key = table_key(place.table)
        shapes = (shape for shape in self.shapes(place.source) if table_key(shape.table) == key)
        marks = [mark for mark in self._found_earlier(place.source) if mark.is_on(place.table)]
        return marks, {name: each for shape in shapes for name, each in shape.origins.items()}

    def surest_in(self, source: str) -> Certainty | None:
        """Of the marks in it and in the related sources."""
        if not self._surest or self._surest.get(source) is Certainty.SURE:
            return self._surest.get(source)
        return max(filter(None, map(self._surest.get, self.related(source))), default=None)

    def related(self, source: str) -> set[str]:
        """Itself, and those that may hold copies of its tables, or their originals."""
        return self._related.get(source, {source})

    def policy(self, source: str, table: str, checks: Iterable[CheckLike]) -> "Policy":
        """By what is known so far. Where a database is at hand, `resolving.policy_of` asks it."""
        return Policy(self, source, table, Links.of(checks))

    def policy_of_result(self, result: TableResult) -> "Policy":
        return replace(
            self.policy(result.source, result.table, result.checks), made_of=result.origins
        )

    @cached_property
    def _related(self) -> dict[str, set[str]]:
        sources = self.project.sources
        related = {name: {name} for name in sources}
        for name, source in sources.items():
            for other in compared_with(self.project.root, source, sources):
                joined = related[name] | related[other]
                related |= dict.fromkeys(joined, joined)
        return related


@dataclass(frozen=True, eq=False)
class Policy:
    """What one table may show."""

    privacy: Privacy
    source: str
    table: str
    links: Links
    """Those of the checks at hand, which may be in no file."""
    made_of: MadeOf = field(default_factory=dict)
    least: Certainty = Certainty.PRECAUTION
    """Marks that are less certain are passed over."""

    @property
    def place(self) -> TableId:
        return TableId(self.source, self.table)

    @cached_property
    def digests(self) -> Digests:
        return self.privacy.digests_of(self.source, self.table)

    @property
    def has_marks(self) -> bool:
        """Whether anything that a query of its source can read may be sensitive."""
        sources = (self.source, *(copy.source for copy in self.links.copies))
        return any((self.privacy.surest_in(each) or 0) >= self.least for each in sources)

    def origins(self, column: str) -> list[Origin]:
        return [Origin(self.table, column)]

    def why(self, column: str) -> str | None:
        """Why its column or JSON field may not be shown, if it may not. `ANY` asks of all."""
        return self.why_of(self.origins(column))

    def why_of(self, origins: Iterable[Origin]) -> str | None:
        """Why a value that is made of these may not be shown, if it may not."""
        return mark.reason if (mark := self.mark_of(origins)) else None

    def mark_of(self, origins: Iterable[Origin], whole: bool = False) -> Mark | None:
        """The surest that reaches them. With `whole`, not one on what they are only made of."""
        if not self.has_marks:
            return None
        seen: set[tuple[TableId, str]] = set()
        traced_first = sorted(origins, key=lambda origin: not origin.traced)
        found = (m for each in traced_first for m in self._behind(self.source, each, seen, whole))
        surest = max(found, key=attrgetter("certainty"), default=None)
        return surest if surest and surest.certainty >= self.least else None

    def hides_keys_of(self, field: str) -> bool:
        """Whether the object that holds this field is sensitive as a whole, and so its name is."""
        holder = field.rpartition(".")[0]
        return bool(holder and self.why(f"{holder}.any other field"))

    def is_told_by(self, fields: Iterable[str]) -> bool:
        """Whether an id or a fault with these fields gives a value away, as a plain digest does."""
        names = set(fields) - row_ids.TELLING_NO_VALUE
        if row_ids.HIDDEN in names:
            return row_ids.SECRET not in names
        if row_ids.OF_QUERY in names:
            return self.has_marks
        return any(map(self.why, [ANY] if row_ids.OF_TABLE in names else names))

    def _behind(
        self, source: str, origin: Origin, seen: set[tuple[TableId, str]], whole: bool = False
    ) -> Iterator[Mark]:
        other = _OF_ANOTHER_SOURCE.fullmatch(origin.table)
        if not origin.traced:
            if certainty := self.privacy.surest_in(other[1] if other else source):
                what = f"the view {origin.table}" if origin.table else "its SQL"
                cause = f"{what} cannot be traced, and may read a sensitive column"
                yield Mark(source, origin.table, ANY, certainty, cause)
            return
        yield from self._reaching(TableId(source, origin.table), origin.column, seen, whole)
        if other:
            yield from self._reaching(TableId(*other.groups()), origin.column, seen, whole)

    def _reaching(
        self, place: TableId, column: str, seen: set[tuple[TableId, str]], whole: bool
    ) -> Iterator[Mark]:
        if (place, column) in seen:
            return
        seen.add((place, column))
        source, key = place.source, table_key(place.table)
        marks, links = self.privacy.marks_on(place), self.privacy.links(place)
        made_of = self.privacy.made_of.get(TableId(source, key))
        if made_of is None:
            found, made_of = self.privacy.as_last_seen(place) if source != self.source else ([], {})
            marks = marks + found
        yield from (mark for mark in marks if overlap(mark.column, column))
        if (source, key) == (self.source, table_key(self.table)):
            links, made_of = links + self.links, {**made_of, **self.made_of}
        elif place in self.links.copies:
            links += Links(copies=[self.place])
        if path := links.unreadable:
            cause = (
                f"{path.parent.name}/{path.name} cannot be read, and may link it to a marked column"
            )
            yield Mark(source, place.table, ANY, Certainty.PRECAUTION, cause)
        parts = [] if whole else [(name, each) for name in made_of for each in made_of[name]]
        for name, origin in (*links.parents, *parts):
            if overlap(name, column):
                yield from self._behind(source, origin, seen)
        renamed = ((copy, theirs) for ours, copy, theirs in links.mapped if overlap(ours, column))
        for copy, name in (*((copy, column) for copy in links.copies), *renamed):
            for mark in self._reaching(copy, name, seen, whole):
                yield mark if mark.cause else replace(mark, cause=f"{mark.source}.{mark.reason}")


def in_source(source: str, origin: Origin) -> Origin:
    """As the results of other sources name it."""
    return replace(origin, table=f"{source}:{bare_name(origin.table)}")
