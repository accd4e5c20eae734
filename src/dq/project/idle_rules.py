"""The rules that do not reach the tables which they are meant for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from dq.model.errors import FileError, did_you_mean
from dq.model.results import TableResult, now
from dq.project.folder import Project
from dq.project.rules import Rule
from dq.project.suites.finder import SuiteFinder
from dq.project.suites.syntax import Syntax

Finders = Callable[[str], SuiteFinder]
"""By source."""


def finders_of(project: Project, kinds: Mapping[str, Syntax]) -> Finders:
    return cache(lambda source: SuiteFinder(project, source, now().date(), kinds))


def idle_rules(
    project: Project, finder: Finders, results: Sequence[TableResult]
) -> Iterator[FileError]:
    """Of the rules of these results' sources. Only all of its tables' columns prove one idle."""
    seen = {each.id: each for each in results if each.columns}
    tables_of = defaultdict(list)
    for suite in project.suites:
        tables_of[suite.source].append(seen.get(suite.id))
    for rule in project.rules:
        sources = filter(rule.concerns, project.sources.values())
        tables = [each for source in sources for each in tables_of[source.name]]
        doubted = any(tables) and rule.unmet_name([each.table for each in tables if each])
        if doubted and (fault := _unmet(project, finder, rule)):
            yield fault
        elif tables and all(each and not rule.fits(each.table, each.columns) for each in tables):
            yield rule.idle()


def unmet_rules(project: Project, finder: Finders) -> dict[str, FileError]:
    """By name, those that name a table outright which has no suite."""
    return {r.name: fault for r in project.rules if (fault := _unmet(project, finder, r))}


def _unmet(project: Project, finder: Finders, rule: Rule) -> FileError | None:
    finders = [finder(s.name) for s in project.sources.values() if rule.concerns(s)]
    # A broken suite may be that table's, and is an error of its own.
    with suppress(FileError):
        # Most suites have their table's name, and parsing them all would take seconds.
        if rule.unmet_name(_namesakes(rule, finders)):
            tables = [suite.table for each in finders for suite in each.every_suite()]
            if name := rule.unmet_name(tables):
                cause = f"no suite is of the table {name!r}{did_you_mean(name, tables)}"
                remedy = "mend `applies_to`, or add a suite, which may be an empty file"
                return FileError(rule.path, None, f"{cause}; {remedy}")
    return None


def _namesakes(rule: Rule, finders: Sequence[SuiteFinder]) -> list[str]:
    """The tables of the suites that are called as the rule's are."""
    names = rule.applies_to.tables if rule.has_checks else []
    return [suite.table for each in finders for name in names if (suite := each.named(name))]
