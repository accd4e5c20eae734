"""A run of many tables. It keeps each result as it comes, and tells of any not reached."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import groupby

from dq.checks import KINDS
from dq.db import connection_limit
from dq.db.connecting import keeping_connections
from dq.db.errors import ConnectionLost, LoginRefused
from dq.model import progress
from dq.model.errors import DqError
from dq.model.wording import listed
from dq.privacy.policy import RulesColumns
from dq.privacy.redacted import Checked, RedactedResult, RunResult, unchecked
from dq.project.folder import SuiteFile, compared_with
from dq.project.idle_rules import idle_rules
from dq.project.suites import Suite
from dq.report.front import FrontPage
from dq.runner import Runner
from dq.workers import CAN_FORK, Workers

_STOPPED = "the run was stopped before this table was checked"
_LOST = "the process that checked it has died, of a crash or for lack of memory"
# Recording has a fixed cost, as it reads the project's marks anew.
_SECONDS_BETWEEN_RECORDS = 0.5

_Batch = dict[int, Checked]
"""By their places in the run."""
_Recorder = Workers[_Batch, list[RedactedResult]]


class Stopped(KeyboardInterrupt):
    def __init__(self, result: RunResult) -> None:
        super().__init__()
        self.result = result


def check_all(
    runner: Runner,
    suites: Sequence[SuiteFile | Suite],
    problems: Iterable[DqError],
    *,
    record: bool,
    may_fork: bool = False,
) -> RunResult:
    """`problems` are the project's own, which may have kept a suite out of `suites`."""
    checking = _Checking(runner, suites, record)
    at_once = may_fork and CAN_FORK and len(suites) > 1
    try:
        if at_once:
            _prepare(runner, suites)
        for source, places in groupby(range(len(suites)), lambda place: suites[place].id.source):
            if at_once:
                checking.at_once(list(places), source)
            else:
                checking.in_turn(places)
        return checking.finished(problems)
    except KeyboardInterrupt:
        raise Stopped(checking.stopped(problems)) from None


class _Checking:
    def __init__(self, runner: Runner, suites: Sequence[SuiteFile | Suite], record: bool) -> None:
        self._runner, self._suites, self._records = runner, suites, record
        self._results: dict[int, RedactedResult] = {}
        self._unrecorded: dict[int, Checked] = {}
        self._next_record = 0.0

    def in_turn(self, places: Iterable[int]) -> None:
        with keeping_connections():
            for place in places:
                with progress.within(self._named([place])):
                    self._take(place, self._runner.check(self._suites[place]))
                if self._is_due:
                    self._note_stored(self._unrecorded, self._stored(self._unrecorded))

    def at_once(self, places: list[int], source: str) -> None:
        runner, suites, waiting = self._runner, self._suites, deque(places)
        most, privacy = _tables_at_once(runner, source), runner.privacy
        workers = Workers[int, tuple[Checked, RulesColumns]](
            lambda place: (runner.check(suites[place]), privacy.rules_columns),
            lambda place: (Checked(unchecked(suites[place].id, runner.run, _LOST)), {}),
            keeping_connections,
        )
        with self._recorder() as recorder, closing(workers):
            while waiting or workers.busy:
                while waiting and len(workers.busy) < most:
                    workers.give(waiting.popleft())
                progress.tell(self._named(workers.busy))
                self._hand_over(recorder)
                for place, (checked, learned) in workers.done(_SECONDS_BETWEEN_RECORDS):
                    self._take(place, checked)
                    # For the workers of the next source.
                    privacy.rules_columns |= learned
                    privacy.add(checked.marks)

    def stopped(self, problems: Iterable[DqError]) -> RunResult:
        for place, suite in enumerate(self._suites):
            if place not in self._results:
                self._take(place, Checked(unchecked(suite.id, self._runner.run, _STOPPED)))
        return self._published(self._errors(problems), [])

    def finished(self, problems: Iterable[DqError]) -> RunResult:
        runner, results = self._runner, list(self._results.values())
        left_out = {suite.id for suite in runner.project.suites} - {each.id for each in results}
        whole = {each.source for each in results} - {suite.source for suite in left_out}
        surveyed = sorted(whole) if self._records else []
        news = [each for name in surveyed for each in runner.survey(name, results)]
        return self._published(self._errors(problems), news)

    def _errors(self, problems: Iterable[DqError]) -> list[str]:
        idle = idle_rules(self._runner.project, KINDS, list(self._results.values()))
        return list(map(str, (*problems, *idle)))

    def _take(self, place: int, checked: Checked) -> None:
        self._results[place] = checked.result
        if self._records:
            self._unrecorded[place] = checked

    @property
    def _is_due(self) -> bool:
        """The last results are left to `finished`."""
        is_more_to_come = len(self._results) < len(self._suites)
        return bool(self._unrecorded) and is_more_to_come and time.monotonic() >= self._next_record

    @contextmanager
    def _recorder(self) -> Iterator[_Recorder]:
        """In this process, recording would keep the workers waiting for their next tables."""
        with closing(_Recorder(self._stored, lambda _: [], nullcontext)) as recorder:
            try:
                yield recorder
            finally:
                for each in recorder.done(None) if recorder.busy else ():
                    self._note_stored(*each)

    def _hand_over(self, recorder: _Recorder) -> None:
        for each in recorder.done(0):
            self._note_stored(*each)
        if self._is_due and not recorder.busy:
            recorder.give(dict(self._unrecorded))

    def _stored(self, batch: _Batch) -> list[RedactedResult]:
        """What fails now is tried again at the end, and told then."""
        stored: list[RedactedResult] = []
        with suppress(DqError):
            self._runner.record(*batch.values(), front=FrontPage.LATER, stored=stored.extend)
        return stored

    def _note_stored(self, batch: _Batch, stored: list[RedactedResult]) -> None:
        for place, result in list(zip(batch, stored, strict=False)):
            self._results[place] = result
            del self._unrecorded[place]
        self._next_record = time.monotonic() + (_SECONDS_BETWEEN_RECORDS if stored else 60)

    def _published(self, errors: list[str], news: list[str]) -> RunResult:
        result = RunResult([], errors)
        if self._records:
            progress.tell("publishing the report")
            try:
                batch = dict(self._unrecorded)
                self._runner.record(*batch.values(), stored=partial(self._note_stored, batch))
                result = RunResult([], errors, recorded=True, news=news)
            except DqError as error:
                result = RunResult([], [*errors, str(error)], unpublished=str(error))
        return replace(result, tables=[self._results[place] for place in sorted(self._results)])

    def _named(self, places: Sequence[int]) -> str:
        names = listed([str(self._suites[place].id) for place in places])
        return f"{names} ({len(self._results) + 1} of {len(self._suites)})"


def _prepare(runner: Runner, suites: Sequence[SuiteFile | Suite]) -> None:
    """What each worker would otherwise do. Another process parses while this one imports GX."""

    def parse(_: None) -> list[Suite]:
        parsed = []
        for each in suites:
            with suppress(DqError):  # Its table's result will tell.
                parsed.append(runner.suite(each))
        return parsed

    with closing(Workers[None, list[Suite]](parse, lambda _: [], nullcontext)) as parser:
        parser.give(None)
        for module in ("checkpoint", "catalogue"):
            import_module(f"dq.engine.gx.{module}")
        ((_, parsed),) = parser.done(None)
    for suite in parsed:
        runner.finder(suite.id.source).read[suite.path] = suite


def _tables_at_once(runner: Runner, name: str) -> int:
    """It also tries each login once, as several refusals at a time might lock the account."""
    project, limits = runner.project, {}
    source = project.source(name)
    tried = {name, *compared_with(project.root, source, project.sources)}
    for each in sorted(tried):
        try:
            limits[each] = connection_limit(runner.source(each))
        except LoginRefused as refusal:
            runner.note_refusal(each, str(refusal))
        except (DqError, ConnectionLost):
            continue  # Each table says so itself.
    # Its copies may be read by the same login, and a worker keeps two connections to each.
    needed = source.readers + 1 + 2 * len(tried - {name})
    room = [limit // needed for limit in limits.values() if limit]
    return max(min([source.max_parallel_checks // source.readers, *room]), 1)
