"""The rules that do not reach the tables which they are meant for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from dq.model.errors import FileError, did_you_mean
from dq.model.results import TableResult, now
from dq.project.folder import Project
from dq.project.rules import Rule
from dq.project.suites.finder import SuiteFinder
from dq.project.suites.syntax import Syntax


def idle_rules(
    project: Project, kinds: Mapping[str, Syntax], results: Sequence[TableResult]
) -> Iterator[FileError]:
    """Of the rules of these results' sources. Only all of its tables' columns prove one idle."""
    seen = {each.id: each for each in results if each.columns}
    unmet = unmet_rules(project, kinds)
    for rule in project.rules:
        tables = [seen.get(suite.id) for suite in project.suites if rule in suite.rules]
        if rule.name in unmet and any(tables):
            yield unmet[rule.name]
        elif tables and all(each and not rule.fits(each.table, each.columns) for each in tables):
            yield rule.idle()


def unmet_rules(project: Project, kinds: Mapping[str, Syntax]) -> dict[str, FileError]:
    """By name, those that name a table outright which has no suite."""
    finder = cache(lambda source: SuiteFinder(project, source, now().date(), kinds))
    faults = {}
    for rule in project.rules:
        finders = [finder(s.name) for s in project.sources.values() if rule.concerns(s)]
        # A broken suite may be that table's, and is an error of its own.
        with suppress(FileError):
            # Most suites have their table's name, and parsing them all would take seconds.
            if rule.unmet_name(_namesakes(rule, finders)):
                tables = [suite.table for each in finders for suite in each.every_suite()]
                if name := rule.unmet_name(tables):
                    cause = f"no suite is of the table {name!r}{did_you_mean(name, tables)}"
                    remedy = "mend `applies_to`, or add a suite, which may be an empty file"
                    faults[rule.name] = FileError(rule.path, None, f"{cause}; {remedy}")
    return faults


def _namesakes(rule: Rule, finders: Sequence[SuiteFinder]) -> list[str]:
    """The tables of the suites that are called as the rule's are."""
    names = rule.applies_to.tables if rule.has_checks else []
    return [suite.table for each in finders for name in names if (suite := each.named(name))]
