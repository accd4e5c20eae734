"""What holds for every check, whatever its rule: no row escapes it, and it must judge some."""

from dataclasses import replace

import sqlalchemy as sa

from dq.db.column import Sql
from dq.engine.kinds import rule_for
from dq.engine.kinds.aggregates import NO_VALUES
from dq.engine.kinds.common import beside, misfit
from dq.engine.scope import Finding, Measuring, Scope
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
    finding, (rows, read, *values) = yield from beside(rule_for(scope)(readable), counts)

    finding.row_count = rows
    if allow_empty and finding.note == NO_VALUES:
        finding.success = True
    if kind and scope.db.exact and (cause := misfit(scope)):
        finding.add_note(cause)
    if read < rows:
        _add_malformed(scope, finding, malformed, rows - read, read)
    if allow_empty:
        return finding
    is_partial = scope.batch.only is not None

    def is_among_unread(condition: Sql) -> bool:
        return is_partial and scope.has_row(condition)

    unseen = (field for field, count in zip(fields, values, strict=True) if not count)
    if scope.where and not rows and not is_among_unread(sa.true()):
        finding.saw_nothing = "its `where` matches no row"
    elif (read or is_partial) and (
        absent := next((each for each in unseen if not is_among_unread(each.present)), None)
    ):
        which = "this field" if len(columns) == 1 else absent.name
        finding.success, finding.passes_with = False, None
        remedy = "" if finding.unexpected_count else ", or give the check `allow_empty`"
        finding.add_note(f"no row has {which}; check its spelling and letter case{remedy}")
    return finding


def _add_malformed(scope: Scope, finding: Finding, malformed: Sql, count: int, read: int) -> None:
    """The rule has judged the `read` other rows."""
    if finding.bad_rows is not None:
        finding.bad_rows = malformed | finding.bad_rows
    elif not finding.unexpected_count:
        finding.bad_rows = malformed
    bad = count + (finding.unexpected_count or 0)
    checked = count + (read if finding.checked_count is None else finding.checked_count)
    finding.unexpected_count, finding.checked_count = bad, checked
    passes_otherwise = finding.passes_with(0) if finding.passes_with else finding.success

    def passes_with(bad: int) -> bool:
        if "mostly" in scope.arguments:
            return scope.gx.passes_rows(bad, checked)
        return passes_otherwise and not bad

    finding.success, finding.passes_with, finding.bad_keys = passes_with(bad), passes_with, None
    finding.add_note(f"{counted(count, 'row')} with malformed JSON")
    if collected := finding.collected:
        collected.read(scope.select(*collected.parts).where(malformed), count)
