"""Which rows are bad, the verdict without the accepted ones, samples, and a query to paste."""

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from dq.checks.base.collecting import Collected, Collector
from dq.checks.base.finding import Finding, OtherRows, TableRows
from dq.checks.base.scope import ONE, Batch, Scope
from dq.checks.base.stream import MAX_LISTED
from dq.db.column import Sql
from dq.db.errors import QueryError
from dq.model.results import Samples, Standing
from dq.model.row_ids import MAX_REMEMBERED, BadRows, KnownRows, RowId

# Keeps the shared query within SQLite's limits on columns and on nesting.
_CHECKS_PER_QUERY = 100


@dataclass(frozen=True)
class Evidenced:
    """A finding that allows for the accepted rows, and what is shown and kept of it."""

    finding: Finding
    remembered: BadRows | None = None
    accepted_count: int | None = None
    samples: Samples | None = None
    query: str | None = None
    query_lists: list[str] = field(default_factory=list)
    """The columns whose values are written in the query."""
    doubt: str | None = None
    """Why it is not known whether the check passes, if it is not."""

    @property
    def excused(self) -> Set[RowId]:
        return self.remembered.excused if self.remembered else frozenset()

    def noting(self, note: str) -> "Evidenced":
        return replace(self, finding=self.finding.noting(note))


def with_rows(batch: Batch, findings: Mapping[Scope, Finding]) -> dict[Scope, Evidenced]:
    collected = _collect(batch, findings)
    return {
        scope: weighed(
            finding,
            collected.get(scope),
            scope.memory,
            scope.samples,
            is_filtered=bool(scope.where) or batch.is_partial,
        )
        for scope, finding in findings.items()
    }


def with_query(scope: Scope, found: Evidenced) -> Evidenced:
    rows = found.finding.bad_rows
    if found.finding.success:
        return found
    with suppress(QueryError):
        if isinstance(rows, OtherRows) and rows.query:
            found = replace(found, query=rows.query)
            return replace(found, query=scope.db.for_pasting(rows.query))
        if isinstance(rows, TableRows) and rows.condition is not None and rows.count:
            told = [column.name for column in scope.columns] if rows.tells_values else []
            found = replace(found, query_lists=told)
            with scope.batch.serving([scope]):
                query, keys = _pasteable(scope, rows.condition, rows.count)
            return replace(found, query=query, query_lists=told + keys)
    return found


def weighed(
    finding: Finding,
    collected: Collected | None,
    memory: KnownRows,
    as_samples: Callable[[list[Sequence[Any]]], Samples | None],
    *,
    is_filtered: bool,
) -> Evidenced:
    """Nothing counts as accepted unless every bad row was told apart."""
    rows, count = finding.bad_rows, finding.bad_count
    if not count:
        # A check that had nothing to judge has seen no row mended.
        if (finding.row_count or is_filtered) and not finding.saw_nothing:
            return Evidenced(finding, memory.found([]), 0 if rows else None)
        return Evidenced(finding)
    assert rows
    if collected and len(collected.ids) == count:
        listed = collected.bad_rows
        if listed.excused and rows.passes_with:
            finding = replace(finding, success=rows.passes_with(count - len(listed.excused)))
        found = Evidenced(finding, listed, len(listed.excused), doubt=memory.doubt)
    else:
        found = _unlisted(finding, collected.error if collected else None, memory)
    if finding.success or not (collected and (taken := collected.samples)):
        return found
    samples = (rows.as_samples if isinstance(rows, OtherRows) else as_samples)(
        [r for _, r in taken]
    )
    standings = [standing for standing, _ in taken]
    if samples and found.accepted_count is not None and set(standings) != {Standing.NEW}:
        samples = replace(samples, standings=standings)
    return replace(found, samples=samples)


def _unlisted(finding: Finding, error: QueryError | None, memory: KnownRows) -> Evidenced:
    found, rows = Evidenced(finding, memory.found(None), doubt=memory.doubt), finding.bad_rows
    assert rows
    if finding.success:
        return found
    if rows.count > MAX_REMEMBERED:
        return found.noting(
            f"past {MAX_REMEMBERED:,} bad rows they are only counted, "
            "so none is known as new or accepted"
        )
    cause = "its bad rows could not be listed"
    because = f": {error}" if error else ""
    if rows.passes_with and rows.passes_with(max(rows.count - len(memory.accepted), 0)):
        return replace(found, doubt=f"{cause}, so it is not known if they are accepted{because}")
    return found.noting(cause + because) if error else found


def _collect(batch: Batch, findings: Mapping[Scope, Finding]) -> dict[Scope, Collected]:
    found: dict[Scope, Collected] = {}
    sought = []
    for scope, finding in findings.items():
        rows = finding.bad_rows
        if isinstance(rows, TableRows | OtherRows) and rows.collected:
            found[scope] = rows.collected
        elif isinstance(rows, TableRows) and rows.condition is not None and rows.count:
            collected = found[scope] = Collector(scope)
            if rows.count > MAX_REMEMBERED:
                if not finding.success:
                    collected.read(scope.select(*collected.parts).where(rows.condition), rows.count)
            elif rows.keys:
                collected.read_keys(rows.keys)
            else:
                sought.append((scope, scope.within(rows.condition), collected))
    for start in range(0, len(sought), _CHECKS_PER_QUERY):
        some = sought[start : start + _CHECKS_PER_QUERY]
        try:
            _search(batch, some)
        except QueryError as error:
            for _, _, collected in some:
                collected.error = error
    return found


def _search(batch: Batch, sought: list[tuple[Scope, Sql, Collector]]) -> None:
    """Reads the table once for the bad rows of all these checks."""
    parts, places = list(batch.identity.parts), []
    for _, is_bad, collected in sought:
        start = len(parts)
        parts += [sa.case((is_bad, ONE)), *collected.cells]
        places.append((collected, start, len(parts)))
    query = batch.select(*parts).where(sa.or_(*(is_bad for _, is_bad, _ in sought)))
    # A `where` may have a better index.
    if batch.numeric_key is not None and not batch.where and not batch.is_partial:
        query = query.order_by(batch.numeric_key)
    serving = batch.serving(scope for scope, _, _ in sought)
    with serving, batch.db.streaming(query, batch.db.rows_that_fit(query)) as rows:
        for row in rows:
            for collected, start, end in places:
                if row[start]:
                    collected.add_row(row, row[start + 1 : end])


def _pasteable(scope: Scope, condition: Sql, count: int) -> tuple[str | None, list[str]]:
    """The query as the user can run it. If it needs our functions, it lists these key columns."""
    whole = scope.on_every_row()
    if text := scope.db.for_pasting(scope.db.as_typed(whole.all_columns(condition))):
        return text, []
    keys = [key.stored for key in scope.batch.table.keys]
    if not keys or count > MAX_LISTED:
        return None, []
    rows = [tuple(row) for row in scope.db.rows(scope.select(*keys).where(condition))]
    if any(not isinstance(cell, int | str) for row in rows for cell in row):
        return None, []
    listed = keys[0].in_([key for (key,) in rows]) if len(keys) == 1 else sa.tuple_(*keys).in_(rows)
    query = scope.db.for_pasting(scope.db.as_typed(whole.all_columns(listed)))
    return query, scope.batch.table.primary_key
