"""`by`: drives a check's rule once for each group, on the answers to one GROUP BY query."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

import sqlalchemy as sa

from dq.checks import kind_of
from dq.checks.base.collecting import Collected, tracker_of
from dq.checks.base.finding import Counted, Finding, Measuring, Observed, OtherRows, none_is_bad
from dq.checks.base.identity import Identity, in_no_zone
from dq.checks.base.scope import Scope
from dq.checks.steady import LEARNING
from dq.db.column import Column, Sql
from dq.engine.measuring import measuring
from dq.engine.where_terms import is_ruled_out, lasting_terms
from dq.model.cells import MAX_CELL_LENGTH
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.figures import UNGROUPED, FigureHistory, Figures
from dq.model.results import Samples, Standing
from dq.model.row_ids import FIGURE, KIND, Judged, RowId, fault_of, fields_of, is_hidden, spelled
from dq.model.wording import band, counted
from dq.privacy.digests import RowIndex
from dq.privacy.redacted import HIDDEN

MAX_GROUPS = 2000
# A server groups all rows before it applies a LIMIT, so a look at these refuses a key at once.
_FIRST_ROWS = 10 * MAX_GROUPS
_GONE = "had rows, and has none now"
_GONE_FAULT = fault_of({KIND: "gone"})
_OF_ANOTHER_SECRET = (
    "its groups cannot be recognised without the secret that they were remembered with; set "
    "DQ_DIGEST_SECRET to that, or if it is lost, give the check a new `name`"
)


class _Group(NamedTuple):
    id: RowId
    finding: Finding


class _ById(Identity):
    """A group that has lost its rows is known only by its id, which may be hidden."""

    def fields(self, row: Sequence[Any]) -> dict[str, Any]:
        return fields_of(row[0])


def grouped(scope: Scope, by: Sequence[str], allow_empty: bool) -> Measuring:
    """Its bad rows are the groups that break the rule, and those that have lost their rows."""
    yield ()
    kind, past = kind_of(scope), scope.past
    assert kind and past
    if not (scope.db.exact or kind.portable):
        raise DqError("on this database, this kind of check cannot take `by`")
    columns = [scope.batch.table.column(name) for name in by]
    passes = _Passes(scope, columns)
    # The history knows a group by a digest if its column is sensitive, or ever was.
    digests, stored = scope.batch.policy.digests, {*past.lately, *past.groups}
    names = RowIndex(stored, digests, scope.memory.suite).find_all
    if not all(map(digests.can_match, past.lately)):
        raise DqError(_OF_ANOTHER_SECRET)

    groups = []
    for group in passes.groups():
        own = replace(scope, past=past.of(names(group)))
        groups.append(_Group(group, passes.drive(measuring(own, allow_empty), group)))
    expected = set(past.lately)
    known = {name for group in groups for name in names(group.id)}
    # One that is stored under several ids is gone only once.
    known |= {
        name for group in expected for name in expected.intersection(names(group)) if name > group
    }
    absent = [] if allow_empty else sorted(expected - known)
    closed = _closed(scope, absent)
    gone = [g for g in absent if g not in closed and not is_ruled_out(scope, columns, g)]
    if doubted := {group for group in gone if not past.lately[group].is_picked_alike}:
        left_out = {name for group in passes.left_out() for name in names(group)}
        gone = [group for group in gone if group not in doubted & left_out]
    if not groups and not gone:
        whole = yield from measuring(replace(scope, past=FigureHistory(past.at)), allow_empty)
        return replace(
            whole, bad_rows=Counted(0), observed=Observed(unit=whole.observed.unit), figures={}
        )

    def kept(found: Finding) -> Figures:
        return found.figures.get(UNGROUPED, Figures(0))._replace(total=found.row_count or 0)

    lost = [_Group(group, Finding(False, note=_GONE)) for group in gone]
    finding = _verdict(scope, columns, groups, lost)
    figures = {group: kept(found) for group, found in groups}
    broken = (group for group in groups if not group.finding.success)
    changes = {group: change for group, found in broken for change in found.changes.values()}
    return replace(finding, figures={**finding.figures, **figures}, changes=changes)


def _closed(scope: Scope, absent: list[RowId]) -> set[RowId]:
    """The groups that were accepted as gone on an earlier day, and not seen or missed since."""
    memory, digests = scope.memory, scope.batch.policy.digests
    assert scope.past
    days = {row: e.day for row, e in memory.accepted.items() if e.day and e.fault == _GONE_FAULT}
    line_of = RowIndex(days, digests, memory.suite).find
    return {
        group
        for group in absent
        if memory.day and (line := line_of(group))
        if scope.past.lately[group].last_day <= days[line] < memory.day
    }


def _verdict(
    scope: Scope, columns: list[Column], groups: list[_Group], gone: list[_Group]
) -> Finding:
    names = [column.name for column in columns]
    broken = gone + [group for group in groups if not group.finding.success]
    # A group is the same one in each day's table.
    of_any_day = replace(scope, memory=replace(scope.memory, table=None))
    collected = Collected(tracker_of(of_any_day, _ById(names)))
    has_bands = any(band(group.finding.observed.bounds) for group in broken)
    # A group that is missed stays expected, until it is back or accepted as gone.
    missed = {}
    for group, found in broken:
        expected = [band(found.observed.bounds) or None] if has_bands else []
        sample = [*_named(columns, group), found.observed.value, *expected, found.note]
        standing = collected.add([group], sample, _judged(scope, found))
        if found.note == _GONE and standing is not Standing.ACCEPTED:
            missed[group] = Figures(0)
    unit = next(filter(None, (group.finding.observed.unit for group in groups)), "observed")
    heads = [*names, unit, *["expected"] * has_bands, "problem"]
    rows = OtherRows(
        len(broken),
        len(groups) + len(gone),
        none_is_bad,
        collected=collected,
        as_samples=lambda taken: Samples(heads, [*map(list, taken)], keys=len(names)),
    )
    row_count = sum(group.finding.row_count or 0 for group in groups)
    finding = Finding(not broken, rows, row_count=row_count, figures=missed)
    if gone:
        finding = finding.noting(f"{counted(len(gone), 'group')} with no rows any more")
    if learning := sum((group.finding.note or "").startswith(LEARNING) for group in groups):
        finding = finding.noting(f"{LEARNING} for {counted(learning, 'group')}")
    return finding


def _judged(scope: Scope, found: Finding) -> Judged:
    if found.note == _GONE:
        return {KIND: "gone"}
    figure = found.observed.value if found.observed.basis is None else found.observed.basis
    return {scope.column.name if scope.columns else FIGURE: figure}


def _named(columns: list[Column], group: RowId) -> Iterator[Any]:
    values = {name.lower(): value for name, value in fields_of(group).items()}
    for column in columns:
        yield HIDDEN if is_hidden(group) else column.show(values[column.name.lower()])


@dataclass
class _Passes:
    """All groups ask for the same aggregates, so the first to ask fetches them for all."""

    scope: Scope
    columns: list[Column]
    _answers: list[Mapping[RowId, Sequence[Any]]] = field(default_factory=list)

    def groups(self) -> list[RowId]:
        keys = (column.key.label(f"k{n}") for n, column in enumerate(self.columns))
        first = self.scope.select(*keys).limit(_FIRST_ROWS).subquery("dq_first")
        self._limited(sa.select(first).distinct().execution_options(typical=[]))
        self._answers = [self._fetch(next(measuring(self.scope)))]
        return sorted(self._answers[0])

    def drive(self, rule: Measuring, group: RowId) -> Finding:
        next(rule)
        for turn in count():
            try:
                asked = rule.send(self._answers[turn][group])
            except StopIteration as done:
                finding: Finding = done.value
                break
            if turn + 1 == len(self._answers):
                self._answers.append(self._fetch(asked))
        return finding

    def _fetch(self, aggregates: Sequence[Sql]) -> dict[RowId, Sequence[Any]]:
        rows = self._limited(self._by_group(self.scope, aggregates))
        answers = {self._id(row): row[len(self.columns) :] for row in rows}
        if len(answers) < len(rows):
            raise DqError(f"some values of {self._names} look alike, so they cannot name groups")
        return answers

    def left_out(self) -> Iterator[RowId]:
        """The groups that have rows in the table, of which the `where` would never take one."""
        if terms := lasting_terms(self.scope):
            whole = replace(self.scope, where=None, batch=replace(self.scope.batch, where=None))
            query = self._by_group(whole, []).having(whole.count(sa.and_(*terms)) == 0)
            with self.scope.db.streaming(query) as rows:
                yield from map(self._id, rows)

    def _by_group(self, scope: Scope, aggregates: Sequence[Sql]) -> sa.Select[Any]:
        exact = map(in_no_zone, self.columns)
        query = scope.select(*(sa.Function("MIN", c.shown) for c in exact), *aggregates)
        return query.group_by(*(column.key for column in self.columns))

    def _id(self, row: Sequence[Any]) -> RowId:
        values = row[: len(self.columns)]
        if any(isinstance(each, str | bytes) and len(each) > MAX_CELL_LENGTH for each in values):
            raise DqError(f"a value of {self._names} is too long to name a group")
        return to_json(
            dict(sorted(zip((c.name for c in self.columns), map(spelled, values), strict=True)))
        )

    def _limited(self, query: sa.Select[Any]) -> list[Sequence[Any]]:
        rows = self.scope.db.rows(query.limit(MAX_GROUPS + 1))
        if len(rows) > MAX_GROUPS:
            raise DqError(
                f"`by` takes at most {MAX_GROUPS:,} groups, and {self._names} gives more; "
                "group by something coarser, or split the check with `where`"
            )
        return rows

    @property
    def _names(self) -> str:
        return ", ".join(column.name for column in self.columns)
