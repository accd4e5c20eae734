"""Checks one table against its suite."""

import sys
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost, LoginRefused, QueryError
from dq.db.lineage import derived_columns
from dq.db.preview import Preview
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.engine.audit import Audit
from dq.engine.evidence import add_evidence
from dq.engine.grouping import grouped
from dq.engine.gx import catalogue
from dq.engine.kinds.sentences import for_each
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.scope import Batch, Finding, Measuring, Scope
from dq.engine.stream import Stream
from dq.model.errors import DqError, FileError
from dq.model.past import Figures, Past
from dq.model.results import CheckResult, Run, Snooze, Status, TableResult
from dq.model.rows import BadRows, Memory, RowId
from dq.project.sources import Source
from dq.project.suites import HAS_ROWS, Check, Neighbour, Suite
from dq.project.suites.model import NO_CHECKS


class _Checked(NamedTuple):
    row_count: int | None
    checks: list[CheckResult]
    bad_rows: dict[str, BadRows]
    figures: dict[str, dict[RowId, Figures]]


def check_suite(
    source: Source,
    suite: Suite,
    run: Run,
    plugins: Path,
    pasts: Mapping[str, Past | DqError],
    preview_of: Callable[[Snapshot], Preview] | None = None,
    neighbour: Neighbour = lambda name: None,
) -> TableResult:
    """`pasts` are by their check's id. With `preview_of`, it is the audit of a load."""
    started = time.monotonic()
    result = blank_result(suite, run)

    def read(db: Snapshot) -> _Checked:
        nonlocal result
        own = db.table(suite.table)
        result = replace(result, columns={each.name: each.type for each in own.declared})
        preview = preview_of(db) if preview_of else None
        table = preview.of(own) if preview else own
        assert_marks_fit(suite, table)
        result = replace(result, origins=derived_columns(db, own))
        sensitive = suite.sensitive_in_source.of(suite.table, result.origins)
        batch = Batch(db, table, suite.where, sensitive, preview)
        return _run_checks(batch, settled(suite, table), plugins, pasts)

    def count_restart() -> None:
        nonlocal result
        result = replace(result, restarts=result.restarts + 1)

    try:
        # Standard output is for results, and a plugin may print.
        with redirect_stdout(sys.stderr):
            row_count, checks, bad_rows, figures = read_giving_way(
                source, read, suite, neighbour, on_restart=count_restart
            )
    except (DqError, ConnectionLost) as error:
        result = replace(
            result,
            error=str(error),
            error_detail=_detail(error),
            retryable=isinstance(error, ConnectionLost),
            login_refused=isinstance(error, LoginRefused),
        )
    else:
        status = Status.worst(check.status for check in checks)
        result = replace(result, status=status, error=None, row_count=row_count, checks=checks)
        if figures:
            result = replace(result, figures=figures)
        if not preview_of:
            result = replace(result, bad_rows=bad_rows)
    return replace(result, seconds=round(time.monotonic() - started, 3))


def blank_result(suite: Suite, run: Run) -> TableResult:
    unchecked = TableResult.unchecked(suite.id, run, "")
    return replace(
        unchecked,
        table=suite.table,
        owner=suite.owner,
        description=suite.description,
        where=suite.where,
        dated=bool(suite.dates_in),
    )


def settled(suite: Suite, table: Table) -> Suite:
    suite = suite.settled(table.fields)
    if not suite.checks:
        raise FileError(suite.path, None, f"no rule fits {suite.table}, and {NO_CHECKS}")
    return suite


def assert_marks_fit(suite: Suite, table: Table) -> None:
    """A mistyped mark would leave its column on show."""
    for name in suite.sensitive:
        try:
            table.column(name)
        except DqError as error:
            # The server does not list the columns that the login may not read.
            is_near = get_close_matches(name.lower(), map(str.lower, table.fields), cutoff=0.75)
            if is_near or not table.is_partly_granted:
                raise DqError(f"{suite.path}: under `sensitive`, {error}") from None


def _run_checks(
    batch: Batch,
    suite: Suite,
    plugins: Path,
    pasts: Mapping[str, Past | DqError],
) -> _Checked:
    stream = Stream(batch)
    audit = Audit(batch.preview, suite, batch) if batch.preview else None
    scopes: dict[str, Scope] = {}
    results: dict[str, CheckResult] = {}
    for check in suite.checks:
        try:
            if isinstance(past := pasts.get(check.id), DqError):
                raise past
            built = catalogue.build(check, plugins)
            memory = suite.memories.get(check.id, Memory())
            scope = Scope(batch, built, check.where, stream, past, memory)
            scopes[check.id] = audit.placed(scope) if audit else scope
        except DqError as error:
            results[check.id] = _unchecked(check, str(suite.error(check, str(error))))
    checks = {check.id: check for check in suite.checks}
    rules = {scope: _rule(scope, checks[key], audit) for key, scope in scopes.items()}
    whole = Scope(batch, catalogue.build(HAS_ROWS, plugins), None, stream)
    counted = [whole]
    if audit:
        incoming, whole = audit.on_incoming(whole), audit.on_whole(whole)
        is_read = not audit.sees_part(incoming) or any(s.batch is whole.batch for s in rules)
        counted = [incoming, whole] if is_read else [incoming]
    outcomes = _measured({scope: measuring(scope) for scope in counted} | rules, counted)
    if whole not in outcomes and not _count(outcomes[counted[0]]):
        outcomes |= _measured({whole: measuring(whole)}, [whole])
        counted.append(whole)
    for key, scope in scopes.items():
        if audit and isinstance(finding := outcomes[scope], Finding):
            audit.note_lines(key, scope, finding)
        result = _result(suite, checks[key], outcomes[scope])
        result = _snoozed(result, checks[key].snooze, gates_load=bool(audit))
        results[key] = replace(result, statement=for_each(checks[key].by, scope.gx.statement))
    ordered = [results[key] for key in checks]
    if not any(_count(outcomes[scope]) for scope in counted) and not suite.allow_empty:
        note = "there are no rows to check; set `allow_empty` if that is fine"
        empty = Finding(False, observed_value=0, note=note, row_count=0)
        ordered.insert(0, _result(suite, HAS_ROWS, empty))
    found = {key: f for key, scope in scopes.items() if isinstance(f := outcomes[scope], Finding)}
    return _Checked(
        _count(outcomes[whole]) if whole in outcomes else None,
        ordered,
        {key: finding.remembered for key, finding in found.items() if finding.remembered},
        {key: finding.figures for key, finding in found.items() if finding.figures},
    )


def _rule(scope: Scope, check: Check, audit: Audit | None) -> Measuring:
    if check.by:
        return grouped(scope, check.by, check.allow_empty)
    # A few new rows need not match each `where`, nor have each JSON field.
    return measuring(scope, check.allow_empty or bool(audit and audit.sees_part(scope)))


def _snoozed(result: CheckResult, snooze: Snooze | None, gates_load: bool) -> CheckResult:
    if not snooze or snooze.has_ended or result.status is Status.ERROR:
        return result
    if result.status is not Status.FAIL:
        return replace(result, snooze=snooze)
    if gates_load:
        notes = filter(None, [result.note, "its snooze does not hold for a load"])
        return replace(result, note="; ".join(notes))
    return replace(result, status=Status.WARN, snooze=snooze)


def _measured(rules: dict[Scope, Measuring], vital: list[Scope]) -> dict[Scope, Finding | DqError]:
    """An error in a `vital` one is the table's own."""
    outcomes: dict[Scope, Finding | DqError] = {}
    for batch in dict.fromkeys(scope.batch for scope in rules):
        found = measure(batch, {s: rule for s, rule in rules.items() if s.batch is batch})
        for scope in vital:
            if isinstance(error := found.get(scope), DqError):
                raise error
        add_evidence(batch, {s: o for s, o in found.items() if isinstance(o, Finding)})
        outcomes |= found
    return outcomes


def _count(outcome: Finding | DqError) -> int:
    assert isinstance(outcome, Finding)
    return int(outcome.observed_value)


def _detail(error: Exception) -> str | None:
    return error.detail if isinstance(error, QueryError) else None


def _unchecked(check: Check, error: str) -> CheckResult:
    return CheckResult(
        id=check.id,
        title=check.title,
        name=check.name,
        expectation=check.expectation,
        column=check.arguments.get("column"),
        status=Status.ERROR,
        error=error,
        description=check.description,
        rule=check.rule.name if check.rule else None,
        severity=check.severity,
        owner=check.owner,
        arguments=check.arguments,
        where=check.where,
        by=list(check.by),
    )


def _result(suite: Suite, check: Check, outcome: Finding | DqError) -> CheckResult:
    if isinstance(outcome, DqError):
        return replace(_unchecked(check, str(outcome)), error_detail=_detail(outcome))
    broken = Status.FAIL if check.severity == "critical" else Status.WARN
    status, note = (Status.PASS if outcome.success else broken), outcome.note
    if outcome.saw_nothing and not suite.allow_empty:
        status, note = Status.worst([status, Status.WARN]), outcome.saw_nothing
    return replace(
        _unchecked(check, ""),
        status=status,
        error=None,
        note=note,
        row_count=outcome.row_count,
        unexpected_count=outcome.unexpected_count,
        accepted_count=outcome.accepted_count,
        checked_count=outcome.checked_count,
        observed_value=outcome.observed_value,
        observed_from=outcome.observed_from,
        unit=outcome.unit,
        caveat=outcome.caveat,
        bounds=outcome.bounds,
        samples=None if outcome.success else outcome.samples,
        query=None if outcome.success else outcome.query,
        query_lists=outcome.query_lists,
    )
