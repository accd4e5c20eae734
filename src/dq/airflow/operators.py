"""The tasks that check a table, and that report a fault in the project."""

import datetime as dt
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, BaseOperatorLink, Context, get_current_context
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from dq.airflow.assets import table_asset
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Run, Status
from dq.model.wording import summary
from dq.privacy.redacted import Checked, RedactedResult, unchecked
from dq.project.folder import SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.report import addresses
from dq.report.front import FrontPage
from dq.report.in_airflow import page_address

if TYPE_CHECKING:
    from airflow.providers.openlineage.extractors import OperatorLineage

    from dq.runner import Runner

RETRIES = 2
RETRY_DELAY = dt.timedelta(seconds=15)


def run_of(context: Context) -> Run:
    dag_run = context["dag_run"]
    # A run triggered through the API may have no logical date.
    moment = dag_run.logical_date or dag_run.run_after
    is_full = str((dag_run.conf or {}).get("full")).lower() == "true"
    return Run(dag_run.run_id, moment.astimezone(dt.UTC).date(), dag_run.dag_id, is_full)


def runner_of(context: Context) -> "Runner":
    # Imported here because they bring SQLAlchemy, which parsing a DAG must not pay for.
    from dq.airflow.connections import resolved_or_lost
    from dq.runner import Runner

    return Runner(Settings.from_env(), run_of(context), resolved_or_lost)


class ReportLink(BaseOperatorLink):
    name = "Data quality report"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        assert isinstance(operator, TableOperator)
        # Airflow asks the very operator that ran, when its try ends.
        return page_address(Settings.from_env(), operator.page)


class ClosingOperator(BaseOperator):
    """A task that comes after a run's checks, and writes the front page for them."""


class TableOperator(BaseOperator):
    """A task that leaves a result for one suite, and an Asset event if it passed or only warned."""

    operator_extra_links = (ReportLink(),)
    is_parallel = False
    """Whether it can read on several connections."""

    def __init__(
        self,
        *,
        source: str,
        suite: str,
        retries: int = RETRIES,
        retry_delay: dt.timedelta = RETRY_DELAY,
        execution_timeout: dt.timedelta | None = dt.timedelta(hours=1),
        **options: Any,
    ) -> None:
        super().__init__(
            retries=retries, retry_delay=retry_delay, execution_timeout=execution_timeout, **options
        )
        self.source = source
        self.suite = suite
        self.outlets = [*self.outlets, table_asset(source, suite)]
        self._checked: tuple[Source, RedactedResult] | None = None
        self.page = addresses.table(self.suite_id)
        """Of the report: this try's own result, once it has one."""

    @property
    def suite_id(self) -> SuiteId:
        return SuiteId(self.source, self.suite)

    def check(self, runner: "Runner", source: Source, suite: SuiteFile) -> RedactedResult:
        """Does the task's work, and publishes its result."""
        raise NotImplementedError

    def failure(self, run: Run, error: str) -> RedactedResult:
        """The result of a try that got nowhere."""
        return unchecked(self.suite_id, run, error)

    def execute(self, context: Context) -> None:
        from dq.airflow.concurrency import slot_at
        from dq.airflow.connections import resolved

        try:
            runner = runner_of(context)
            runner.project.assert_usable()
            (suite_file,) = runner.project.select([str(self.suite_id)])
        except DqError as error:
            raise AirflowFailException(str(error)) from None

        run = runner.run
        try:
            source = resolved(runner.project.sources[self.source])
            with slot_at(
                runner.history, source, source.readers if self.is_parallel else 1
            ) as slots:
                runner.use(source := source.model_copy(update={"connections": slots}))
                result = self.check(runner, source, suite_file)
        except DqError as error:
            result = replace(self.failure(run, str(error)), retryable=True)
            result = self._publish(runner, Checked(result))

        self.page = addresses.one_try(self.suite_id, run, result.attempt)
        self.log.info("Report: %s", page_address(runner.settings, self.page))
        if result.retryable:
            raise AirflowException(summary(result))
        if result.status.exit_code:
            raise AirflowFailException(summary(result))
        context["outlet_events"][table_asset(self.source, self.suite)].extra = {
            "table": result.table,
            "date": run.date.isoformat(),
            "status": result.status.value,
            "row_count": result.row_count,
        }

    def get_openlineage_facets_on_complete(self, _: object) -> "OperatorLineage[Any, Any] | None":
        """OpenLineage calls this after a failure too."""
        from dq.airflow.lineage import lineage_of

        return self._checked and lineage_of(*self._checked)

    def _publish(self, runner: "Runner", checked: Checked) -> RedactedResult:
        result = checked.result
        try:
            front = FrontPage.IN_TURNS if self._alert_is_to_come() else FrontPage.NOW
            return runner.record(checked, front=front)[0]
        except DqError as error:
            # Another try would check again, and bad data is never given a second chance.
            failure = AirflowFailException if result.status is Status.FAIL else AirflowException
            raise failure(f"The result was not published: {error}\n{summary(result)}") from None

    def _alert_is_to_come(self) -> bool:
        """That task writes the front page. It does not run again for a task cleared on its own."""
        later = self.downstream_list if self.downstream_task_ids else []
        alerts = [task.task_id for task in later if isinstance(task, ClosingOperator)]
        if not alerts:
            return False
        ti = get_current_context()["ti"]
        states = ti.get_task_states(self.dag_id, task_ids=alerts, run_ids=[ti.run_id])
        return None in states.get(ti.run_id, {}).values()


class CheckTableOperator(TableOperator):
    """Checks a table against `expectations/<source>/<suite>.yml`, and publishes the result.

    It succeeds when every check passes or only warns. Bad data and a broken suite fail it at
    once. A lost connection or a failed upload is retried.
    """

    is_parallel = True

    def check(self, runner: "Runner", source: Source, suite: SuiteFile) -> RedactedResult:
        # Someone who clears a task may have mended the password.
        if get_current_context()["ti"].try_number <= 1:
            with runner.history.open() as history:
                runner.refusals |= history.refusals(runner.run)
        checked = runner.check(suite)
        self._checked = source, checked.result
        result = self._publish(runner, checked)
        self.log.info("%s", summary(result))
        return result


class ProblemOperator(BaseOperator):
    """Fails with a fault that keeps part of the project from being checked."""

    def __init__(self, *, problem: str, **options: Any) -> None:
        super().__init__(**options)
        self.problem = problem

    def execute(self, context: Context) -> None:
        # The front page lists the project's faults, and no other task may be left to write it.
        with suppress(DqError):
            runner_of(context).record()
        raise AirflowFailException(self.problem)
