"""Holds the marks against a database, which alone knows its views, its keys and today's names."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from dq.db.lineage import derived_columns
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.db.users_sql import UsersSql
from dq.model.errors import DqError, FileError
from dq.model.marks import ANY, Certainty, Mark, has_schema, table_key
from dq.model.results import Origin
from dq.privacy.policy import Policy, Privacy
from dq.privacy.precautions import Precautions
from dq.privacy.written import Links, TableId, WrittenMark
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
    policy = privacy.policy(suite.id.source, suite.table, suite.checks)
    # A suite that was built in code is in no file.
    in_files = {each.mark.column for each in privacy.written_on(policy.place)}
    own = (Mark(*policy.place, column) for column in suite.sensitive if column not in in_files)
    privacy.write(WrittenMark(mark, suite.path, None) for mark in own)
    return Resolved(policy, _Resolver(policy, db, suite).resolve() if policy.has_marks else [])


class _Resolver:
    def __init__(self, policy: Policy, db: Snapshot, suite: Suite) -> None:
        self._policy, self._privacy, self._source = policy, policy.privacy, policy.source
        self._db, self._suite = db, suite
        self._precautions = Precautions(policy, db)
        self._visited: dict[str, Table | None] = {}
        self._children: list[tuple[str, str, Origin]] = []
        """A table, its column, and the column that this takes its values from."""

    def resolve(self) -> list[FileError]:
        for name in (self._suite.table, *self._queried()):
            self._visit(name, afresh=True)
        if self._source not in self._privacy.resolved_sources:
            self._visit_marked()
            self._privacy.resolved_sources.add(self._source)
        faults = []
        for name, table in self._visited.items():
            if table and name == self._suite.table:
                faults = self._precautions.of_own_table(table, self._links(name), self._suite.path)
            elif table:
                self._precautions.of_table(table, self._links(name))
        known = -1
        while known < len(self._privacy.found):
            known = len(self._privacy.found)
            self._spread()
        return faults

    def _queried(self) -> Iterator[str]:
        for sql in self._suite.sql:
            if "select" in sql.lower():
                tables = UsersSql.on(self._db.connection, sql).tables or ()
                yield from (".".join(filter(None, table)) for table in tables)

    def _visit_marked(self) -> None:
        """Any table may be behind a marked view, or be a marked one under a new name."""
        for view in self._db.view_names():
            if self._policy.mark_of([Origin(view, ANY)], whole=True):
                self._visit(view, is_view=True)
        for mark, _, _ in self._privacy.written:
            # Other schemas' tables are not listed.
            if mark.source == self._source and has_schema(mark.table):
                self._visit(mark.table)
        self._precautions.of_source()

    def _visit(self, name: str, afresh: bool = False, is_view: bool = False) -> None:
        """Learns what it can of the table, and of those whose values it may hold."""
        place = TableId(self._source, table_key(name))
        if name in self._visited or (place in self._privacy.columns and not afresh):
            return
        self._visited[name] = None
        try:
            if not (table := self._db.find(name)):
                return
            made_of = derived_columns(self._db, table)
            parents = [*self._links(name).parents, *self._parents_in_schema(table)]
        except DqError as error:
            self._db.recover()
            cause = f"{name} cannot be described: {error}"
            self._precautions.hide(ANY if is_view else name, ANY, cause)
            return
        self._visited[name] = table
        self._privacy.made_of[place], self._privacy.columns[place] = made_of, list(table.fields)
        self._children += ((name, column, parent) for column, parent in parents)
        behind = [*(parent for _, parent in parents), *chain(*made_of.values())]
        for other in sorted({origin.table for origin in behind if origin.traced}):
            self._visit(other)

    def _links(self, table: str) -> Links:
        links = self._privacy.links(TableId(self._source, table))
        return links + self._policy.links if table == self._suite.table else links

    def _parents_in_schema(self, table: Table) -> Iterator[tuple[str, Origin]]:
        for key in [] if table.is_view else self._db.foreign_keys(table):
            parent = ".".join(filter(None, (key.parent.schema, key.parent.table)))
            for ours, theirs in zip(key.child.columns, key.parent.columns, strict=True):
                yield ours, Origin(parent, theirs)
        wholes, parts = self._db.inheritance(table)
        marked = (part for part in parts if self._privacy.marks_on(TableId(self._source, part)))
        for other in (*wholes, *marked):
            yield from ((name, Origin(other, name)) for name in table.fields)

    def _spread(self) -> None:
        """To the children of a sensitive column, and to what it is made of."""
        for table, column, parent in self._children:
            if mark := self._policy.mark_of([parent]):
                self._mark(table, column, mark.certainty, mark.reason)
        for table in self._visited:
            made_of = self._privacy.made_of.get(TableId(self._source, table_key(table)), {})
            for column, origins in made_of.items():
                if mark := self._policy.mark_of([Origin(table, column)], whole=True):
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

    def _mark(self, table: str, column: str, certainty: Certainty, cause: str) -> None:
        self._privacy.add([Mark(self._source, table, column, certainty, cause)])
