"""Audit: runs every check whose verdict the load can change, in whichever suite it is."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost
from dq.db.preview import Opaque, Preview
from dq.db.snapshot import Snapshot
from dq.db.stand_in import StandIn
from dq.db.table import Table
from dq.load.job import Job
from dq.model.errors import DqError
from dq.model.names import named_parents
from dq.model.results import Status, TableResult
from dq.project.sources import Source
from dq.project.suites import Check, Suite
from dq.run import run_suite


class Audited(NamedTuple):
    result: TableResult
    unseen: list[str]
    """Why some views' suites, which may be about the table, did not run."""


def audit(job: Job, stand_in: StandIn | None) -> Audited:
    """With no stand-in, checks the table as it is."""
    first = _audit_as(job.source, job, stand_in)
    result = first.result
    # The usual login's rights may end at the tables that it knows.
    may_lack_rights = first.unseen or result.status is Status.ERROR
    if not (may_lack_rights and job.source.loader) or result.login_refused or result.retryable:
        return first
    second = _audit_as(job.source.for_loading(), job, stand_in)
    return first if second.result.status is Status.ERROR and not result.error else second


def _audit_as(login: Source, job: Job, stand_in: StandIn | None) -> Audited:
    preview_of = partial(Preview, table=job.table, stand_in=stand_in) if stand_in else None
    result, unseen = job.blank_result(), list[str]()

    def dependent() -> list[Suite]:
        if not preview_of:
            return []
        return read_giving_way(
            login, lambda db: _dependent(job, db, preview_of(db), unseen), job.suite
        )

    if job.suite:
        result = run_suite(job.settings, login, job.suite, job.run, preview_of)
    if result.error:
        return Audited(result, [])
    try:
        suites = [*job.suites[1:], *dependent()]
    except (DqError, ConnectionLost) as error:
        lost = isinstance(error, ConnectionLost)
        return Audited(replace(result, status=Status.ERROR, error=str(error), retryable=lost), [])
    for suite in suites:
        if not result.error:
            result = _joined(result, run_suite(job.settings, login, suite, job.run, preview_of))
    return Audited(result, unseen)


def _dependent(job: Job, db: Snapshot, preview: Preview, unseen: list[str]) -> list[Suite]:
    """The suites of views of the table, and other suites' `references` to it or to those views."""

    def changes(table: Table | None) -> bool:
        try:
            return bool(table and preview.of(table).query)
        except Opaque as error:
            unseen.append(str(error))
            return False

    def may_orphan(check: Check) -> bool:
        split = [db.split_column(parent) for parent in named_parents(check.arguments)]
        parent = db.find(split[0][0]) if split else None
        if not (parent and changes(parent)):
            return False
        if parent.is_view or check.arguments.get("to_where"):
            return True
        return any(preview.may_remove(column) for _, column in split)

    names = [preview.live.name]
    for view in filter(job.finder.mentions, db.view_names()):
        if changes(db.find(view)):
            names.append(view)
    found = []
    for suite in {s.id: s for name in names for s in job.finder.mentioning(name)}.values():
        if suite in job.suites or not (table := db.find(suite.table)):
            continue
        fitting = suite.settled(table.fields).checks
        references = (c for c in fitting if c.expectation.endswith("_to_have_a_parent"))
        if changes(table):
            found.append(replace(suite, allow_empty=True))
        elif checks := [replace(c, allow_empty=True) for c in references if may_orphan(c)]:
            found.append(replace(suite, checks=checks, allow_empty=True))
    return found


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
    checks = [
        replace(c, id=f"{other.suite}:{c.id}", title=f"{c.title} (of {other.suite})")
        for c in other.checks
    ]
    if other.table.lower() != result.table.lower():
        # Values are hidden by their result's table, so a later mark would not reach these.
        checks = [replace(check, samples=None, observed_value=None) for check in checks]
    status = Status.worst([result.status, other.status])
    return replace(result, status=status, checks=[*result.checks, *checks])
