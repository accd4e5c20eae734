"""Runs a `same_as` check, on a snapshot of its own in each of the two sources."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from dq.checks.base.arguments import Arguments
from dq.checks.base.finding import Finding
from dq.checks.base.identity import Wanted
from dq.checks.base.scope import users_condition
from dq.checks.base.sentences import statement
from dq.checks.same_as import KIND, options_of
from dq.compare import Operand, Request, compared
from dq.db.errors import ConnectionLost, LoginRefused, loss_as_error
from dq.engine.context import Context
from dq.engine.differences import Differences
from dq.engine.evidence import Evidenced
from dq.engine.results import Results
from dq.model.errors import DqError, FileError
from dq.model.marks import bare_name
from dq.model.names import SuiteId, named_copy
from dq.model.row_ids import KnownRows
from dq.privacy.redacted import RedactedResult, RedactedRows
from dq.project.sources import Source
from dq.project.suites import Check, Suite

T = TypeVar("T")
Write = Callable[[RedactedRows], T]


@dataclass(frozen=True)
class ComparisonExecutor:
    context: Context
    suite: Suite
    check: Check
    known: KnownRows

    def execute(
        self,
        results: Results,
        passes: Callable[[int, int], bool],
        write: Write[object] | None = None,
    ) -> None:
        """`passes` takes the numbers of bad rows and of all rows. A fault ends only this check."""
        check, started = self.check, time.monotonic()
        try:
            with self._differences(results.note_refusal_of_copy) as differences:
                found = differences.judged(passes)
                if write:
                    write(differences.export(Wanted()))
        except (DqError, ConnectionLost) as error:
            if isinstance(error, ConnectionLost):
                results.update(retryable=True)
            # Without the driver's words, which may quote a cell of either table.
            results.add(check, DqError(str(error)), [])
            return
        if check.allow_empty:
            found = replace(found, finding=replace(found.finding, saw_nothing=None))
        results.add(check, found, statement(KIND.sentence, check.arguments))
        results.add_time((check.id,), round((time.monotonic() - started) * 1000))
        results.count_restarts(differences.comparison.restarts)

    def bad_rows(self, wanted: Wanted, write: Write[T]) -> T:
        with loss_as_error(), self._differences(lambda source, cause: None) as differences:
            return write(differences.export(wanted))

    @contextmanager
    def _differences(self, on_refusal: Callable[[str, str], None]) -> Iterator[Differences]:
        suite, check = self.suite, self.check
        other, table = named_copy(check.expectation, check.arguments) or ("", "")
        where, to_where = (suite.where, check.where), check.arguments.get("to_where")
        original = replace(self._place(suite.id.source, suite.table, where), suite=suite)
        try:
            copy = self._place(other, table, (to_where,) if to_where else where)
        except LoginRefused as earlier:
            raise DqError(f"{other}.{table}: {earlier}") from None
        request = Request(original, copy, options_of(check.arguments), self.context.privacy)
        try:
            with compared(request) as comparison:
                yield Differences(comparison, self.known)
        except LoginRefused as refusal:
            self.context.note_refusal(refusal.source, refusal.cause)
            on_refusal(refusal.source, refusal.cause)
            raise

    def _place(self, name: str, table: str, where: Sequence[str | None]) -> Operand:
        source = self.context.source(name)
        conditions = [condition for each in where for condition in users_condition(each)]
        suite = _suite_of(self.context, source, table)
        return Operand(source, table, self.context.finder(name).named, suite, conditions)


def diff(
    context: Context,
    original: str,
    arguments: Arguments,
    where: str | None = None,
    write: Write[object] | None = None,
    allow_empty: bool = False,
) -> RedactedResult:
    """Compares two tables, which need no suite."""
    options_of(arguments)
    check = replace(_check_of(arguments), where=where, allow_empty=allow_empty)
    suite, results = _started(context, original, check)
    ComparisonExecutor(context, suite, check, KnownRows()).execute(
        results, lambda bad, _: not bad, write
    )
    result = results.built().result
    return replace(result, row_count=result.checks[0].row_count)


def on_one_side(context: Context, original: str, arguments: Arguments, note: str) -> RedactedResult:
    _, results = _started(context, original, check := _check_of(arguments))
    results.add(check, Evidenced(Finding(False, note=note)), [])
    return results.built().result


def _check_of(arguments: Arguments) -> Check:
    return Check(kind=KIND, arguments=arguments, name=f"same as {arguments['to']}")


def _started(context: Context, original: str, check: Check) -> tuple[Suite, Results]:
    source, _, table = original.partition(".")
    own = _suite_of(context, context.project.source(source), table)
    suite = replace(own, id=SuiteId(source, table), where=None, checks=[check])
    results = Results(context, suite)
    results.start([check])
    return suite, results


def _suite_of(context: Context, source: Source, table: str) -> Suite:
    """It says how to read a file. A table's broken suite still hides what it may mark."""
    try:
        for suite in context.finder(source.name).of_table(table, bare_name):
            return replace(suite, table=table)
    except FileError:
        if source.path:
            raise
    return Suite.blank(source.name, table)
