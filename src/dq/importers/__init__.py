"""Turns the tests of dbt and Soda into suites. It opens no database."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dq.db.adapter import Adapter
from dq.db.adapters import ADAPTERS, adapter_of
from dq.importers.common import Test
from dq.importers.dbt import dbt_tests, is_dbt
from dq.importers.saving import NewSuite
from dq.importers.soda import is_soda, soda_tests
from dq.model.errors import DqError, FileError
from dq.profile.saving import Folder
from dq.project.folder import Project
from dq.project.sources import Source
from dq.project.suites import Check
from dq.project.suites.finder import SuiteFinder
from dq.project.yaml_file import read_yaml


@dataclass
class Imported:
    carried: int = 0
    """How many tests now have checks, new or not."""
    left: list[FileError] = field(default_factory=list)
    written: dict[Path, int] = field(default_factory=dict)
    """Each new suite, with its number of checks."""
    case_may_differ: bool = False
    """The other tool compared text by the server's collation, and a new check does so exactly."""


def import_tests(paths: list[Path], project: Project, source: Source) -> Imported:
    # sqlglot may not know a database that we don't.
    adapter = known if (known := adapter_of(source)) in ADAPTERS else ADAPTERS[0]
    folder = Folder(project, source.name)
    imported, suites = Imported(), dict[str, NewSuite]()
    for test in list(_tests(paths, adapter, source.name)):
        if test.table not in suites:
            existing = _checks(folder.finder, test.table)
            suites[test.table] = NewSuite(folder, test.table, adapter.ignores_case, existing)
        try:
            suites[test.table].add(test.translate())
            imported.carried += 1
        except DqError as error:
            imported.left.append(test.file.error(test.place, f"{test.title}: {error}"))
    for suite in suites.values():
        if suite.proposals:
            imported.written[suite.write()] = len(suite.proposals)
            imported.case_may_differ |= adapter.ignores_case and suite.compares_text
    return imported


def _tests(paths: list[Path], adapter: Adapter, source: str) -> Iterator[Test]:
    files = [read_yaml(path) for path in paths]
    for file in files:
        if not isinstance(file.content, dict) or not (is_dbt(file) or is_soda(file)):
            cause = "has neither dbt's models, sources, seeds or snapshots, nor Soda's `checks for`"
            raise FileError(file.path, None, cause)
    yield from dbt_tests([file for file in files if is_dbt(file)], adapter.dialect, source)
    for file in files:
        if not is_dbt(file):
            yield from soda_tests(file, adapter, source)


def _checks(finder: SuiteFinder, table: str) -> list[Check]:
    """Those on all of the table's rows."""
    suites = finder.of_table(table, str) if table else []
    checks = (check for suite in suites if not suite.where for check in suite.checks)
    # Only the database knows whether the table has the column that a rule asks for.
    return [check for check in checks if not (check.rule and check.rule.applies_to.has_column)]
