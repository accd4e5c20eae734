"""What holds for every check, whatever its rule: no row escapes it, and it must judge some."""

from dataclasses import replace

import sqlalchemy as sa

from dq.checks import kind_of, rule_for
from dq.checks.aggregates import NO_VALUES
from dq.checks.base.common import beside, misfit
from dq.checks.base.finding import Counted, Finding, Measuring, Rule, TableRows
from dq.checks.base.scope import Scope
from dq.db.column import Sql
from dq.model.results import NO_ROW_MATCHES
from dq.model.wording import counted


def measuring(scope: Scope, allow_empty: bool = False, rule: Rule | None = None) -> Measuring:
    """`allow_empty` is the check's own. The rule is by default its kind's."""
    kind = kind_of(scope)
    if kind and kind.reads_apart:
        return (yield from rule_for(scope)(scope))
    columns = scope.columns if kind is None or kind.reads_values else []
    fields = [] if kind and kind.asks_for_null else [column for column in columns if column.path]
    faults = [fault for column in columns if (fault := column.malformed) is not None]
    malformed = sa.or_(*faults) if faults else sa.false()
    readable = replace(scope, skipped=malformed) if faults else scope
    counts = [scope.count(), readable.count(), *map(scope.count_values, fields)]
    finding, (rows, read, *values) = yield from beside((rule or rule_for(scope))(readable), counts)

    finding = replace(finding, row_count=rows)
    if allow_empty and finding.note == NO_VALUES:
        finding = replace(finding, success=True)
    if kind and scope.db.exact and (cause := misfit(scope)):
        finding = finding.noting(cause)
    if read < rows:
        finding = _with_malformed(scope, finding, malformed, rows - read, read)
    if allow_empty:
        return finding

    def is_among_unread(condition: Sql) -> bool:
        return scope.batch.is_partial and scope.has_row(condition)

    unseen = (field for field, count in zip(fields, values, strict=True) if not count)
    if scope.where and not rows and not is_among_unread(sa.true()):
        return replace(finding, saw_nothing=NO_ROW_MATCHES)
    if (read or scope.batch.is_partial) and (
        absent := next((each for each in unseen if not is_among_unread(each.present)), None)
    ):
        which = "this field" if len(columns) == 1 else absent.name
        remedy = "" if finding.bad_count else ", or give the check `allow_empty`"
        return finding.failing(f"no row has {which}; check its spelling and letter case{remedy}")
    return finding


def _with_malformed(
    scope: Scope, finding: Finding, malformed: Sql, count: int, read: int
) -> Finding:
    """The rule has judged the `read` other rows."""
    own = finding.bad_rows or Counted(0)
    rows = own if isinstance(own, TableRows) else TableRows(own.count, condition=None)
    checked = count + (read if own.checked is None else own.checked)
    passes_otherwise = own.passes_with(0) if own.passes_with else finding.success

    def passes_with(bad: int) -> bool:
        if "mostly" in scope.arguments:
            return scope.gx.passes_rows(bad, checked)
        return passes_otherwise and not bad

    if rows.condition is not None:
        rows = replace(rows, condition=malformed | rows.condition)
    elif not rows.count:
        rows = replace(rows, condition=malformed)
    if rows.collected:
        rows.collected.read(scope.select(*rows.collected.parts).where(malformed), count)
    rows = replace(
        rows, count=rows.count + count, checked=checked, passes_with=passes_with, keys=None
    )
    finding = replace(finding, success=passes_with(rows.count), bad_rows=rows)
    return finding.noting(f"{counted(count, 'row')} with malformed JSON")
