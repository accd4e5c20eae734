"""Sample rows and a query to paste, for the checks that failed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.engine.scope import ONE, Batch, Finding, Scope
from dq.engine.stream import MAX_LISTED
from dq.model.results import MAX_SAMPLES

# Keeps the shared query within SQLite's limits on columns and on nesting.
_CHECKS_PER_QUERY = 100


def add_evidence(batch: Batch, findings: dict[Scope, Finding]) -> None:
    """The verdicts stand without their evidence, so a query that fails here is passed over."""
    failed = {scope: finding for scope, finding in findings.items() if not finding.success}
    _add_samples(batch, failed)
    for scope, finding in failed.items():
        if finding.samples and finding.akin_to:
            origins = [finding.akin_to if c.name == scope.column.name else [] for c in scope.shown]
            finding.samples = replace(finding.samples, origins=origins)
    if batch.preview:
        # A stand-in is gone before anyone could paste a query on it.
        for finding in failed.values():
            finding.query = None
        return
    for scope, finding in failed.items():
        if finding.bad_rows is not None and finding.unexpected_count:
            if finding.query_tells_values:
                finding.query_lists += [column.name for column in scope.columns]
            query = scope.all_columns(finding.bad_rows)
            with suppress(QueryError):
                finding.query = _pasteable(scope, query, finding)
        elif finding.query:
            with suppress(QueryError):
                finding.query = scope.db.for_pasting(finding.query)


def _add_samples(batch: Batch, failed: dict[Scope, Finding]) -> None:
    wanting = iter(
        (scope, scope.within(finding.bad_rows))
        for scope, finding in failed.items()
        if finding.bad_rows is not None and finding.samples is None and scope.shown
    )
    while conditions := dict(islice(wanting, _CHECKS_PER_QUERY)):
        wanted = {s: min(MAX_SAMPLES, failed[s].unexpected_count or 0) for s in conditions}
        with suppress(QueryError):
            for scope, rows in _search(batch, conditions, wanted).items():
                failed[scope].samples = scope.samples(rows) if rows else None


def _pasteable(scope: Scope, query: sa.Select[Any], finding: Finding) -> str | None:
    """The query as the user can run it. If it needs our functions, it lists the rows' keys."""
    if text := scope.db.for_pasting(scope.db.as_typed(query)):
        return text
    keys = [key.stored for key in scope.batch.table.keys]
    if not keys or (finding.unexpected_count or 0) > MAX_LISTED:
        return None
    rows = [tuple(row) for row in scope.db.rows(query.with_only_columns(*keys))]
    if any(not isinstance(cell, int | str) for row in rows for cell in row):
        return None
    finding.query_lists += scope.batch.table.primary_key
    listed = keys[0].in_([key for (key,) in rows]) if len(keys) == 1 else sa.tuple_(*keys).in_(rows)
    return scope.db.for_pasting(scope.db.as_typed(scope.all_columns(listed)))


def _search(
    batch: Batch, conditions: dict[Scope, Sql], wanted: dict[Scope, int]
) -> dict[Scope, list[Sequence[Any]]]:
    """Looks for all checks' bad rows at once, and drops each check as soon as it has enough.

    Along an integer key each round starts where the last ended, so the search reads the table at
    most once. Otherwise it starts over, as it does where a `where` may have a better index.
    """
    along = None if batch.where else batch.numeric_key
    found: dict[Scope, list[Sequence[Any]]] = {scope: [] for scope in conditions}
    last_key = None
    while lacking := [scope for scope in conditions if len(found[scope]) < wanted[scope]]:
        parts: list[Sql] = [ONE if along is None else along]
        places = {}
        for scope in lacking:
            start = len(parts)
            parts += [sa.case((conditions[scope], ONE)), *(c.shown for c in scope.shown)]
            places[scope] = start, len(parts)
            if last_key is None:
                found[scope].clear()
        # Enough rows that at least one check is satisfied, whichever they belong to.
        limit = sum(wanted[scope] - len(found[scope]) - 1 for scope in lacking) + 1
        query = batch.select(*parts).where(sa.or_(*(conditions[s] for s in lacking))).limit(limit)
        if along is not None:
            query = query.order_by(along).where(*([] if last_key is None else [along > last_key]))
        rows = batch.db.rows(query)
        for row in rows:
            for scope, (start, end) in places.items():
                if row[start] and len(found[scope]) < wanted[scope]:
                    found[scope].append(row[start + 1 : end])
        if len(rows) < limit:
            break
        last_key = rows[-1][0] if along is not None and isinstance(rows[-1][0], int) else None
    return found
