"""A run of many tables. It keeps each result as it comes, and tells of any not reached."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from itertools import groupby
from typing import NamedTuple

from dq.db import connection_limit
from dq.db.connecting import keeping_connections
from dq.db.errors import ConnectionLost, LoginRefused
from dq.model import progress
from dq.model.errors import DqError
from dq.model.stopping import raise_if_stopped
from dq.model.wording import listed
from dq.privacy.policy import RulesColumns
from dq.privacy.redacted import Checked, RunResult, unchecked
from dq.project.folder import SuiteFile, compared_with
from dq.project.idle_rules import idle_rules
from dq.project.suites import Suite
from dq.recorder import Collector, ForkedRecorder, Recorder
from dq.runner import Runner
from dq.workers import CAN_FORK, Workers

_STOPPED = "the run was stopped before this table was checked"
_LOST = "the process that checked it has died, of a crash or for lack of memory"
# All wait for the process that imports GX, and the one that records must keep up with all.
_NICENESS = 5
_SECONDS_TO_START, _SECONDS_IF_QUICK = 0.3, 0.03


class _Job(NamedTuple):
    place: int
    refusals: dict[str, str]
    """Those that any worker has met."""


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
    at_once = may_fork and CAN_FORK and len(suites) > 1
    recorder = (ForkedRecorder if at_once else Recorder)(runner) if record else Collector()
    checking = _Checking(runner, suites, recorder)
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
    finally:
        recorder.close()


class _Checking:
    def __init__(self, runner: Runner, suites: Sequence[SuiteFile | Suite], recorder: Collector):
        self._runner, self._suites, self._recorder = runner, suites, recorder
        self._results = recorder.results

    def in_turn(self, places: Iterable[int]) -> None:
        with keeping_connections():
            for place in places:
                self._keep_up()
                with progress.within(self._named([place])):
                    self._recorder.add(place, self._runner.check(self._suites[place]))

    def at_once(self, places: list[int], source: str) -> None:
        runner, suites, waiting = self._runner, self._suites, deque(places)
        most, privacy = _tables_at_once(runner, source), runner.privacy

        def check(job: _Job) -> tuple[Checked, RulesColumns]:
            runner.refusals |= job.refusals
            return runner.check(suites[job.place]), privacy.rules_columns

        def lost(job: _Job) -> tuple[Checked, RulesColumns]:
            return Checked(unchecked(suites[job.place].id, runner.run, _LOST)), {}

        started = time.monotonic()

        def worth(given: int) -> int:
            """While tables end quickly, Python is the limit, and not their server."""
            is_quick = time.monotonic() - started < _SECONDS_TO_START + given * _SECONDS_IF_QUICK
            return min(most, len(os.sched_getaffinity(0))) if is_quick else most

        with closing(Workers(check, lost, _as_worker)) as workers:
            while waiting or workers.busy:
                while waiting and len(workers.busy) < worth(len(places) - len(waiting)):
                    workers.give(_Job(waiting.popleft(), runner.refusals))
                self._keep_up()
                progress.tell(self._named([job.place for job in workers.busy]))
                for job, (checked, learned) in workers.done(_SECONDS_TO_START):
                    self._recorder.add(job.place, checked)
                    runner.refusals |= checked.result.refusals
                    privacy.rules_columns |= learned
                    privacy.add(checked.marks)

    def _keep_up(self) -> None:
        raise_if_stopped()
        self._recorder.keep_up(len(self._suites) - len(self._results))

    def stopped(self, problems: Iterable[DqError]) -> RunResult:
        for place, suite in enumerate(self._suites):
            if place not in self._results:
                self._recorder.add(place, Checked(unchecked(suite.id, self._runner.run, _STOPPED)))
        return self._published(self._errors(problems), [])

    def finished(self, problems: Iterable[DqError]) -> RunResult:
        runner, results = self._runner, list(self._results.values())
        left_out = {suite.id for suite in runner.project.suites} - {each.id for each in results}
        whole = {each.source for each in results} - {suite.source for suite in left_out}
        surveyed = sorted(whole) if self._recorder.records else []
        news = [each for name in surveyed for each in runner.survey(name, results)]
        return self._published(self._errors(problems), news)

    def _errors(self, problems: Iterable[DqError]) -> list[str]:
        runner = self._runner
        idle = idle_rules(runner.project, runner.finder, list(self._results.values()))
        return list(map(str, (*problems, *idle)))

    def _published(self, errors: list[str], news: list[str]) -> RunResult:
        progress.tell("publishing the report")
        failure = self._recorder.publish()
        tables = self._runner.redacted_anew(self._results[at] for at in sorted(self._results))
        if failure:
            return RunResult(tables, [*errors, failure], unpublished=failure)
        return RunResult(tables, errors, recorded=self._recorder.records, news=news)

    def _named(self, places: Sequence[int]) -> str:
        names = listed([str(self._suites[place].id) for place in places])
        return f"{names} ({len(self._results) + 1} of {len(self._suites)})"


@contextmanager
def _as_worker() -> Iterator[None]:
    os.nice(_NICENESS)
    with keeping_connections():
        yield


def _prepare(runner: Runner, suites: Sequence[SuiteFile | Suite]) -> None:
    """What each worker would otherwise do. Another process parses while this one imports GX."""

    def parse(_: None) -> list[Suite]:
        parsed = []
        for each in suites:
            with suppress(DqError):  # Its table's result will tell.
                parsed.append(runner.suite(each))
        return parsed

    with closing(Workers[None, list[Suite]](parse, lambda _: [], _as_worker)) as parser:
        parser.give(None)
        import_module("dq.engine.gx.checkpoint")
        ((_, parsed),) = parser.done(None)
    for suite in parsed:
        runner.finder(suite.id.source).read[suite.path] = suite


def _tables_at_once(runner: Runner, name: str) -> int:
    """It also tries each login once, as several refusals at a time might lock the account."""
    project, limits = runner.project, {}
    source = project.source(name)
    copies = list(map(project.source, compared_with(project.root, source, project.sources)))
    for each in sorted({each.name for each in (source, *copies)}):
        try:
            limits[each] = connection_limit(runner.source(each))
        except LoginRefused as refusal:
            runner.note_refusal(each, str(refusal))
        except (DqError, ConnectionLost):
            continue  # Each table says so itself.
    # Its copies may be read by the same login, and a worker keeps two connections to each.
    needed = source.readers + 1 + 2 * len(copies)
    room = [limit // needed for limit in limits.values() if limit]
    allowed = [copy.max_parallel_checks for copy in copies]
    return max(min([source.max_parallel_checks // source.readers, *allowed, *room]), 1)
