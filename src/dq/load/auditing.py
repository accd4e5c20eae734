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
from dq.files.names import is_in_sql, sql_in
from dq.load.job import Job
from dq.model.errors import DqError
from dq.model.names import named_parents
from dq.model.results import CheckResult, Status, TableResult
from dq.privacy.redaction import without_values
from dq.project.sources import Source
from dq.project.suites import Check, Suite
from dq.run import run_suite


class Audited(NamedTuple):
    result: TableResult
    unseen: list[str]
    """Why some other suites' checks, which may be about the table, did not run."""


class _Dependent(NamedTuple):
    suite: Suite
    is_excusable: bool = False
    """Whether its checks may be broken by rows that have nothing to do with the load."""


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

    check = partial(run_suite, job.settings, login, run=job.run, around=job.around)

    def run(suite: Suite, is_excusable: bool) -> TableResult:
        after = check(suite, preview_of=preview_of)
        if not (is_excusable and after.status.exit_code) or after.error:
            return after
        as_it_is = partial(Preview, table=job.table, stand_in=StandIn(job.table))
        return _excused(after, check(suite, preview_of=as_it_is))

    def dependent() -> list[_Dependent]:
        if not preview_of:
            return []
        return read_giving_way(
            login, lambda db: _dependent(job, db, preview_of(db), unseen), job.suite
        )

    if job.suite:
        result = check(job.suite, preview_of=preview_of)
    if result.error:
        return Audited(result, [])
    try:
        suites = [*map(_Dependent, job.suites[1:]), *dependent()]
    except (DqError, ConnectionLost) as error:
        lost = isinstance(error, ConnectionLost)
        return Audited(replace(result, status=Status.ERROR, error=str(error), retryable=lost), [])
    for each in suites:
        if not result.error:
            result = _joined(result, run(*each))
    return Audited(result, unseen)


def _dependent(job: Job, db: Snapshot, preview: Preview, unseen: list[str]) -> list[_Dependent]:
    """The suites of views of the table, and other suites' checks that read it or those views."""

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

    def reads_table(suite: Suite, check: Check) -> bool:
        alone = replace(suite, checks=[check])
        if check.compares or not any(is_in_sql(alone, name) for name in names):
            return False
        try:
            what = f"{check.title} (of {suite.id.name})"
            return any(preview.redirected(sql, what) != sql for sql in sql_in(alone))
        except Opaque as error:
            unseen.append(str(error))
            return False

    names = [preview.live.name]
    for view in filter(job.finder.mentions, db.view_names()):
        if changes(db.find(view)):
            names.append(view)
    found = []
    for suite in {s.id: s for name in names for s in job.finder.mentioning(name)}.values():
        if suite in job.suites or not (table := db.find(suite.table)):
            continue
        suite = replace(suite, allow_empty=True)
        if changes(table):
            found.append(_Dependent(suite))
            continue
        checks = [replace(check, allow_empty=True) for check in suite.settled(table.fields).checks]
        references = [
            c for c in checks if c.expectation.endswith("_have_a_parent") and may_orphan(c)
        ]
        readers = [c for c in checks if c not in references and reads_table(suite, c)]
        found.append(_Dependent(replace(suite, checks=references)))
        found.append(_Dependent(replace(suite, checks=readers), is_excusable=True))
    return [each for each in found if each.suite.checks]


def _excused(after: TableResult, before: TableResult) -> TableResult:
    """A check that the load leaves no worse only warns: its fault lies elsewhere."""
    earlier = {check.id: check for check in before.checks}

    def judged(check: CheckResult) -> CheckResult:
        old = earlier.get(check.id)
        if not (old and check.status.exit_code and old.status is check.status):
            return check
        if (check.unexpected_count or 0) > (old.unexpected_count or 0):
            return check
        notes = filter(None, [check.error, check.note, "it is no better without this load"])
        return replace(check, status=Status.WARN, error=None, note="; ".join(notes))

    checks = list(map(judged, after.checks))
    return replace(after, checks=checks, status=Status.worst(check.status for check in checks))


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
        checks = list(map(without_values, checks))
    status = Status.worst([result.status, other.status])
    return replace(result, status=status, checks=[*result.checks, *checks])
