"""Turns the tests of dbt and Soda into checks. It opens no database."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dq.db.adapters import ADAPTERS, adapter_of, url_of
from dq.importers.common import Target, Test
from dq.importers.dbt import dbt_tests, is_dbt
from dq.importers.saving import NewChecks
from dq.importers.soda import is_contract, is_soda, soda_tests
from dq.model.errors import DqError, FileError
from dq.profile.saving import Folder
from dq.project.folder import Project
from dq.project.sources import Source
from dq.project.yaml_file import as_old_yaml, parse_yaml, read_limited

_NO_TESTS = "has neither dbt's models, sources, seeds or snapshots, nor Soda's `checks for`"
_CONTRACT = "is a data contract of Soda 4, and only the SodaCL of Soda Core 3 can be imported"


@dataclass
class Imported:
    carried: int = 0
    """How many tests now have checks, new or not."""
    left: list[FileError] = field(default_factory=list)
    differences: list[FileError] = field(default_factory=list)
    """The tests that are carried over, and may have another verdict on some data."""
    passed_over: list[FileError] = field(default_factory=list)
    """The files that hold no tests."""
    written: dict[Path, int] = field(default_factory=dict)
    """Each suite that is new or has grown, with its number of new checks."""


def import_tests(paths: list[Path], project: Project, source: Source) -> Imported:
    imported, target = Imported(), _target(source)
    by_table = defaultdict(list)
    for test in _tests(paths, target, imported.passed_over):
        by_table[test.table].append(test)
    folder = Folder(project, source.name)
    # A broken suite stops the import before anything is written.
    tables = [NewChecks.of(folder, table, target.adapter.ignores_case) for table in by_table]
    for checks in tables:
        _carry_over(by_table[checks.table], checks, imported)
    return imported


def _target(source: Source) -> Target:
    # sqlglot may not know a database that we don't.
    adapter = known if (known := adapter_of(source)) in ADAPTERS else ADAPTERS[0]
    if adapter.schema and not adapter.port:  # A database in a file has no other schema.
        return Target(source.name, adapter, None)
    return Target(source.name, adapter, adapter.schema or url_of(source).database or "")


def _tests(paths: list[Path], target: Target, passed_over: list[FileError]) -> Iterator[Test]:
    of_dbt, of_soda = [], []
    for path in paths:
        file = parse_yaml(path, written := read_limited(path))
        is_mapping = isinstance(file.content, dict)
        if is_mapping and is_contract(file):
            raise FileError(file.path, None, _CONTRACT)
        if is_mapping and is_dbt(file):
            of_dbt.append(as_old_yaml(path, written))
        elif is_mapping and is_soda(file):
            of_soda.append(file)
        else:
            passed_over.append(FileError(file.path, None, _NO_TESTS))
    if not (of_dbt or of_soda):
        raise passed_over[0]
    yield from dbt_tests(of_dbt, target)
    yield from soda_tests(of_soda, target)


def _carry_over(tests: list[Test], checks: NewChecks, imported: Imported) -> None:
    added: list[Test] = []
    differences: list[FileError] = []
    for test in tests:
        try:
            checks.add(proposals := test.translate())
        except DqError as error:
            imported.left.append(test.remark(error))
        else:
            added.append(test)
            differences += map(test.remark, {each.problem for each in proposals if each.problem})
    try:
        if checks.proposals:
            imported.written[checks.write()] = len(checks.proposals)
    except DqError as error:
        imported.left += (test.remark(error) for test in added)
    else:
        imported.carried += len(added)
        imported.differences += differences
