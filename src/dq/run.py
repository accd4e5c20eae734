"""Checks tables, and publishes what was found."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, TypeVar

from dq.model.errors import DqError
from dq.model.past import GROWTH, UNGROUPED, Past
from dq.model.results import CheckResult, Run, RunResult, TableResult, now, on_day
from dq.model.rows import Memory, RowId
from dq.project.accepted import read_accepted
from dq.project.folder import PLUGINS, Project, SuiteFile
from dq.project.sensitive import sensitive_in
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.project.suites import Check, Suite, read_suite
from dq.project.surroundings import Surroundings

if TYPE_CHECKING:
    from dq.db.preview import Preview
    from dq.db.snapshot import Snapshot
    from dq.history import History

T = TypeVar("T")


def check_tables(
    settings: Settings,
    suites: Iterable[SuiteFile | Suite],
    open_source: Callable[[str], Source],
    run: Run,
    *,
    problems: Iterable[DqError],
    record: bool,
) -> RunResult:
    """`problems` are the project's own, which may have kept a suite out of `suites`."""
    results, errors = [], [str(problem) for problem in problems]
    refusals: dict[str, str] = {}
    opened: dict[str, Source] = {}
    around = _surroundings(settings, run)
    for suite in suites:
        try:
            source = opened[suite.id.source] = open_source(suite.id.source)
        except DqError as error:
            results.append(TableResult.unchecked(suite.id, run, str(error)))
            continue
        results.append(check_table(settings, source, suite, run, refusals, open_source, around))
        refusals |= results[-1].refusals
    project = around.project
    errors += map(str, project.idle_rules(results))
    if record:
        from dq.coverage import survey

        unchecked = {suite.id for suite in project.suites} - {result.id for result in results}
        whole = sorted(opened.keys() - {suite.source for suite in unchecked})
        news = [each for name in whole for each in survey(settings, opened[name], results)]
        try:
            return RunResult(publish(settings, *results), errors, recorded=True, news=news)
        except DqError as error:
            errors.append(str(error))
    return RunResult([result.without_rows() for result in results], errors)


def check_table(
    settings: Settings,
    source: Source,
    suite: SuiteFile | Suite,
    run: Run,
    refusals: Mapping[str, str] = MappingProxyType({}),
    open_source: Callable[[str], Source] | None = None,
    around: Surroundings | None = None,
) -> TableResult:
    """Bad data, a broken suite and a dead database are all results, not exceptions.

    `refusals` says by source why it refused the login in this run. That is not tried again,
    because servers lock an account that keeps failing. `open_source` gives the sources that the
    table is compared with, by default as sources.yml has them.
    """
    from dq.engine.gx.checkpoint import run_checkpoint
    from dq.engine.kinds import KINDS
    from dq.engine.results import blank_result

    def read() -> Suite:
        return suite if isinstance(suite, Suite) else read_suite(suite, run.date, KINDS)

    if refusal := refusals.get(source.name):
        with suppress(DqError):
            return replace(blank_result(read(), run), error=refusal, login_refused=True)

    def check() -> TableResult:
        return run_suite(settings, source, read(), run, None, open_source, refusals, around)

    return run_checkpoint(source, suite.id, run, check, settings.root / PLUGINS)


def run_suite(
    settings: Settings,
    source: Source,
    suite: Suite,
    run: Run,
    preview_of: "Callable[[Snapshot], Preview] | None" = None,
    open_source: Callable[[str], Source] | None = None,
    refusals: Mapping[str, str] = MappingProxyType({}),
    around: Surroundings | None = None,
) -> TableResult:
    """Runs no action. With `preview_of`, it is the audit of a load."""
    from dq.diffing import Differ
    from dq.engine.results import NOT_COMPARED
    from dq.engine.table import check_suite

    around = around or _surroundings(settings, run)
    neighbour = around.finder(source.name).named
    pasts = _pasts(settings, suite, run)
    suite = with_what_is_known(settings, around, suite, run)
    plugins = settings.root / PLUGINS
    result = check_suite(source, suite, run, plugins, pasts, preview_of, neighbour)
    if any(check.error == NOT_COMPARED for check in result.checks):
        project = around.project
        differ = Differ(project, open_source or project.source, run, refusals, around)
        result = differ.added_to(result, suite)
    return suite.sensitive_in_source.hide(result)


def with_what_is_known(settings: Settings, around: Surroundings, suite: Suite, run: Run) -> Suite:
    """The suite, with its source's marks, its last result and its bad rows."""
    sensitive = around.sensitive(suite.id.source).adding(suite.table, suite.sensitive)
    # Before the bad rows: those of a later run would still do, and those of an earlier one not.
    if suite.incremental or any(check.every for check in suite.checks):
        suite = replace(suite, last=_last(settings, suite))
    return replace(suite, sensitive_in_source=sensitive, memories=memories(settings, suite, run))


def _surroundings(settings: Settings, run: Run) -> Surroundings:
    from dq.engine.kinds import KINDS

    return Surroundings(Project.read(settings.root), run.date, KINDS)


def accepted_memories(root: Path, suite: Suite, run: Run) -> dict[str, Memory]:
    accepted: dict[str, dict[RowId, dt.datetime]] = defaultdict(dict)
    for each in read_accepted(root, suite.id):
        accepted[each.check][each.row] = each.at
    titles = Counter({check.id: check.title for check in suite.checks}.values())
    return {
        check.id: Memory(
            suite.id.name,
            day=run.date if suite.is_dated(check) else None,
            table=suite.table if suite.table in suite.dates_in else None,
            accepted=accepted[check.title] if titles[check.title] == 1 else {},
        )
        for check in suite.checks
    }


def memories(settings: Settings, suite: Suite, run: Run) -> dict[str, Memory]:
    """By each check's id. With no history to ask, the accepted rows are all that is known."""
    from dq.history.rows import RowHistory

    known = accepted_memories(settings.root, suite, run)
    recalled = _recalled(settings, lambda h: RowHistory(h.connection, suite.id).recall(known))
    return recalled or known


def _last(settings: Settings, suite: Suite) -> TableResult | None:
    return _recalled(
        settings, lambda history: history.last_checked(suite.id, or_refused_load=False)
    )


def last_comparisons(settings: Settings, suite: Suite) -> list[CheckResult]:
    """A load runs none, and must not pass for their mending."""
    wanted = {check.id for check in suite.checks if check.compares}
    last = _last(settings, suite) if wanted else None
    return [last.carry(check) for check in last.checks if check.id in wanted] if last else []


def _recalled(settings: Settings, ask: "Callable[[History], T]") -> T | None:
    """None with no history to ask. Recording the result will tell of one that is down."""
    from dq.history import History, database

    with suppress(DqError):
        if database.may_exist(settings.history_url.get_secret_value()):
            with History.open(settings) as history:
                return ask(history)
    return None


def _pasts(settings: Settings, suite: Suite, run: Run) -> Mapping[str, Past | DqError]:
    asking = [check for check in suite.checks if check.learns or check.by]
    if not asking:
        return {}
    from dq.history import History
    from dq.history.groups import GroupHistory
    from dq.history.readings import ReadingHistory

    at = on_day(run.date, now())

    def past(history: History, check: Check) -> Past:
        groups = GroupHistory(history.connection, suite.id)
        if check.by:
            lately = groups.lately(check.id, run.date if suite.dates_in else now().date())
            return Past(
                at, groups=groups.pasts(check.id, at) if check.learns else {}, lately=lately
            )
        if check.expectation == GROWTH:
            return groups.pasts(check.id, at).get(UNGROUPED, Past(at))
        return Past(at, ReadingHistory(history.connection, suite.id).past(check.id, run, at))

    try:
        with History.open(settings) as history:
            return {check.id: past(history, check) for check in asking}
    except DqError as error:
        return {check.id: error for check in asking}


@contextmanager
def publishing_faults(settings: Settings, record: bool = True) -> Iterator[None]:
    """Puts the project's faults on the front page, even if they keep all from being checked."""
    try:
        yield
    except DqError:
        if record and settings.root.is_dir():
            # The first fault is the one to tell.
            with suppress(DqError):
                publish(settings)
        raise


def publish(
    settings: Settings, *results: TableResult, more_to_come: bool = False
) -> list[TableResult]:
    """Records the results and brings the sites up to date. Returns the results as recorded.

    With `more_to_come`, the front page may be left to a later call, which must follow.
    """
    from dq.history import History
    from dq.history.erasing import erase
    from dq.report.publishing import update_sites
    from dq.report.sites import LocalSite

    with History.open(settings) as history:
        project = Project.read(settings.root)
        sources = {*project.sources, *(result.source for result in results)}
        sensitive = {source: sensitive_in(settings.root, source) for source in sources}
        # A column may have been marked while its table was being checked.
        recorded = history.record([sensitive[each.source].hide(each) for each in results])
        certain = {source: marked.certain for source, marked in sensitive.items()}
        for source, marked in certain.items():
            checked = [each for each in results if each.source == source and each.checks]
            stored = (origin for each in checked for origin in each.behind_marked_views or ())
            erase(history, source, marked.with_stored(stored), are_all=bool(checked))
        with history.locked():
            try:
                update_sites(settings, history, project, more_to_come)
            finally:
                LocalSite(settings.site_dir).clear_copies(certain, in_use=settings.uses_local_site)
    return recorded
