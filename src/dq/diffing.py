"""Compares tables across sources, for `same_as` and `dq diff`."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from dq.compare import Place, Request, compared
from dq.db.errors import ConnectionLost, LoginRefused
from dq.engine.differences import Differences
from dq.engine.identity import Wanted
from dq.engine.kinds import KINDS
from dq.engine.kinds.arguments import Arguments
from dq.engine.kinds.same_as import options_of
from dq.engine.kinds.sentences import statement
from dq.engine.results import NOT_COMPARED, blank_result, result_of, snoozed
from dq.engine.scope import users_condition
from dq.model.errors import DqError, FileError
from dq.model.marks import bare_name
from dq.model.names import SAME_AS, SuiteId, named_copy
from dq.model.results import CheckResult, QueryTimes, Run, Status, TableResult
from dq.privacy.redacted import RedactedResult, RedactedRows
from dq.privacy.redaction import redact
from dq.project.sources import Source
from dq.project.suites import Check, Suite
from dq.report.export import write_rows
from dq.surroundings import Surroundings

T = TypeVar("T")


@dataclass(frozen=True)
class Differ:
    around: Surroundings
    open_source: Callable[[str], Source]
    run: Run
    refusals: Mapping[str, str] = field(default_factory=dict)
    """By source, why it refused the login earlier in the run."""

    def added_to(self, result: RedactedResult, suite: Suite) -> RedactedResult:
        """The result of the suite's other checks, with its comparisons."""
        from dq.engine.gx.catalogue import build

        waiting = {check.id for check in result.checks if check.error == NOT_COMPARED}
        for check in suite.settled(result.columns).checks:
            if check.id in waiting:
                passes = build(check, self.around.project.plugins).passes_rows
                result = self._with(result, suite, check, passes)
        return result

    def diff(
        self, original: str, arguments: Arguments, where: str | None, output: Path | None
    ) -> RedactedResult:
        """It does without GX, which takes longer to import than a million rows to compare."""
        source, _, table = original.partition(".")
        if not table:
            raise DqError(f"write the table as source.table, and not as {original!r}")
        options_of(arguments)
        name = f"same as {arguments['to']}"
        check = Check(expectation=SAME_AS, arguments=arguments, name=name, where=where)
        own = self._suite_of(self.around.project.source(source), table)
        suite = replace(own, id=SuiteId(source, table), where=None, checks=[check])
        blank = replace(blank_result(suite, self.run), error=None)
        result = self._with(blank, suite, check, lambda bad, _: not bad, output)
        return replace(result, row_count=result.checks[0].row_count).without_rows()

    def bad_rows(
        self, suite: Suite, check: Check, wanted: Wanted, write: Callable[[RedactedRows], T]
    ) -> T:
        try:
            with self._differences(suite, check) as found:
                return write(found.export(wanted))
        except ConnectionLost as error:
            raise DqError(str(error)) from None

    def _with(
        self,
        result: TableResult,
        suite: Suite,
        check: Check,
        passes: Callable[[int, int], bool],
        output: Path | None = None,
    ) -> RedactedResult:
        result, privacy = self._judged(result, suite, check, passes, output), self.around.privacy
        return redact(replace(result, marks=[*privacy.found]), privacy.policy_of_result(result))

    def _judged(
        self,
        result: TableResult,
        suite: Suite,
        check: Check,
        passes: Callable[[int, int], bool],
        output: Path | None,
    ) -> TableResult:
        started = time.monotonic()
        other, table = named_copy(check.expectation, check.arguments) or ("", "")
        if refusal := self.refusals.get(other) or result.refusals.get(other):
            return _failed(result, suite, check, DqError(f"{other}.{table}: {refusal}"))
        try:
            with self._differences(suite, check) as found:
                finding, counts = found.judged(passes)
                if output:
                    write_rows(output, found.export(Wanted()).without_blanks())
        except (DqError, ConnectionLost) as error:
            if isinstance(error, LoginRefused):
                result = replace(result, refused_by_copies=result.refusals | {other: error.cause})
            return _failed(result, suite, check, error)
        if check.allow_empty:
            finding.saw_nothing = None
        checked = replace(
            snoozed(result_of(suite, check, finding), check.snooze, gates_load=False),
            statement=statement(KINDS[SAME_AS].sentence, check.arguments),
            **counts._asdict(),
        )
        remembered = {check.id: finding.remembered} if finding.remembered else {}
        result, seconds = _adding(result, checked), time.monotonic() - started
        place = [each.id for each in result.checks].index(check.id)
        return replace(
            result,
            queries=[*result.queries, QueryTimes([place], [round(seconds * 1000)])],
            bad_rows=(result.bad_rows or {}) | remembered,
            restarts=result.restarts + found.comparison.restarts,
            seconds=round(result.seconds + seconds, 3),
        )

    @contextmanager
    def _differences(self, suite: Suite, check: Check) -> Iterator[Differences]:
        other, table = named_copy(check.expectation, check.arguments) or ("", "")
        where, to_where = (suite.where, check.where), check.arguments.get("to_where")
        original = self._place(suite.id.source, suite.table, where)
        copy = self._place(other, table, (to_where,) if to_where else where)
        options = options_of(check.arguments)
        request = Request(replace(original, suite=suite), copy, options, self.around.privacy)
        with compared(request) as comparison:
            yield Differences(comparison, suite.memory_of(check))

    def _place(self, name: str, table: str, where: Sequence[str | None]) -> Place:
        source = self.open_source(name)
        conditions = [condition for each in where for condition in users_condition(each)]
        suite = self._suite_of(source, table)
        return Place(source, table, self.around.finder(name).named, suite, conditions)

    def _suite_of(self, source: Source, table: str) -> Suite:
        """It says how to read a file. A table's broken suite still hides what it may mark."""
        try:
            for suite in self.around.finder(source.name).of_table(table, bare_name):
                return replace(suite, table=table)
        except FileError:
            if source.path:
                raise
        return Suite.blank(source.name, table)


def _adding(result: TableResult, check: CheckResult) -> TableResult:
    """In the place that is kept for it."""
    checks = [
        replace(check, fingerprint=each.fingerprint) if each.id == check.id else each
        for each in result.checks
    ] or [check]
    return replace(result, checks=checks, status=Status.worst(each.status for each in checks))


def _failed(result: TableResult, suite: Suite, check: Check, error: Exception) -> TableResult:
    """The copy's fault spares the other checks. Bad data is given no second try."""
    is_lost = isinstance(error, ConnectionLost)
    failed = result_of(suite, check, error if isinstance(error, DqError) else DqError(str(error)))
    # The driver's words may quote a cell of either table.
    result = _adding(result, replace(failed, error_detail=None))
    return replace(result, retryable=(result.retryable or is_lost) and not result.has_bad_data)
