"""The tasks that wait for a file, and load it if it is good."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.standard.sensors.filesystem import FileSensor
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from dq.airflow.operators import TableOperator, runner_of
from dq.load import Inbox, Mode
from dq.model.results import Run
from dq.privacy.redacted import RedactedResult
from dq.project.folder import SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source

if TYPE_CHECKING:
    from dq.runner import Runner


class WholeFileSensor(FileSensor):
    """Waits until `filepath`, in the project's folder, is there and no longer being written."""

    def __init__(self, **options: Any) -> None:
        # The deferred form would not call `poke`.
        super().__init__(deferrable=False, **options)

    @cached_property
    def path(self) -> str:
        return str(Settings.from_env().root / self.filepath)

    def execute(self, context: Context) -> None:
        try:
            super().execute(context)
        except AirflowSkipException:
            # The run was cleared, and a skip would turn it green. The load tells its result again.
            loads = (task for task in self.downstream_list if isinstance(task, LoadFileOperator))
            earlier = (task.earlier_result(runner_of(context)) for task in loads)
            if not any(result and result.status.exit_code for result in earlier):
                raise

    def poke(self, context: Context) -> bool:
        file = Path(self.path)
        self.log.info("Looking for %s", file)
        return Inbox(file.parent).is_ready(file.name)


class LoadFileOperator(TableOperator):
    """Loads `filepath` into a suite's table if the table would then pass, and publishes the result.

    A refused file fails it at once. With no file, it is skipped and leaves no result.
    """

    template_fields = ("filepath",)

    def __init__(self, *, filepath: str, mode: str = "replace", **options: Any) -> None:
        super().__init__(**options)
        self.filepath = filepath
        self.mode = Mode(mode)

    def check(self, runner: "Runner", source: Source, suite: SuiteFile) -> RedactedResult:
        from dq.load.workflow import load_from_inbox

        file = runner.settings.root / self.filepath
        inbox = Inbox(file.parent)
        load = load_from_inbox(runner, source, suite.name, inbox, file.name, mode=self.mode)
        if load is None:
            # An earlier try may have moved the file, and died before it could say how that ended.
            if earlier := self.earlier_result(runner):
                return replace(earlier, retryable=False)
            raise AirflowSkipException(f"{file} is not there, or is still being written.")
        self._checked = source, load.result
        self.log.info("%s", load.summary())
        if load.unpublished:
            # The file has been moved, so another try would find nothing and end green.
            raise AirflowFailException(f"The result was not published: {load.unpublished}")
        return load.result

    def failure(self, run: Run, error: str) -> RedactedResult:
        return replace(super().failure(run, error), of_refused_load=True)

    def earlier_result(self, runner: "Runner") -> RedactedResult | None:
        """Of its last try in this run."""
        run = runner.run
        with runner.history.open() as history:
            results = history.results([self.suite_id], run_id=run.id, dag_id=run.dag_id, limit=1)
        return results[0] if results else None
