"""What holds for every check, whatever its rule: no row escapes it, and it must judge some."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from dq.db.column import Sql
from dq.engine.kinds import rule_for
from dq.engine.kinds.aggregates import NO_VALUES
from dq.engine.kinds.common import misfit
from dq.engine.scope import Finding, Measuring, Scope
from dq.model.results import MAX_SAMPLES
from dq.model.wording import counted


def measuring(scope: Scope, allow_empty: bool = False) -> Measuring:
    """`allow_empty` is the check's own."""
    kind = scope.gx.kind
    columns = scope.columns if kind is None or kind.reads_values else []
    fields = [] if kind and kind.asks_for_null else [column for column in columns if column.path]
    faults = [fault for column in columns if (fault := column.malformed) is not None]
    malformed = sa.or_(sa.false(), *faults)
    readable = replace(scope, skipped=malformed) if faults else scope
    counts = [scope.count(), readable.count(), *map(scope.count_values, fields)]
    finding, (rows, read, *values) = yield from _beside(rule_for(scope)(readable), counts)

    finding.row_count = rows
    if allow_empty and finding.note == NO_VALUES:
        finding.success = True
    if kind and scope.db.exact and (cause := misfit(scope)):
        _add_note(finding, cause)
    if read < rows:
        _add_malformed(scope, finding, malformed, rows - read, read)
    if allow_empty:
        return finding
    if scope.where and not rows:
        finding.saw_nothing = "its `where` matches no row"
    elif read and 0 in values:
        which = "this field" if len(columns) == 1 else fields[values.index(0)].name
        finding.success = False
        remedy = "" if finding.unexpected_count else ", or give the check `allow_empty`"
        _add_note(finding, f"no row has {which}; check its spelling and letter case{remedy}")
    return finding


def _beside(
    rule: Measuring, counts: list[Sql]
) -> Generator[Sequence[Sql], Sequence[Any], tuple[Finding, Sequence[int]]]:
    """Runs the rule, and takes `counts` in its first pass."""
    first = yield (*counts, *next(rule))
    answer = first[len(counts) :]
    try:
        while True:
            answer = yield rule.send(answer)
    except StopIteration as done:
        return done.value, first[: len(counts)]


def _add_note(finding: Finding, note: str) -> None:
    finding.note = f"{finding.note}; {note}" if finding.note else note


def _add_malformed(scope: Scope, finding: Finding, malformed: Sql, count: int, read: int) -> None:
    """The rule has judged the `read` other rows."""
    if finding.bad_rows is not None:
        finding.bad_rows = malformed | finding.bad_rows
    elif not finding.unexpected_count:
        finding.bad_rows = malformed
    bad = count + (finding.unexpected_count or 0)
    checked = count + (read if finding.checked_count is None else finding.checked_count)
    finding.unexpected_count, finding.checked_count = bad, checked
    finding.success = "mostly" in scope.arguments and scope.gx.passes_rows(bad, checked)
    _add_note(finding, f"{counted(count, 'row')} with malformed JSON")
    if finding.samples:
        query = scope.select(*(column.shown for column in scope.shown)).where(malformed)
        more = scope.samples(scope.db.rows(query.limit(MAX_SAMPLES - len(finding.samples.rows))))
        finding.samples.rows.extend(more.rows if more else [])
