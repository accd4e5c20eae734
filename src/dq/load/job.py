"""A table to load, and the suites that guard it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from dq.checks.base.arguments import allows_bad_rows
from dq.checks.values import NOT_NULL
from dq.db import read_giving_way
from dq.db.adapters import adapter_for, url_of
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.load.outcome import Mode
from dq.model.errors import DqError
from dq.model.figures import Remembered
from dq.model.names import SuiteId
from dq.model.results import TableResult
from dq.privacy.policy import Policy
from dq.privacy.redacted import Checked
from dq.privacy.redaction import redact_checked
from dq.privacy.resolving import policy_of
from dq.project.idle_rules import unmet_rules
from dq.project.sources import Source
from dq.project.suites import Suite
from dq.project.suites.file_options import FileOptions
from dq.project.suites.finder import SuiteFinder
from dq.runner import Runner


@dataclass
class Job:
    runner: Runner
    source: Source
    name: str
    """Of a suite, or of a table."""
    mode: Mode
    restarts: int = 0

    @property
    def finder(self) -> SuiteFinder:
        return self.runner.finder(self.source.name)

    @cached_property
    def suites(self) -> list[Suite]:
        """All that check the table. The first gives the result its name."""
        for problem in self.finder.project.problems:
            # A suite with a wrong suffix, or in a wrong folder, must not mean a load with no audit.
            paths = [problem.path, *problem.path.glob("*")]
            if any(path.name.lower().startswith(f"{self.name.lower()}.") for path in paths):
                raise problem
        # A misspelt name may be this table's.
        unmet = unmet_rules(self.finder.project, self.runner.finder)
        for rule in self.finder.project.rules:
            if rule.name in unmet and rule.concerns(self.source):
                raise unmet[rule.name]
        named = self.finder.named(self.name)
        table = named.table if named and named.id.name == self.name else self.name
        found = self.finder.of_table(table, self._bare)
        return sorted(found, key=lambda suite: suite.id.name != self.name)

    @property
    def suite(self) -> Suite | None:
        return self.suites[0] if self.suites else None

    @property
    def blank_suite(self) -> Suite:
        return Suite.blank(self.source.name, self.table)

    @property
    def is_known(self) -> bool:
        """Whether the project has a suite for it, even one that cannot be read."""
        try:
            return bool(self.suites)
        except (DqError, OSError):
            return True

    def resolve_policy(self) -> Policy:
        privacy, suite = self.runner.privacy, self.suite or self.blank_suite
        policy = privacy.policy(self.source.name, self.table, suite.checks)

        def resolve(db: Snapshot) -> bool:
            # A mark that does not fit is for the audit to report.
            policy_of(privacy, db, suite)
            return bool(db.find(self.table))

        # The usual login's rights may end at the tables that it knows.
        if policy.has_marks and not read_giving_way(self.source, resolve, suite):
            read_giving_way(self.source.for_loading(), resolve, suite)
        return policy

    def redacted(self, result: TableResult, remembered: Remembered) -> Checked:
        return redact_checked(result, remembered, self.runner.privacy.policy_of_result(result))

    @property
    def table(self) -> str:
        return self.suite.table if self.suite else self.name

    @property
    def options(self) -> FileOptions:
        return next((s.file for s in self.suites if s.file.model_fields_set), FileOptions())

    def not_null_columns(self, table: Table) -> set[str]:
        """In lower case, those in which a suite allows no NULL at all."""
        return {
            check.columns[0].lower()
            for suite in self.suites
            for check in suite.settled(table.fields).checks
            if check.expectation == NOT_NULL
            and check.severity == "critical"
            and not check.where
            and not allows_bad_rows(check.arguments)
        }

    def blank_result(self) -> TableResult:
        result = TableResult.unchecked(SuiteId(self.source.name, self.name), self.runner.run)
        with suppress(DqError, OSError):
            if suite := self.suite:
                result = replace(
                    result,
                    suite=suite.id.name,
                    table=suite.table,
                    owner=suite.owner,
                    description=suite.description,
                )
        return result

    def _bare(self, table: str) -> str:
        url = url_of(self.source.for_loading())
        schema = adapter_for(url).schema or url.database
        return table.lower().removeprefix(f"{schema}.".lower())
