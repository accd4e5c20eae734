"""One run: its project, its sources, its history and its date."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from dq.bad_rows.listing import Listing, read_bad_rows
from dq.checks import KINDS
from dq.checks.base.arguments import Arguments
from dq.checks.base.identity import Wanted
from dq.checks.base.scope import Expectation
from dq.coverage import survey
from dq.db.errors import ConnectionLost, LoginRefused
from dq.engine.comparison_executor import ComparisonExecutor, diff
from dq.engine.dry_run import check_schema, explain_table
from dq.engine.results import Results
from dq.engine.selection import RowSelection, Selector, selector_of
from dq.engine.snapshot_executor import SnapshotExecutor
from dq.history import HistoryStore
from dq.history.suite_history import SuiteHistory, recall, recall_figures
from dq.model.errors import DqError
from dq.model.explanation import Explanation
from dq.model.results import Run
from dq.privacy.digests import Digests
from dq.privacy.policy import Privacy, Recall
from dq.privacy.redacted import Checked, RedactedResult, RedactedRows, unchecked
from dq.privacy.redaction import redact
from dq.privacy.written import Written
from dq.project.folder import Project, SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.project.suites import Check, Suite
from dq.project.suites.finder import SuiteFinder
from dq.report.front import FrontPage

T = TypeVar("T")


class Runner:
    """It reads the project and prepares the history once, when they are first needed."""

    def __init__(
        self, settings: Settings, run: Run, resolve: Callable[[Source], Source] = lambda s: s
    ) -> None:
        """`resolve` gives a source its address, as by looking up a `conn_id`."""
        self.settings, self.run, self._resolve = settings, run, resolve
        self.history = HistoryStore(settings)
        self._sources: dict[str, Source] = {}
        self._finders: dict[str, SuiteFinder] = {}
        self.refusals: dict[str, str] = {}
        """By source, why it refused the login."""
        self._expectations: dict[object, Expectation] = {}

    def anew(self, run: Run) -> "Runner":
        """Another run on the same sources and history, which reads the files again."""
        other = Runner(self.settings, run, self._resolve)
        other.history, other._sources, other.refusals = self.history, self._sources, self.refusals
        return other

    def in_folder(self, root: Path) -> "Runner":
        """This run, with the files of another folder."""
        settings = self.settings.model_copy(update={"root": root})
        return Runner(settings, self.run, lambda source: self.source(source.name))

    @cached_property
    def project(self) -> Project:
        return Project.read(self.settings.root)

    @cached_property
    def privacy(self) -> Privacy:
        return self._privacy_of(self.project, self.history)

    def source(self, name: str) -> Source:
        if refusal := self.refusals.get(name):
            raise LoginRefused(refusal)
        if name not in self._sources:
            self._sources[name] = self._resolve(self.project.source(name))
        return self._sources[name]

    def use(self, source: Source) -> None:
        """In place of the project's source of its name."""
        self._sources[source.name] = source

    def note_refusal(self, source: str, cause: str) -> None:
        """The login is not tried again, because servers lock an account that keeps failing."""
        self.refusals[source] = cause

    def finder(self, source: str) -> SuiteFinder:
        if source not in self._finders:
            self._finders[source] = SuiteFinder(self.project, source, self.run.date, KINDS)
        return self._finders[source]

    def suite(self, file: SuiteFile | Suite) -> Suite:
        return file if isinstance(file, Suite) else self.finder(file.source).suite(file)

    def expectation(self, check: Check) -> Expectation:
        # GX takes seconds to import, and `dq diff` does without.
        from dq.engine.gx.catalogue import build

        # Many tables have the same checks.
        key = check.expectation, repr(check.arguments), check.severity
        if key not in self._expectations:
            self._expectations[key] = build(check, self.project.plugins)
        return self._expectations[key]

    def check(self, suite: SuiteFile | Suite) -> Checked:
        """In GX's checkpoint, with the source's actions.

        Bad data, a broken suite and a dead database are all results, not exceptions.
        """
        from dq.engine.gx.checkpoint import run_checkpoint

        try:
            source = self.source(suite.id.source)
        except DqError as error:
            with suppress(DqError):
                if isinstance(error, LoginRefused):
                    return Results(self, self.suite(suite)).failed(error)
            return Checked(unchecked(suite.id, self.run, str(error)))
        return run_checkpoint(
            source, suite.id, self.run, lambda: self.judge(self.suite(suite)), self.project.plugins
        )

    def judge(self, suite: Suite) -> Checked:
        """With no action."""
        source = self.source(suite.id.source)
        return self._executed(suite, source, selector_of(suite), self._recall(suite))

    def audit(self, suite: Suite, login: Source, rows: Selector) -> Checked:
        """On the rows that are selected, such as those that a load would leave."""
        known = self._recall(suite)
        if any(known.lacks_faults(c) for c in suite.possible_checks if not c.kind.compares):
            # Such a line was written for the table as it is, and not for what a file may bring.
            checks = [replace(c, every=None) for c in suite.checks if not c.kind.compares]
            as_it_is = self._executed(replace(suite, checks=checks), login, RowSelection, known)
            digests = self.privacy.digests_of(suite.id.source, suite.table)
            known = known.bound_to(as_it_is.remembered.bad_rows, digests)
        return self._executed(suite, login, rows, known)

    def find_faults(self, suite: Suite) -> Checked:
        """On every row. It also tells what is wrong with each bad one."""
        source, known = self.source(suite.id.source), self._recall(suite)
        return self._executed(suite, source, RowSelection, known.wanting_faults())

    def check_schema(self, file: SuiteFile) -> RedactedResult:
        """It reads no row, and calls no action."""
        try:
            return check_schema(self, self.source(file.source), self.suite(file)).result
        except DqError as error:
            return unchecked(file.id, self.run, str(error))

    def explain(self, file: SuiteFile) -> Explanation:
        try:
            source, suite = self.source(file.source), self.suite(file)
            return explain_table(self, source, suite, self._recall(suite))
        except DqError as error:
            return Explanation(file.source, file.name, file.name, errors=[str(error)])

    def bad_rows(
        self, suite: Suite, called: str, wanted: Wanted, write: Callable[[RedactedRows], T]
    ) -> T:
        """Of the check that is so called. `write` is called again if it had to give way."""
        if (check := suite.check_called(called)).kind.compares:
            known = self._recall(suite).rows_of(check)
            return ComparisonExecutor(self, suite, check, known).bad_rows(wanted, write)
        return self.list_bad_rows(suite, called, wanted, lambda found: write(found.export()))

    def list_bad_rows(
        self, suite: Suite, called: str, wanted: Wanted, read: Callable[[Listing], T]
    ) -> T:
        """While their snapshot is open."""
        source, known = self.source(suite.id.source), self._recall(suite)
        known = replace(known, figures=recall_figures(self.history, suite, self.run))
        executor = SnapshotExecutor(self, source, suite, known, RowSelection)
        return read_bad_rows(executor, called, wanted, read)

    def diff(
        self,
        original: str,
        arguments: Arguments,
        where: str | None,
        write: Callable[[RedactedRows], object] | None,
    ) -> RedactedResult:
        """`arguments` are those of a `same_as`. `write` is given all the differences."""
        return diff(self, original, arguments, where, write)

    def survey(self, source: str, results: Sequence[RedactedResult]) -> list[str]:
        """Records a database's coverage after a run of it, and returns the news."""
        return survey(self, self.history, source, results)

    def record(
        self,
        *checked: Checked,
        front: FrontPage = FrontPage.NOW,
        stored: Callable[[list[RedactedResult]], None] = lambda results: None,
    ) -> list[RedactedResult]:
        """Stores the results and brings the sites up to date. Returns the results as recorded.

        Unless `front` is now, a later call must follow.
        `stored` is given the results as soon as the history has them.
        """
        # Reading the pages' templates would add a twentieth to the time of `dq diff`.
        from dq.report.recording import record

        with self.history.open() as history:
            # A column may have been marked while its table was being checked.
            privacy = self._privacy_of(Project.read(self.settings.root), history)
            return record(self.settings, history, privacy, checked, front, stored)

    def redacted_anew(self, results: Iterable[RedactedResult]) -> list[RedactedResult]:
        """A later table, or an edit meanwhile, may have shown a column to be sensitive."""
        privacy = self._privacy_of(Project.read(self.settings.root), self.history)
        privacy.add(self.privacy.found)
        return [redact(result, privacy.policy_of_result(result)) for result in results]

    @contextmanager
    def recording_faults(self) -> Iterator[None]:
        """Puts the project's faults on the front page, even if they keep all from being checked."""
        try:
            yield
        except DqError:
            if self.settings.root.is_dir():
                # The first fault is the one to tell.
                with suppress(DqError):
                    self.record()
            raise

    def _executed(
        self, suite: Suite, login: Source, rows: Selector, known: SuiteHistory
    ) -> Checked:
        known = replace(known, figures=recall_figures(self.history, suite, self.run))
        results = Results(self, suite)
        try:
            plan = SnapshotExecutor(self, login, suite, known, rows).execute(results)
        except (DqError, ConnectionLost) as error:
            return results.failed(error)
        for key, expectation in plan.comparisons.items():
            check = plan.checks[key]
            executor = ComparisonExecutor(self, suite, check, known.rows_of(check))
            executor.execute(results, expectation.passes_rows)
        return results.built()

    def _recall(self, suite: Suite) -> SuiteHistory:
        return recall(self.history, self.privacy, suite, self.run)

    def _privacy_of(self, project: Project, history: Recall) -> Privacy:
        return Privacy(Written(project, KINDS), Digests(self.settings), history)
