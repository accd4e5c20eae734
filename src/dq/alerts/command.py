"""Alerts on a run of `dq check`."""

from collections.abc import Sequence

from dq.alerts.heartbeat import beat
from dq.alerts.observations import Observation, Outcome, of_past_day, of_table
from dq.alerts.sending import Deliver, Faults, is_of_past_day, send_alerts, with_owner
from dq.model.names import SuiteId
from dq.model.results import Status
from dq.privacy.redacted import RedactedResult, RunResult
from dq.project.settings import Settings
from dq.report import addresses, in_airflow
from dq.runner import Runner

SCOPE = "dq check"
"""No DAG can have this id."""


def alert(runner: Runner, run: RunResult, targets: Sequence[str], deliver: Deliver) -> Faults:
    settings = runner.settings
    faults, tables, past = Faults(), run.tables, set()
    pages: dict[SuiteId, str] = {}
    with faults.noted(), runner.history.open() as history:
        tables = [with_owner(history, table) for table in tables]
        past = {table.id for table in tables if is_of_past_day(history, table)}
        for table in tables:
            if recorded := history.last_of_run(table.id, table.run.id, table.run.dag_id):
                pages[table.id] = addresses.result(table.id, recorded.number)

    # A fault in the project may have hidden some suites.
    outcome = Outcome(skipped=set(map(str, past)), is_partial=bool(targets or run.errors))
    for table in tables:
        observe = of_past_day if table.id in past else of_table
        outcome.add(*observe(table, str(table.id), _link(settings, table, pages.get(table.id))))
    command = " ".join([SCOPE, *sorted(targets)])
    status = Status.ERROR if run.errors else Status.PASS
    outcome.add(
        Observation(subject=command, title=command, status=status, detail="; ".join(run.errors))
    )
    faults += send_alerts(runner, SCOPE, outcome, _link(settings), deliver)
    beat(settings)
    return faults


def _link(settings: Settings, table: RedactedResult | None = None, page: str | None = None) -> str:
    if settings.airflow_url and table:
        return in_airflow.result_address(settings, table.id, table.run)
    if settings.airflow_url:
        return in_airflow.report_address(settings)
    page = page or addresses.FRONT
    if settings.uses_local_site:
        return f"{settings.site_dir.absolute().as_uri()}/{page}"
    return "/".join(
        filter(None, [f"s3://{settings.s3_bucket}", settings.s3_prefix.strip("/"), page])
    )
