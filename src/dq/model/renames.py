"""A column or a table that has a new name, and what was known by the old one."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import msgspec

from dq.model.exact_json import to_json
from dq.model.marks import DAILY, full_name, of_any_day, table_key
from dq.model.names import SuiteId
from dq.model.results import Origin
from dq.model.row_ids import RowFault, RowId, fields_of


@dataclass(frozen=True)
class ColumnNames:
    """Gives columns other names, in whatever letter case they are written."""

    others: Mapping[str, str] = field(default_factory=dict)
    """By name, in lower case."""

    def of(self, name: str) -> str:
        """Or of a JSON field within it."""
        for column in (name, re.split(r"[.\[]", name)[0]):
            if other := self.others.get(column.lower()):
                return other + name[len(column) :]
        return name

    def in_expression(self, text: str) -> str:
        if text.lower() in self.others:
            return self.of(text)
        return re.sub(r"\w+", lambda word: self.of(word[0]), text)

    def in_row(self, row: RowId) -> RowId:
        if not self.others:
            return row
        fields = fields_of(row)
        renamed = {self.of(name): value for name, value in fields.items()}
        return row if list(renamed) == list(fields) else to_json(renamed)

    def in_fault(self, fault: RowFault) -> RowFault:
        if (renamed := self.in_row(fault)) == fault:
            return fault
        return to_json(dict(sorted((name.lower(), v) for name, v in fields_of(renamed).items())))


class SuiteChange(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    source: str
    suite: str
    to: str | None = None
    """Its new name, if it has one."""
    is_own: bool = False
    """It is of the table, and does not only mention it."""
    checks: dict[str, tuple[str, str]] = {}
    """By its old id, the new id and title of each check whose id has changed."""

    @property
    def id(self) -> SuiteId:
        return SuiteId(self.source, self.to or self.suite)


class Rename(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True
):
    """It swaps the two names, so that what takes the old one later inherits nothing."""

    sources: list[str]
    """Those that share the suites."""
    databases: list[str] = []
    """Theirs, which may stand before a table's name."""
    table: str
    column: str | None = None
    to: str
    at: dt.datetime
    suites: list[SuiteChange] = []
    texts: dict[str, str] = {}
    """Each condition, query or reference that named it, and what that is now."""

    @property
    def id(self) -> str:
        return to_json([self.at, self.table, self.column, self.to])

    @property
    def onward(self) -> ColumnNames:
        return ColumnNames({self.column.lower(): self.to} if self.column else {})

    @property
    def back(self) -> ColumnNames:
        return ColumnNames({self.to.lower(): self.column} if self.column else {})

    @property
    def swap(self) -> ColumnNames:
        return ColumnNames({**self.onward.others, **self.back.others})

    @property
    def old_name(self) -> str:
        return self.column or self.table.rpartition(".")[2]

    @property
    def new_name(self) -> str:
        return self.to if self.column else self.to.rpartition(".")[2]

    @property
    def former_texts(self) -> dict[str, str]:
        """On one line, as a check is known by them."""
        return {on_one_line(new): on_one_line(old) for old, new in self.texts.items()}

    def is_of(self, source: str, table: str) -> bool:
        return source in self.sources and self.is_same(table, self.table)

    def is_same(self, table: str, ours: str) -> bool:
        def spelled(name: str) -> str:
            name = full_name(of_any_day(name) if DAILY in ours else name)
            schema, _, bare = name.partition(".")
            return bare if bare and schema in map(str.casefold, self.databases) else name

        return spelled(table) == spelled(ours)


@dataclass(frozen=True)
class FirstNames:
    """Of a table. Nobody can rename what is inside a digest, so each is made with these."""

    columns: ColumnNames = ColumnNames()
    suites: Mapping[str, str] = field(default_factory=dict)
    queries: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, renames: Iterable[Rename], source: str, table: str) -> Self:
        columns, suites, queries = dict[str, str](), dict[str, str](), dict[str, str]()
        for rename in reversed([each for each in renames if source in each.sources]):
            texts = rename.former_texts
            queries = texts | {now: texts.get(then, then) for now, then in queries.items()}
            if rename.column and rename.is_of(source, table):
                swap = rename.swap
                columns = {**swap.others, **{now: swap.of(then) for now, then in columns.items()}}
            elif not rename.column and rename.is_same(table, rename.to):
                table = rename.table
                moved = {each.to: each.suite for each in rename.suites if each.to}
                suites = moved | {now: moved.get(then, then) for now, then in suites.items()}
        return cls(ColumnNames(columns), suites, queries)


def later_places(renames: Sequence[Rename], source: str, origin: Origin) -> Iterator[Origin]:
    """What a column may have been called since."""
    places = [origin]
    # A stored result has its table's new name, and its columns' old ones.
    for rename in reversed(renames):
        if not rename.column and table_key(rename.to) == table_key(places[-1].table):
            places.append(Origin(rename.table, origin.column))
    for rename in (each for each in renames if source in each.sources):
        for place in [each for each in places if table_key(each.table) == table_key(rename.table)]:
            table = place.table if rename.column else rename.to
            if (later := Origin(table, rename.onward.of(place.column))) not in places:
                places.append(later)
                yield later


def on_one_line(text: str) -> str:
    return " ".join(text.split())
