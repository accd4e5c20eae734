"""Carries suites, rules, accepted rows and the history over to a column's or table's new name."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.model.errors import DqError, FileError
from dq.model.names import SuiteId, has_word
from dq.model.renames import ColumnNames, Rename, SuiteChange, on_one_line
from dq.model.row_ids import is_digest
from dq.profile.authorship import column_part, parts_of
from dq.profile.daily import prefix_of
from dq.profile.editing import Editor
from dq.profile.record import Record, Seen
from dq.profile.saving import file_names
from dq.profile.yaml_text import yaml_lines
from dq.project import renames
from dq.project.accepted import accepted_path, read_accepted
from dq.project.rules import is_among
from dq.project.suites import Suite
from dq.rename.checks import as_they_were, follow_accepted
from dq.rename.files import Files, all_or_none, apply
from dq.rename.rules import Rules
from dq.rename.spelling import Reader, Spelling
from dq.rename.target import target_of
from dq.runner import Runner


class Renamed(NamedTuple):
    rename: Rename
    changes: list[str]
    left: list[str]
    """What a person must see to."""


def rename(runner: Runner, target: str, to: str) -> Renamed:
    source, _, named = target.partition(".")
    if not named:
        raise DqError(f"name a table or a column, as in {source}.TABLE or {source}.TABLE.COLUMN")
    if runner.project.problems:
        raise runner.project.problems[0]
    suites = list(map(runner.suite, runner.project.suites))

    def run(db: Snapshot) -> Renamed:
        wanted, table = target_of(runner, db, suites, source, named, to)
        with all_or_none() as files:
            return _Renaming(runner, source, Spelling(wanted, db), table, suites, files).run()

    try:
        renamed = read_giving_way(runner.source(source), run, profiled="rename")
    except ConnectionLost as error:
        raise DqError(str(error)) from None
    if runner.history.may_exist:
        try:
            Runner(runner.settings, runner.run).record()
        except DqError as error:
            renamed.left.append(f"{error}; the next run that reaches it will catch up")
    return renamed


@dataclass
class _Renaming:
    runner: Runner
    source: str
    spelling: Spelling
    table: Table
    suites: list[Suite]
    """As they were."""
    files: Files

    def __post_init__(self) -> None:
        self.project, self.rename = self.runner.project, self.spelling.rename
        self.record = Record.read(self.project.folder_of(self.source))
        self._old = self.rename.column or self.rename.table.rpartition(".")[2]

    def run(self) -> Renamed:
        self.files.keep(self.record.path)
        for suite in {suite.path: suite for suite in self.suites}.values():
            self._follow_suite(suite)
        columns, tables_with = list(self.table.fields), cache(self._tables_with)
        rules = Rules(self.project, self.spelling, self.files, self.suites, columns, tables_with)
        rules.follow()
        moved = self._move_suite()
        self._follow_record()
        rename = replace(self.rename, texts=self.spelling.texts)
        rename = replace(rename, suites=list(self._follow_checks(rename, moved, rules)))
        if not (self.files.changes or self._was_seen):
            raise DqError(
                f"no suite or rule knows {self._old}; "
                "if `dq profile --update` has taken it out, restore those files first"
            )
        self.files.keep(self.project.root / renames.NAME)
        renames.add_rename(self.project.root, rename)
        return Renamed(rename, self.files.changes, list(self._left()))

    @property
    def _was_seen(self) -> bool:
        """A key or a keyless row may be known by a column that no check names."""
        rename, shapes = self.rename, self.runner.privacy.shapes(self.source)
        seen = [shape.columns for shape in shapes if rename.is_of(self.source, shape.table)]
        own = (s.id for s in self.suites if rename.is_of(s.id.source, s.table))
        lines = (line for suite in own for line in read_accepted(self.project.root, suite))
        is_in_history = any(not rename.column or rename.column in columns for columns in seen)
        return is_in_history or any(is_digest(line.row) for line in lines)

    def _follow_suite(self, suite: Suite) -> None:
        if not has_word(suite.written, self._old):
            return
        editor, source = Editor(suite.path), suite.id.source
        reader = Reader(source in self.rename.sources, self.rename.is_of(source, suite.table))
        if not (edits := self.spelling.edits(editor.content, reader)):
            return
        key = self._record_key(suite.table) if reader.is_of_source else None
        seen, before = self.record.of(key or ""), parts_of(editor)
        is_spare = before.get(column_part(self.rename.to)) in seen.written
        apply(editor, edits, [self.rename.to] * is_spare)
        self.files.save(editor)
        # What was the profiler's stays so. Its parts keep their order, unless one of two went.
        after = parts_of(editor)
        if key and len(after) == len(before):
            digests = dict(zip(before.values(), after.values(), strict=True))
            written = sorted(digests.get(each, each) for each in seen.written)
            self.record.note({key: Seen(seen.columns, written)})

    def _record_key(self, table: str) -> str | None:
        names = table, prefix_of(table)
        return next((name for name in names if name in self.record.tables), None)

    def _move_suite(self) -> dict[str, str]:
        """The suite that is named after the table. Returns its old name, by its new one."""
        old, new = self.rename.table, self.rename.to
        own = {s.id.name: s for s in self.suites if s.id.source == self.source}
        if self.rename.column or (old in own and own[old].table != old):
            return {}
        if old not in own:
            # It may have been moved by hand.
            return {new: old} if new in own else {}
        path = own[old].path
        if new not in file_names(new, None) and "." not in old:
            editor = Editor(path)
            if "table" not in editor.content:
                editor.extend((), "\n".join(yaml_lines({"table": new})) + "\n")
                self.files.save(editor)
            return {}
        if new in own:
            if not set(parts_of(Editor(own[new].path)).values()) <= set(
                self.record.of(new).written
            ):
                raise FileError(own[new].path, None, f"is there already; keep it or {path.name}")
            self.files.delete(own[new].path)
        self.files.move(path, path.with_stem(new))
        for source in self.rename.sources:
            was, now = (accepted_path(self.project.root, SuiteId(source, n)) for n in (old, new))
            if was.exists():
                self.files.move(was, now)
            elif new in own:
                self.files.delete(now)
        if having := [
            s for s in self.rename.sources if old in self.project.sources[s].checked_elsewhere
        ]:
            editor = Editor(self.project.root / "sources.yml")
            for source in having:
                editor.reword((source, "checked_elsewhere", old), new, is_key=True)
            self.files.save(editor)
        return {new: old}

    def _follow_record(self) -> None:
        rename = self.rename
        if not (key := self._record_key(rename.table)):
            return
        seen = self.record.of(key)
        if not rename.column:
            self.record.forget(key)
            self.record.note({rename.to: seen})
            return
        columns = (rename.to if is_among(rename.column, [name]) else name for name in seen.columns)
        self.record.note({key: Seen(list(dict.fromkeys(columns)), seen.written)})

    def _follow_checks(
        self, rename: Rename, moved: dict[str, str], rules: Rules
    ) -> Iterator[SuiteChange]:
        """Reading each suite again also proves that it is still sound."""
        runner, before = self.runner.anew(self.runner.run), {s.id: s for s in self.suites}
        for suite in map(runner.suite, runner.project.suites):
            source, name = suite.id
            was = moved.get(name) if source in rename.sources else None
            table = rename.table if not rename.column and suite.table == rename.to else suite.table
            is_own, last = rename.is_of(source, table), before.get(suite.id)
            if not (is_own or not last or last.written != suite.written):
                continue
            pairs = as_they_were(suite, rename, rules.originals)
            titles = {old.title: new.title for old, new in pairs}
            names = rename.onward if is_own else ColumnNames()
            follow_accepted(self.files, self.project.root, suite.id, titles, names)
            checks = {old.id: (new.id, new.title) for old, new in pairs if old.id != new.id}
            yield SuiteChange(source, was or name, name if was else None, is_own, checks)

    def _tables_with(self, source: str, column: str) -> list[str] | None:
        def read(db: Snapshot) -> list[str]:
            found = []
            for name in db.tables_with(column):
                try:
                    found += [name] if is_among(column, db.table(name).fields) else []
                except DqError:  # Such as a view of the old name.
                    db.recover()
            return found

        # The sources that share the suites are to have the same tables.
        if source in self.rename.sources:
            return read(self.spelling.db)
        with suppress(DqError, ConnectionLost):
            return read_giving_way(self.runner.source(source), read, profiled="rename")
        return None

    def _left(self) -> Iterator[str]:
        for sql in dict.fromkeys(self.spelling.doubts):
            yield f"this SQL may name {self._old}, and was left as it is: {on_one_line(sql)}"
        for name in self.rename.sources:
            source = self.project.sources[name]
            for key in (
                key for key, value in source.vars.items() if has_word(str(value), self._old)
            ):
                yield f"vars.{key} of {name} may name {self._old}, and was left as it is"
            if not self.rename.column and self.rename.table in source.checked_elsewhere:
                yield f"a DAG file of yours checks {name}.{self._old}; give it the new name"
            if not self.rename.column and source.ignores(self._old) > source.ignores(
                self.rename.to
            ):
                yield f"`ignore` of {name} matches {self._old}, and not {self.rename.to}"
        if others := [name for name in self.rename.sources if name != self.source]:
            yield f"the checks of {', '.join(others)} now need the new name too"
