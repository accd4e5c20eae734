"""The selection of every row, which the others narrow or move."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self, TypeAlias

import sqlalchemy as sa

from dq.checks.base.finding import Finding, Measuring, Observed, TableRows
from dq.checks.base.registry import reads_apart
from dq.checks.base.scope import ONE, Batch, Expectation, Scope, is_not_true, users_condition
from dq.checks.base.stream import MAX_LISTED
from dq.db.errors import QueryError
from dq.db.snapshot import Snapshot
from dq.engine.evidence import Evidenced, with_query, with_rows
from dq.engine.grouping import grouped
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.previous_results import PreviousResults
from dq.engine.results import snoozed
from dq.engine.selection.dates import Dates
from dq.engine.selection.keys import KeyLookup
from dq.history.suite_history import SuiteHistory
from dq.model.errors import DqError
from dq.model.results import CheckResult, Run
from dq.project.suites import Check, Suite

Outcome: TypeAlias = Evidenced | DqError


@dataclass(frozen=True)
class Subject:
    """A suite on its stored table, in one run."""

    batch: Batch
    suite: Suite
    history: SuiteHistory
    run: Run


class Counts(NamedTuple):
    has_rows: bool
    whole: int | None
    """The table's rows, if some check read them all."""
    partial: int | None = None

    @classmethod
    def together(cls, parts: list[Self]) -> Self:
        """If one snapshot found the table empty, its checks have judged nothing."""
        has_rows = all(part.has_rows for part in parts)
        whole = next((part.whole for part in parts if part.whole is not None), None)
        return cls(has_rows, whole if has_rows else 0, parts[0].partial)


class RowSelection:
    """The executor calls its methods in the order in which they stand here."""

    may_be_shared = True
    """Whether several connections can read its rows."""

    def __init__(self, subject: Subject) -> None:
        self.batch, self.suite = subject.batch, subject.suite
        self.history, self.run = subject.history, subject.run
        self.dates = Dates(self.batch, self.suite)
        self._parents = [
            pair for c in self.suite.checks for pair in zip(c.columns, c.parents, strict=False)
        ]
        self.previous = PreviousResults(self.batch, self.suite, self.history, self.run)

    def scope(self, check: Check, expectation: Expectation) -> Scope:
        """The check, on the rows that it reads."""
        past, known = self.history.figures_of(check), self.history.rows_of(check)
        if known.day and self.dates.are_told_by_rows(check):
            known = replace(known, rows_tell_day=True)
        scope = Scope(
            self.batch,
            expectation,
            check.where,
            past,
            known,
            check_id=check.id,
            dated_by=self.dates.columns(check),
            parents=self._parents,
        )
        if reads_apart(scope) and self.dates.terms(check):
            batch = replace(self.batch, where=self.dates.on_any_day(self.suite.where))
            return replace(scope, batch=batch, where=self.dates.on_any_day(check.where))
        return scope

    def narrowed(self, scopes: dict[str, Scope]) -> dict[str, Scope]:
        """All the checks by id, on fewer rows if some will do."""
        return scopes

    def rule(self, scope: Scope, check: Check) -> Measuring:
        if check.by:
            return grouped(scope, check.by, check.allow_empty)
        return measuring(scope, check.allow_empty)

    def read(
        self, has_rows: Scope, rules: Mapping[Scope, Measuring]
    ) -> tuple[dict[Scope, Outcome], Counts]:
        """Runs one connection's rules, and counts the rows that they read."""
        batches = dict.fromkeys(scope.batch for scope in rules if not reads_apart(scope))
        tallies = [replace(has_rows, batch=batch) for batch in batches]
        outcomes, counted = self._measured(rules, tallies)
        counts = {scope.batch.is_partial: count for scope, count in counted.items()}
        is_filled = any(counts.values()) or (False not in counts and has_rows.has_row(sa.true()))
        return outcomes, Counts(is_filled, counts.get(False) if is_filled else 0, counts.get(True))

    def reviewed(self, db: Snapshot, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        """By id. `db` is the snapshot that they were found in."""
        return outcomes

    def finished(self, check: Check, result: CheckResult) -> CheckResult:
        return self.previous.signed(check, snoozed(result, check))

    def notes(self, counts: Counts) -> Iterator[str]:
        """Which rows were read, and why."""
        yield from ()

    def forecast(self) -> Iterator[str]:
        """Which rows would be read, and why."""
        yield from ()

    def _measured(
        self, rules: Mapping[Scope, Measuring], tallies: Collection[Scope]
    ) -> tuple[dict[Scope, Outcome], dict[Scope, int]]:
        """Also the rows of each tally. An error in counting them is the table's own."""
        rules = {**{scope: _tally(scope) for scope in tallies}, **rules}
        outcomes: dict[Scope, Outcome] = {}
        counts: dict[Scope, int] = {}
        for batch in dict.fromkeys(scope.batch for scope in rules):
            findings = {}
            for scope, found in measure(
                batch, {s: r for s, r in rules.items() if s.batch is batch}
            ).items():
                if scope in tallies:
                    if isinstance(found, DqError):
                        raise found
                    counts[scope] = int(found.observed.value)
                elif isinstance(found, DqError):
                    outcomes[scope] = found
                else:
                    findings[scope] = found
            outcomes |= self._with_evidence(batch, findings)
        return outcomes, counts

    def _with_evidence(
        self, batch: Batch, findings: dict[Scope, Finding]
    ) -> dict[Scope, Evidenced]:
        return {
            scope: replace(
                with_query(scope, found),
                has_left_bad_rows=found.finding.lost_sight or _has_left(scope, found),
            )
            for scope, found in with_rows(batch, findings).items()
        }


def _tally(scope: Scope) -> Measuring:
    (rows,) = yield (scope.count(),)
    return Finding(True, observed=Observed(rows))


def _has_left(scope: Scope, found: Evidenced) -> bool:
    """Whether a check passes because a row that was bad has left its `where`."""
    batch, memory, rows = scope.batch, scope.memory, found.finding.bad_rows
    conditions = [*users_condition(batch.where), *users_condition(scope.where)]
    if memory.day or not (conditions and found.finding.success and found.remembered):
        return False
    gone = memory.first_seen.keys() - memory.accepted.keys() - set(found.remembered.ids or ())
    lookup = KeyLookup(batch, set())
    if not (keys := set(filter(None, map(lookup.key_of, islice(gone, MAX_LISTED))))):
        return False
    is_bad = [rows.condition] if isinstance(rows, TableRows) and rows.condition is not None else []
    outside = lookup.has_key_among(keys), is_not_true(sa.and_(*conditions)), *is_bad
    with batch.serving([scope]), suppress(QueryError):
        return bool(
            batch.db.rows(
                replace(batch, where=None, only=None).select(ONE).where(*outside).limit(1)
            )
        )
    return True


Selector: TypeAlias = Callable[[Subject], RowSelection]
