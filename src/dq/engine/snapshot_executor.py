"""Runs a suite's checks on one snapshot of its table, or on several side by side."""

import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any, TypeVar

from dq.checks.base.finding import Finding, Measuring
from dq.checks.base.scope import Batch, Expectation, Scope
from dq.checks.base.sentences import for_each
from dq.db import read_giving_way
from dq.db.errors import LoginRefused
from dq.db.lineage import derived_columns
from dq.db.parallel import in_parallel
from dq.db.query_log import QueryLog
from dq.db.snapshot import Snapshot
from dq.engine.context import Context
from dq.engine.results import Results
from dq.engine.scheduler import Scheduler
from dq.engine.selection import Counts, RowSelection, Selector, Subject
from dq.engine.selection.all_rows import Outcome
from dq.history.suite_history import SuiteHistory
from dq.model.errors import DqError, FileError
from dq.model.results import CheckResult
from dq.model.wording import counted
from dq.privacy.resolving import policy_of
from dq.project.sources import Source
from dq.project.suites import HAS_ROWS, Suite
from dq.project.suites.model import NO_CHECKS

T = TypeVar("T")


class CheckPlan:
    """What is to become of each check. Its id is in just one of the last four."""

    def __init__(self, context: Context, rows: RowSelection) -> None:
        self.rows, self.checks = rows, {check.id: check for check in rows.suite.checks}
        self.carried: dict[str, CheckResult] = {}
        self.errors: dict[str, DqError] = {}
        self.comparisons: dict[str, Expectation] = {}
        scopes = {}
        for key, check in self.checks.items():
            try:
                if last := rows.previous.carried(check):
                    self.carried[key] = last
                elif check.kind.compares:
                    self.comparisons[key] = context.expectation(check)
                else:
                    scopes[key] = rows.scope(check, context.expectation(check))
            except DqError as error:
                self.errors[key] = rows.suite.error(check, str(error))
        self.scopes = rows.narrowed(scopes)


@dataclass
class SnapshotExecutor:
    context: Context
    source: Source
    suite: Suite
    history: SuiteHistory
    selector: Selector

    def execute(self, results: Results) -> CheckPlan:
        """Gives `results` the findings of all checks but the plan's comparisons."""

        def run(db: Snapshot) -> CheckPlan:
            self.judge_server(db)
            table = db.table(self.suite.table)
            results.update(columns=table.types, origins=derived_columns(db, table))
            rows = self.select(db)
            db.log = self.query_log(db, {check.id: check.title for check in rows.suite.checks})
            with db.log.serving(()):
                plan = CheckPlan(self.context, rows)
                self._run(plan, db, results)
            return plan

        return self.in_snapshot(run, results.count_restarts)

    def in_snapshot(
        self, read: Callable[[Snapshot], T], on_restart: Callable[[], None] = lambda: None
    ) -> T:
        """`read` is called again if it had to give way."""
        neighbour = self.context.finder(self.source.name).named
        try:
            # Standard output is for results, and a plugin may print.
            with redirect_stdout(sys.stderr):
                return read_giving_way(
                    self.source, read, self.suite, neighbour, on_restart=on_restart
                )
        except LoginRefused as refusal:
            self.context.note_refusal(self.source.name, str(refusal))
            raise

    def judge_server(self, db: Snapshot) -> None:
        db.notes += db.judge_lag(self.source.max_lag)

    def select(self, db: Snapshot) -> RowSelection:
        table = db.table(self.suite.table)
        policy = policy_of(self.context.privacy, db, self.suite).sound()
        suite = self.suite.settled(table.fields)
        if not suite.checks:
            raise FileError(suite.path, None, f"no rule fits {suite.table}, and {NO_CHECKS}")
        batch = Batch(db, table, suite.where, policy)
        return self.selector(Subject(batch, suite, self.history, self.context.run))

    def query_log(self, db: Snapshot, titles: dict[str, str]) -> QueryLog:
        return QueryLog(titles)

    def served(self, scope: Scope, rule: Measuring) -> Measuring:
        """Puts the rule's own queries down to its check."""
        answer: Any = None
        while True:
            try:
                with scope.batch.serving([scope]):
                    asked = rule.send(answer)
            except StopIteration as done:
                finding: Finding = done.value
                return finding
            answer = yield asked

    def side_by_side(
        self, db: Snapshot, connections: int, read: Callable[[Snapshot, int, int], T]
    ) -> tuple[list[T], str | None]:
        return in_parallel(db, connections, read)

    def notes(self, rows: RowSelection, counts: Counts) -> Iterator[str]:
        return rows.notes(counts)

    def _run(self, plan: CheckPlan, db: Snapshot, results: Results) -> None:
        rows, scheduler = plan.rows, Scheduler(plan.rows.batch, plan.scopes, plan.checks)
        has_rows = Scope(rows.batch, self.context.expectation(HAS_ROWS), None)

        def read(db: Snapshot, number: int, among: int) -> tuple[dict[str, Outcome], Counts]:
            scopes = scheduler.of(db, number, among)
            rules = {s: self.served(s, rows.rule(s, plan.checks[k])) for k, s in scopes.items()}
            outcomes, counts = rows.read(has_rows, rules)
            return rows.reviewed(db, {key: outcomes[s] for key, s in scopes.items()}), counts

        connections = scheduler.worth(self.source.readers if rows.may_be_shared else 1)
        parts, refusal = self.side_by_side(db, connections, read)
        counts = Counts.together([counts for _, counts in parts])
        notes = [
            *db.notes,
            *(each.note for each in rows.suite.set_aside),
            *self.notes(rows, counts),
        ]
        if refusal:
            used = counted(len(parts), "connection")
            notes.append(f"it was read on {used}, because one more failed: {refusal}")
        results.start(rows.suite.checks, rows.finished)
        results.update(row_count=counts.whole, notes=notes)
        if not (counts.has_rows or self.suite.allow_empty):
            results.add_emptiness()
        for key, error in plan.errors.items():
            results.add(plan.checks[key], error, [])
        for key, found in (each for outcomes, _ in parts for each in outcomes.items()):
            check = plan.checks[key]
            results.add(check, found, for_each(check.by, plan.scopes[key].gx.statement))
        for carried in plan.carried.values():
            results.carry(carried)
        for served, ms in db.log.times:
            results.add_time(served, ms)
