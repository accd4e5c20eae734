"""Takes the values of a column that has become sensitive out of the results that are stored."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from dq.history import database
from dq.history.bad_rows import RowHistory
from dq.history.groups import GroupHistory
from dq.history.readings import ReadingHistory
from dq.history.schema import DOUBTED, FORMER, FOUND, REACHED, WRITTEN, marks
from dq.history.store import History
from dq.model.marks import Certainty, Mark, table_key
from dq.model.names import SuiteId
from dq.model.results import Origin, TableResult
from dq.privacy.policy import Policy, Privacy
from dq.privacy.redaction import IdHider, redact, why_observed
from dq.privacy.renames import FormerNames


class _Erased(NamedTuple):
    source: str
    table_name: str
    column_name: str
    kind: str

    @property
    def mark(self) -> Mark:
        return Mark(self.source, self.table_name, self.column_name)


def erase(history: History, privacy: Privacy, new: Sequence[TableResult]) -> list[Mark]:
    """Before `new` are recorded. It reads no result unless something has become sensitive.

    Returns all that has been erased, for other stores.
    """
    before = {_Erased(*row) for row in history.connection.execute(marks.select())}
    if not privacy.project.sources:
        # While sources.yml is broken, every source would seem to be gone.
        return [each.mark for each in before if each.kind != DOUBTED]
    written = _erased((each.mark for each in privacy.written), WRITTEN)
    were_written = {each for each in before if each.kind == WRITTEN}
    # What is no longer sensitive is forgotten, so that it is erased again should it become so.
    checked = [result for result in new if result.columns and not result.error]
    kept = {e for e in before if were_written <= written and not _is_restated(e, checked)}
    now = written | kept | _erased(privacy.found, FOUND)
    now |= _reached(privacy, checked)
    doubted = {each for each in now if each.kind == DOUBTED}
    now -= doubted
    # A table may be found gone only after the one that has taken its place was recorded.
    shaped = [*checked, *(result for result in new if result.shape.is_missing)]
    if now and (now - before or any(_has_new_shape(history, result) for result in shaped)):
        now |= _erase(history, privacy.fork(), new, before, now)
    erased = [each.mark for each in now]
    unsure = (mark for mark in privacy.found if mark.certainty is not Certainty.SURE)
    now |= doubted | {_Erased(m.source, m.table, m.column, DOUBTED) for m in unsure}
    if now != before:
        # Last, so that a run which is cut short leaves the work to the next.
        with history.locked():
            history.connection.execute(marks.delete())
            if now:
                history.connection.execute(marks.insert(), [each._asdict() for each in now])
    return erased


def _erase(
    history: History,
    privacy: Privacy,
    new: Sequence[TableResult],
    before: set[_Erased],
    now: set[_Erased],
) -> set[_Erased]:
    """Returns what else it erased."""
    suites = history.suites()
    shapes = {source: history.shapes(source) for source in {suite.source for suite in suites}}
    for result in new:
        shapes.setdefault(result.source, []).append(result.shape)
    former = FormerNames(privacy, shapes)
    of_old_names = list(former.marks())
    more = _erased(of_old_names, FORMER)
    sources = {each for gained in (now | more) - before for each in privacy.related(gained.source)}
    if not sources:
        return more
    suites = [suite for suite in suites if suite.source in sources]
    latest: dict[SuiteId, TableResult | None]
    latest = {suite: history.last_checked(suite) for suite in suites}
    # So that their own next results need not start all this again.
    more |= _reached(privacy, filter(None, latest.values()))
    latest |= {result.id: result for result in new if result.checks and result.id in latest}
    privacy.add([*of_old_names, *(each.mark for each in now if each.kind == FOUND)])
    for suite in suites:
        _erase_suite(history, privacy, former, suite, latest[suite])
    database.compact(history.connection)
    return more


def _erase_suite(
    history: History,
    privacy: Privacy,
    former: FormerNames,
    suite: SuiteId,
    latest: TableResult | None,
) -> None:
    shown: set[str] = set()
    erased: set[str] = set()
    policies: dict[str, Policy] = {}
    harmless: dict[str, bool] = {}
    with history.locked():
        grouped = set(GroupHistory(history.connection, suite).checks())
        for summary in reversed(history.recent(suite, None)):
            stored: TableResult = history.whole(summary)
            # The first release did not record what a view's columns are made of.
            if latest and not stored.origins and stored.table == latest.table:
                stored = replace(stored, origins=latest.origins)
            for origin in _queried(stored):
                privacy.add(former.of_query(suite.source, origin, stored.checked_at))
            policy = replace(privacy.policy_of_result(stored), least=Certainty.UNTRACED)
            if (redacted := redact(stored, policy)) != stored:
                history.rewrite(summary, redacted)
            shown |= _with_values(redacted)
            erased |= _with_values(stored) - _with_values(redacted)
            policies[stored.table] = policy
            for check in stored.checks:
                if check.id in grouped and harmless.get(check.id, True):
                    harmless[check.id] = not why_observed(check, policy)
        # Figures outlive their results, so only those that are known to be harmless stay.
        kept = (shown - erased - harmless.keys()) | {c for c in harmless if harmless[c]}
        ReadingHistory(history.connection, suite).keep_only(kept)
    for policy in {table_key(table): policy for table, policy in policies.items()}.values():
        RowHistory(history.connection, suite).hide(IdHider(policy))
        GroupHistory(history.connection, suite).hide(IdHider(policy))
        ReadingHistory(history.connection, suite).hide(IdHider(policy))


def _erased(found: Iterable[Mark], kind: str) -> set[_Erased]:
    return {
        _Erased(m.source, m.table, m.column, kind if m.certainty is Certainty.SURE else REACHED)
        for m in found
        if m.certainty > Certainty.PRECAUTION
    }


def _reached(privacy: Privacy, results: Iterable[TableResult]) -> set[_Erased]:
    """Their columns that hold the values of a marked one, as they may since an edit of a suite."""
    found = set()
    for result in results:
        policy = replace(privacy.policy_of_result(result), least=Certainty.SURE)
        own = privacy.marks_on(policy.place)
        for column in result.columns:
            if (mark := policy.mark_of(policy.origins(column))) and mark not in own:
                found.add(_Erased(result.source, table_key(result.table), column, REACHED))
    return found


def _is_restated(erased: _Erased, checked: Sequence[TableResult]) -> bool:
    """Whether one of these results says anew if it holds."""
    return erased.kind in {FOUND, REACHED, DOUBTED} and any(
        result.source == erased.source and erased.mark.is_on(result.table) for result in checked
    )


def _has_new_shape(history: History, result: TableResult) -> bool:
    last = [each.result for each in history.recent(result.id, 1)]
    shapes = {(table_key(each.table), *each.columns) for each in (*last, result)}
    return not last or len(shapes) > 1


def _queried(result: TableResult) -> set[Origin]:
    behind = (each for c in result.checks if c.samples for each in c.samples.origins or ())
    return {origin for origins in behind for origin in origins if origin.traced}


def _with_values(result: TableResult) -> set[str]:
    return {check.id for check in result.checks if check.observed_value is not None}
