"""Writes one table's imported checks as a new suite, and never touches one that is there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from dq.checks import KINDS
from dq.engine.lint import lint_check
from dq.importers.common import given
from dq.model.errors import DqError
from dq.model.names import slug
from dq.profile.draft import Draft, Proposal
from dq.profile.saving import Folder, suite_from
from dq.profile.yaml_text import yaml_lines
from dq.project.suites import Check
from dq.project.suites.placeholders import undated
from dq.project.suites.syntax import SqlPart

_HEADER = "allow_empty: true  # as in dbt and Soda; take this out to fail when there are no rows"
_UNIQUE = {"unique", "expect_compound_columns_to_be_unique"}
_SQL_KEYS = {"where", *(key for kind in KINDS.values() for key in kind.sql_keys(SqlPart.ANY_SQL))}


@dataclass
class NewSuite:
    folder: Folder
    table: str
    ignores_case: bool
    """Whether the other tool's SQL did, under the server's usual collation."""
    existing: list[Check]
    """What the table's suites check already."""
    proposals: dict[str, Proposal] = field(default_factory=dict)
    """By their check's id."""

    @property
    def compares_text(self) -> bool:
        words = "unique|same_as|in_set|references|matches|regex"
        return any(re.search(words, proposal.kind) for proposal in self.proposals.values())

    def add(self, proposals: list[Proposal]) -> None:
        """All of them, or none if lint would refuse one."""
        proposals = [_literal(proposal) for proposal in proposals]
        if self.ignores_case:
            proposals = [given(p, ignore_case=True) if p.kind in _UNIQUE else p for p in proposals]
        checks = [self._read_back([proposal])[0] for proposal in proposals]
        for proposal, check in zip(proposals, checks, strict=True):
            if not any(_meaning(check) == _meaning(other) for other in self.existing):
                self._keep(proposal, check)

    def write(self) -> Path:
        stem = slug(self.table).replace(".", "-")
        names = chain([stem, f"{stem}_imported"], (f"{stem}_imported_{n}" for n in count(2)))
        name = self.folder.free_name(names)
        proposals = list(self.proposals.values())
        self._read_back(proposals)
        return self.folder.write(name, self._text(proposals, name))

    def _keep(self, proposal: Proposal, check: Check) -> None:
        for name in _names(check):
            named = given(proposal, name=name)
            if self.proposals.setdefault(replace(check, name=name).id, named) == named:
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


def _literal(proposal: Proposal) -> Proposal:
    sql = {key: undated(proposal.arguments[key]) for key in _SQL_KEYS & proposal.arguments.keys()}
    return given(proposal, **sql)


def _meaning(check: Check) -> tuple[object, ...]:
    return check.expectation, check.arguments, check.severity, check.where, check.by


def _names(check: Check) -> Iterator[str | None]:
    """Two checks of one kind on one column need different names."""
    yield check.name
    name = check.name or replace(check, arguments={}).title
    if check.severity == "warning":
        yield f"{name} (warning)"
    yield from (f"{name} {number}" for number in count(2))
