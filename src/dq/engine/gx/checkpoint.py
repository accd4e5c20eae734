"""GX's checkpoint, whose validation reads the table through our SQL."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import great_expectations as gx
from great_expectations.checkpoint.actions import ActionContext
from great_expectations.checkpoint.checkpoint import CheckpointResult
from great_expectations.compatibility.pydantic import PrivateAttr
from great_expectations.core import RunIdentifier
from great_expectations.core.batch_definition import BatchDefinition
from great_expectations.core.freshness_diagnostics import CheckpointFreshnessDiagnostics
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.data_context.ephemeral_data_context import EphemeralDataContext
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
)
from great_expectations.exceptions.exceptions import DataContextRequiredError

from dq.engine.gx.actions import run_action, with_failures
from dq.engine.gx.results import SuiteResult
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Run
from dq.privacy.redacted import Checked, RedactedResult, unchecked
from dq.project.sources import Source


def run_checkpoint(
    source: Source, suite: SuiteId, run: Run, check: Callable[[], Checked], plugins: Path
) -> Checked:
    """The checkpoint calls `check`, and then the source's actions with what it found."""
    started = unchecked(suite, run, "")
    checked = Checked(started)

    def result() -> RedactedResult:
        nonlocal checked
        try:
            checked = check()
        except DqError as error:
            return replace(started, error=str(error))
        return replace(checked.result, checked_at=started.checked_at)

    with _own_context():
        validation = _Validation(
            name=suite.checkpoint_name,
            data=BatchDefinition(name=suite.datasource_name),
            suite=gx.ExpectationSuite(suite.expectation_name),
        )
        validation._check = result
        checkpoint = _Checkpoint(name=suite.checkpoint_name, validation_definitions=[validation])
        checkpoint._source, checkpoint._plugins = source, plugins
        outcome = checkpoint.run(run_id=RunIdentifier(started.run_name, started.checked_at))
    (validated,) = outcome.run_results.values()
    assert isinstance(validated, SuiteResult)
    return checked._replace(result=validated.table_result)


class _Validation(gx.ValidationDefinition):
    """Reads the table with our engine, where GX's own would use its execution engine."""

    _check: Callable[[], RedactedResult] = PrivateAttr()

    def run(self, **context: Any) -> SuiteResult:
        return SuiteResult(self._check(), context["run_id"])


class _Checkpoint(gx.Checkpoint):
    _source: Source = PrivateAttr()
    _plugins: Path = PrivateAttr()

    def is_fresh(self) -> CheckpointFreshnessDiagnostics:
        """It was just built from the YAML, so there is no stored copy for it to differ from."""
        return CheckpointFreshnessDiagnostics(errors=[])

    def _run_actions(self, checkpoint_result: CheckpointResult) -> None:
        """GX's own would stop at the first that fails, and lose the results."""
        (validated,) = checkpoint_result.run_results.values()
        assert isinstance(validated, SuiteResult)
        if self._source.actions:
            validated.spell_out()
        context = ActionContext()
        failures = [
            run_action(self._source, index, self._plugins, checkpoint_result, context)
            for index in range(len(self._source.actions))
        ]
        validated.table_result = with_failures(validated.table_result, [*filter(None, failures)])


@cache
def _empty_context() -> EphemeralDataContext:
    """Nothing is ever added to it."""
    stores = InMemoryStoreBackendDefaults(init_temp_docs_sites=False)
    return EphemeralDataContext(
        DataContextConfig(store_backend_defaults=stores, analytics_enabled=False)
    )


@contextmanager
def _own_context() -> Iterator[None]:
    """One that stores and sends nothing. A caller who uses GX too gets theirs back."""
    theirs = None
    with suppress(DataContextRequiredError):
        theirs = project_manager.get_current_project()
    ours = _empty_context()
    project_manager.set_project(ours)
    try:
        yield
    finally:
        project_manager.set_project(theirs or ours)
