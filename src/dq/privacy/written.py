"""What the project's files say: which columns are marked, and which hold another's values.

Every Airflow task asks, and parsing every suite would take seconds. So a file is parsed only if its
text shows that it may bear on the table that is asked about.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from dq.model.errors import FileError
from dq.model.marks import ANY, Certainty, Mark, table_key
from dq.model.names import SAME_AS, named_columns, named_copy, named_in_copy, named_parents
from dq.model.results import Origin, now
from dq.privacy.reading import Glance, glance_at
from dq.project.folder import Project, entries
from dq.project.rules import Rule
from dq.project.sources import Source
from dq.project.suites import Suite, read_suite
from dq.project.suites.syntax import Syntax

_REFERS = re.compile(r"references|_have_a_parent", re.I)
_COMPARES = re.compile(rf"same_as|{SAME_AS}", re.I)


class CheckLike(Protocol):
    @property
    def expectation(self) -> str: ...

    @property
    def arguments(self) -> dict[str, Any]: ...


class TableId(NamedTuple):
    source: str
    table: str


@dataclass(frozen=True)
class Links:
    """Where else a table's values are."""

    parents: list[tuple[str, Origin]] = field(default_factory=list)
    """Its columns that refer to another, each with that one."""
    copies: list[TableId] = field(default_factory=list)
    mapped: list[tuple[str, TableId, str]] = field(default_factory=list)
    """Its columns that have another name in a copy, each with that copy and name."""
    unreadable: Path | None = None
    """A broken suite, which may hold more."""

    @classmethod
    def of(cls, checks: Iterable[CheckLike]) -> "Links":
        links = cls()
        for check in checks:
            if copy := named_copy(check.expectation, check.arguments):
                links.copies.append(place := TableId(*copy))
                links.mapped.extend(
                    (a, place, b) for a, b in named_in_copy(check.arguments).items()
                )
                continue
            columns, parents = named_columns(check.arguments), named_parents(check.arguments)
            for column, parent in zip(columns, parents, strict=False):
                # It starts with a schema, or with the table and goes on into a JSON field.
                parts = parent.split(".")
                readings = (Origin(parts[n - 1], ".".join(parts[n:])) for n in (1, 2) if parts[n:])
                links.parents.extend((column, origin) for origin in readings)
        return links

    def __add__(self, other: "Links") -> "Links":
        unreadable = self.unreadable or other.unreadable
        return Links(
            self.parents + other.parents,
            self.copies + other.copies,
            self.mapped + other.mapped,
            unreadable,
        )


class WrittenMark(NamedTuple):
    mark: Mark
    path: Path
    rule: Rule | None


class Written:
    def __init__(self, project: Project, kinds: Mapping[str, Syntax]) -> None:
        self.project, self._kinds = project, kinds
        self._glance = cache(glance_at)
        self._suites = cache(self._suites_by_table)
        self._comparing = cache(self._suites_that_compare)
        self._read = cache(self._read_suite)

    def marks(self) -> Iterator[WrittenMark]:
        folders = {self.project.folder_of(name) for name in self.project.sources}
        # A folder that no source claims might be meant for any.
        strays = [f for f in entries(self.project.root / "expectations") if f not in folders]
        for source in self.project.sources.values():
            for path in _files(self.project.folder_of(source.name)):
                yield from self.marks_in(path, source)
            for path in (path for folder in strays for path in _files(folder)):
                for mark, _, _ in self.marks_in(path, source):
                    yield WrittenMark(_precaution(mark, path, "belongs to no source"), path, None)
            for rule in self._rules(source):
                # `has_column` narrows nothing, as values are hidden where no database is at hand.
                glance = self._glance(rule.path).filled(source.vars)
                columns = [ANY] if rule.error and glance.columns else glance.columns
                glance = glance._replace(tables=rule.applies_to.tables, columns=columns)
                yield from _marks_of(glance, source, rule)

    def marks_in(self, path: Path, source: Source) -> Iterator[WrittenMark]:
        return _marks_of(self._glance(path).filled(source.vars), source, None)

    def has_suite(self, place: TableId) -> bool:
        files = self._suites(place.source).get(table_key(place.table), [])
        return any(self._is_of(place, path) for path in files)

    def links(self, place: TableId) -> Links:
        links, key = Links(), table_key(place.table)
        for path in self._suites(place.source).get(key, []):
            text = self._text(place.source, path)
            if (_REFERS.search(text) or _COMPARES.search(text)) and self._is_of(place, path):
                suite = self._read(place.source, path)
                links += Links.of(suite.checks) if suite else Links(unreadable=path)
        for source in self.project.sources:
            for path, text in self._comparing(source):
                if place.source.casefold() in text and key.partition("{{")[0] in text:
                    links += self._originals(place, source, path)
        return links

    def _originals(self, copy: TableId, source: str, path: Path) -> Links:
        """The table of this suite, if it is compared with the copy, or may be."""
        if not (suite := self._read(source, path)):
            tables = self._glance(path).filled(self.project.sources[source].vars).tables
            return Links(copies=[TableId(source, table) for table in tables])

        def is_it(named: TableId) -> bool:
            return named.source == copy.source and table_key(named.table) == table_key(copy.table)

        theirs, original = Links.of(suite.checks), TableId(source, suite.table)
        return Links(
            copies=[original for named in theirs.copies if is_it(named)],
            mapped=[(b, original, a) for a, named, b in theirs.mapped if is_it(named)],
        )

    def _is_of(self, place: TableId, path: Path) -> bool:
        if len(self._glance(path).tables) == 1:
            return True
        suite = self._read(place.source, path)
        return not suite or table_key(suite.table) == table_key(place.table)

    def _rules(self, source: Source) -> list[Rule]:
        return [rule for rule in self.project.rules if rule.concerns(source)]

    def _text(self, name: str, path: Path) -> str:
        """Of the suite, and of the rules that may be part of it."""
        source = self.project.sources[name]
        tables = self._glance(path).filled(source.vars).tables
        rules = [rule.path for rule in self._rules(source) if any(map(rule.names, tables))]
        text = " ".join(self._glance(each).text for each in (path, *rules))
        # A rule may say {{ table }}.
        text = " ".join([text, *tables])
        return f"{text} {source.vars}" if "vars." in text else text

    def _suites_by_table(self, name: str) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in self.project.suites:
            if file.source == name:
                for key in set(map(table_key, self._glance(file.path).filled(file.vars).tables)):
                    found[key].append(file.path)
        return found

    def _suites_that_compare(self, name: str) -> list[tuple[Path, str]]:
        texts = {f.path: self._text(name, f.path) for f in self.project.suites if f.source == name}
        return [(path, text.casefold()) for path, text in texts.items() if _COMPARES.search(text)]

    def _read_suite(self, source: str, path: Path) -> Suite | None:
        file = self.project.suite_at(self.project.sources[source], path)
        try:
            return read_suite(file, now().date(), self._kinds)
        except FileError:
            return None


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in entries(folder) if not path.is_dir())


def _marks_of(glance: Glance, source: Source, rule: Rule | None) -> Iterator[WrittenMark]:
    for table in glance.tables:
        for column in glance.columns:
            mark = Mark(source.name, table, column)
            if column == ANY:
                mark = _precaution(mark, glance.path, "has a `sensitive` that cannot be read")
            yield WrittenMark(mark, glance.path, rule)


def _precaution(mark: Mark, path: Path, fault: str) -> Mark:
    cause = f"{path.parent.name}/{path.name} {fault}; `dq lint` says more"
    return Mark(mark.source, mark.table, mark.column, Certainty.PRECAUTION, cause)
