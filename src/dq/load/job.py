"""A table to load, and the suite that guards it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from dq.engine.databases import open_snapshot
from dq.engine.errors import ConnectionLost
from dq.errors import DqError
from dq.load.outcome import Mode
from dq.names import SuiteId
from dq.project import Project, SuiteFile
from dq.results import Run, Status, TableResult
from dq.run import check_table
from dq.settings import Settings
from dq.sources import Source
from dq.suite import Suite, read_suite
from dq.suite.file_options import FileOptions


@dataclass(frozen=True)
class Job:
    settings: Settings
    source: Source
    name: str
    """Of a suite, or of a table."""
    mode: Mode
    run: Run

    @cached_property
    def suite(self) -> Suite | None:
        """The suite of that name, or else the one that checks the table of that name."""
        project = Project.read(self.settings.root)
        for problem in project.problems:
            # A suite with a wrong suffix, or in a wrong folder, must not mean a load with no audit.
            paths = [problem.path, *problem.path.glob("*")]
            if any(path.name.lower().startswith(f"{self.name.lower()}.") for path in paths):
                raise problem
        files = [file for file in project.suites if file.source == self.source.name]
        for file in files:
            if file.name == self.name:
                return read_suite(file, self.run.date)
        # Any suite that cannot be read may be this table's, so its error ends the load.
        suites = (read_suite(file, self.run.date) for file in files)
        return next((each for each in suites if each.table.lower() == self.name.lower()), None)

    @property
    def table(self) -> str:
        return self.suite.table if self.suite else self.name

    @property
    def options(self) -> FileOptions:
        return self.suite.file if self.suite else FileOptions()

    @property
    def not_null_columns(self) -> set[str]:
        """In lower case, those in which the suite allows no NULL at all."""
        return {
            check.columns[0].lower()
            for check in (self.suite.checks if self.suite else [])
            if check.expectation == "expect_column_values_to_not_be_null"
            and check.severity == "critical"
            and not check.where
            and check.arguments.get("mostly", 1) == 1
        }

    def blank_result(self) -> TableResult:
        result = TableResult.unchecked(SuiteId(self.source.name, self.name), self.run, "")
        with suppress(DqError):
            if suite := self.suite:
                result = replace(
                    result,
                    suite=suite.id.name,
                    table=suite.table,
                    owner=suite.owner,
                    description=suite.description,
                )
        return replace(result, status=Status.PASS, error=None)

    def audit(self, stand_in: str | None) -> TableResult | None:
        """Checks the stand-in, or the table itself. None if there is no suite."""
        if self.suite is None:
            return None
        file = SuiteFile(*self.suite.id, self.suite.path)
        return check_table(self.settings, self._auditor(stand_in), file, self.run, stand_in)

    def _auditor(self, stand_in: str | None) -> Source:
        """Checks run under their usual login, unless its rights end at the tables that it knows."""
        with suppress(DqError, ConnectionLost), open_snapshot(self.source) as db:
            db.table(stand_in or self.table)
            return self.source
        return self.source.for_loading()
