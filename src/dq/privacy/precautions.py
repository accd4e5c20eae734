"""While a mark or a link fits nothing, all that it might reach is hidden, with the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

import sqlalchemy as sa

from dq.db.column import Column
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.model.errors import DqError, FileError, did_you_mean
from dq.model.marks import ANY, Certainty, Mark, has_schema, is_pattern, overlap, table_key
from dq.model.results import Shape, now
from dq.privacy.policy import Policy
from dq.privacy.renames import later_names, may_be_renamed
from dq.privacy.written import Links, TableId, WrittenMark
from dq.project.rules import Rule

_DOCUMENTS_SEARCHED = 20_000


class Precautions:
    def __init__(self, policy: Policy, db: Snapshot) -> None:
        self._privacy, self._source, self._db = policy.privacy, policy.source, db

    def hide(self, table: str, column: str, cause: str) -> None:
        self._privacy.add([Mark(self._source, table, column, Certainty.PRECAUTION, cause)])

    def of_source(self) -> None:
        """A marked table that is not there may be any other."""
        there = set(map(table_key, self._db.table_names()))
        there |= {place.table for place in self._privacy.columns if place.source == self._source}
        for mark, path, rule in self._privacy.written:
            is_one = (
                mark.source == self._source and not is_pattern(mark.table) and mark.column != ANY
            )
            if not is_one or table_key(mark.table) in there:
                continue
            if not (rule and self._others(rule)) or self._shapes(mark.table):
                cause = f"{path.name} marks {mark.table}.{mark.column}, and that table is not there"
                self.hide(ANY, mark.column, f"{cause}; mend its name")

    def of_table(self, table: Table, links: Links) -> list[FileError]:
        """Returns the faults of the marks that are on it."""
        self._of_references(table, links)
        self._of_copies(table, links)
        marks = self._privacy.written_on(TableId(self._source, table.name))
        lacking = (each for each in marks if not _has(table.fields, each.mark.column))
        return list(filter(None, (self._of_lacking(table, each) for each in lacking)))

    def of_own_table(self, table: Table, links: Links, suite: Path) -> list[FileError]:
        """Returns the faults of its suite and its rules."""
        self._of_fields(table)
        self._of_former_tables(table)
        own = {suite, *(rule.path for rule in self._privacy.project.rules)}
        return [fault for fault in self.of_table(table, links) if fault.path in own]

    def _of_lacking(self, table: Table, written: WrittenMark) -> FileError | None:
        """The mark may be mistyped, or its column renamed."""
        (mark, path, rule), names = written, table.fields
        is_near = get_close_matches(mark.column.lower(), map(str.lower, names), cutoff=0.75)
        if table.is_partly_granted and not is_near:
            return None  # The server does not list the columns that the login may not read.
        fault = f"{table.name} has no column {mark.column!r}{did_you_mean(mark.column, names)}"
        is_fault, remedy = True, "mend the name, or take it out"
        if rule:
            is_fault, remedy = (
                not self._is_here(rule, mark.column),
                "mend it, or narrow `applies_to`",
            )
        if rule and is_pattern(mark.table):
            elsewhere = [self._is_in(source, rule, mark.column) for source in self._others(rule)]
            if not is_fault or any(elsewhere):
                self._of_former_columns(table, written)
                return None
            fault = f"no table of {self._source} that it applies to has {mark.column!r}"
            is_fault = None not in elsewhere or bool(is_near)
        # A broken view has no columns left by which to trace it.
        cause = f"under `sensitive` in {path.name}, {fault}; {remedy}"
        self.hide(table.name if names else ANY, ANY, cause)
        return FileError(path, None, f"under `sensitive`, {fault}; {remedy}") if is_fault else None

    def _of_references(self, table: Table, links: Links) -> None:
        for column in {column for column, _ in links.parents}:
            parents = (parent for name, parent in links.parents if name == column)
            places = ((TableId(self._source, table_key(p.table)), p.column) for p in parents)
            if not any(_has(self._privacy.columns.get(p, ()), name) for p, name in places):
                cause = "its `references` names a column that is not there, and may be sensitive"
                self.hide(table.name, column, cause)

    def _of_copies(self, table: Table, links: Links) -> None:
        for copy in links.copies:
            theirs = self._privacy.columns_of(copy)
            for mark in self._privacy.marks_on(copy):
                is_theirs = _has(theirs, mark.column) if theirs else not is_pattern(mark.table)
                if is_theirs and not _has(table.fields, mark.column):
                    cause = f"it may be {copy.source}.{copy.table}.{mark.column}, by another name"
                    for name in (name for name in table.fields if not _has(theirs, name)):
                        self.hide(table.name, name, cause)

    def _of_fields(self, table: Table) -> None:
        for mark, path, _ in self._privacy.written_on(TableId(self._source, table.name)):
            with suppress(DqError):
                if (field := table.column(mark.column)).path and self._is_in_no_row(table, field):
                    cause = f"{path.name} marks {mark.column}, which no row has; mend the name"
                    self.hide(table.name, field.declared.name, cause)

    def _of_former_columns(self, table: Table, written: WrittenMark) -> None:
        """Of a rule for many tables, most of which never had the column."""
        mark, path, _ = written
        shapes = [shape.columns for shape in self._shapes(table.name)]
        names = later_names(mark.column, [*shapes, table.types])
        marked = [
            w.mark.column for w in self._privacy.written_on(TableId(self._source, table.name))
        ]
        if not any(_has(marked, name) for name in names):
            for name in names:
                cause = f"it may be {mark.column}, which {path.name} marks, under a new name"
                self.hide(table.name, name, f"{cause}; if so, mark it")

    def _of_former_tables(self, table: Table) -> None:
        """A rule's pattern does not follow a table to its new name."""
        for mark, path, _ in self._privacy.written_patterns(self._source):
            if mark.is_on(table.name) or not _has(table.fields, mark.column):
                continue
            first = min((shape.at for shape in self._shapes(table.name)), default=now())
            for old in {shape.table: shape for shape in self._shapes(mark.table)}.values():
                is_like = old.at < first and may_be_renamed(old.columns, table.types)
                if is_like and not self._db.find(old.table):
                    cause = f"its table may be {old.table}, which {path.name} marks, renamed"
                    self.hide(table.name, mark.column, f"{cause}; if so, mark it")

    def _shapes(self, table: str) -> list[Shape]:
        """Of the tables that have this name or match this pattern."""
        named = Mark(self._source, table, ANY)
        return [s for s in self._privacy.shapes(self._source) if s.columns and named.is_on(s.table)]

    def _is_in_no_row(self, table: Table, field: Column) -> bool:
        """Of the first that have a document, if any has."""
        some = select(sa.case((field.present, 1), else_=0)).select_from(table.sql)
        rows = some.where(field.stored.is_not(None)).limit(_DOCUMENTS_SEARCHED).subquery("dq_some")
        return bool(self._db.rows(sa.select(sa.func.max(rows.c.c0)))[0][0] == 0)

    def _is_here(self, rule: Rule, column: str) -> bool:
        """Whether one of the rule's tables in this source has the column."""
        asked, answers = (self._source, rule.path, column), self._privacy.rules_columns
        if asked not in answers:
            in_other_schemas = filter(has_schema, rule.applies_to.tables)
            names = (*filter(rule.names, self._db.tables_with(column)), *in_other_schemas)
            answers[asked] = any(_has(table.fields, column) for table in self._described(names))
        return answers[asked]

    def _is_in(self, source: str, rule: Rule, column: str) -> bool | None:
        """The same of another source. None if neither this run nor the history can tell."""
        if (answer := self._privacy.rules_columns.get((source, rule.path, column))) is not None:
            return answer
        tables = {
            shape.table: shape.columns for shape in self._privacy.shapes(source) if shape.columns
        }
        return (
            any(_has(tables[name], column) for name in filter(rule.names, tables))
            if tables
            else None
        )

    def _described(self, names: Iterable[str]) -> Iterator[Table]:
        for name in names:
            try:
                yield from filter(None, [self._db.find(name)])
            except DqError:
                self._db.recover()

    def _others(self, rule: Rule) -> list[str]:
        sources = self._privacy.project.checked_sources
        return [each.name for each in sources if each.name != self._source and rule.concerns(each)]


def _has(names: Iterable[str], column: str) -> bool:
    return column == ANY or any(overlap(name, column) for name in names)
