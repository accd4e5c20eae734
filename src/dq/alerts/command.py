"""Alerts on a run of `dq check`."""

from collections.abc import Sequence
from functools import partial

from dq.alerts.alarms import Outcome
from dq.alerts.heartbeat import beat
from dq.alerts.message import UNPUBLISHED
from dq.alerts.sending import Deliver, Faults, send_alerts
from dq.privacy.redacted import RunResult
from dq.project.settings import Settings
from dq.report import in_airflow
from dq.runner import Runner

SCOPE = "dq check"
"""No DAG can have this id."""


def alert(runner: Runner, run: RunResult, targets: Sequence[str], deliver: Deliver) -> Faults:
    faults, problems = Faults(), [each for each in run.errors if each != run.unpublished]
    # A fault in the project may have hidden some suites.
    outcome = Outcome(partial(_link, runner.settings), is_partial=bool(targets or problems))
    with faults.noted(), runner.history.open() as history:
        for table in run.tables:
            outcome.add_recorded(history, str(table.id), table.id, runner.run)
    for table in run.tables:
        if str(table.id) not in outcome.ran:
            outcome.add_unrecorded(str(table.id), table)
    command = " ".join([SCOPE, *sorted(targets)])
    outcome.add_fault(command, command, "; ".join(problems))
    outcome.add_fault(command, f"the report of {command}", run.unpublished or "", UNPUBLISHED)
    faults += send_alerts(runner, SCOPE, outcome, deliver)
    beat(runner.settings)
    return faults


def _link(settings: Settings, page: str) -> str:
    if settings.airflow_url:
        return in_airflow.page_address(settings, page)
    if settings.uses_local_site:
        return f"{settings.site_dir.absolute().as_uri()}/{page}"
    return "/".join(
        filter(None, [f"s3://{settings.s3_bucket}", settings.s3_prefix.strip("/"), page])
    )
