"""A GX suite that was built in code, in place of a table's suite file."""

import datetime as dt
import json
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from great_expectations import ExpectationSuite

from dq.checks import KINDS
from dq.model.errors import DqError, did_you_mean
from dq.project.folder import Project, SuiteFile
from dq.project.suites import Suite, read_suite
from dq.project.suites.finder import SuiteFinder
from dq.project.yaml_file import Place, YamlFile

__all__ = ["ExpectationSuite", "suite_in_code"]


def suite_in_code(
    project: Project, targets: Sequence[str], given: ExpectationSuite, date: dt.date, record: bool
) -> Suite:
    """It is read as one saved as JSON. What the project knows about the table still holds."""
    source, _, name = (targets[0] if len(targets) == 1 else "").partition(".")
    if not name:
        raise DqError("a `suite` checks one table; name it as SOURCE.TABLE")
    if source not in project.sources:
        raise DqError(f"no source is named {source!r}{did_you_mean(source, project.sources)}")
    if not isinstance(given, ExpectationSuite):
        raise DqError("`suite` takes a great_expectations.ExpectationSuite")
    if record and any(file.id == (source, name) for file in project.suites):
        raise DqError(
            f"the history of {source}.{name} is that of its suite file; to record this suite too, "
            'give the target another name, and the suite meta={"table": ...}'
        )
    saved = given.to_json_dict()
    # An error gives the expectation's number where it would give a line.
    lines: dict[Place, int] = {
        ("expectations", index): index + 1 for index in range(len(given.expectations))
    }
    content = json.loads(json.dumps(saved), parse_float=Decimal, parse_constant=str)
    built = YamlFile(Path(f"suite {given.name}"), content, lines)
    entry = project.sources[source]
    suite = read_suite(SuiteFile(source, name, built.path, built, vars=entry.vars), date, KINDS)

    if own := SuiteFinder(project, source, date, KINDS).named(name):
        table = suite.table if "table" in content["meta"] else own.table
        return replace(suite, table=table, file=own.file, owner=suite.owner or own.owner)
    return replace(suite, owner=suite.owner or entry.owner)
