"""The tasks that check a table, and that report a fault in the project."""

import datetime as dt
from typing import Any

from airflow.sdk import BaseOperator, BaseOperatorLink, Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from dq.airflow.addresses import table_address
from dq.errors import DqError
from dq.names import SuiteId
from dq.project import Project
from dq.results import Run, Status
from dq.settings import Settings

RETRIES = 2
RETRY_DELAY = dt.timedelta(seconds=15)


def run_of(context: Context) -> Run:
    dag_run = context["dag_run"]
    # A run triggered through the API may have no logical date.
    moment = dag_run.logical_date or dag_run.run_after
    return Run(id=dag_run.run_id, date=moment.astimezone(dt.UTC).date(), dag_id=dag_run.dag_id)


class ReportLink(BaseOperatorLink):
    name = "Data quality report"

    def get_link(self, operator: BaseOperator, *, ti_key: object) -> str:
        assert isinstance(operator, CheckTableOperator)
        return table_address(Settings.from_env(), operator.suite_id)


class CheckTableOperator(BaseOperator):
    """Checks a table against `expectations/<source>/<suite>.yml`, and publishes the result.

    It succeeds when every check passes or only warns. Bad data and a broken suite fail it at
    once. A lost connection or a failed upload is retried.
    """

    operator_extra_links = (ReportLink(),)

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

    @property
    def suite_id(self) -> SuiteId:
        return SuiteId(self.source, self.suite)

    def execute(self, context: Context) -> None:
        # Imported here because it brings GX, which parsing a DAG must not pay for.
        from dq.run import check_table, publish

        try:
            settings = Settings.from_env()
            project = Project.read(settings.root)
            if project.problems and not project.sources:
                raise project.problems[0]
            (suite_file,) = project.select([str(self.suite_id)])
        except DqError as error:
            raise AirflowFailException(str(error)) from None

        result = check_table(settings, project.sources[self.source], suite_file, run_of(context))
        self.log.info("%s", result.summary())
        try:
            publish(settings, result)
        except DqError as error:
            # Another try would check again, and bad data is never given a second chance.
            failure = AirflowFailException if result.status is Status.FAIL else AirflowException
            raise failure(f"The result was not published: {error}\n{result.summary()}") from None

        self.log.info("Report: %s", table_address(settings, self.suite_id))
        if result.retryable:
            raise AirflowException(result.summary())
        if result.status.exit_code:
            raise AirflowFailException(result.summary())


class ProblemOperator(BaseOperator):
    """Fails with a fault that keeps part of the project from being checked."""

    PREFIX = "problem_"

    def __init__(self, *, problem: str, **options: Any) -> None:
        super().__init__(**options)
        self.problem = problem

    def execute(self, context: Context) -> None:
        raise AirflowFailException(self.problem)
