"""Adds one table's imported checks to its suite, and changes none that is there."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Self

from dq.checks import KINDS
from dq.engine.lint import lint_check
from dq.importers.common import given
from dq.model.errors import DqError
from dq.model.names import slug
from dq.profile.draft import Draft, Proposal, check_lines
from dq.profile.editing import Editor
from dq.profile.saving import Folder, suite_from
from dq.profile.yaml_text import yaml_lines
from dq.project.suites import Check, Suite
from dq.project.suites.placeholders import undated
from dq.project.suites.syntax import SqlPart

_HEADER = "allow_empty: true  # as in dbt and Soda; take this out to fail when there are no rows"
_COLLATED = {
    *("unique", "in_set", "matches", "references"),
    *(name for name, kind in KINDS.items() if "use_collation" in kind.beyond_gx),
}
_SQL_KEYS = {"where", *(key for kind in KINDS.values() for key in kind.sql_keys(SqlPart.ANY_SQL))}


@dataclass
class NewChecks:
    folder: Folder
    table: str
    uses_collation: bool
    """Whether the other tool's SQL compared text by one."""
    suite: Suite | None
    """The one that `dq check source.table` runs, or else another that can take the checks."""
    proposals: dict[str, Proposal] = field(default_factory=dict)
    """By their check's id."""

    @classmethod
    def of(cls, folder: Folder, table: str, uses_collation: bool) -> Self:
        finder = folder.finder
        others = finder.of_table(table, str) if table else []
        fitting = (suite for suite in others if not _obstacle(suite, table))
        suite = finder.named(table) or finder.named(_stem(table)) or next(fitting, None)
        return cls(folder, table, uses_collation, suite)

    def add(self, proposals: list[Proposal]) -> None:
        """All of them, or none if lint would refuse one."""
        # In a second suite they would be left out of a run that names the table.
        if self.suite and (obstacle := _obstacle(self.suite, self.table)):
            raise DqError(f"{self.suite.path.name} {obstacle}, and import again")
        proposals = [self._collated(_literal(proposal)) for proposal in proposals]
        checks = [self._read_back([proposal])[0] for proposal in proposals]
        for proposal, check in zip(proposals, checks, strict=True):
            if _meaning(check) not in self._checked:
                self._keep(proposal, check)

    def write(self) -> Path:
        proposals = list(self.proposals.values())
        self._read_back(proposals)
        if own := self.suite:
            editor, file = Editor(own.path), self.folder.file_at(own.path)
            _extend(editor, proposals)
            editor.save(lambda draft: self.folder.read(replace(file, path=draft)))
            return own.path
        if not (name := self.folder.free_name([_stem(self.table)])):
            raise DqError(f"another table's suite has the name {_stem(self.table)}")
        return self.folder.write(name, self._text(proposals, name))

    @cached_property
    def _checked(self) -> list[tuple[object, ...]]:
        checks = self.suite.checks if self.suite else []
        # Only the database knows whether the table has the column that a rule asks for.
        return [_meaning(c) for c in checks if not (c.rule and c.rule.applies_to.has_column)]

    @cached_property
    def _taken(self) -> set[str | None]:
        """Rows are accepted under a check's title, and a check sets aside a rule's of its name."""
        checks = [replace(c, has_namesake=False) for c in self.suite.checks] if self.suite else []
        names = (check.name for check in checks if check.rule and check.is_named)
        return {*names, *(each for check in checks for each in (check.id, check.title))}

    def _collated(self, proposal: Proposal) -> Proposal:
        members = proposal.arguments.get("value_set", [""])
        may_be_text = proposal.kind in _COLLATED and any(isinstance(m, str) for m in members)
        return given(proposal, use_collation=(self.uses_collation and may_be_text) or None)

    def _keep(self, proposal: Proposal, check: Check) -> None:
        for name in _names(check):
            named, its = given(proposal, name=name), replace(check, name=name)
            is_free = self._taken.isdisjoint([name, its.id, its.title])
            if is_free and self.proposals.setdefault(its.id, named) == named:
                return

    def _text(self, proposals: list[Proposal], name: str) -> str:
        table = yaml_lines({"table": undated(self.table)}) if name != self.table else []
        return "\n".join([*table, _HEADER, Draft(self.table, 0, [], proposals).as_yaml()])

    def _read_back(self, proposals: list[Proposal]) -> list[Check]:
        text = self._text(proposals, self.table)
        try:
            checks = suite_from(text, self.table).checks
        except DqError as error:
            raise DqError(str(error).partition(" ")[2]) from None
        for check in checks:
            lint_check(check, self.folder.project.plugins)
        return checks


def _stem(table: str) -> str:
    return slug(table).replace(".", "-")


def _obstacle(suite: Suite, table: str) -> str | None:
    """Why the suite cannot take the table's checks, and the way out."""
    if suite.table != table:
        return f"is the suite of {suite.table}; give that file another name"
    if suite.path.suffix.lower() == ".json":
        return "is JSON, which dq does not edit; rename it, with `table` in its `meta`"
    if suite.where:
        return "checks only some rows; move its `where` to its checks"
    return None


def _extend(editor: Editor, proposals: list[Proposal]) -> None:
    """Each place is edited once, since an edit parses the file."""
    written = {str(name).lower(): name for name in editor.content.get("columns") or {}}
    by_place = defaultdict(list)
    for proposal in proposals:
        name = written.get((proposal.column or "").lower())
        by_place["columns" if proposal.column else "checks", name].append(proposal)
    for (key, name), added in by_place.items():
        if name:
            lines = (f"{line}\n" for each in added for line in check_lines(each, ""))
            editor.extend((key, name), "".join(lines))
            continue
        text = Draft("", 0, [], added).as_yaml().lstrip()
        if key in editor.content:
            editor.extend((key,), text.removeprefix(f"{key}:\n"))
        else:
            editor.extend((), text)


def _literal(proposal: Proposal) -> Proposal:
    sql = {key: undated(proposal.arguments[key]) for key in _SQL_KEYS & proposal.arguments.keys()}
    return given(proposal, **sql)


def _meaning(check: Check) -> tuple[object, ...]:
    arguments = check.arguments | {"column": list(map(str.lower, check.columns))}
    return check.expectation, arguments, check.severity, check.where, check.by


def _names(check: Check) -> Iterator[str | None]:
    """Two checks of one kind on one column need different names."""
    yield check.name
    name = check.name or replace(check, arguments={}).title
    if check.severity == "warning":
        yield f"{name} (warning)"
    yield from (f"{name} {number}" for number in count(2))
