"""A table to load, and the suites that guard it."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from dq.db.connecting import url_of
from dq.db.stand_in import StandIn
from dq.engine.kinds import KINDS
from dq.load.outcome import Mode
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Run, Status, TableResult
from dq.model.sensitive import Sensitive
from dq.project.folder import Project
from dq.project.sensitive import sensitive_in
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.project.suites import Suite, read_suite
from dq.project.suites.file_options import FileOptions
from dq.run import run_suite


@dataclass(frozen=True)
class Job:
    settings: Settings
    source: Source
    name: str
    """Of a suite, or of a table."""
    mode: Mode
    run: Run

    @cached_property
    def suites(self) -> list[Suite]:
        """All that check the table. The first gives the result its name."""
        project = Project.read(self.settings.root)
        for problem in project.problems:
            # A suite with a wrong suffix, or in a wrong folder, must not mean a load with no audit.
            paths = [problem.path, *problem.path.glob("*")]
            if any(path.name.lower().startswith(f"{self.name.lower()}.") for path in paths):
                raise problem
        files = [file for file in project.suites if file.source == self.source.name]
        files.sort(key=lambda file: file.name != self.name)
        is_named = bool(files) and files[0].name == self.name
        table = self._bare(
            read_suite(files[0], self.run.date, KINDS).table if is_named else self.name
        )
        found = []
        for file in files:
            try:
                suite = read_suite(file, self.run.date, KINDS)
            except DqError:
                # A broken suite stops the load only if it may be about this table.
                text = f"{file.name} {file.path.read_text('utf-8', 'replace')}".lower()
                if re.search(rf"(?<!\w){re.escape(table)}(?!\w)", text):
                    raise
            else:
                found += [suite] * (self._bare(suite.table) == table)
        return found

    @property
    def suite(self) -> Suite | None:
        return self.suites[0] if self.suites else None

    @property
    def is_known(self) -> bool:
        """Whether the project has a suite for it, even one that cannot be read."""
        try:
            return bool(self.suites)
        except (DqError, OSError):
            return True

    @cached_property
    def sensitive(self) -> Sensitive:
        return sensitive_in(self.settings.root, self.source.name)

    @property
    def is_sensitive(self) -> bool:
        return bool(self.sensitive.of(self.table, {}).why())

    @property
    def table(self) -> str:
        return self.suite.table if self.suite else self.name

    @property
    def options(self) -> FileOptions:
        return next((s.file for s in self.suites if s.file.model_fields_set), FileOptions())

    @property
    def not_null_columns(self) -> set[str]:
        """In lower case, those in which a suite allows no NULL at all."""
        return {
            check.columns[0].lower()
            for suite in self.suites
            for check in suite.checks
            if check.expectation == "expect_column_values_to_not_be_null"
            and check.severity == "critical"
            and not check.where
            and check.arguments.get("mostly", 1) == 1
        }

    def blank_result(self) -> TableResult:
        result = TableResult.unchecked(SuiteId(self.source.name, self.name), self.run, "")
        with suppress(DqError, OSError):
            if suite := self.suite:
                result = replace(
                    result,
                    suite=suite.id.name,
                    table=suite.table,
                    owner=suite.owner,
                    description=suite.description,
                )
        return replace(result, status=Status.PASS, error=None)

    def audit(self, stand_in: StandIn | None) -> TableResult | None:
        """Checks the stand-in, or the table itself. None if there is no suite."""
        if not self.suites:
            return None

        staged = stand_in.name if stand_in else None

        def under(login: Source) -> TableResult:
            first, *others = self.suites
            result = run_suite(self.settings, login, first, self.run, staged)
            for suite in others:
                if not result.error:
                    result = _joined(
                        result, run_suite(self.settings, login, suite, self.run, staged)
                    )
            return result

        result = under(self.source)
        # The usual login's rights may end at the tables that it knows.
        may_lack_rights = result.error and not (result.login_refused or result.retryable)
        return (
            under(self.source.for_loading()) if may_lack_rights and self.source.loader else result
        )

    def _bare(self, table: str) -> str:
        return table.lower().removeprefix(f"{url_of(self.source.for_loading()).database}.".lower())


def _joined(result: TableResult, other: TableResult) -> TableResult:
    """The result, with another suite's checks under that suite's name."""
    if other.error:
        error = f"in the suite {other.suite}, {other.error}"
        return replace(
            result,
            status=Status.ERROR,
            error=error,
            error_detail=other.error_detail,
            retryable=other.retryable,
        )
    checks = (
        replace(c, id=f"{other.suite}:{c.id}", title=f"{c.title} (of {other.suite})")
        for c in other.checks
    )
    status = Status.worst([result.status, other.status])
    return replace(result, status=status, checks=[*result.checks, *checks])
