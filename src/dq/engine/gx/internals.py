"""GX's catalogue, verdicts and own SQL, reached through parts that are not public."""

import logging
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from great_expectations.compatibility.pydantic import ValidationError
from great_expectations.core import ExpectationValidationResult
from great_expectations.core.batch import Batch
from great_expectations.exceptions.exceptions import ExpectationNotFoundError
from great_expectations.execution_engine.sqlalchemy_batch_data import SqlAlchemyBatchData
from great_expectations.execution_engine.sqlalchemy_execution_engine import (
    SqlAlchemyExecutionEngine,
)
from great_expectations.expectations import registry
from great_expectations.expectations.expectation import Expectation
from great_expectations.validator.metric_configuration import MetricConfiguration
from great_expectations.validator.validator import Validator

__all__ = ["Stock", "ValidationError", "catalogue", "expectation_named", "verdict", "with_floats"]

# It sets a level of its own, and would log a line for each table.
logging.getLogger("great_expectations.data_context.types.base").setLevel(logging.ERROR)


def catalogue() -> dict[str, type[Expectation]]:
    names = registry.list_registered_expectation_implementations()
    return {name: registry.get_expectation_impl(name) for name in names}


def expectation_named(name: str) -> type[Expectation] | None:
    try:
        return registry.get_expectation_impl(name)
    except ExpectationNotFoundError:
        return None


def verdict(expectation: Expectation, metrics: dict[str, Any], **exact: Any) -> bool:
    """GX's judgement of our metrics. `exact` replaces arguments that GX rounded to floats."""
    configuration = {"result_format": {"result_format": "BOOLEAN_ONLY"}}
    outcome = (expectation.copy(update=exact) if exact else expectation)._validate(
        metrics, configuration
    )
    return bool(outcome["success"])


def with_floats(value: Any) -> Any:
    """GX would convert each decimal itself, and reads the whole stack to do so."""
    if isinstance(value, dict):
        return {key: with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_floats(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value


class _Borrowed:
    """A driver's connection whose transaction the borrower cannot end."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        if name in {"commit", "rollback", "close"}:
            return lambda: None
        return getattr(self._connection, name)


class _Execution(SqlAlchemyExecutionEngine):
    """Is told the columns, JSON fields among them, where GX's own would reflect a table."""

    columns: list[dict[str, Any]]

    def resolve_metrics(self, metrics_to_resolve: Any, *rest: Any, **named: Any) -> Any:
        asked = list(metrics_to_resolve)
        told = {m.id: self.columns for m in asked if m.metric_name == "table.column_types"}
        others = [metric for metric in asked if metric.id not in told]
        return told | super().resolve_metrics(others, *rest, **named)


class Stock:
    """A custom expectation on GX's own engine, inside the transaction of `connection`."""

    def __init__(
        self, expectation: Expectation, connection: sa.Connection, rows: sa.Select[Any]
    ) -> None:
        pool = sa.StaticPool(lambda: _Borrowed(connection.connection.dbapi_connection))
        url, options = connection.engine.url.set(password=None), connection.get_execution_options()
        engine = sa.Engine(pool, connection.dialect, url, execution_options=options)
        self.engine = engine
        execution = _Execution(engine=engine, create_temp_table=False)
        execution.columns = [{"name": c.name, "type": c.type} for c in rows.selected_columns]
        data = SqlAlchemyBatchData(execution, selectable=rows, create_temp_table=False)
        self._expectation = expectation
        self._validator = Validator(execution, batches=[Batch(data=data)])  # type: ignore[arg-type]
        self._validator.metrics_calculator.show_progress_bars = False

    def bad_rows(self) -> sa.ColumnElement[bool] | None:
        """Its condition on each row, unless it judges in some other way."""
        kind = type(self._expectation)
        metric = getattr(kind, "map_metric", None)
        if not metric or not kind._validate.__module__.startswith("great_expectations."):
            return None
        needs = self._expectation.get_validation_dependencies(self._validator.execution_engine)
        count = needs.metric_configurations[f"{metric}.unexpected_count"]
        wanted = MetricConfiguration(
            f"{metric}.condition", count.metric_domain_kwargs, count.metric_value_kwargs
        )
        metrics: Any = self._validator.compute_metrics([wanted], {"catch_exceptions": False})[0]
        condition: sa.ColumnElement[bool] = metrics[wanted.id][0]
        # One that looks past its own row would change what the checks that share its query count.
        parts = [*sa.sql.visitors.iterate(condition), *condition._from_objects]
        looks_further = any(
            isinstance(p, sa.Over | sa.Select | sa.Subquery | sa.CTE) for p in parts
        )
        return None if looks_further else condition

    def outcome(self) -> ExpectationValidationResult:
        configuration = {"result_format": "BASIC", "catch_exceptions": False}
        return self._validator.graph_validate([self._expectation.configuration], configuration)[0]
