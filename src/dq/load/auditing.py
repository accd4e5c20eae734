"""Audit: runs every check whose verdict the load can change, in whichever suite it is."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost
from dq.db.preview import Opaque, Preview, StandIn
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.engine.selection import selector_of
from dq.engine.selection.loaded_rows import LoadedRows
from dq.load.job import Job
from dq.load.logins import Logins
from dq.model.errors import DqError
from dq.model.figures import Remembered
from dq.model.results import CheckResult, Status, TableResult
from dq.privacy.redacted import Checked
from dq.privacy.redaction import without_values
from dq.project.suites import Check, Suite
from dq.project.suites.syntax import SqlPart


class Audited(NamedTuple):
    result: TableResult
    remembered: Remembered
    unseen: list[str]
    """Why some other suites' checks, which may be about the table, did not run."""


class _Dependent(NamedTuple):
    suite: Suite
    is_excusable: bool = False
    """Whether its checks may be broken by rows that have nothing to do with the load."""


def audit(job: Job, stand_in: StandIn | None) -> Audited:
    """With no stand-in, checks the table as it is."""
    logins, unseen = Logins(job, stand_in), list[Opaque]()
    rows = partial(LoadedRows, job.table, stand_in) if stand_in else None

    def audited(suite: Suite) -> Checked:
        return job.runner.audit(suite, logins.of(suite), rows or selector_of(suite))

    def run(suite: Suite, is_excusable: bool) -> TableResult:
        after = audited(suite)
        if not (is_excusable and after.result.status.exit_code) or after.result.error:
            return after.result
        as_it_is = partial(LoadedRows, job.table, StandIn(job.table))
        return _excused(after, job.runner.audit(suite, logins.of(suite), as_it_is))

    def dependent(db: Snapshot) -> list[_Dependent]:
        assert stand_in
        return _dependent(job, db, Preview(db, job.table, stand_in), unseen)

    result, remembered = job.blank_result(), Remembered()
    if job.suite:
        result, remembered, _ = audited(job.suite)
    if stand_in:
        # It read only some rows, and not from the table.
        result, remembered = replace(result, queries=[]), replace(remembered, bad_rows={})
    if result.error:
        return Audited(result, remembered, [])
    try:
        suites = [*map(_Dependent, job.suites[1:])]
        for login in logins.each if stand_in else []:
            suites += _not_among(suites, read_giving_way(login, dependent, job.suite))
    except (DqError, ConnectionLost) as error:
        lost = isinstance(error, ConnectionLost)
        return Audited(replace(result, error=str(error), retryable=lost), remembered, [])
    for each in suites:
        if not result.error:
            result = _joined(result, run(*each))
    doubts = [str(each) for each in unseen if each.view not in logins.seen_by_one]
    return Audited(result, remembered, doubts)


def _not_among(known: list[_Dependent], found: list[_Dependent]) -> list[_Dependent]:
    taken = {(suite.id, check.id) for suite, _ in known for check in suite.checks}
    fresh = []
    for suite, is_excusable in found:
        if checks := [check for check in suite.checks if (suite.id, check.id) not in taken]:
            fresh.append(_Dependent(replace(suite, checks=checks), is_excusable))
    return fresh


def _dependent(job: Job, db: Snapshot, preview: Preview, unseen: list[Opaque]) -> list[_Dependent]:
    """The suites of views of the table, and other suites' checks that read it or those views."""

    def changes(table: Table | None) -> bool:
        try:
            return bool(table and preview.of(table).query)
        except Opaque as error:
            unseen.append(error)
            return False

    def may_orphan(check: Check) -> bool:
        # A plugin's `to` may mean anything.
        kind = job.runner.expectation(check).kind if check.parents else None
        split = [db.split_column(parent) for parent in check.parents if kind and kind.refers]
        parent = db.find(split[0][0]) if split else None
        if not (parent and changes(parent)):
            return False
        if parent.is_view or check.kind.sql_in(check.arguments, SqlPart.OTHERS_CONDITION):
            return True
        return any(preview.may_remove(column) for _, column in split)

    def reads_table(suite: Suite, check: Check) -> bool:
        alone = replace(suite, checks=[check])
        if not check.kind.audits or not any(alone.names_in_sql(name) for name in names):
            return False
        try:
            what = f"{check.title} (of {suite.id.name})"
            return any(preview.redirected(sql, what) != sql for sql in alone.sql)
        except Opaque as error:
            unseen.append(error)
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
        references = [check for check in checks if may_orphan(check)]
        readers = [c for c in checks if c not in references and reads_table(suite, c)]
        found.append(_Dependent(replace(suite, checks=references)))
        found.append(_Dependent(replace(suite, checks=readers), is_excusable=True))
    return found


def _excused(after: Checked, before: Checked) -> TableResult:
    """A broken check in which the load breaks no other row only warns: its fault lies elsewhere."""
    earlier = {check.id: check for check in before.result.checks}

    def is_no_worse(check: CheckResult, old: CheckResult) -> bool:
        new, known = (each.remembered.bad_rows.get(check.id) for each in (after, before))
        if new and new.ids and known and known.ids:
            return set(new.ids) - new.excused <= set(known.ids) - known.excused
        is_alike = check.observed_value == old.observed_value
        return is_alike and check.unaccepted_count <= old.unaccepted_count

    def judged(check: CheckResult) -> CheckResult:
        old = earlier.get(check.id)
        if not (old and check.status.exit_code and old.status is check.status):
            return check
        if not is_no_worse(check, old):
            return check
        notes = filter(None, [check.error, check.note, "it is no better without this load"])
        return replace(check, status=Status.WARN, error=None, note="; ".join(notes))

    return replace(after.result, checks=list(map(judged, after.result.checks)))


def _joined(result: TableResult, other: TableResult) -> TableResult:
    """The result, with another suite's checks under that suite's name."""
    if other.error:
        error = f"in the suite {other.suite}, {other.error}"
        return replace(
            result,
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
    return replace(result, checks=[*result.checks, *checks])
