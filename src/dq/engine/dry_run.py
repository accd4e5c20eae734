"""`--explain` and `--schema-only`: the real rules, on a snapshot that withholds their queries."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.sql.visitors import iterate

from dq.checks.base.finding import Finding, Measuring
from dq.checks.base.scope import Scope
from dq.db.errors import ConnectionLost
from dq.db.query_log import Query, QueryLog, Served, hints_of
from dq.db.snapshot import Snapshot
from dq.engine.context import Context
from dq.engine.evidence import Evidenced
from dq.engine.results import Results
from dq.engine.selection import Counts, RowSelection, selector_of
from dq.engine.selection.keys import KeyList
from dq.engine.snapshot_executor import CheckPlan, SnapshotExecutor
from dq.history.suite_history import SuiteHistory
from dq.model.errors import DqError
from dq.model.explanation import Estimate, ExplainedQuery, Explanation
from dq.model.figures import FigureHistory
from dq.model.results import now
from dq.model.wording import counted, moment
from dq.privacy.redacted import HIDDEN, Checked
from dq.project.sources import Source
from dq.project.suites import Suite

T = TypeVar("T")

_LOOKUP = Estimate(note="one lookup in an index, which was run, as the other queries depend on it")
_OF_COMPARISON = (
    "it scans both tables on connections of its own, and then reads the parts that differ; "
    "those queries are not shown"
)


def explain_table(
    context: Context, source: Source, suite: Suite, history: SuiteHistory
) -> Explanation:
    """It reads no row, and records nothing."""
    blank = Explanation(source.name, suite.id.name, suite.id.name)
    if source.path:
        return replace(blank, notes=["its checks run on a copy of the file, and on no server"])
    # No query depends on a check's past figures.
    history = replace(history, figures={c.id: FigureHistory(now()) for c in suite.possible_checks})

    def dry_run(suite: Suite, results: Results) -> tuple[CheckPlan, list[ExplainedQuery]]:
        executor = _DryRun(context, source, suite, history, selector_of(suite))
        plan = executor.execute(results)
        for key in plan.comparisons:
            results.add(plan.checks[key], Evidenced(Finding(True)), [])
        return plan, executor.log.queries

    try:
        plan, queries = dry_run(suite, results := Results(context, suite))
        result = results.built().result
        listing = {c.id: c.title for c in result.checks if [HIDDEN] in c.arguments.values()}
        if listing:
            others = replace(suite, checks=[c for k, c in plan.checks.items() if k not in listing])
            queries = dry_run(others, Results(context, others))[1] if others.checks else []
    except (DqError, ConnectionLost) as error:
        return replace(blank, table=suite.table, errors=[str(error)])
    own = dict.fromkeys(listing, "it is left out, as it lists sensitive values")
    own |= dict.fromkeys(plan.comparisons, _OF_COMPARISON)
    for key, last in plan.carried.items():
        assert last.carried
        own[key] = f"it is not due, and last ran at {moment(last.carried.at)} UTC"
    notes = [f"{check.title}: {own[key]}" for key, check in plan.checks.items() if key in own]
    errors = [f"{check.title}: {check.error}" for check in result.checks if check.error]
    return replace(
        blank, table=suite.table, queries=queries, notes=result.notes + notes, errors=errors
    )


def check_schema(context: Context, source: Source, suite: Suite) -> Checked:
    """Judges the checks on the schema. Any other passes if the server takes its SQL."""
    checks = [replace(check, every=None, snooze=None) for check in suite.checks]
    suite = replace(suite, checks=checks, incremental=None, allow_empty=True)
    history = SuiteHistory(figures={c.id: FigureHistory(now()) for c in suite.possible_checks})
    results = Results(context, suite)
    try:
        plan = _SchemaOnly(context, source, suite, history, RowSelection).execute(results)
    except (DqError, ConnectionLost) as error:
        return results.failed(error)
    for key in plan.comparisons:
        results.add(plan.checks[key], Evidenced(Finding(True, note="it was not compared")), [])
    results.update(row_count=None)
    return results.built()


class _Withheld(BaseException):
    """The query was only shown. It is no error, so nothing that handles those may swallow it."""


class Withholding(QueryLog):
    """It stands between a snapshot and its server, and lists each query in place of sending it."""

    def __init__(self, db: Snapshot, titles: Mapping[str, str]) -> None:
        super().__init__(titles)
        self._db = db
        self.queries: list[ExplainedQuery] = []
        self._answered: set[str] = set()

    def probe(self, query: str, send: Callable[[str], object]) -> None:
        # Even under LIMIT 0, MariaDB runs a subquery whose value it would look up in an index.
        self._db.estimate(query)

    @contextmanager
    def running(
        self, query: Query, served: Served, send: Callable[[], AbstractContextManager[T]]
    ) -> Iterator[Any]:
        """A query that the server refuses raises the error that it would in a run."""
        db, hints = self._db, hints_of(query)
        sql = db.as_typed(query) if isinstance(query, sa.ClauseElement) else str(query)
        with self.timing(served):
            estimate = _LOOKUP if hints.is_lookup else db.estimate(sql)
        if not hints.is_trial:
            titles = [self._titles[check] for check in served]
            is_later = not self._answered.isdisjoint(served)
            self.queries.append(ExplainedQuery(_shown(query, sql), titles, estimate, is_later))
            self._answered.update(served)
        if hints.is_lookup:
            with send() as rows:
                yield rows
        elif hints.typical is None:
            raise _Withheld
        else:
            yield hints.typical


@dataclass
class _DryRun(SnapshotExecutor):
    def judge_server(self, db: Snapshot) -> None:
        """No row is read, so none can be out of date."""

    def query_log(self, db: Snapshot, titles: dict[str, str]) -> QueryLog:
        self.log = Withholding(db, titles)
        return self.log

    def served(self, scope: Scope, rule: Measuring) -> Measuring:
        """It passes, however far it got, so that no evidence is sought."""
        served, answer = super().served(scope, rule), None
        try:
            while True:
                answer = yield served.send(answer)  # type: ignore[arg-type]
        except (StopIteration, _Withheld):
            pass
        except Exception as error:
            # A made-up answer need not be of the type that the rule expects.
            if not answer or isinstance(error, DqError | ConnectionLost):
                raise
        return Finding(True)

    def side_by_side(
        self, db: Snapshot, connections: int, read: Callable[[Snapshot, int, int], T]
    ) -> tuple[list[T], str | None]:
        among = connections if db.guard else 1
        return [read(db, number, among) for number in range(among)], None

    def notes(self, rows: RowSelection, counts: Counts) -> Iterator[str]:
        return rows.forecast()


class _SchemaOnly(_DryRun):
    def served(self, scope: Scope, rule: Measuring) -> Measuring:
        is_of_schema = scope.gx.kind and not scope.gx.kind.reads_values
        return (SnapshotExecutor if is_of_schema else _DryRun).served(self, scope, rule)


def _shown(query: Query, sql: str) -> str:
    """Remembered keys are many, and their column may have been marked as sensitive since."""
    for part in iterate(query) if isinstance(query, sa.ClauseElement) else ():
        if isinstance(part, KeyList):
            sql = sql.replace(f"IN {part.name}", f"IN (/* {counted(part.size, 'key')} */)")
    return "\n".join(line.removesuffix(" ") for line in sql.split("\n"))
