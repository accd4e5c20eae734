"""Compares tables across sources, for `same_as` and `dq diff`."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from dq.cause.export import Written, write_rows
from dq.compare import Place, Request, compared
from dq.db.errors import ConnectionLost, LoginRefused
from dq.engine.differences import Differences
from dq.engine.identity import Wanted
from dq.engine.kinds import KINDS
from dq.engine.kinds.arguments import Arguments
from dq.engine.kinds.same_as import options_of
from dq.engine.kinds.sentences import statement
from dq.engine.marks import assert_marks_fit
from dq.engine.results import NOT_COMPARED, blank_result, result_of, snoozed
from dq.engine.scope import users_condition
from dq.model.errors import DqError, FileError
from dq.model.names import SAME_AS, SuiteId, named_copy
from dq.model.results import CheckResult, QueryTimes, Run, Status, TableResult
from dq.model.rows import Memory
from dq.model.sensitive import bare_name
from dq.project.folder import Project
from dq.project.sources import Source
from dq.project.suites import Check, Suite
from dq.project.surroundings import Surroundings


@dataclass(frozen=True)
class Differ:
    project: Project
    open_source: Callable[[str], Source]
    run: Run
    refusals: Mapping[str, str] = field(default_factory=dict)
    """By source, why it refused the login earlier in the run."""
    surroundings: Surroundings | None = None
    """Where the run has read them already."""

    @cached_property
    def _around(self) -> Surroundings:
        return self.surroundings or Surroundings(self.project, self.run.date, KINDS)

    def added_to(self, result: TableResult, suite: Suite) -> TableResult:
        """The result of the suite's other checks, with its comparisons."""
        from dq.engine.gx.catalogue import build

        waiting = {check.id for check in result.checks if check.error == NOT_COMPARED}
        for check in suite.settled(result.columns).checks:
            if check.id in waiting:
                result = self._with(
                    result, suite, check, build(check, self.project.plugins).passes_rows
                )
        return result

    def diff(
        self, original: str, arguments: Arguments, where: str | None, output: Path | None
    ) -> TableResult:
        """It does without GX, which takes longer to import than a million rows to compare."""
        source, _, table = original.partition(".")
        if not table:
            raise DqError(f"write the table as source.table, and not as {original!r}")
        options_of(arguments)
        name = f"same as {arguments['to']}"
        check = Check(expectation=SAME_AS, arguments=arguments, name=name, where=where)
        own = self._suite_of(self.project.source(source), table)
        blank = Suite(id=SuiteId(source, table), path=self.project.root, table=table, checks=[])
        suite = replace(own or blank, id=blank.id, table=table, where=None, checks=[check])
        result = replace(blank_result(suite, self.run), error=None)
        result = self._with(result, suite, check, lambda bad, _: not bad, output)
        return replace(result, row_count=result.checks[0].row_count).without_rows()

    def write_rows(
        self, suite: Suite, check: Check, memory: Memory, wanted: Wanted, path: Path
    ) -> Written:
        try:
            with self._differences(suite, check, memory) as found:
                names, rows, hidden = found.export(wanted)
                return Written(write_rows(path, names, rows), hidden)
        except ConnectionLost as error:
            raise DqError(str(error)) from None

    def _with(
        self,
        result: TableResult,
        suite: Suite,
        check: Check,
        passes: Callable[[int, int], bool],
        output: Path | None = None,
    ) -> TableResult:
        started = time.monotonic()
        other, table = named_copy(check.expectation, check.arguments) or ("", "")
        if refusal := self.refusals.get(other) or result.refusals.get(other):
            return _failed(result, suite, check, DqError(f"{other}.{table}: {refusal}"))
        try:
            with self._differences(suite, check, suite.memory_of(check)) as found:
                finding, counts = found.judged(passes)
                if output:
                    write_rows(output, *found.export(Wanted())[:2])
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
        result = replace(
            result,
            queries=[*result.queries, QueryTimes([place], [round(seconds * 1000)])],
            bad_rows=(result.bad_rows or {}) | remembered,
            restarts=result.restarts + found.comparison.restarts,
            seconds=round(result.seconds + seconds, 3),
        )
        return found.marks.hide(result)

    @contextmanager
    def _differences(self, suite: Suite, check: Check, memory: Memory) -> Iterator[Differences]:
        other, table = named_copy(check.expectation, check.arguments) or ("", "")
        where, to_where = (suite.where, check.where), check.arguments.get("to_where")
        original = self._place(suite.id.source, suite.table, where)
        copy = self._place(other, table, (to_where,) if to_where else where)
        request = Request(replace(original, suite=suite), copy, options_of(check.arguments))
        with compared(request) as comparison:
            for marking, read in zip((suite, copy.suite), comparison.tables, strict=True):
                if marking:
                    assert_marks_fit(marking, read)
            own, theirs = comparison.sensitive
            marks = own.adding(suite.table, suite.sensitive).with_those_of(other, theirs)
            yield Differences(comparison, marks, memory)

    def _place(self, name: str, table: str, where: Sequence[str | None]) -> Place:
        source = self.open_source(name)
        finder = self._around.finder(name)
        conditions = [condition for each in where for condition in users_condition(each)]
        suite, sensitive = self._suite_of(source, table), self._around.sensitive(name)
        return Place(source, table, finder.named, suite, conditions, sensitive)

    def _suite_of(self, source: Source, table: str) -> Suite | None:
        """It says how to read a file. A table's broken suite still hides what it may mark."""
        finder = self._around.finder(source.name)
        try:
            return next(iter(finder.of_table(table, bare_name)), None)
        except FileError:
            if source.path:
                raise
            return None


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
