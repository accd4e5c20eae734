"""Holds the marks against a database, which alone knows its views, keys and present names.

Where a mark cannot be resolved, all that it might reach is hidden, with the reason and the remedy.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import chain
from typing import NamedTuple

from dq.db.lineage import derived_columns
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.db.users_sql import UsersSql
from dq.files.names import sql_in
from dq.model.errors import DqError, FileError, did_you_mean
from dq.model.marks import ANY, Certainty, Mark, has_schema, is_pattern, overlap, table_key
from dq.model.results import Origin
from dq.privacy.policy import Policy, Privacy
from dq.privacy.renames import later_names
from dq.privacy.written import Place, WrittenMark
from dq.project.rules import Rule
from dq.project.suites import Suite


class Resolved(NamedTuple):
    policy: Policy
    faults: list[FileError]
    """Of the marks that the suite and its rules put on columns which are not there."""

    def sound(self) -> Policy:
        if self.faults:
            raise self.faults[0]
        return self.policy


def policy_of(privacy: Privacy, db: Snapshot, suite: Suite) -> Resolved:
    """What the suite's table, and whatever its queries read, may show."""
    source = suite.id.source
    resolver = _Resolver(privacy.policy(source, suite.table, suite.checks), db, suite)
    # A suite that was built in code is in no file.
    own = [Mark(source, suite.table, column) for column in suite.sensitive]
    files = {each.mark.column for each in privacy.written_on(resolver.policy.place)}
    privacy.write(WrittenMark(mark, suite.path, None) for mark in own if mark.column not in files)
    if resolver.policy.has_marks:
        resolver.resolve()
    return Resolved(resolver.policy, resolver.faults)


@dataclass
class _Resolver:
    policy: Policy
    db: Snapshot
    suite: Suite
    faults: list[FileError] = field(default_factory=list)
    _visited: set[str] = field(default_factory=set)
    _children: list[tuple[str, str, Origin]] = field(default_factory=list)
    """By `references` or a foreign key: a table, its column, and the parent."""

    @property
    def _privacy(self) -> Privacy:
        return self.policy.privacy

    @property
    def _source(self) -> str:
        return self.policy.source

    def resolve(self) -> None:
        for name in (self.suite.table, *self._queried()):
            self._visit(name, afresh=True)
        if self._source not in self._privacy.resolved:
            self._resolve_source()
            self._privacy.resolved[self._source] = True
        known = -1
        while known < len(self._privacy.found):
            known = len(self._privacy.found)
            self._spread()

    def _queried(self) -> Iterator[str]:
        for sql in sql_in(self.suite):
            if "select" in sql.lower():
                tables = UsersSql.on(self.db.connection, sql).tables or ()
                yield from (".".join(filter(None, table)) for table in tables)

    def _resolve_source(self) -> None:
        """Any table may be behind a marked view, or be a marked one under a new name."""
        there = set(map(table_key, self.db.table_names()))
        for view in self.db.view_names():
            if self.policy.mark_of([Origin(view, ANY)], whole=True):
                self._visit(view, is_view=True)
        for mark, path, rule in self._privacy.written:
            if mark.source != self._source or is_pattern(mark.table) or mark.column == ANY:
                continue
            # Other schemas' tables are not listed.
            is_there = (
                self._visit(mark.table)
                if has_schema(mark.table)
                else table_key(mark.table) in there
            )
            if not (is_there or (rule and self._is_for_other_sources(rule, mark))):
                cause = f"{path.name} marks {mark.table}.{mark.column}, and that table is not there"
                self._mark(ANY, mark.column, Certainty.PRECAUTION, f"{cause}; mend its name")

    def _visit(self, name: str, afresh: bool = False, is_view: bool = False) -> bool:
        """Learns what it can of the table, and of those whose values it may hold."""
        asked, resolved = (self._source, name), self._privacy.resolved
        if name in self._visited or (asked in resolved and not afresh):
            return resolved.get(asked, True)
        self._visited.add(name)
        try:
            table = self.db.find(name)
            made_of = derived_columns(self.db, table) if table else {}
            keys = self.db.foreign_keys(table) if table and not table.is_view else []
        except DqError as error:
            self.db.recover()
            cause = f"{name} cannot be described: {error}"
            self._mark(ANY if is_view else name, ANY, Certainty.PRECAUTION, cause)
            return True
        resolved[asked] = table is not None
        if not table:
            return False
        self._privacy.made_of[self._source, table_key(name)] = made_of
        for written in self._privacy.written_on(Place(self._source, name)):
            if written.mark.column != ANY and not _has(table, written.mark.column):
                self._lacks(table, written, is_own=name == self.suite.table)
        parents = self._privacy.links(Place(self._source, name)).parents
        parents = parents + (self.policy.links.parents if name == self.suite.table else [])
        for key in keys:
            parent = ".".join(filter(None, key.parent[:2]))
            pairs = zip(key.child.columns, key.parent.columns, strict=True)
            parents += ((ours, Origin(parent, theirs)) for ours, theirs in pairs)
        self._children += ((name, column, parent) for column, parent in parents)
        behind = [*(parent for _, parent in parents), *chain(*made_of.values())]
        for other in sorted({origin.table for origin in behind if origin.traced}):
            self._visit(other)
        return True

    def _spread(self) -> None:
        """To the children of a sensitive column, and to what it is made of."""
        for table, column, parent in self._children:
            if mark := self.policy.mark_of([parent]):
                self._mark(table, column, mark.certainty, mark.reason)
        for table in self._visited:
            made_of = self._privacy.made_of.get((self._source, table_key(table)), {})
            for column, origins in made_of.items():
                if mark := self.policy.mark_of([Origin(table, column)], whole=True):
                    self._mark_parts(table, mark, origins)

    def _mark_parts(self, table: str, mark: Mark, origins: list[Origin]) -> None:
        # A mark on every table goes by names, and says nothing of one view.
        if mark.table == ANY and mark.certainty is not Certainty.SURE:
            return
        for origin in origins:
            if origin.traced:
                self._mark(origin.table, origin.column, mark.certainty, mark.reason)
            elif mark.table != ANY:
                cause = (
                    f"{mark.reason}, and may be made of any column, as the view {table} cannot be "
                    "traced; grant SHOW VIEW, or mark the stored column in its place"
                )
                self._mark(ANY, ANY, min(mark.certainty, Certainty.UNTRACED), cause)

    def _lacks(self, table: Table, written: WrittenMark, is_own: bool) -> None:
        """The mark may be mistyped, or its column renamed."""
        mark, path, rule = written
        is_near = get_close_matches(mark.column.lower(), map(str.lower, table.fields), cutoff=0.75)
        if table.is_partly_granted and not is_near:
            return None  # The server does not list the columns that the login may not read.
        fault = (
            f"{table.name} has no column {mark.column!r}{did_you_mean(mark.column, table.fields)}"
        )
        is_fault, remedy = path == self.suite.path, "mend the name, or take it out"
        if rule:
            is_in_source = self._is_in_a_table(rule, mark.column)
            if is_pattern(mark.table):
                if is_in_source or self._is_in_other_source(rule, mark.column):
                    return self._follow_renames(table, written)
                fault = f"no table of {self._source} that it applies to has {mark.column!r}"
            may_be_elsewhere = is_pattern(mark.table) and self._others(rule) and not is_near
            is_fault = not (is_in_source or may_be_elsewhere)
            remedy = "mend the name, or narrow `applies_to`"
        if is_fault and is_own:
            self.faults.append(FileError(path, None, f"under `sensitive`, {fault}; {remedy}"))
        cause = f"under `sensitive` in {path.name}, {fault}; {remedy}"
        # A broken view has no columns left by which to trace it.
        return self._mark(table.name if table.fields else ANY, ANY, Certainty.PRECAUTION, cause)

    def _follow_renames(self, table: Table, written: WrittenMark) -> None:
        """Of a rule for many tables, most of which never had the column."""
        key, (mark, path, _) = table_key(table.name), written
        shapes = [
            s.columns for s in self._privacy.shapes(self._source) if table_key(s.table) == key
        ]
        now = {column.name: column.type for column in table.declared}
        names = later_names(mark.column, [*filter(None, shapes), now])
        marks = [each.mark for each in self._privacy.written_on(Place(self._source, table.name))]
        if not any(overlap(each.column, name) for each in marks for name in names):
            for name in names:
                cause = f"it may be {mark.column}, which {path.name} marks, under a new name"
                self._mark(table.name, name, Certainty.PRECAUTION, f"{cause}; if so, mark it")

    def _is_in_a_table(self, rule: Rule, column: str) -> bool:
        asked, resolved = (self._source, rule.path, column), self._privacy.resolved
        if asked not in resolved:
            in_other_schemas = [name for name in rule.applies_to.tables if has_schema(name)]
            names = (*filter(rule.names, self.db.tables_with(column)), *in_other_schemas)
            resolved[asked] = any(_has(table, column) for table in self._described(names))
        return resolved[asked]

    def _described(self, names: Iterable[str]) -> Iterator[Table]:
        for name in names:
            try:
                yield from filter(None, [self.db.find(name)])
            except DqError:
                self.db.recover()

    def _others(self, rule: Rule) -> list[str]:
        sources = self._privacy.project.checked_sources
        return [each.name for each in sources if each.name != self._source and rule.concerns(each)]

    def _is_in_other_source(self, rule: Rule, column: str) -> bool:
        """As far as this run and the history can tell."""
        for source in self._others(rule):
            latest = {
                each.table: each.columns for each in self._privacy.shapes(source) if each.columns
            }
            names = (name for table in filter(rule.names, latest) for name in latest[table])
            if self._privacy.resolved.get((source, rule.path, column)) or any(
                overlap(name, column) for name in names
            ):
                return True
        return False

    def _is_for_other_sources(self, rule: Rule, mark: Mark) -> bool:
        was_here = any(mark.is_on(shape.table) for shape in self._privacy.shapes(self._source))
        return bool(self._others(rule)) and not was_here

    def _mark(self, table: str, column: str, certainty: Certainty, cause: str) -> None:
        self._privacy.add([Mark(self._source, table, column, certainty, cause)])


def _has(table: Table, column: str) -> bool:
    return any(overlap(name, column) for name in table.fields)
