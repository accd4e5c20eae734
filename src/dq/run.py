"""Checks tables, and publishes what was found."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from dq.model.baseline import Baseline
from dq.model.errors import DqError
from dq.model.results import Run, RunResult, TableResult, now, on_day
from dq.project.folder import PLUGINS, Project, SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.project.suites import Suite, read_suite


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
    refused: dict[str, TableResult] = {}
    for suite in suites:
        try:
            source = open_source(suite.id.source)
        except DqError as error:
            results.append(TableResult.unchecked(suite.id, run, str(error)))
            continue
        results.append(check_table(settings, source, suite, run, refused.get(source.name)))
        if results[-1].login_refused:
            refused[source.name] = results[-1]
    if record and results:
        try:
            return RunResult(publish(settings, *results), errors, recorded=True)
        except DqError as error:
            errors.append(str(error))
    return RunResult(results, errors)


def check_table(
    settings: Settings,
    source: Source,
    suite: SuiteFile | Suite,
    run: Run,
    refused: TableResult | None = None,
) -> TableResult:
    """Bad data, a broken suite and a dead database are all results, not exceptions.

    `refused` is this run's result in which the source refused the login. That is not tried again,
    because servers lock an account that keeps failing.
    """
    from dq.engine.gx.checkpoint import run_checkpoint
    from dq.engine.kinds import KINDS
    from dq.engine.table import blank_result

    def read() -> Suite:
        return suite if isinstance(suite, Suite) else read_suite(suite, run.date, KINDS)

    if refused:
        with suppress(DqError):
            return replace(blank_result(read(), run), error=refused.error, login_refused=True)

    def check() -> TableResult:
        return run_suite(settings, source, read(), run)

    return run_checkpoint(source, suite.id, run, check, settings.root / PLUGINS)


def run_suite(
    settings: Settings, source: Source, suite: Suite, run: Run, stand_in: str | None = None
) -> TableResult:
    """Runs no action. A `stand_in` is checked as if it were the suite's table."""
    from dq.engine.kinds import KINDS
    from dq.engine.table import check_suite

    def neighbour(name: str) -> Suite | None:
        for file in Project.read(settings.root).suites:
            if file.source == source.name and file.name.casefold() == name.casefold():
                return read_suite(file, run.date, KINDS)
        return None

    baselines = _baselines(settings, suite, run)
    return check_suite(source, suite, run, settings.root / PLUGINS, baselines, stand_in, neighbour)


def _baselines(settings: Settings, suite: Suite, run: Run) -> Mapping[str, Baseline | DqError]:
    steady = [check.id for check in suite.checks if check.learns]
    if not steady:
        return {}
    from dq.history import History

    at = on_day(run.date, now())
    try:
        with History.open(settings) as history:
            return {key: Baseline.of(history.readings(suite.id, key, run), at) for key in steady}
    except DqError as error:
        return dict.fromkeys(steady, error)


def publish(settings: Settings, *results: TableResult) -> list[TableResult]:
    """Records the results and brings the sites up to date. Returns the results as recorded."""
    from dq.history import History
    from dq.report.publishing import update_sites

    with History.open(settings) as history:
        recorded = history.record(results)
        suites = [suite.id for suite in Project.read(settings.root).suites]
        with history.locked():
            update_sites(settings, history, suites)
    return recorded
