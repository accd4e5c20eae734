"""Carries suites, rules, accepted rows and the history over to a column's or table's new name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from dq.db import read_giving_way
from dq.db.errors import loss_as_error
from dq.db.snapshot import Snapshot
from dq.model.errors import DqError
from dq.model.names import SuiteId, has_word, named_copy
from dq.model.renames import ColumnNames, Rename, SuiteChange, on_one_line
from dq.model.row_ids import is_digest
from dq.project import renames
from dq.project.accepted import read_accepted
from dq.project.suites import Check, Suite
from dq.rename.catalogue import Catalogue
from dq.rename.checks import as_they_were, follow_accepted
from dq.rename.files import Files, all_or_none
from dq.rename.rules import Rules
from dq.rename.spelling import Spelling
from dq.rename.suites import Suites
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
            return _Renaming(source, Catalogue(runner, db, wanted, table), suites, files).run()

    with loss_as_error():
        renamed = read_giving_way(runner.source(source), run, profiled="rename")
    if runner.history.may_exist:
        try:
            Runner(runner.settings, runner.run).record()
        except DqError as error:
            renamed.left.append(f"{error}; the next run that reaches it will catch up")
    return renamed


@dataclass
class _Renaming:
    source: str
    catalogue: Catalogue
    suites: list[Suite]
    """As they were."""
    files: Files

    def __post_init__(self) -> None:
        self.runner, self.rename = self.catalogue.runner, self.catalogue.rename
        self.project, self._old = self.runner.project, self.rename.old_name
        self.spelling = Spelling(self.rename, self.catalogue.db)

    def run(self) -> Renamed:
        suites = Suites(self.project, self.source, self.spelling, self.files, self.suites)
        for suite in {suite.path: suite for suite in self.suites}.values():
            suites.follow(suite)
        rules = Rules(self.project, self.spelling, self.files, self.suites, self.catalogue)
        rules.follow()
        moved = suites.move()
        suites.follow_record()
        rename = replace(self.rename, texts=self.spelling.texts)
        rename = replace(rename, suites=list(self._follow_checks(rename, moved, rules)))
        if not (self.files.changes or self._was_seen or any(self._comparisons())):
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

    def _follow_checks(
        self, rename: Rename, moved: dict[str, str], rules: Rules
    ) -> Iterator[SuiteChange]:
        """Reading each suite again also proves that it is still sound."""
        runner, before = self.runner.anew(self.runner.run), {s.id: s for s in self.suites}
        for suite in map(runner.suite, runner.project.suites):
            source, name = suite.id
            was = moved.get(name) if source in rename.sources else None
            table = rename.table if not rename.column and suite.table == rename.to else suite.table
            is_own, last = rename.is_of(source, table), before.get(SuiteId(source, was or name))
            if last:
                _assert_keeps_rules(last, suite)
            if not (is_own or not last or last.written != suite.written):
                continue
            pairs = as_they_were(suite, rename, rules.originals)
            titles = {old.title: new.title for old, new in pairs}
            names = rename.onward if is_own else ColumnNames()
            follow_accepted(self.files, self.project.root, suite.id, titles, names)
            checks = {old.id: (new.id, new.title) for old, new in pairs if old.id != new.id}
            yield SuiteChange(source, was or name, name if was else None, is_own, checks)

    def _comparisons(self) -> Iterator[tuple[Suite, Check]]:
        for suite in self.suites if self.rename.column else ():
            for check in suite.checks:
                copy = named_copy(check.expectation, check.arguments)
                if copy and self.rename.is_of(*copy) != self.rename.is_of(
                    suite.id.source, suite.table
                ):
                    yield suite, check

    def _left(self) -> Iterator[str]:
        for sql in dict.fromkeys(self.spelling.doubts):
            yield f"this SQL may name {self._old}, and was left as it is: {on_one_line(sql)}"
        for suite, check in self._comparisons():
            yield f"{check.title} of {suite.id} needs the new name on both sides, or a `map`"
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


def _assert_keeps_rules(before: Suite, after: Suite) -> None:
    had, has = ([check.rule for check in each.checks if check.rule] for each in (before, after))
    if len(has) < len(had):
        names = ", ".join(sorted({rule.name for rule in had} - {rule.name for rule in has}))
        raise DqError(
            f"{after.id} would lose checks of {names or 'a rule'}; mend `applies_to` first"
        )
