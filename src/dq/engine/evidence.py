"""Which rows are bad, the verdict without the accepted ones, samples, and a query to paste."""

from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.engine.collecting import Collected, Collector
from dq.engine.scope import ONE, Batch, Finding, Scope
from dq.engine.stream import MAX_LISTED
from dq.model.results import Samples, Standing
from dq.model.rows import MAX_REMEMBERED, BadRows, Memory

# Keeps the shared query within SQLite's limits on columns and on nesting.
_CHECKS_PER_QUERY = 100


def add_evidence(batch: Batch, findings: dict[Scope, Finding]) -> None:
    """The verdicts stand without their evidence, so a query that fails here is passed over."""
    # A load reads only some rows, so there is nothing to remember of a check that it passes.
    findings = {s: f for s, f in findings.items() if not (batch.preview and f.success)}
    _collect(batch, findings)
    for scope, finding in findings.items():
        is_filtered = bool(scope.where) or batch.only is not None
        remember(finding, finding.collected, scope.memory, is_filtered)
    failed = {scope: finding for scope, finding in findings.items() if not finding.success}
    for scope, finding in failed.items():
        _add_samples(scope, finding)
    if batch.preview:
        # A stand-in is gone before anyone could paste a query on it.
        for finding in failed.values():
            finding.query = None
        return
    for scope, finding in failed.items():
        if finding.bad_rows is not None and finding.unexpected_count:
            if finding.query_tells_values:
                finding.query_lists += [column.name for column in scope.columns]
            with suppress(QueryError), batch.serving([scope]):
                finding.query = _pasteable(scope, finding.bad_rows, finding)
        elif finding.query:
            with suppress(QueryError):
                finding.query = scope.db.for_pasting(finding.query)


def _collect(batch: Batch, findings: dict[Scope, Finding]) -> None:
    sought = []
    for scope, finding in findings.items():
        count = finding.unexpected_count
        if finding.collected or finding.bad_rows is None or not count:
            continue
        collected = finding.collected = Collector(scope)
        if count > MAX_REMEMBERED:
            if not finding.success:
                collected.read(scope.select(*collected.parts).where(finding.bad_rows), count)
        elif finding.bad_keys:
            collected.read_keys(finding.bad_keys)
        else:
            sought.append((scope, scope.within(finding.bad_rows), collected))
    for start in range(0, len(sought), _CHECKS_PER_QUERY):
        with suppress(QueryError):
            _search(batch, sought[start : start + _CHECKS_PER_QUERY])


def _search(batch: Batch, sought: list[tuple[Scope, Sql, Collector]]) -> None:
    """Reads the table once for the bad rows of all these checks."""
    parts, places = list(batch.identity.parts), []
    for scope, is_bad, collected in sought:
        start = len(parts)
        parts += [sa.case((is_bad, ONE)), *(column.shown for column in scope.shown)]
        places.append((collected, start, len(parts)))
    query = batch.select(*parts).where(sa.or_(*(is_bad for _, is_bad, _ in sought)))
    # A `where` may have a better index.
    if batch.numeric_key is not None and not batch.where and batch.only is None:
        query = query.order_by(batch.numeric_key)
    serving = batch.serving(scope for scope, _, _ in sought)
    with serving, batch.db.streaming(query, batch.db.rows_that_fit(query)) as rows:
        for row in rows:
            for collected, start, end in places:
                if row[start]:
                    collected.add(row, row[start + 1 : end])


def remember(
    finding: Finding, collected: Collected | None, memory: Memory, is_filtered: bool
) -> None:
    """Nothing counts as accepted unless every bad row was told apart."""
    count, day = finding.unexpected_count or 0, memory.day
    if not count:
        # A check that had nothing to judge has seen no row mended.
        if (finding.row_count or is_filtered) and not finding.saw_nothing:
            finding.remembered = BadRows([], day, memory.accepted)
            finding.accepted_count = finding.unexpected_count
    elif collected and len(collected.ids) == count:
        finding.remembered = BadRows(collected.ids, day, memory.accepted)
        finding.accepted_count = collected.accepted
        if collected.accepted and finding.passes_with:
            finding.success = finding.passes_with(count - collected.accepted)
    else:
        finding.remembered = BadRows(None, day)
        if count > MAX_REMEMBERED and not finding.success:
            finding.add_note(
                f"past {MAX_REMEMBERED:,} bad rows they are only counted, "
                "so none is known as new or accepted"
            )
        elif memory.accepted and not finding.success:
            finding.add_note("the bad rows could not be listed, so none counts as accepted")


def _add_samples(scope: Scope, finding: Finding) -> None:
    if not (finding.collected and (taken := finding.collected.samples)):
        return
    standings, rows = [standing for standing, _ in taken], [list(row) for _, row in taken]
    # A rule whose rows are not the table's has named their columns.
    samples = replace(finding.samples, rows=rows) if finding.samples else scope.samples(rows)
    finding.samples = samples and with_standings(samples, standings, finding)


def with_standings(samples: Samples, standings: list[Standing], finding: Finding) -> Samples:
    are_known = finding.accepted_count is not None and set(standings) != {Standing.NEW}
    return replace(samples, standings=standings) if are_known else samples


def _pasteable(scope: Scope, bad_rows: Sql, finding: Finding) -> str | None:
    """The query as the user can run it. If it needs our functions, it lists the rows' keys."""
    whole = scope.on_every_row()
    if text := scope.db.for_pasting(scope.db.as_typed(whole.all_columns(bad_rows))):
        return text
    keys = [key.stored for key in scope.batch.table.keys]
    if not keys or (finding.unexpected_count or 0) > MAX_LISTED:
        return None
    rows = [tuple(row) for row in scope.db.rows(scope.select(*keys).where(bad_rows))]
    if any(not isinstance(cell, int | str) for row in rows for cell in row):
        return None
    finding.query_lists += scope.batch.table.primary_key
    listed = keys[0].in_([key for (key,) in rows]) if len(keys) == 1 else sa.tuple_(*keys).in_(rows)
    return scope.db.for_pasting(scope.db.as_typed(whole.all_columns(listed)))
