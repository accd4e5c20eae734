"""Which rows are bad, the verdict without the accepted ones, samples, and a query to paste."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from dq.checks.base.collecting import Collected, Collector
from dq.checks.base.finding import Finding, OtherRows, Suspects, TableRows
from dq.checks.base.identity import lasting_key
from dq.checks.base.scope import ONE, Batch, Scope
from dq.checks.base.stream import MAX_LISTED
from dq.db.column import Column, Sql
from dq.db.errors import QueryError
from dq.db.schema import Family
from dq.model.results import Acceptances, Samples, Standing
from dq.model.row_ids import MAX_REMEMBERED, BadRows, KnownRows, RowId, fields_of

# Keeps the shared query within SQLite's limits on columns and on nesting.
_CHECKS_PER_QUERY = 100
_REASONS_KEPT = 5
_SUSPECTS_SHOWN = 10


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
    query_has_accepted: bool = False
    has_left_bad_rows: bool = False
    first_seen: Mapping[dt.datetime | None, int] = field(default_factory=dict)
    """How many of the rows that are not accepted came when. None stands for this run."""
    acceptances: Acceptances | None = None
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
    found = replace(found, query_has_accepted=bool(found.excused))
    with suppress(QueryError):
        if (suspects := found.finding.suspects) and suspects.count:
            return _with_suspects(scope, found, suspects)
        if isinstance(rows, OtherRows) and rows.query:
            found = replace(found, query=rows.query)
            return replace(found, query=scope.db.for_pasting(rows.query))
        if isinstance(rows, TableRows) and rows.condition is not None and rows.count:
            told = [column.name for column in scope.columns] if rows.tells_values else []
            found = replace(found, query_lists=told)
            condition = rows.condition
            if (others := _not_accepted(scope, found)) is not None:
                condition, told = condition & others, told + scope.batch.table.primary_key
                found = replace(found, query_has_accepted=False)
            with scope.batch.serving([scope]):
                query, keys = _pasteable(scope, condition, rows.count)
            return replace(found, query=query, query_lists=told + keys)
    return found


def _with_suspects(scope: Scope, found: Evidenced, suspects: Suspects) -> Evidenced:
    table, picked = scope.batch.table, suspects.condition
    shown = [table.column(name) for name in dict.fromkeys([*table.primary_key, *suspects.columns])]
    with scope.batch.serving([scope]):
        query = scope.select(*(column.shown for column in shown)).where(picked)
        rows = scope.db.rows(query.limit(_SUSPECTS_SHOWN))
    cells = [[column.show(cell) for column, cell in zip(shown, row, strict=True)] for row in rows]
    return replace(
        found,
        samples=Samples([column.name for column in shown], cells, len(table.primary_key)),
        query=scope.db.for_pasting(scope.db.as_typed(scope.all_columns(picked))),
        query_lists=list(suspects.columns),
    )


def weighed(
    finding: Finding,
    collected: Collected | None,
    memory: KnownRows,
    as_samples: Callable[[list[Sequence[Any]]], Samples | None],
    *,
    is_filtered: bool,
) -> Evidenced:
    """Nothing counts as accepted unless every bad row was told apart."""
    rows, count, last = finding.bad_rows, finding.bad_count, memory.last_accepted
    reasons = dict(collected.reasons.most_common(_REASONS_KEPT)) if collected else {}
    acceptances = last and Acceptances(last.at, last.day, last.reason, reasons)
    found = Evidenced(finding, acceptances=acceptances)
    if not count:
        # A check that had nothing to judge has seen no row mended.
        if (finding.row_count or is_filtered) and not finding.saw_nothing:
            return replace(found, remembered=memory.found([]), accepted_count=0 if rows else None)
        return found
    assert rows
    if collected and len(collected.ids) == count:
        listed = collected.bad_rows
        if listed.excused and rows.passes_with:
            finding = replace(finding, success=rows.passes_with(count - len(listed.excused)))
        found = replace(
            found,
            finding=finding,
            remembered=listed,
            accepted_count=len(listed.excused),
            first_seen=collected.first_seen,
            doubt=memory.doubt,
        )
    else:
        found = _unlisted(found, collected.error if collected else None, memory)
    if (finding.success and not found.excused) or not (collected and (taken := collected.samples)):
        return found
    samples = (rows.as_samples if isinstance(rows, OtherRows) else as_samples)(
        [each.cells for each in taken]
    )
    standings = [each.standing for each in taken]
    if samples and found.accepted_count is not None and set(standings) != {Standing.NEW}:
        why = [each.reason for each in taken] if Standing.ACCEPTED in standings else None
        first_seen = [each.first_seen for each in taken]
        samples = replace(samples, standings=standings, first_seen=first_seen, reasons=why)
    return replace(found, samples=samples)


def _unlisted(found: Evidenced, error: QueryError | None, memory: KnownRows) -> Evidenced:
    found = replace(found, remembered=memory.found(None), doubt=memory.doubt)
    finding, rows = found.finding, found.finding.bad_rows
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


def _not_accepted(scope: Scope, found: Evidenced) -> Sql | None:
    """Tells the other bad rows from the accepted ones, if a short list of plain keys can."""
    keys = lasting_key(scope.batch.table)
    if not (keys and found.excused and found.remembered and found.remembered.ids):
        return None
    others = [row for row in found.remembered.ids if row not in found.excused]
    names_accepted = len(found.excused) <= MAX_LISTED
    listed = [row for row in found.remembered.ids if row in found.excused]
    if not others or len(listed := listed if names_accepted else others) > MAX_LISTED:
        return None
    rows = [tuple(fields_of(row).get(key.name) for key in keys) for row in listed]
    is_plain = all(
        isinstance(cell, str if key.family is Family.TEXT else int)
        for row in rows
        for key, cell in zip(keys, row, strict=True)
    )
    if not is_plain or any(scope.batch.policy.why(key.name) for key in keys):
        return None
    return ~_has_key_among(keys, rows) if names_accepted else _has_key_among(keys, rows)


def _has_key_among(keys: Sequence[Column], rows: Sequence[tuple[Any, ...]]) -> Sql:
    if len(keys) == 1:
        return keys[0].stored.in_([key for (key,) in rows])
    return sa.tuple_(*(key.stored for key in keys)).in_(rows)


def _pasteable(scope: Scope, condition: Sql, count: int) -> tuple[str | None, list[str]]:
    """The query as the user can run it. If it needs our functions, it lists these key columns."""
    whole = scope.on_every_row()
    if text := scope.db.for_pasting(scope.db.as_typed(whole.all_columns(condition))):
        return text, []
    keys = scope.batch.table.keys
    if not keys or count > MAX_LISTED:
        return None, []
    stored = scope.select(*(key.stored for key in keys))
    rows = [tuple(row) for row in scope.db.rows(stored.where(condition))]
    if any(not isinstance(cell, int | str) for row in rows for cell in row):
        return None, []
    query = scope.db.for_pasting(scope.db.as_typed(whole.all_columns(_has_key_among(keys, rows))))
    return query, scope.batch.table.primary_key
