"""Checks a table, and publishes what was found."""

from collections.abc import Mapping

from dq.model.baseline import Baseline
from dq.model.errors import DqError
from dq.model.results import Run, TableResult, now, on_day
from dq.project.folder import PLUGINS, Project, SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.project.suites import Suite, read_suite


def check_table(settings: Settings, source: Source, suite_file: SuiteFile, run: Run) -> TableResult:
    """Bad data, a broken suite and a dead database are all results, not exceptions."""
    from dq.engine.gx.checkpoint import run_checkpoint
    from dq.engine.kinds import KINDS

    def check() -> TableResult:
        return run_suite(settings, source, read_suite(suite_file, run.date, KINDS), run)

    return run_checkpoint(source, suite_file.id, run, check, settings.root / PLUGINS)


def run_suite(
    settings: Settings, source: Source, suite: Suite, run: Run, stand_in: str | None = None
) -> TableResult:
    """Runs no action. A `stand_in` is checked as if it were the suite's table."""
    from dq.engine.table import check_suite

    baselines = _baselines(settings, suite, run)
    return check_suite(source, suite, run, settings.root / PLUGINS, baselines, stand_in)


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
