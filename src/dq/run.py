"""Checks a table, and publishes what was found."""

import logging

from dq.errors import DqError
from dq.project import Project, SuiteFile
from dq.results import Run, TableResult
from dq.settings import Settings
from dq.sources import Source
from dq.suite import read_suite


def check_table(settings: Settings, source: Source, suite_file: SuiteFile, run: Run) -> TableResult:
    """Bad data, a broken suite and a dead database are all results, not exceptions."""
    try:
        suite = read_suite(suite_file, run.date)
    except DqError as error:
        return TableResult.unchecked(suite_file.id, run, str(error))
    # Under Airflow's logging, importing GX would write some 200 lines.
    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    from dq.engine.checkpoint import check_suite

    return check_suite(source, suite, run, settings.root / "plugins")


def publish(settings: Settings, *results: TableResult) -> list[TableResult]:
    """Records the results and brings the sites up to date. Returns the results as recorded."""
    from dq.history import History
    from dq.report import update_sites

    with History.open(settings) as history:
        recorded = history.record(results)
        suites = [suite.id for suite in Project.read(settings.root).suites]
        with history.locked():
            update_sites(settings, history, suites)
    return recorded
