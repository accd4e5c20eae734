"""Works out a run's alerts, sends them, and remembers which arrived."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from dq.airflow.addresses import report_address
from dq.airflow.alerts.channels import send
from dq.airflow.alerts.findings import Ended, Finding, Outcome, missing_error, of_table, of_task
from dq.airflow.alerts.message import Message, news
from dq.airflow.alerts.routes import Route, default_route, owners_routes
from dq.airflow.operators import TableOperator
from dq.history import History
from dq.history.alerts import Told, remember, told_by_recipient
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Run, Status, TableResult, now
from dq.project.settings import Settings
from dq.run import publish

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Stored:
    results: Mapping[SuiteId, TableResult] = field(default_factory=dict)
    owners: Mapping[SuiteId, str | None] = field(default_factory=dict)
    """As of the last time that each table's checks ran."""
    told: Mapping[str, list[Told]] = field(default_factory=dict)


def send_alerts(settings: Settings, run: Run, ended: Sequence[Ended]) -> list[str]:
    """Does all that it can, whatever fails on the way. Returns what did fail."""
    faults: list[str] = []

    @contextmanager
    def surviving() -> Iterator[None]:
        try:
            yield
        except DqError as error:
            faults.append(str(error))

    default, routes, stored = Route(), {}, _Stored()
    with surviving():
        default = default_route()
    with surviving():
        routes = owners_routes(settings.root)
    misrouted = list(faults)
    with surviving():
        stored = _read_history(settings, run, ended)

    outcome, unrecorded = _outcome(settings, run, ended, stored)
    status = Status.ERROR if misrouted else Status.PASS
    outcome.add(
        Finding(subject="", title="alert routes", status=status, detail="; ".join(misrouted))
    )

    dag_id = run.dag_id or ""
    for recipient in sorted({r for route in [default, *routes.values()] for r in route.recipients}):
        alarms = [
            finding
            for finding in outcome.findings.values()
            if routes.get(finding.owner or "", default).tells(recipient, finding.status)
        ]
        lines, told = news(outcome, alarms, stored.told.get(str(recipient), []), now())
        with surviving():
            if lines:
                message = Message.about(dag_id, lines, report_address(settings))
                send(recipient, message)
                log.info("Sent to %s: %s", recipient, message.headline)
            with History.open(settings) as history:
                remember(history, dag_id, str(recipient), told)

    # Last, so that a site that hangs can't hold the alerts up.
    if unrecorded:
        with surviving():
            publish(settings, *unrecorded)
    return list(dict.fromkeys(faults))


def _read_history(settings: Settings, run: Run, ended: Sequence[Ended]) -> _Stored:
    suites = [task.suite_id for task, *_ in ended if isinstance(task, TableOperator)]
    with History.open(settings) as history:
        results = {each.id: each for each in history.results(run_id=run.id, dag_id=run.dag_id)}
        unchecked = [suite for suite in suites if suite not in results or results[suite].error]
        earlier = filter(None, map(history.last_checked, unchecked))
        owners = {result.id: result.owner for result in earlier}
        return _Stored(results, owners, told_by_recipient(history, run.dag_id or ""))


def _outcome(
    settings: Settings, run: Run, ended: Sequence[Ended], stored: _Stored
) -> tuple[Outcome, list[TableResult]]:
    """What the run found, and the errors that its tasks could not record themselves."""
    outcome, unrecorded = Outcome(), []
    for each in ended:
        task, state, _ = each
        if isinstance(task, TableOperator):
            result = stored.results.get(task.suite_id)
            error = missing_error(task, state, run, result)
            if result := error or result:
                result = replace(result, owner=result.owner or stored.owners.get(result.id))
                outcome.add(*of_table(settings, task, result))
                unrecorded += [result] if error else []
                continue
        elif state in {"success", "failed", "upstream_failed"}:
            outcome.add(of_task(settings, each, run))
            continue
        outcome.skipped.add(task.task_id)
    return outcome, unrecorded
