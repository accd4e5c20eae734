"""Finds what is wrong with a project without opening a database."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dq.checks import KINDS
from dq.model.errors import FileError
from dq.model.marks import Certainty
from dq.model.names import named_copy
from dq.model.results import now
from dq.privacy.policy import Policy, Privacy
from dq.privacy.redaction import lists_values
from dq.project.accepted import faults_of_accepted, stray_files
from dq.project.dags import all_problems
from dq.project.folder import Project
from dq.project.idle_rules import finders_of, unmet_rules
from dq.project.services import problems_of_routes
from dq.project.suites import Check, Suite, read_suite


def lint(privacy: Privacy) -> Iterator[FileError]:
    """Each fault once, though a rule's is found in each of its tables."""
    faults = (each for fault in _faults(privacy.project, privacy) for each in fault.each)
    yield from {str(fault): fault for fault in faults}.values()


def _faults(project: Project, privacy: Privacy) -> Iterator[FileError]:
    unmet = unmet_rules(project, finders_of(project, KINDS))
    idle = [rule for rule in project.rules if rule.name not in unmet]
    yield from all_problems(project)
    yield from problems_of_routes(project.root)
    if not project.sources:
        return
    yield from stray_files(project)
    privacy.recall()
    for source in project.sources.values():
        if source.actions:
            from dq.engine.gx.actions import faults_of_actions

            yield from faults_of_actions(source, project)

    def verify(check: Check) -> None:
        lint_check(check, project.plugins)
        if copy := named_copy(check.expectation, check.arguments):
            project.source(copy[0])

    for suite_file in project.suites:
        try:
            suite = read_suite(suite_file, now().date(), KINDS, verify)
        except FileError as error:
            yield error
            idle = [rule for rule in idle if rule not in suite_file.rules]
            continue
        idle = [rule for rule in idle if not (rule in suite_file.rules and rule.names(suite.table))]
        policy = privacy.policy(suite.id.source, suite.table, suite.checks)
        policy = replace(policy, least=Certainty.SURE)
        yield from faults_of_accepted(project.root, suite, policy.is_told_by)
        yield from _listed_values(suite, policy)
    yield from unmet.values()
    yield from (rule.error or rule.idle() for rule in idle)


def _listed_values(suite: Suite, policy: Policy) -> Iterator[FileError]:
    """The profiler may have copied them from a column that was marked later."""
    for check in suite.checks:
        if lists_values(check, policy) and not check.description:
            yield suite.error(
                check,
                f"{check.title} lists values of a sensitive column; take them out, or if they may "
                "stand here, give the check a `description` that says why",
            )


def lint_check(check: Check, plugins: Path) -> None:
    if check.short:
        KINDS[check.expectation].check_arguments(check.arguments)
    else:
        # Importing GX takes seconds, and only its own names need it.
        from dq.engine.gx.catalogue import build

        build(check, plugins)
