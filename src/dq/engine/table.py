"""Checks one table against its suite."""

import sys
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost, LoginRefused
from dq.db.ledger import Ledger
from dq.db.lineage import derived_columns
from dq.db.parallel import in_parallel
from dq.db.preview import Preview
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.engine.audit import Audit
from dq.engine.earlier import Earlier
from dq.engine.gx import catalogue
from dq.engine.increments import Increments
from dq.engine.kinds.sentences import for_each
from dq.engine.reading import ById, Counts, read_checks, together
from dq.engine.results import NOT_COMPARED, blank_result, detail_of, result_of, snoozed, unchecked
from dq.engine.scope import Batch, Finding, Scope
from dq.engine.shares import Shares
from dq.engine.stream import Stream
from dq.model.errors import DqError, FileError
from dq.model.past import Figures, Past
from dq.model.results import CheckResult, Run, Status
from dq.model.rows import BadRows, RowId
from dq.model.wording import counted
from dq.privacy.policy import Privacy
from dq.privacy.redacted import RedactedResult
from dq.privacy.redaction import redact
from dq.privacy.resolving import policy_of
from dq.project.sources import Source
from dq.project.suites import HAS_ROWS, Neighbour, Suite
from dq.project.suites.model import NO_CHECKS


class _Checked(NamedTuple):
    row_count: int | None
    checks: list[CheckResult]
    bad_rows: dict[str, BadRows]
    figures: dict[str, dict[RowId, Figures]]
    notes: list[str]


def check_suite(
    source: Source,
    suite: Suite,
    run: Run,
    privacy: Privacy,
    pasts: Mapping[str, Past | DqError],
    preview_of: Callable[[Snapshot], Preview] | None = None,
    neighbour: Neighbour = lambda name: None,
    ledger: Ledger | None = None,
) -> RedactedResult:
    """`pasts` are by their check's id. With `preview_of`, it is the audit of a load.

    A comparison takes snapshots of its own, so here it is `NOT_COMPARED`.
    """
    started = time.monotonic()
    result = blank_result(suite, run)
    ledger = ledger or Ledger()

    def read(db: Snapshot) -> _Checked:
        nonlocal result
        own = db.table(suite.table)
        result = replace(result, columns=own.types)
        preview = preview_of(db) if preview_of else None
        table = preview.of(own) if preview else own
        result = replace(result, origins=derived_columns(db, own))
        policy = policy_of(privacy, db, suite).sound()
        batch = Batch(db, table, suite.where, policy, preview, ledger=ledger)
        to_run = _to_run(settled(suite, table), bool(preview))
        ledger.open({check.id: check.title for check in to_run.checks})
        with ledger.serving(()):
            return _run_checks(batch, to_run, run, privacy.project.plugins, pasts, source.readers)

    def count_restart() -> None:
        nonlocal result
        result = replace(result, restarts=result.restarts + 1)

    try:
        # Standard output is for results, and a plugin may print.
        with redirect_stdout(sys.stderr):
            row_count, checks, bad_rows, figures, notes = read_giving_way(
                source, read, suite, neighbour, on_restart=count_restart
            )
    except (DqError, ConnectionLost) as error:
        result = replace(
            result,
            error=str(error),
            error_detail=detail_of(error),
            retryable=isinstance(error, ConnectionLost),
            login_refused=isinstance(error, LoginRefused),
        )
    else:
        status = Status.worst(check.status for check in checks)
        result = replace(
            result, status=status, error=None, row_count=row_count, checks=checks, notes=notes
        )
        if figures:
            result = replace(result, figures=figures)
        if not preview_of:
            result = replace(
                result, bad_rows=bad_rows, queries=ledger.times([c.id for c in checks])
            )
    result = replace(result, seconds=round(time.monotonic() - started, 3), marks=[*privacy.found])
    return redact(result, privacy.policy(source.name, suite.table, suite.checks))


def settled(suite: Suite, table: Table) -> Suite:
    suite = suite.settled(table.fields)
    if not suite.checks:
        raise FileError(suite.path, None, f"no rule fits {suite.table}, and {NO_CHECKS}")
    return suite


def _to_run(suite: Suite, in_audit: bool) -> Suite:
    """A load builds on no earlier result, and no copy can have its rows yet."""
    if not in_audit:
        return suite
    checks = [replace(check, every=None) for check in suite.checks if not check.compares]
    return replace(suite, checks=checks, incremental=None)


def _run_checks(
    batch: Batch,
    suite: Suite,
    run: Run,
    plugins: Path,
    pasts: Mapping[str, Past | DqError],
    connections: int,
) -> _Checked:
    stream = Stream(batch)
    audit = Audit(batch.preview, suite, batch) if batch.preview else None
    earlier = Earlier(batch, suite)
    increments = Increments(batch, suite, run, earlier)
    checks = {check.id: check for check in suite.checks}
    may_stand = [] if run.is_full else suite.checks
    results = {check.id: last for check in may_stand if (last := earlier.carried(check))}
    scopes: dict[str, Scope] = {}
    for check in (check for check in suite.checks if check.id not in results):
        try:
            if isinstance(past := pasts.get(check.id), DqError):
                raise past
            built = catalogue.build(check, plugins)
            scope = Scope(
                batch, built, check.where, stream, past, suite.memory_of(check), check_id=check.id
            )
            if check.compares:
                results[check.id] = unchecked(check, NOT_COMPARED)
            else:
                scopes[check.id] = audit.placed(scope) if audit else scope
        except DqError as error:
            results[check.id] = unchecked(check, str(suite.error(check, str(error))))
    scopes = increments.placed(scopes)
    whole = Scope(batch, catalogue.build(HAS_ROWS, plugins), None, stream)
    shares = Shares(batch, scopes, checks)

    def read(db: Snapshot, number: int, among: int) -> tuple[ById, Counts]:
        by_id, counts = read_checks(whole, shares.of(db, number, among), checks, audit)
        increments.review(db, _findings(by_id))
        return by_id, counts

    parts, refusal = in_parallel(batch.db, 1 if audit else shares.worth(connections), read)
    outcomes = {key: outcome for by_id, _ in parts for key, outcome in by_id.items()}
    counts, found = together([counts for _, counts in parts]), _findings(outcomes)
    notes = list(increments.notes(counts.changed))
    if refusal:
        used = counted(len(parts), "connection")
        notes.append(f"it was read on {used}, because one more failed: {refusal}")
    for key, scope in scopes.items():
        if audit and key in found:
            audit.note_lines(key, scope, found[key])
        result = result_of(suite, checks[key], outcomes[key])
        result = snoozed(result, checks[key].snooze, gates_load=bool(audit))
        results[key] = replace(result, statement=for_each(checks[key].by, scope.gx.statement))
    ordered = [
        earlier.signed(check, increments.marked(check, results[key], scopes.get(key)))
        for key, check in checks.items()
    ]
    if not (counts.has_rows or suite.allow_empty):
        note = "there are no rows to check; set `allow_empty` if that is fine"
        empty = Finding(False, observed_value=0, note=note, row_count=0)
        ordered.insert(0, result_of(suite, HAS_ROWS, empty))
    return _Checked(
        counts.whole,
        ordered,
        {key: finding.remembered for key, finding in found.items() if finding.remembered},
        {key: finding.figures for key, finding in found.items() if finding.figures},
        notes,
    )


def _findings(outcomes: ById) -> dict[str, Finding]:
    return {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, Finding)}
